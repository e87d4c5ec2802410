//! One watch: it recovers by itself, and turns a relist into the changes that were missed.

use std::{pin::pin, time::Duration};

use foldhash::{HashSet, HashSetExt};
use futures::StreamExt;
use kube::{
    api::{ApiResource, ObjectMeta},
    runtime::watcher::{
        Event, watcher, {self},
    },
};
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

use super::{
    Cluster,
    chore::{Chore, Work},
    events,
    kinds::{Stored, Unreadable, api, key, status},
};
use crate::{api::Text, panics};

const QUIET: Duration = Duration::from_secs(65);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// Recording should resume within seconds of the API server. A lack of rights lasts, and is tried less often.
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
const PAUSE_IF_FORBIDDEN: Duration = Duration::from_secs(15);

pub enum WatchEvent<T> {
    /// `is_listed` when it comes from a list, which is the truth whatever was known before.
    Stored {
        object: T,
        meta: Box<ObjectMeta>,
        is_listed: bool,
    },
    Gone {
        namespace: Text,
        name: Text,
    },
}

/// For a watch's `listed`: tells `sender` of the first complete list.
pub fn once_listed(sender: oneshot::Sender<()>) -> impl FnMut(bool) {
    let mut sender = Some(sender);
    move |is_listed| _ = sender.take_if(|_| is_listed).map(|sender| sender.send(()))
}

/// What became of an object that a watch showed. Only those that are kept cost memory here.
pub enum Taken {
    Kept,
    Ignored,
    Unreadable(String),
}

/// Hands one watch's objects to `apply`. One that cannot be read, or that causes a panic, is taken to be gone.
struct Intake<'a, F> {
    cluster: &'a Cluster,
    resource: &'a ApiResource,
    apply: F,
}

impl<F> Drop for Intake<'_, F> {
    fn drop(&mut self) {
        self.cluster
            .stalls
            .lock()
            .clear_reading(&self.resource.kind);
    }
}

impl<F> Intake<'_, F> {
    /// Returns whether its deletion will matter.
    async fn stored<T>(&mut self, Stored { meta, body }: Stored<T>, is_listed: bool) -> bool
    where
        F: FnMut(WatchEvent<T>) -> Taken,
    {
        let (cluster, resource, (namespace, name)) = (self.cluster, self.resource, key(&meta));
        let mut chore = Chore::on_object(Work::Reading, resource, &namespace, &name)
            .given(&meta.resource_version);
        chore.uid = meta.uid.as_deref().map(Text::from);
        let taken = match body {
            Ok(object) => {
                let seen = WatchEvent::Stored {
                    object,
                    meta: Box::new(meta.clone()),
                    is_listed,
                };
                cluster.contain(&chore, || (self.apply)(seen)).ok()
            }
            Err(Unreadable::Malformed(problem)) => Some(Taken::Unreadable(problem)),
            Err(Unreadable::Panicked(panicked)) => {
                cluster.set_aside(&chore, panicked);
                None
            }
        };
        match taken {
            Some(Taken::Kept) => true,
            Some(Taken::Ignored) => false,
            Some(Taken::Unreadable(problem)) => {
                let kind = &resource.kind;
                tracing::warn!(%kind, %namespace, %name, problem, "ignoring an object that cannot be read");
                cluster.metrics.watch(kind).unreadable.inc();
                events::unreadable(&cluster.client, resource, &meta, &problem).await;
                self.gone(namespace, name);
                false
            }
            None => {
                self.withdraw(namespace, name);
                true
            }
        }
    }

    fn gone<T>(&mut self, namespace: Text, name: Text)
    where
        F: FnMut(WatchEvent<T>) -> Taken,
    {
        self.cluster.stalls.lock().clear(&Chore::on_object(
            Work::Reading,
            self.resource,
            &namespace,
            &name,
        ));
        self.withdraw(namespace, name);
    }

    /// Takes back whatever is kept of the object. After a panic here, there is nothing left to set aside.
    fn withdraw<T>(&mut self, namespace: Text, name: Text)
    where
        F: FnMut(WatchEvent<T>) -> Taken,
    {
        if panics::catch(|| (self.apply)(WatchEvent::Gone { namespace, name })).is_err() {
            self.cluster.metrics.panics.inc();
        }
    }
}

/// Runs for ever. `listed` is told when a list is complete, and with `false` when the right to list is gone.
pub async fn watch<T: DeserializeOwned + std::fmt::Debug + Send + 'static>(
    cluster: &Cluster,
    resource: &ApiResource,
    config: watcher::Config,
    mut listed: impl FnMut(bool),
    apply: impl FnMut(WatchEvent<T>) -> Taken,
) {
    let kind = &resource.kind;
    let health = cluster.metrics.watch(kind);
    let (mut events, mut pause) = (
        pin!(watcher(api::<T>(&cluster.client, None, resource), config)),
        FIRST_PAUSE,
    );
    let (mut known, mut unlisted, mut has_listed) = (HashSet::new(), HashSet::new(), false);
    let (mut intake, mut was_forbidden) = (
        Intake {
            cluster,
            resource,
            apply,
        },
        false,
    );
    loop {
        // A watch that resumes says nothing until something changes, and one that cannot fails again sooner than this.
        let Ok(event) = tokio::time::timeout(QUIET, events.next()).await else {
            health.up.set(1);
            listed(has_listed);
            continue;
        };
        let Some(event) = event else { return };
        let is_listed = matches!(event, Ok(Event::InitApply(_)));
        // A list that is about to be tried again says nothing yet.
        if !matches!(event, Ok(Event::Init)) {
            health.up.set(event.is_ok().into());
            pause = if event.is_ok() {
                FIRST_PAUSE
            } else {
                (pause * 2).min(LONGEST_PAUSE)
            };
        }
        match event {
            Ok(Event::Init) => unlisted.extend(known.drain()),
            Ok(Event::InitApply(stored) | Event::Apply(stored)) => {
                if has_listed && std::mem::take(&mut was_forbidden) && !is_listed {
                    listed(true);
                }
                let object = key(&stored.meta);
                unlisted.remove(&object);
                if intake.stored(stored, is_listed).await {
                    known.insert(object);
                } else {
                    known.remove(&object);
                }
            }
            Ok(Event::Delete(stored)) => {
                let (namespace, name) = key(&stored.meta);
                known.remove(&(namespace.clone(), name.clone()));
                intake.gone(namespace, name);
            }
            Ok(Event::InitDone) => {
                for (namespace, name) in std::mem::take(&mut unlisted) {
                    intake.gone(namespace, name);
                }
                has_listed = true;
                listed(true);
            }
            Err(error) => {
                health.errors.inc();
                tracing::warn!(%kind, %error, "a watch failed, and will be tried again");
                let is_forbidden = match &error {
                    watcher::Error::InitialListFailed(error)
                    | watcher::Error::WatchStartFailed(error) => status(error) == Some(403),
                    watcher::Error::WatchError(refusal) => refusal.code == 403,
                    _ => false,
                };
                if is_forbidden {
                    was_forbidden = true;
                    listed(false);
                }
                // An API server that is starting refuses everyone for a moment.
                tokio::time::sleep(if is_forbidden && !has_listed && pause == LONGEST_PAUSE {
                    PAUSE_IF_FORBIDDEN
                } else {
                    pause
                })
                .await;
            }
        }
    }
}
