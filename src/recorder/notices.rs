//! What the team has yet to be told. It follows from the records, which say what has been sent.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::{OutcomeResult, Record, RollbackPhase, Source, Trigger},
    history::History,
    time::Saturating,
};

/// Long enough for the log lines and the author to reach the record.
const SETTLING: SignedDuration = SignedDuration::from_secs(3);
/// Anything older is no longer news, and so switching notices on sends no backlog.
pub const NEWS_FOR: SignedDuration = SignedDuration::from_hours(1);
const MOST_FAILURES_A_MINUTE: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Occasion {
    Warning,
    Hold,
    Override,
    Failure,
    Rollback,
}

impl Occasion {
    pub fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Hold => "hold",
            Self::Override => "override",
            Self::Failure => "failure",
            Self::Rollback => "rollback",
        }
    }

    /// When it happened to this record, if it has.
    fn time(self, record: &Record) -> Option<Timestamp> {
        let (spec, was_applied) = (&record.spec, record.result().was_applied());
        let was_risky = was_applied
            && spec
                .assessment
                .as_ref()
                .is_some_and(|it| it.verdict.is_risky());
        match self {
            Self::Warning => (was_risky && !record.is_overridden()).then_some(spec.changed_at),
            Self::Hold => (record.result() == OutcomeResult::Held).then_some(spec.changed_at),
            Self::Override => (was_applied && record.is_overridden()).then_some(spec.changed_at),
            Self::Failure => spec.outcome.at.filter(|_| record.symptom().is_some()),
            Self::Rollback => spec
                .rollback
                .as_ref()
                .filter(|it| it.phase != RollbackPhase::Started)
                .map(|it| it.at),
        }
    }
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

/// Oldest first, and when time alone will next make one due.
pub fn due(
    history: &History,
    wanted: &[Occasion],
    now: Timestamp,
) -> (Vec<Notice>, Option<Timestamp>) {
    let mut recent = Vec::new();
    for record in history
        .records()
        .filter(|it| it.spec.source == Source::Observed && it.spec.origin.is_none())
    {
        let times = wanted
            .iter()
            .filter_map(|occasion| Some((occasion.time(record)?, *occasion)));
        recent.extend(
            times
                .filter(|(at, _)| now.duration_since(*at) < NEWS_FOR)
                .map(|(at, occasion)| (at, occasion, record)),
        );
    }
    recent.sort_by_key(|(at, occasion, record)| (*at, *occasion, record.id()));
    let (mut notices, mut next) = (Vec::new(), None);
    for (position, &(at, occasion, record)) in recent.iter().enumerate() {
        if record
            .spec
            .notified
            .iter()
            .any(|sent| sent == occasion.name())
        {
            continue;
        }
        if now < at.plus(SETTLING) {
            next = next.or(Some(at.plus(SETTLING)));
            continue;
        }
        let within = |seconds| {
            let earlier = recent
                .iter()
                .take(position)
                .rev()
                .take_while(move |(then, ..)| at.duration_since(*then).as_secs() < seconds);
            earlier
                .filter(move |(_, other, _)| *other == occasion)
                .map(|(.., it)| it)
        };
        let rank = if occasion == Occasion::Failure {
            within(60)
                .filter(|it| history.scopes().shares(&record.namespace, it))
                .count()
        } else {
            0
        };
        let delivery = match rank.cmp(&MOST_FAILURES_A_MINUTE) {
            _ if matches!(occasion, Occasion::Warning | Occasion::Override)
                && within(2).any(|it| is_same_edit(it, record)) =>
            {
                Delivery::Silent
            }
            std::cmp::Ordering::Less => Delivery::Own,
            std::cmp::Ordering::Equal => Delivery::ForTheRest,
            std::cmp::Ordering::Greater => Delivery::Silent,
        };
        notices.push(Notice {
            occasion,
            at,
            record: record.clone(),
            delivery,
        });
    }
    (notices, next)
}

/// One edit of a ConfigMap has a record for each workload that reads it.
fn is_same_edit(one: &Record, other: &Record) -> bool {
    let edited = |it: &Record| {
        it.spec
            .changes
            .first()
            .filter(|_| it.trigger() == Some(Trigger::ConfigEdit))?
            .config_map
            .clone()
    };
    one.namespace == other.namespace && edited(one).is_some() && edited(one) == edited(other)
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
        let voices = |history: &History, seconds| {
            due(history, &[Occasion::Failure], after(failed, seconds))
                .0
                .iter()
                .map(|it| it.delivery)
                .collect::<Vec<_>>()
        };
        assert_eq!(voices(story.history(), 1), []);
        assert_eq!(
            voices(story.history(), 5),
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
        assert_eq!(voices(story.history(), 7200), []);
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
            voices(story.history(), 9),
            [Delivery::Silent, Delivery::Own]
        );
    }
}
