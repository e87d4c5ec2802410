//! Rule 3: what looks like a repeat only warns where the pods may not get what they failed with.

use super::{Case, Caveat, Comparison, comparison::Part, differences, going_back};
use crate::{
    api::Change,
    blame::is_respelt,
    model::{Field, Path, ProbeTiming, Value},
    settings::object::grants_covering,
};

/// The first that applies is the one that people are told.
pub fn find(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let tests = [
        respelt,
        removal_is_replaced,
        is_still_allowed,
        list_has_shifted,
        workload_may_follow,
    ];
    tests.iter().find_map(|test| test(case, repeat))
}

fn respelt(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let differs = |part: &Part<'_>| {
        // A setting that was new may have failed only for the file that it was in.
        let has_moved = part.renamed.is_some() && part.blamed.from.is_none();
        has_moved || is_respelt(repeat.record, part.sought(), &case.transition.after)
    };
    repeat.parts.iter().any(differs).then_some(Caveat::Respelt)
}

/// A removal failed, and the proposal only seems to repeat it.
fn removal_is_replaced(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let is_untried = |change: &&Change| {
        let mut failed = repeat.record.spec.changes.iter();
        !failed.any(|failed| failed.setting == change.setting && failed.to == change.to)
    };
    for removed in repeat.blamed().filter(|blamed| blamed.to.is_none()) {
        let mut new_changes = case.transition.changes.iter().filter(is_untried);
        if let Some(caveat) = new_changes.find_map(|change| replaces(change, &removed.setting)) {
            return Some(caveat);
        }
    }
    None
}

/// How `change` may make up for a setting that is removed.
fn replaces(change: &Change, removed: &Path) -> Option<Caveat> {
    match (removed.field(), change.setting.field(), &change.to) {
        (Field::Variable | Field::File, Field::MissingConfigMap, Some(_))
        | (Field::Variable, Field::SecretVariables, Some(_)) => Some(Caveat::MayComeFromElsewhere),
        (Field::Probe(probe), _, None)
            if change.setting == Path::probe(probe, ProbeTiming::Period) =>
        {
            Some(Caveat::ProbeIsGone)
        }
        _ => None,
    }
}

/// A Role failed for the loss of a verb, which a wider rule now grants.
fn is_still_allowed(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let is_granted = |lost: &Change| {
        let verbs = lost.from.iter().cloned().chain([Value::plain("*")]);
        let mut settings = grants_covering(&lost.setting).into_iter().flatten();
        settings.any(|setting| {
            verbs.clone().any(|verb| {
                let grant = Change {
                    setting: setting.clone(),
                    to: Some(verb),
                    item: true,
                    ..Change::default()
                };
                case.transition.after.value_of(&grant).is_some()
            })
        })
    };
    let mut lost = repeat.blamed().filter(|blamed| blamed.to.is_none());
    lost.any(is_granted).then_some(Caveat::StillAllowed)
}

/// An item with no name is known by its position. Another may stand there after this change, or one since the failure.
fn list_has_shifted(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let is_untouched_then = |change: &Change| {
        !repeat
            .record
            .spec
            .changes
            .iter()
            .any(|failed| failed.setting == change.setting)
    };
    let has_shifted = |list: Path| {
        let shifts = |change: &Change| change.setting.is_within(&list) && is_untouched_then(change);
        case.transition.changes.iter().any(shifts) || differences::any_by_now(case, repeat, shifts)
    };
    // In a pod template, a number in brackets is a port.
    let is_of_object = case.transition.target.kind.is_other_object();
    let mut lists = repeat
        .blamed()
        .filter(|blamed| is_of_object || blamed.setting.field() == Field::File)
        .filter_map(|blamed| blamed.setting.positional_list());
    lists.any(has_shifted).then_some(Caveat::ListHasShifted)
}

/// A ConfigMap arrives ahead of its workload, which may go back, bring the known fix, or drop its own part of the fault.
fn workload_may_follow(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    if !case.transition.is_config_map_alone() {
        return None;
    }
    if case.transition.release.is_some() && going_back::awaits_good_template(case) {
        return Some(Caveat::ReleaseMayBeGoingBack);
    }
    let is_in_workload = |change: &Change| change.config_map.is_none();
    let has_fix_there =
        repeat.record.fix().iter().any(is_in_workload) && !repeat.was_just_rolled_back();
    let has_fault_there = |part: &Part<'_>| part.moved.is_none() && is_in_workload(part.blamed);
    (has_fix_there || repeat.parts.iter().any(has_fault_there)).then_some(Caveat::FixMayFollow)
}
