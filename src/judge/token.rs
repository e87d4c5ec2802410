//! The token that overrides one hold.

use super::{Assessment, Rule};
use crate::{
    api::{Digest, Text, Verdict},
    history::{History, RECENT},
    settings::Amount,
};

/// Made of the held settings and the newest failure, so it survives an unrelated hotfix and admits nothing else.
pub(super) fn of(assessment: &Assessment, history: &History) -> Text {
    let object = &assessment.object;
    let holds: Vec<_> = assessment
        .findings()
        .into_iter()
        .filter(|finding| finding.verdict == Verdict::Hold)
        .collect();
    let newest = holds
        .iter()
        .filter_map(|it| it.record.as_ref())
        .map(|(record, _)| (record.spec.changed_at, record.id()))
        .max();
    let setting = |it: &super::Match| {
        let to = Amount::canonical(&it.now.setting, it.now.to.as_deref().unwrap_or_default());
        Digest::of([it.now.setting.as_str(), &to])
    };
    // Where the object itself brings nothing in, what is held is the stored edit.
    let held = holds.iter().flat_map(|finding| {
        if finding.matches.is_empty() {
            &finding.stored
        } else {
            &finding.matches
        }
    });
    let mut parts: Vec<Digest> = held.map(setting).collect();
    if holds.iter().any(|finding| finding.rule == Rule::Consumer) {
        parts.extend(
            assessment
                .consumers
                .iter()
                .filter(|it| it.holds)
                .map(|it| Digest::of([&it.name, &it.needs])),
        );
    }
    parts.sort_unstable();
    parts.dedup();
    let base = crate::settings::base_name(&object.name);
    parts.push(Digest::of([
        &object.namespace,
        object.kind.short(),
        base,
        &newest.map(|(_, id)| id).unwrap_or_default(),
    ]));

    // A token lapses when the change that it admitted fails, even where that failure blames nothing.
    let failures = assessment
        .judgements
        .iter()
        .flat_map(|it| history.rollouts(&it.transition.target).take(RECENT))
        .filter(|it| it.symptom().is_some());
    let spent: Vec<&Text> = failures
        .filter_map(|record| record.spec.decision.as_ref()?.token.as_ref())
        .collect();
    let mut digest = Digest::of_set(parts);
    while spent.contains(&&digest.short()) {
        digest = Digest::of([digest.bytes()]);
    }
    digest.short()
}
