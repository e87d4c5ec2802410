//! New errors in a change's own log are a concern, which later reads confirm or drop.
//!
//! | Then | The concern |
//! |---|---|
//! | The errors go on | is `Open` |
//! | They end with no change, or outlast the undo | is dropped |
//! | They end on the undo of this change alone | is `Confirmed`, or `Unconfirmed` where that proves too little |
//! | They end after any other change, here or to a dependency | is `Fixed` by that change |

use std::sync::Arc;

use jiff::Timestamp;

use super::watch::LogWatch;
use crate::{
    api::{
        Change, Concern, ConcernPhase, LogFinding, LogSummary, NewErrors, Record, Symptom, Text,
    },
    neighbours::Neighbours,
    outcome::log::{Baseline, Comparison, Course, Excerpt, Rise, Sample, Watched, compare, course},
    recorder::{Recording, causes::HARM_WINDOW, goes_back, harm::RECENT_RECORDS},
    time::Saturating,
};

impl Recording<'_> {
    /// Compares what the watch has read with what was usual, and gives its record a concern if that is worse.
    pub(super) fn judge_log(&mut self, watch: &LogWatch, watched: Watched) -> LogSummary {
        let mut findings = Vec::new();
        let mut containers = Vec::new();
        for container in &watch.containers {
            let sample = Sample::of(container, &watch.after);
            let comparison = compare(self.baseline(watch, container).as_ref(), &sample, watched);
            let is_enough = watched == Watched::Wholly || self.has_lasted(watch, &sample);
            findings.push(match comparison {
                Comparison::Worse(..) if self.has_failing_dependency() => {
                    LogFinding::DependencyFailing
                }
                Comparison::Worse(rise) if is_enough => {
                    self.raise_concern(&watch.record, container, rise);
                    LogFinding::NewErrors
                }
                Comparison::Worse(_) => LogFinding::Unread,
                Comparison::NotWorse(finding) => finding,
            });
            containers.extend(sample.usual());
        }
        let record = self.draft.get(&watch.record);
        if record.is_some_and(|record| record.open_errors().is_some()) {
            findings.push(LogFinding::NewErrors);
        }
        LogSummary {
            finding: findings.into_iter().max().unwrap_or(LogFinding::Unread),
            containers: containers.into(),
        }
    }

    fn has_lasted(&self, watch: &LogWatch, sample: &Sample<'_>) -> bool {
        let least = self.schedule().least_to_judge();
        let span = sample.span().unwrap_or_default();
        watch.progress.reads > 1 && span.end.duration_since(span.start) >= least
    }

    fn has_failing_dependency(&self) -> bool {
        !self.dependencies_down().is_empty() || !self.dependencies_stopped().is_empty()
    }

    fn baseline(&self, watch: &LogWatch, container: &Text) -> Option<Baseline> {
        let rollouts = self.draft.rollouts();
        let earlier = rollouts.skip_while(|record| record.name != watch.record);
        let good = earlier.skip(1).filter(|record| record.ran_well());
        let stored = good.take(RECENT_RECORDS).find_map(|record| {
            let mut logs = record.spec.log.as_ref()?.containers.iter();
            logs.find(|log| log.container == *container)
        });
        Baseline::of(stored, &Sample::of(container, &watch.before))
    }

    pub(super) fn known_errors(&self, watch: &LogWatch) -> Vec<u16> {
        let mut known = Vec::new();
        for container in &watch.containers {
            known.extend(
                self.baseline(watch, container)
                    .iter()
                    .flat_map(Baseline::known),
            );
        }
        known
    }

    /// A rollback gets none, since it brings back only what had been usual before.
    fn raise_concern(&mut self, name: &Text, container: &Text, rise: Rise) {
        let Some(record) = self.draft.get(name) else {
            return;
        };
        let mut concerns = record.spec.concerns.to_vec();
        if goes_back(record) || concerns.iter().any(|known| known.errors.is_some()) {
            return;
        }
        concerns.push(Concern {
            dependent: self.target.clone(),
            record: name.clone(),
            symptom: Symptom::Degraded,
            since: rise.span.start,
            ended_at: None,
            phase: ConcernPhase::Open,
            fix: None,
            inferred: false,
            errors: Some(Box::new(NewErrors {
                container: container.clone(),
                before: rise.before,
                after: rise.after,
                last_seen_at: rise.span.end,
            })),
            logs: rise.lines,
        });
        self.draft
            .update(name, |spec| spec.concerns = concerns.into());
    }

    /// The recent changes whose new errors have not been seen to end.
    fn with_open_errors(&self) -> impl Iterator<Item = &Arc<Record>> {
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
            let concerns: Box<_> = concerns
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
        let undone_at = change.spec.outcome.undone_at.filter(|at| *at < read_until);
        match course {
            Course::Unknown => return Some(concern),
            Course::Lasts => {
                errors.last_seen_at = read_until;
                return undone_at.is_none().then_some(concern);
            }
            Course::Faded | Course::Ended => {}
        }

        // An undo proves little if the errors may have ended unseen before it, or if the log has only fallen silent.
        let was_just_seen = undone_at
            .is_some_and(|at| at <= last_seen_at.plus(self.schedule().length.max(HARM_WINDOW)));
        let is_proof = course == Course::Ended && was_just_seen && later.total().lines > 0;
        let changes = self.changes_within(last_seen_at, read_until);
        let last = changes.first()?;
        let other = changes.iter().find(|later| !takes_back(later, change));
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

    /// The changes to the workload and to what it depends on in that time, newest first.
    fn changes_within(&self, from: Timestamp, until: Timestamp) -> Vec<&Arc<Record>> {
        let nearby = Neighbours::of(self.world).changes_around(self.target, from);
        let others = nearby.into_iter().map(|change| change.record);
        let mut changes: Vec<_> = self.draft.rollouts().chain(others).collect();
        changes.retain(|record| {
            !record.spec.changes.is_empty() && (from..until).contains(&record.spec.changed_at)
        });
        changes.sort_by_key(|record| std::cmp::Reverse(record.spec.changed_at));
        changes
    }
}

/// Whether `later` moves nothing but what the change's pods were the first to run.
fn takes_back(later: &Record, change: &Record) -> bool {
    let was_new = |moved: &Change| {
        let mut untested = change.untested().iter();
        change.touches(moved) || untested.any(|earlier| earlier.same_setting(moved))
    };
    later.target() == change.target() && later.spec.changes.iter().all(was_new)
}
