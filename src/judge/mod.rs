//! A change, the history and the consumers give a verdict.
//!
//! | Rule | Where |
//! |---|---|
//! | 1. Going back always works | [`going_back`] |
//! | 2. A repeat is held | [`repeat`], [`stored`] |
//! | 3. Success clears | [`clearing`] |
//! | 4. Weak or stale evidence only warns | [`weakness`] |
//! | 5. A full cluster is nobody's fault | `history::blamed`, [`weakness`] |
//! | 6. Resemblance warns | [`resemblance`] |
//! | 7. What a consumer needs | [`consumers`] |
//! | 8. A match in prose | [`prose`] |
//! | 9. What the live objects show will fail | [`foresight`] |
//! | 10. Taking away what healthy pods needed | [`usage`] |

mod advice;
mod assessment;
mod clearing;
mod comparison;
pub mod consumers;
mod failed_state;
mod foresight;
mod going_back;
pub mod lesson;
mod overrides;
mod prose;
mod recalled;
mod repeat;
mod resemblance;
mod score;
mod stored;
mod token;
mod usage;
mod weakness;

pub use advice::{Advice, advise, safe_step, shared_suspect};
pub use assessment::{Assessment, Finding, Match, Rule};
use comparison::Comparison;
pub use going_back::last_good;
use jiff::Timestamp;
pub use overrides::Override;
pub use recalled::assess_recalled;
pub use score::HIGHEST_WARNING;
pub use weakness::{newer_image_may_fix, of_record as weakness_of};

use crate::{
    api::{Kind, Reading, Target, Verdict},
    change::{Bundle, Transition},
    history::History,
};

const MOST_CITED: usize = 5;

/// One workload's change, and all that it is judged by.
#[derive(Clone, Copy)]
struct Case<'a> {
    transition: &'a Transition,
    history: &'a History,
    now: Timestamp,
}

/// What is made of one workload's change.
#[derive(Debug)]
pub struct Judgement {
    pub transition: Transition,
    pub verdict: Verdict,
    pub score: u8,
    /// Worst first.
    pub findings: Vec<Finding>,
    /// What raised the score within its band.
    pub odds: Vec<String>,
    /// Rule 1 keeps this change from being held, by any rule.
    pub is_going_back: bool,
}

/// Judges every object of the bundle, together. The gate, `check`, `replay` and the web page all come here.
pub fn assess(bundle: &Bundle<'_>, history: &History, now: Timestamp) -> Vec<Assessment> {
    let mut by_object: std::collections::BTreeMap<Target, Vec<_>> =
        std::collections::BTreeMap::new();
    let shares = |target: &Target, other: &str| {
        history.scopes().tenant(&target.namespace) == history.scopes().tenant(other)
    };
    for transition in bundle.transitions() {
        let foreseen = foresight::of_workload(bundle, &transition, &|other| {
            shares(&transition.target, other)
        });
        let judgement = std::sync::Arc::new(judge(transition, foreseen, history, now));
        for cause in &judgement.transition.causes {
            by_object
                .entry(cause.clone())
                .or_default()
                .push(judgement.clone());
        }
    }
    let assess = |object: &Target| {
        if object.kind == Kind::Service {
            return Assessment::of_service(
                bundle,
                object,
                foresight::of_service(bundle, object, &|other| shares(object, other)),
            );
        }
        let mut judgements = by_object.remove(object).unwrap_or_default();
        let is_read = object.kind == Kind::ConfigMap && bundle.consumers(object).next().is_some();
        let changes = judgements
            .iter()
            .find(|it| it.transition.target.kind == object.kind)
            .map(|it| it.transition.clone());
        // A ConfigMap that workloads read is judged as their change. Its own records count only when they warn.
        judgements.retain(|it| {
            !is_read || it.transition.target.kind != Kind::ConfigMap || it.verdict.is_risky()
        });
        let consumers = consumers::affected(bundle, object, changes.as_ref());
        Assessment::new(bundle, history, object, changes, judgements, consumers)
    };
    bundle.targets().map(assess).collect()
}

/// `foreseen` is what the live objects show of it.
pub fn judge(
    transition: Transition,
    foreseen: Vec<Finding>,
    history: &History,
    now: Timestamp,
) -> Judgement {
    let case = Case {
        transition: &transition,
        history,
        now,
    };
    let as_first_read = history
        .has_older_failures(&transition)
        .then(|| transition.as_first_read());
    let comparisons = comparisons(
        case,
        as_first_read
            .as_ref()
            .map(|transition| Case { transition, ..case }),
    );
    let (mut findings, is_going_back) = findings(case, &comparisons);
    stored::weigh(case, &mut findings);
    if !is_going_back {
        findings.extend(foreseen.into_iter().chain(usage::find(case)));
    }
    let odds = score::Odds::of(case);
    for finding in &mut findings {
        finding.score = odds.of_finding(case, finding);
    }
    findings.sort_by_key(|finding| std::cmp::Reverse((finding.verdict.is_risky(), finding.score)));
    let (verdict, score) = findings
        .first()
        .map_or((Verdict::Unknown, odds.of_unknown()), |worst| {
            (worst.verdict, worst.score)
        });
    let successes: Vec<_> = findings
        .iter()
        .filter_map(|finding| clearing::later_success(case, finding))
        .collect();
    findings.extend(successes);
    let mut odds = if score == 0 {
        Vec::new()
    } else {
        odds.reasons()
    };
    let kinds: std::collections::BTreeSet<_> =
        findings.iter().filter_map(|it| it.foreseen).collect();
    odds.extend(
        kinds
            .into_iter()
            .filter_map(|kind| history.track_record(&transition.target.namespace, kind)),
    );
    Judgement {
        transition,
        verdict,
        score,
        findings,
        odds,
        is_going_back,
    }
}

/// Each record is compared with the change as its own writer read settings. A person's may be in either spelling.
fn comparisons<'a>(case: Case<'a>, as_first_read: Option<Case<'a>>) -> Vec<Comparison<'a>> {
    let compare = |case: Case<'a>, other: Option<Reading>| {
        let records = case.history.recall(case.transition).into_iter();
        records
            .filter(move |it| other.is_none() || it.reading() != other)
            .filter_map(move |it| Comparison::new(case, it))
    };
    let Some(older) = as_first_read else {
        return compare(case, None).collect();
    };
    let mut all: Vec<_> = compare(case, Some(Reading::V1))
        .chain(compare(older, Some(Reading::CURRENT)))
        .collect();
    all.sort_by_key(|it| {
        std::cmp::Reverse((it.record.spec.changed_at, it.record.id(), it.is_repeat()))
    });
    all.dedup_by(|one, other| std::sync::Arc::ptr_eq(one.record, other.record));
    all
}

fn findings(case: Case<'_>, comparisons: &[Comparison<'_>]) -> (Vec<Finding>, bool) {
    let failed_state = failed_state::find(case);
    if let Some(finding) =
        going_back::always_works(case, comparisons).filter(|_| failed_state.is_none())
    {
        let is_going_back = finding.rule == Rule::GoingBack;
        return (vec![finding], is_going_back);
    }
    let mut findings: Vec<Finding> = Vec::new();
    for comparison in comparisons {
        // Nothing outranks a hold, and a few records make its case.
        let is_about_same = |finding: &&Finding| {
            finding
                .matches
                .iter()
                .map(|it| &it.before.setting)
                .eq(comparison.blamed().map(|it| &it.setting))
        };
        if findings
            .iter()
            .filter(|it| it.verdict == Verdict::Hold)
            .filter(is_about_same)
            .count()
            < MOST_CITED
        {
            findings.extend(if comparison.is_repeat() {
                Some(repeat::judge(comparison.case, comparison))
            } else {
                resemblance::judge(comparison.case, comparison)
            });
        }
    }
    findings.extend(clearing::fix_removed(case));
    if findings
        .iter()
        .any(|finding| finding.verdict == Verdict::Proceed)
    {
        findings.retain(|finding| finding.rule != Rule::WeakEvidence);
    }
    let way_back = going_back::is_never_held(case);
    for finding in &mut findings {
        spare_way_back(case, way_back, finding);
    }
    if !findings.iter().any(|finding| finding.verdict.is_risky()) {
        findings.extend(failed_state);
    }
    if !findings.iter().any(|finding| finding.verdict.is_risky()) {
        findings.extend(lesson::find(case));
    }
    let in_prose = prose::matches(case, &findings);
    findings.extend(in_prose);
    if findings
        .iter()
        .all(|finding| finding.verdict == Verdict::Unknown)
    {
        findings.splice(..0, clearing::ran_well(case));
    }
    (findings, way_back.is_some())
}

/// Turns a hold into a warning where the change is a way back, or where nobody could read the denial.
///
/// `way_back` is the answer of [`going_back::is_never_held`], which is the same for every finding.
fn spare_way_back(case: Case<'_>, way_back: Option<&'static str>, finding: &mut Finding) {
    if finding.verdict != Verdict::Hold {
        return;
    }
    let way_back = way_back.or_else(|| going_back::only_blames_undo(case, finding));
    let owned = case
        .transition
        .is_owned
        .then_some("another controller owns it, so it is never denied");
    if let Some(reason) = way_back.or(owned) {
        finding.soften(reason);
    }
}

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
