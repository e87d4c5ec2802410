//! Only a Deployment says in its status why it cannot make pods. The other kinds say it in an Event.

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use crate::{
    Map,
    api::{Target, Text},
    recorder::Refusal,
};

pub const SELECTOR: &str = "reason=FailedCreate,involvedObject.kind!=ReplicaSet";
/// As long as the API server keeps an Event.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(1);
const MOST_OF_ONE_WORKLOAD: usize = 4;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Event {
    pub involved_object: Involved,
    pub message: Text,
    pub last_timestamp: Option<Timestamp>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Involved {
    pub kind: Text,
    pub namespace: Text,
    pub name: Text,
}

/// Each workload's refusals, newest first.
#[derive(Debug, Default)]
pub struct Refusals(Map<Target, Vec<Refusal>>);

impl Refusals {
    pub fn add(&mut self, workload: Target, event: Event) {
        let Some(at) = event.last_timestamp else {
            return;
        };
        let now = Timestamp::now();
        let is_recent = |refusal: &Refusal| now.duration_since(refusal.at) < KEPT_FOR;
        self.0.retain(|_, known| known.iter().any(is_recent));
        let refusal = Refusal {
            of: event.involved_object.name,
            at,
            message: event.message,
        };
        let known = self.0.entry(workload).or_default();
        known.insert(0, refusal);
        known.sort_by_key(|refusal| std::cmp::Reverse(refusal.at));
        known.dedup_by(|one, other| one.of == other.of);
        known.truncate(MOST_OF_ONE_WORKLOAD);
    }

    pub fn of(&self, workload: &Target) -> Vec<Refusal> {
        self.0.get(workload).cloned().unwrap_or_default()
    }
}
