//! Lists of records by term, newest first: by what each blames, what ran well in it, and the words in it.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    hash::{BuildHasher, Hash},
};

use foldhash::HashSet;

use super::{Slot, prose};
use crate::{
    api::{Change, Record, Target, Text},
    blame::{blamed, canonical, direction, values_run},
    model::{Path, image},
};

/// The workloads for which a record is listed.
#[derive(Clone, Copy, Hash)]
pub enum Reach<'a> {
    Workload { namespace: &'a str, name: &'a str },
    ServiceLabel(&'a str),
    Name(&'a str),
    App(&'a str),
    Anywhere,
}

impl<'a> Reach<'a> {
    /// Each way in which two workloads may be known for the same service.
    pub fn of_service(
        name: &'a str,
        label: Option<&'a str>,
        app: Option<&'a str>,
    ) -> impl Iterator<Item = Self> + Clone {
        let by_labels = label
            .map(Self::ServiceLabel)
            .into_iter()
            .chain(app.map(Self::App));
        std::iter::once(Self::Name(name)).chain(by_labels)
    }

    pub fn of_record(record: &'a Record) -> impl Iterator<Item = Self> + Clone {
        let spec = &record.spec;
        Self::of_service(
            &spec.target_ref.name,
            spec.service.as_deref(),
            spec.app.as_deref(),
        )
    }
}

#[derive(Hash)]
pub enum Term<'a> {
    /// Blames the setting at this value.
    Blamed(Reach<'a>, &'a str, Option<Text>),
    /// Blames more or less of the setting.
    BlamedAmount(Reach<'a>, &'a str),
    /// Blames any image of this name.
    BlamedImage(Reach<'a>, &'a str),
    /// Blames something in this file, variable or command line, and may spell it otherwise than today's reader.
    BlamedOrigin(Reach<'a>, Path),
    RanWell(Reach<'a>, &'a Path, Option<Text>),
    /// Brought the setting to this value, and has a concern.
    Concern(Reach<'a>, &'a Path, Option<Text>),
    AnyConcern,
    /// Is a failure that a change to this object may have caused.
    HarmedBy(&'a Target),
    /// Is of a change to another object, which reaches this workload.
    Affects(&'a Target),
    /// The same, for every workload in this namespace.
    AffectsAll(&'a str),
    /// Is in this namespace.
    In(&'a str),
    /// Has this stem in its prose.
    Word(&'a str),
    /// Has any prose.
    Prose,
}

/// The value that a change brings, as failures are listed by it.
pub struct Brought<'a> {
    setting: &'a Path,
    value: Option<Text>,
    image: Option<&'a str>,
    is_amount: bool,
}

impl<'a> Brought<'a> {
    pub fn by(change: &'a Change) -> Self {
        let (setting, to) = (&change.setting, change.to.as_ref());
        let image = to.filter(|_| setting.is_image());
        Self {
            setting,
            value: canonical(change),
            image: image.map(|image| image::name(image.text())),
            is_amount: to.is_some_and(|value| value.amount(setting).is_some()),
        }
    }

    /// The lists of the records that may blame this value, or one like it.
    pub fn blamed_in(&self, reach: Reach<'a>) -> impl Iterator<Item = Term<'a>> + use<'a> {
        let is_near = !matches!(reach, Reach::Anywhere);
        // A service's file may have been renamed since.
        let within_file = self.setting.within_file().filter(|_| is_near);
        let name = within_file.unwrap_or(self.setting.as_str());
        let like = match self.image {
            Some(image) if is_near => Some(Term::BlamedImage(reach, image)),
            _ => self.is_amount.then_some(Term::BlamedAmount(reach, name)),
        };
        std::iter::once(Term::Blamed(reach, name, self.value.clone())).chain(like)
    }
}

/// A record's place in one list. The order of the fields is the order of the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    term: u64,
    millisecond: Reverse<i64>,
    /// Records of one moment sort by name, so that the order in which they were loaded never shows.
    tie: u32,
    slot: Slot,
}

/// One sorted set holds every list, since most lists have a single entry and a set of its own would dwarf it.
#[derive(Debug, Default)]
pub struct Index {
    places: BTreeSet<Place>,
    /// The terms that have a list. Most that a review asks for have none, and this says so ten times as fast.
    terms: HashSet<u64>,
}

impl Index {
    /// The record's place in each list that it belongs in, still without its slot.
    pub fn places(record: &Record) -> Vec<Place> {
        let mut terms = Vec::new();
        add_blame(record, &mut terms);
        add_success(record, &mut terms);
        add_neighbours(record, &mut terms);
        add_prose(record, &mut terms);
        let millisecond = Reverse(record.spec.changed_at.as_millisecond());
        let tie = u32::try_from(hash((&record.namespace, &record.name)) >> 32).unwrap_or_default();
        terms
            .into_iter()
            .map(|term| Place {
                term,
                millisecond,
                tie,
                slot: 0,
            })
            .collect()
    }

    pub fn add(&mut self, places: Vec<Place>, slot: Slot) {
        for place in places {
            self.terms.insert(place.term);
            self.places.insert(Place { slot, ..place });
        }
    }

    pub fn remove(&mut self, record: &Record, slot: Slot) {
        for place in Self::places(record) {
            self.places.remove(&Place { slot, ..place });
            if self.slots_under(place.term).next().is_none() {
                self.terms.remove(&place.term);
            }
        }
    }

    pub fn list(&self, term: &Term<'_>) -> impl Iterator<Item = Slot> + use<'_> {
        let listed = self.terms.get(&hash(term));
        listed.into_iter().flat_map(|term| self.slots_under(*term))
    }

    fn slots_under(&self, term: u64) -> impl Iterator<Item = Slot> {
        let first = Place {
            term,
            millisecond: Reverse(i64::MAX),
            tie: 0,
            slot: 0,
        };
        let from_first = self.places.range(first..);
        let listed = from_first.take_while(move |place| place.term == term);
        listed.map(|place| place.slot)
    }
}

fn hash(term: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(term)
}

fn add_blame(record: &Record, terms: &mut Vec<u64>) {
    let workload = Reach::Workload {
        namespace: &record.namespace,
        name: &record.spec.target_ref.name,
    };
    for change in blamed(record) {
        let (setting, brought) = (&change.setting, Brought::by(change));
        let mut reaches: Vec<_> = Reach::of_record(record).chain([workload]).collect();
        if !record.is_read_as_today() {
            terms.extend(
                reaches
                    .iter()
                    .map(|reach| hash(Term::BlamedOrigin(*reach, setting.origin()))),
            );
        }
        if record.symptom().is_some() && setting.is_distinctive() {
            reaches.push(Reach::Anywhere);
        }
        for reach in reaches {
            // An amount that moved in no direction, such as one that is new, is like no other.
            let is_listed = |term: &Term<'_>| {
                !matches!(term, Term::BlamedAmount(..)) || direction(change).is_some()
            };
            terms.extend(brought.blamed_in(reach).filter(is_listed).map(hash));
        }
    }
}

fn add_success(record: &Record, terms: &mut Vec<u64>) {
    if !record.ran_well() {
        return;
    }
    for ran in values_run(record) {
        for reach in Reach::of_record(record) {
            terms.push(hash(Term::RanWell(reach, &ran.setting, canonical(&ran))));
        }
    }
}

fn add_neighbours(record: &Record, terms: &mut Vec<u64>) {
    let spec = &record.spec;
    terms.push(hash(Term::In(&record.namespace)));
    if !spec.concerns.is_empty() {
        terms.push(hash(Term::AnyConcern));
        for change in &spec.changes {
            for reach in Reach::of_record(record) {
                terms.push(hash(Term::Concern(
                    reach,
                    &change.setting,
                    canonical(change),
                )));
            }
        }
    }
    // Another cluster's objects have the same names as this one's.
    if !record.is_rollout() {
        return;
    }
    let causes = record.possible_causes();
    terms.extend(causes.map(|cause| hash(Term::HarmedBy(&cause.target))));
    if let Some(affects) = &spec.affects {
        let workloads = affects.workloads.iter();
        terms.extend(workloads.map(|affected| hash(Term::Affects(&affected.workload))));
        if affects.whole_namespace {
            terms.push(hash(Term::AffectsAll(&record.namespace)));
        }
    }
}

fn add_prose(record: &Record, terms: &mut Vec<u64>) {
    if prose::tells_a_story(record) {
        terms.push(hash(Term::Prose));
        terms.extend(
            prose::stems_of(record)
                .iter()
                .map(|stem| hash(Term::Word(stem))),
        );
    }
}
