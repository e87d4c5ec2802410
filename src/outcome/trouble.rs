//! Something that is wrong with a workload's pods, and how much of the workload it affects.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::cause::Cause;
use crate::{
    api::{Change, Doubt, Elapsed, Outcome, OutcomeResult, Symptom, Text},
    time::Saturating,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Trouble {
    pub symptom: Symptom,
    pub detail: Text,
    pub pod: Option<Text>,
    pub container: Option<Text>,
    pub doubt: Option<Doubt>,
    pub since: Timestamp,
    /// When it is a failure, if it lasts. Without a time, only further crashes make it one.
    pub certain_at: Option<Timestamp>,
    /// Whether someone who undoes the change now has seen it fail. A pod that is merely slow has not failed.
    pub is_evident: bool,
    /// The container is running, and may yet be fine.
    pub is_running: bool,
    /// Its startup probe has not passed yet.
    pub is_starting: bool,
    pub after: SignedDuration,
    pub memory_limit: Option<Text>,
    pub spread: Spread,
}

/// How much of the workload is in trouble.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spread {
    pub(super) pods: usize,
    /// Those whose containers are going wrong, and those of them where that is more than a hiccup.
    pub(super) troubled: usize,
    pub(super) certain: usize,
    /// Those of the latter that had run through the soak, and so are no restart, scale-up or move.
    pub(super) certain_in_soak: usize,
    pub nodes: BTreeSet<Text>,
}

impl Spread {
    /// The node, if the trouble is on one alone.
    pub(super) fn only_node(&self) -> Option<&Text> {
        match self.nodes.len() {
            1 => self.nodes.first(),
            _ => None,
        }
    }

    fn is_half(&self, count: usize) -> bool {
        count > 0 && count * 2 >= self.pods
    }
}

impl Trouble {
    /// Trouble that is a failure once it has lasted for `wait`.
    pub(super) fn new(
        symptom: Symptom,
        detail: Text,
        since: Timestamp,
        wait: SignedDuration,
    ) -> Self {
        let is_evident = matches!(
            symptom,
            Symptom::ConfigError | Symptom::ImagePull | Symptom::QuotaExceeded
        );
        let certain_at = Some(since.plus(wait));
        Self {
            symptom,
            detail,
            pod: None,
            container: None,
            doubt: None,
            since,
            certain_at,
            is_evident,
            is_running: false,
            is_starting: false,
            after: SignedDuration::ZERO,
            memory_limit: None,
            spread: Spread::default(),
        }
    }

    /// It is the change's fault only if the change touched something that can be its cause.
    pub(super) fn caused_by(self, cause: Cause, changes: &[&Change]) -> Self {
        let is_touched = changes.iter().any(|change| cause.may_come_from(change));
        let doubt = if is_touched {
            cause.doubt
        } else {
            Some(Doubt::UnknownCause)
        };
        Self { doubt, ..self }
    }

    pub fn is_certain(&self, now: Timestamp) -> bool {
        self.certain_at.is_some_and(|at| at <= now)
    }

    /// Whether it undoes a success. A lost registry or a slow dependency, long after the rollout, does not.
    pub(super) fn overturns(&self) -> bool {
        matches!(
            self.symptom,
            Symptom::CrashLoop | Symptom::OutOfMemory | Symptom::ConfigError
        ) && self.spread.is_half(self.spread.certain_in_soak)
    }

    /// Whether the workload as a whole has failed, as opposed to one pod of many.
    pub fn is_outright(&self) -> bool {
        self.symptom.is_from_containers() && self.spread.is_half(self.spread.certain)
    }

    /// Whether the workload as a whole is visibly failing, if only just.
    pub fn is_widespread(&self) -> bool {
        self.is_outright() || (self.is_evident && self.affects_half())
    }

    /// Whether the containers of half of its pods are going wrong.
    pub fn affects_half(&self) -> bool {
        self.spread.is_half(self.spread.troubled)
    }

    pub fn outcome(&self, now: Timestamp) -> Outcome {
        Outcome {
            symptom: Some(self.symptom),
            detail: Some(self.detail.clone().into()),
            failed_after: Some(Elapsed::whole_seconds(self.after).into()),
            doubt: self.doubt,
            memory_limit: self.memory_limit.clone().map(Into::into),
            ..Outcome::new(OutcomeResult::Failed, now)
        }
    }
}
