//! The command that takes one change back.

use crate::{
    api::{Kind, Record, Trigger},
    neighbours::Neighbours,
    text::shell_word,
};

/// There is none for a change that has been undone, that another has followed, or that a controller would make again.
pub(super) fn how_to_undo(neighbours: Neighbours<'_>, change: &Record) -> Option<String> {
    let (history, target) = (neighbours.history, change.target());
    let workload = neighbours.inventory.workload(&target);
    let is_owned = workload.is_some_and(|workload| workload.meta.controller().is_some());
    let is_latest = history.changes(&target).next()?.name == change.name;
    if !is_latest || is_owned || change.spec.outcome.undone_at.is_some() {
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
            // What was made again had a forerunner, which no command can bring back.
            (Trigger::Added, _) if history.changes(&target).nth(1).is_none() => {
                Some(format!("{kubectl} delete {object}"))
            }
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
    let good = history.way_back(&target)?.rollout()?;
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
        return None;
    }
    let before = history.changes(&target).nth(1)?.rollout()?.revision?;
    Some(format!(
        "kubectl -n {namespace} rollout undo {object} --to-revision={before}"
    ))
}
