//! When the logs of healthy pods are read, and of which pods. A rollout gets a few reads, and a workload at rest none.
//!
//! ```text
//! the change    a pod is ready    warmed up                 the soak ends
//! -----o-------------+---------------+----o----o----o----o----o+------o------------o------->
//!  the old pods                           the new pods            only while a concern is open
//! ```
//!
//! No outcome waits for a read. The soak's last one is asked for a little early, and counts whenever it arrives.

use std::{ops::Range, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use super::{Recording, live::Live, observation::EARLY_POD};
use crate::{
    api::{LogSummary, OutcomeResult, Record, Text, Trigger},
    change::State,
    outcome::{
        Pod,
        log::{Excerpt, Stream, Watched},
    },
    time::Saturating,
};

const READS_IN_SOAK: i32 = 5;
/// A soak begins again when its pods are replaced, and gets only so many more reads for that.
const MOST_READS_IN_SOAK: u8 = 7;
const MOST_FOLLOW_UPS: u8 = 6;
/// Of containers, in one read.
const MOST_STREAMS: usize = 4;
const MOST_PODS: usize = 2;
/// However short the soak, nothing less can show that errors last.
const SHORTEST_WATCH: SignedDuration = SignedDuration::from_secs(30);
const LONGEST_WARM_UP: SignedDuration = SignedDuration::from_mins(1);
const HEAD_START: SignedDuration = SignedDuration::from_secs(5);

/// One read of a few containers' logs.
#[derive(Clone, Debug)]
pub struct LogRequest {
    /// Tells it from the workload's other requests.
    pub asked_at: Timestamp,
    pub streams: Vec<Stream>,
    /// Their spans go on until they are read. After a wait, a busy log's last lines would all be later than the request.
    pub is_open_ended: bool,
    /// The patterns of the errors that are not new.
    pub known: Vec<u16>,
    /// The states that the pods may have been started in. Their secrets must be taken out of the lines.
    pub states: Vec<Arc<State>>,
}

#[derive(Debug)]
pub struct LogAnswer {
    pub asked_at: Timestamp,
    /// Of the streams that could be read.
    pub excerpts: Vec<Excerpt>,
}

/// What has been read for one record.
#[derive(Clone, Debug, Default)]
pub(super) struct LogWatch {
    pub record: Text,
    stage: Stage,
    pub containers: Vec<Text>,
    /// The pods with the change that are being read.
    pods: Vec<Text>,
    /// What the old pods logged just before the change.
    pub before: Vec<Excerpt>,
    /// What pods have logged with the change.
    pub after: Vec<Excerpt>,
    /// How many reads have been answered in this stage.
    pub reads: u8,
    last_asked: Option<Timestamp>,
    is_waiting: bool,
}

#[derive(Clone, Debug, Default)]
enum Stage {
    /// The old pods are read before they go. That is also the last read for a change whose soak this one cut short.
    Before {
        cut_short: Option<Box<LogWatch>>,
    },
    Soak {
        is_last_read: bool,
    },
    /// The summary waits for the outcome, so that one write has both.
    Judged(LogSummary),
    #[default]
    FollowUp,
}

impl LogWatch {
    fn enter(&mut self, stage: Stage) {
        (self.stage, self.reads) = (stage, 0);
    }

    fn read_until(&self) -> Timestamp {
        let ends = self.after.iter().map(|excerpt| excerpt.stream.span.end);
        ends.max().unwrap_or(Timestamp::MIN)
    }

    /// The watch that a new change leaves unfinished, if any pod had been chosen for it.
    fn unfinished(self: Box<Self>) -> Option<Box<Self>> {
        match self.stage {
            Stage::Before { cut_short } => cut_short,
            Stage::Soak { .. } if !self.pods.is_empty() => Some(self),
            _ => None,
        }
    }

    fn choose_pods<'a>(&self, mut pods: Vec<&'a Pod>) -> Vec<&'a Pod> {
        pods.sort_by_key(|pod| (pod.ready_since().unwrap_or(Timestamp::MAX), pod.name()));
        pods.truncate((MOST_STREAMS / self.containers.len().max(1)).min(MOST_PODS));
        pods
    }
}

impl Recording<'_> {
    /// How long a change's log is watched for.
    pub(super) fn watch_length(&self) -> SignedDuration {
        self.recorder.timing.soak.max(SHORTEST_WATCH)
    }

    fn warm_up(&self) -> SignedDuration {
        (self.watch_length() / 5).min(LONGEST_WARM_UP)
    }

    /// Gives a new record its watch. This comes before its pods are weighed, which may end its soak at once.
    pub(super) fn begin_log_watch(&mut self, state: &State) {
        let Some(latest) = self.latest().filter(|_| self.recorder.reads_logs) else {
            return;
        };
        let is_another = |watch: &mut Box<LogWatch>| watch.record != latest.name;
        let replaced = self.memory.log_watch.take_if(is_another);
        if self.memory.log_watch.is_some() {
            return;
        }
        let stage = if awaits_log(&latest) {
            let cut_short = replaced.and_then(LogWatch::unfinished);
            Stage::Before { cut_short }
        } else if self.has_errors_to_follow() {
            Stage::FollowUp
        } else {
            return;
        };
        let containers = state.containers.iter().map(|(name, _)| name.clone());
        self.memory.log_watch = Some(Box::new(LogWatch {
            record: latest.name.clone(),
            stage,
            containers: containers.take(MOST_STREAMS).collect(),
            ..LogWatch::default()
        }));
    }

    /// Takes in what has been read, and asks for the next read when it is due.
    pub(super) fn watch_log(&mut self, live: &Live<'_>) {
        let Some(mut watch) = self.memory.log_watch.take() else {
            return;
        };
        if let Some(answer) = live.logged
            && watch.is_waiting
            && watch.last_asked == Some(answer.asked_at)
        {
            watch.is_waiting = false;
            self.take_in(&mut watch, &answer.excerpts);
        }
        if watch.is_waiting || self.go_on(&mut watch, live) {
            self.memory.log_watch = Some(watch);
        }
    }

    fn take_in(&mut self, watch: &mut LogWatch, excerpts: &[Excerpt]) {
        watch.reads += 1;
        if let Stage::Before { cut_short } = &mut watch.stage {
            self.follow_errors(excerpts);
            watch.before = excerpts.to_vec();
            if let Some(mut earlier) = cut_short.take() {
                earlier.reads += u8::from(!excerpts.is_empty());
                earlier.after.extend_from_slice(excerpts);
                self.judge_log(&earlier, Watched::Partly);
                watch.before = earlier.after;
            }
            return watch.enter(Stage::Soak {
                is_last_read: false,
            });
        }
        watch.after.extend_from_slice(excerpts);
        self.follow_errors(&watch.after);
        match watch.stage {
            Stage::Soak { is_last_read: true } => {
                let summary = self.judge_log(watch, Watched::Wholly);
                watch.before = Vec::new();
                watch.enter(Stage::Judged(summary));
            }
            Stage::Soak { .. } => drop(self.judge_log(watch, Watched::Partly)),
            _ => {}
        }
    }

    /// Returns whether the watch is still needed.
    fn go_on(&mut self, watch: &mut LogWatch, live: &Live<'_>) -> bool {
        let Some(record) = self.draft.get(&watch.record).cloned() else {
            return false;
        };
        let is_pending = record.result() == OutcomeResult::Pending;
        match &watch.stage {
            Stage::Before { .. } => {
                self.read_old_pods(watch, live, &record);
                watch.is_waiting || self.go_on(watch, live)
            }
            // Its pods were gone before they could be read, and any that come now are too late to speak for it.
            Stage::Soak { .. } if !is_pending && record.age(self.now) > self.watch_length() * 2 => {
                false
            }
            Stage::Soak { .. } => {
                self.read_in_soak(watch, live, &record);
                true
            }
            Stage::Judged(_) if is_pending => true,
            Stage::Judged(summary) => {
                let summary = Box::new(summary.clone());
                self.draft
                    .update(&record.name, |spec| spec.log = Some(summary));
                watch.enter(Stage::FollowUp);
                self.go_on(watch, live)
            }
            Stage::FollowUp if !self.has_errors_to_follow() => false,
            Stage::FollowUp => {
                self.follow_up(watch, live, &record);
                true
            }
        }
    }

    fn read_old_pods(&mut self, watch: &mut LogWatch, live: &Live<'_>, record: &Record) {
        let changed_at = record.spec.changed_at;
        let (pods, from) = if let Stage::Before {
            cut_short: Some(earlier),
        } = &watch.stage
        {
            let its = live.pods().filter(|pod| earlier.pods.contains(pod.name()));
            (its.collect(), earlier.read_until())
        } else {
            let is_old = |pod: &&Pod| pod.created().plus(EARLY_POD) < changed_at;
            let old = live.pods().filter(is_old).collect();
            (
                watch.choose_pods(old),
                changed_at.minus(self.watch_length()),
            )
        };
        self.ask(watch, live, &pods, from..changed_at);
        if !watch.is_waiting {
            self.take_in(watch, &[]);
        }
    }

    fn read_in_soak(&mut self, watch: &mut LogWatch, live: &Live<'_>, record: &Record) {
        let pods = watch.choose_pods(self.ready_pods(live, record));
        let Some(first_ready) = pods.first().and_then(|pod| pod.ready_since()) else {
            return;
        };
        watch.pods = pods.iter().map(|pod| pod.name().clone()).collect();
        let began = first_ready.max(record.spec.changed_at);
        let start = began.plus(self.warm_up());
        let end = began.plus(self.watch_length()).minus(HEAD_START);
        let step = end.duration_since(start) / READS_IN_SOAK;

        let next = start.max(watch.last_asked.unwrap_or(start)).plus(step);
        // One read of a busy log shows only a moment, so even a watch that began late has two.
        let may_end = watch.reads > 0;
        let due = match next.plus(step / 2) {
            later if later > end && may_end && watch.read_until() < end => end,
            _ => next,
        };
        if self.now < due {
            return self.look_again(due);
        }
        self.ask(watch, live, &pods, start.max(watch.read_until())..self.now);
        watch.stage = Stage::Soak {
            is_last_read: (may_end && self.now >= end) || watch.reads + 1 >= MOST_READS_IN_SOAK,
        };
    }

    /// Each pause is twice as long as the one before.
    fn follow_up(&mut self, watch: &mut LogWatch, live: &Live<'_>, record: &Record) {
        if watch.reads >= MOST_FOLLOW_UPS {
            watch.after = Vec::new();
            return;
        }
        let length = self.watch_length() / 2;
        let pause = length.saturating_mul(1 << watch.reads);
        let due = watch.last_asked.map_or(self.now, |at| at.plus(pause));
        if self.now < due {
            return self.look_again(due);
        }
        let pods = watch.choose_pods(self.ready_pods(live, record));
        let from = self.now.minus(length).max(record.spec.changed_at);
        self.ask(watch, live, &pods, from..self.now);
        if !watch.is_waiting && !pods.is_empty() {
            self.look_again(self.now.plus(length));
        }
    }

    /// The pods that are ready with the record's change.
    fn ready_pods<'b>(&self, live: &Live<'b>, record: &Record) -> Vec<&'b Pod> {
        let is_acted_on = live.snapshot.workload.progress.is_acted_on;
        let Some(current) = live.current().filter(|_| is_acted_on) else {
            return Vec::new();
        };
        let observation = self.observation(live, current, record);
        let is_ready = |pod: &&Pod| observation.ready().any(|ready| ready.name() == pod.name());
        current.pods().filter(is_ready).collect()
    }

    /// Asks for what the pods logged in the span, once each had warmed up, if that leaves anything.
    fn ask(
        &mut self,
        watch: &mut LogWatch,
        live: &Live<'_>,
        pods: &[&Pod],
        span: Range<Timestamp>,
    ) {
        let mut streams = Vec::new();
        for pod in pods {
            let started = pod.ready_since().or(pod.last_start());
            let warm = started.map_or(Timestamp::MAX, |at| at.plus(self.warm_up()));
            let span = span.start.max(warm)..span.end;
            let wanted = watch.containers.iter().filter(|_| !span.is_empty());
            streams.extend(wanted.map(|container| Stream {
                pod: pod.name().clone(),
                container: container.clone(),
                span: span.clone(),
            }));
        }
        if streams.is_empty() {
            return;
        }
        (watch.last_asked, watch.is_waiting) = (Some(self.now), true);
        self.output.log_request = Some(LogRequest {
            asked_at: self.now,
            streams,
            is_open_ended: span.end == self.now,
            known: self.known_errors(watch),
            states: live.transition.states(),
        });
    }
}

/// Whether the record is of a change that is in its soak, and whose log has not been judged.
fn awaits_log(record: &Record) -> bool {
    let is_change = matches!(
        record.trigger(),
        Some(Trigger::Created | Trigger::Updated | Trigger::ConfigEdit)
    );
    is_change && record.result() == OutcomeResult::Pending && record.spec.log.is_none()
}
