//! A lesson is shown when a change touches a setting that it names, though no failure blames that setting.

use super::{Case, Finding, Rule};
use crate::{
    api::{Record, Verdict},
    blame::blamed,
    history::{Relation, prose::stems},
    model::Path,
};

const MOST_SETTINGS: usize = 20;
const MOST_READ: usize = 64;

pub fn find(case: Case<'_>) -> Option<Finding> {
    let transition = case.transition;
    // A new workload sets everything, so any lesson would fit.
    if transition.before.is_none() || !case.history.has_prose(&transition.target.namespace) {
        return None;
    }
    let settings = transition.changes.iter().map(|change| &change.setting);
    let settings = settings.filter(|setting| !setting.is_image());
    settings
        .take(MOST_SETTINGS)
        .find_map(|setting| about(case, setting))
}

fn about(case: Case<'_>, setting: &Path) -> Option<Finding> {
    let stem = stems(setting.leaf()).pop()?;
    for record in case
        .history
        .mentioning(&case.transition.target.namespace, &stem)
        .take(MOST_READ)
    {
        let relation = case.relation(record);
        if relation != Relation::OtherService && only_teaches(record, setting) {
            let headline = format!("a lesson names {setting}");
            return Some(
                Finding::new(Rule::Prose, Verdict::Canary, headline).citing(record, relation),
            );
        }
    }
    None
}

/// Whether the record's lesson names the setting. Where the setting is blamed too, its values decide instead.
fn only_teaches(record: &Record, setting: &Path) -> bool {
    record
        .spec
        .lesson
        .as_ref()
        .is_some_and(|lesson| setting.is_named_in(lesson))
        && record.spec.dismissed.is_none()
        && !blamed(record)
            .iter()
            .any(|blamed| blamed.setting == *setting)
}
