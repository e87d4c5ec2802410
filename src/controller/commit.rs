//! Sends the leader's writes, and then the Events that tell of them.

use super::Controller;
use crate::{
    api::{OutcomeResult, RollbackPhase, Target},
    cluster::{
        events,
        records::{Sender, WriteError},
    },
    history::Write,
    objects::Workload,
};

impl Controller {
    pub(super) async fn commit(
        &self,
        target: &Target,
        writes: &[Write],
        workload: Option<&Workload>,
    ) -> Result<(), WriteError> {
        self.cluster.records.commit(writes, Sender::Leader).await?;
        let uid = workload.and_then(|workload| workload.meta.uid.as_ref());
        for write in writes {
            for (reason, message) in events_about(write) {
                events::warn(
                    &self.cluster.client,
                    target,
                    uid,
                    reason,
                    &write.new.name,
                    &message,
                )
                .await;
            }
        }
        Ok(())
    }
}

/// The reason and the message of each Event that a write calls for.
fn events_about(Write { old, new }: &Write) -> Vec<(&'static str, String)> {
    let outcome = &new.spec.outcome;
    let detail = outcome.detail.as_deref().unwrap_or_default();
    let had_failed = old
        .as_ref()
        .is_some_and(|old| old.result() == OutcomeResult::Failed);
    let changed_rollback = match old {
        Some(old) if old.spec.rollback != new.spec.rollback => new.spec.rollback.as_ref(),
        _ => None,
    };

    if outcome.result == OutcomeResult::Failed && !had_failed {
        let message = format!("Recorded as {outcome} in {}. {detail}", new.name);
        let mut events = vec![("ChangeFailed", message)];
        if let Some(rollback) = changed_rollback
            && !rollback.has_acted()
        {
            events.push(("NotRolledBack", rollback.sentence()));
        }
        return events;
    }
    if outcome.result == OutcomeResult::Pending && !detail.is_empty() {
        return vec![("RolloutBlocked", detail.to_owned())];
    }
    let Some(rollback) = changed_rollback else {
        return Vec::new();
    };
    let reason = match rollback.phase {
        RollbackPhase::Started => return Vec::new(),
        RollbackPhase::Done => "RolledBack",
        _ => "NotRolledBack",
    };
    vec![(
        reason,
        format!("{} failed. {}", new.name, rollback.sentence()),
    )]
}
