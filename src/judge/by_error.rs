//! Rule 3: a repeat only warns where what the failure's error speaks of is no longer as it was.

use super::{Case, Caveat, Comparison, differences};
use crate::{
    api::Change,
    blame::LastError,
    model::{Field, Path, Value},
};

pub fn find(case: Case<'_>, repeat: &Comparison<'_>) -> Option<Caveat> {
    let error = LastError::of(repeat.record);
    let is_answered = !error.is_empty()
        && (differences::any_by_now(case, repeat, |change| error.speaks_of(change))
            || may_differ_here(case, repeat, &error));
    if is_answered {
        return Some(Caveat::AnswersError);
    }
    may_have_file(case, repeat, &error).then_some(Caveat::FileMayExist)
}

/// The error names a variable that the change left alone, and that another workload may have had otherwise or not at all.
fn may_differ_here(case: Case<'_>, repeat: &Comparison<'_>, error: &LastError) -> bool {
    let was_changed = |setting: &Path| {
        repeat
            .record
            .spec
            .changes
            .iter()
            .any(|change| change.setting == *setting)
    };
    let mut settings = case
        .transition
        .after
        .program_settings()
        .map(|(setting, _)| setting);
    !repeat.is_here()
        && settings.any(|setting| {
            setting.field() == Field::Variable
                && error.has_name_of(setting)
                && !was_changed(setting)
        })
}

/// The error names a file, and a volume that Precedent cannot see into has its folder, or may be about to.
fn may_have_file(case: Case<'_>, repeat: &Comparison<'_>, error: &LastError) -> bool {
    let transition = case.transition;
    let may_be_mounted = |change: &Change| {
        let Some(file) = change.to.as_ref().and_then(Value::as_absolute_path) else {
            return false;
        };
        let template = transition.after.template.as_ref();
        transition.is_config_map_alone()
            || template.is_some_and(|template| template.mounts_unseen(file))
    };
    repeat
        .blamed()
        .any(|change| error.has_value_of(change) && may_be_mounted(change))
}
