//! What a record may say outside the cluster.

use std::{collections::BTreeSet, sync::Arc};

use super::summarise;
use crate::{
    api::{Change, ExperienceSpec, Record, Text, Trigger},
    blame::named_in_error,
    model::{Path, Value},
    redact,
};

/// What a person is told when part of what they wrote is not kept.
pub const MASKED: &str =
    "something that looked like a secret was saved as \"redacted\"; reword it if it was not one";

/// How many values in the record are masked.
pub fn masked_count(spec: &ExperienceSpec) -> usize {
    serde_json::to_string(spec).map_or(0, |json| json.matches(redact::REDACTED).count())
}

/// A record for a file or another cluster. What its log lines name counts in verdicts, so that goes even where they do not.
pub fn exported(record: &Record) -> Record {
    let mut exported = record.clone();
    let spec = &mut exported.spec;
    let own = named_in_error(record).into_iter().map(Change::setting_ref);
    let named: BTreeSet<_> = own.chain(spec.outcome.named.iter().cloned()).collect();
    spec.outcome.named = named.into_iter().collect();
    spec.forget_checksums();
    exported
}

/// A record as it may go to an outside service. One that was written with kubectl has passed no screen until now.
pub fn screened(record: &Record) -> ExperienceSpec {
    let mut spec = exported(record).spec;
    withhold_sensitive(&mut spec);
    if let Some(rollout) = &mut spec.rollout {
        rollout.undo_patch = None;
    }
    spec.notified.clear();
    let written = [
        &mut spec.description,
        &mut spec.outcome.detail,
        &mut spec.root_cause,
        &mut spec.lesson,
        &mut spec.dismissed,
        &mut spec.document,
    ];
    for text in written.into_iter().flatten() {
        *text = redact::scrub(text).into();
    }
    if let Some(decision) = &mut spec.decision {
        decision.reason.iter_mut().for_each(scrub);
    }
    if let Some(cleared) = &mut spec.cleared {
        cleared.reason.iter_mut().for_each(scrub);
    }
    for fix in &mut spec.fixes {
        scrub(&mut fix.action);
    }
    spec
}

/// Takes out what may have a secret in it: the log lines, and the values that were not masked by today's rules.
pub fn withhold_sensitive(spec: &mut ExperienceSpec) {
    spec.forget_logs();
    // What Precedent observed was masked as it was read, but another release's masker may have missed more.
    if !spec.is_read_as_today() {
        hide_exposed(spec);
        spec.summary.iter_mut().for_each(scrub);
    }
}

fn scrub(text: &mut Text) {
    *text = redact::scrub(text).into();
}

/// The record as a verdict may cite it, to people and logs that could not read the record itself.
pub fn citable(record: &Arc<Record>) -> Arc<Record> {
    if record.is_read_as_today() {
        return record.clone();
    }
    let mut changes = record
        .spec
        .changes
        .iter()
        .chain(record.untested())
        .chain(record.fix());
    if !changes.any(|change| values_of(change).any(|value| is_exposed(&change.setting, value))) {
        return record.clone();
    }
    let mut hidden = Record::clone(record);
    hide_exposed(&mut hidden.spec);
    Arc::new(hidden)
}

/// Masks the values that are secrets by today's rules, and the sentences that quote them.
fn hide_exposed(spec: &mut ExperienceSpec) {
    let untested = spec
        .rollout
        .iter_mut()
        .flat_map(|rollout| &mut rollout.untested);
    let fix = spec.cleared.iter_mut().flat_map(|cleared| &mut cleared.fix);
    let changes = spec.changes.iter_mut().chain(untested).chain(fix);
    let exposed: Vec<Value> = changes.flat_map(mask_exposed).collect();
    if exposed.is_empty() {
        return;
    }
    // A summary may have cut a secret short, so that it could not be found there.
    let trigger = spec.rollout.as_ref().map(|rollout| rollout.trigger);
    if spec.summary.is_some() && trigger.is_some_and(|trigger| trigger != Trigger::Created) {
        spec.summary = Some(summarise(&spec.changes));
    }
    let actions = spec.fixes.iter_mut().map(|fix| &mut fix.action);
    for sentence in actions.chain(&mut spec.summary) {
        for secret in &exposed {
            *sentence = sentence.replace(secret.text(), redact::REDACTED).into();
        }
    }
}

/// Masks each side of the change that is a secret by today's rules, and returns what it took out.
pub fn mask_exposed(change: &mut Change) -> Vec<Value> {
    let sides = change.from.iter_mut().chain(&mut change.to);
    let exposed = sides.filter(|value| is_exposed(&change.setting, value));
    let taken: Vec<_> = exposed
        .map(|value| std::mem::replace(value, Value::SECRET))
        .collect();
    if !taken.is_empty() {
        change.excerpt = None;
    }
    taken
}

fn values_of(change: &Change) -> impl Iterator<Item = &Value> {
    change.from.iter().chain(&change.to)
}

fn is_exposed(setting: &Path, value: &Value) -> bool {
    let is_own_text = matches!(
        value,
        Value::Plain(_) | Value::CutShort(_) | Value::Masked(_)
    ) && *value != Value::SECRET;
    is_own_text && !setting.is_image() && redact::is_secret(setting.as_str(), value.text())
}
