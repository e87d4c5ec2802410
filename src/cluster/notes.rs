//! The gate's notes, while they wait for the controller. A full queue drops a note, and never delays a review.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::{Map, api::Target, objects::ConfigMap, recorder::Note};

#[derive(Debug, Default)]
pub struct Notes(Mutex<Queue>);

#[derive(Debug, Default)]
struct Queue {
    by_target: Map<Target, Vec<Entry>>,
    /// By the lane's index.
    counts: Map<usize, usize>,
}

#[derive(Debug)]
struct Entry {
    note: Arc<Note>,
    expires: Instant,
    /// The edit that it is about has not been seen to be stored.
    is_unconfirmed: bool,
}

/// Each lane has its own room, so that a flood of good changes cannot crowd a denial out.
struct Lane {
    index: usize,
    room: usize,
    patience: Duration,
}

fn lane(note: &Note) -> Lane {
    let (index, room, seconds) = match note {
        Note::Denied { .. } => (0, 1024, 300),
        // Its denial's record is there, or is about to be.
        Note::Overrode { .. } => (0, 1024, 3),
        // Long enough for a new leader to take over and record the rollout.
        Note::Changed { .. } => (1, 1024, 45),
        // Each of these keeps a ConfigMap in memory.
        Note::Edited { .. } => (2, 16, 10),
    };
    Lane {
        index,
        room,
        patience: Duration::from_secs(seconds),
    }
}

fn is_same_denial(one: &Note, other: &Note) -> bool {
    matches!((one, other), (Note::Denied { record: one, .. }, Note::Denied { record: other, .. }) if one.name == other.name)
}

impl Notes {
    /// Returns whether there was room.
    pub fn add(&self, target: Target, note: Note) -> bool {
        let (mut queue, lane) = (self.0.lock(), lane(&note));
        // A sync repeats its denied change every few seconds, and would fill the lane while the record is refused.
        if queue
            .by_target
            .get(&target)
            .into_iter()
            .flatten()
            .any(|entry| is_same_denial(&entry.note, &note))
        {
            return true;
        }
        let count = queue.counts.entry(lane.index).or_default();
        if *count >= lane.room {
            return false;
        }
        *count += 1;
        let is_unconfirmed = matches!(note, Note::Edited { .. });
        let entry = Entry {
            note: Arc::new(note),
            expires: Instant::now() + lane.patience,
            is_unconfirmed,
        };
        queue.by_target.entry(target).or_default().push(entry);
        true
    }

    /// The watch has shown a ConfigMap. Returns whether a note was waiting for it.
    pub fn confirm(&self, target: &Target, stored: &ConfigMap) -> bool {
        let is_about = |note: &Note| matches!(note, Note::Edited { transition, .. } if transition.after.config_maps.iter().all(|it| it.same_data(stored)));
        let mut queue = self.0.lock();
        let mut entries = queue.by_target.get_mut(target).into_iter().flatten();
        entries
            .find(|it| it.is_unconfirmed && is_about(&it.note))
            .map(|it| it.is_unconfirmed = false)
            .is_some()
    }

    /// The notes that can be acted on, oldest first, and when each expires.
    pub fn ready(&self, target: &Target) -> (Vec<Arc<Note>>, Vec<Instant>) {
        let queue = self.0.lock();
        let entries = queue.by_target.get(target).into_iter().flatten();
        entries
            .filter(|entry| !entry.is_unconfirmed)
            .map(|entry| (entry.note.clone(), entry.expires))
            .unzip()
    }

    /// Drops the notes that are done or have waited too long, and returns how long the next may still wait.
    pub fn finish(&self, target: &Target, done: &[Arc<Note>]) -> Option<Duration> {
        let (Queue { by_target, counts }, now) = (&mut *self.0.lock(), Instant::now());
        let mut entries = by_target.remove(target)?;
        for gone in entries.extract_if(.., |it| {
            it.expires <= now || done.iter().any(|note| Arc::ptr_eq(note, &it.note))
        }) {
            counts
                .entry(lane(&gone.note).index)
                .and_modify(|count| *count -= 1);
        }
        let next = entries.iter().map(|entry| entry.expires - now).min()?;
        by_target.insert(target.clone(), entries);
        Some(next)
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().by_target.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::{ExperienceSpec, Kind},
        recorder::held_record,
    };

    #[test]
    fn a_denial_that_is_repeated_leaves_room_for_other_denials() {
        let notes = Notes::default();
        let deny = |target: &Target| {
            let record = held_record(target, "token", ExperienceSpec::default()).into();
            notes.add(
                target.clone(),
                Note::Denied {
                    record,
                    message: String::new(),
                    uid: None,
                },
            )
        };
        let [frozen, other] = ["frozen", "other"]
            .map(|namespace| Target::new(Kind::Deployment, namespace, "payments"));
        assert!((0..2000).all(|_| deny(&frozen)) && deny(&other));
        assert_eq!(
            [&frozen, &other].map(|target| notes.ready(target).0.len()),
            [1, 1]
        );
    }
}
