//! Asks the controller to look at an object.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::sync::mpsc;

use super::Installation;
use crate::api::Target;

#[derive(Debug)]
pub struct Request {
    pub target: Target,
    pub reason: Reason,
}

#[derive(Clone, Copy, Debug)]
pub enum Reason {
    /// Its settings may have changed, at this time.
    Changed(Timestamp),
    /// Its pods, its status or its records have changed.
    Moved,
    /// The gate has left a note.
    Noted,
    /// A write for it has failed, and is to be asked about again after this long.
    Stalled(Duration),
}

/// Passes on every request but those about an excluded namespace.
#[derive(Clone, Debug)]
pub struct Requests {
    sender: mpsc::UnboundedSender<Request>,
    installation: Arc<Installation>,
}

impl Requests {
    pub(super) fn channel(
        installation: Arc<Installation>,
    ) -> (Self, mpsc::UnboundedReceiver<Request>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (
            Self {
                sender,
                installation,
            },
            receiver,
        )
    }

    pub fn enqueue(&self, target: Target) {
        self.send(target, Reason::Moved);
    }

    pub(super) fn send(&self, target: Target, reason: Reason) {
        if !self.installation.is_excluded(&target.namespace) {
            // The controller is gone only when the process is ending.
            let _ = self.sender.send(Request { target, reason });
        }
    }
}
