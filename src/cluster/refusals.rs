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
    message: Text,
    last_timestamp: Option<Timestamp>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Involved {
    pub kind: Text,
    pub namespace: Text,
    pub name: Text,
}

/// Each workload's, newest first.
#[derive(Debug, Default)]
pub struct Refusals(Map<Target, Vec<Refusal>>);

impl Refusals {
    pub fn add(&mut self, workload: Target, event: Event) {
        let (Some(at), now) = (event.last_timestamp, Timestamp::now()) else {
            return;
        };
        self.0
            .retain(|_, known| known.iter().any(|it| now.duration_since(it.at) < KEPT_FOR));
        let known = self.0.entry(workload).or_default();
        known.insert(
            0,
            Refusal {
                of: event.involved_object.name,
                at,
                message: event.message,
            },
        );
        known.sort_by_key(|it| std::cmp::Reverse(it.at));
        known.dedup_by(|one, other| one.of == other.of);
        known.truncate(MOST_OF_ONE_WORKLOAD);
    }

    pub fn of(&self, workload: &Target) -> Vec<Refusal> {
        self.0.get(workload).cloned().unwrap_or_default()
    }
}
