//! What happened in a period, counted from the records. It claims no outage as prevented.

mod sections;

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use schemars::JsonSchema;
pub use sections::{Line, Section};
use serde::Serialize;

use crate::{
    api::{
        Effect, Elapsed, OutcomeResult, Record, RollbackPhase, Source, Target, Text, Trigger,
        Verdict,
    },
    history::{History, came_true},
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
    /// Those that went badly, and that a person says were not at fault. `results` leaves them out.
    pub dismissed: usize,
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
    /// The changes after which a dependent failed, each with the first such harm as its reason.
    pub concerns: Vec<Entry>,
    pub failures_without_lesson: Vec<Entry>,
    /// Workloads of which some records are missing, as after pruning. The counts may be too low.
    pub incomplete: Vec<Target>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Warnings {
    pub given: usize,
    /// The change then failed, was rolled back or raised a concern.
    pub came_true: usize,
}

impl Warnings {
    fn count(&mut self, record: &Record) {
        self.given += 1;
        self.came_true += usize::from(came_true(record) == Some(true));
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Entry {
    /// As namespace/name.
    pub record: Text,
    pub change: Text,
    pub result: String,
    pub by: Option<Text>,
    /// Of an override or a concern.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
    #[serde(skip)]
    is_concern: bool,
    #[serde(skip)]
    at: Timestamp,
}

impl Entry {
    fn of(record: &Record) -> Self {
        let mut entry = Self {
            record: record.id(),
            change: record.title(),
            result: record.spec.outcome.to_string(),
            by: record.spec.changed_by.clone().map(Into::into),
            reason: None,
            is_concern: false,
            at: record.last_tried_at(),
        };
        if let Some(decision) = &record.spec.decision
            && record.is_overridden()
            && record.result().was_applied()
        {
            entry.by = decision.by.clone().or(entry.by);
            entry.reason.clone_from(&decision.reason);
        }
        entry
    }
}

impl Review {
    pub fn of(
        history: &History,
        is_wanted: impl Fn(&Record) -> bool,
        since: Timestamp,
        until: Timestamp,
    ) -> Self {
        let mut review = Self {
            since,
            until,
            ..Self::default()
        };
        let mut recoveries = Vec::new();
        let is_within = |record: &&Arc<Record>| {
            record.spec.changed_at <= until
                && record.last_tried_at() >= since
                && record.spec.origin.is_none()
                && is_wanted(record)
        };
        for record in history.newest_first().into_iter().rev().filter(is_within) {
            if record.result() == OutcomeResult::Held {
                review.holds.push(Entry::of(record));
            } else if record.result().was_applied()
                && !matches!(record.trigger(), Some(Trigger::Found | Trigger::Restarted))
            {
                review.count(record);
                recoveries.extend(recovery(history, record));
                if follows_gap(history, record) {
                    review.incomplete.push(record.target());
                }
            }
        }
        recoveries.sort_unstable();
        review.holds.sort_by_key(|hold| hold.at);
        review.incomplete.sort();
        review.incomplete.dedup();
        review.recovered = recoveries.len();
        let median = recoveries.get(recoveries.len() / 2);
        review.median_recovery = median.copied().map(Elapsed::whole_seconds);
        review.longest_recovery = recoveries.last().copied().map(Elapsed::whole_seconds);
        review
    }

    fn count(&mut self, record: &Record) {
        let spec = &record.spec;
        self.changes += 1;
        if record.went_badly() && spec.dismissed.is_some() {
            self.dismissed += 1;
        } else {
            *self.results.entry(record.result()).or_default() += 1;
        }
        match spec
            .assessment
            .as_ref()
            .map(|assessment| assessment.verdict)
        {
            _ if record.is_overridden() => self.overrides.push(Entry::of(record)),
            Some(Verdict::Hold) if !record.was_reviewed() => {
                self.not_reviewed.push(Entry::of(record));
            }
            Some(Verdict::Hold) => self.would_have_held.push(Entry::of(record)),
            Some(Verdict::Canary) => self.warnings.count(record),
            _ => {}
        }
        for kind in spec
            .assessment
            .iter()
            .flat_map(|assessment| &assessment.foreseen)
        {
            self.foreseen
                .entry(kind.subject())
                .or_default()
                .count(record);
        }
        let is_automatic = spec
            .rollback
            .as_ref()
            .is_some_and(|rollback| rollback.phase == RollbackPhase::Done);
        let was_undone =
            spec.outcome.undone_at.is_some() || record.result() == OutcomeResult::RolledBack;
        self.rollbacks += usize::from(is_automatic || (was_undone && !record.is_undo()));
        self.automatic_rollbacks += usize::from(is_automatic);
        if let Some(concern) = spec.concerns.first().filter(|_| spec.dismissed.is_none()) {
            self.concerns.push(Entry {
                reason: Some(concern.sentence(&record.namespace).into()),
                is_concern: true,
                ..Entry::of(record)
            });
        }
        if record.symptom().is_some() && spec.lesson.is_none() && spec.dismissed.is_none() {
            self.failures_without_lesson.push(Entry::of(record));
        }
    }
}

/// From the failure until the change that mended it. One that was reported afterwards counts from its own change.
fn recovery(history: &History, failure: &Record) -> Option<jiff::SignedDuration> {
    let spec = &failure.spec;
    failure.symptom().filter(|_| spec.dismissed.is_none())?;
    let worked = spec
        .fixes
        .iter()
        .filter(|fix| fix.effect == Effect::Worked)
        .filter_map(|fix| history.get(&failure.namespace, fix.record.as_ref()?));
    let ended = worked
        .map(|fix| fix.spec.changed_at)
        .chain(spec.outcome.undone_at())
        .min()?;
    let began = match spec.outcome.at {
        Some(failed_at) if failed_at <= ended => failed_at,
        _ => spec.changed_at,
    };
    Some(ended.duration_since(began))
}

/// Each record says which state it replaced, so a missing one shows.
fn follows_gap(history: &History, record: &Record) -> bool {
    if record.spec.source != Source::Observed || !record.spec.target_ref.kind.is_workload() {
        return false;
    }
    let Some(before) = record.rollout().and_then(|rollout| rollout.before.as_ref()) else {
        return false;
    };
    let previous = history
        .rollouts(&record.target())
        .skip_while(|other| other.name != record.name)
        .nth(1)
        .and_then(|other| other.rollout());
    previous.is_none_or(|previous| {
        previous.after.reading == before.reading && previous.after.settings != before.settings
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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

    #[test]
    fn a_hold_counts_whenever_it_is_denied_again_and_a_written_rollback_counts() {
        let week_of = |story: Story| {
            let since = Since::Ago("7d".parse().unwrap()).at(story.now);
            Review::of(&story.world().history, |_| true, since, story.now)
        };
        let denied_again_after = |days: i64| {
            let story = Story::new();
            let at = story.now + jiff::SignedDuration::from_hours(24 * days);
            let held = json!({"outcome": {"result": "Held", "at": at}});
            week_of(story.told("prod", &held).later(10)).holds.len()
        };
        assert_eq!([denied_again_after(0), denied_again_after(9)], [0, 1]);

        let undone = json!({"outcome": {"result": "RolledBack"}});
        assert_eq!(week_of(Story::new().told("prod", &undone)).rollbacks, 1);
    }

    #[test]
    fn a_dismissed_failure_is_counted_apart() {
        let story = Story::new().broke(Symptom::CrashLoop, app().tag("1"), app().tag("2"));
        let mut story = story.with_records_edited(|record| {
            record.spec.dismissed = record.symptom().map(|_| "An outage".into());
        });
        let review = Review::of(story.history(), |_| true, Timestamp::MIN, Timestamp::MAX);
        let sections = review.sections();
        let lines: Vec<_> = sections[0].lines.iter().map(Line::sentence).collect();
        assert_eq!(lines, ["2 Succeeded", "1 dismissed"]);
        assert_eq!((review.changes, review.recovered), (3, 0));
    }
}
