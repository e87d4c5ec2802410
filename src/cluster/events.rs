//! Events, since GitOps tools hide warnings. Each has a name of its own making, so none is written twice.

use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::Time,
};
use kube::{
    Api, Client,
    api::{ApiResource, ObjectMeta, PostParams},
};

use super::{
    chore::Chore,
    kinds::{resource_of, status},
};
use crate::{
    api::{Digest, Target, Text, names},
    objects::OtherObject,
    text,
};

/// `occasion` tells one event of this reason from the next.
pub async fn warn(
    client: &Client,
    target: &Target,
    uid: Option<&Text>,
    reason: &str,
    occasion: &str,
    message: &str,
) {
    publish(client, reference(target, uid), reason, occasion, message).await;
}

/// As [`warn`], for an object whose own manifest says which version of its kind is served.
pub async fn warn_of_other(
    client: &Client,
    object: &OtherObject,
    reason: &str,
    occasion: &str,
    message: &str,
) {
    let object = ObjectReference {
        api_version: Some(object.api_version.to_string()),
        ..reference(&object.target, object.meta.uid.as_ref())
    };
    publish(client, object, reason, occasion, message).await;
}

fn reference(target: &Target, uid: Option<&Text>) -> ObjectReference {
    let resource = resource_of(target.kind);
    ObjectReference {
        api_version: Some(resource.api_version),
        kind: Some(resource.kind),
        namespace: Some(target.namespace.to_string()),
        name: Some(target.name.to_string()),
        uid: uid.map(ToString::to_string),
        ..ObjectReference::default()
    }
}

pub(super) async fn unreadable(
    client: &Client,
    resource: &ApiResource,
    meta: &ObjectMeta,
    problem: &str,
) {
    let object = ObjectReference {
        api_version: Some(resource.api_version.clone()),
        kind: Some(resource.kind.clone()),
        namespace: meta.namespace.clone(),
        name: meta.name.clone(),
        uid: meta.uid.clone(),
        ..ObjectReference::default()
    };
    let message = format!("Precedent ignores this object: {problem}");
    publish(client, object, "Unreadable", problem, &message).await;
}

pub(super) async fn set_aside(client: Client, chore: Chore, message: String) {
    let Chore { object, uid, .. } = chore;
    let Some(api_version) = object.api_version else {
        return;
    };
    let object = ObjectReference {
        api_version: Some(api_version.into()),
        kind: Some(object.kind.into()),
        namespace: (!object.namespace.is_empty()).then(|| object.namespace.into()),
        name: Some(object.name.into()),
        uid: uid.map(Into::into),
        ..ObjectReference::default()
    };
    let occasion = format!("{:?} {message}", object.kind);
    publish(&client, object, "SetAside", &occasion, &message).await;
}

async fn publish(
    client: &Client,
    object: ObjectReference,
    reason: &str,
    occasion: &str,
    message: &str,
) {
    let api = Api::<Event>::namespaced(
        client.clone(),
        object.namespace.as_deref().unwrap_or("default"),
    );
    let name = format!(
        "precedent.{}",
        Digest::of([object.name.as_deref().unwrap_or_default(), reason, occasion])
    );
    let now = Some(Time(jiff::Timestamp::now()));
    let event = Event {
        metadata: ObjectMeta {
            name: Some(name),
            ..ObjectMeta::default()
        },
        involved_object: object,
        type_: Some("Warning".into()),
        reason: Some(reason.into()),
        message: Some(text::clipped(message, 500)),
        source: Some(EventSource {
            component: Some(names::MANAGER.into()),
            host: None,
        }),
        count: Some(1),
        first_timestamp: now.clone(),
        last_timestamp: now,
        ..Event::default()
    };
    if let Err(error) = api.create(&PostParams::default(), &event).await
        && status(&error) != Some(409)
    {
        tracing::warn!(%error, reason, "could not write an Event");
    }
}
