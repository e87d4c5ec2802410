//! Flagger's Canaries and what their Events last said. Only the leader watches these, and only where they are installed.

use std::collections::BTreeMap;

use futures::FutureExt;
use jiff::{SignedDuration, Timestamp};
use kube::runtime::watcher::Config;
use parking_lot::RwLock;

use super::{
    Cluster,
    definitions::PATIENCE_FOR_FIRST_LIST,
    kinds::{Projection, key},
    latch::Latch,
    refusals::Event,
    watch::{Taken, WatchEvent, Watcher, opening},
};
use crate::{
    api::{Target, Text},
    objects::flagger::{self, Canary, CanaryManifest, Remark},
};

const PAGE_SIZE: u32 = 200;
const EVENTS_WATCH: &str = "CanaryEvent";
/// As long as the API server keeps an Event.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(1);

/// A Canary's namespace and name.
type Key = (Text, Text);

#[derive(Debug, Default)]
pub struct Canaries(RwLock<Known>);

#[derive(Debug, Default)]
struct Known {
    canaries: BTreeMap<Key, Canary>,
    remarks: BTreeMap<Key, Remark>,
}

impl Canaries {
    /// The one whose target this is.
    pub fn of(&self, workload: &Target) -> Option<Canary> {
        let known = self.0.read();
        let first = (workload.namespace.clone(), Text::default());
        let (key, canary) = known
            .canaries
            .range(first..)
            .take_while(|((namespace, _), _)| *namespace == workload.namespace)
            .find(|(_, canary)| canary.target == *workload)?;
        let mut canary = canary.clone();
        canary.last_remark = known.remarks.get(key).cloned();
        Some(canary)
    }

    /// Runs for ever. `listed` opens at the first list, or when there is none to wait for.
    pub(super) async fn follow(&self, cluster: &Cluster, listed: Latch) {
        let give_up_waiting = async {
            if cluster.definitions.has(flagger::RESOURCE) {
                tokio::time::sleep(PATIENCE_FOR_FIRST_LIST).await;
            }
            listed.open();
        };
        tokio::join!(
            self.watch_while_installed(cluster, &listed),
            give_up_waiting
        );
    }

    async fn watch_while_installed(&self, cluster: &Cluster, listed: &Latch) {
        loop {
            let definitions = &cluster.definitions;
            definitions
                .while_installed(flagger::RESOURCE, self.watch(cluster, listed).boxed())
                .await;
            *self.0.write() = Known::default();
            cluster.metrics.forget_watch(flagger::RESOURCE.kind);
            cluster.metrics.forget_watch(EVENTS_WATCH);
        }
    }

    async fn watch(&self, cluster: &Cluster, listed: &Latch) {
        let config = || Config::default().page_size(PAGE_SIZE);
        let events_listed = Latch::default();
        let events = async {
            let see = |event| self.see_event(cluster, event);
            let (config, on_listing) = (config().fields(flagger::EVENTS), opening(&events_listed));
            Watcher::new(cluster)
                .named(EVENTS_WATCH.into())
                .watch(&Event::resource(), config, on_listing, see)
                .await;
        };
        let canaries = async {
            // A failure is read by its Events, so they come first.
            events_listed.opened().await;
            let see = |event| self.see_canary(cluster, event);
            Watcher::new(cluster)
                .watch(&flagger::RESOURCE.into(), config(), opening(listed), see)
                .await;
        };
        tokio::join!(events, canaries);
    }

    fn see_canary(&self, cluster: &Cluster, event: WatchEvent<CanaryManifest>) -> Taken {
        let canaries = &mut self.0.write().canaries;
        let (manifest, key) = match event {
            WatchEvent::Stored { object, meta, .. } => (object, key(&meta)),
            WatchEvent::Gone { namespace, name } => {
                canaries.remove(&(namespace, name));
                return Taken::Ignored;
            }
        };
        let earlier = canaries.remove(&key);
        let Some(canary) = Canary::read(&key.0, manifest, earlier.as_ref()) else {
            return Taken::Ignored;
        };
        if earlier.as_ref() != Some(&canary) {
            cluster.requests.enqueue(canary.target.clone());
        }
        canaries.insert(key, canary);
        Taken::Kept
    }

    fn see_event(&self, cluster: &Cluster, event: WatchEvent<Event>) -> Taken {
        let WatchEvent::Stored { object: event, .. } = event else {
            return Taken::Ignored;
        };
        let at = event.last_timestamp;
        let Some(remark) = at.and_then(|at| Remark::read(&event.message, at)) else {
            return Taken::Ignored;
        };
        let key = (event.involved_object.namespace, event.involved_object.name);
        let Known { canaries, remarks } = &mut *self.0.write();
        let now = Timestamp::now();
        remarks
            .retain(|key, old| canaries.contains_key(key) || now.duration_since(old.at) < KEPT_FOR);
        if remarks.get(&key).is_none_or(|known| remark.replaces(known)) {
            if let Some(canary) = canaries.get(&key) {
                cluster.requests.enqueue(canary.target.clone());
            }
            remarks.insert(key, remark);
        }
        Taken::Ignored
    }
}
