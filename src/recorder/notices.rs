//! What the team has yet to be told. It follows from the records, which say what has been sent.

use std::{cmp::Ordering, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::{Concern, OutcomeResult, Record, RollbackPhase, Source, Text, Trigger},
    history::History,
    time::Saturating,
};

/// Long enough for the log lines and the author to reach the record.
const SETTLING: SignedDuration = SignedDuration::from_secs(3);
/// Anything older is no longer news, and so switching notices on sends no backlog.
pub const NEWS_FOR: SignedDuration = SignedDuration::from_hours(1);
/// Callers often stumble while what they call restarts.
const CONCERN_LASTS: SignedDuration = SignedDuration::from_mins(2);
const MOST_FAILURES_A_MINUTE: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Occasion {
    Warning,
    Hold,
    Override,
    Failure,
    Concern,
    Rollback,
}

impl Occasion {
    pub fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Hold => "hold",
            Self::Override => "override",
            Self::Failure => "failure",
            Self::Concern => "concern",
            Self::Rollback => "rollback",
        }
    }

    /// When it happened to this record, if it has.
    fn time(self, record: &Record) -> Option<Timestamp> {
        let spec = &record.spec;
        let was_applied = record.result().was_applied();
        let assessment = spec.assessment.as_ref();
        let was_risky =
            was_applied && assessment.is_some_and(|assessment| assessment.verdict.is_risky());
        match self {
            Self::Warning => (was_risky && !record.is_overridden()).then_some(spec.changed_at),
            Self::Hold => (record.result() == OutcomeResult::Held).then_some(spec.changed_at),
            Self::Override => (was_applied && record.is_overridden()).then_some(spec.changed_at),
            Self::Failure => record.symptom().and(spec.outcome.at),
            Self::Concern => {
                let concerns = spec.concerns.iter().filter(|concern| !concern.inferred);
                concerns.filter_map(has_lasted_at).min()
            }
            Self::Rollback => {
                let rollback = spec.rollback.as_ref()?;
                (rollback.phase != RollbackPhase::Started).then_some(rollback.at)
            }
        }
    }
}

/// When the harm had lasted long enough to be told, or will have.
fn has_lasted_at(concern: &Concern) -> Option<Timestamp> {
    let due = concern.since.plus(CONCERN_LASTS);
    concern
        .ended_at
        .is_none_or(|ended| ended >= due)
        .then_some(due)
}

#[derive(Debug)]
pub struct Notice {
    pub occasion: Occasion,
    pub at: Timestamp,
    pub record: Arc<Record>,
    pub delivery: Delivery,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    Own,
    /// It also stands for the failures that follow it.
    ForTheRest,
    /// Another notice stands for it, so it is only marked as sent.
    Silent,
}

/// Something that happened to a record, whether or not the team has been told.
struct News<'a> {
    at: Timestamp,
    occasion: Occasion,
    record: &'a Arc<Record>,
}

/// The notices to send, oldest first, and when time alone will next make one due.
pub fn due(
    history: &History,
    wanted: &[Occasion],
    now: Timestamp,
) -> (Vec<Notice>, Option<Timestamp>) {
    let recent = recent_news(history, wanted, now);
    let mut notices = Vec::new();
    for (position, news) in recent.iter().enumerate() {
        if news.is_sent() {
            continue;
        }
        let settled = news.at.plus(SETTLING);
        if now < settled {
            return (notices, Some(settled));
        }
        notices.push(Notice {
            occasion: news.occasion,
            at: news.at,
            record: news.record.clone(),
            delivery: news.delivery(recent.get(..position).unwrap_or_default(), history),
        });
    }
    (notices, None)
}

/// What this cluster has itself seen lately, oldest first.
fn recent_news<'a>(history: &'a History, wanted: &[Occasion], now: Timestamp) -> Vec<News<'a>> {
    let mut recent = Vec::new();
    for record in history.records() {
        if record.spec.source != Source::Observed || record.spec.origin.is_some() {
            continue;
        }
        for &occasion in wanted {
            if let Some(at) = occasion.time(record)
                && now.duration_since(at) < NEWS_FOR
            {
                recent.push(News {
                    at,
                    occasion,
                    record,
                });
            }
        }
    }
    recent.sort_by_key(|news| (news.at, news.occasion, news.record.id()));
    recent
}

impl News<'_> {
    fn is_sent(&self) -> bool {
        self.record
            .spec
            .notified
            .iter()
            .any(|sent| sent == self.occasion.name())
    }

    /// An outage, or an edit that many workloads read, must not flood the channel.
    fn delivery(&self, earlier: &[Self], history: &History) -> Delivery {
        let alike_within = |seconds| {
            earlier
                .iter()
                .rev()
                .take_while(move |other| self.at.duration_since(other.at).as_secs() < seconds)
                .filter(|other| other.occasion == self.occasion)
        };
        match self.occasion {
            Occasion::Failure => {
                let in_tenant = alike_within(60).filter(|other| {
                    history
                        .scopes()
                        .shares(&self.record.namespace, other.record)
                });
                match in_tenant.count().cmp(&MOST_FAILURES_A_MINUTE) {
                    Ordering::Less => Delivery::Own,
                    Ordering::Equal => Delivery::ForTheRest,
                    Ordering::Greater => Delivery::Silent,
                }
            }
            Occasion::Warning | Occasion::Override
                if alike_within(2).any(|other| is_same_edit(other.record, self.record)) =>
            {
                Delivery::Silent
            }
            _ => Delivery::Own,
        }
    }
}

/// One edit of a ConfigMap has a record for each workload that reads it.
fn is_same_edit(one: &Record, other: &Record) -> bool {
    let edited = edited_config_map(one);
    one.namespace == other.namespace && edited.is_some() && edited == edited_config_map(other)
}

fn edited_config_map(record: &Record) -> Option<&Text> {
    if record.trigger() != Some(Trigger::ConfigEdit) {
        return None;
    }
    record.spec.changes.first()?.config_map.as_ref()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::Symptom,
        testing::{Story, app},
    };

    #[test]
    fn past_five_failures_a_minute_in_one_tenant_one_notice_stands_for_the_rest() {
        let apps = || {
            (0..8)
                .map(|number| app().named(&format!("app-{number}")))
                .chain([app().within("red")])
        };
        let mut story = Story::new().ran(apps()).failed(
            Symptom::CrashLoop,
            apps().map(|app| app.env("MODE", "crash")),
        );
        let (failed, after) = (story.now, |time: Timestamp, seconds| {
            time + SignedDuration::from_secs(seconds)
        });
        let deliveries = |history: &History, seconds| {
            due(history, &[Occasion::Failure], after(failed, seconds))
                .0
                .iter()
                .map(|notice| notice.delivery)
                .collect::<Vec<_>>()
        };
        assert_eq!(deliveries(story.history(), 1), []);
        assert_eq!(
            deliveries(story.history(), 5),
            [
                [Delivery::Own; 5].as_slice(),
                &[
                    Delivery::ForTheRest,
                    Delivery::Silent,
                    Delivery::Silent,
                    Delivery::Own
                ]
            ]
            .concat()
        );
        assert_eq!(deliveries(story.history(), 7200), []);
        for notice in due(story.history(), &[Occasion::Failure], after(failed, 5))
            .0
            .iter()
            .take(7)
        {
            let mut record = Record::clone(&notice.record);
            record.spec.notified = ["failure".into()].into();
            story.history().insert(record);
        }
        assert_eq!(
            deliveries(story.history(), 9),
            [Delivery::Silent, Delivery::Own]
        );
    }
}
