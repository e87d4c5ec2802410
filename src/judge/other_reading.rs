//! A failure that another release recorded, or a person wrote, may spell its changes otherwise than today's reader.
//!
//! The reader may list one item where the record has the whole list, or mask what the record has in the open. So such
//! a failure is compared with the two states, and not with the list of changes between them.

use crate::{
    api::{Change, Record},
    blame::{Position, value_in},
    change::{State, Transition},
    model::{Field, Path, Value},
};

/// The transition's move to a blamed value, spelt as the record spells it. The override token depends on that.
pub fn move_as_recorded(
    transition: &Transition,
    failure: &Record,
    blamed: &Change,
) -> Option<Change> {
    if failure.is_read_as_today() {
        return None;
    }
    if blamed.is_masked() {
        return new_secret_in_place_of(transition, blamed);
    }
    let nothing = State::default();
    let before = transition.before.as_deref().unwrap_or(&nothing);
    if !has(&transition.after, failure, blamed) || has(before, failure, blamed) {
        return None;
    }
    let source = transition.after.source_of_file(&blamed.setting);
    Some(Change {
        from: value_in(failure, blamed, before).cloned(),
        config_map: source.or(blamed.config_map.as_ref()).cloned(),
        ..blamed.clone()
    })
}

/// A masked line or script has no name that two maskers agree on, so any new one in the same file or command counts.
fn new_secret_in_place_of(transition: &Transition, blamed: &Change) -> Option<Change> {
    let is_in_its_place = |change: &&Change| {
        let is_unnamed = blamed.setting.is_line()
            || change.setting.is_line()
            || change.setting.field() == Field::Command;
        is_unnamed && change.is_masked() && change.setting.origin() == blamed.setting.origin()
    };
    transition.changes.iter().find(is_in_its_place).cloned()
}

/// Whether one of the transition's changes is only today's spelling of one that the failure made, or one that
/// its release could not have seen.
pub fn is_recorded_otherwise(transition: &Transition, failure: &Record, change: &Change) -> bool {
    if failure.is_read_as_today() {
        return false;
    }
    if failure.rollout().is_some_and(|rollout| {
        !transition
            .after
            .was_read_for(&rollout.after, &change.setting)
    }) {
        return true;
    }
    if change.setting.field() == Field::File
        && is_same_by_line(transition, failure, &change.setting.origin())
    {
        return true;
    }
    let is_listed = |failed: &Change| {
        transition
            .changes
            .iter()
            .any(|listed| listed.setting == failed.setting)
    };
    let mut related = failure
        .spec
        .changes
        .iter()
        .filter(|failed| failed.setting.origin() == change.setting.origin());
    related.any(|failed| {
        // A file's fault, such as an open brace, only sums up its lines.
        let is_fault = matches!(change.to, Some(Value::Unbalanced | Value::Unparsed(_)));
        let may_be_same = failed.setting == change.setting
            || is_fault
            || (!is_listed(failed) && may_stand_for(change, failed));
        may_be_same && has(&transition.after, failure, failed)
    })
}

/// Whether the record has the file's edit by line, and the transition changes no other line of it.
fn is_same_by_line(transition: &Transition, failure: &Record, file: &Path) -> bool {
    let nothing = State::default();
    let before = transition.before.as_deref().unwrap_or(&nothing);
    let is_recorded = |line: &Change| {
        let mut failed = failure.spec.changes.iter();
        failed.any(|failed| failed.setting == line.setting && failed.to == line.to)
    };
    let has_lines = failure
        .spec
        .changes
        .iter()
        .any(|failed| failed.setting.is_line() || failed.setting == *file);
    if !has_lines {
        return false;
    }
    let lines = before.line_changes_to(&transition.after, file);
    !lines.is_empty() && lines.iter().all(is_recorded)
}

fn has(state: &State, failure: &Record, failed: &Change) -> bool {
    Position::in_state(failure, failed, state) == Position::At
}

/// Whether today's reader could have made `change` of the text that the record calls `failed`.
fn may_stand_for(change: &Change, failed: &Change) -> bool {
    match change.last_value() {
        _ if change.setting.field() == Field::Command => true,
        Some(value) if value.is_derived() => true,
        // The file was read by key then, and is read by line now.
        Some(line) if change.setting.is_line() && !failed.setting.is_line() => {
            line.text().contains(failed.setting.leaf())
        }
        _ => false,
    }
}
