//! New errors in a change's own log are a concern, which later reads confirm or drop.
//!
//! | Then | The concern |
//! |---|---|
//! | The errors go on | is `Open` |
//! | They end with no change, or outlast the undo | is dropped |
//! | They end on the undo of another earlier change, with this one left in place | is dropped |
//! | They end on the undo of this change alone | is `Confirmed`, or `Unconfirmed` where that proves too little |
//! | They end after any other change, here or to a dependency | is `Fixed` by that change |

use std::{ops::Range, sync::Arc};

use jiff::Timestamp;

use crate::{
    api::{Change, Concern, ConcernPhase, Record},
    neighbours::{HARM_ENDS_WITHIN, Neighbours},
    outcome::log::{Course, Excerpt, Sample, course},
    recorder::{Recording, causes::HARM_WINDOW, goes_back, harm::RECENT_RECORDS},
    time::Saturating,
};

impl Recording<'_> {
    /// The recent changes whose new errors have not been seen to end.
    pub(super) fn with_open_errors(&self) -> impl Iterator<Item = &Arc<Record>> {
        let recent = self.draft.rollouts().take(RECENT_RECORDS);
        recent.filter(|record| record.open_errors().is_some())
    }

    pub(super) fn has_errors_to_follow(&self) -> bool {
        let window = self.recorder.timing.rollback_window;
        self.with_open_errors()
            .any(|record| record.age(self.now) <= window)
    }

    /// Brings each open concern up to date with excerpts that are all of one state.
    pub(super) fn follow_errors(&mut self, excerpts: &[Excerpt]) {
        for change in self.with_open_errors().cloned().collect::<Vec<_>>() {
            let concerns = change.spec.concerns.iter();
            let concerns = concerns
                .filter_map(|concern| self.followed(&change, concern.clone(), excerpts))
                .collect();
            self.draft
                .update(&change.name, |spec| spec.concerns = concerns);
        }
    }

    /// The concern as it stands after these excerpts, unless it is dropped.
    fn followed(&self, change: &Record, mut concern: Concern, all: &[Excerpt]) -> Option<Concern> {
        let is_open = concern.phase == ConcernPhase::Open;
        let Some(errors) = concern.errors.as_deref_mut().filter(|_| is_open) else {
            return Some(concern);
        };
        let last_seen_at = errors.last_seen_at;
        let is_later = |excerpt: &&Excerpt| excerpt.stream.span.end > last_seen_at;
        let later = Sample::of(&errors.container, all.iter().filter(is_later));
        let (course, read_until) = (course(errors, &later), later.span().unwrap_or_default().end);
        let undone_at = change
            .spec
            .outcome
            .undone_at()
            .filter(|at| *at < read_until);
        match course {
            Course::Unknown => return Some(concern),
            Course::Lasts => {
                errors.last_seen_at = read_until;
                return undone_at.is_none().then_some(concern);
            }
            Course::Faded | Course::Ended => {}
        }

        // An undo proves little if the errors may have begun or ended unseen, or if the log has only fallen silent.
        let was_just_seen = undone_at
            .is_some_and(|at| at <= last_seen_at.plus(self.schedule().length.max(HARM_WINDOW)));
        let is_proof = course == Course::Ended
            && was_just_seen
            && !errors.before_is_old
            && later.total().lines > 0;
        let changes = self.changes_that_may_have_ended(concern.since, last_seen_at..read_until);
        let last = changes.first()?;
        let other = changes.iter().find(|later| !takes_back(later, change));
        let is_anothers = changes.iter().all(|later| {
            later.is_undo() && later.target() == *self.target && !touches(later, change)
        });
        if is_anothers {
            return None;
        }
        concern.ended_at = Some(last.spec.changed_at);
        match other {
            None if undone_at.is_some() && goes_back(last) && is_proof => {
                concern.phase = ConcernPhase::Confirmed;
            }
            None if undone_at.is_some() => concern.phase = ConcernPhase::Unconfirmed,
            other => {
                concern.phase = ConcernPhase::Fixed;
                concern.fix = Some(other.unwrap_or(last).reference());
            }
        }
        Some(concern)
    }

    /// The changes to the workload since the errors were last seen, and to what it depends on, newest first.
    fn changes_that_may_have_ended(
        &self,
        since: Timestamp,
        unseen: Range<Timestamp>,
    ) -> Vec<&Arc<Record>> {
        // A dependency's change takes a while to reach its pods, and the errors go on meanwhile.
        let earliest = since.max(unseen.start.minus(HARM_ENDS_WITHIN));
        let nearby = Neighbours::of(self.world).changes_around(self.target, earliest);
        let own = self.draft.rollouts();
        let mut changes: Vec<_> = own
            .filter(|record| record.spec.changed_at >= unseen.start)
            .chain(nearby.into_iter().map(|change| change.record))
            .collect();
        changes.retain(|record| {
            !record.spec.changes.is_empty() && record.spec.changed_at < unseen.end
        });
        changes.sort_by_key(|record| std::cmp::Reverse(record.spec.changed_at));
        changes
    }
}

fn touches(later: &Record, change: &Record) -> bool {
    later.spec.changes.iter().any(|moved| change.touches(moved))
}

/// Whether `later` moves nothing but what the change's pods were the first to run.
fn takes_back(later: &Record, change: &Record) -> bool {
    let was_new = |moved: &Change| {
        let mut untested = change.untested().iter();
        change.touches(moved) || untested.any(|earlier| earlier.same_setting(moved))
    };
    later.target() == change.target() && later.spec.changes.iter().all(was_new)
}
