//! Lists one kind of object at a time into a world.

use std::fmt::Debug;

use kube::{Client, api::ListParams};
use serde::de::DeserializeOwned;

use crate::{
    cluster::kinds::{
        Reader, {self},
    },
    history::World,
    objects::{Neighbour, Object},
    panics,
};

const PAGE_SIZE: u32 = 500;

pub(super) struct Lister<'a> {
    pub client: &'a Client,
    pub world: World,
    pub notes: &'a mut Vec<String>,
}

impl Lister<'_> {
    /// With no namespace, it lists them all. An object that cannot be read costs only a note.
    pub async fn list<T: DeserializeOwned + Debug>(
        &mut self,
        Reader { resource, read }: Reader<T>,
        namespace: Option<&str>,
    ) -> kube::Result<()> {
        let api = kinds::api(self.client, namespace, &resource);
        let mut params = ListParams::default().limit(PAGE_SIZE);
        loop {
            let page = api.list(&params).await?;
            for stored in page.items {
                let (namespace, name) = kinds::key(&stored.meta);
                let store = || {
                    let body = stored.body.map_err(|problem| problem.to_string())?;
                    let object = read(body, &stored.meta)?;
                    if matches!(object, Object::ConfigMap(_)) {
                        self.world
                            .store(Object::Neighbour(Neighbour::config_map(&namespace, &name)));
                    }
                    self.world.store(object);
                    Ok(())
                };
                let result =
                    panics::catch(store).unwrap_or_else(|panicked| Err(panicked.to_string()));
                if let Err(problem) = result {
                    let kind = &resource.kind;
                    self.notes.push(format!(
                        "{kind} {namespace}/{name} cannot be read, and is ignored: {problem}"
                    ));
                }
            }
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(());
            }
        }
    }
}
