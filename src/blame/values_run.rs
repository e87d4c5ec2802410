//! The values that a record shows its pods to have had.

use super::net;
use crate::{
    api::{Change, Record, Text},
    model::{Path, Value, image, same_value},
};

/// Each as a change to that value: the record's own, the untested ones that it carried, and its images.
pub fn values_run(record: &Record) -> impl Iterator<Item = Change> {
    let carried = record
        .untested()
        .iter()
        .filter(|change| !net::is_put_back(change));
    let changes = record.spec.changes.iter().chain(carried);
    let images = record.spec.images.iter().map(|image| Change {
        setting: Path::IMAGE,
        to: Some(Value::plain(image.clone())),
        ..Change::default()
    });
    changes
        .filter(|change| !change.is_masked())
        .cloned()
        .chain(images)
}

/// Whether the record's pods had the value that `change` brings.
pub fn has_run(record: &Record, change: &Change) -> bool {
    values_run(record).any(|ran| ran.setting == change.setting && brings_same(&ran, change))
}

fn brings_same(one: &Change, other: &Change) -> bool {
    match (&one.to, &other.to) {
        (None, None) => one.item() == other.item(),
        _ if one.setting.is_image() => canonical(one) == canonical(other),
        (ours, theirs) => same_value(&one.setting, ours.as_ref(), theirs.as_ref()),
    }
}

/// The new value, spelt so that all that mean the same are equal.
pub fn canonical(change: &Change) -> Option<Text> {
    let value = change.to.as_ref()?;
    Some(if change.setting.is_image() {
        image::identity(value.text()).into()
    } else {
        value.canonical(&change.setting).into()
    })
}
