//! A lesson is shown when a change touches a setting that it names, though no failure blames that setting.

use super::{Case, Finding, Rule};
use crate::{
    api::Verdict,
    history::{History, Relation, blamed, prose::stems},
    settings::path,
    words,
};

const MOST_SETTINGS: usize = 20;
const MOST_READ: usize = 64;

/// By the name that the program knows it by, such as `DB_POOL`, or by the whole of a name such as `resources.limits.cpu`.
pub fn names(lesson: &str, setting: &str) -> bool {
    let own = if path::is_told(setting) && !path::is_line(setting) {
        words::leaf(setting)
    } else {
        setting
    };
    let mut words = lesson
        .split(|c: char| !c.is_alphanumeric() && !"_-.:".contains(c))
        .map(|word| word.trim_end_matches(['.', ':']));
    // A plain word, such as `image`, is in too many sentences to name anything.
    let is_name = !own.chars().all(char::is_lowercase);
    words.any(|word| (word == setting && setting.contains('.')) || (word == own && is_name))
}

pub(super) fn find(case: Case<'_>) -> Option<Finding> {
    let Case {
        transition,
        history,
        ..
    } = case;
    let namespace = &transition.target.namespace;
    history
        .mentioning(namespace, None)
        .next()
        .filter(|_| transition.before.is_some())?;
    transition
        .changes
        .iter()
        .filter(|it| it.setting != "image")
        .take(MOST_SETTINGS)
        .find_map(|change| {
            let stem = stems(words::leaf(&change.setting)).pop()?;
            history
                .mentioning(namespace, Some(&stem))
                .take(MOST_READ)
                .find_map(|record| {
                    record.spec.lesson.as_ref().filter(|lesson| {
                        names(lesson, &change.setting) && record.spec.dismissed.is_none()
                    })?;
                    let relation =
                        History::relation(&transition.target, &transition.identity, record);
                    // Where the setting is blamed, its values decide.
                    let is_judged = blamed(record).iter().any(|it| it.setting == change.setting);
                    let headline = format!("a lesson names {}", change.setting);
                    (relation != Relation::OtherService && !is_judged).then(|| {
                        Finding::new(Rule::Prose, Verdict::Canary, headline)
                            .citing(record, relation)
                    })
                })
        })
}
