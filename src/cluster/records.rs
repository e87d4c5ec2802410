//! Writing records. A write names only the fields that it changes, so what a person or a newer version wrote stays.

use std::{sync::Arc, time::Duration};

use kube::{
    Api, Client,
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions},
};
use serde_json::{Map, Value as Json, json};

use super::{
    Cluster,
    kinds::{Experience, Lean, Stored, status},
};
use crate::{
    api::{DeploymentExperience, Record, Target, names},
    history::History,
};

const TRIES: u32 = 4;

/// A record as it is stored, if it is, and as it should be.
#[derive(Debug)]
pub struct Write {
    pub old: Option<Arc<Record>>,
    pub new: Arc<Record>,
}

/// What `lesson` changes in a workload's records. New records come first, since the rest refer to them.
pub fn draft<T>(history: &History, target: &Target, lesson: impl FnOnce(&mut History) -> T) -> (Vec<Write>, T) {
    let mut excerpt = history.excerpt(target);
    let result = lesson(&mut excerpt);
    let write = |new: &Arc<Record>| Write { old: history.get(&new.namespace, &new.name).cloned(), new: new.clone() };
    let mut writes: Vec<_> = excerpt.timeline(target).iter().map(write).collect();
    writes.retain(|Write { old, new }| old.as_ref().is_none_or(|old| !Arc::ptr_eq(old, new) && old.spec != new.spec));
    writes.sort_by_key(|write| write.old.is_some());
    (writes, result)
}

fn read(stored: Stored<Experience>) -> Option<Record> {
    Some(stored.body.ok()?.into_record(&stored.meta))
}

pub async fn get(client: &Client, namespace: &str, name: &str) -> kube::Result<Option<Record>> {
    Ok(Experience::api(client, Some(namespace)).get_opt(name).await?.and_then(read))
}

impl Write {
    /// Returns the record as it is now stored, which is another writer's if theirs came first.
    pub async fn send(&self, client: &Client) -> kube::Result<Option<Record>> {
        let Record { namespace, name, .. } = &*self.new;
        let Some(old) = &self.old else {
            let api = Api::<DeploymentExperience>::namespaced(client.clone(), namespace);
            let params = PostParams { field_manager: Some(names::MANAGER.into()), ..PostParams::default() };
            return match api.create(&params, &self.new.to_resource()).await {
                Ok(made) => Ok(Some(Record {
                    version: made.metadata.resource_version.map(Into::into),
                    spec: made.spec,
                    ..Record::clone(&self.new)
                })),
                Err(error) if status(&error) == Some(409) => get(client, namespace, name).await,
                Err(error) => Err(error),
            };
        };
        let (before, after) = (json!(old.to_resource()), json!(self.new.to_resource()));
        let mut patch = json!({"spec": difference(&before["spec"], &after["spec"]), "status": after["status"]});
        let params = PatchParams { field_manager: Some(names::MANAGER.into()), ..PatchParams::default() };
        let mut version = old.version.clone();
        loop {
            patch["metadata"] = json!({"resourceVersion": version});
            match Experience::api(client, Some(namespace)).patch(name, &params, &Patch::Merge(&patch)).await {
                Err(error) if status(&error) == Some(404) => return Ok(None),
                Err(error) if status(&error) == Some(409) => {
                    let Some(current) = get(client, namespace, name).await? else { return Ok(None) };
                    let theirs = difference(&before["spec"], &json!(current.spec));
                    if current.version == version || theirs.keys().any(|field| patch["spec"].get(field).is_some()) {
                        return if current.spec == self.new.spec { Ok(Some(current)) } else { Err(error) };
                    }
                    version = current.version;
                }
                result => return result.map(read),
            }
        }
    }
}

/// The JSON merge patch that turns one object into another.
fn difference(before: &Json, after: &Json) -> Map<String, Json> {
    let fields = |object: &Json| object.as_object().into_iter().flat_map(Map::keys).cloned().collect::<Vec<_>>();
    let changed = [fields(before), fields(after)].concat().into_iter().filter(|field| before[field] != after[field]);
    let patch = |field: String| {
        let (old, new) = (&before[&field], &after[&field]);
        (field, if old.is_object() && new.is_object() { difference(old, new).into() } else { new.clone() })
    };
    changed.map(patch).collect()
}

impl Cluster {
    /// Sends the writes in order, and shows each to the gate at once.
    pub async fn commit(&self, writes: Vec<Write>) -> kube::Result<()> {
        for mut write in writes {
            if write.old.is_none() && write.new.spec.cluster.is_none() {
                Arc::make_mut(&mut write.new).spec.cluster.clone_from(&self.settings.name);
            }
            let mut tries = 0;
            let stored = loop {
                tries += 1;
                match write.send(&self.client).await {
                    Err(error) if tries < TRIES && status(&error).is_none_or(|code| code == 429 || code >= 500) => {
                        tokio::time::sleep(Duration::from_millis(250 << tries)).await;
                    }
                    result => break result.inspect_err(|_| _ = self.metrics.failed_writes.inc())?,
                }
            };
            if write.old.as_ref().is_none_or(|old| old.result() != write.new.result()) {
                self.metrics.count_outcome(&write.new);
                tracing::info!(record = %write.new.id(), outcome = %write.new.spec.outcome, "recorded");
            }
            if let Some(stored) = stored {
                self.store_record(stored, false);
            }
        }
        Ok(())
    }

    /// A watch may deliver an older version after our own write of a newer one.
    pub(super) fn store_record(&self, record: Record, is_listed: bool) {
        let version = |record: &Record| record.version.as_ref()?.parse::<u64>().ok();
        let mut world = self.world.write();
        let known = world.history.get(&record.namespace, &record.name).and_then(|known| version(known));
        if known.zip(version(&record)).is_none_or(|(known, new)| new > known || (is_listed && new != known)) {
            if !is_listed {
                self.stir(record.target(), None);
            }
            world.history.insert(record);
        }
    }

    /// Deletes a record, unless someone has written on it since it was read.
    pub async fn delete(&self, record: &Record) -> kube::Result<()> {
        let preconditions =
            Preconditions { resource_version: record.version.as_ref().map(ToString::to_string), uid: None };
        let api = Api::<DeploymentExperience>::namespaced(self.client.clone(), &record.namespace);
        match api.delete(&record.name, &DeleteParams::default().preconditions(preconditions)).await {
            Err(error) if !matches!(status(&error), Some(404 | 409)) => Err(error),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_names_only_what_changed() {
        let before = json!({"outcome": {"result": "Pending", "doubt": "Other"}, "blame": {}, "lesson": "x"});
        let after = json!({"outcome": {"result": "Failed", "doubt": "Other"}, "lesson": "x"});
        assert_eq!(Json::from(difference(&before, &after)), json!({"outcome": {"result": "Failed"}, "blame": null}));
    }
}
