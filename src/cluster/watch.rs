//! One watch: it recovers by itself, and turns a relist into the changes that were missed.

use std::{fmt::Debug, mem, pin::pin, sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use foldhash::HashSet;
use futures::StreamExt;
use kube::{
    api::{ApiResource, ObjectMeta},
    runtime::watcher::{
        Event, watcher, {self},
    },
};
use serde::de::DeserializeOwned;

use super::{
    Cluster,
    cache::Arrival,
    chore::{Chore, Work},
    chores::Chores,
    events,
    kinds::{api, key, status},
    latch::Latch,
    metrics::{Metrics, WatchHealth},
    stored::{Stored, Unreadable},
};
use crate::{api::Text, panics};

/// A watch that resumes says nothing until something changes, and one that cannot resume fails again sooner than this.
const QUIET: Duration = Duration::from_secs(65);
/// Recording should resume within seconds of the API server.
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
const PAUSES: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_max_delay(LONGEST_PAUSE)
    .without_max_times();
/// A lack of rights lasts, and is tried less often.
const PAUSE_IF_FORBIDDEN: Duration = Duration::from_secs(15);

pub enum WatchEvent<T> {
    Stored {
        object: T,
        meta: Box<ObjectMeta>,
        arrival: Arrival,
    },
    Gone {
        namespace: Text,
        name: Text,
    },
}

/// What became of an object that a watch showed. Only those that are kept cost memory here.
pub enum Taken {
    Kept,
    Ignored,
    Unreadable(String),
}

/// Whether a watch has shown every object of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Complete,
    /// There has been no list yet, or the right to list is gone.
    Incomplete,
}

/// For a watch's `on_listing`: opens the latch at the first complete list.
pub fn opening(latch: &Latch) -> impl Fn(Listing) {
    move |listing| {
        if listing == Listing::Complete {
            latch.open();
        }
    }
}

pub struct Watcher {
    client: kube::Client,
    chores: Arc<Chores>,
    metrics: Arc<Metrics>,
    /// What the metrics call the watch, if not by its kind.
    name: Option<String>,
}

impl Watcher {
    pub fn new(cluster: &Cluster) -> Self {
        Self {
            client: cluster.client.clone(),
            chores: cluster.chores.clone(),
            metrics: cluster.metrics.clone(),
            name: None,
        }
    }

    pub fn named(self, name: String) -> Self {
        let name = Some(name);
        Self { name, ..self }
    }

    fn health(&self, resource: &ApiResource) -> WatchHealth {
        let name = self.name.as_ref().unwrap_or(&resource.kind);
        self.metrics.watch(name)
    }

    /// Runs for ever.
    pub async fn watch<T: DeserializeOwned + Debug + Send + 'static>(
        &self,
        resource: &ApiResource,
        config: watcher::Config,
        on_listing: impl Fn(Listing),
        apply: impl FnMut(WatchEvent<T>) -> Taken + Send,
    ) {
        let health = self.health(resource);
        let mut events = pin!(watcher(api::<T>(&self.client, None, resource), config));
        let mut intake = Intake {
            watcher: self,
            resource,
            apply: Box::new(apply),
            known: HashSet::default(),
            unlisted: HashSet::default(),
        };
        let mut pauses = PAUSES.build();
        let mut listing = Listing::Incomplete;
        let mut was_forbidden = false;
        loop {
            match tokio::time::timeout(QUIET, events.next()).await {
                Err(_quiet) => {
                    health.up.set(1);
                    on_listing(listing);
                }
                Ok(None) => return,
                // A list that is about to be tried again says nothing of the watch's health.
                Ok(Some(Ok(event @ Event::Init))) => intake.take(event).await,
                Ok(Some(Ok(event))) => {
                    health.up.set(1);
                    pauses = PAUSES.build();
                    let is_object = matches!(event, Event::InitApply(_) | Event::Apply(_));
                    let has_rights_again =
                        is_object && listing == Listing::Complete && mem::take(&mut was_forbidden);
                    if has_rights_again && matches!(event, Event::Apply(_)) {
                        on_listing(Listing::Complete);
                    }
                    let ends_list = matches!(event, Event::InitDone);
                    intake.take(event).await;
                    if ends_list {
                        listing = Listing::Complete;
                        on_listing(listing);
                    }
                }
                Ok(Some(Err(error))) => {
                    health.errors.inc();
                    tracing::warn!(kind = %resource.kind, %error, "a watch failed, and will be tried again");
                    let mut pause = pauses.next().unwrap_or(LONGEST_PAUSE);
                    // The API server asks the first watchers of a new definition to wait a moment.
                    if status_of(&error) != Some(429) || pause == LONGEST_PAUSE {
                        health.up.set(0);
                    }
                    if status_of(&error) == Some(403) {
                        was_forbidden = true;
                        on_listing(Listing::Incomplete);
                        // An API server that is starting refuses everyone for a moment, so the short pauses come first.
                        if listing == Listing::Incomplete && pause == LONGEST_PAUSE {
                            pause = PAUSE_IF_FORBIDDEN;
                        }
                    }
                    tokio::time::sleep(pause).await;
                }
            }
        }
    }
}

fn status_of(error: &watcher::Error) -> Option<u16> {
    match error {
        watcher::Error::InitialListFailed(error) | watcher::Error::WatchStartFailed(error) => {
            status(error)
        }
        watcher::Error::WatchError(refusal) => Some(refusal.code),
        _ => None,
    }
}

/// An object's namespace and name.
type Key = (Text, Text);

/// Hands one watch's objects to `apply`. One that cannot be read, or that causes a panic, is taken to be gone.
struct Intake<'a, T> {
    watcher: &'a Watcher,
    resource: &'a ApiResource,
    apply: Box<dyn FnMut(WatchEvent<T>) -> Taken + Send + 'a>,
    /// The objects whose deletion will matter.
    known: HashSet<Key>,
    /// Those that were known before the list in progress, and that it has yet to show.
    unlisted: HashSet<Key>,
}

impl<T> Drop for Intake<'_, T> {
    fn drop(&mut self) {
        self.watcher.chores.clear_reading(&self.resource.kind);
    }
}

impl<T> Intake<'_, T> {
    async fn take(&mut self, event: Event<Stored<T>>) {
        match event {
            Event::Init => self.unlisted.extend(self.known.drain()),
            Event::InitApply(stored) => self.store(stored, Arrival::Listed).await,
            Event::Apply(stored) => self.store(stored, Arrival::Changed).await,
            Event::Delete(stored) => self.forget(key(&stored.meta)),
            Event::InitDone => {
                for missed in mem::take(&mut self.unlisted) {
                    self.forget(missed);
                }
            }
        }
    }

    async fn store(&mut self, Stored { meta, body }: Stored<T>, arrival: Arrival) {
        let key = key(&meta);
        self.unlisted.remove(&key);
        match self.apply_guarded(&meta, body, arrival) {
            Some(Taken::Kept) => _ = self.known.insert(key),
            Some(Taken::Ignored) => _ = self.known.remove(&key),
            Some(Taken::Unreadable(problem)) => {
                let (kind, (namespace, name)) = (&self.resource.kind, &key);
                tracing::warn!(%kind, %namespace, %name, problem, "ignoring an object that cannot be read");
                self.watcher.health(self.resource).unreadable.inc();
                events::unreadable(&self.watcher.client, self.resource, &meta, &problem).await;
                self.forget(key);
            }
            None => {
                // Its deletion matters, since that ends its stall.
                self.known.insert(key.clone());
                self.withdraw(key);
            }
        }
    }

    /// Returns nothing if the object is set aside.
    fn apply_guarded(
        &mut self,
        meta: &ObjectMeta,
        body: Result<T, Unreadable>,
        arrival: Arrival,
    ) -> Option<Taken> {
        let chores = &self.watcher.chores;
        let mut chore = self.reading(&key(meta)).given(&meta.resource_version);
        chore.uid = meta.uid.as_deref().map(Text::from);
        match body {
            Ok(object) => {
                let event = WatchEvent::Stored {
                    object,
                    meta: Box::new(meta.clone()),
                    arrival,
                };
                chores.contain(&chore, || (self.apply)(event)).ok()
            }
            Err(Unreadable::Malformed(problem)) => Some(Taken::Unreadable(problem)),
            Err(Unreadable::Panicked(panicked)) => {
                chores.set_aside(&chore, panicked);
                None
            }
        }
    }

    fn reading(&self, (namespace, name): &Key) -> Chore {
        Chore::on_object(Work::Reading, self.resource, namespace, name)
    }

    fn forget(&mut self, key: Key) {
        self.known.remove(&key);
        self.watcher.chores.clear(&self.reading(&key));
        self.withdraw(key);
    }

    /// Takes back whatever is kept of the object. After a panic here, there is nothing left to set aside.
    fn withdraw(&mut self, (namespace, name): Key) {
        if panics::catch(|| (self.apply)(WatchEvent::Gone { namespace, name })).is_err() {
            self.watcher.metrics.panics.inc();
        }
    }
}
