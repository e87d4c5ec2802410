//! Gathers what a rollback is made from, and sends its writes. The controller and `precedent rollback` both use this.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;
use kube::{
    Api, Client,
    api::{DynamicObject, PostParams},
};
use serde_json::{Value as Json, json};

use super::{
    field_managers,
    kinds::{self, resource_of, status},
    permanence::Permanence,
};
use crate::{
    api::{Kind, Record, Target, Text, names},
    change::Snapshot,
    history::GOOD_STATES,
    json::Nested,
    objects::{ConfigMap, Object, Workload, workload::Version},
    redact,
    rollback::{ConfigMapWrite, RollbackPlan, Sources, copy},
    text,
};

#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    #[error("someone changed {0} meanwhile")]
    Changed(Target),
    #[error(transparent)]
    Api(#[from] kube::Error),
}

impl RestoreError {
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

/// The templates of the last few of these revisions, newest first, with their ConfigMaps as they are now.
pub async fn old_revisions<'a>(
    client: &Client,
    now: &Snapshot,
    oldest_first: impl DoubleEndedIterator<Item = &'a Version>,
) -> kube::Result<Vec<(u32, Snapshot)>> {
    let (shape, namespace, mut earlier) =
        (now.workload.kind, &now.workload.meta.namespace, Vec::new());
    for version in oldest_first.rev().take(GOOD_STATES + 1) {
        let Some(stored) =
            kinds::get_manifest(client, shape.revisions, namespace, &version.name).await?
        else {
            continue;
        };
        let Ok((_, pods)) = shape.read_revision(&stored) else {
            continue;
        };
        let template = now.workload.template.with_pods(pods);
        let mut config_maps = now.config_maps.clone();
        for name in template
            .config_maps()
            .into_iter()
            .filter(|name| !now.workload.template.refers_to(name))
        {
            config_maps.extend(
                kinds::get::<ConfigMap>(client, namespace, name)
                    .await?
                    .map(Arc::new),
            );
        }
        let mut workload = Workload {
            template: Arc::new(template),
            ..Workload::clone(&now.workload)
        };
        (workload.meta.annotations, workload.meta.creation_timestamp) =
            (stored.metadata.annotations, Some(version.created));
        earlier.push((
            version.number,
            Snapshot {
                workload: Arc::new(workload),
                config_maps,
            },
        ));
    }
    Ok(earlier)
}

pub async fn sources(
    client: &Client,
    now: &Snapshot,
    versions: &[Version],
    good: &Record,
) -> kube::Result<Sources> {
    let revisions = old_revisions(client, now, versions.iter()).await?;
    let templates = revisions
        .iter()
        .map(|(_, revision)| revision)
        .chain([now])
        .map(|old| &old.workload.template);
    let read = templates.flat_map(|template| template.config_maps());
    let names: BTreeSet<_> = read
        .filter_map(|name| copy::name(good, name))
        .chain(copy::base_names(good))
        .collect();
    let mut copies = Vec::new();
    for name in names {
        copies.extend(
            kinds::get::<ConfigMap>(client, &good.namespace, &name)
                .await?
                .map(Arc::new),
        );
    }
    Ok(Sources { revisions, copies })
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

/// Writes an edit onto the very version that `edit` was shown. A change of status alone is tried again.
///
/// Returns that version.
async fn update(
    client: &Client,
    object: &Target,
    run: Run,
    edit: impl Fn(&mut Json) -> Result<(), RestoreError>,
) -> Result<Json, RestoreError> {
    let (api, mut tries) = (api(client, object), 0..5);
    loop {
        let stored = json!(api.get(&object.name).await?);
        let mut edited = stored.clone();
        edit(&mut edited)?;
        if edited == stored {
            return Ok(stored);
        }
        let edited = serde_json::from_value(edited).map_err(kube::Error::SerdeError)?;
        match api.replace(&object.name, &params(run), &edited).await {
            Err(error) if status(&error) == Some(409) && tries.next().is_some() => {}
            result => return Ok(result.map(|_| stored)?),
        }
    }
}

fn require(is_as_judged: bool, object: &Target) -> Result<(), RestoreError> {
    if is_as_judged {
        Ok(())
    } else {
        Err(RestoreError::Changed(object.clone()))
    }
}

/// Reloader stamps a template as soon as its ConfigMap is restored, and that is nobody's change.
fn has_template(manifest: &Json, judged: &Workload) -> bool {
    let Ok(Object::Workload(stored)) = Object::read(manifest.clone(), "") else {
        return false;
    };
    stored.meta.uid == judged.meta.uid && stored.template.has_settings_of(&judged.template)
}

/// Says on the workload which failure is being rolled back, so that another leader can finish.
pub async fn mark(
    client: &Client,
    workload: &Workload,
    failure: &Text,
) -> Result<(), RestoreError> {
    let target = workload.target();
    let mark = |manifest: &mut Json| {
        manifest.put(
            &["metadata", "annotations", names::ROLLING_BACK],
            failure.as_str(),
        );
        require(has_template(manifest, workload), &target)
    };
    update(client, &target, Run::Real, mark).await.map(drop)
}

/// Tries every write of the plan as a dry run, and returns those that are refused, each with its reason.
pub async fn rehearse(
    client: &Client,
    plan: &RollbackPlan,
    stamp: Timestamp,
) -> kube::Result<Vec<(Target, String)>> {
    let (workload, mut refusals) = (plan.live.workload.target(), Vec::new());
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
        let restore = |manifest: &mut Json| {
            let stored = Object::read(manifest.clone(), "");
            require(
                matches!(stored, Ok(Object::ConfigMap(stored)) if write.fits(&stored)),
                &target,
            )?;
            write.edit(manifest);
            Ok(())
        };
        update(client, &target, run, restore).await?
    } else {
        let manifest =
            serde_json::from_value(write.recreated()).map_err(kube::Error::SerdeError)?;
        match api(client, &target).create(&params(run), &manifest).await {
            Err(error) if status(&error) == Some(409) => return Err(RestoreError::Changed(target)),
            created => drop(created?),
        }
        // Whatever applies the workload is taken to apply its ConfigMaps too.
        json!(api(client, reader).get(&reader.name).await?)
    };
    if run == Run::Dry {
        Ok(())
    } else {
        hand_over(client, &target, &before).await
    }
}

/// `stamp` is what restarts the pods, where the plan does.
pub async fn restore_workload(
    client: &Client,
    plan: &RollbackPlan,
    stamp: Timestamp,
    run: Run,
) -> Result<(), RestoreError> {
    let (judged, target) = (&plan.live.workload, plan.live.workload.target());
    let restore = |manifest: &mut Json| {
        require(has_template(manifest, judged), &target)?;
        plan.edit_workload(manifest, stamp);
        Ok(())
    };
    let before = update(client, &target, run, restore).await?;
    if run == Run::Dry {
        Ok(())
    } else {
        hand_over(client, &target, &before).await
    }
}

/// Takes the mark off, and disowns whatever a rollback that was cut short still owns. It may be repeated.
pub async fn tidy(client: &Client, objects: &Snapshot) -> Result<(), RestoreError> {
    for object in objects
        .config_maps
        .iter()
        .map(|it| it.target())
        .chain([objects.workload.target()])
    {
        hand_over(client, &object, &Json::Null).await?;
    }
    Ok(())
}

/// `before` is the object as it was before the rollback wrote to it.
async fn hand_over(client: &Client, object: &Target, before: &Json) -> Result<(), RestoreError> {
    let edit = |manifest: &mut Json| {
        manifest["metadata"]
            .get_mut("annotations")
            .and_then(Json::as_object_mut)
            .map(|all| all.remove(names::ROLLING_BACK));
        field_managers::hand_over(manifest, before);
        Ok(())
    };
    match update(client, object, Run::Real, edit).await {
        Err(RestoreError::Api(error)) if status(&error) == Some(404) => Ok(()),
        result => result.map(drop),
    }
}
