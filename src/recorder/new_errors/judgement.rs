//! Compares what a watch has read with what was usual, and gives a concern to the change that brought the rise.

use std::sync::Arc;

use super::watch::LogWatch;
use crate::{
    api::{
        Concern, ConcernPhase, ContainerLog, LogFinding, LogSummary, NewErrors, Record, Symptom,
        Text,
    },
    outcome::log::{Baseline, Comparison, Course, Rise, Sample, Watched, compare, course},
    recorder::{Recording, causes::HARM_WINDOW, goes_back, harm::RECENT_RECORDS},
};

impl Recording<'_> {
    pub(super) fn judge_log(&mut self, watch: &LogWatch, watched: Watched) -> LogSummary {
        let is_enough = watched == Watched::Wholly || self.has_lasted(watch);
        let mut findings = Vec::new();
        let mut containers = Vec::new();
        for container in &watch.containers {
            let sample = Sample::of(container, &watch.after);
            let comparison = compare(self.baseline(watch, container).as_ref(), &sample, watched);
            findings.push(match comparison {
                Comparison::Worse(_) if self.has_failing_dependency() => {
                    LogFinding::DependencyFailing
                }
                Comparison::Worse(rise) if is_enough => {
                    self.raise_concerns(watch, container, &rise);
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

    /// Whether enough has been read to tell lasting errors from passing ones.
    pub(super) fn has_lasted(&self, watch: &LogWatch) -> bool {
        let starts = watch.after.iter().map(|excerpt| excerpt.stream.span.start);
        let least = self.schedule().least_to_judge();
        let is_long = |start| watch.read_until().duration_since(start) >= least;
        watch.progress.reads > 1 && starts.min().is_some_and(is_long)
    }

    fn has_failing_dependency(&self) -> bool {
        !self.dependencies_down().is_empty() || !self.dependencies_stopped().is_empty()
    }

    /// The newest good state before the watch's record that has the container's log. An only container may be renamed.
    fn last_good_log(
        &self,
        watch: &LogWatch,
        name: &Text,
    ) -> Option<(&Arc<Record>, &ContainerLog)> {
        let rollouts = self.draft.rollouts();
        let earlier = rollouts.skip_while(|record| record.name != watch.record);
        let good = earlier.skip(1).filter(|record| record.ran_well());
        good.take(RECENT_RECORDS).find_map(|record| {
            let log = match &*record.spec.log.as_ref()?.containers {
                [only] if watch.containers.len() == 1 => only,
                logs => logs.iter().find(|log| log.container == *name)?,
            };
            Some((record, log))
        })
    }

    fn baseline(&self, watch: &LogWatch, container: &Text) -> Option<Baseline> {
        let soak = self.last_good_log(watch, container).map(|(_, log)| log);
        Baseline::of(soak, &Sample::of(container, &watch.before))
    }

    pub(super) fn known_errors(&self, watch: &LogWatch) -> Vec<u16> {
        let mut known = Vec::new();
        for container in &watch.containers {
            if let Some(baseline) = self.baseline(watch, container) {
                known.extend(baseline.known());
            }
        }
        known
    }

    fn raise_concerns(&mut self, watch: &LogWatch, container: &Text, rise: &Rise) {
        let Some(change) = self.draft.get(&watch.record) else {
            return;
        };
        let was_just_read = Sample::of(container, &watch.before).span().is_some();
        let is_old = |(good, _): (&Arc<Record>, _)| good.age(change.spec.changed_at) > HARM_WINDOW;
        let errors = NewErrors {
            container: container.clone(),
            before: rise.before,
            before_is_old: !was_just_read
                && self.last_good_log(watch, container).is_none_or(is_old),
            after: rise.after,
            last_seen_at: rise.span.end,
        };
        for name in suspects(watch, &errors) {
            let concern = Concern {
                dependent: self.target.clone(),
                record: name.clone(),
                symptom: Symptom::Degraded,
                since: rise.span.start,
                ended_at: None,
                phase: ConcernPhase::Open,
                fix: None,
                inferred: false,
                errors: Some(Box::new(errors.clone())),
                logs: rise.lines.clone(),
            };
            self.add_concern(concern, watch.record == *name);
        }
    }

    /// A rollback gets none, since it brings back only what had been usual. Nor does a change that was undone by then.
    fn add_concern(&mut self, concern: Concern, is_watched: bool) {
        let Some(record) = self.draft.get(&concern.record) else {
            return;
        };
        let mut concerns = record.spec.concerns.to_vec();
        let was_gone = !is_watched && record.spec.outcome.undone_at.is_some();
        if goes_back(record) || was_gone || concerns.iter().any(|known| known.errors.is_some()) {
            return;
        }
        let name = concern.record.clone();
        concerns.push(concern);
        self.draft
            .update(&name, |spec| spec.concerns = concerns.into());
    }
}

/// Of changes that followed each other closely: those after the last with a clean log, up to the first with the errors.
fn suspects<'a>(watch: &'a LogWatch, errors: &NewErrors) -> Vec<&'a Text> {
    let mut suspects = Vec::new();
    for (record, excerpts) in &watch.unjudged {
        suspects.push(record);
        match course(errors, &Sample::of(&errors.container, excerpts)) {
            Course::Lasts => return suspects,
            Course::Ended | Course::Faded => suspects.clear(),
            Course::Unknown => {}
        }
    }
    suspects.push(&watch.record);
    suspects
}
