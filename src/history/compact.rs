//! A workload's records repeat one another's authors, images and settings, and memory need hold each only once.

use std::sync::Arc;

use crate::api::{Record, Text};

/// Shorter text is held inline.
const SHORTEST_SHARED: usize = 24;
const MOST_COMPARED: usize = 16;

pub(super) fn share_with(record: &mut Record, timeline: &[Arc<Record>]) {
    let at = timeline.partition_point(|it| it.spec.changed_at < record.spec.changed_at);
    let neighbours = timeline
        .iter()
        .skip(at.saturating_sub(1))
        .take(2)
        .map(|it| &it.spec);
    let mut known: Vec<Text> = Vec::new();
    for spec in neighbours {
        let changes = spec
            .changes
            .iter()
            .take(MOST_COMPARED)
            .flat_map(|it| it.from.iter().chain(&it.to).chain([&it.setting]));
        let texts = changes
            .chain(&spec.images)
            .chain(&spec.changed_by)
            .chain(&spec.outcome.detail);
        known.extend(texts.filter(|it| it.len() >= SHORTEST_SHARED).cloned());
    }
    let spec = &mut record.spec;
    let changes = spec.changes.iter_mut().take(MOST_COMPARED).flat_map(|it| {
        it.from
            .iter_mut()
            .chain(&mut it.to)
            .chain([&mut it.setting])
    });
    let texts = changes
        .chain(&mut spec.images)
        .chain(&mut spec.changed_by)
        .chain(&mut spec.outcome.detail);
    for text in texts.filter(|it| it.len() >= SHORTEST_SHARED) {
        match known.iter().find(|it| *it == text) {
            Some(same) => *text = same.clone(),
            None => known.push(text.clone()),
        }
    }
}
