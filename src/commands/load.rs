//! Reads the records, and the objects around them, from files or with the user's own permissions.

use anyhow::{Context, Result, bail};
use kube::api::ListParams;

use super::{Backend, Source};
use crate::{
    api::{Kind, Text, names},
    cluster::kinds::{
        Dependency, Experience, Reader, {self},
    },
    history::{History, Scope, Scopes, World},
    import::manifests::{Manifests, clashes},
    objects::{ConfigMap, Namespace, Neighbour, Object, Service, workload},
};

#[derive(Clone, Debug, Default)]
pub struct Wanted {
    pub records: bool,
    /// Read the workloads, ConfigMaps and Services of these namespaces. `None` among them is every namespace.
    pub objects_in: Vec<Option<Text>>,
    /// Leave out the ConfigMaps and Services.
    pub workloads_only: bool,
    /// Also read what can show that a change in `namespaces` will fail.
    pub surroundings: bool,
    /// Fall back on these when the whole cluster may not be listed.
    pub namespaces: Vec<Text>,
}

impl Wanted {
    pub fn objects(namespace: &Text) -> Self {
        Self {
            objects_in: vec![Some(namespace.clone())],
            ..Self::default()
        }
    }

    pub fn records() -> Self {
        Self {
            records: true,
            ..Self::default()
        }
    }
}

/// What the chart says on the operator's Service.
#[derive(Clone, Debug)]
pub struct Installation {
    pub namespace: Text,
    pub name: Text,
    pub mode: Text,
    pub environment: Option<Text>,
    pub trusted_clusters: Vec<Text>,
    pub excluded_namespaces: Vec<Text>,
    pub kinds: Vec<Kind>,
    pub shares_logs: bool,
    pub has_signals: bool,
}

impl Installation {
    pub async fn find(client: &kube::Client) -> kube::Result<Option<Self>> {
        let services = kube::Api::<k8s_openapi::api::core::v1::Service>::all(client.clone());
        let found = services
            .list_metadata(&ListParams::default().labels("app.kubernetes.io/name=precedent"))
            .await?;
        Ok(found.items.into_iter().find_map(|service| {
            let (namespace, name) = kinds::key(&service.metadata);
            let annotations = service.metadata.annotations?;
            let value = |key: &str| {
                annotations
                    .get(key)
                    .filter(|value| !value.is_empty())
                    .map(Text::from)
            };
            let list = |key: &str| {
                value(key)
                    .iter()
                    .flat_map(|list| list.split(','))
                    .map(Text::from)
                    .collect()
            };
            // The first release judged Deployments, and did not say so.
            let kinds = value(names::KINDS).unwrap_or("Deployment".into());
            Some(Self {
                kinds: kinds
                    .split(',')
                    .filter_map(|kind| kind.parse().ok())
                    .collect(),
                has_signals: value(names::SIGNALS).is_some_and(|it| it == "true"),
                shares_logs: value(names::SHARE_LOGS).is_some_and(|it| it == "true"),
                namespace,
                name,
                mode: value(names::DEFAULT_MODE)?,
                environment: value(names::DEFAULT_ENVIRONMENT),
                trusted_clusters: list(names::TRUSTED_CLUSTERS),
                excluded_namespaces: list(names::EXCLUDED_NAMESPACES),
            })
        }))
    }
}

impl Backend {
    /// History that cannot be read is an error. What could be read only in part is said in `notes`.
    pub async fn load(&self, wanted: &Wanted, notes: &mut Vec<String>) -> Result<World> {
        let mut world = match &self.source {
            Source::Files(paths) => self.load_files(paths, wanted, notes)?,
            Source::Cluster(client) => self.load_cluster(client, wanted, notes).await?,
        };
        // Where a namespace's labels were not given, its newest record knows what they were.
        let records = world
            .history
            .newest_first()
            .into_iter()
            .filter(|it| it.spec.origin.is_none());
        let knowing: Vec<_> = records
            .filter(|it| it.spec.tenant.is_some() || it.spec.environment.is_some())
            .cloned()
            .collect();
        for record in knowing {
            if world.history.scopes().get(&record.namespace).is_none() {
                let scope = Scope {
                    tenant: record.spec.tenant.clone(),
                    environment: record.spec.environment.clone(),
                    ..Scope::default()
                };
                world.history.set_scope(&record.namespace, Some(scope));
            }
        }
        Ok(world)
    }

    fn load_files(
        &self,
        paths: &[std::path::PathBuf],
        wanted: &Wanted,
        notes: &mut Vec<String>,
    ) -> Result<World> {
        let mut objects = Vec::new();
        for path in paths {
            let manifests =
                Manifests::read(path, &self.namespace).context("could not read the history")?;
            if let Some(stray) = manifests.strays.first() {
                bail!(
                    "could not read the history: {stray}: not a Kubernetes object: it has no kind"
                );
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
            notes.extend(stranger.map(|(object, place)| {
                format!("{place}: {object} is of no kind that a history has, and is ignored")
            }));
            objects.extend(manifests.objects);
        }
        notes.extend(clashes(&objects).map(|clash| format!("{clash}, and replaces it")));
        let mut objects: Vec<_> = objects.into_iter().map(|(object, _)| object).collect();
        // An export marks the operator's namespace, which has other clusters' records.
        let home = objects.iter().find_map(|object| match object {
            Object::Namespace(it) => Some((
                it.meta.name.clone(),
                it.meta.annotations.trusted_clusters.as_ref()?,
            )),
            _ => None,
        });
        let scopes = home.map(|(home, trusted)| {
            Scopes::default().in_fleet(home, trusted.split(',').map(Text::from).collect())
        });
        let mut world = World {
            history: History::new(scopes.unwrap_or_default()),
            ..World::default()
        };
        objects.retain(|object| {
            wanted.records || !matches!(object, Object::Record(_) | Object::Dependency { .. })
        });
        objects.sort_by_key(|object| !matches!(object, Object::Namespace(_)));
        for object in objects {
            world.store(object);
        }
        Ok(world)
    }

    async fn load_cluster(
        &self,
        client: &kube::Client,
        wanted: &Wanted,
        notes: &mut Vec<String>,
    ) -> Result<World> {
        let is_forbidden = |error: &kube::Error| kinds::status(error) == Some(403);
        let mut world = World::default();
        if wanted.records {
            let installation = Installation::find(client).await.or_else(|error| {
                if is_forbidden(&error) {
                    Ok(None)
                } else {
                    Err(error)
                }
            });
            if let Some(it) = installation.context("could not reach the cluster")? {
                world.inventory.unjudged = Kind::WORKLOADS
                    .into_iter()
                    .filter(|kind| !it.kinds.contains(kind))
                    .collect();
                let mut scopes =
                    Scopes::new(it.environment).in_fleet(it.namespace, it.trusted_clusters);
                scopes.shares_logs = it.shares_logs;
                world.history = History::new(scopes);
            }
            match list(Reader::<Namespace>::new(), client, None, &mut world, notes).await {
                Err(error) if is_forbidden(&error) => world.history.is_partial = true,
                listed => listed?,
            }
            let mut listed = list_records(client, None, &mut world, notes).await;
            if listed.as_ref().is_err_and(is_forbidden) {
                let own = if wanted.namespaces.is_empty() {
                    std::slice::from_ref(&self.namespace)
                } else {
                    &wanted.namespaces
                };
                notes.push(format!(
                    "you may not list records in every namespace, so only those in {} were read",
                    own.join(", ")
                ));
                (listed, world.history.is_partial) = (Ok(()), true);
                for namespace in own {
                    listed =
                        listed.and(list_records(client, Some(namespace), &mut world, notes).await);
                }
            }
            match listed {
                Err(error) if kinds::status(&error) == Some(404) => {
                    bail!(
                        "Precedent is not installed in this cluster; install it, or pass --history"
                    )
                }
                listed => listed.context("could not read the records")?,
            }
        }
        for namespace in wanted.objects_in.iter().map(Option::as_deref) {
            let context = || {
                format!(
                    "could not read the workloads in {}",
                    namespace.unwrap_or("the cluster")
                )
            };
            for shape in workload::KINDS {
                if world.inventory.unjudged.contains(&shape.kind) {
                    continue;
                }
                match list(
                    Reader::of_workloads(shape),
                    client,
                    namespace,
                    &mut world,
                    notes,
                )
                .await
                {
                    // A role that was enough for the first release still is.
                    Err(error) if is_forbidden(&error) && shape.kind != Kind::Deployment => {
                        notes.push(format!(
                            "you may not list {}, so none is judged",
                            shape.resource.plural
                        ));
                        world.inventory.unjudged.push(shape.kind);
                    }
                    listed => listed.with_context(context)?,
                }
            }
            if wanted.workloads_only {
                continue;
            }
            list(
                Reader::<ConfigMap>::new(),
                client,
                namespace,
                &mut world,
                notes,
            )
            .await
            .with_context(context)?;
            list(
                Reader::<Service>::new(),
                client,
                namespace,
                &mut world,
                notes,
            )
            .await
            .with_context(context)?;
        }
        if wanted.surroundings {
            super::surroundings::load(client, &wanted.namespaces, &mut world, notes).await;
        }
        Ok(world)
    }
}

async fn list_records(
    client: &kube::Client,
    namespace: Option<&str>,
    world: &mut World,
    notes: &mut Vec<String>,
) -> kube::Result<()> {
    list(Reader::<Experience>::new(), client, namespace, world, notes).await?;
    list(Reader::<Dependency>::new(), client, namespace, world, notes).await
}

pub(super) async fn list<T: serde::de::DeserializeOwned + std::fmt::Debug>(
    Reader { resource, read }: Reader<T>,
    client: &kube::Client,
    namespace: Option<&str>,
    world: &mut World,
    notes: &mut Vec<String>,
) -> kube::Result<()> {
    let mut params = ListParams::default().limit(500);
    loop {
        let page = kinds::api(client, namespace, &resource)
            .list(&params)
            .await?;
        for stored in page.items {
            let (namespace, name) = kinds::key(&stored.meta);
            let store = || {
                let object = read(
                    stored.body.map_err(|problem| problem.to_string())?,
                    &stored.meta,
                )?;
                if matches!(object, Object::ConfigMap(_)) {
                    world.store(Object::Neighbour(Neighbour::config_map(&namespace, &name)));
                }
                world.store(object);
                Ok(())
            };
            if let Err(problem) = crate::panics::catch(store)
                .map_err(|panicked| panicked.to_string())
                .flatten()
            {
                notes.push(format!(
                    "{} {namespace}/{name} cannot be read, and is ignored: {problem}",
                    resource.kind
                ));
            }
        }
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(());
        }
    }
}
