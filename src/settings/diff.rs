//! What differs between two sets of settings.

use foldhash::HashSet;

use super::{Entry, Settings};
use crate::{
    api::{Change, SettingRef},
    model::Value,
};

impl Settings {
    /// What differs in `after`, in the order of the settings' names.
    pub fn changes_to(&self, after: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        if self.is_shared_with(after) {
            return changes;
        }
        // Both are sorted, so one pass over each pairs them up.
        let mut before = self.iter().peekable();
        for (key, to) in after.iter() {
            while let Some((gone, from)) = before.next_if(|(old, _)| *old < key) {
                changes.extend(compare(gone, Some(from), None));
            }
            let from = before.next_if(|(old, _)| *old == key).map(|(_, from)| from);
            if from.is_none_or(|from| !from.is_same(&key.setting, to)) {
                changes.extend(compare(key, from, Some(to)));
            }
        }
        for (gone, from) in before {
            changes.extend(compare(gone, Some(from), None));
        }
        changes
    }
}

/// How one setting differs: as a whole, or for a list, by each value that it gains or loses.
fn compare(key: &SettingRef, from: Option<&Entry>, to: Option<&Entry>) -> Vec<Change> {
    let blank = Change {
        setting: key.setting.clone(),
        container: key.container.clone(),
        config_map: to.or(from).and_then(|entry| entry.config_map.clone()),
        ..Change::default()
    };
    let sides = || from.into_iter().chain(to);
    if sides().any(Entry::is_list) && !sides().any(Entry::is_secret) {
        let items = compare_items(&blank, from, to);
        if !items.is_empty() {
            return items;
        }
    }
    vec![Change {
        from: from.map(|entry| entry.value.clone()),
        to: to.map(|entry| entry.value.clone()),
        written: to.and_then(|entry| entry.written.clone()),
        respelt: from
            .zip(to)
            .is_some_and(|(from, to)| from.written != to.written),
        excerpt: from
            .zip(to)
            .and_then(|(from, to)| from.excerpt(to))
            .map(Box::new),
        ..blank
    }]
}

fn compare_items(blank: &Change, from: Option<&Entry>, to: Option<&Entry>) -> Vec<Change> {
    let old = from.map_or(&[][..], Entry::items);
    let new = to.map_or(&[][..], Entry::items);
    let in_old: HashSet<&Value> = old.iter().collect();
    let in_new: HashSet<&Value> = new.iter().collect();

    let mut changes = Vec::new();
    for lost in old.iter().filter(|item| !in_new.contains(item)) {
        changes.push(Change {
            from: Some(lost.clone()),
            item: true,
            ..blank.clone()
        });
    }
    for (position, item) in new.iter().enumerate() {
        if !in_old.contains(item) {
            let written = to.and_then(|list| list.written_at(position));
            changes.push(Change {
                to: Some(item.clone()),
                item: true,
                written,
                ..blank.clone()
            });
        }
    }
    changes
}
