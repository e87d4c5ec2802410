//! Evidence that waits for a workload's next look. It stays until that look's writes have arrived, so a retry has it too.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Map, api::Target};

#[derive(Debug)]
pub struct Inbox<T>(Mutex<Map<Target, Arc<T>>>);

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Inbox<T> {
    pub fn put(&self, workload: Target, evidence: T) {
        self.0.lock().insert(workload, Arc::new(evidence));
    }

    pub fn peek(&self, workload: &Target) -> Option<Arc<T>> {
        self.0.lock().get(workload).cloned()
    }

    /// Drops what was peeked at, unless something newer has taken its place.
    pub fn acknowledge(&self, workload: &Target, used: Option<&Arc<T>>) {
        let mut waiting = self.0.lock();
        if let Some(newest) = waiting.get(workload)
            && used.is_some_and(|used| Arc::ptr_eq(newest, used))
        {
            waiting.remove(workload);
        }
    }

    /// Drops the evidence of a workload that is gone.
    pub fn forget(&self, workload: &Target) {
        self.0.lock().remove(workload);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Kind;

    #[test]
    fn evidence_stays_until_it_is_acknowledged_and_newer_evidence_stays_longer() {
        let inbox = Inbox::default();
        let workload = Target::new(Kind::Deployment, "prod", "payments");
        inbox.put(workload.clone(), "first");
        let first = inbox.peek(&workload);
        assert_eq!(inbox.peek(&workload).as_deref(), Some(&"first"));
        inbox.put(workload.clone(), "second");
        inbox.acknowledge(&workload, first.as_ref());
        let second = inbox.peek(&workload);
        assert_eq!(second.as_deref(), Some(&"second"));
        inbox.acknowledge(&workload, second.as_ref());
        assert_eq!(inbox.peek(&workload), None);
    }
}
