//! How a change stands to one failure or rollback.

use std::sync::Arc;

use super::{Case, Finding, Match, Rule};
use crate::{
    api::{Change, Reading, Record, Text, Verdict},
    change::State,
    history::{History, Position, Relation, blamed, direction},
    redact,
};

pub struct Comparison<'a> {
    /// With the change as the record's writer read settings.
    pub case: Case<'a>,
    pub record: &'a Arc<Record>,
    pub relation: Relation,
    /// One for each blamed setting.
    pub parts: Vec<Part<'a>>,
}

pub struct Part<'a> {
    pub blamed: &'a Change,
    /// Where the proposed state stands.
    pub position: Position,
    /// The proposal's own change to that setting.
    pub moved: Option<&'a Change>,
}

impl Part<'_> {
    fn is_moving_back(&self) -> bool {
        let moved = self
            .moved
            .filter(|moved| moved.from.is_some())
            .and_then(direction);
        moved
            .zip(direction(self.blamed))
            .is_some_and(|(now, then)| now != then)
    }

    /// Moving an amount back towards the good value is never a repeat.
    pub fn is_reached(&self) -> bool {
        self.position.is_reached() && !self.is_moving_back()
    }

    pub fn is_brought_in(&self) -> bool {
        self.moved.is_some() && self.is_reached()
    }
}

/// Whether the record's own change took the container away.
fn is_removed(record: &Record, container: Option<&Text>) -> bool {
    record
        .spec
        .changes
        .iter()
        .any(|it| it.setting == "image" && it.to.is_none() && it.container.as_ref() == container)
}

/// A flag that is given once and the same flag given twice have that one value in common.
fn is_same_item(blamed: &Change, moved: &Change) -> bool {
    (!blamed.item && !moved.item)
        || (blamed.to == moved.to && (blamed.to.is_some() || blamed.from == moved.from))
}

/// Two ConfigMaps that a workload mounts may each have a file of one name.
fn is_other_file(state: &State, blamed: &Change, moved: &Change) -> bool {
    let sources = blamed.config_map.as_ref().zip(moved.config_map.as_ref());
    blamed.setting.starts_with("config.")
        && sources.is_some_and(|(then, now)| then != now && state.reads(then))
}

impl<'a> Comparison<'a> {
    pub fn new(case: Case<'a>, record: &'a Arc<Record>) -> Option<Self> {
        let transition = case.transition;
        let relation = History::relation(&transition.target, &transition.identity, record);
        let is_rollback = record.symptom().is_none();
        if is_rollback
            && (relation == Relation::OtherService
                || record.age(case.now) > crate::history::ROLLBACKS_WARN_FOR)
        {
            return None;
        }
        let part = |blamed: &'a Change| {
            let container = Position::container(record, blamed, &transition.after)
                .filter(|_| relation != Relation::OtherService);
            // What a container lacked is no trouble once the container is gone.
            if container.is_some_and(|name| !transition.after.has_container(name))
                && blamed.to.is_none()
                && !is_removed(record, container)
            {
                return Part {
                    blamed,
                    position: Position::Clear,
                    moved: None,
                };
            }
            // Changes are sorted by setting, and a large file has many.
            let first = transition
                .changes
                .partition_point(|change| change.setting < blamed.setting);
            let same = transition
                .changes
                .iter()
                .skip(first)
                .take_while(|change| change.setting == blamed.setting);
            let same = same.filter(|change| {
                container.is_none()
                    || change.container.is_none()
                    || change.container.as_ref() == container
            });
            let same = same.filter(|change| !is_other_file(&transition.after, blamed, change));
            let same = same.filter(|change| is_same_item(blamed, change));
            match same
                .map(|moved| (Position::of(record, blamed, moved.to.as_deref()), moved))
                .max_by_key(|(at, _)| *at)
            {
                Some((position, moved)) => Part {
                    blamed,
                    position,
                    moved: Some(moved),
                },
                None => Part {
                    blamed,
                    position: Position::in_state(record, blamed, &transition.after),
                    moved: None,
                },
            }
        };
        Some(Self {
            case,
            record,
            relation,
            parts: blamed(record).into_iter().map(part).collect(),
        })
    }

    /// It brings in a blamed setting, and leaves every blamed setting at the failed value or beyond.
    pub fn is_repeat(&self) -> bool {
        self.relation != Relation::OtherService && self.has_every_part()
    }

    pub fn has_every_part(&self) -> bool {
        self.parts.iter().any(Part::is_brought_in) && self.parts.iter().all(Part::is_reached)
    }

    pub fn is_here(&self) -> bool {
        self.relation == Relation::SameWorkload
    }

    pub fn blamed(&self) -> impl Iterator<Item = &'a Change> + Clone {
        self.parts.iter().map(|part| part.blamed)
    }

    /// The first release's reading misses some secrets. A value that matches is on its record already, but not the one before.
    fn screened(&self, change: &Change) -> Change {
        let is_first = self.case.transition.after.digests.reading == Reading::V1;
        let screen = |from: &Text| {
            if is_first && redact::is_secret(&change.setting, from) {
                redact::REDACTED.into()
            } else {
                from.clone()
            }
        };
        Change {
            from: change.from.as_ref().map(screen),
            ..change.clone()
        }
    }

    pub fn finding(&self, rule: Rule, verdict: Verdict, headline: impl Into<String>) -> Finding {
        let near = self
            .parts
            .iter()
            .filter(|part| part.position != Position::Clear);
        let matches = near
            .filter_map(|part| {
                Some(Match {
                    now: self.screened(part.moved?),
                    before: part.blamed.clone(),
                })
            })
            .collect();
        let mut stored = if verdict == Verdict::Hold {
            self.case.stored_edits()
        } else {
            Vec::new()
        };
        stored.retain(|edit| {
            self.parts
                .iter()
                .any(|part| part.moved.is_none() && part.blamed.same_setting(edit))
        });
        let with_blamed = |now: Change| {
            Some(Match {
                before: self.blamed().find(|it| it.same_setting(&now))?.clone(),
                now,
            })
        };
        Finding {
            matches,
            stored: stored.into_iter().filter_map(with_blamed).collect(),
            ..Finding::new(rule, verdict, headline).citing(self.record, self.relation)
        }
    }
}
