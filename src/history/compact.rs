//! A workload's records repeat one another's authors, images and settings, and memory need hold each only once.

use std::sync::Arc;

use crate::{api::Record, model::Value};

/// Shorter text is held inline.
const SHORTEST_SHARED: usize = 24;
const MOST_COMPARED: usize = 16;

/// Makes the record's texts point to the equal ones of its neighbours in time.
pub(super) fn share_with(record: &mut Record, timeline: &[Arc<Record>]) {
    let place = timeline.partition_point(|other| other.spec.changed_at < record.spec.changed_at);
    let (mut texts, mut settings, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for neighbour in timeline.iter().skip(place.saturating_sub(1)).take(2) {
        let spec = &neighbour.spec;
        texts.extend(
            spec.images
                .iter()
                .chain(&spec.changed_by)
                .chain(&spec.outcome.detail)
                .cloned(),
        );
        for change in spec.changes.iter().take(MOST_COMPARED) {
            settings.push(change.setting.clone());
            values.extend(change.from.iter().chain(&change.to).cloned());
        }
    }
    let spec = &mut record.spec;
    for text in spec
        .images
        .iter_mut()
        .chain(&mut spec.changed_by)
        .chain(&mut spec.outcome.detail)
    {
        if text.len() >= SHORTEST_SHARED {
            share(text, &mut texts);
        }
    }
    // A new image is also one of the record's images.
    values.extend(spec.images.iter().map(|image| Value::plain(image.clone())));
    for change in spec.changes.iter_mut().take(MOST_COMPARED) {
        share(&mut change.setting, &mut settings);
        for value in change.from.iter_mut().chain(&mut change.to) {
            share(value, &mut values);
        }
    }
}

fn share<T: Clone + PartialEq>(own: &mut T, known: &mut Vec<T>) {
    match known.iter().find(|same| *same == own) {
        Some(same) => own.clone_from(same),
        None => known.push(own.clone()),
    }
}
