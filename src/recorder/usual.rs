//! What is usual for a workload is no symptom: a worker's exits, or a slow start.

use std::sync::Arc;

use jiff::SignedDuration;

use super::{
    Recording,
    live::{Live, Revision},
};
use crate::{
    api::{Change, Elapsed, Record, Text, Trigger, Usage},
    change::State,
    model::{Field, Probe, ProbeTiming},
    outcome::Pod,
};

/// A container that ran this long and then exited with status 0 is in no loop, whatever it did before.
const LONG_RUN: SignedDuration = SignedDuration::from_mins(5);
/// One that exits sooner has had no time to do any work.
const SHORT_RUN: SignedDuration = SignedDuration::from_secs(10);
/// A run or a start that differs from the remembered one by this factor is unusual.
const TOLERANCE: i32 = 3;
const GOOD_STATES_READ: usize = 3;

impl Recording<'_> {
    /// The workload's revisions, with each container that has exited as usual taken to have run on.
    ///
    /// There are none if no container has.
    pub(super) fn without_usual_exits(&mut self, live: &Live<'_>) -> Option<Vec<Revision>> {
        if live.pods().all(|pod| pod.clean_exits().next().is_none()) {
            return None;
        }
        let (record, current) = (self.latest()?, live.current()?);
        let seen = &mut self.memory.pods;
        seen.usual_exits
            .retain(|exits| live.pods().any(|pod| exits.are_of(pod)));
        let has_been_ready = seen.was_ready || record.passed_soak();

        let mut revisions = live.revisions.to_vec();
        for revision in &mut revisions {
            let is_current = revision.version == current.version;
            for pod in &mut revision.pods {
                for (container, ran) in self.usual_exits(pod, &record, &live.transition.after) {
                    if is_current {
                        self.memory.pods.note_usual_exit(pod, &container, ran);
                    }
                    Arc::make_mut(pod).forget_exit(&container, has_been_ready || !is_current);
                }
            }
        }
        Some(revisions)
    }

    /// The pod's containers whose last exit was a usual one, and how long each had run.
    fn usual_exits(
        &self,
        pod: &Pod,
        record: &Record,
        state: &State,
    ) -> Vec<(Text, SignedDuration)> {
        let exits = pod
            .clean_exits()
            .map(|(container, ran)| (container.clone(), ran));
        exits
            .filter(|(container, ran)| self.is_usual_run(*ran, record, state, container))
            .collect()
    }

    fn is_usual_run(
        &self,
        ran: SignedDuration,
        record: &Record,
        state: &State,
        container: &Text,
    ) -> bool {
        // A workload that has not been changed has no earlier pods to be compared with.
        let is_first_state = matches!(
            record.trigger(),
            Some(Trigger::Created | Trigger::Found | Trigger::Restarted)
        );
        let has_new_deadline = !record.passed_soak()
            && record
                .spec
                .changes
                .iter()
                .chain(record.untested())
                .any(moves_deadline);
        let remembered =
            self.remembered(|usage| usage.exits_after.filter(|_| usage.container == *container));
        match remembered {
            Some(usual) if !has_new_deadline => ran.saturating_mul(TOLERANCE) >= usual,
            _ if looks_killed(ran, state, container) => false,
            _ => ran >= if is_first_state { SHORT_RUN } else { LONG_RUN },
        }
    }

    /// Whether the workload's containers are known to exit by themselves.
    pub(super) fn exits_as_usual(&self) -> bool {
        self.remembered(|usage| usage.exits_after).is_some()
    }

    /// How long a pod may take to start before that says anything: until its probes give up, and far longer than usual.
    pub(super) fn least_patience(&self, state: &State) -> SignedDuration {
        let usual = self.remembered(|usage| usage.startup).unwrap_or_default();
        state
            .startup_allowance()
            .max(usual.saturating_mul(TOLERANCE))
    }

    /// The longest such time in the newest good state that has one.
    fn remembered(&self, time: impl Fn(&Usage) -> Option<Elapsed>) -> Option<SignedDuration> {
        let good = self.draft.rollouts().filter(|record| record.ran_well());
        good.take(GOOD_STATES_READ).find_map(|record| {
            record
                .spec
                .usage
                .iter()
                .filter_map(&time)
                .map(|time| time.0)
                .max()
        })
    }
}

/// A server that a probe gives up on stops with status 0 too, within the probe's last period.
fn looks_killed(ran: SignedDuration, state: &State, container: &Text) -> bool {
    let Some((probe, deadline)) = state.deadline(Some(container)) else {
        return false;
    };
    let period = state
        .probe(Some(container), probe, ProbeTiming::Period)
        .unwrap_or_default();
    (deadline.as_secs() - period..=deadline.as_secs() + 1).contains(&ran.as_secs())
}

fn moves_deadline(change: &Change) -> bool {
    matches!(
        change.setting.field(),
        Field::Probe(Probe::Liveness | Probe::Startup)
    )
}
