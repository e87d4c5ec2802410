//! How a change stands to one failure or rollback.

use std::sync::Arc;

use super::{Case, Finding, Match, Rule, other_reading};
use crate::{
    api::{Change, Record, Text, Verdict},
    blame::{Position, ROLLBACKS_WARN_FOR, blamed, container_for, direction, named_in_error},
    change::{State, Transition},
    history::{Relation, rank},
    model::Field,
};

pub struct Comparison<'a> {
    case: Case<'a>,
    pub record: &'a Arc<Record>,
    pub relation: Relation,
    /// One for each blamed setting.
    pub parts: Vec<Part<'a>>,
    /// How those settings are known to be the cause, if they are.
    pub pinned: Option<Pin>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pin {
    ByPerson,
    /// The errors of several failures name them.
    ByErrors,
}

#[derive(Clone)]
pub struct Part<'a> {
    pub blamed: &'a Change,
    /// The same under the name that its file has in the proposed state, if that is another.
    pub renamed: Option<Change>,
    /// Where the proposed state stands.
    pub position: Position,
    /// The proposal's own change to that setting, if it makes one.
    pub moved: Option<Change>,
}

impl<'a> Comparison<'a> {
    /// With each record that blames a setting that the change touches, newest first. Those of its own service are
    /// apart from those of others, which can only warn, and are made only as far as they are read.
    pub fn all(case: Case<'a>) -> (Vec<Self>, impl Iterator<Item = Self>) {
        let (mut own, mut others) = (Vec::new(), Vec::new());
        for record in case.history.recall(case.transition) {
            match case.relation(record) {
                Relation::OtherService => others.push(record),
                relation => own.extend(Self::new(case, record, relation)),
            }
        }
        let compare = move |record| Self::new(case, record, Relation::OtherService);
        (own, others.into_iter().filter_map(compare))
    }

    fn new(case: Case<'a>, record: &'a Arc<Record>, relation: Relation) -> Option<Self> {
        // A rollback with no symptom is a hint, and only for its own service and for a while.
        let is_rollback = record.symptom().is_none();
        if is_rollback
            && (relation == Relation::OtherService || record.age(case.now) > ROLLBACKS_WARN_FOR)
        {
            return None;
        }
        let part = |blamed| Part::new(case.transition, record, relation, blamed);
        let parts = blamed(record).into_iter().map(part).collect();
        Some(Self {
            case,
            record,
            relation,
            parts,
            pinned: None,
        })
    }

    /// Narrows it to the blamed settings that are pinned, if the change repeats those.
    pub fn pin(&mut self, pin: Pin, is_pinned: impl Fn(&Change) -> bool) {
        let mut pinned = self.parts.clone();
        pinned.retain(|part| is_pinned(part.blamed));
        if repeats(&pinned) {
            self.parts = pinned;
            self.pinned = Some(pin);
        }
    }

    /// It brings in a blamed setting, and leaves every blamed setting at the failed value or beyond.
    pub fn is_repeat(&self) -> bool {
        self.relation != Relation::OtherService && repeats(&self.parts)
    }

    pub fn is_here(&self) -> bool {
        self.relation == Relation::SameWorkload
    }

    /// Whether Precedent has lately rolled this workload back from it, and it blames only ConfigMaps.
    ///
    /// A sync would store the value again at once if that were let through, and the rollback would not last.
    pub fn was_just_rolled_back(&self) -> bool {
        let rollback = self.record.spec.rollback.as_ref();
        let holds_until = rollback.and_then(|rollback| rollback.holds_until);
        self.is_here()
            && holds_until.is_some_and(|until| self.case.now <= until)
            && self.blamed().all(|blamed| blamed.config_map.is_some())
    }

    /// Where the proposed state stands to the failure as a whole: as the part does that is least like it.
    pub fn position(&self) -> Position {
        self.parts
            .iter()
            .map(|part| part.position)
            .min()
            .unwrap_or(Position::Clear)
    }

    pub fn blamed(&self) -> impl Iterator<Item = &'a Change> + Clone {
        self.parts.iter().map(|part| part.blamed)
    }

    /// A finding that cites the record, with the settings that match it.
    pub fn finding(&self, rule: Rule, verdict: Verdict, headline: impl Into<String>) -> Finding {
        let mut finding = Finding::new(rule, verdict, headline).citing(self.record, self.relation);
        for part in self.most_telling_first() {
            if part.position != Position::Clear
                && let Some(moved) = &part.moved
            {
                let mut matched = Match::new(moved.clone(), self.record, part.blamed.clone());
                if let Some(untested) = self.case.untested_change(moved) {
                    matched.good = untested.from;
                }
                finding.matches.push(matched);
            }
        }
        if verdict == Verdict::Hold {
            finding.stored = self.stored_matches();
        }
        finding
    }

    /// The settings that the failure's error names come first.
    fn most_telling_first(&self) -> Vec<&Part<'a>> {
        let mut parts: Vec<_> = self.parts.iter().collect();
        if parts.len() > 1 {
            let named = named_in_error(self.record);
            parts.sort_by_key(|part| (!named.contains(&part.blamed), rank(part.blamed)));
        }
        parts
    }

    /// The blamed settings that the change leaves alone, since an edit of a ConfigMap has stored them already.
    fn stored_matches(&self) -> Vec<Match> {
        let mut matches = Vec::new();
        for edit in self.case.stored_edits() {
            let mut unmoved = self.parts.iter().filter(|part| part.moved.is_none());
            if let Some(part) = unmoved.find(|part| part.blamed.same_setting(&edit)) {
                matches.push(Match::new(edit, self.record, part.blamed.clone()));
            }
        }
        matches
    }
}

fn repeats(parts: &[Part<'_>]) -> bool {
    parts.iter().any(Part::is_brought_in) && parts.iter().all(Part::is_reached)
}

impl<'a> Part<'a> {
    /// Goes by the proposal's worst move of the blamed setting or, if it makes none, by the value that stays.
    fn new(
        transition: &Transition,
        failure: &Record,
        relation: Relation,
        blamed: &'a Change,
    ) -> Self {
        let after = &transition.after;
        // Another service names its containers as it likes, so any of them counts.
        let container = match relation {
            Relation::OtherService => None,
            Relation::SameWorkload | Relation::SameService => container_for(failure, blamed, after),
        };
        if container.is_some_and(|name| is_moot_removal(failure, blamed, name, after)) {
            return Self {
                blamed,
                renamed: None,
                position: Position::Clear,
                moved: None,
            };
        }
        let renamed = match relation {
            Relation::OtherService => None,
            Relation::SameWorkload | Relation::SameService => {
                after.in_renamed_file(&blamed.setting)
            }
        };
        let renamed = renamed.map(|setting| Change {
            setting,
            ..blamed.clone()
        });
        let sought = renamed.as_ref().unwrap_or(blamed);
        let moved = worst_move(transition, failure, sought, container);
        let position = match &moved {
            Some(moved) => Position::of_move(failure, sought, moved),
            None => Position::in_state(failure, sought, after),
        };
        Self {
            blamed,
            renamed,
            position,
            moved,
        }
    }

    /// The blamed setting as the proposed state would name it.
    pub fn sought(&self) -> &Change {
        self.renamed.as_ref().unwrap_or(self.blamed)
    }

    /// Moving an amount back towards the good value is never a repeat.
    pub fn is_reached(&self) -> bool {
        self.position.is_reached() && !self.is_moving_back()
    }

    pub fn is_brought_in(&self) -> bool {
        self.moved.is_some() && self.is_reached()
    }

    fn is_moving_back(&self) -> bool {
        match &self.moved {
            Some(moved) if moved.from.is_some() => direction(moved)
                .zip(direction(self.blamed))
                .is_some_and(|(now, then)| now != then),
            _ => false,
        }
    }
}

/// The transition's change to the blamed setting that is most like the failure's.
fn worst_move(
    transition: &Transition,
    failure: &Record,
    blamed: &Change,
    container: Option<&Text>,
) -> Option<Change> {
    let position_of = |moved: &&Change| Position::of(failure, blamed, moved.to.as_ref());
    let moved = moves_of(transition, blamed, container).max_by_key(position_of);
    // Another release may have recorded the same move under another name or value.
    if !moved.is_some_and(|moved| position_of(&moved).is_reached())
        && let Some(as_recorded) = other_reading::move_as_recorded(transition, failure, blamed)
        && !is_other_file(&transition.after, blamed, &as_recorded)
    {
        return Some(as_recorded);
    }
    moved.cloned()
}

/// The transition's changes to the blamed setting, in `container` or in any.
fn moves_of<'a>(
    transition: &'a Transition,
    blamed: &'a Change,
    container: Option<&'a Text>,
) -> impl Iterator<Item = &'a Change> {
    // Changes are sorted by setting, and a large file has many.
    let first = transition
        .changes
        .partition_point(|change| change.setting < blamed.setting);
    let rest = transition.changes.iter().skip(first);
    rest.take_while(|change| change.setting == blamed.setting)
        .filter(move |change| {
            change.setting_ref().is_in(container)
                && is_same_item(blamed, change)
                && !is_other_file(&transition.after, blamed, change)
        })
}

/// Two ConfigMaps that a workload mounts may each have a file of one name.
fn is_other_file(state: &State, blamed: &Change, moved: &Change) -> bool {
    let (Some(then), Some(now)) = (&blamed.config_map, &moved.config_map) else {
        return false;
    };
    blamed.setting.field() == Field::File && then != now && state.reads(then)
}

/// Whether the two are about one item, where either is about an item of a list.
///
/// Both must gain the same value, or both lose it. The other may be a flag that is given only once.
fn is_same_item(blamed: &Change, moved: &Change) -> bool {
    if !blamed.item && !moved.item {
        return true;
    }
    blamed.to == moved.to && (blamed.to.is_some() || blamed.from == moved.from)
}

/// Whether the failure took a setting from a container that is gone by now, and so cannot miss it.
fn is_moot_removal(failure: &Record, blamed: &Change, container: &Text, after: &State) -> bool {
    if blamed.to.is_some() || after.has_container(container) {
        return false;
    }
    // If taking the container away was itself the failure, its absence is the repeat.
    let removes_container = |change: &Change| {
        change.setting.is_image()
            && change.to.is_none()
            && change.container.as_ref() == Some(container)
    };
    !failure.spec.changes.iter().any(removes_container)
}
