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
        let (records, mut sent) = (&self.cluster.records, 0);
        let result = records
            .commit_counting(writes, Sender::Leader, &mut sent)
            .await;
        let uid = workload.and_then(|workload| workload.meta.uid.as_ref());
        let other = self.cluster.cache.world().inventory.other(target).cloned();
        let client = &self.cluster.client;
        // The next try will not repeat a write that went through, so its Event cannot wait for the rest.
        for write in writes.iter().take(sent) {
            let name = &write.new.name;
            for (reason, message) in events_about(write).into_iter().chain(new_concern(write)) {
                match &other {
                    Some(other) => {
                        events::warn_of_other(client, other, reason, name, &message).await;
                    }
                    None => events::warn(client, target, uid, reason, name, &message).await,
                }
            }
        }
        result
    }
}

/// One Event tells of a change's first concern.
fn new_concern(Write { old, new }: &Write) -> Option<(&'static str, String)> {
    let concern = new.spec.concerns.first()?;
    let is_first = old.as_ref().is_none_or(|old| old.spec.concerns.is_empty());
    let (change, harm) = (new.title(), concern.sentence(&new.namespace));
    is_first.then(|| {
        (
            "ChangeConcern",
            format!("{change}: {harm}. See {}.", new.name),
        )
    })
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
