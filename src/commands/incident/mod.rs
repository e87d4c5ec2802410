//! During an incident: what changed, what this is like, and what helped then.

mod next_step;
mod suspects;
mod undo;

use std::{collections::BTreeSet, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use self::{
    next_step::next_step,
    suspects::{Inquiry, Suspect},
};
use super::{Refusal, ask};
use crate::{
    api::{Effect, Elapsed, Record, Target, Text},
    change::State,
    history::{
        History,
        prose::{
            Corpus, {self},
        },
    },
    neighbours::Neighbours,
    text::counted,
};

const A_DAY: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Serialize, JsonSchema)]
pub struct Incident {
    pub target: Target,
    /// The record of the failure that it has not come out of, with its log lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Arc<Record>>,
    /// Recent changes, to it or to any other object, likeliest first.
    pub suspects: Vec<Suspect>,
    /// Past incidents that this is like.
    pub similar: Vec<Arc<Record>>,
    /// What was tried on them: worked, then temporary, then failed.
    pub fixes: Vec<KnownFix>,
    /// The last good state, unless none is on record.
    #[serde(rename = "lastGood")]
    pub last_good: Option<Arc<Record>>,
    #[serde(rename = "nextStep")]
    pub next_step: String,
}

/// With no workload named.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Lately {
    /// The failures that their workloads have not come out of.
    pub failing: Vec<Arc<Record>>,
    /// The last day's changes, newest first.
    pub changes: Vec<Arc<Record>>,
}

pub fn lately(history: &History, is_wanted: impl Fn(&Record) -> bool, now: Timestamp) -> Lately {
    let mut lately = Lately {
        failing: Vec::new(),
        changes: Vec::new(),
    };
    for record in history.newest_first() {
        let spec = &record.spec;
        if !is_wanted(record) || !was_applied_by(record, now) || spec.origin.is_some() {
            continue;
        }
        if record.symptom().is_some()
            && present_failure(history, &record.target(), now)
                .is_some_and(|open| Arc::ptr_eq(open, record))
        {
            lately.failing.push(record.clone());
        }
        if now.duration_since(spec.changed_at) <= A_DAY && !spec.changes.is_empty() {
            lately.changes.push(record.clone());
        }
    }
    lately.changes.truncate(30);
    lately
}

fn was_applied_by(record: &Record, now: Timestamp) -> bool {
    record.result().was_applied() && record.spec.changed_at <= now
}

/// The workloads of this kind and name that have records, in any namespace.
pub fn namesakes(history: &History, name: &crate::api::TargetRef) -> Vec<Target> {
    let mut targets = BTreeSet::new();
    for record in history.records() {
        if record.spec.target_ref == *name && record.spec.origin.is_none() {
            targets.insert(record.target());
        }
    }
    targets.into_iter().collect()
}

/// A failure that a person wrote down counts as present for a day, unless a change follows it or it has a fix that worked.
fn present_failure<'a>(
    history: &'a History,
    target: &Target,
    now: Timestamp,
) -> Option<&'a Arc<Record>> {
    let is_written_and_unmended = |record: &&Arc<Record>| {
        record.rollout().is_none()
            && record.symptom().is_some()
            && record.age(now) <= A_DAY
            && record
                .spec
                .fixes
                .iter()
                .all(|fix| fix.effect != Effect::Worked)
    };
    let last = history
        .timeline(target)
        .iter()
        .rfind(|record| was_applied_by(record, now));
    let failure = history
        .open_failure(target)
        .or(last.filter(is_written_and_unmended))?;
    (failure.spec.dismissed.is_none() && failure.spec.cleared.is_none()).then_some(failure)
}

/// A name that neither the records nor the live objects know is a mistake, and not a workload with no recent change.
pub fn require_known(
    history: &History,
    inventory: &crate::objects::Inventory,
    target: &Target,
) -> Result<(), Refusal> {
    let recorded = history
        .records()
        .filter(|record| record.namespace == target.namespace)
        .map(|record| record.target());
    let known: BTreeSet<_> = recorded
        .chain(
            inventory
                .workloads(&target.namespace)
                .map(|workload| workload.target()),
        )
        .collect();
    if known.contains(target) || State::of_live(inventory, target).is_some() {
        Ok(())
    } else if target.kind.is_other_object() {
        // It may well exist, since only an edit gives it a record.
        let namespace = &target.namespace;
        Err(Refusal::NotFound(format!(
            "no edit of {target} in namespace {namespace} is on record"
        )))
    } else {
        Err(super::not_among(known.into_iter(), target))
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct KnownFix {
    pub action: Text,
    pub effect: Effect,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lasted: Option<Elapsed>,
    /// The incidents that it had this effect on, as namespace/name.
    pub records: Vec<Text>,
}

impl KnownFix {
    pub fn verdict(&self) -> String {
        let times = if self.records.len() > 1 {
            format!(" {}", counted(self.records.len(), "time"))
        } else {
            String::new()
        };
        match (&self.effect, self.lasted) {
            (Effect::Worked, _) => format!("worked{times}"),
            (Effect::Temporary, Some(lasted)) => format!("temporary, for {}", lasted.roughly()),
            (Effect::Temporary, None) => "temporary".into(),
            _ => format!("failed{times}"),
        }
    }
}

/// `text` is any alert or log text, and `recalled` what a search by meaning has found for it.
pub fn investigate(
    neighbours: Neighbours<'_>,
    corpus: &Corpus,
    target: &Target,
    text: &str,
    recalled: &[Arc<Record>],
    now: Timestamp,
) -> Incident {
    let history = neighbours.history;
    let failure = present_failure(history, target, now);
    let inquiry = Inquiry {
        neighbours,
        target,
        failure,
        words: prose::stems(text),
        now,
    };
    let suspects = inquiry.suspects();
    let similar = similar(history, corpus, target, text, recalled, now);
    let good = history.way_back(target);
    Incident {
        target: target.clone(),
        failure: failure.cloned(),
        next_step: next_step(&inquiry, suspects.first()),
        suspects,
        fixes: known_fixes(&similar),
        similar,
        last_good: good.cloned(),
    }
}

/// Whether the record had happened by now, and the target's tenant may see it.
fn is_known(history: &History, target: &Target, record: &Record, now: Timestamp) -> bool {
    was_applied_by(record, now) && history.scopes().shares(&target.namespace, record)
}

/// The past incidents that this one is like. The present failure is not among them.
fn similar(
    history: &History,
    corpus: &Corpus,
    target: &Target,
    text: &str,
    recalled: &[Arc<Record>],
    now: Timestamp,
) -> Vec<Arc<Record>> {
    let present = present_failure(history, target, now).map(|failure| failure.spec.changed_at);
    let is_present = |record: &Record| {
        record.target() == *target && present.is_some_and(|began| record.spec.changed_at >= began)
    };
    let is_incident = |record: &Record| {
        record.symptom().is_some() && record.spec.dismissed.is_none() && !is_present(record)
    };
    let service = history
        .timeline(target)
        .last()
        .and_then(|record| record.spec.service.as_ref());
    let is_own = |record: &Record| {
        record.spec.target_ref.name == target.name
            || (service.is_some() && record.spec.service.as_ref() == service)
    };
    let is_past = |record: &Record| is_incident(record) && is_known(history, target, record, now);
    // Any word in common will do within the service. Beyond it, a record must be about the text.
    let own = |words: &str| {
        corpus
            .search(words, |record| is_own(record) && is_past(record))
            .into_iter()
            .map(|hit| hit.record)
    };
    let mut alike: Vec<_> = own(text)
        .chain(ask::relevant(corpus, is_past, text))
        .collect();
    let symptom = history
        .open_failure(target)
        .and_then(|failure| failure.symptom());
    let is_unmatched = alike.is_empty();
    let mut others: Vec<_> = own(&format!("{} failed", target.name))
        .filter(|record| is_unmatched || record.symptom() == symptom)
        .collect();
    others.sort_by_key(|record| {
        std::cmp::Reverse((record.symptom() == symptom, record.spec.changed_at))
    });
    alike.extend(others);
    let recalled: Vec<_> = recalled
        .iter()
        .filter(|record| is_incident(record))
        .cloned()
        .collect();
    let similar = ask::interleave(&alike, &recalled);
    similar
        .iter()
        .map(|record| record.as_seen_from(&target.namespace))
        .collect()
}

fn known_fixes(incidents: &[Arc<Record>]) -> Vec<KnownFix> {
    let mut known: Vec<KnownFix> = Vec::new();
    for record in incidents {
        for fix in &record.spec.fixes {
            if matches!(fix.effect, Effect::Pending | Effect::Other(_)) {
                continue;
            }
            let is_same = |other: &&mut KnownFix| {
                other.effect == fix.effect && other.action.eq_ignore_ascii_case(&fix.action)
            };
            match known.iter_mut().find(is_same) {
                Some(same) => same.records.push(record.id()),
                None => known.push(KnownFix {
                    action: fix.action.clone(),
                    effect: fix.effect.clone(),
                    lasted: fix.lasted,
                    records: vec![record.id()],
                }),
            }
        }
    }
    known.sort_by_key(|fix| {
        (
            fix.effect.clone(),
            std::cmp::Reverse((fix.records.len(), fix.lasted)),
        )
    });
    known
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::{Kind, Symptom},
        testing::{Story, app},
    };

    #[test]
    fn a_failure_is_a_likelier_suspect_than_its_undo_or_the_creation() {
        let timeout = |ms: u32| app().env("GATEWAY_TIMEOUT_MS", ms);
        let story = Story::new().broke(Symptom::CrashLoop, timeout(30), timeout(8));
        let (target, now) = (Target::new(Kind::Deployment, "prod", "payments"), story.now);
        let incident = investigate(
            Neighbours::of(story.world()),
            &Corpus::default(),
            &target,
            "gateway timeouts",
            &[],
            now,
        );
        assert_eq!(
            incident.suspects[0].record.title(),
            "env.GATEWAY_TIMEOUT_MS 30 -> 8"
        );
    }
}
