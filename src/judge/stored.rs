//! A workload is judged by what its new pods will get.
//!
//! Helm sends a ConfigMap ahead of its workload, and the gate lets a doubtful one through in case a newer image
//! follows. The edit is then stored, and does its harm when pods next start. So whatever starts them brings it in.

use std::collections::BTreeSet;

use super::{
    Case, Caveat, Comparison, Finding, MOST_CITED, Match, Override, Rule, exemption::Exemption,
    going_back, pins, repeat, restore,
};
use crate::{
    api::{Change, Verdict},
    change::{Edited, Intent, State, Transition},
    objects::{ConfigMap, workload::TemplateHash},
};

/// Adds the repeats that only a stored edit brings in, and completes every finding that rests on such an edit.
pub fn with_their_repeats(case: Case<'_>, mut findings: Vec<Finding>) -> Vec<Finding> {
    let mut brought_in = repeats(case);
    brought_in.retain(|repeat| {
        !findings
            .iter()
            .any(|known| known.rule != Rule::Resemblance && known.cites_same(repeat))
    });
    findings.extend(brought_in);
    for finding in &mut findings {
        if !finding.stored.is_empty() {
            complete(case, finding);
        }
    }
    findings
}

/// Says how to take the edit out again, and whether it can hold this change.
fn complete(case: Case<'_>, finding: &mut Finding) {
    finding.restore = restore::stored_edits(case.transition, &finding.stored, &case.stored_keys());
    // Someone may have put the value back a moment ago, which the watch has yet to show.
    let source = finding
        .stored
        .first()
        .and_then(|edit| source_of(case, edit));
    finding.rests_on = Vec::from_iter(source.map(|source| source.meta.key("ConfigMap")));
    if finding.verdict == Verdict::Hold
        && let Some(caveat) = only_warns(case)
    {
        finding.soften(caveat);
    }
}

/// Why a stored edit cannot hold this change.
fn only_warns(case: Case<'_>) -> Option<Caveat> {
    if case.transition.intent == Intent::DryRun {
        // Flux tries every object before it stores any, and so could never apply the ConfigMap's fix.
        Some(Caveat::DryRun)
    } else if case.is_failing() {
        Some(Caveat::MayNeedNewPods)
    } else if going_back::returns_to_good_template(case) {
        Some(Caveat::GoodTemplate)
    } else {
        None
    }
}

/// The failures that the change repeats once the stored edits count as part of it.
fn repeats(case: Case<'_>) -> Vec<Finding> {
    // Most reviews end here, before any record is read.
    if !case.transition.changes_template() {
        return Vec::new();
    }
    let moved: BTreeSet<_> = case
        .transition
        .changes
        .iter()
        .map(Change::setting_ref)
        .collect();
    let mut edits = case.stored_edits();
    edits.retain(|edit| !moved.contains(&edit.setting_ref()));
    if edits.is_empty() || !starts_pods(case.transition) {
        return Vec::new();
    }
    let with_edits = case.transition.bringing_in(&edits);
    let whole = Case {
        transition: &with_edits,
        ..case
    };
    let (mut comparisons, _) = Comparison::all(whole);
    if going_back::is_whole_return(whole, &comparisons) {
        return Vec::new();
    }

    pins::apply(whole, &mut comparisons);
    let exemption = Exemption::of(whole);
    let is_stored = |matched: &mut Match| {
        matched.now.config_map.is_some() && !moved.contains(&matched.now.setting_ref())
    };
    let (mut holds, mut warnings) = (0, 0);
    let mut findings = Vec::new();
    for comparison in comparisons
        .iter()
        .filter(|comparison| comparison.is_repeat())
    {
        let mut finding = judge_with_edits(whole, &exemption, comparison);
        finding.stored = finding.matches.extract_if(.., is_stored).collect();
        if !finding.verdict.is_risky() || finding.stored.is_empty() {
            continue;
        }
        // Holds and warnings are counted apart, so that no number of warnings hides an older hold.
        let count = if finding.verdict == Verdict::Hold {
            &mut holds
        } else {
            &mut warnings
        };
        if *count < MOST_CITED {
            *count += 1;
            findings.push(finding);
        }
        if holds == MOST_CITED {
            break;
        }
    }
    findings
}

fn judge_with_edits(
    whole: Case<'_>,
    exemption: &Exemption<'_>,
    repeat: &Comparison<'_>,
) -> Finding {
    let mut finding = exemption.apply(repeat::find(whole, repeat));
    if finding.verdict == Verdict::Hold && was_overridden(whole, repeat, &finding) {
        finding.soften(Caveat::EditWasOverridden);
    }
    finding
}

/// A new strategy changes a workload's template, and leaves its pods alone.
fn starts_pods(transition: &Transition) -> bool {
    let pods = |state: &State| {
        state
            .template
            .as_ref()
            .map(|template| TemplateHash::of(template.source()))
    };
    transition
        .before
        .as_ref()
        .is_some_and(|before| pods(before) != pods(&transition.after))
}

/// The ConfigMap that has the edit.
fn source_of<'a>(case: Case<'a>, edit: &Match) -> Option<&'a ConfigMap> {
    let name = edit.now.config_map.as_ref()?;
    case.transition.after.config_map(name).map(AsRef::as_ref)
}

/// Whoever overrode the hold on an edit means it to reach the pods.
fn was_overridden(case: Case<'_>, repeat: &Comparison<'_>, hold: &Finding) -> bool {
    // Only the gate writes who decided, so an override with an author is one that it really accepted.
    if let Some(edit) = case.waiting_edits().first()
        && edit.is_overridden()
        && edit
            .spec
            .decision
            .as_ref()
            .is_some_and(|decision| decision.by.is_some())
    {
        return true;
    }
    // The edit may have no record yet, and then only its annotation can tell.
    hold.matches.iter().all(|edit| {
        source_of(case, edit).is_some_and(|source| needed_its_override(case, repeat, source))
    })
}

/// An annotation may be left over from another hold. It is about this edit if the edit, arriving alone, was held.
fn needed_its_override(case: Case<'_>, repeat: &Comparison<'_>, config_map: &ConfigMap) -> bool {
    let annotation = config_map.meta.annotations.r#override.as_deref();
    if annotation.and_then(Override::parse).is_none() {
        return false;
    }
    let alone = Transition {
        edited: Edited::ConfigMap,
        release: config_map.meta.release(),
        ..case.transition.clone()
    };
    repeat::find(
        Case {
            transition: &alone,
            ..case
        },
        repeat,
    )
    .verdict
        == Verdict::Hold
}
