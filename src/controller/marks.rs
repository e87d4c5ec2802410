//! The annotations and the Event on a risky object that was admitted.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::Controller;
use crate::{
    api::{Kind, Record, Target, Text, Trigger, names},
    cluster::{
        events,
        kinds::{
            status, {self},
        },
        records::WriteError,
    },
    history::{Mode, World},
    objects::{ConfigMap, Meta},
    settings::base_name,
};

/// An older warning is not news, and its Event has been written.
const NEWS_FOR: SignedDuration = SignedDuration::from_mins(10);

/// The record of the risky change that left `object` as it is.
fn risky_change(world: &World, object: &Target) -> Option<Arc<Record>> {
    let is_risky = |record: &&Arc<Record>| {
        record
            .spec
            .assessment
            .as_ref()
            .is_some_and(|it| it.verdict.is_risky())
    };
    let is_edit = |record: &&Arc<Record>| record.trigger() == Some(Trigger::ConfigEdit);
    if object.kind != Kind::ConfigMap {
        return world
            .history
            .changes(object)
            .find(|it| !is_edit(it))
            .filter(is_risky)
            .cloned();
    }
    let touches = |record: &&Arc<Record>| {
        record
            .spec
            .changes
            .iter()
            .any(|it| it.config_map.as_deref() == Some(base_name(&object.name)))
    };
    let consumers = world.inventory.consumers(&object.namespace, &object.name);
    let through_consumers =
        consumers.filter_map(|it| world.history.rollouts(&it.target()).find(touches));
    let latest: Vec<_> = through_consumers
        .chain(world.history.latest(object))
        .collect();
    let newest = latest.iter().map(|it| it.spec.changed_at).max()?;
    let of_last_edit = latest
        .into_iter()
        .filter(|it| newest.duration_since(it.spec.changed_at).as_secs() < 1);
    of_last_edit
        .filter(|it| it.trigger() != Some(Trigger::Created))
        .find(is_risky)
        .cloned()
}

impl Controller {
    pub(super) async fn mark(&self, object: &Target) -> Result<(), WriteError> {
        let (risky, known) = self.marks_due(object);
        // No watch keeps a ConfigMap that nothing reads.
        let meta = match known {
            None if risky.is_some() && object.kind == Kind::ConfigMap => {
                kinds::get::<ConfigMap>(&self.cluster.client, &object.namespace, &object.name)
                    .await?
                    .map(|it| it.meta)
            }
            known => known,
        };
        let Some(meta) = meta else { return Ok(()) };
        let assessment = risky
            .as_ref()
            .and_then(|record| Some((record, record.spec.assessment.as_ref()?)));
        let verdict = assessment.map(|(_, it)| Text::from(it.verdict.name()));
        let evidence = assessment.map(|(record, it)| {
            it.records
                .first()
                .map_or(record.name.clone(), |id| local_name(id, &object.namespace))
        });
        let news = assessment.filter(|(record, _)| {
            Timestamp::now().duration_since(record.spec.changed_at) < NEWS_FOR
        });
        let announced = match news {
            Some((record, _)) => self
                .announced
                .lock()
                .insert(object.clone(), record.name.clone()),
            None => self.announced.lock().remove(object),
        };
        if let Some((record, assessment)) = news
            && announced.as_ref() != Some(&record.name)
        {
            let (reason, summary) = (
                assessment.reason.as_deref().unwrap_or_default(),
                record.spec.summary.as_deref().unwrap_or_default(),
            );
            let message = format!(
                "{}: {reason}: {summary}. See {}.",
                assessment.verdict,
                evidence.as_deref().unwrap_or_default()
            );
            events::warn(
                &self.cluster.client,
                object,
                meta.uid.as_ref(),
                "RiskyChange",
                &record.name,
                &message,
            )
            .await;
        }
        if !self.settings.annotate
            || (meta.annotations.verdict == verdict && meta.annotations.experience == evidence)
        {
            return Ok(());
        }
        let metadata = json!({"uid": meta.uid, "annotations": {names::VERDICT: verdict, names::EXPERIENCE: evidence}});
        match kinds::annotate(&self.cluster.client, object, metadata).await {
            Err(error) if !matches!(status(&error), Some(404 | 409)) => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// The risky change, and the object's metadata. A workload's ConfigMaps are sent for their own marks.
    fn marks_due(&self, object: &Target) -> (Option<Arc<Record>>, Option<Meta>) {
        let world = self.cluster.world.read();
        let (
            inventory,
            Target {
                namespace, name, ..
            },
        ) = (&world.inventory, object);
        let risky = risky_change(&world, object)
            .filter(|_| self.cluster.mode(&world, namespace) != Mode::Off);
        if object.kind == Kind::ConfigMap {
            return (
                risky,
                inventory
                    .config_map(namespace, name)
                    .map(|it| it.meta.clone()),
            );
        }
        let workload = inventory.workload(object);
        let is_risky = world.history.latest(object).is_some_and(|it| {
            it.spec
                .assessment
                .as_ref()
                .is_some_and(|it| it.verdict.is_risky())
        });
        let read = workload
            .into_iter()
            .flat_map(|it| it.template.config_maps())
            .filter_map(|name| inventory.config_map(namespace, name));
        for config_map in read.filter(|it| is_risky || it.meta.annotations.verdict.is_some()) {
            self.cluster.enqueue(config_map.target());
        }
        (risky, workload.map(|it| it.meta.clone()))
    }
}

fn local_name(id: &Text, namespace: &str) -> Text {
    id.split_once('/')
        .filter(|(within, _)| *within == namespace)
        .map_or_else(|| id.clone(), |(_, name)| name.into())
}
