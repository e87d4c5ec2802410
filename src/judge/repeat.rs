//! Rule 4: a repeat is held here, and in production when the service was seen to fail in a real environment.

use super::{
    Case, Caveat, Comparison, Finding, Rule, by_error,
    clearing::{
        Standing, {self},
    },
    comparison::Pin,
    exemption::has_soaked_here,
    may_be_fix, may_differ,
};
use crate::{
    api::{Source, Verdict},
    blame::{Position, weakness},
    model::Field,
};

/// A hold, unless the failure has been cleared, its evidence is weak, or it was too far away.
pub fn find(case: Case<'_>, repeat: &Comparison<'_>) -> Finding {
    let mut finding = repeat.finding(Rule::Repeat, Verdict::Hold, headline(repeat));
    match clearing::standing(case, repeat) {
        Standing::Cleared(cleared) => return *cleared,
        Standing::PartlyFixed => finding.soften(Caveat::PartlyFixed),
        Standing::Open => {}
    }
    if let Some(caveat) = benefit_of_doubt(case, repeat) {
        finding.rule = Rule::WeakEvidence;
        finding.soften(caveat);
    } else if let Some(caveat) = stays_local(case, repeat) {
        finding.soften(caveat);
    }
    finding
}

fn benefit_of_doubt(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let weak = weakness(repeat.record, case.now).map(Caveat::Weak);
    let caveat = weak
        .or_else(|| may_differ::find(case, repeat))
        .or_else(|| by_error::find(case, repeat));
    match repeat.pinned {
        Some(_) => caveat,
        None => caveat.or_else(|| may_be_fix::find(case, repeat)),
    }
}

fn headline(repeat: &Comparison<'_>) -> String {
    let place = if repeat.is_here() {
        "before".into()
    } else {
        format!("in {}", repeat.record.place())
    };
    let happened = match repeat.record.symptom() {
        Some(_) => "failed",
        None => "was rolled back",
    };
    match repeat.pinned {
        Some(Pin::ByErrors) => {
            format!("this change {happened} {place}, and the errors of several failures name it")
        }
        Some(Pin::ByPerson) | None => format!("this change {happened} {place}"),
    }
}

/// Why a failure elsewhere cannot hold this workload.
fn stays_local(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    if repeat.is_here() {
        return None;
    }
    if repeat
        .blamed()
        .any(|blamed| blamed.setting.field() == Field::Resources)
    {
        return Some(Caveat::OtherLoad);
    }
    let scopes = case.history.scopes();
    if scopes
        .environment(&case.transition.target.namespace)
        .as_deref()
        != Some("production")
    {
        return Some(Caveat::NotProduction);
    }
    if repeat.record.spec.source != Source::Observed {
        return Some(Caveat::NotObserved);
    }
    if !scopes.trusts(repeat.record) {
        return Some(Caveat::UntrustedCluster);
    }
    match scopes.environment_of(repeat.record).as_deref() {
        None => Some(Caveat::NoEnvironment),
        Some("preview") => Some(Caveat::Preview),
        Some(_) if runs_well_already(case, repeat) => Some(Caveat::RunsWellAlready),
        Some(_) if takes_image_back(case, repeat) => Some(Caveat::ImageRanWell),
        Some(_) => None,
    }
}

fn runs_well_already(case: Case<'_>, repeat: &Comparison<'_>) -> bool {
    let Some(before) = &case.transition.before else {
        return false;
    };
    let is_there = |blamed| Position::in_state(repeat.record, blamed, before).is_reached();
    !case.has_open_failure() && repeat.blamed().all(is_there)
}

/// A rollback often sets the image alone, and leaves what else has changed since.
fn takes_image_back(case: Case<'_>, repeat: &Comparison<'_>) -> bool {
    repeat
        .blamed()
        .all(|blamed| blamed.setting.is_image() && has_soaked_here(case, blamed))
}
