//! The command that takes one change back.

use crate::{
    api::{Kind, Record, Trigger},
    history::History,
    text::shell_word,
};

/// There is none for a change that has been undone, or that another has followed.
pub(super) fn how_to_undo(history: &History, change: &Record) -> Option<String> {
    let target = change.target();
    let is_latest = history.changes(&target).next()?.name == change.name;
    if !is_latest || change.spec.outcome.undone_at.is_some() {
        return None;
    }
    let (namespace, object) = (
        shell_word(&target.namespace),
        shell_word(&target.to_string()),
    );
    let rollout = change.rollout()?;
    if target.kind.is_other_object() {
        let kubectl = format!("kubectl -n {namespace}");
        return match (rollout.trigger, &rollout.undo_patch) {
            (Trigger::Added, _) => Some(format!("{kubectl} delete {object}")),
            (_, Some(patch)) => Some(format!(
                "{kubectl} patch {object} --type=merge -p {}",
                shell_word(patch)
            )),
            _ => None,
        };
    }
    if target.kind == Kind::ConfigMap || rollout.trigger == Trigger::Created {
        return None;
    }
    let good = history.last_good(&target)?.rollout()?;
    if !good.after.is_same(&rollout.after) {
        return Some(format!("precedent -n {namespace} rollback {object}"));
    }
    // Its own pods are well, so its state is a good one, which `rollback` would not leave.
    let edits_config_map = change
        .spec
        .changes
        .iter()
        .any(|moved| moved.config_map.is_some());
    if edits_config_map || target.kind == Kind::CronJob {
        let (precedent, name) = (
            format!("precedent -n {namespace}"),
            shell_word(&change.name),
        );
        return Some(format!(
            "{precedent} outcome {name} --result failed && {precedent} rollback {object}"
        ));
    }
    let before = history.changes(&target).nth(1)?.rollout()?.revision?;
    Some(format!(
        "kubectl -n {namespace} rollout undo {object} --to-revision={before}"
    ))
}
