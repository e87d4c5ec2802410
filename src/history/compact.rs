//! A workload's records repeat one another's authors, labels, images and settings, and memory need hold each only once.

use std::sync::Arc;

use crate::{
    api::{ExperienceSpec, Record, ThinText},
    model::Value,
};

const MOST_COMPARED: usize = 16;

/// Makes the record's texts point to the equal ones of its neighbours in time, and its lists no larger than they are.
pub(super) fn compact(record: &mut Record, timeline: &[Arc<Record>]) {
    let place = timeline.partition_point(|other| other.spec.changed_at < record.spec.changed_at);
    let neighbours = timeline.iter().skip(place.saturating_sub(1)).take(2);
    let neighbours: Vec<_> = neighbours.map(|record| &record.spec).collect();
    let spec = &mut record.spec;
    for neighbour in &neighbours {
        share_labels(spec, neighbour);
    }
    share_settings(spec, &neighbours);
    // A list that is read has room for four, and most of these have one.
    spec.changes.shrink_to_fit();
    spec.images.shrink_to_fit();
    spec.usage.shrink_to_fit();
    spec.fixes.shrink_to_fit();
}

fn share_labels(own: &mut ExperienceSpec, neighbour: &ExperienceSpec) {
    let pairs: [(&mut Option<ThinText>, _); 7] = [
        (&mut own.changed_by, &neighbour.changed_by),
        (&mut own.cluster, &neighbour.cluster),
        (&mut own.service, &neighbour.service),
        (&mut own.app, &neighbour.app),
        (&mut own.environment, &neighbour.environment),
        (&mut own.tenant, &neighbour.tenant),
        (&mut own.outcome.detail, &neighbour.outcome.detail),
    ];
    for (ours, theirs) in pairs {
        if ours == theirs {
            ours.clone_from(theirs);
        }
    }
}

fn share_settings(own: &mut ExperienceSpec, neighbours: &[&ExperienceSpec]) {
    let (mut images, mut settings, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for neighbour in neighbours {
        images.extend(neighbour.images.iter().cloned());
        for change in neighbour.changes.iter().take(MOST_COMPARED) {
            settings.push(change.setting.clone());
            values.extend(change.from.iter().chain(&change.to).cloned());
        }
    }
    for image in &mut own.images {
        share(image, &mut images);
    }
    // A new image is also one of the record's images.
    values.extend(own.images.iter().map(|image| Value::plain(image.clone())));
    for change in own.changes.iter_mut().take(MOST_COMPARED) {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Rollout;

    /// The allocator rounds each size up, and these are its steps. A field more would cost far more than its size.
    #[test]
    fn a_record_and_its_rollout_fit_their_blocks_of_memory() {
        let counts_of_arc = 2 * size_of::<usize>();
        assert!(
            size_of::<Record>() + counts_of_arc <= 512,
            "{}",
            size_of::<Record>()
        );
        assert!(size_of::<Rollout>() <= 256, "{}", size_of::<Rollout>());
    }
}
