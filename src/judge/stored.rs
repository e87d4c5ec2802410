//! A workload is judged by what its new pods will get.
//!
//! Helm sends a ConfigMap ahead of its workload, and the gate lets a doubtful one through in case a newer image
//! follows. The edit is then stored, and does its harm when pods next start. So whatever starts them brings it in.

use std::{collections::BTreeSet, sync::Arc};

use super::{Case, Comparison, Finding, Match, Override, Rule, advice, going_back, repeat};
use crate::{
    api::{Change, EditedKey, OutcomeResult, Record, Trigger, Verdict},
    change::{State, Transition},
    history::{RECENT, net_changes},
    objects::{ConfigMap, workload::TemplateHash},
    settings::path::is_within,
};

impl<'a> Case<'a> {
    /// The edits of the workload's ConfigMaps that are stored, and that no pod is known to have run.
    pub(super) fn stored_edits(self) -> Vec<Change> {
        let Some(before) = &self.transition.before else {
            return Vec::new();
        };
        let mut edits = self
            .waiting_edits()
            .next()
            .map(|record| net_changes(record))
            .unwrap_or_default();
        edits.extend(
            self.before_unrecorded_edit()
                .iter()
                .flat_map(|earlier| earlier.changes_to(before).to_vec()),
        );
        edits.retain(|edit| {
            edit.config_map.is_some() && self.transition.after.value_of(edit) == edit.to.as_deref()
        });
        edits
    }

    /// The records of the edits that have yet to reach pods, newest first. An undo restores what pods have.
    fn waiting_edits(self) -> impl Iterator<Item = &'a Arc<Record>> {
        let target = &self.transition.target;
        let is_open = self
            .history
            .latest(target)
            .is_some_and(|latest| latest.result() == OutcomeResult::Pending);
        let untried = self
            .history
            .rollouts(target)
            .take(RECENT)
            .take_while(move |record| {
                is_open
                    && matches!(
                        record.result(),
                        OutcomeResult::Pending | OutcomeResult::Superseded
                    )
                    && (sets_only_strategy(record) || is_stored_edit(record))
            });
        untried.filter(|record| is_stored_edit(record))
    }

    /// The last recorded state, if a ConfigMap has been edited too lately to have a record.
    fn before_unrecorded_edit(self) -> Option<&'a Arc<State>> {
        let recorded = self
            .history
            .latest(&self.transition.target)
            .and_then(|latest| latest.rollout());
        self.transition
            .before_edit
            .as_ref()
            .filter(|state| recorded.is_none_or(|rollout| state.is(&rollout.after)))
    }

    /// The keys that the stored edits touched, oldest edit first.
    fn stored_keys(self) -> Vec<EditedKey> {
        let untried: Vec<_> = self.waiting_edits().collect();
        let rollouts = untried.iter().rev().filter_map(|record| record.rollout());
        let mut keys: Vec<_> = rollouts
            .flat_map(|rollout| rollout.edited_keys.iter().cloned())
            .collect();
        if let Some((earlier, before)) = self
            .before_unrecorded_edit()
            .zip(self.transition.before.as_ref())
        {
            keys.extend(earlier.edited_keys(before, &earlier.changes_to(before)));
        }
        keys
    }
}

fn is_stored_edit(record: &Record) -> bool {
    !record.is_undo()
        && record
            .rollout()
            .is_some_and(|it| it.trigger == Trigger::ConfigEdit && !it.has_reached_pods)
}

/// Such a change leaves the pods alone.
fn sets_only_strategy(record: &Record) -> bool {
    let is_strategy = |change: &Change| {
        ["strategy", "updateStrategy"]
            .iter()
            .any(|it| is_within(&change.setting, it))
    };
    !record.spec.changes.is_empty() && record.spec.changes.iter().all(is_strategy)
}

/// Adds the repeats that only a stored edit brings in, and weighs every hold that rests on such an edit.
pub fn weigh(case: Case<'_>, findings: &mut Vec<Finding>) {
    let is_judged = |repeat: &Finding| {
        let cited = |finding: &Finding| finding.record.as_ref().map(|(record, _)| record.id());
        findings
            .iter()
            .any(|known| known.rule != Rule::Resemblance && cited(known) == cited(repeat))
    };
    let brought_in: Vec<_> = repeats(case)
        .into_iter()
        .filter(|repeat| !is_judged(repeat))
        .collect();
    findings.extend(brought_in);

    for finding in findings
        .iter_mut()
        .filter(|finding| !finding.stored.is_empty())
    {
        finding.restore = advice::restoring(case.transition, &finding.stored, &case.stored_keys());
        // Someone may have put the value back a moment ago, which the watch has yet to show.
        let source = finding.stored.first().and_then(|edit| {
            case.transition
                .after
                .config_map(edit.now.config_map.as_ref()?)
        });
        finding.lacks =
            source.map(|it| (it.meta.namespace.clone(), "ConfigMap", it.meta.name.clone()));
        if let Some(reason) = only_warns(case).filter(|_| finding.verdict == Verdict::Hold) {
            finding.soften(reason);
        }
    }
}

/// Why a stored edit cannot hold this change.
fn only_warns(case: Case<'_>) -> Option<&'static str> {
    if case.transition.is_dry_run {
        // Flux tries every object before it stores any, and so could never apply the ConfigMap's fix.
        Some("a dry run cannot show whether its ConfigMap is about to change")
    } else if going_back::is_failing(case) {
        Some("the workload is failing, and may need new pods")
    } else if going_back::returns_to_good_template(case) {
        Some("this returns to a template that ran well")
    } else {
        None
    }
}

fn starts_pods(
    Transition {
        before,
        after,
        replaces_pods,
        config_alone,
        ..
    }: &Transition,
) -> bool {
    // A new strategy is a change of settings that leaves the pods alone.
    let pods = |state: &State| {
        state
            .template
            .as_ref()
            .map(|template| TemplateHash::of(template.source()))
    };
    *replaces_pods
        && !config_alone
        && before
            .as_ref()
            .is_some_and(|before| pods(before) != pods(after))
}

/// The failures that the change repeats once the stored edits count as part of it.
fn repeats(case: Case<'_>) -> Vec<Finding> {
    let own = &case.transition.changes;
    let mut edits = if case.transition.replaces_pods {
        case.stored_edits()
    } else {
        Vec::new()
    };
    let moved: BTreeSet<_> = own.iter().map(|change| &change.setting).collect();
    edits.retain(|edit| !moved.contains(&edit.setting));
    if edits.is_empty() || !starts_pods(case.transition) {
        return Vec::new();
    }
    let whole = case.transition.bringing_in(&edits);
    let as_first_read = case
        .history
        .has_older_failures(&whole)
        .then(|| whole.as_first_read());
    let whole = Case {
        transition: &whole,
        ..case
    };
    let comparisons = super::comparisons(
        whole,
        as_first_read
            .as_ref()
            .map(|transition| Case { transition, ..case }),
    );
    if going_back::is_whole_return(whole, &comparisons) {
        return Vec::new();
    }

    let is_stored =
        |found: &Match| found.now.config_map.is_some() && !moved.contains(&found.now.setting);
    let way_back = going_back::is_never_held(whole);
    let mut findings = Vec::<Finding>::new();
    for comparison in comparisons
        .iter()
        .filter(|comparison| comparison.is_repeat())
    {
        let mut finding = repeat::judge(comparison.case, comparison);
        super::spare_way_back(whole, way_back, &mut finding);
        if finding.verdict == Verdict::Hold && was_overridden(case, comparison, &finding) {
            finding.soften("the hold on its ConfigMap was overridden");
        }
        finding.stored = finding
            .matches
            .extract_if(.., |found| is_stored(found))
            .collect();
        // A few records make each case, and no number of warnings hides an older hold.
        let alike = findings
            .iter()
            .filter(|known| known.verdict == finding.verdict)
            .count();
        if finding.verdict.is_risky() && !finding.stored.is_empty() && alike < super::MOST_CITED {
            findings.push(finding);
        } else if finding.verdict == Verdict::Hold && alike == super::MOST_CITED {
            break;
        }
    }
    findings
}

/// Whoever overrode the hold on an edit means it to reach the pods.
fn was_overridden(case: Case<'_>, repeat: &Comparison<'_>, finding: &Finding) -> bool {
    let decision = case
        .waiting_edits()
        .next()
        .filter(|edit| edit.is_overridden())
        .and_then(|edit| edit.spec.decision.as_ref());
    if decision.is_some_and(|decision| decision.by.is_some()) {
        return true;
    }
    // The edit has no record yet. An annotation may be left over from another hold, unless this edit needed one.
    let source = |found: &Match| {
        case.transition
            .after
            .config_map(found.now.config_map.as_ref()?)
    };
    let needed_override = |config_map: &Arc<ConfigMap>| {
        let alone = Transition {
            config_alone: true,
            release: config_map.meta.release(),
            ..repeat.case.transition.clone()
        };
        config_map
            .meta
            .annotations
            .r#override
            .as_deref()
            .and_then(Override::parse)
            .is_some()
            && repeat::judge(
                Case {
                    transition: &alone,
                    ..case
                },
                repeat,
            )
            .verdict
                == Verdict::Hold
    };
    finding
        .matches
        .iter()
        .all(|found| source(found).is_some_and(needed_override))
}
