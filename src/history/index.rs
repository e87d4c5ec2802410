//! Recall by look-up: from a setting, within a reach, to the records that name it.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    hash::{BuildHasher, Hash},
    sync::Arc,
};

use super::{History, Position, Slot, blamed, net, position::direction, prose};
use crate::{
    api::{Change, Reading, Record, Target, Text},
    change::{Identity, Transition},
    redact::is_masked,
    settings::{Amount, image, path, same_value},
    words,
};

/// The newest records read from one list. An exact value has a list of its own, so a flood of near ones cannot hide it.
const MOST_RECALLED: usize = 32;
/// Other services only warn, and one warning is enough.
const MOST_FROM_OTHERS: usize = 8;

/// How a record's workload is related to the one being judged, nearest first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, schemars::JsonSchema,
)]
pub enum Relation {
    SameWorkload,
    SameService,
    OtherService,
}

#[derive(Clone, Copy, Hash)]
enum Reach<'a> {
    Workload(&'a str, &'a str),
    Label(&'a str),
    Name(&'a str),
    App(&'a str),
    Anywhere,
}

#[derive(Hash)]
enum Term<'a> {
    Blamed(Reach<'a>, &'a str, Option<Text>),
    BlamedAmount(Reach<'a>, &'a str),
    /// Blames a setting that may be spelt as the first release read it.
    BlamedAsFirstRead(Reach<'a>),
    RanWell(Reach<'a>, &'a str, Option<Text>),
    Word(&'a str),
    Prose,
}

/// One sorted set holds every list, since most lists have a single entry and a set of its own would dwarf it.
#[derive(Debug, Default)]
pub struct Index(BTreeSet<(u64, Reverse<i64>, u32, Slot)>);

fn hash(term: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(term)
}

fn canonical(setting: &str, value: Option<&Text>) -> Option<Text> {
    let value = value?;
    Some(if setting == "image" {
        image::without_registry(value).into()
    } else {
        Amount::canonical(setting, value).into()
    })
}

fn service_reaches<'a>(
    name: &'a str,
    label: Option<&'a Text>,
    app: Option<&'a Text>,
) -> impl Iterator<Item = Reach<'a>> + Clone {
    [
        Some(Reach::Name(name)),
        label.map(|it| Reach::Label(it)),
        app.map(|it| Reach::App(it)),
    ]
    .into_iter()
    .flatten()
}

impl Index {
    pub fn add(&mut self, terms: Vec<(u64, Reverse<i64>, u32)>, slot: Slot) {
        self.0.extend(
            terms
                .into_iter()
                .map(|(term, time, tie)| (term, time, tie, slot)),
        );
    }

    pub fn remove(&mut self, record: &Record, slot: Slot) {
        for (term, time, tie) in Self::terms(record) {
            self.0.remove(&(term, time, tie, slot));
        }
    }

    /// The lists that the record belongs in, and its place in each.
    pub fn terms(record: &Record) -> Vec<(u64, Reverse<i64>, u32)> {
        let spec = &record.spec;
        let service = service_reaches(
            &spec.target_ref.name,
            spec.service.as_ref(),
            spec.app.as_ref(),
        );
        let mut terms = Vec::new();
        for change in blamed(record) {
            let anywhere = (record.symptom().is_some() && is_distinctive(&change.setting))
                .then_some(Reach::Anywhere);
            for reach in service
                .clone()
                .chain([Reach::Workload(&record.namespace, &spec.target_ref.name)])
                .chain(anywhere)
            {
                terms.push(hash(Term::Blamed(
                    reach,
                    &change.setting,
                    canonical(&change.setting, change.to.as_ref()),
                )));
                terms.extend(
                    direction(change).map(|_| hash(Term::BlamedAmount(reach, &change.setting))),
                );
            }
        }
        if !terms.is_empty() && record.reading() != Some(Reading::CURRENT) {
            terms.extend(
                service
                    .clone()
                    .map(|reach| hash(Term::BlamedAsFirstRead(reach))),
            );
        }
        if record.is_good() {
            for (setting, value, _) in values_run(record) {
                terms.extend(
                    service.clone().map(|reach| {
                        hash(Term::RanWell(reach, setting, canonical(setting, value)))
                    }),
                );
            }
        }
        if prose::tells_a_story(record) {
            terms.push(hash(Term::Prose));
            terms.extend(
                prose::stems_of(record)
                    .iter()
                    .map(|stem| hash(Term::Word(stem))),
            );
        }
        // Records of one moment sort by name, so that the order in which they were loaded never shows.
        let tie = u32::try_from(hash((&record.namespace, &record.name)) >> 32).unwrap_or_default();
        terms
            .into_iter()
            .map(|term| (term, Reverse(spec.changed_at.as_millisecond()), tie))
            .collect()
    }

    fn list(&self, term: &Term<'_>) -> impl Iterator<Item = Slot> + use<'_> {
        let term = hash(term);
        self.0
            .range((term, Reverse(i64::MAX), 0, 0)..)
            .take_while(move |entry| entry.0 == term)
            .map(|entry| entry.3)
    }
}

/// The values that a record shows its pods to have had.
fn values_run(record: &Record) -> impl Iterator<Item = (&str, Option<&Text>, Option<&Text>)> {
    let untested = record
        .rollout()
        .into_iter()
        .flat_map(|rollout| &rollout.untested)
        .filter(|it| !net::is_put_back(it));
    let changed = record
        .spec
        .changes
        .iter()
        .chain(untested)
        .filter(|change| !change.to.as_deref().is_some_and(is_masked));
    let images = record
        .spec
        .images
        .iter()
        .map(|image| ("image", Some(image), None));
    changed
        .map(|change| (change.setting.as_str(), change.to.as_ref(), change.item()))
        .chain(images)
}

/// Whether the record's pods had the value that `change` brings.
pub fn has_run(record: &Record, change: &Change) -> bool {
    let value = canonical(&change.setting, change.to.as_ref());
    values_run(record).any(|(setting, ran, item)| {
        setting == change.setting
            && (ran.is_some() || item == change.item())
            && same_value(
                setting,
                canonical(setting, ran).as_deref(),
                value.as_deref(),
            )
    })
}

/// Whether the setting would mean the same in another service. A limit, a probe or `LOG_LEVEL` would not.
pub fn is_distinctive(setting: &str) -> bool {
    const GENERIC: &[&str] = &[
        "log",
        "logging",
        "level",
        "debug",
        "verbose",
        "verbosity",
        "format",
        "env",
        "environment",
        "mode",
        "profile",
        "profiles",
        "active",
        "port",
        "host",
        "hostname",
        "url",
        "uri",
        "addr",
        "address",
        "listen",
        "bind",
        "name",
        "namespace",
        "path",
        "dir",
        "file",
        "config",
        "version",
        "timeout",
        "ms",
        "seconds",
        "secs",
        "interval",
        "max",
        "min",
        "limit",
        "size",
        "count",
        "num",
        "workers",
        "worker",
        "threads",
        "concurrency",
        "replicas",
        "retries",
        "enabled",
        "enable",
        "app",
        "service",
        "server",
        "http",
        "node",
        "java",
        "jvm",
        "tool",
        "opts",
        "options",
        "xmx",
        "xms",
        "memory",
        "cpu",
        "gomaxprocs",
        "gomemlimit",
        "gogc",
        "tz",
        "lang",
        "v",
        "id",
        "db",
        "database",
        "user",
        "rust",
        "spring",
        "rails",
        "region",
        "value",
        "key",
        "pool",
        "metrics",
    ];
    let name = match setting.split_once('.') {
        None => return setting == "image",
        Some(("env" | "args" | "config", name)) if !path::is_line(setting) => {
            name.rsplit(':').next().unwrap_or(name)
        }
        Some(_) => return false,
    };
    // One word, such as QUEUE, means something different to every program.
    words::words(name).count() > 1 && words::words(name).any(|word| !words::among(word, GENERIC))
}

impl History {
    pub fn relation(target: &Target, identity: &Identity, record: &Record) -> Relation {
        let theirs = &record.spec.target_ref;
        if record.spec.origin.is_none()
            && record.namespace == target.namespace
            && theirs.kind == target.kind
            && theirs.name == target.name
        {
            Relation::SameWorkload
        } else if identity.is_service_of(&record.spec) {
            Relation::SameService
        } else {
            Relation::OtherService
        }
    }

    fn listed<'a>(
        &'a self,
        namespace: &'a str,
        term: &Term<'_>,
    ) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
        self.index
            .list(term)
            .filter_map(|slot| self.at(slot))
            .filter(move |record| self.scopes.shares(namespace, record))
    }

    /// The failures and rollbacks that blame a setting that the transition touches, newest first.
    pub fn recall<'a>(&'a self, transition: &'a Transition) -> Vec<&'a Arc<Record>> {
        let Transition {
            target, identity, ..
        } = transition;
        let service = service_reaches(
            &target.name,
            identity.service.as_ref(),
            identity.app.as_ref(),
        );
        let mut found = Vec::new();
        for Change { setting, to, .. } in transition.changes.iter() {
            let is_amount = to
                .as_ref()
                .is_some_and(|to| Amount::of(setting, to).is_some());
            let value = canonical(setting, to.as_ref());
            for reach in service.clone().chain([
                Reach::Workload(&target.namespace, &target.name),
                Reach::Anywhere,
            ]) {
                let near = is_amount.then_some(Term::BlamedAmount(reach, setting));
                for term in [Term::Blamed(reach, setting, value.clone())]
                    .iter()
                    .chain(&near)
                {
                    let most = if matches!(reach, Reach::Anywhere) {
                        MOST_FROM_OTHERS
                    } else {
                        MOST_RECALLED
                    };
                    found.extend(self.listed(&target.namespace, term).take(most));
                }
            }
        }
        found.sort_unstable_by_key(|record| Reverse((super::order(record), &record.namespace)));
        found.dedup_by(|one, other| Arc::ptr_eq(one, other));
        found
    }

    /// Whether the service has failures that must be compared with the transition as the first release read it.
    pub fn has_older_failures(
        &self,
        Transition {
            target, identity, ..
        }: &Transition,
    ) -> bool {
        service_reaches(
            &target.name,
            identity.service.as_ref(),
            identity.app.as_ref(),
        )
        .any(|reach| {
            self.listed(&target.namespace, &Term::BlamedAsFirstRead(reach))
                .next()
                .is_some()
        })
    }

    /// The newest success of the same service with the value that `change` brings.
    pub fn ran_well<'a>(
        &'a self,
        transition: &'a Transition,
        change: &Change,
    ) -> Option<&'a Arc<Record>> {
        let Transition {
            target, identity, ..
        } = transition;
        let value = canonical(&change.setting, change.to.as_ref());
        service_reaches(
            &target.name,
            identity.service.as_ref(),
            identity.app.as_ref(),
        )
        .find_map(|reach| {
            (self
                .listed(
                    &target.namespace,
                    &Term::RanWell(reach, &change.setting, value.clone()),
                )
                .take(MOST_RECALLED))
            .find(|it| {
                Self::relation(target, identity, it) != Relation::OtherService
                    && has_run(it, change)
            })
        })
    }

    /// Whether a success is what clears, for its own workload, a failure that it could not write that on.
    pub(super) fn answers_failure(&self, success: &Record) -> bool {
        let spec = &success.spec;
        let service = service_reaches(
            &spec.target_ref.name,
            spec.service.as_ref(),
            spec.app.as_ref(),
        );
        let answers = |change: &Change, failure: &Arc<Record>| {
            let is_reached = |it: &&Change| {
                it.setting == change.setting
                    && Position::of(failure, it, change.to.as_deref()).is_reached()
            };
            failure.spec.changed_at < spec.changed_at
                && failure
                    .spec
                    .cleared
                    .as_ref()
                    .is_none_or(|cleared| !cleared.everywhere)
                && blamed(failure).iter().any(is_reached)
        };
        spec.changes.iter().any(|change| {
            let value = canonical(&change.setting, change.to.as_ref());
            let terms = |reach| {
                [
                    Term::Blamed(reach, &change.setting, value.clone()),
                    Term::BlamedAmount(reach, &change.setting),
                ]
            };
            let mut failures = service
                .clone()
                .flat_map(terms)
                .flat_map(|term| self.listed(&success.namespace, &term).take(MOST_RECALLED));
            failures.any(|it| {
                it.symptom().is_some() && it.target() != success.target() && answers(change, it)
            })
        })
    }

    /// The newest records whose prose has this stem, or with `None`, any prose.
    pub fn mentioning<'a>(
        &'a self,
        namespace: &'a str,
        stem: Option<&str>,
    ) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
        self.listed(namespace, &stem.map_or(Term::Prose, Term::Word))
    }
}
