//! What happened in a period, counted from the records. It claims no outage as prevented.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    api::{
        Effect, Elapsed, OutcomeResult, Record, RollbackPhase, Source, Target, Text, Trigger,
        Verdict,
    },
    history::{History, came_true},
    text::{
        counted, {self},
    },
};

/// A time, or how long ago it was.
#[derive(Clone, Copy, Debug)]
pub enum Since {
    Ago(Elapsed),
    At(Timestamp),
}

impl std::str::FromStr for Since {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let at = || crate::import::dates::parse(text, None).ok().map(Self::At);
        text.parse()
            .ok()
            .map(Self::Ago)
            .or_else(at)
            .ok_or("expected a duration such as 7d, or a date such as 2026-03-06")
    }
}

impl Since {
    pub fn at(self, now: Timestamp) -> Timestamp {
        match self {
            Self::Ago(Elapsed(ago)) => now.checked_sub(ago).unwrap_or(Timestamp::MIN),
            Self::At(time) => time,
        }
    }
}

#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    pub since: Timestamp,
    pub until: Timestamp,
    /// The changes that were applied, and how many of them had each result.
    pub changes: usize,
    pub results: BTreeMap<OutcomeResult, usize>,
    pub holds: Vec<Entry>,
    /// Judged Hold, and applied with no override, as in warn mode.
    pub would_have_held: Vec<Entry>,
    /// Repeats of a failure that were applied with no review by the gate, as when it was down.
    pub not_reviewed: Vec<Entry>,
    pub overrides: Vec<Entry>,
    pub warnings: Warnings,
    /// The same, for each kind of warning that needed no earlier failure.
    pub foreseen: BTreeMap<&'static str, Warnings>,
    /// The changes that were wholly undone, and how many of those Precedent undid by itself.
    pub rollbacks: usize,
    pub automatic_rollbacks: usize,
    /// Of the failures that have been mended, how many there are and how long they took.
    pub recovered: usize,
    pub median_recovery: Option<Elapsed>,
    pub longest_recovery: Option<Elapsed>,
    pub failures_without_lesson: Vec<Entry>,
    /// Workloads of which some records are missing, as after pruning. The counts may be too low.
    pub incomplete: Vec<Target>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Warnings {
    pub given: usize,
    /// The change then failed or was rolled back.
    pub came_true: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Entry {
    /// As namespace/name.
    pub record: Text,
    pub change: Text,
    pub result: String,
    pub by: Option<Text>,
    /// Of an override.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
}

impl Entry {
    fn of(record: &Record) -> Self {
        let decision = record
            .spec
            .decision
            .as_ref()
            .filter(|_| record.is_overridden() && record.result().was_applied());
        Self {
            record: record.id(),
            change: record.title(),
            result: record.spec.outcome.to_string(),
            by: decision
                .and_then(|it| it.by.clone())
                .or(record.spec.changed_by.clone()),
            reason: decision.and_then(|it| it.reason.clone()),
        }
    }

    fn sentence(&self) -> String {
        let by = self
            .by
            .as_ref()
            .map(|user| format!(", by {user}"))
            .unwrap_or_default();
        let reason = self
            .reason
            .as_ref()
            .map(|reason| format!(", because “{reason}”"))
            .unwrap_or_default();
        format!(
            "{}: {}{by}{reason} ({})",
            self.record,
            text::clipped(&self.change, 90),
            self.result
        )
    }
}

impl Review {
    pub fn of(
        history: &History,
        is_wanted: impl Fn(&Record) -> bool,
        since: Timestamp,
        until: Timestamp,
    ) -> Self {
        let (mut review, mut recoveries) = (
            Self {
                since,
                until,
                ..Self::default()
            },
            Vec::new(),
        );
        let is_within = |it: &&Arc<Record>| {
            (since..=until).contains(&it.spec.changed_at)
                && it.spec.origin.is_none()
                && is_wanted(it)
        };
        for record in history.newest_first().into_iter().rev().filter(is_within) {
            if record.result() == OutcomeResult::Held {
                review.holds.push(Entry::of(record));
            } else if record.result().was_applied()
                && !matches!(record.trigger(), Some(Trigger::Found | Trigger::Restarted))
            {
                review.count(record);
                recoveries.extend(recovery(history, record));
                review
                    .incomplete
                    .extend(follows_gap(history, record).then(|| record.target()));
            }
        }
        recoveries.sort_unstable();
        review.incomplete.sort();
        review.incomplete.dedup();
        review.recovered = recoveries.len();
        [review.median_recovery, review.longest_recovery] =
            [recoveries.get(recoveries.len() / 2), recoveries.last()]
                .map(|it| it.copied().map(Elapsed::whole_seconds));
        review
    }

    fn count(&mut self, record: &Record) {
        let spec = &record.spec;
        self.changes += 1;
        *self.results.entry(record.result()).or_default() += 1;
        let warn = |count: &mut Warnings| {
            *count = Warnings {
                given: count.given + 1,
                came_true: count.came_true + usize::from(came_true(record) == Some(true)),
            };
        };
        match spec.assessment.as_ref().map(|it| it.verdict) {
            _ if record.is_overridden() => self.overrides.push(Entry::of(record)),
            Some(Verdict::Hold) if !record.was_reviewed() => {
                self.not_reviewed.push(Entry::of(record));
            }
            Some(Verdict::Hold) => self.would_have_held.push(Entry::of(record)),
            Some(Verdict::Canary) => warn(&mut self.warnings),
            _ => {}
        }
        for kind in spec.assessment.iter().flat_map(|it| &it.foreseen) {
            warn(self.foreseen.entry(kind.subject()).or_default());
        }
        let is_automatic = spec
            .rollback
            .as_ref()
            .is_some_and(|it| it.phase == RollbackPhase::Done);
        self.rollbacks +=
            usize::from(is_automatic || (spec.outcome.undone_at.is_some() && !record.is_undo()));
        self.automatic_rollbacks += usize::from(is_automatic);
        if record.symptom().is_some() && spec.lesson.is_none() && spec.dismissed.is_none() {
            self.failures_without_lesson.push(Entry::of(record));
        }
    }

    /// Each heading with its lines, for every form but JSON.
    pub fn sections(&self) -> Vec<(String, Vec<String>)> {
        let listed =
            |entries: &[Entry], what: String| (what, entries.iter().map(Entry::sentence).collect());
        let came_true =
            |it: &Warnings| format!("{} of {}", it.came_true, counted(it.given, "warning"));
        let recovery = self.median_recovery.zip(self.longest_recovery);
        let gaps = self
            .incomplete
            .iter()
            .map(|it| format!("{it} in {}", it.namespace))
            .collect();
        let mut sections = vec![
            (
                counted(self.changes, "change") + " applied",
                self.results.iter().map(|(result, count)| format!("{count} {result:?}")).collect(),
            ),
            listed(&self.holds, format!("{} held", self.holds.len())),
            listed(&self.would_have_held, format!("{} only warned about, which enforce mode would have held", self.would_have_held.len())),
            listed(&self.overrides, counted(self.overrides.len(), "override")),
            (
                came_true(&self.warnings) + " came true",
                self.foreseen.iter().map(|(subject, it)| format!("{} about {subject}", came_true(it))).collect(),
            ),
            (format!("{}, of which {} automatic", counted(self.rollbacks, "rollback"), self.automatic_rollbacks), Vec::new()),
            (
                counted(self.recovered, "failure") + " mended",
                recovery
                    .iter()
                    .map(|(median, longest)| {
                        if self.recovered == 1 {
                            format!("From the failure to its fix took {median}")
                        } else {
                            format!("From the failure to its fix, the median was {median} and the longest {longest}")
                        }
                    })
                    .collect(),
            ),
            listed(&self.failures_without_lesson, counted(self.failures_without_lesson.len(), "failure") + " with no lesson yet"),
        ];
        if !self.not_reviewed.is_empty() {
            let heading = counted(self.not_reviewed.len(), "repeat")
                + " of a failure that the gate did not review";
            sections.push(listed(&self.not_reviewed, heading));
        }
        sections.extend((!self.incomplete.is_empty()).then(|| {
            (
                "Records of these were pruned or deleted, so the counts may be too low".into(),
                gaps,
            )
        }));
        sections
    }
}

/// From the failure until the change that mended it. One that was reported afterwards counts from its own change.
fn recovery(history: &History, failure: &Record) -> Option<jiff::SignedDuration> {
    let spec = &failure.spec;
    let worked = spec
        .fixes
        .iter()
        .filter(|fix| fix.effect == Effect::Worked)
        .filter_map(|fix| history.get(&failure.namespace, fix.record.as_ref()?));
    let ended = worked
        .map(|it| it.spec.changed_at)
        .chain(spec.outcome.undone_at)
        .min()
        .filter(|_| failure.symptom().is_some())?;
    Some(
        ended.duration_since(
            spec.outcome
                .at
                .filter(|at| *at <= ended)
                .unwrap_or(spec.changed_at),
        ),
    )
}

/// Each record says which state it replaced, so a missing one shows.
fn follows_gap(history: &History, record: &Record) -> bool {
    let Some(before) = record
        .rollout()
        .and_then(|it| it.before.as_ref())
        .filter(|_| record.spec.source == Source::Observed)
    else {
        return false;
    };
    let previous = history
        .rollouts(&record.target())
        .skip_while(|it| it.name != record.name)
        .nth(1)
        .and_then(|it| it.rollout());
    record.spec.target_ref.kind.is_workload()
        && previous.is_none_or(|it| {
            it.after.reading == before.reading && it.after.settings != before.settings
        })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::{AssessmentSummary, Symptom},
        testing::{Story, app},
    };

    #[test]
    fn a_repeat_that_the_gate_never_saw_is_not_said_to_have_been_warned_about() {
        let mut story = Story::new().ran([app().tag("1")]).ran([app().tag("2")]);
        let latest: Vec<_> = story
            .history()
            .newest_first()
            .into_iter()
            .take(2)
            .cloned()
            .collect();
        for (record, author) in latest.iter().zip([Some("ci".into()), None]) {
            let mut record = Record::clone(record);
            record.spec.assessment = Some(Box::new(AssessmentSummary {
                verdict: Verdict::Hold,
                ..Default::default()
            }));
            record.spec.changed_by = author;
            story.history().insert(record);
        }
        let review = Review::of(story.history(), |_| true, Timestamp::MIN, Timestamp::MAX);
        let ids = |entries: &[Entry]| {
            entries
                .iter()
                .map(|entry| entry.record.clone())
                .collect::<Vec<_>>()
        };
        assert_eq!(
            [ids(&review.would_have_held), ids(&review.not_reviewed)],
            [[latest[0].id()], [latest[1].id()]]
        );
    }

    #[test]
    fn it_counts_a_period_and_says_when_a_record_of_it_is_gone() {
        let mut story = Story::new()
            .broke(Symptom::CrashLoop, app().tag("1"), app().tag("2"))
            .ran([app().tag("3")]);
        let now = story.now;
        let review = Review::of(
            story.history(),
            |_| true,
            Since::Ago("5h".parse().unwrap()).at(now),
            now,
        );
        assert_eq!(
            (
                review.changes,
                review.rollbacks,
                review.failures_without_lesson.len(),
                review.incomplete.len()
            ),
            (3, 1, 1, 0)
        );
        assert_eq!(review.median_recovery, "2h".parse().ok());
        let undo = story.history().newest_first()[1].clone();
        story.history().remove(&undo.namespace, &undo.name);
        assert_eq!(
            Review::of(story.history(), |_| true, review.since, now).incomplete,
            [undo.target()]
        );
    }
}
