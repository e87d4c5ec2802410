//! The dry runs of one object and its pod, each beside the old version's.

use serde_json::{Value as Json, json};

use super::{
    pod,
    refusal::{Ground, Reply},
    request::{self, Write},
    server::{Collection, Server, Validation},
};
use crate::{api::Target, import::Place, json::Nested, objects::Inventory};

pub(super) struct Trial {
    pub object: Target,
    pub place: Place,
    /// The cluster does not have it as it is written, or may not.
    pub is_changed: bool,
    pub of_object: Reply,
    pub of_pod: Reply,
}

/// One object's versions, and where they are sent.
struct Versions<'a> {
    server: &'a Server<'a>,
    collection: Collection,
    object: &'a Target,
    new: &'a Json,
    /// As the asker gave it.
    old: Option<&'a Json>,
    /// With its address.
    live: Option<(String, Json)>,
    write: Write,
    is_from_helm: bool,
}

impl Trial {
    pub async fn run(
        server: &Server<'_>,
        inventory: &Inventory,
        object: &Target,
        new: &Json,
        old: Option<&Json>,
        place: &Place,
        is_from_helm: bool,
    ) -> Self {
        let mut trial = Self {
            object: object.clone(),
            place: place.clone(),
            is_changed: true,
            of_object: Reply::Passed(None),
            of_pod: Reply::Passed(None),
        };
        // Precedent never reads a Secret, and the answer to a dry run has the stored one in it.
        if object.kind.short() == "secret" || Write::of(new) == Write::Never {
            return trial;
        }
        let versions = match Versions::find(server, object, new, old, is_from_helm).await {
            Ok(versions) => versions,
            Err(reply) => {
                let is_as_before =
                    old.is_some_and(|old| old.get("apiVersion") == new.get("apiVersion"));
                if !is_as_before || reply.refusal().is_none() {
                    trial.of_object = reply;
                }
                return trial;
            }
        };
        if !versions.collection.is_namespaced {
            trial.object.namespace = "".into();
        }
        trial.of_object = versions.try_object().await;
        trial.is_changed = match (versions.live(), &trial.of_object) {
            (None, _) => true,
            (Some(live), Reply::Passed(Some(stored))) => {
                request::creation(stored) != request::creation(live)
            }
            (Some(live), _) => request::adds_to(&request::creation(new), live),
        };
        trial.of_pod = match &trial.of_object {
            Reply::Refused(_) => return trial,
            // A mutating webhook may have mended the template.
            Reply::Passed(Some(stored)) => versions.try_pod(stored, inventory).await,
            _ => versions.try_pod(new, inventory).await,
        };
        trial
    }
}

impl<'a> Versions<'a> {
    async fn find(
        server: &'a Server<'a>,
        object: &'a Target,
        new: &'a Json,
        old: Option<&'a Json>,
        is_from_helm: bool,
    ) -> Result<Self, Reply> {
        let collection = server.collection(object, new).await?;
        let name = new.at(&["metadata", "name"]).as_str();
        let mut live = None;
        if let Some(path) = name.and_then(|name| collection.path_of(name)) {
            let stored = server.get(&path).await;
            let stored = stored.map_err(|error| Reply::of(Err(error), &[]))?;
            live = stored.map(|stored| (path, stored));
        }
        Ok(Self {
            server,
            collection,
            object,
            new,
            old,
            live,
            write: Write::of(new),
            is_from_helm,
        })
    }

    fn live(&self) -> Option<&Json> {
        self.live.as_ref().map(|(_, live)| live)
    }

    fn reply(&self, answer: kube::Result<Json>) -> Reply {
        let quoted: Vec<_> = [Some(self.new), self.old, self.live()]
            .into_iter()
            .flatten()
            .collect();
        Reply::of(answer, &quoted)
    }

    async fn try_object(&self) -> Reply {
        let is_in_place = self.live.is_some() && self.write == Write::InPlace;
        // Admission adds to a pod's lists, which no manifest has and no patch may then take away.
        if is_in_place && self.object.kind.short() == "pod" {
            return Reply::Passed(None);
        }
        let reply = self.send(self.new).await;
        if reply.refusal().is_none() {
            return reply;
        }
        let old = self
            .old
            .cloned()
            .or_else(|| request::last_applied(self.live()?));
        match (old, &self.live) {
            (Some(old), _) => reply.beyond(self.send(&old).await),
            (None, Some((path, _))) if is_in_place => {
                let untouched = self
                    .server
                    .patch(path, &json!({}), Validation::Ignore)
                    .await;
                reply.beyond(self.reply(untouched))
            }
            (None, _) => reply,
        }
    }

    async fn send(&self, manifest: &Json) -> Reply {
        let validation = request::validation(manifest, self.live());
        if let Some((path, live)) = &self.live
            && self.write == Write::InPlace
        {
            let patch = request::patch(manifest, live);
            return self.reply(self.server.patch(path, &patch, validation).await);
        }
        let mut creation = request::creation(manifest);
        if self.is_from_helm || request::is_labelled_as_helms(manifest) {
            request::mark_as_helm_does(&mut creation, self.object);
        }
        let reply = self.reply(
            self.server
                .create(&self.collection, &creation, validation)
                .await,
        );
        if self.live.is_some() {
            reply.unless_over_quota()
        } else {
            reply
        }
    }

    async fn try_pod(&self, workload: &Json, inventory: &Inventory) -> Reply {
        let old = self.old.or(self.live());
        let old = old.and_then(|old| pod::of(self.object, old));
        let new = pod::of(self.object, workload);
        let Some(new) = new.filter(|new| old.as_ref() != Some(new)) else {
            return Reply::Passed(None);
        };
        let reply = self.send_pod(&new).await;
        let Some(refusal) = reply.refusal() else {
            return reply;
        };
        // A policy may refuse every pod that no controller sends. With no old version, a neighbour shows that.
        let neighbour = || pod::of_any_deployment(inventory, &self.object.namespace);
        match old.or_else(|| neighbour().filter(|_| refusal.ground == Ground::Admission)) {
            Some(old) => reply.beyond(self.send_pod(&old).await),
            None => reply,
        }
    }

    async fn send_pod(&self, pod: &Json) -> Reply {
        let mut reply = self.create_pod(pod).await;
        // A service account that is yet to come would hide what Pod Security says, which does not depend on it.
        let lacks_account = reply
            .refusal()
            .is_some_and(|refusal| refusal.says("looking up service account"));
        if lacks_account {
            let without = self.create_pod(&pod::without_service_account(pod)).await;
            if without
                .refusal()
                .is_some_and(|refusal| refusal.ground == Ground::PodSecurity)
            {
                return without;
            }
        }
        // A pod can be invalid for what admission has filled in, such as a LimitRange's default.
        if let Reply::Refused(refusal) = &mut reply
            && refusal.ground == Ground::Schema
        {
            refusal.ground = Ground::Admission;
        }
        reply.unless_over_quota()
    }

    async fn create_pod(&self, pod: &Json) -> Reply {
        let pods = Collection::of_pods(&self.object.namespace);
        self.reply(self.server.create(&pods, pod, Validation::Ignore).await)
    }
}
