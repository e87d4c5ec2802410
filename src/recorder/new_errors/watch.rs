//! The stages that the watch of one record's log goes through.

use jiff::Timestamp;

use super::{
    reads::containers_to_read,
    schedule::{Progress, Schedule},
};
use crate::{
    api::{LogSummary, OutcomeResult, Record, Text, Trigger},
    change::State,
    outcome::log::{Excerpt, Watched},
    recorder::{Live, Recording},
};

const MOST_UNJUDGED: usize = 3;

/// What has been read for one record.
#[derive(Clone, Debug, Default)]
pub struct LogWatch {
    pub record: Text,
    stage: Stage,
    pub containers: Vec<Text>,
    /// The pods with the change that are being read, or before that, the old pods that may have an open concern's errors.
    pub pods: Vec<Text>,
    /// What the old pods logged just before the change.
    pub before: Vec<Excerpt>,
    /// The changes since then that were replaced too soon to be judged, oldest first, with what each had logged.
    pub unjudged: Vec<(Text, Vec<Excerpt>)>,
    /// What pods have logged with the change.
    pub after: Vec<Excerpt>,
    pub progress: Progress,
    /// For the answer to the last request.
    pub is_waiting: bool,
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
        (self.stage, self.progress.reads) = (stage, 0);
    }

    pub fn read_until(&self) -> Timestamp {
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

    pub fn is_of_old_pods(&self) -> bool {
        matches!(self.stage, Stage::Before { .. })
    }

    pub fn cut_short(&self) -> Option<&Self> {
        match &self.stage {
            Stage::Before { cut_short } => cut_short.as_deref(),
            _ => None,
        }
    }
}

impl Recording<'_> {
    pub(super) fn schedule(&self) -> Schedule {
        Schedule::of(self.recorder.timing.soak)
    }

    /// Gives a new record its watch. This comes before its pods are weighed, which may end its soak at once.
    pub fn begin_log_watch(&mut self, live: &State) {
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
        self.memory.log_watch = Some(Box::new(LogWatch {
            record: latest.name.clone(),
            stage,
            containers: containers_to_read(live),
            ..LogWatch::default()
        }));
    }

    /// Takes in what has been read, and asks for the next read when it is due.
    pub fn watch_log(&mut self, live: &Live<'_>) {
        let Some(mut watch) = self.memory.log_watch.take() else {
            return;
        };
        if let Some(answer) = live.logged
            && watch.is_waiting
            && watch.progress.last_asked == Some(answer.asked_at)
        {
            watch.is_waiting = false;
            self.take_in(&mut watch, &answer.excerpts);
        }
        if self.go_on(&mut watch, live) {
            self.memory.log_watch = Some(watch);
        }
    }

    fn take_in(&mut self, watch: &mut LogWatch, excerpts: &[Excerpt]) {
        watch.progress.reads += 1;
        if let Stage::Before { cut_short } = &mut watch.stage {
            watch.before = excerpts.to_vec();
            let (suspected, mut telling) = (std::mem::take(&mut watch.pods), excerpts.to_vec());
            telling.retain(|excerpt| suspected.contains(&excerpt.stream.pod));
            self.follow_errors(&telling);
            if let Some(mut earlier) = cut_short.take() {
                earlier.progress.reads += u8::from(!excerpts.is_empty());
                earlier.after.extend_from_slice(excerpts);
                self.take_over(watch, *earlier);
            }
            return watch.enter(Stage::Soak {
                is_last_read: false,
            });
        }
        watch.after.extend_from_slice(excerpts);
        self.follow_errors(&watch.after);
        match watch.stage {
            Stage::Soak { is_last_read: true } => self.end_soak(watch, Watched::Wholly),
            Stage::Soak { .. } => drop(self.judge_log(watch, Watched::Partly)),
            _ => {}
        }
    }

    /// A change that ran too briefly to be judged must not make its errors the next one's usual ones.
    fn take_over(&mut self, watch: &mut LogWatch, earlier: LogWatch) {
        let record = self.draft.get(&earlier.record);
        let is_first = record.is_some_and(|record| record.trigger() == Some(Trigger::Created));
        if is_first || self.has_lasted(&earlier) || earlier.unjudged.len() >= MOST_UNJUDGED {
            self.judge_log(&earlier, Watched::Partly);
            watch.before = earlier.after;
        } else {
            (watch.before, watch.unjudged) = (earlier.before, earlier.unjudged);
            watch.unjudged.push((earlier.record, earlier.after));
        }
    }

    fn end_soak(&mut self, watch: &mut LogWatch, watched: Watched) {
        let summary = self.judge_log(watch, watched);
        (watch.before, watch.unjudged) = Default::default();
        watch.enter(Stage::Judged(summary));
    }

    /// Moves on to the stage that has something to wait for. Returns whether there is one.
    fn go_on(&mut self, watch: &mut LogWatch, live: &Live<'_>) -> bool {
        let Some(record) = self.draft.get(&watch.record).cloned() else {
            return false;
        };
        let is_pending = record.result() == OutcomeResult::Pending;
        // Its pods went before they could be read, or the reads have been waiting their turn.
        let is_overdue = record.result() == OutcomeResult::Succeeded
            && record.age(self.now) > self.schedule().length.saturating_mul(2);
        while !watch.is_waiting {
            match &watch.stage {
                Stage::Before { .. } => {
                    self.read_old_pods(watch, live, &record);
                    if !watch.is_waiting {
                        self.take_in(watch, &[]);
                    }
                }
                Stage::Soak { .. } if is_overdue => self.end_soak(watch, Watched::Partly),
                Stage::Soak { .. } => {
                    let is_last_read = self.read_in_soak(watch, live, &record);
                    watch.stage = Stage::Soak { is_last_read };
                    break;
                }
                Stage::Judged(_) if is_pending => break,
                Stage::Judged(summary) => {
                    let summary = Box::new(summary.clone());
                    self.draft
                        .update(&record.name, |spec| spec.log = Some(summary));
                    watch.enter(Stage::FollowUp);
                }
                Stage::FollowUp if !self.has_errors_to_follow() => return false,
                Stage::FollowUp => {
                    self.follow_up(watch, live, &record);
                    break;
                }
            }
        }
        true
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
