//! Reads the records, and the objects around them, from files or with the user's own permissions.

use anyhow::{Context, Result, bail};
use kube::api::ListParams;

use super::{Desk, Source};
use crate::{
    api::{Text, names},
    change::{ConfigMap, Deployment, Namespace, Object, Service},
    cluster::kinds::{self, Dependency, Experience, Worldly},
    history::{History, Scope, Scopes},
    import::manifests::{Manifests, clashes},
    replay::World,
};

#[derive(Clone, Debug, Default)]
pub struct Wanted {
    pub records: bool,
    /// Read the Deployments, ConfigMaps and Services of these namespaces. `None` among them is every namespace.
    pub objects_in: Vec<Option<Text>>,
    /// Fall back on these when the whole cluster may not be listed.
    pub namespaces: Vec<Text>,
}

impl Wanted {
    pub fn objects(namespace: &Text) -> Self {
        Self { objects_in: vec![Some(namespace.clone())], ..Self::default() }
    }

    pub fn records() -> Self {
        Self { records: true, ..Self::default() }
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
}

impl Installation {
    pub async fn find(client: &kube::Client) -> kube::Result<Option<Self>> {
        let services = kube::Api::<k8s_openapi::api::core::v1::Service>::all(client.clone());
        let found = services.list_metadata(&ListParams::default().labels("app.kubernetes.io/name=precedent")).await?;
        Ok(found.items.into_iter().find_map(|service| {
            let (namespace, name) = kinds::key(&service.metadata);
            let annotations = service.metadata.annotations?;
            let value = |key: &str| annotations.get(key).filter(|value| !value.is_empty()).map(Text::from);
            let trusted_clusters =
                value(names::TRUSTED_CLUSTERS).iter().flat_map(|list| list.split(',')).map(Text::from).collect();
            Some(Self {
                namespace,
                name,
                mode: value(names::DEFAULT_MODE)?,
                environment: value(names::DEFAULT_ENVIRONMENT),
                trusted_clusters,
            })
        }))
    }
}

impl Desk {
    /// History that cannot be read is an error. What could be read only in part is said in `notes`.
    pub async fn load(&self, wanted: &Wanted, notes: &mut Vec<String>) -> Result<World> {
        let mut world = match &self.source {
            Source::Files(paths) => self.load_files(paths, wanted, notes)?,
            Source::Cluster(client) => self.load_cluster(client, wanted, notes).await?,
        };
        // Where a namespace's labels were not given, its newest record knows what they were.
        let records = world.history.newest_first().into_iter().filter(|it| it.spec.origin.is_none());
        let knowing: Vec<_> =
            records.filter(|it| it.spec.tenant.is_some() || it.spec.environment.is_some()).cloned().collect();
        for record in knowing {
            if world.history.scopes().get(&record.namespace).is_none() {
                let scope = Scope {
                    tenant: record.spec.tenant.clone(),
                    environment: record.spec.environment.clone(),
                    mode: None,
                };
                world.history.set_scope(&record.namespace, Some(scope));
            }
        }
        Ok(world)
    }

    fn load_files(&self, paths: &[std::path::PathBuf], wanted: &Wanted, notes: &mut Vec<String>) -> Result<World> {
        let mut objects = Vec::new();
        for path in paths {
            let manifests = Manifests::read(path, &self.namespace).context("could not read the history")?;
            if let Some(stray) = manifests.strays.first() {
                bail!("could not read the history: {stray}: not a Kubernetes object: it has no kind");
            }
            objects.extend(manifests.objects);
        }
        notes.extend(clashes(&objects).map(|clash| format!("{clash}, and replaces it")));
        let mut objects: Vec<_> = objects.into_iter().map(|(object, _)| object).collect();
        // An export marks the operator's namespace, which has other clusters' records.
        let home = objects.iter().find_map(|object| match object {
            Object::Namespace(it) => Some((it.meta.name.clone(), it.meta.annotations.trusted_clusters.as_ref()?)),
            _ => None,
        });
        let scopes =
            home.map(|(home, trusted)| Scopes::default().in_fleet(home, trusted.split(',').map(Text::from).collect()));
        let mut world = World { history: History::new(scopes.unwrap_or_default()), ..World::default() };
        objects.retain(|object| wanted.records || !matches!(object, Object::Record(_) | Object::Dependency { .. }));
        objects.sort_by_key(|object| !matches!(object, Object::Namespace(_)));
        for object in objects {
            world.store(object);
        }
        Ok(world)
    }

    async fn load_cluster(&self, client: &kube::Client, wanted: &Wanted, notes: &mut Vec<String>) -> Result<World> {
        let is_forbidden = |error: &kube::Error| kinds::status(error) == Some(403);
        let mut world = World::default();
        if wanted.records {
            let installation = Installation::find(client)
                .await
                .or_else(|error| if is_forbidden(&error) { Ok(None) } else { Err(error) });
            if let Some(it) = installation.context("could not reach the cluster")? {
                world.history = History::new(Scopes::new(it.environment).in_fleet(it.namespace, it.trusted_clusters));
            }
            list::<Namespace>(client, None, &mut world, notes)
                .await
                .or_else(|error| if is_forbidden(&error) { Ok(()) } else { Err(error) })?;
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
                listed = Ok(());
                for namespace in own {
                    listed = listed.and(list_records(client, Some(namespace), &mut world, notes).await);
                }
            }
            match listed {
                Err(error) if kinds::status(&error) == Some(404) => {
                    bail!("Precedent is not installed in this cluster; install it, or pass --history")
                }
                listed => listed.context("could not read the records")?,
            }
        }
        for namespace in wanted.objects_in.iter().map(Option::as_deref) {
            let context = || format!("could not read the workloads in {}", namespace.unwrap_or("the cluster"));
            list::<Deployment>(client, namespace, &mut world, notes).await.with_context(context)?;
            list::<ConfigMap>(client, namespace, &mut world, notes).await.with_context(context)?;
            list::<Service>(client, namespace, &mut world, notes).await.with_context(context)?;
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
    list::<Experience>(client, namespace, world, notes).await?;
    list::<Dependency>(client, namespace, world, notes).await
}

async fn list<T: Worldly>(
    client: &kube::Client,
    namespace: Option<&str>,
    world: &mut World,
    notes: &mut Vec<String>,
) -> kube::Result<()> {
    let mut params = ListParams::default().limit(500);
    loop {
        let page = T::api(client, namespace).list(&params).await?;
        for stored in page.items {
            let (namespace, name) = kinds::key(&stored.meta);
            match stored.body {
                Ok(object) => world.store(object.into_object(&stored.meta)),
                Err(problem) => {
                    notes.push(format!("{} {namespace}/{name} cannot be read, and is ignored: {problem}", T::kind()));
                }
            }
        }
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(());
        }
    }
}
