//! What a record may say outside the cluster.

use crate::{
    api::{Change, ExperienceSpec, Text},
    model::Value,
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
    spec.outcome.logs = Box::default();
    spec.notified = Box::default();
    let written = [
        &mut spec.description,
        &mut spec.outcome.detail,
        &mut spec.root_cause,
        &mut spec.lesson,
        &mut spec.dismissed,
        &mut spec.document,
    ];
    written.into_iter().flatten().for_each(scrub);
    if let Some(decision) = &mut spec.decision {
        decision.reason.iter_mut().for_each(scrub);
    }
    if let Some(cleared) = &mut spec.cleared {
        cleared.reason.iter_mut().for_each(scrub);
    }
    for fix in &mut spec.fixes {
        scrub(&mut fix.action);
    }
    // What Precedent observed was masked as it was read, but another release's masker may have missed more.
    if !spec
        .rollout
        .as_ref()
        .is_some_and(|rollout| rollout.after.is_read_as_today())
    {
        spec.summary.iter_mut().for_each(scrub);
        spec.changes.iter_mut().for_each(mask);
    }
    spec
}

fn scrub(text: &mut Text) {
    *text = redact::scrub(text).into();
}

fn mask(change: &mut Change) {
    for value in change.from.iter_mut().chain(&mut change.to) {
        if redact::is_secret(change.setting.as_str(), value.text()) {
            *value = Value::SECRET;
        }
    }
}
