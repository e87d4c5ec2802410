//! Rule 7: a change that raised a concern is never called safe, and is never held for that alone.

use std::sync::Arc;

use super::{Case, Caveat, Comparison, Finding, MOST_CITED, Match, Rule};
use crate::{
    api::{Change, Concern, ConcernPhase, Record, Symptom, Trigger, Verdict},
    blame::{canonical, standing_concern},
    history::Relation,
};

/// A warning for each record with a standing concern whose values the change brings.
pub fn find(case: Case<'_>) -> Vec<Finding> {
    if !case.history.has_concerns() {
        return Vec::new();
    }
    let mut records: Vec<&Arc<Record>> = Vec::new();
    for change in case.transition.changes.iter() {
        for record in case.history.concerned_with(case.transition, change) {
            if !records.iter().any(|known| Arc::ptr_eq(known, record)) {
                records.push(record);
            }
        }
    }
    let findings = records.into_iter().filter_map(|record| warn(case, record));
    findings.take(MOST_CITED).collect()
}

fn warn(case: Case<'_>, record: &Arc<Record>) -> Option<Finding> {
    let relation = case.relation(record);
    // A failure speaks for itself, by the ordinary rules.
    if relation == Relation::OtherService || record.symptom().is_some() {
        return None;
    }
    // A deletion takes every setting away, and repeats no edit that happened to remove one.
    if case.transition.is_deletion && record.trigger() != Some(Trigger::Deleted) {
        return None;
    }
    let concern = standing_concern(record, case.now)?;
    let place = match relation {
        Relation::SameWorkload => "before".into(),
        _ => format!("in {}", record.place()),
    };
    let harm = concern.sentence(&record.namespace);
    let headline = format!("this change raised a concern {place}: {harm}");
    let mut finding =
        Finding::new(Rule::Concern, Verdict::Canary, headline).citing(record, relation);
    for then in &record.spec.changes {
        let is_same =
            |now: &&Change| now.setting == then.setting && canonical(now) == canonical(then);
        if let Some(now) = case.transition.changes.iter().find(is_same) {
            finding
                .matches
                .push(Match::new(now.clone(), record, then.clone()));
        }
    }
    Some(finding)
}

/// A change that broke its dependents may be safe once they have all changed, or are gone.
pub fn dependents_have_changed(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let failure = repeat.record;
    if failure.symptom() != Some(Symptom::BrokeDependent) {
        return None;
    }
    let concerns = failure.spec.concerns.iter();
    let broken: Vec<_> = concerns
        .filter(|concern| concern.phase == ConcernPhase::Confirmed && concern.errors.is_none())
        .collect();
    let first = broken.first()?.dependent.as_seen_from(&failure.namespace);
    let have_changed = broken
        .iter()
        .all(|concern| has_changed(case, concern) || changes_with_it(case, repeat, concern));
    have_changed.then_some(Caveat::DependentChanged(first))
}

fn has_changed(case: Case<'_>, concern: &Concern) -> bool {
    let settings = |record: &Arc<Record>| Some(record.rollout()?.after.settings);
    let mut rollouts = case.history.rollouts(&concern.dependent).peekable();
    let now = rollouts.peek().and_then(|latest| settings(latest));
    // The record of the failure may have been pruned, and then any before it has the same state.
    let then = rollouts
        .find(|record| record.name == concern.record || record.spec.changed_at <= concern.since);
    now.is_some() && now != then.and_then(settings)
}

/// Whether the dependent is gone from beside the workload, or is edited along with it.
fn changes_with_it(case: Case<'_>, repeat: &Comparison<'_>, concern: &Concern) -> bool {
    let (target, dependent) = (&case.transition.target, &concern.dependent);
    let Some(bundle) = case.bundle else {
        return false;
    };
    if let Some(edit) = bundle.workloads.get(dependent) {
        let sides = edit.before.as_ref().zip(edit.after.as_ref());
        return sides.is_none_or(|(old, new)| !old.template.has_settings_of(&new.template));
    }
    // Files of manifests say nothing of what else exists, and a command may have read only this namespace.
    let would_be_known = bundle.inventory.listed.contains("Service")
        && dependent.namespace == target.namespace
        && !bundle.inventory.unjudged.contains(&dependent.kind);
    repeat.is_here() && would_be_known && bundle.inventory.workload(dependent).is_none()
}
