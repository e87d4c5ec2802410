//! A history from the files of `--history`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::Wanted;
use crate::{
    api::Text,
    history::{History, Scopes, World},
    import::{
        Place,
        manifests::{Manifests, clashes},
    },
    objects::Object,
};

/// Objects that name no namespace are put in `namespace`.
pub(super) fn load(
    paths: &[PathBuf],
    namespace: &Text,
    wanted: &Wanted,
    notes: &mut Vec<String>,
) -> Result<World> {
    let mut placed = Vec::new();
    for path in paths {
        placed.extend(read(path, namespace, notes)?);
    }
    notes.extend(clashes(&placed).map(|clash| format!("{clash}, and replaces it")));

    let mut objects: Vec<_> = placed.into_iter().map(|(object, _)| object).collect();
    let mut world = World {
        history: History::new(scopes(&objects)),
        ..World::default()
    };
    if !wanted.records {
        objects.retain(|object| !matches!(object, Object::Record(_) | Object::Dependency { .. }));
    }
    // Namespaces are stored first, since their labels say whose the records are.
    objects.sort_by_key(|object| !matches!(object, Object::Namespace(_)));
    for object in objects {
        world.store(object);
    }
    Ok(world)
}

fn read(path: &Path, namespace: &Text, notes: &mut Vec<String>) -> Result<Vec<(Object, Place)>> {
    let manifests = Manifests::read(path, namespace).context("could not read the history")?;
    if let Some(stray) = manifests.strays.first() {
        bail!("could not read the history: {stray}: not a Kubernetes object: it has no kind");
    }
    if let Some(file) = manifests.blank.first() {
        bail!(
            "could not read the history: {file} is empty, as after an export that failed; for no history, pass /dev/null"
        );
    }
    notes.extend(manifests.remarks);
    let stranger = manifests
        .objects
        .iter()
        .find(|(object, _)| matches!(object, Object::Other { .. }));
    if let Some((object, place)) = stranger {
        notes.push(format!(
            "{place}: {object} is of no kind that a history has, and is ignored"
        ));
    }
    Ok(manifests.objects)
}

/// An export marks the operator's namespace, which has other clusters' records.
fn scopes(objects: &[Object]) -> Scopes {
    for object in objects {
        if let Object::Namespace(home) = object
            && let Some(trusted) = &home.meta.annotations.trusted_clusters
        {
            let trusted = trusted.split(',').map(Text::from).collect();
            return Scopes::default().in_fleet(home.meta.name.clone(), trusted);
        }
    }
    Scopes::default()
}
