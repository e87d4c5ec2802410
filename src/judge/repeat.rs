//! Rule 2: a repeat is held here, and in production when the service was seen to fail in a real environment.

use super::{Case, Comparison, Finding, Rule, clearing, going_back, weakness};
use crate::{
    api::{Source, Verdict},
    history::Position,
};

pub fn judge(case: Case<'_>, repeat: &Comparison<'_>) -> Finding {
    let headline = match (repeat.record.symptom(), repeat.is_here()) {
        (Some(_), true) => "this change failed before".into(),
        (Some(_), false) => format!("this change failed in {}", repeat.record.place()),
        (None, true) => "this change was rolled back before".into(),
        (None, false) => format!("this change was rolled back in {}", repeat.record.place()),
    };
    let mut finding = repeat.finding(Rule::Repeat, Verdict::Hold, headline);
    match clearing::standing(case, repeat) {
        clearing::Standing::Cleared(cleared) => return *cleared,
        clearing::Standing::PartlyFixed => finding.soften("it has part of the fix, or another one"),
        clearing::Standing::Open => {}
    }
    if let Some(weakness) = weakness::find(case, repeat) {
        finding.rule = Rule::WeakEvidence;
        finding.soften(weakness);
    } else if let Some(reason) = stays_local(case, repeat) {
        finding.soften(reason);
    }
    finding
}

/// Why a failure elsewhere cannot hold this workload.
fn stays_local(case: Case<'_>, repeat: &Comparison<'_>) -> Option<&'static str> {
    if repeat.is_here() {
        return None;
    }
    let scopes = case.history.scopes();
    if scopes
        .environment(&case.transition.target.namespace)
        .as_deref()
        != Some("production")
    {
        return Some("this is not production");
    }
    match scopes.environment_of(repeat.record).as_deref() {
        _ if repeat.record.spec.source != Source::Observed => Some("Precedent did not see it fail"),
        _ if !scopes.trusts(repeat.record) => {
            Some("that cluster is not trusted to hold changes here")
        }
        None => Some("that namespace has no environment"),
        Some("preview") => Some("that was a preview"),
        Some(_) if runs_well_there_already(case, repeat) => {
            Some("production already runs well at that value or beyond")
        }
        Some(_) => takes_image_back(case, repeat).then_some("that image ran well here"),
    }
}

fn runs_well_there_already(case: Case<'_>, repeat: &Comparison<'_>) -> bool {
    let Some(before) = &case.transition.before else {
        return false;
    };
    let is_there = |blamed| Position::in_state(repeat.record, blamed, before).is_reached();
    case.history.open_failure(&case.transition.target).is_none() && repeat.blamed().all(is_there)
}

/// A rollback often sets the image alone, and leaves what else has changed since.
fn takes_image_back(case: Case<'_>, repeat: &Comparison<'_>) -> bool {
    repeat
        .blamed()
        .all(|blamed| blamed.setting == "image" && going_back::ran_well_here(case, blamed))
}
