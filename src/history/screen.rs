//! What a record may say outside the cluster.

use crate::{
    api::{ExperienceSpec, Reading, Text},
    redact,
};

/// What a person is told when part of what they wrote is not kept.
pub const MASKED: &str =
    "something that looked like a secret was saved as \"redacted\"; reword it if it was not one";

/// How many values in the record are masked.
pub fn masked_count(spec: &ExperienceSpec) -> usize {
    serde_json::to_string(spec).map_or(0, |json| json.matches(redact::REDACTED).count())
}

/// A record as it may leave. One that was written with kubectl has passed no screen until now.
pub fn screened(spec: &ExperienceSpec) -> ExperienceSpec {
    let mut spec = spec.clone();
    (spec.outcome.logs, spec.notified) = Default::default();
    let scrub = |text: &mut Text| *text = redact::scrub(text).into();
    let reasons = [
        spec.decision.as_mut().map(|it| &mut it.reason),
        spec.cleared.as_mut().map(|it| &mut it.reason),
    ];
    let written = [
        &mut spec.description,
        &mut spec.outcome.detail,
        &mut spec.root_cause,
        &mut spec.lesson,
        &mut spec.dismissed,
    ];
    written
        .into_iter()
        .chain([&mut spec.document])
        .chain(reasons.into_iter().flatten())
        .flatten()
        .for_each(scrub);
    spec.fixes.iter_mut().for_each(|fix| scrub(&mut fix.action));
    // What Precedent observed was screened as it was read, unless by the first release's rules, which missed more.
    if spec
        .rollout
        .as_ref()
        .is_none_or(|rollout| rollout.after.reading != Reading::CURRENT)
    {
        spec.summary.iter_mut().for_each(scrub);
        for change in &mut spec.changes {
            for value in [&mut change.from, &mut change.to]
                .into_iter()
                .flatten()
                .filter(|it| redact::is_secret(&change.setting, it))
            {
                *value = redact::REDACTED.into();
            }
        }
    }
    spec
}
