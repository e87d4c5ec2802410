//! Sends the writes of a rollback. The controller and `precedent rollback` both use this.

mod field_managers;
mod sources;

use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use jiff::Timestamp;
use kube::{
    Api, Client,
    api::{DynamicObject, PostParams},
};
use serde_json::{Value as Json, json};

pub use self::sources::{old_revisions, sources};
use super::{
    kinds::{resource_of, status},
    permanence::Permanence,
};
use crate::{
    api::{Kind, Target, Text, names},
    change::Snapshot,
    json::Nested,
    objects::{Object, Workload},
    redact,
    rollback::{ConfigMapWrite, RollbackPlan},
    text,
};

/// A workload's status changes all the time while it fails, and each change is a conflict.
const RETRIES_ON_CONFLICT: ConstantBuilder = ConstantBuilder::new()
    .with_delay(Duration::ZERO)
    .with_max_times(5);

#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    #[error("someone changed {0} meanwhile")]
    Changed(Target),
    #[error(transparent)]
    Api(#[from] kube::Error),
}

impl RestoreError {
    fn has_status(&self, code: u16) -> bool {
        matches!(self, Self::Api(error) if status(error) == Some(code))
    }

    /// Why the write will not go through, however often it is tried. An error that may pass is handed back.
    pub fn into_refusal(self) -> kube::Result<String> {
        match self {
            Self::Api(error) if Permanence::of(&error) != Permanence::Lasting => Err(error),
            // The API server quotes what it refuses.
            Self::Api(refusal) => Ok(redact::excerpt(&text::causes(&refusal.into()), 400)),
            Self::Changed(_) => Ok(self.to_string()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Run {
    Dry,
    Real,
}

fn api(client: &Client, object: &Target) -> Api<DynamicObject> {
    Api::namespaced_with(client.clone(), &object.namespace, &resource_of(object.kind))
}

fn params(run: Run) -> PostParams {
    PostParams {
        field_manager: Some(field_managers::ROLLBACK.into()),
        dry_run: run == Run::Dry,
    }
}

/// Writes an edit onto the very version that `edit` was shown, and returns that version.
async fn update(
    client: &Client,
    object: &Target,
    run: Run,
    edit: impl Fn(&mut Json) -> Result<(), RestoreError>,
) -> Result<Json, RestoreError> {
    let api = api(client, object);
    let read_and_replace = || async {
        let stored = json!(api.get(&object.name).await?);
        let mut edited = stored.clone();
        edit(&mut edited)?;
        if edited != stored {
            let edited = serde_json::from_value(edited).map_err(kube::Error::SerdeError)?;
            api.replace(&object.name, &params(run), &edited).await?;
        }
        Ok(stored)
    };
    read_and_replace
        .retry(RETRIES_ON_CONFLICT)
        .when(|error: &RestoreError| error.has_status(409))
        .await
}

/// Fails if the workload has changed since it was judged.
///
/// Reloader stamps a template as soon as its ConfigMap is restored, and that is nobody's change.
fn require_unchanged(manifest: &Json, judged: &Workload) -> Result<(), RestoreError> {
    match Object::read(manifest.clone(), "") {
        Ok(Object::Workload(stored))
            if stored.meta.uid == judged.meta.uid
                && stored.template.has_settings_of(&judged.template) =>
        {
            Ok(())
        }
        _ => Err(RestoreError::Changed(judged.target())),
    }
}

/// Says on the workload which failure is being rolled back, so that another leader can finish.
pub async fn mark(
    client: &Client,
    workload: &Workload,
    failure: &Text,
) -> Result<(), RestoreError> {
    let mark = |manifest: &mut Json| {
        require_unchanged(manifest, workload)?;
        let annotation = ["metadata", "annotations", names::ROLLING_BACK];
        manifest.put(&annotation, failure.as_str());
        Ok(())
    };
    update(client, &workload.target(), Run::Real, mark).await?;
    Ok(())
}

/// Tries every write of the plan as a dry run, and returns those that are refused, each with its reason.
pub async fn rehearse(
    client: &Client,
    plan: &RollbackPlan,
    stamp: Timestamp,
) -> kube::Result<Vec<(Target, String)>> {
    let workload = plan.live.workload.target();
    let mut refusals = Vec::new();
    for write in &plan.config_maps {
        if let Err(error) = restore_config_map(client, &workload, write, Run::Dry).await {
            refusals.push((config_map_of(&workload, write), error.into_refusal()?));
        }
    }
    if let Err(error) = restore_workload(client, plan, stamp, Run::Dry).await {
        refusals.push((workload, error.into_refusal()?));
    }
    Ok(refusals)
}

fn config_map_of(reader: &Target, write: &ConfigMapWrite) -> Target {
    Target::new(
        Kind::ConfigMap,
        reader.namespace.clone(),
        write.name().clone(),
    )
}

pub async fn restore_config_map(
    client: &Client,
    reader: &Target,
    write: &ConfigMapWrite,
    run: Run,
) -> Result<(), RestoreError> {
    let target = config_map_of(reader, write);
    let before = if write.stored.is_some() {
        let restore = |manifest: &mut Json| match Object::read(manifest.clone(), "") {
            Ok(Object::ConfigMap(stored)) if write.fits(&stored) => {
                write.edit(manifest);
                Ok(())
            }
            _ => Err(RestoreError::Changed(target.clone())),
        };
        update(client, &target, run, restore).await?
    } else {
        recreate(client, &target, write, run).await?;
        // Whatever applies the workload is taken to apply its ConfigMaps too.
        json!(api(client, reader).get(&reader.name).await?)
    };
    match run {
        Run::Dry => Ok(()),
        Run::Real => hand_over(client, &target, &before).await,
    }
}

async fn recreate(
    client: &Client,
    config_map: &Target,
    write: &ConfigMapWrite,
    run: Run,
) -> Result<(), RestoreError> {
    let manifest = serde_json::from_value(write.recreated()).map_err(kube::Error::SerdeError)?;
    match api(client, config_map)
        .create(&params(run), &manifest)
        .await
    {
        Ok(_) => Ok(()),
        Err(error) if status(&error) == Some(409) => Err(RestoreError::Changed(config_map.clone())),
        Err(error) => Err(error.into()),
    }
}

/// `stamp` is what restarts the pods, where the plan does.
pub async fn restore_workload(
    client: &Client,
    plan: &RollbackPlan,
    stamp: Timestamp,
    run: Run,
) -> Result<(), RestoreError> {
    let target = plan.live.workload.target();
    let restore = |manifest: &mut Json| {
        require_unchanged(manifest, &plan.live.workload)?;
        plan.edit_workload(manifest, stamp);
        Ok(())
    };
    let before = update(client, &target, run, restore).await?;
    match run {
        Run::Dry => Ok(()),
        Run::Real => hand_over(client, &target, &before).await,
    }
}

/// Takes the mark off, and disowns whatever a rollback that was cut short still owns. It may be repeated.
pub async fn tidy(client: &Client, objects: &Snapshot) -> Result<(), RestoreError> {
    for config_map in &objects.config_maps {
        hand_over(client, &config_map.target(), &Json::Null).await?;
    }
    hand_over(client, &objects.workload.target(), &Json::Null).await
}

/// `before` is the object as it was before the rollback wrote to it.
async fn hand_over(client: &Client, object: &Target, before: &Json) -> Result<(), RestoreError> {
    let edit = |manifest: &mut Json| {
        if let Some(Json::Object(annotations)) = manifest.pointer_mut("/metadata/annotations") {
            annotations.remove(names::ROLLING_BACK);
        }
        field_managers::hand_over(manifest, before);
        Ok(())
    };
    match update(client, object, Run::Real, edit).await {
        Err(error) if !error.has_status(404) => Err(error),
        _ => Ok(()),
    }
}
