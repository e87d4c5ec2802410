//! A change, the history and the consumers give a verdict.
//!
//! | Rule | Where |
//! |---|---|
//! | 1. Going back always works | [`going_back`] |
//! | 2. A repeat is held | [`repeat`] |
//! | 3. Success clears | [`clearing`] |
//! | 4. Weak or stale evidence only warns | [`weakness`] |
//! | 5. A full cluster is nobody's fault | `history::blamed`, [`weakness`] |
//! | 6. Resemblance warns | [`resemblance`] |
//! | 7. What a consumer needs | [`consumers`] |
//! | 8. A match in prose | [`prose`] |

mod advice;
mod assessment;
mod clearing;
mod comparison;
pub mod consumers;
mod going_back;
mod overrides;
mod prose;
mod repeat;
mod resemblance;
mod score;
mod token;
mod weakness;

pub use advice::{Advice, advise};
pub use assessment::{Assessment, Finding, Match, Rule};
use comparison::Comparison;
pub use going_back::last_good;
use jiff::Timestamp;
pub use overrides::Override;
pub use prose::{READS_LIKE, warns_in_prose};
pub use weakness::of_record as weakness_of;

use crate::{
    api::{Kind, Target, Verdict},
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
    let mut by_object: std::collections::BTreeMap<Target, Vec<_>> = std::collections::BTreeMap::new();
    for transition in bundle.transitions() {
        let judgement = std::sync::Arc::new(judge(transition, history, now));
        for cause in &judgement.transition.causes {
            by_object.entry(cause.clone()).or_default().push(judgement.clone());
        }
    }
    let assess = |object: &Target| {
        let mut judgements = by_object.remove(object).unwrap_or_default();
        let is_read = object.kind == Kind::ConfigMap && bundle.consumers(object).next().is_some();
        let changes =
            judgements.iter().find(|it| it.transition.target.kind == object.kind).map(|it| it.transition.clone());
        // A ConfigMap that workloads read is judged as their change. Its own records count only when they warn.
        judgements.retain(|it| !is_read || it.transition.target.kind != Kind::ConfigMap || it.verdict.is_risky());
        let consumers = consumers::affected(bundle, object, changes.as_ref());
        Assessment::new(bundle, history, object, changes, judgements, consumers)
    };
    bundle.targets().map(assess).collect()
}

pub fn judge(transition: Transition, history: &History, now: Timestamp) -> Judgement {
    let case = Case { transition: &transition, history, now };
    let comparisons: Vec<_> =
        history.recall(&transition).into_iter().filter_map(|record| Comparison::new(case, record)).collect();
    let (mut findings, is_going_back) = findings(case, &comparisons);
    let odds = score::Odds::of(case);
    for finding in &mut findings {
        finding.score = odds.of_finding(case, finding);
    }
    findings.sort_by_key(|finding| std::cmp::Reverse((finding.verdict.is_risky(), finding.score)));
    let (verdict, score) =
        findings.first().map_or((Verdict::Unknown, odds.of_unknown()), |worst| (worst.verdict, worst.score));
    let successes: Vec<_> = findings.iter().filter_map(|finding| clearing::later_success(case, finding)).collect();
    findings.extend(successes);
    let odds = if score == 0 { Vec::new() } else { odds.reasons() };
    Judgement { transition, verdict, score, findings, odds, is_going_back }
}

fn findings(case: Case<'_>, comparisons: &[Comparison<'_>]) -> (Vec<Finding>, bool) {
    if let Some(finding) = going_back::always_works(case, comparisons) {
        let is_going_back = finding.rule == Rule::GoingBack;
        return (vec![finding], is_going_back);
    }
    let mut findings: Vec<Finding> = Vec::new();
    for comparison in comparisons {
        // Nothing outranks a hold, and a few records make its case.
        let is_about_same = |finding: &&Finding| {
            finding.matches.iter().map(|it| &it.before.setting).eq(comparison.blamed().map(|it| &it.setting))
        };
        if findings.iter().filter(|it| it.verdict == Verdict::Hold).filter(is_about_same).count() < MOST_CITED {
            findings.extend(if comparison.is_repeat() {
                Some(repeat::judge(case, comparison))
            } else {
                resemblance::judge(case, comparison)
            });
        }
    }
    findings.extend(clearing::fix_removed(case));
    if findings.iter().any(|finding| finding.verdict == Verdict::Proceed) {
        findings.retain(|finding| finding.rule != Rule::WeakEvidence);
    }
    let is_escape = going_back::is_escape_from_failure(case);
    for finding in findings.iter_mut().filter(|finding| is_escape && finding.verdict == Verdict::Hold) {
        finding.soften("the workload is failing, and ran this before");
    }
    let in_prose = prose::matches(case, &findings);
    findings.extend(in_prose);
    if findings.iter().all(|finding| finding.verdict == Verdict::Unknown) {
        findings.splice(..0, clearing::ran_well(case));
    }
    (findings, is_escape)
}

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
