//! The model's operator. It runs the real [`reconcile`], and may be lost between any two of its writes.

use std::{ops::DerefMut, sync::Arc};

use futures::FutureExt;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value as Json;

use super::{Cluster, TIMING, workloads::Version};
use crate::{
    api::{Kind, Record, Target, Text, names},
    change::Snapshot,
    history::{Mode, Write},
    objects::{ConfigMap, Edits, Object, Quantity},
    recorder::{
        Driver, Input, Live, LogRequest, LogSource, Output, Question, Recorder, Refusal, Revision,
        Sample, StandIn, Undo, reconcile,
    },
    rollback::{Requester, RollbackPlan, Sources},
    testing::object,
};

const SECOND: SignedDuration = SignedDuration::from_secs(1);

struct LeaderLost;

impl Cluster {
    /// Gathers what the watches would show of the workload, and reconciles it.
    pub(super) fn look(&mut self, target: &Target) {
        if !target.kind.is_workload() {
            return self.look_at_other(target);
        }
        let inventory = &self.world.inventory;
        let recorded = self.leader.snapshot(target);
        let snapshot = Snapshot::take(
            inventory,
            inventory.workload(target).unwrap().clone(),
            recorded,
        );
        let transition = snapshot.transition_from(recorded);
        let revisions = self.revisions(target);
        let refusal = self.refusal(target);
        let stand_in = self
            .world
            .inventory
            .stand_in_of(target)
            .map(|workload| StandIn {
                workload: workload.clone(),
                revisions: self.revisions(&workload.target()),
            });
        let canary = self
            .canary
            .clone()
            .filter(|canary| canary.target == *target);
        let samples = self.samples(&revisions);
        let measured = self.measured.take();
        let logs = self.logs.as_mut();
        let logged = logs.and_then(|logs| logs.answers.remove(target));
        self.leader.reads_logs = self.has_logs || self.logs.is_some();
        let live = Live {
            snapshot: &snapshot,
            transition: &transition,
            revisions: &revisions,
            refusals: refusal.as_slice(),
            stand_in: stand_in.as_ref(),
            canary: canary.as_ref(),
            samples: &samples,
            measured: measured.as_ref(),
            logged: logged.as_ref(),
            earlier: None,
            is_at_record_cap: false,
        };

        self.due.insert(target.clone(), Timestamp::MAX);
        let mut look = Look {
            cluster: self,
            target,
            live,
            others: Vec::new(),
        };
        let result = reconcile(&mut look, live).now_or_never().unwrap();
        let others = look.others;
        match result {
            Ok(again) => self.look_by(target, again.unwrap_or(Timestamp::MAX)),
            Err(LeaderLost) => return self.fail_over(target),
        }
        for other in others {
            self.look(&other);
        }
    }

    /// Whether one of the workload's ConfigMaps has been written since the leader last looked.
    pub(super) fn has_unseen_edit(&self, target: &Target) -> bool {
        let Some(known) = self.leader.snapshot(target) else {
            return true;
        };
        known.config_maps.iter().any(|known| {
            let stored = self
                .world
                .inventory
                .config_map(&target.namespace, &known.meta.name);
            !Arc::ptr_eq(known, stored.unwrap())
        })
    }

    fn revisions(&self, target: &Target) -> Vec<Revision> {
        if target.kind == Kind::CronJob {
            return self.jobs.iter().map(|job| job.seen(self.now)).collect();
        }
        self.workloads[target]
            .iter()
            .map(|version| version.seen(self.now))
            .collect()
    }

    fn refusal(&self, target: &Target) -> Option<Refusal> {
        let message = self.faults.refusal?.into();
        let of = if target.kind == Kind::CronJob {
            let refused = self.jobs.last().filter(|job| job.pod.is_none())?;
            refused.version.name.clone()
        } else {
            target.name.clone()
        };
        Some(Refusal {
            of,
            at: self.now,
            message,
        })
    }

    fn samples(&self, revisions: &[Revision]) -> Vec<Sample> {
        let Some(memory) = self.working_set.and_then(Quantity::parse) else {
            return Vec::new();
        };
        let pods = revisions.iter().flat_map(|revision| &revision.pods);
        pods.map(|pod| Sample {
            pod: pod.name().clone(),
            container: "app".into(),
            memory,
        })
        .collect()
    }

    /// Newest first.
    fn old_revisions(&self, target: &Target) -> Vec<(u32, Snapshot)> {
        let read = |version: &Version| match object(&version.manifest) {
            Object::Workload(old) => (
                version.number,
                Snapshot::take(&self.world.inventory, old, None),
            ),
            other => panic!("{other}"),
        };
        self.workloads[target].iter().rev().map(read).collect()
    }

    fn look_by(&mut self, target: &Target, at: Timestamp) {
        let due = self.due.entry(target.clone()).or_insert(at);
        *due = at.min(*due);
    }

    /// Counts one write, if the leader lasts that long.
    fn spend_write(&mut self) -> Result<(), LeaderLost> {
        self.writes += 1;
        let is_lost = self.writes_left == Some(0);
        self.writes_left = self.writes_left.and_then(|left| left.checked_sub(1));
        if is_lost { Err(LeaderLost) } else { Ok(()) }
    }

    fn fail_over(&mut self, target: &Target) {
        let may_roll_back = self.leader.may_roll_back;
        let follower = std::mem::replace(&mut self.follower, Recorder::new(TIMING, self.now));
        self.leader = if self.has_follower {
            follower
        } else {
            Recorder::new(TIMING, self.now)
        };
        self.leader.may_roll_back = may_roll_back;
        self.due.clear();
        self.look(target);
    }
}

/// The leader's look at one workload, through which [`reconcile`] reaches the model.
struct Look<'a> {
    cluster: &'a mut Cluster,
    target: &'a Target,
    live: Live<'a>,
    /// The workloads to look at next.
    others: Vec<Target>,
}

impl Look<'_> {
    /// Sends a plan's writes in the order that the controller does.
    fn send(&mut self, plan: &RollbackPlan, failure: &Record) -> Result<(), LeaderLost> {
        let mut manifest = self.cluster.current(self.target).manifest.clone();
        manifest["metadata"]["annotations"][names::ROLLING_BACK] = failure.name.as_str().into();
        self.write_workload(&manifest)?;
        for write in &plan.config_maps {
            self.cluster.spend_write()?;
            let restored = write.stored.as_ref().unwrap().with(&write.edits);
            self.cluster
                .world
                .store(Object::ConfigMap(Arc::new(restored)));
        }
        // Pods start a little after the ConfigMaps are written.
        self.cluster.now += SECOND;
        plan.edit_workload(&mut manifest, failure.spec.outcome.at.unwrap());
        self.write_workload(&manifest)
    }

    fn write_workload(&mut self, manifest: &Json) -> Result<(), LeaderLost> {
        self.cluster.spend_write()?;
        self.cluster.store(manifest.clone());
        self.cluster.control(self.target);
        self.cluster
            .due
            .insert(self.target.clone(), self.cluster.now + SECOND);
        Ok(())
    }
}

impl Driver for Look<'_> {
    type Error = LeaderLost;

    fn recorder(&mut self) -> impl DerefMut<Target = Recorder> {
        &mut self.cluster.leader
    }

    fn step(&mut self, input: Input<'_>) -> Output {
        let cluster = &self.cluster;
        cluster
            .leader
            .step(&cluster.world, self.target, input, cluster.now)
    }

    fn latest_record(&self) -> Option<Arc<Record>> {
        self.cluster.world.history.latest(self.target).cloned()
    }

    async fn old_revisions(&mut self) -> Result<Vec<(u32, Snapshot)>, LeaderLost> {
        let mut earlier = self.cluster.old_revisions(self.target);
        earlier.truncate(self.live.kept().len());
        Ok(earlier)
    }

    fn ask_prometheus(&mut self, question: Question) {
        if let Some(answer) = self.cluster.prometheus.clone() {
            self.cluster.measured = Some((question.record, answer));
            self.cluster.look_by(self.target, self.cluster.now + SECOND);
        }
    }

    fn sample_logs(&mut self, request: LogRequest) {
        self.cluster.read_logs(self.target, &request);
        self.cluster.look_by(self.target, self.cluster.now + SECOND);
    }

    async fn commit(&mut self, writes: &[Write]) -> Result<(), LeaderLost> {
        for write in writes {
            self.cluster.spend_write()?;
            let history = &mut self.cluster.world.history;
            let stored = history.get(&self.target.namespace, &write.new.name);
            assert_eq!(
                stored.map(|record| &record.spec),
                write.old.as_ref().map(|record| &record.spec),
                "a write must follow what is stored"
            );
            history.insert(write.new.clone());
        }
        Ok(())
    }

    /// The model makes its samples afresh for each look. This is also when the follower sees what was written.
    fn acknowledge(&mut self) {
        let seen = (self.live.snapshot.clone(), &*self.live.transition.after);
        let Cluster {
            follower, world, ..
        } = self.cluster;
        follower.follow(&world.history, self.target, Some(seen));
    }

    fn enqueue(&mut self, other: Target) {
        self.others.push(other);
    }

    async fn read_logs(&mut self, _: &LogSource) -> Box<[Text]> {
        let last_words = self.cluster.program(self.target).last_words();
        [last_words.into()].into()
    }

    async fn roll_back(&mut self, undo: &Undo) -> Result<(), LeaderLost> {
        let sources = Sources {
            revisions: self.cluster.old_revisions(self.target),
            copies: self.cluster.copies.values().cloned().collect(),
        };
        let plan = RollbackPlan::new(
            self.live.snapshot,
            &undo.good,
            &sources,
            Requester::Operator,
        );
        let started = self.step(Input::Planned(undo, &plan, Mode::Enforce));
        self.commit(&started.writes).await?;
        if !started.starts_rollback {
            return Ok(());
        }
        self.send(&plan, &undo.failure)?;
        let ended = self.step(Input::RolledBack(&undo.failure.name, None));
        self.commit(&ended.writes).await?;
        let program = self.cluster.program(self.target);
        self.cluster.rolled_back_to.push(program);
        Ok(())
    }

    async fn tidy_rollback(&mut self) -> Result<(), LeaderLost> {
        Ok(())
    }

    async fn keep_copies(&mut self, good: &Record, _: bool) {
        for (name, digest) in &good.rollout().unwrap().after.config_maps {
            let mut copy = self
                .live
                .transition
                .after
                .config_map(name)
                .unwrap()
                .with(&Edits::new());
            copy.meta.name = ConfigMap::copy_name(&copy.meta.name, *digest);
            self.cluster
                .copies
                .insert(copy.meta.name.clone(), Arc::new(copy));
        }
    }
}
