//! Shows a renamed file as its new name, and not as all of its settings going and coming again.

use std::collections::BTreeMap;

use crate::{
    Map,
    api::Change,
    model::{Field, Path, Value},
};

/// Each file that goes is compared with each that comes, so where more go, none is.
const MOST_COMPARED: usize = 20;

/// Where most of one file's settings go and come again in another, shows the new name and what really differs.
pub fn with_renamed_files(changes: &[Change]) -> Vec<Change> {
    let mut files: BTreeMap<Path, Vec<&Change>> = BTreeMap::new();
    let mut shown = Vec::new();
    for change in changes {
        match change.setting.field() {
            Field::File => files
                .entry(change.setting.origin())
                .or_default()
                .push(change),
            _ => shown.push(change.clone()),
        }
    }
    let is_gone =
        |_: &Path, changes: &mut Vec<&Change>| changes.iter().all(|change| change.to.is_none());
    let gone: Vec<_> = files.extract_if(.., is_gone).collect();
    let may_be_renamed = gone.len() <= MOST_COMPARED;
    for (old_name, old) in gone {
        let is_successor =
            |_: &Path, new: &mut Vec<&Change>| may_be_renamed && is_renamed(&old, new);
        match files.extract_if(.., is_successor).next() {
            Some((new_name, new)) => shown.extend(renaming(&old_name, &old, &new_name, &new)),
            None => shown.extend(old.into_iter().cloned()),
        }
    }
    shown.extend(files.into_values().flatten().cloned());
    shown
}

/// What a setting is known by in any file.
fn inner(change: &Change) -> (Option<&str>, Option<&Value>) {
    (change.setting.within_file(), change.item())
}

fn is_renamed(old: &[&Change], new: &[&Change]) -> bool {
    if new.iter().any(|change| change.from.is_some()) {
        return false;
    }
    let values: Map<_, _> = new
        .iter()
        .map(|change| (inner(change), &change.to))
        .collect();
    let stays = |change: &&&Change| match values.get(&inner(change)) {
        Some(value) => change.setting.within_file().is_some() || **value == change.from,
        None => false,
    };
    old.iter().filter(stays).count() * 2 > old.len().max(new.len())
}

fn renaming(old_name: &Path, old: &[&Change], new_name: &Path, new: &[&Change]) -> Vec<Change> {
    let mut shown = vec![Change {
        setting: old_name.head().into(),
        from: Some(Value::plain(old_name.below_field())),
        to: Some(Value::plain(new_name.below_field())),
        ..Change::default()
    }];
    let mut left: BTreeMap<_, _> = old.iter().map(|change| (inner(change), *change)).collect();
    for &change in new {
        let from = left.remove(&inner(change)).and_then(|old| old.from.clone());
        if from != change.to {
            shown.push(Change {
                from,
                ..change.clone()
            });
        }
    }
    shown.extend(left.into_values().map(|change| {
        Change {
            setting: change
                .setting
                .moved_to(new_name)
                .unwrap_or_else(|| new_name.clone()),
            ..change.clone()
        }
    }));
    shown
}
