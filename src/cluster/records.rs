//! Writing records. A write names only the fields that it changes, so what a person or a newer version wrote stays.

use std::{collections::BTreeMap, sync::Arc};

use kube::{
    Api, Client,
    api::{DeleteParams, Patch, Preconditions},
};
use serde_json::{Map, Value as Json, json};

use super::{
    cache::{Arrival, Cache},
    kinds::{
        Experience, Projection, status, {self},
    },
    leadership::Leadership,
    metrics::Metrics,
    stored::Stored,
};
use crate::{
    api::{DeploymentExperience, Record, Text},
    history::Write,
    json::merge_patch,
    panics::Panicked,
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
    #[error("{0}")]
    Panicked(Panicked),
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
        match &self.old {
            None => create(client, &self.new).await,
            Some(old) => patch(client, old, &self.new).await,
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

async fn create(client: &Client, new: &Record) -> kube::Result<Option<Record>> {
    let api = Api::<DeploymentExperience>::namespaced(client.clone(), &new.namespace);
    match api.create(&kinds::post_params(), &new.to_resource()).await {
        Ok(made) => Ok(Some(
            Experience { spec: made.spec }.into_record(&made.metadata),
        )),
        Err(error) if status(&error) == Some(409) => get(client, &new.namespace, &new.name).await,
        Err(error) => Err(error),
    }
}

/// After a conflict, the patch goes onto the newer version, as long as that changed none of the same fields.
async fn patch(client: &Client, old: &Record, new: &Record) -> kube::Result<Option<Record>> {
    let api = Experience::api(client, Some(&new.namespace));
    let ours = changed_fields(old, new);
    let mut version = old.version.clone();
    loop {
        let metadata = json!({"resourceVersion": version});
        let patch = json!({"metadata": metadata, "spec": ours, "status": new.to_resource().status});
        let conflict = match api
            .patch(&new.name, &kinds::patch_params(), &Patch::Merge(&patch))
            .await
        {
            Err(error) if status(&error) == Some(404) => return Ok(None),
            Err(error) if status(&error) == Some(409) => error,
            result => return result.map(read),
        };
        let Some(current) = get(client, &new.namespace, &new.name).await? else {
            return Ok(None);
        };
        if current.version == version || overlap(&ours, &changed_fields(old, &current)) {
            return if current.spec == new.spec {
                Ok(Some(current))
            } else {
                Err(conflict)
            };
        }
        version = current.version;
    }
}

/// The fields of a record's spec that differ.
fn changed_fields(before: &Record, after: &Record) -> Map<String, Json> {
    merge_patch(&json!(before.spec), &json!(after.spec))
}

fn overlap(ours: &Map<String, Json>, theirs: &Map<String, Json>) -> bool {
    ours.keys().any(|field| theirs.contains_key(field))
}

/// The operator's writer of records.
#[derive(Clone)]
pub struct Records {
    pub(super) client: Client,
    pub(super) cache: Arc<Cache>,
    pub(super) leadership: Leadership,
    pub(super) metrics: Arc<Metrics>,
    /// Goes on each new record that names no cluster.
    pub(super) cluster_name: Option<Text>,
}

impl Records {
    /// Sends the writes in order, until one fails, and shows each to the gate at once.
    pub async fn commit(&self, writes: &[Write], sender: Sender) -> Result<(), WriteError> {
        self.commit_counting(writes, sender, &mut 0).await
    }

    /// As [`Records::commit`]. `sent` says how many of them went through, whether or not all did.
    pub async fn commit_counting(
        &self,
        writes: &[Write],
        sender: Sender,
        sent: &mut usize,
    ) -> Result<(), WriteError> {
        let mut written = BTreeMap::new();
        for mut write in writes.iter().cloned() {
            if sender == Sender::Leader && !self.leadership.is_held() {
                return Err(WriteError::NotLeading);
            }
            if write.old.is_none() && write.new.spec.cluster.is_none() {
                let new = Arc::make_mut(&mut write.new);
                new.spec.cluster = self.cluster_name.clone().map(Into::into);
            }
            if let Some(stored) = written.get(&write.new.name) {
                write.follow(stored)?;
            }
            if let Some(stored) = self.send_and_count(&write).await? {
                written.insert(stored.name.clone(), stored.clone());
                self.cache.store_record(stored, Arrival::Changed);
            }
            *sent += 1;
        }
        Ok(())
    }

    async fn send_and_count(&self, write: &Write) -> kube::Result<Option<Record>> {
        let Write { old, new } = write;
        let sent = write.send(&self.client).await;
        if sent.is_err() {
            self.metrics.failed_writes.inc();
        } else if old.as_ref().is_none_or(|old| old.result() != new.result()) {
            self.metrics.count_outcome(new);
            tracing::info!(record = %new.id(), outcome = %new.spec.outcome, "recorded");
        }
        sent
    }

    /// Deletes a record, unless someone has written on it since it was read.
    pub async fn delete(&self, record: &Record) -> Result<(), WriteError> {
        let params = DeleteParams::default().preconditions(Preconditions {
            resource_version: record.version.as_ref().map(ToString::to_string),
            uid: None,
        });
        let api = Api::<DeploymentExperience>::namespaced(self.client.clone(), &record.namespace);
        Ok(kinds::unless_overtaken(
            api.delete(&record.name, &params).await,
        )?)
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
                .cache
                .world()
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
        let result = cluster.records.commit(&writes, Sender::Leader).await;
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
            Json::from(merge_patch(&before, &after)),
            json!({"outcome": {"result": "Failed"}, "blame": null})
        );
    }
}
