//! The gate's notes, while they wait for the controller. A full queue drops a note, and never delays a review.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;

use super::requests::{Reason, Requests};
use crate::{Map, api::Target, objects::ConfigMap, recorder::Note};

#[derive(Debug)]
pub struct Notes {
    queue: Mutex<Queue>,
    requests: Requests,
    dropped: Counter,
}

#[derive(Debug, Default)]
struct Queue {
    by_target: Map<Target, Vec<Entry>>,
    counts: Map<Lane, usize>,
}

#[derive(Debug)]
struct Entry {
    note: Arc<Note>,
    expires: Instant,
    /// The edit that the note is about has not been seen to be stored.
    is_unconfirmed: bool,
}

/// Each lane has its own room, so that a flood of good changes cannot crowd a denial out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Lane {
    Holds,
    Changes,
    Edits,
}

impl Lane {
    fn of(note: &Note) -> Self {
        match note {
            Note::Denied { .. } | Note::Overrode { .. } => Self::Holds,
            Note::Changed { .. } => Self::Changes,
            Note::Edited { .. } => Self::Edits,
        }
    }

    fn room(self) -> usize {
        match self {
            Self::Holds | Self::Changes => 1024,
            // Each of these keeps a ConfigMap in memory.
            Self::Edits => 16,
        }
    }
}

/// How long a note may wait.
fn patience(note: &Note) -> Duration {
    match note {
        Note::Denied { .. } => Duration::from_mins(5),
        // Its denial's record is there, or is about to be.
        Note::Overrode { .. } => Duration::from_secs(3),
        // This is long enough for a new leader to take over and record the rollout.
        Note::Changed { .. } => Duration::from_secs(45),
        Note::Edited { .. } => Duration::from_secs(10),
    }
}

fn is_same_denial(one: &Note, other: &Note) -> bool {
    match (one, other) {
        (Note::Denied { record: one, .. }, Note::Denied { record: other, .. }) => {
            one.name == other.name
        }
        _ => false,
    }
}

fn is_about_edit(note: &Note, stored: &ConfigMap) -> bool {
    let Note::Edited { transition, .. } = note else {
        return false;
    };
    transition
        .after
        .config_maps
        .iter()
        .all(|edited| edited.same_data(stored))
}

impl Queue {
    /// Returns whether there was room.
    fn add(&mut self, target: &Target, note: Note) -> bool {
        // A sync repeats its denied change every few seconds, and would fill the lane while the record is refused.
        if self
            .entries(target)
            .iter()
            .any(|entry| is_same_denial(&entry.note, &note))
        {
            return true;
        }
        let lane = Lane::of(&note);
        let count = self.counts.entry(lane).or_default();
        if *count >= lane.room() {
            return false;
        }
        *count += 1;
        let entry = Entry {
            expires: Instant::now() + patience(&note),
            is_unconfirmed: lane == Lane::Edits,
            note: Arc::new(note),
        };
        self.by_target
            .entry(target.clone())
            .or_default()
            .push(entry);
        true
    }

    fn entries(&self, target: &Target) -> &[Entry] {
        self.by_target.get(target).map_or(&[], Vec::as_slice)
    }
}

impl Notes {
    pub(super) fn new(requests: Requests, dropped: Counter) -> Self {
        Self {
            queue: Mutex::default(),
            requests,
            dropped,
        }
    }

    pub fn leave(&self, target: &Target, note: Note) {
        let reason = match note {
            // The note on a change can only wait for its record, whose arrival brings a look.
            Note::Changed { .. } => Reason::Moved,
            _ => Reason::Noted,
        };
        if self.queue.lock().add(target, note) {
            self.requests.send(target.clone(), reason);
        } else {
            self.dropped.inc();
        }
    }

    /// Releases the note that was waiting for the watch to show this ConfigMap, if there is one.
    pub(super) fn confirm(&self, target: Target, stored: &ConfigMap) {
        let mut queue = self.queue.lock();
        let Some(entries) = queue.by_target.get_mut(&target) else {
            return;
        };
        let is_waiting =
            |entry: &&mut Entry| entry.is_unconfirmed && is_about_edit(&entry.note, stored);
        if let Some(entry) = entries.iter_mut().find(is_waiting) {
            entry.is_unconfirmed = false;
            self.requests.send(target, Reason::Noted);
        }
    }

    /// The notes that can be acted on, oldest first, and when each expires.
    pub fn ready(&self, target: &Target) -> (Vec<Arc<Note>>, Vec<Instant>) {
        let queue = self.queue.lock();
        let confirmed = queue
            .entries(target)
            .iter()
            .filter(|entry| !entry.is_unconfirmed);
        confirmed
            .map(|entry| (entry.note.clone(), entry.expires))
            .unzip()
    }

    /// Drops the notes that are done or have waited too long, and returns how long the next may still wait.
    pub fn finish(&self, target: &Target, done: &[Arc<Note>]) -> Option<Duration> {
        let mut queue = self.queue.lock();
        let now = Instant::now();
        let mut entries = queue.by_target.remove(target)?;
        let is_over = |entry: &mut Entry| {
            entry.expires <= now || done.iter().any(|note| Arc::ptr_eq(note, &entry.note))
        };
        for over in entries.extract_if(.., is_over) {
            queue
                .counts
                .entry(Lane::of(&over.note))
                .and_modify(|count| *count -= 1);
        }
        let next = entries.iter().map(|entry| entry.expires - now).min()?;
        queue.by_target.insert(target.clone(), entries);
        Some(next)
    }

    pub fn is_empty(&self) -> bool {
        self.queue.lock().by_target.is_empty()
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
        let mut queue = Queue::default();
        let mut deny = |target: &Target| {
            let record = held_record(target, "token", ExperienceSpec::default()).into();
            queue.add(
                target,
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
            [&frozen, &other].map(|target| queue.entries(target).len()),
            [1, 1]
        );
    }
}
