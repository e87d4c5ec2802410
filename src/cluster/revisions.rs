//! From each workload to its revisions, and from each revision to its pods.

use std::{collections::BTreeMap, sync::Arc};

use crate::{
    Map,
    api::{Target, Text},
    objects::{WorkloadKind, workload::Version},
    outcome::Pod,
    recorder::Revision,
};

/// A Job that has ended is remembered though it is deleted, which may be at once. Only the newest few say anything.
const MOST_ENDED_JOBS: usize = 6;

/// A revision's namespace, kind and name.
pub type Key = (Text, &'static str, Text);

#[derive(Debug, Default)]
pub struct Revisions {
    /// Oldest first.
    versions: Map<Target, Vec<Version>>,
    owners: Map<Key, Target>,
    /// By revision and name.
    pods: BTreeMap<(Key, Text), Arc<Pod>>,
    /// By namespace and name.
    pod_owners: Map<(Text, Text), Key>,
}

impl Revisions {
    pub fn owner(&self, revision: &Key) -> Option<&Target> {
        self.owners.get(revision)
    }

    /// Stores a revision, or with `None` takes it as gone. Returns the workload for which that is news.
    pub fn set_revision(&mut self, key: Key, now: Option<(Target, Version)>) -> Option<Target> {
        let mut old = None;
        let was_owner = self.owners.remove(&key);
        if let Some((owner, mut versions)) = was_owner
            .as_ref()
            .and_then(|it| self.versions.remove_entry(it))
        {
            old = versions.extract_if(.., |it| it.name == key.2).last();
            self.versions
                .extend((!versions.is_empty()).then_some((owner, versions)));
        }
        let ended = || {
            was_owner
                .clone()
                .zip(old.clone().filter(|it| it.end.is_some()))
        };
        let is_same = now
            .as_ref()
            .is_some_and(|(_, version)| old.as_ref() == Some(version));
        let Some((owner, version)) = now.or_else(ended) else {
            return was_owner;
        };
        let versions = self.versions.entry(owner.clone()).or_default();
        versions.push(version);
        versions.sort_by_key(|it| (it.number, it.created));
        self.owners.insert(key, owner.clone());
        self.keep_ended_jobs(&owner, MOST_ENDED_JOBS);
        (!is_same).then_some(owner)
    }

    /// The same, for a pod.
    pub fn set_pod(&mut self, name: (Text, Text), now: Option<(Key, Arc<Pod>)>) -> Option<Target> {
        let mut revision = self.pod_owners.remove(&name);
        let old = revision
            .clone()
            .and_then(|revision| self.pods.remove(&(revision, name.1.clone())));
        let is_same = old.as_ref() == now.as_ref().map(|(_, pod)| pod);
        if let Some((key, pod)) = now {
            self.pods.insert((key.clone(), name.1.clone()), pod);
            self.pod_owners.insert(name, key.clone());
            revision = Some(key);
        }
        self.owners.get(&revision?).filter(|_| !is_same).cloned()
    }

    pub fn forget_jobs(&mut self, workload: &Target) {
        self.keep_ended_jobs(workload, 0);
        if self.versions.get(workload).is_some_and(Vec::is_empty) {
            self.versions.remove(workload);
        }
    }

    fn keep_ended_jobs(&mut self, workload: &Target, most: usize) {
        let Some(versions) = self.versions.get_mut(workload) else {
            return;
        };
        let over = versions
            .iter()
            .filter(|it| it.end.is_some())
            .count()
            .saturating_sub(most);
        for gone in versions
            .extract_if(.., |it| it.end.is_some())
            .take(over)
            .collect::<Vec<_>>()
        {
            let key = key(workload, &gone);
            for pod in self.pods_of(&key) {
                self.set_pod((key.0.clone(), pod.name().clone()), None);
            }
            self.owners.remove(&key);
        }
    }

    fn pods_of(&self, revision: &Key) -> Vec<Arc<Pod>> {
        let pods = self.pods.range((revision.clone(), Text::default())..);
        pods.take_while(|((key, _), _)| key == revision)
            .map(|(_, pod)| pod.clone())
            .collect()
    }

    pub fn of(&self, workload: &Target) -> Vec<Revision> {
        let revision = |it: &Version| Revision {
            version: it.clone(),
            pods: self.pods_of(&key(workload, it)),
        };
        self.versions
            .get(workload)
            .into_iter()
            .flatten()
            .map(revision)
            .collect()
    }
}

fn key(workload: &Target, version: &Version) -> Key {
    let kind = WorkloadKind::of(workload.kind).map_or("", |shape| shape.revisions.kind);
    (workload.namespace.clone(), kind, version.name.clone())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{api::Kind, objects::workload::JobEnd};

    #[test]
    fn thousands_of_jobs_leave_only_the_newest_few_and_those_outlast_their_deletion() {
        let (mut revisions, nightly) = (
            Revisions::default(),
            Target::new(Kind::CronJob, "prod", "nightly"),
        );
        for second in 0..5000 {
            let (name, created) = (
                Text::from(format!("job-{second}")),
                jiff::Timestamp::from_second(second).unwrap(),
            );
            let job = Version {
                name: name.clone(),
                created,
                end: Some(JobEnd::Completed(created)),
                ..Version::default()
            };
            let key = key(&nightly, &job);
            revisions.set_revision(key.clone(), Some((nightly.clone(), job)));
            let pod =
                serde_json::from_value(serde_json::json!({"metadata": {"name": name}})).unwrap();
            revisions.set_pod(("prod".into(), name), Some((key.clone(), Arc::new(pod))));
            revisions.set_revision(key, None);
        }
        assert_eq!(
            revisions.of(&nightly).last().unwrap().version.name,
            "job-4999"
        );
        let sizes = |it: &Revisions| {
            [
                it.of(&nightly).len(),
                it.owners.len(),
                it.pods.len(),
                it.pod_owners.len(),
            ]
        };
        assert_eq!(sizes(&revisions), [MOST_ENDED_JOBS; 4]);
        revisions.forget_jobs(&nightly);
        assert_eq!((sizes(&revisions), revisions.versions.len()), ([0; 4], 0));
    }
}
