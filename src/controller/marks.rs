//! The annotations and the Event on a risky object that was admitted.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::Controller;
use crate::{
    api::{AssessmentSummary, Kind, Record, Target, Text, Trigger, names},
    cluster::{events, kinds, records::WriteError},
    history::{Mode, World},
    objects::{ConfigMap, Meta},
    settings::base_name,
};

/// An older warning is not news, and its Event has been written.
const NEWS_FOR: SignedDuration = SignedDuration::from_mins(10);

/// The risky change that left an object as it is.
struct RiskyChange {
    record: Arc<Record>,
    assessment: AssessmentSummary,
}

impl RiskyChange {
    fn of(record: &Arc<Record>) -> Option<Self> {
        let assessment = record.spec.assessment.as_deref()?;
        assessment.verdict.is_risky().then(|| Self {
            record: record.clone(),
            assessment: assessment.clone(),
        })
    }

    /// An edit to a ConfigMap is marked on the ConfigMap, and not on the workloads that read it.
    fn to_workload(world: &World, workload: &Target) -> Option<Self> {
        let mut changes = world.history.changes(workload);
        Self::of(changes.find(|record| record.trigger() != Some(Trigger::ConfigEdit))?)
    }

    /// One edit has a record for each workload that reads the ConfigMap, or else one of its own.
    fn to_config_map(world: &World, config_map: &Target) -> Option<Self> {
        let mut latest = Vec::new();
        for consumer in world
            .inventory
            .consumers(&config_map.namespace, &config_map.name)
        {
            let target = consumer.target();
            let mut rollouts = world.history.rollouts(&target);
            latest.extend(rollouts.find(|record| edits(record, config_map)));
        }
        latest.extend(world.history.latest(config_map));
        let newest = latest.iter().map(|record| record.spec.changed_at).max()?;
        latest.retain(|record| {
            newest.duration_since(record.spec.changed_at).as_secs() < 1
                && record.trigger() != Some(Trigger::Created)
        });
        latest.into_iter().find_map(Self::of)
    }

    fn is_news(&self) -> bool {
        Timestamp::now().duration_since(self.record.spec.changed_at) < NEWS_FOR
    }

    /// The record that explains the verdict, as it is named from within this namespace.
    fn evidence(&self, namespace: &str) -> Text {
        let Some(id) = self.assessment.records.first() else {
            return self.record.name.clone();
        };
        match id.split_once('/') {
            Some((within, name)) if within == namespace => name.into(),
            _ => id.clone(),
        }
    }

    fn message(&self, namespace: &str) -> String {
        let verdict = self.assessment.verdict;
        let reason = self.assessment.reason.as_deref().unwrap_or_default();
        let summary = self.record.spec.summary.as_deref().unwrap_or_default();
        let evidence = self.evidence(namespace);
        format!("{verdict}: {reason}: {summary}. See {evidence}.")
    }
}

fn edits(record: &Record, config_map: &Target) -> bool {
    let name = base_name(&config_map.name);
    record
        .spec
        .changes
        .iter()
        .any(|change| change.config_map.as_deref() == Some(name))
}

impl Controller {
    pub(super) async fn mark(&self, object: &Target) -> Result<(), WriteError> {
        let (risky, mut meta) = {
            let world = self.cluster.cache.world();
            self.enqueue_config_maps(&world, object);
            (
                self.risky_change(&world, object),
                cached_meta(&world, object),
            )
        };
        // No watch keeps a ConfigMap that nothing reads.
        if meta.is_none() && risky.is_some() && object.kind == Kind::ConfigMap {
            let found =
                kinds::get::<ConfigMap>(&self.cluster.client, &object.namespace, &object.name)
                    .await?;
            meta = found.map(|config_map| config_map.meta);
        }
        let Some(meta) = meta else { return Ok(()) };
        self.announce(object, &meta, risky.as_ref()).await;
        // Precedent has no right to write to the chart's `objects`.
        if self.config.annotates && !object.kind.is_other_object() {
            self.annotate(object, &meta, risky.as_ref()).await?;
        }
        Ok(())
    }

    fn risky_change(&self, world: &World, object: &Target) -> Option<RiskyChange> {
        if self.cluster.installation.mode(world, &object.namespace) == Mode::Off {
            None
        } else if object.kind == Kind::ConfigMap {
            RiskyChange::to_config_map(world, object)
        } else {
            RiskyChange::to_workload(world, object)
        }
    }

    /// Asks for a look at those of a workload's ConfigMaps that may need a mark, or have one.
    fn enqueue_config_maps(&self, world: &World, object: &Target) {
        let Some(workload) = world.inventory.workload(object) else {
            return;
        };
        let is_risky = world
            .history
            .latest(object)
            .and_then(RiskyChange::of)
            .is_some();
        for name in workload.template.config_maps() {
            if let Some(config_map) = world.inventory.config_map(&object.namespace, name)
                && (is_risky || config_map.meta.annotations.verdict.is_some())
            {
                self.cluster.requests.enqueue(config_map.target());
            }
        }
    }

    /// Writes one Event for each recent risky change.
    async fn announce(&self, object: &Target, meta: &Meta, risky: Option<&RiskyChange>) {
        let Some(risky) = risky.filter(|risky| risky.is_news()) else {
            self.announced.lock().remove(object);
            return;
        };
        let record = &risky.record.name;
        let last = self.announced.lock().insert(object.clone(), record.clone());
        if last.as_ref() != Some(record) {
            let message = risky.message(&object.namespace);
            events::warn(
                &self.cluster.client,
                object,
                meta.uid.as_ref(),
                "RiskyChange",
                record,
                &message,
            )
            .await;
        }
    }

    /// With no risky change, the annotations are taken off.
    async fn annotate(
        &self,
        object: &Target,
        meta: &Meta,
        risky: Option<&RiskyChange>,
    ) -> kube::Result<()> {
        let verdict = risky.map(|risky| Text::from(risky.assessment.verdict.name()));
        let evidence = risky.map(|risky| risky.evidence(&object.namespace));
        if meta.annotations.verdict == verdict && meta.annotations.experience == evidence {
            return Ok(());
        }
        let annotations = json!({names::VERDICT: verdict, names::EXPERIENCE: evidence});
        let metadata = json!({"uid": meta.uid, "annotations": annotations});
        kinds::unless_overtaken(kinds::annotate(&self.cluster.client, object, metadata).await)
    }
}

fn cached_meta(world: &World, object: &Target) -> Option<Meta> {
    let inventory = &world.inventory;
    let meta = match object.kind {
        Kind::ConfigMap => &inventory.config_map(&object.namespace, &object.name)?.meta,
        Kind::Service | Kind::Other(_) => &inventory.other(object)?.meta,
        _ => &inventory.workload(object)?.meta,
    };
    Some(meta.clone())
}
