//! One watch: it recovers by itself, and turns a relist into the changes that were missed.

use std::pin::pin;

use foldhash::{HashSet, HashSetExt};
use futures::StreamExt;
use kube::{
    api::ObjectMeta,
    runtime::{
        WatchStreamExt,
        watcher::{self, Event, watcher},
    },
};
use tokio::sync::oneshot;

use super::{
    Cluster, events,
    kinds::{Lean, key},
};
use crate::api::Text;

const QUIET: std::time::Duration = std::time::Duration::from_secs(65);

pub enum Seen<T> {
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

/// Runs for ever. `listed` is told when the first list is complete.
pub async fn watch<T: Lean>(
    cluster: &Cluster,
    config: watcher::Config,
    listed: oneshot::Sender<()>,
    mut apply: impl FnMut(Seen<T>),
) {
    let kind = T::kind();
    let health = cluster.metrics.watch(&kind);
    let backoff = watcher::DefaultBackoff::default();
    let mut events = pin!(watcher(T::api(&cluster.client, None), config).backoff(backoff));
    let (mut known, mut unlisted, mut listed) = (HashSet::new(), HashSet::new(), Some(listed));
    loop {
        // A watch that resumes says nothing until something changes, and one that cannot fails again sooner than this.
        let Ok(event) = tokio::time::timeout(QUIET, events.next()).await else {
            health.up.set(1);
            continue;
        };
        let Some(event) = event else { return };
        let is_listed = matches!(event, Ok(Event::InitApply(_)));
        health.up.set(event.is_ok().into());
        match event {
            Ok(Event::Init) => unlisted.extend(known.drain()),
            Ok(Event::InitApply(stored) | Event::Apply(stored)) => {
                let (namespace, name) = key(&stored.meta);
                unlisted.remove(&(namespace.clone(), name.clone()));
                known.insert((namespace.clone(), name.clone()));
                match stored.body {
                    Ok(object) => apply(Seen::Stored { object, meta: Box::new(stored.meta), is_listed }),
                    Err(problem) => {
                        tracing::warn!(%kind, %namespace, %name, problem, "ignoring an object that cannot be read");
                        health.unreadable.inc();
                        events::unreadable::<T>(&cluster.client, &stored.meta, &problem).await;
                        apply(Seen::Gone { namespace, name });
                    }
                }
            }
            Ok(Event::Delete(stored)) => {
                let (namespace, name) = key(&stored.meta);
                known.remove(&(namespace.clone(), name.clone()));
                apply(Seen::Gone { namespace, name });
            }
            Ok(Event::InitDone) => {
                for (namespace, name) in std::mem::take(&mut unlisted) {
                    apply(Seen::Gone { namespace, name });
                }
                listed.take().map(|listed| listed.send(()));
            }
            Err(error) => {
                health.errors.inc();
                tracing::warn!(%kind, %error, "a watch failed, and will be tried again");
            }
        }
    }
}
