//! Writing records. A write names only the fields that it changes, so what a person or a newer version wrote stays.

use std::sync::Arc;

use kube::{
    Api, Client,
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions},
};
use serde_json::{Map, Value as Json, json};

use super::{
    Cluster,
    kinds::{Experience, Projection, Stored, status},
};
use crate::{
    api::{DeploymentExperience, Record, names},
    history::Write,
    json::Nested,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    /// The writes stop if the lease is lost.
    Leader,
    AnyReplica,
}

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(transparent)]
    Api(#[from] kube::Error),
    #[error("this replica no longer holds the lease")]
    NotLeading,
    #[error("the API server did not answer in time")]
    TimedOut,
    #[error("someone else has just written the same field of the record")]
    Overtaken,
    #[error("{0}")]
    Hindsight(String),
}

fn read(stored: Stored<Experience>) -> Option<Record> {
    Some(stored.body.ok()?.into_record(&stored.meta))
}

pub async fn get(client: &Client, namespace: &str, name: &str) -> kube::Result<Option<Record>> {
    Ok(Experience::api(client, Some(namespace))
        .get_opt(name)
        .await?
        .and_then(read))
}

impl Write {
    /// Returns the record as it is now stored, which is another writer's if theirs came first.
    pub async fn send(&self, client: &Client) -> kube::Result<Option<Record>> {
        let Record {
            namespace, name, ..
        } = &*self.new;
        let Some(old) = &self.old else {
            let api = Api::<DeploymentExperience>::namespaced(client.clone(), namespace);
            let params = PostParams {
                field_manager: Some(names::MANAGER.into()),
                ..PostParams::default()
            };
            return match api.create(&params, &self.new.to_resource()).await {
                Ok(made) => Ok(Some(
                    Experience { spec: made.spec }.into_record(&made.metadata),
                )),
                Err(error) if status(&error) == Some(409) => get(client, namespace, name).await,
                Err(error) => Err(error),
            };
        };
        let ours = changed_fields(old, &self.new);
        let params = PatchParams {
            field_manager: Some(names::MANAGER.into()),
            ..PatchParams::default()
        };
        let mut version = old.version.clone();
        loop {
            let status_now = self.new.to_resource().status;
            let patch = json!({"metadata": {"resourceVersion": version}, "spec": ours, "status": status_now});
            match Experience::api(client, Some(namespace))
                .patch(name, &params, &Patch::Merge(&patch))
                .await
            {
                Err(error) if status(&error) == Some(404) => return Ok(None),
                Err(error) if status(&error) == Some(409) => {
                    let Some(current) = get(client, namespace, name).await? else {
                        return Ok(None);
                    };
                    if current.version == version || overlap(&ours, &changed_fields(old, &current))
                    {
                        return if current.spec == self.new.spec {
                            Ok(Some(current))
                        } else {
                            Err(error)
                        };
                    }
                    version = current.version;
                }
                result => return result.map(read),
            }
        }
    }

    /// A step may come back to a record that it has just written. What was stored then may have someone else's fields
    /// too, which the step has not seen and so must not write.
    fn follow(&mut self, stored: &Record) -> Result<(), WriteError> {
        let Some(old) = &mut self.old else {
            return Ok(());
        };
        if overlap(
            &changed_fields(old, &self.new),
            &changed_fields(old, stored),
        ) {
            return Err(WriteError::Overtaken);
        }
        Arc::make_mut(old).version.clone_from(&stored.version);
        Ok(())
    }
}

/// The fields of a record's spec that differ.
fn changed_fields(before: &Record, after: &Record) -> Map<String, Json> {
    difference(&json!(before.spec), &json!(after.spec))
}

fn overlap(ours: &Map<String, Json>, theirs: &Map<String, Json>) -> bool {
    ours.keys().any(|field| theirs.contains_key(field))
}

/// The JSON merge patch that turns one object into another.
fn difference(before: &Json, after: &Json) -> Map<String, Json> {
    let fields = |object: &Json| {
        object
            .as_object()
            .into_iter()
            .flat_map(Map::keys)
            .cloned()
            .collect::<Vec<_>>()
    };
    let changed = [fields(before), fields(after)]
        .concat()
        .into_iter()
        .filter(|field| before.at(&[field]) != after.at(&[field]));
    let patch = |field: String| {
        let (old, new) = (before.at(&[&field]), after.at(&[&field]));
        (
            field,
            if old.is_object() && new.is_object() {
                difference(old, new).into()
            } else {
                new.clone()
            },
        )
    };
    changed.map(patch).collect()
}

impl Cluster {
    /// Sends the writes in order, until one fails, and shows each to the gate at once.
    pub async fn commit(&self, writes: &[Write], sender: Sender) -> Result<(), WriteError> {
        let mut written = std::collections::BTreeMap::new();
        for mut write in writes.iter().cloned() {
            if sender == Sender::Leader && !self.is_leading() {
                return Err(WriteError::NotLeading);
            }
            if write.old.is_none() && write.new.spec.cluster.is_none() {
                Arc::make_mut(&mut write.new)
                    .spec
                    .cluster
                    .clone_from(&self.settings.name);
            }
            if let Some(stored) = written.get(&write.new.name) {
                write.follow(stored)?;
            }
            let stored = write
                .send(&self.client)
                .await
                .inspect_err(|_| _ = self.metrics.failed_writes.inc())?;
            if write
                .old
                .as_ref()
                .is_none_or(|old| old.result() != write.new.result())
            {
                self.metrics.count_outcome(&write.new);
                tracing::info!(record = %write.new.id(), outcome = %write.new.spec.outcome, "recorded");
            }
            if let Some(stored) = stored {
                written.insert(stored.name.clone(), stored.clone());
                self.store_record(stored, false);
            }
        }
        Ok(())
    }

    /// A watch may deliver an older version after our own write of a newer one.
    pub(super) fn store_record(&self, record: Record, is_listed: bool) {
        let version = |record: &Record| record.version.as_ref()?.parse::<u64>().ok();
        let mut world = self.world.write();
        let known = world
            .history
            .get(&record.namespace, &record.name)
            .and_then(|known| version(known));
        if known
            .zip(version(&record))
            .is_none_or(|(known, new)| new > known || (is_listed && new != known))
        {
            if !is_listed {
                self.enqueue(record.target());
            }
            world.history.insert(record);
            self.recorded.notify_one();
        }
    }

    /// Deletes a record, unless someone has written on it since it was read.
    pub async fn delete(&self, record: &Record) -> kube::Result<()> {
        let preconditions = Preconditions {
            resource_version: record.version.as_ref().map(ToString::to_string),
            uid: None,
        };
        let api = Api::<DeploymentExperience>::namespaced(self.client.clone(), &record.namespace);
        match api
            .delete(
                &record.name,
                &DeleteParams::default().preconditions(preconditions),
            )
            .await
        {
            Err(error) if !matches!(status(&error), Some(404 | 409)) => Err(error),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::{Effect, Fix},
        cluster::fake::{ApiServer, failure},
    };

    /// A step's two writes to one record: a summary, and then a fix.
    fn two_writes(stored: Arc<Record>) -> [Write; 2] {
        let mut first = Record::clone(&stored);
        first.spec.summary = Some("summed up".into());
        let mut second = first.clone();
        second.spec.fixes.push(Fix {
            action: "restarting".into(),
            effect: Effect::Pending,
            lasted: None,
            record: None,
        });
        let first = Arc::new(first);
        [
            Write {
                old: Some(stored),
                new: first.clone(),
            },
            Write {
                old: Some(first),
                new: second.into(),
            },
        ]
    }

    /// Commits both after a person has written these fields, and returns the result and the stored spec.
    async fn commit_after(theirs: &Json) -> (Result<(), WriteError>, Json) {
        let (server, mut record) = (ApiServer::default(), failure("prod", "known", &json!({})));
        server.put(record.clone());
        let (cluster, _) = server.leader().await;
        let writes = two_writes(
            cluster
                .world
                .read()
                .history
                .by_id("prod/known")
                .unwrap()
                .clone(),
        );
        record["spec"]
            .as_object_mut()
            .unwrap()
            .extend(theirs.as_object().unwrap().clone());
        server.put(record);
        let result = cluster.commit(&writes, Sender::Leader).await;
        (
            result,
            server.all("deploymentexperiences").remove(0)["spec"].take(),
        )
    }

    #[tokio::test]
    async fn a_second_write_does_not_overwrite_what_a_person_wrote_before_the_first() {
        let fixes = json!([{"action": "Restart the gateway", "effect": "Worked"}]);
        let (result, stored) = commit_after(&json!({"fixes": fixes})).await;
        assert_eq!(stored["fixes"], fixes);
        assert!(result.unwrap_err().to_string().contains("someone else"));
    }

    #[tokio::test]
    async fn both_writes_arrive_beside_a_persons_other_field() {
        let (result, stored) = commit_after(&json!({"lesson": "Mind the mode."})).await;
        result.unwrap();
        let fields = [
            &stored["summary"],
            &stored["fixes"][0]["action"],
            &stored["lesson"],
        ];
        assert_eq!(fields, ["summed up", "restarting", "Mind the mode."]);
    }

    #[test]
    fn a_patch_names_only_what_changed() {
        let before =
            json!({"outcome": {"result": "Pending", "doubt": "Other"}, "blame": {}, "lesson": "x"});
        let after = json!({"outcome": {"result": "Failed", "doubt": "Other"}, "lesson": "x"});
        assert_eq!(
            Json::from(difference(&before, &after)),
            json!({"outcome": {"result": "Failed"}, "blame": null})
        );
    }
}
