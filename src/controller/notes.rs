//! Writes down what the gate did. Each replica writes its own notes, since no other knows of them.

use std::sync::Arc;

use super::Controller;
use crate::{
    api::Target,
    cluster::{
        events,
        records::{Sender, WriteError},
    },
    panics,
    recorder::{Input, Note},
};

impl Controller {
    /// The notes that are done with are added to `done`. One whose write fails holds up no other.
    pub(super) async fn write_notes(
        &self,
        target: &Target,
        notes: Vec<Arc<Note>>,
        done: &mut Vec<Arc<Note>>,
    ) -> Result<(), WriteError> {
        let mut result = Ok(());
        for note in notes {
            let output = match panics::catch(|| self.step(target, Input::Note(&note))) {
                Ok(output) => output,
                Err(panicked) => {
                    // A note never changes, so another try would panic too.
                    done.push(note);
                    return Err(WriteError::Panicked(panicked));
                }
            };
            if !output.writes.is_empty() {
                self.announce_hold(target, &note).await;
            }
            let written = self
                .cluster
                .records
                .commit(&output.writes, Sender::AnyReplica)
                .await;
            if written.is_ok() && output.waits_for.is_none() {
                done.push(note);
            }
            result = result.and(written);
        }
        result
    }

    async fn announce_hold(&self, target: &Target, note: &Note) {
        if let Note::Denied {
            record,
            message,
            uid,
        } = note
        {
            let client = &self.cluster.client;
            events::warn(
                client,
                target,
                uid.as_ref(),
                "ChangeHeld",
                &record.name,
                message,
            )
            .await;
        }
    }
}
