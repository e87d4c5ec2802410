//! Puts one workload's change to every rule, and ranks what they find.

use std::{cmp::Reverse, collections::BTreeSet};

use jiff::Timestamp;

use super::{
    Case, Comparison, Features, Finding, MOST_CITED, Rule, Span, clearing, concerns,
    exemption::Exemption, failed_state, finding, foresight, going_back, lesson, odds::Odds, pins,
    prose, repeat, resemblance, stored, usage,
};
use crate::{
    api::{AssessmentSummary, Change, Verdict},
    change::{Bundle, Transition},
    history::{History, Relation},
};

/// What is made of one workload's change.
#[derive(Debug)]
pub struct Judgement {
    pub transition: Transition,
    pub verdict: Verdict,
    pub score: u8,
    /// Worst first.
    pub findings: Vec<Finding>,
    /// What placed the score within its band.
    pub features: Features,
    judged_at: Timestamp,
    /// The change is a way back. Nothing in it is held, though an edit of a ConfigMap that it would deliver may be.
    pub is_going_back: bool,
}

impl Judgement {
    pub fn summary(&self) -> AssessmentSummary {
        finding::summary(
            self.verdict,
            self.score,
            &self.findings.iter().collect::<Vec<_>>(),
        )
    }

    /// The scores that its worst finding left open.
    pub fn span(&self) -> Span {
        let worst = self.findings.first();
        worst.map_or(Span::SILENT, |worst| Span::of(worst, self.judged_at))
    }

    /// What raised the score within its band. The gate shows none of it, so it is worked out only for those who ask.
    pub fn score_reasons(&self, history: &History) -> Vec<String> {
        if self.score == 0 {
            return Vec::new();
        }
        let case = Case {
            transition: &self.transition,
            history,
            bundle: None,
            now: self.judged_at,
        };
        let mut reasons = Odds::of(case).reasons();
        reasons.extend(track_records(case, &self.findings));
        reasons
    }
}

/// With the bundle that the change is a part of, the live objects count too.
pub fn judge(
    transition: Transition,
    bundle: Option<&Bundle<'_>>,
    history: &History,
    now: Timestamp,
) -> Judgement {
    let case = Case {
        transition: &transition,
        history,
        bundle,
        now,
    };
    let (mut findings, is_going_back) = of_history(case);
    let concerns = concerns::find(case);
    if !concerns.is_empty() {
        // A concern says all that the rollback of the same change does, and outweighs its healthy pods.
        findings.retain(|finding| {
            let is_same = concerns.iter().any(|concern| concern.cites_same(finding));
            finding.verdict != Verdict::Proceed && !is_same
        });
        findings.extend(concerns);
    }
    if !is_going_back {
        findings.extend(foreseen(case));
        findings.extend(usage::find(case));
    }

    let features = Odds::of(case).features();
    let (verdict, score) = rank(&mut findings, features.share(), now);
    let fixes: Vec<_> = findings
        .iter()
        .filter_map(|finding| clearing::later_success(case, finding))
        .collect();
    findings.extend(fixes);
    Judgement {
        transition,
        verdict,
        score,
        findings,
        features,
        judged_at: now,
        is_going_back,
    }
}

fn foreseen(case: Case<'_>) -> Vec<Finding> {
    let Some(bundle) = case.bundle else {
        return Vec::new();
    };
    let scopes = case.history.scopes();
    foresight::of_workload(bundle, case.transition, &|other| {
        scopes.same_tenant(&case.transition.target.namespace, other)
    })
}

/// Scores the findings and puts the worst first. Its verdict and score are the change's.
fn rank(findings: &mut [Finding], share: f64, now: Timestamp) -> (Verdict, u8) {
    for finding in findings.iter_mut() {
        finding.score = Span::of(finding, now).at(share);
    }
    findings.sort_by_key(|finding| Reverse((finding.verdict, finding.score)));
    match findings.first() {
        Some(worst) => (worst.verdict, worst.score),
        None => (Verdict::Unknown, Span::SILENT.at(share)),
    }
}

/// What the records say of the change, and the value of [`Judgement::is_going_back`].
fn of_history(case: Case<'_>) -> (Vec<Finding>, bool) {
    let (mut comparisons, of_other_services) = Comparison::all(case);
    let failed_state = failed_state::find(case);
    // A state that failed is no way back, even if it has also run well.
    if failed_state.is_none()
        && let Some(proceed) = going_back::find(case, &comparisons)
    {
        let is_going_back = proceed.rule == Rule::GoingBack;
        return (
            stored::with_their_repeats(case, vec![proceed]),
            is_going_back,
        );
    }

    pins::apply(case, &mut comparisons);
    let exemption = Exemption::of(case);
    let mut findings: Vec<_> = of_failures(case, &comparisons)
        .into_iter()
        .map(|finding| exemption.apply(finding))
        .collect();
    // Other services' failures fill the room that its own have left.
    let risky = findings.iter().filter(|finding| finding.verdict.is_risky());
    let room = MOST_CITED.saturating_sub(risky.count());
    let alike = of_other_services.filter_map(|other| resemblance::find(case, &other));
    findings.extend(alike.take(room));
    // A failed state or a lesson is vaguer than any warning that names a setting, so it only stands in for one.
    if !findings.iter().any(|finding| finding.verdict.is_risky()) {
        findings.extend(failed_state.or_else(|| lesson::find(case)));
    }
    findings.extend(prose::find(case, &findings));
    if findings
        .iter()
        .all(|finding| finding.verdict == Verdict::Unknown)
        && let Some(proceed) = clearing::ran_well(case)
    {
        findings.insert(0, proceed);
    }
    (
        stored::with_their_repeats(case, findings),
        exemption.is_way_back(),
    )
}

/// A finding for each failure that the change repeats or resembles, and for a fix that it takes away.
fn of_failures(case: Case<'_>, comparisons: &[Comparison<'_>]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for comparison in comparisons {
        if holds_on_same_settings(&findings, comparison) >= MOST_CITED {
            continue;
        }
        if comparison.is_repeat() {
            findings.push(repeat::find(case, comparison));
        } else if resemblances_here(&findings) < MOST_CITED {
            findings.extend(resemblance::find(case, comparison));
        }
    }
    findings.extend(clearing::fix_removed(case));
    // Values that are known to have run well since outweigh a failure that was weak to begin with.
    if findings
        .iter()
        .any(|finding| finding.verdict == Verdict::Proceed)
    {
        findings.retain(|finding| finding.rule != Rule::WeakEvidence);
    }
    findings
}

/// The newest come first, and no older one could outrank them.
fn resemblances_here(findings: &[Finding]) -> usize {
    let is_one = |finding: &&Finding| {
        finding.rule == Rule::Resemblance && finding.relation() == Some(Relation::SameWorkload)
    };
    findings.iter().filter(is_one).count()
}

fn holds_on_same_settings(findings: &[Finding], comparison: &Comparison<'_>) -> usize {
    let is_same_hold = |finding: &&Finding| {
        let is_held = |blamed: &Change| {
            finding
                .matches
                .iter()
                .any(|matched| matched.before.setting == blamed.setting)
        };
        finding.verdict == Verdict::Hold
            && finding.matches.len() == comparison.parts.len()
            && comparison.blamed().all(is_held)
    };
    findings.iter().filter(is_same_hold).count()
}

/// How often each kind of warning from the live objects has come true.
fn track_records(case: Case<'_>, findings: &[Finding]) -> Vec<String> {
    let kinds: BTreeSet<_> = findings
        .iter()
        .filter_map(|finding| finding.foreseen)
        .collect();
    let namespace = &case.transition.target.namespace;
    kinds
        .into_iter()
        .filter_map(|kind| case.history.track_record(namespace, kind))
        .collect()
}
