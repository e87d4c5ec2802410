//! The leader's look at one workload, through which [`crate::recorder::reconcile`] reaches the cluster.

use std::{ops::DerefMut, sync::Arc};

use super::Controller;
use crate::{
    api::{Record, Target, Text},
    change::Snapshot,
    cluster::{logs, pods::Pods, records::WriteError, restore},
    history::Write,
    outcome::signal::Measurement,
    recorder::{
        Driver, Input, Live, LogAnswer, LogRequest, LogSource, Output, Question, Recorder, Sample,
        Undo,
    },
};

pub struct Look<'a> {
    pub controller: &'a Controller,
    pub target: &'a Target,
    pub live: Live<'a>,
    pub pods: &'a Pods,
    pub samples: Option<&'a Arc<Vec<Sample>>>,
    pub measured: Option<&'a Arc<(Text, Measurement)>>,
    pub logged: Option<&'a Arc<LogAnswer>>,
}

impl Driver for Look<'_> {
    type Error = WriteError;

    fn recorder(&mut self) -> impl DerefMut<Target = Recorder> {
        self.controller.recorder.lock()
    }

    fn step(&mut self, input: Input<'_>) -> Output {
        self.controller.step(self.target, input)
    }

    fn latest_record(&self) -> Option<Arc<Record>> {
        let world = self.controller.cluster.cache.world();
        world.history.latest(self.target).cloned()
    }

    async fn old_revisions(&mut self) -> Result<Vec<(u32, Snapshot)>, WriteError> {
        let client = &self.controller.cluster.client;
        let versions = self.live.kept_versions();
        Ok(restore::old_revisions(client, self.live.snapshot, versions.iter()).await?)
    }

    fn ask_prometheus(&mut self, question: Question) {
        if let Some(signals) = self.controller.signals.clone() {
            signals.ask(self.target.clone(), question);
        }
    }

    fn sample_logs(&mut self, request: LogRequest) {
        let reader = self.controller.logs.clone();
        reader.ask(self.target.clone(), request);
    }

    async fn commit(&mut self, writes: &[Write]) -> Result<(), WriteError> {
        let workload = &self.live.snapshot.workload;
        self.controller
            .commit(self.target, writes, Some(workload))
            .await
    }

    fn acknowledge(&mut self) {
        self.pods.samples.acknowledge(self.target, self.samples);
        let logs = &self.controller.logs;
        logs.answers.acknowledge(self.target, self.logged);
        if let Some(signals) = &self.controller.signals {
            signals.answers.acknowledge(self.target, self.measured);
        }
    }

    fn enqueue(&mut self, other: Target) {
        self.controller.cluster.requests.enqueue(other);
    }

    async fn read_logs(&mut self, source: &LogSource) -> Box<[Text]> {
        let client = &self.controller.cluster.client;
        logs::read(client, &self.target.namespace, source).await
    }

    async fn roll_back(&mut self, undo: &Undo) -> Result<(), WriteError> {
        let versions = self.live.kept_versions();
        self.controller
            .roll_back(self.live.snapshot, &versions, undo)
            .await
    }

    async fn tidy_rollback(&mut self) -> Result<(), WriteError> {
        self.controller.tidy_rollback(self.live.snapshot).await
    }

    async fn keep_copies(&mut self, good: &Record, is_new: bool) {
        let copies = &self.controller.cluster.copies;
        let state = &self.live.transition.after;
        copies.keep(self.live.snapshot, state, good, is_new).await;
    }
}
