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

/// Names a revision, such as a ReplicaSet or a Job.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: Text,
    pub kind: &'static str,
    pub name: Text,
}

impl Key {
    fn of(workload: &Target, version: &Version) -> Self {
        Self {
            namespace: workload.namespace.clone(),
            kind: WorkloadKind::of(workload.kind).map_or("", |kind| kind.revisions.kind),
            name: version.name.clone(),
        }
    }
}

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
    pub fn set_revision(&mut self, key: Key, new: Option<(Target, Version)>) -> Option<Target> {
        let old_owner = self.owners.remove(&key);
        let old = old_owner
            .as_ref()
            .and_then(|owner| self.remove_version(owner, &key.name));
        let is_news = new
            .as_ref()
            .is_none_or(|(_, version)| old.as_ref() != Some(version));
        let (owner, version) = match (new, old_owner, old) {
            (Some(new), ..) => new,
            (None, Some(owner), Some(job)) if job.end.is_some() => (owner, job),
            (None, old_owner, _) => return old_owner,
        };
        let versions = self.versions.entry(owner.clone()).or_default();
        versions.push(version);
        versions.sort_by_key(|version| (version.number, version.created));
        self.owners.insert(key, owner.clone());
        self.keep_ended_jobs(&owner, MOST_ENDED_JOBS);
        is_news.then_some(owner)
    }

    fn remove_version(&mut self, owner: &Target, name: &Text) -> Option<Version> {
        let versions = self.versions.get_mut(owner)?;
        let removed = versions
            .extract_if(.., |version| version.name == *name)
            .last();
        if versions.is_empty() {
            self.versions.remove(owner);
        }
        removed
    }

    /// Stores a pod, or with `None` takes it as gone. Returns the workload for which that is news.
    pub fn set_pod(
        &mut self,
        namespace: Text,
        name: Text,
        new: Option<(Key, Arc<Pod>)>,
    ) -> Option<Target> {
        let mut revision = self.pod_owners.remove(&(namespace.clone(), name.clone()));
        let old = revision
            .clone()
            .and_then(|revision| self.pods.remove(&(revision, name.clone())));
        let is_same = old.as_ref() == new.as_ref().map(|(_, pod)| pod);
        if let Some((key, pod)) = new {
            self.pods.insert((key.clone(), name.clone()), pod);
            self.pod_owners.insert((namespace, name), key.clone());
            revision = Some(key);
        }
        if is_same {
            return None;
        }
        self.owners.get(&revision?).cloned()
    }

    pub fn forget_jobs(&mut self, workload: &Target) {
        self.keep_ended_jobs(workload, 0);
        if self.versions.get(workload).is_some_and(Vec::is_empty) {
            self.versions.remove(workload);
        }
    }

    /// Drops all but the newest `most` of a workload's Jobs that have ended, and their pods.
    fn keep_ended_jobs(&mut self, workload: &Target, most: usize) {
        let Some(versions) = self.versions.get_mut(workload) else {
            return;
        };
        let ended = versions.iter().filter(|job| job.end.is_some()).count();
        let oldest = versions.extract_if(.., |job| job.end.is_some());
        let surplus: Vec<_> = oldest.take(ended.saturating_sub(most)).collect();
        for job in surplus {
            let key = Key::of(workload, &job);
            for pod in self.pods_of(&key) {
                self.set_pod(key.namespace.clone(), pod.name().clone(), None);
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
        let Some(versions) = self.versions.get(workload) else {
            return Vec::new();
        };
        let with_pods = |version: &Version| Revision {
            version: version.clone(),
            pods: self.pods_of(&Key::of(workload, version)),
        };
        versions.iter().map(with_pods).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{api::Kind, objects::workload::JobEnd};

    #[test]
    fn thousands_of_jobs_leave_only_the_newest_few_and_those_outlast_their_deletion() {
        let mut revisions = Revisions::default();
        let nightly = Target::new(Kind::CronJob, "prod", "nightly");
        for second in 0..5000 {
            let name = Text::from(format!("job-{second}"));
            let created = jiff::Timestamp::from_second(second).unwrap();
            let job = Version {
                name: name.clone(),
                created,
                end: Some(JobEnd::Completed(created)),
                ..Version::default()
            };
            let key = Key::of(&nightly, &job);
            revisions.set_revision(key.clone(), Some((nightly.clone(), job)));
            let pod =
                serde_json::from_value(serde_json::json!({"metadata": {"name": name}})).unwrap();
            revisions.set_pod("prod".into(), name, Some((key.clone(), Arc::new(pod))));
            revisions.set_revision(key, None);
        }
        assert_eq!(
            revisions.of(&nightly).last().unwrap().version.name,
            "job-4999"
        );
        let sizes = |kept: &Revisions| {
            [
                kept.of(&nightly).len(),
                kept.owners.len(),
                kept.pods.len(),
                kept.pod_owners.len(),
            ]
        };
        assert_eq!(sizes(&revisions), [MOST_ENDED_JOBS; 4]);
        revisions.forget_jobs(&nightly);
        assert_eq!((sizes(&revisions), revisions.versions.len()), ([0; 4], 0));
    }
}
