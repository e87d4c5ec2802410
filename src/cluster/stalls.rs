//! The chores that have failed, and when each may be tried again.
//!
//! A chore that panicked waits until its object changes. One whose write failed waits twice as long each time. Whoever
//! still wants a chore done keeps asking about it, so one that nobody asks about is no longer needed, and is forgotten.

use std::{
    collections::BTreeMap,
    mem::discriminant,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use super::chore::{Chore, ObjectName, Work};
use crate::panics::Panicked;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// Recording should resume within seconds of the API server.
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
const LONGEST_PAUSE_IF_REFUSED: Duration = Duration::from_mins(1);
/// How often a chore that is still wanted is asked about, at the least.
const ASK_EVERY: Duration = Duration::from_secs(10);
const FORGOTTEN_AFTER: Duration = Duration::from_secs(30);
/// For a panic in work that nobody comes back to. The API server keeps its Event for as long.
const SHOWN_FOR: Duration = Duration::from_hours(1);
/// Of each kind of work, so that a flood of one kind hides no other.
const MOST_REPORTED: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setback {
    Panic(Panicked),
    /// The API server will probably give the same answer next time. This is its reason, masked.
    Refusal(String),
    /// The failure will pass, as with a conflict or an API server that is away.
    Passing(String),
}

/// A chore was not done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stalled {
    pub ask_again: Duration,
    /// Only a change to its object will help.
    pub is_set_aside: bool,
}

#[derive(Debug)]
struct Stall {
    setback: Setback,
    version: u64,
    pause: Duration,
    failed_at: Instant,
    asked_at: Instant,
}

impl Stall {
    fn waiting(&self, now: Instant) -> Stalled {
        let is_set_aside = matches!(self.setback, Setback::Panic(_));
        let left = (self.failed_at + self.pause).saturating_duration_since(now);
        Stalled {
            ask_again: if is_set_aside {
                ASK_EVERY
            } else {
                left.min(ASK_EVERY)
            },
            is_set_aside,
        }
    }

    fn is_forgotten(&self, work: Work, now: Instant) -> bool {
        let unasked = now.saturating_duration_since(self.asked_at);
        match (work, &self.setback) {
            // Its watch says when it changes or goes.
            (Work::Reading, _) => false,
            (Work::Notes | Work::Alert | Work::Document, Setback::Panic(_)) => unasked > SHOWN_FOR,
            _ => unasked > FORGOTTEN_AFTER,
        }
    }
}

/// One line for `doctor`, which may be of another release than the operator.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StallReport {
    pub object: String,
    pub could_not: String,
    pub reason: String,
    pub is_set_aside: bool,
}

#[derive(Debug, Default)]
pub struct Stalls(BTreeMap<(Work, ObjectName), Stall>);

fn key(chore: &Chore) -> (Work, ObjectName) {
    (chore.work, chore.object.clone())
}

impl Stalls {
    /// Whether the chore may be tried now.
    pub fn ask(&mut self, chore: &Chore, now: Instant) -> Result<(), Stalled> {
        let Some(stall) = self.0.get_mut(&key(chore)) else {
            return Ok(());
        };
        stall.asked_at = now;
        let waiting = stall.waiting(now);
        if stall.version != chore.version || waiting.ask_again.is_zero() {
            Ok(())
        } else {
            Err(waiting)
        }
    }

    pub fn has_failed(&self, chore: &Chore) -> bool {
        self.0.contains_key(&key(chore))
    }

    /// Also returns whether this is news, and not the last failure over again.
    pub fn fail(&mut self, chore: &Chore, setback: Setback, now: Instant) -> (Stalled, bool) {
        let last = self.0.get(&key(chore));
        let is_news = last.is_none_or(|last| discriminant(&last.setback) != discriminant(&setback));
        let longest = if matches!(setback, Setback::Refusal(_)) {
            LONGEST_PAUSE_IF_REFUSED
        } else {
            LONGEST_PAUSE
        };
        let pause = last.map_or(FIRST_PAUSE, |last| (last.pause * 2).min(longest));
        let stall = Stall {
            setback,
            version: chore.version,
            pause,
            failed_at: now,
            asked_at: now,
        };
        let waiting = stall.waiting(now);
        self.0.insert(key(chore), stall);
        (waiting, is_news)
    }

    pub fn clear(&mut self, chore: &Chore) {
        self.0.remove(&key(chore));
    }

    /// The watch of this kind has stopped, and so can no longer say when one of its objects changes.
    pub fn clear_reading(&mut self, kind: &str) {
        self.0
            .retain(|(work, object), _| *work != Work::Reading || object.kind != kind);
    }

    pub fn forget_unwanted(&mut self, now: Instant) {
        self.0
            .retain(|(work, _), stall| !stall.is_forgotten(*work, now));
    }

    pub fn setbacks(&self) -> impl Iterator<Item = (Work, &Setback)> {
        self.0
            .iter()
            .map(|((work, _), stall)| (*work, &stall.setback))
    }

    /// What needs a person, which a passing failure does not.
    pub fn reports(&self) -> Vec<StallReport> {
        let mut reports = Vec::new();
        let mut counts = BTreeMap::<Work, usize>::new();
        for ((work, object), stall) in &self.0 {
            let (reason, is_set_aside) = match &stall.setback {
                Setback::Panic(panicked) => (panicked.to_string(), true),
                Setback::Refusal(reason) => (reason.clone(), false),
                Setback::Passing(_) => continue,
            };
            let count = counts.entry(*work).or_default();
            *count += 1;
            if *count <= MOST_REPORTED {
                reports.push(StallReport {
                    object: object.to_string(),
                    could_not: work.phrase().into(),
                    reason,
                    is_set_aside,
                });
            }
        }
        reports
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::{Kind, Target};

    fn chore(work: Work, name: &str) -> Chore {
        Chore::on_target(work, &Target::new(Kind::Deployment, "prod", name))
    }

    fn refusal() -> Setback {
        Setback::Refusal("a policy".into())
    }

    fn panic() -> Setback {
        Setback::Panic(crate::panics::catch(|| panic!()).unwrap_err())
    }

    /// The milliseconds between tries of a chore that is asked about whenever it says, and how many failures were news.
    fn pauses(setback: &Setback, tries: usize) -> (Vec<u128>, usize) {
        let mut stalls = Stalls::default();
        let chore = chore(Work::Recording, "payments");
        let mut now = Instant::now();
        let (mut pauses, mut news) = (Vec::new(), 0);
        for _ in 0..tries {
            let failed_at = now;
            news += usize::from(stalls.fail(&chore, setback.clone(), now).1);
            while let Err(stalled) = stalls.ask(&chore, now) {
                now += stalled.ask_again;
                stalls.forget_unwanted(now);
            }
            pauses.push((now - failed_at).as_millis());
        }
        (pauses, news)
    }

    #[test]
    fn each_failure_doubles_the_pause_up_to_a_limit_and_only_the_first_is_news() {
        assert_eq!(
            pauses(&Setback::Passing("away".into()), 6),
            (vec![250, 500, 1000, 2000, 4000, 4000], 1)
        );
        let refused = vec![
            250, 500, 1000, 2000, 4000, 8000, 16_000, 32_000, 60_000, 60_000,
        ];
        assert_eq!(pauses(&refusal(), 10), (refused, 1));
    }

    #[test]
    fn a_failure_holds_up_no_other_object_and_no_other_work() {
        let (mut stalls, now) = (Stalls::default(), Instant::now());
        stalls.fail(&chore(Work::Annotation, "payments"), refusal(), now);
        assert!(
            !stalls
                .ask(&chore(Work::Annotation, "payments"), now)
                .unwrap_err()
                .is_set_aside
        );
        assert_eq!(stalls.ask(&chore(Work::Annotation, "search"), now), Ok(()));
        assert_eq!(stalls.ask(&chore(Work::Recording, "payments"), now), Ok(()));
    }

    #[test]
    fn after_a_panic_only_a_change_brings_another_try() {
        let mut stalls = Stalls::default();
        let chore = chore(Work::Recording, "payments");
        let now = Instant::now();
        stalls.fail(&chore, panic(), now);
        assert!(
            stalls
                .ask(&chore, now + Duration::from_hours(100))
                .unwrap_err()
                .is_set_aside
        );
        assert_eq!(stalls.ask(&chore.given("an edit"), now), Ok(()));
    }

    #[test]
    fn a_chore_is_reported_until_it_works_or_nobody_wants_it() {
        let (mut stalls, start) = (Stalls::default(), Instant::now());
        let [done, unwanted, wanted, away] =
            ["done", "unwanted", "wanted", "away"].map(|name| chore(Work::Copy, name));
        for chore in [&done, &unwanted, &wanted] {
            stalls.fail(chore, refusal(), start);
        }
        stalls.fail(&away, Setback::Passing("away".into()), start);
        stalls.fail(&chore(Work::Reading, "unread"), panic(), start);
        stalls.fail(&chore(Work::Alert, "alerted"), panic(), start);
        stalls.clear(&done);
        assert_eq!(stalls.ask(&wanted, start + Duration::from_secs(25)), Ok(()));
        let mut reported_after = |seconds| {
            stalls.forget_unwanted(start + Duration::from_secs(seconds));
            let names = stalls
                .reports()
                .into_iter()
                .map(|report| report.object.replace("Deployment prod/", ""));
            names.collect::<Vec<_>>().join(" ")
        };
        assert_eq!(reported_after(26), "unread alerted unwanted wanted");
        assert_eq!(reported_after(40), "unread alerted wanted");
        assert_eq!(reported_after(4000), "unread");
    }

    #[test]
    fn a_flood_of_one_kind_of_work_hides_no_other() {
        let (mut stalls, now) = (Stalls::default(), Instant::now());
        for number in 0..1000 {
            stalls.fail(&chore(Work::Pruning, &number.to_string()), refusal(), now);
        }
        stalls.fail(&chore(Work::NoticeMark, "payments"), refusal(), now);
        let reports = stalls.reports();
        assert_eq!(reports.len(), MOST_REPORTED + 1);
        assert_eq!(reports.last().unwrap().could_not, "mark its notice as sent");
    }
}
