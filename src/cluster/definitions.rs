//! Which of the custom resources that Precedent knows are installed. One that is not costs no watch.

use std::{collections::BTreeSet, time::Duration};

use kube::Client;
use tokio::sync::watch;

use super::kinds::status;
use crate::objects::workload::Resource;

const LOOK_AGAIN: Duration = Duration::from_secs(15);
/// A custom resource that cannot be listed must keep neither the gate nor the recording from starting.
pub(super) const PATIENCE_FOR_FIRST_LIST: Duration = Duration::from_secs(10);

/// Whether the API server serves the resource. Anyone may ask. Its group alone says nothing: Argo CD shares one.
pub async fn is_installed(client: &Client, resource: Resource) -> kube::Result<bool> {
    if !resource.is_custom() {
        return Ok(true);
    }
    let api_version = resource.api_version();
    match client.list_api_group_resources(&api_version).await {
        Ok(list) => Ok(list
            .resources
            .iter()
            .any(|served| served.name == resource.plural)),
        Err(error) if status(&error) == Some(404) => Ok(false),
        Err(error) => Err(error),
    }
}

/// The kinds that were served when they were last looked for.
#[derive(Clone, Debug, Default)]
pub struct Definitions(watch::Sender<BTreeSet<&'static str>>);

impl Definitions {
    /// Returns whether the resource was found. An API server that does not answer changes nothing.
    pub async fn look_for(&self, client: &Client, resource: Resource) -> bool {
        let Ok(is_served) = is_installed(client, resource).await else {
            return false;
        };
        self.0.send_if_modified(|kinds| {
            if is_served {
                kinds.insert(resource.kind)
            } else {
                kinds.remove(resource.kind)
            }
        });
        is_served
    }

    /// Runs for ever.
    pub async fn keep_looking_for(self, client: Client, resource: Resource) {
        loop {
            self.look_for(&client, resource).await;
            tokio::time::sleep(LOOK_AGAIN).await;
        }
    }

    pub fn has(&self, resource: Resource) -> bool {
        !resource.is_custom() || self.0.borrow().contains(resource.kind)
    }

    pub async fn installed(&self, resource: Resource) {
        if !self.has(resource) {
            self.wait_until(resource, true).await;
        }
    }

    /// Waits until the resource is installed, and then does `work` until it is removed.
    pub async fn while_installed(&self, resource: Resource, work: impl Future<Output = ()>) {
        self.installed(resource).await;
        tokio::select! {
            () = work => {}
            () = self.wait_until(resource, false) => {}
        }
    }

    async fn wait_until(&self, resource: Resource, is_served: bool) {
        let mut kinds = self.0.subscribe();
        // The sender is `self`, so it outlives the wait.
        let _ = kinds
            .wait_for(|kinds| kinds.contains(resource.kind) == is_served)
            .await;
    }
}
