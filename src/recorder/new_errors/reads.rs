//! Which pods and containers are read, and over what time.

use std::{collections::BTreeSet, ops::Range, sync::Arc};

use jiff::Timestamp;

use super::watch::LogWatch;
use crate::{
    api::{Record, Text},
    change::State,
    outcome::{
        Pod,
        log::{Excerpt, Stream},
    },
    recorder::{Live, Recording, observation::EARLY_POD},
    time::Saturating,
};

/// Of containers, in one read.
const MOST_STREAMS: usize = 4;
const MOST_PODS: usize = 2;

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

pub(super) fn containers_to_read(state: &State) -> Vec<Text> {
    let names = state.containers.iter().map(|(name, _)| name.clone());
    names.take(MOST_STREAMS).collect()
}

/// Those that have been ready for longest, so that each read is of the same ones.
fn choose<'a>(watch: &LogWatch, mut pods: Vec<&'a Pod>) -> Vec<&'a Pod> {
    pods.sort_by_key(|pod| (pod.ready_since().unwrap_or(Timestamp::MAX), pod.name()));
    pods.truncate((MOST_STREAMS / watch.containers.len().max(1)).min(MOST_PODS));
    pods
}

impl Recording<'_> {
    pub(super) fn read_old_pods(&mut self, watch: &mut LogWatch, live: &Live<'_>, record: &Record) {
        let changed_at = record.spec.changed_at;
        let is_old = |pod: &&Pod| pod.created().plus(EARLY_POD) < changed_at;
        let old = || live.pods().filter(is_old);
        // A canary's stable pods never had the errors, and so cannot show that they have ended.
        let suspected_since = self
            .with_open_errors()
            .map(|change| change.spec.changed_at)
            .min();
        let may_have_errors = |pod: &&Pod| {
            let started = pod.last_start().zip(suspected_since);
            started.is_some_and(|(started, since)| started.plus(EARLY_POD) >= since)
        };
        let suspected: Vec<_> = old().filter(may_have_errors).collect();
        watch.pods = suspected.iter().map(|pod| pod.name().clone()).collect();

        let lately = changed_at.minus(self.schedule().length);
        let (pods, from) = match watch.cut_short() {
            Some(earlier) => {
                let its = live.pods().filter(|pod| earlier.pods.contains(pod.name()));
                (its.collect(), earlier.read_until().max(lately))
            }
            None if suspected.is_empty() => (choose(watch, old().collect()), lately),
            None => (choose(watch, suspected), lately),
        };
        self.ask(watch, live, &pods, from..changed_at);
    }

    /// Returns whether it has asked for the soak's last read.
    pub(super) fn read_in_soak(
        &mut self,
        watch: &mut LogWatch,
        live: &Live<'_>,
        record: &Record,
    ) -> bool {
        let pods = choose(watch, self.ready_pods(live, record));
        let Some(first_ready) = pods.first().and_then(|pod| pod.ready_since()) else {
            return false;
        };
        watch.pods = pods.iter().map(|pod| pod.name().clone()).collect();
        let soak = self
            .schedule()
            .soak(first_ready.max(record.spec.changed_at));
        let due = watch.progress.next_in(&soak);
        if self.now < due {
            self.look_again(due);
            return false;
        }
        self.ask(
            watch,
            live,
            &pods,
            soak.start.max(watch.read_until())..self.now,
        );
        watch.progress.would_end(&soak, self.now)
    }

    pub(super) fn follow_up(&mut self, watch: &mut LogWatch, live: &Live<'_>, record: &Record) {
        let schedule = self.schedule();
        let Some(due) = watch.progress.next_follow_up(schedule) else {
            watch.after = Vec::new();
            return;
        };
        if self.now < due {
            return self.look_again(due);
        }
        let pods = choose(watch, self.ready_pods(live, record));
        let from = self
            .now
            .minus(schedule.follow_up())
            .max(record.spec.changed_at);
        self.ask(watch, live, &pods, from..self.now);
        // They are still warming up.
        if !watch.is_waiting && !pods.is_empty() {
            self.look_again(self.now.plus(schedule.follow_up()));
        }
    }

    /// The pods that are ready with the record's change.
    fn ready_pods<'b>(&self, live: &Live<'b>, record: &Record) -> Vec<&'b Pod> {
        let is_acted_on = live.snapshot.workload.progress.is_acted_on;
        let Some(current) = live.current().filter(|_| is_acted_on) else {
            return Vec::new();
        };
        let observation = self.observation(live, current, record);
        let ready: BTreeSet<_> = observation.ready().map(Pod::name).collect();
        current
            .pods()
            .filter(|pod| ready.contains(pod.name()))
            .collect()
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
            let warm = started.map_or(Timestamp::MAX, |at| at.plus(self.schedule().warm_up()));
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
        (watch.progress.last_asked, watch.is_waiting) = (Some(self.now), true);
        self.output.log_request = Some(LogRequest {
            asked_at: self.now,
            streams,
            is_open_ended: !watch.is_of_old_pods(),
            known: self.known_errors(watch),
            states: live.transition.states(),
        });
    }
}
