//! The kinds in the chart's `objects`: each is looked for, watched while it is served, and has its edits kept.
//!
//! A kind that is not installed, or may not be listed, costs only its own records.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use jiff::Timestamp;
use kube::{Client, api::ApiResource, discovery::Scope, runtime::watcher::Config};
use parking_lot::Mutex;

use super::{
    Cluster,
    kinds::{self, Reader},
    watch::{Listing, Taken, WatchEvent, Watcher},
};
use crate::{
    Map,
    api::{Kind, Target, Text},
    objects::{Object, ObjectResource, OtherObject},
    recorder::Edits,
};

const LOOK_AGAIN: Duration = Duration::from_secs(15);

/// The recent edits of each such object. Every replica keeps them, so that a new leader can record those it missed.
#[derive(Debug, Default)]
pub struct RecentEdits {
    by_object: Mutex<Map<Target, Edits>>,
    /// The namespaces that are being deleted, with all that is in them.
    closing: Mutex<BTreeSet<Text>>,
}

impl RecentEdits {
    pub fn of(&self, object: &Target) -> Edits {
        let edits = self.by_object.lock().get(object).cloned();
        edits.unwrap_or_default()
    }

    pub fn objects(&self) -> Vec<Target> {
        self.by_object.lock().keys().cloned().collect()
    }

    /// A look that began at this time has recorded all that it had to.
    pub fn acknowledge(&self, object: &Target, at: Timestamp) {
        if let Some(edits) = self.by_object.lock().get_mut(object) {
            edits.acknowledge(at);
        }
    }

    pub fn forget_old(&self, now: Timestamp) {
        self.by_object
            .lock()
            .retain(|_, edits| edits.forget_old(now));
    }

    pub(super) fn set_closing(&self, namespace: &Text, is_closing: bool) {
        if !is_closing {
            self.closing.lock().remove(namespace);
        } else if self.closing.lock().insert(namespace.clone()) {
            let mut by_object = self.by_object.lock();
            by_object.retain(|object, _| object.namespace != *namespace);
        }
    }
}

/// The version of a namespaced resource that the API server prefers, if it serves one. Anyone may ask.
pub async fn discover(
    client: &Client,
    wanted: &ObjectResource,
) -> kube::Result<Option<ApiResource>> {
    let group = match kube::discovery::group(client, &wanted.group).await {
        Err(kube::Error::Discovery(_)) => return Ok(None),
        Err(error) if kinds::status(&error) == Some(404) => return Ok(None),
        group => group?,
    };
    let mut served = group.resources_by_stability().into_iter();
    let found = served.find(|(resource, capabilities)| {
        resource.plural == wanted.plural && capabilities.scope == Scope::Namespaced
    });
    Ok(found.map(|(resource, _)| resource))
}

/// Runs for ever.
pub(super) async fn follow(cluster: Cluster, wanted: ObjectResource) {
    let mut served = None;
    loop {
        let Some(resource) = served else {
            served = next_version(&cluster.client, &wanted, None).await;
            continue;
        };
        served = tokio::select! {
            () = watch(&cluster, &resource) => return,
            next = next_version(&cluster.client, &wanted, Some(&resource)) => next,
        };
        let kind = Kind::of(&resource.group, &resource.kind);
        cluster.cache.world_mut().inventory.remove_others_of(kind);
        cluster.metrics.forget_watch(&watch_name(&resource));
    }
}

/// Waits until what is served differs from `known`.
async fn next_version(
    client: &Client,
    wanted: &ObjectResource,
    known: Option<&ApiResource>,
) -> Option<ApiResource> {
    loop {
        if let Ok(served) = discover(client, wanted).await
            && served.as_ref() != known
        {
            return served;
        }
        // A kind that is served seldom goes, and one that is not may be about to be installed.
        tokio::time::sleep(LOOK_AGAIN * if known.is_some() { 4 } else { 1 }).await;
    }
}

/// Services and autoscalers are also watched for what they show of workloads, under their kinds' names.
fn watch_name(resource: &ApiResource) -> String {
    let (group, plural) = (
        resource.group.as_str().into(),
        resource.plural.as_str().into(),
    );
    ObjectResource { group, plural }.to_string()
}

async fn watch(cluster: &Cluster, resource: &ApiResource) {
    let kind = Kind::of(&resource.group, &resource.kind);
    let reader = Reader::of_listed(resource.clone());
    let is_listed = AtomicBool::new(false);
    let on_listing = |listing| {
        if listing == Listing::Complete {
            is_listed.store(true, Ordering::Relaxed);
            cluster.cache.world_mut().inventory.other_kinds.insert(kind);
        }
    };
    let apply = |event| {
        match event {
            WatchEvent::Stored { object, meta, .. } => match (reader.read)(object, &meta) {
                Ok(Object::Listed(object))
                    if !cluster.installation.is_excluded(&object.target.namespace) =>
                {
                    store(cluster, object, is_listed.load(Ordering::Relaxed));
                }
                Ok(_) => return Taken::Ignored,
                Err(problem) => return Taken::Unreadable(problem),
            },
            WatchEvent::Gone { namespace, name } => {
                let target = Target::new(kind, namespace, name);
                let old = cluster.cache.world_mut().inventory.remove_other(&target);
                note_write(cluster, old, None);
            }
        }
        Taken::Kept
    };
    Watcher::new(cluster)
        .named(watch_name(resource))
        .watch(
            resource,
            Config::default().page_size(100),
            on_listing,
            apply,
        )
        .await;
}

/// What the first list shows was there before.
fn store(cluster: &Cluster, object: Arc<OtherObject>, is_news: bool) {
    let old = {
        let inventory = &mut cluster.cache.world_mut().inventory;
        let old = inventory.other(&object.target).cloned();
        inventory.insert(Object::Listed(object.clone()));
        old
    };
    if is_news && old.as_ref().is_none_or(|old| !old.has_content_of(&object)) {
        note_write(cluster, old, Some(object));
    }
}

fn note_write(
    cluster: &Cluster,
    before: Option<Arc<OtherObject>>,
    after: Option<Arc<OtherObject>>,
) {
    let Some(object) = after.as_ref().or(before.as_ref()) else {
        return;
    };
    let (target, edits) = (object.target.clone(), &cluster.edits);
    let namespace = &target.namespace;
    let is_gone = after.is_none()
        && cluster
            .cache
            .world()
            .history
            .scopes()
            .get(namespace)
            .is_none();
    // What a controller owns is its doing, and follows from an edit of its owner.
    if object.meta.controller().is_some() || is_gone || edits.closing.lock().contains(namespace) {
        return;
    }
    let mut by_object = edits.by_object.lock();
    let recent = by_object.entry(target.clone()).or_default();
    recent.add(before, after, Timestamp::now());
    cluster.requests.enqueue(target);
}
