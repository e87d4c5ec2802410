//! An API server in memory, for tests of what happens when a write fails at one chosen moment.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::State,
    http::{Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use tokio::sync::{mpsc, watch};

use super::{Cluster, Installation, mirror, requests::Request};
use crate::{
    api::Kind,
    history::{History, Scopes, World},
};

/// An object's resource, namespace and name.
type Key = (String, String, String);
/// Given a write as in `PATCH deploymentexperiences prod/payments-1`, the status to refuse it with.
type Policy = Box<dyn Fn(&str) -> Option<u16> + Send>;

#[derive(Clone, Default)]
pub struct ApiServer {
    store: Arc<Mutex<Store>>,
    changed: watch::Sender<()>,
}

#[derive(Default)]
struct Store {
    objects: BTreeMap<Key, Json>,
    /// Each event of a watch, with its resource. Its position is its object's version.
    events: Vec<(String, String)>,
    policy: Option<Policy>,
    writes: Vec<String>,
}

/// Waits for the operator's tasks to get there. The limit is for a hang, and measures nothing.
pub async fn until(what: &str, mut is_so: impl FnMut() -> bool) {
    let waiting = async {
        while !is_so() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    assert!(
        tokio::time::timeout(Duration::from_mins(1), waiting)
            .await
            .is_ok(),
        "gave up waiting until {what}"
    );
}

fn merge(object: &mut Json, patch: &Json) {
    let (Json::Object(_), Json::Object(fields)) = (&*object, patch) else {
        return object.clone_from(patch);
    };
    for (field, value) in fields {
        if value.is_null() {
            object.as_object_mut().unwrap().remove(field);
        } else {
            merge(&mut object[field], value);
        }
    }
}

fn key_of(object: &Json) -> Key {
    let text = |field: &Json| field.as_str().unwrap_or_default().to_owned();
    (
        text(&object["kind"]).to_lowercase() + "s",
        text(&object["metadata"]["namespace"]),
        text(&object["metadata"]["name"]),
    )
}

/// One line of a watch. The client needs the type before the object.
fn event(kind: &str, object: &Json) -> String {
    format!("{{\"type\": \"{kind}\", \"object\": {object}}}\n")
}

fn refusal(code: u16, reason: &str, message: &str) -> Response {
    let status = json!({"kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": message});
    (StatusCode::from_u16(code).unwrap(), axum::Json(status)).into_response()
}

impl ApiServer {
    /// A replica that has loaded what is stored, watches it, and holds the lease.
    pub async fn leader(&self) -> (Cluster, mpsc::UnboundedReceiver<Request>) {
        let client = kube::Client::new(
            Router::new().fallback(serve).with_state(self.clone()),
            "precedent",
        );
        let history = History::new(Scopes::default().in_fleet("precedent".into(), Vec::new()));
        let installation = Installation {
            home: "precedent".into(),
            kinds: vec![Kind::Deployment],
            ..Installation::default()
        };
        let (cluster, requests) = Cluster::new(
            client,
            World {
                history,
                ..World::default()
            },
            installation,
        );
        cluster
            .leadership
            .hold_until(std::time::Instant::now() + Duration::from_hours(1));
        mirror::load(&cluster, &|_, task| _ = tokio::spawn(task)).await;
        (cluster, requests)
    }

    /// Creates or replaces an object, as someone to whom no policy applies.
    pub fn put(&self, object: impl Into<Json>) -> Json {
        let mut object = object.into();
        let key = key_of(&object);
        let resource = key.0.clone();
        let metadata = &mut object["metadata"];
        let mut store = self.store.lock();
        metadata["resourceVersion"] = (store.events.len() + 1).to_string().into();
        if metadata["creationTimestamp"].is_null() {
            metadata["creationTimestamp"] =
                json!(Timestamp::from_second(Timestamp::now().as_second()).unwrap());
        }
        store.events.push((resource, event("MODIFIED", &object)));
        store.objects.insert(key, object.clone());
        self.changed.send_replace(());
        object
    }

    /// Replaces an object, or removes it, as if every watch had yet to show that.
    pub fn put_unseen(&self, old: &Json, new: Option<Json>) {
        let mut store = self.store.lock();
        match new {
            Some(new) => store.objects.insert(key_of(old), new),
            None => store.objects.remove(&key_of(old)),
        };
    }

    pub fn delete(&self, resource: &str, namespace: &str, name: &str) -> Option<Json> {
        let mut store = self.store.lock();
        let object = store
            .objects
            .remove(&(resource.into(), namespace.into(), name.into()))?;
        store
            .events
            .push((resource.into(), event("DELETED", &object)));
        self.changed.send_replace(());
        Some(object)
    }

    /// In the order of their namespaces and names.
    pub fn all(&self, resource: &str) -> Vec<Json> {
        let store = self.store.lock();
        store
            .objects
            .iter()
            .filter(|(key, _)| key.0 == resource)
            .map(|(_, object)| object.clone())
            .collect()
    }

    /// Refuses each write that has these words, in place of any earlier policy.
    pub fn refuse(&self, words: &'static str, status: u16) {
        self.store.lock().policy = Some(Box::new(move |write| {
            write.contains(words).then_some(status)
        }));
    }

    pub fn allow_all(&self) {
        self.store.lock().policy = None;
    }

    /// How many writes with these words were tried.
    pub fn tries(&self, words: &str) -> usize {
        self.store
            .lock()
            .writes
            .iter()
            .filter(|write| write.contains(words))
            .count()
    }

    fn watch(self, resource: String, seen: usize) -> Response {
        let next = |(server, resource, mut seen): (Self, String, usize)| async move {
            let mut changed = server.changed.subscribe();
            loop {
                let event = server.store.lock().events.get(seen).cloned();
                let Some((of, event)) = event else {
                    changed.changed().await.unwrap();
                    continue;
                };
                seen += 1;
                if of == resource {
                    return Some((Ok::<_, Infallible>(event), (server, resource, seen)));
                }
            }
        };
        Body::from_stream(futures::stream::unfold((self, resource, seen), next)).into_response()
    }

    fn write(&self, method: &Method, mut key: Key, given: Json) -> Response {
        if method == Method::POST {
            key.2 = given["metadata"]["name"].as_str().unwrap().into();
        }
        let write = format!("{method} {} {}/{}", key.0, key.1, key.2);
        let mut store = self.store.lock();
        store.writes.push(write.clone());
        if let Some(status) = store.policy.as_ref().and_then(|policy| policy(&write)) {
            return refusal(
                status,
                "Invalid",
                "refused by a house policy, with password=planted-secret",
            );
        }
        let stored = store.objects.get(&key).cloned();
        drop(store);
        let is_stale = |stored: &Json| {
            let version = &given["metadata"]["resourceVersion"];
            !version.is_null() && *version != stored["metadata"]["resourceVersion"]
        };
        let mut object = match (method.as_str(), stored) {
            ("POST", Some(_)) => return refusal(409, "AlreadyExists", "it exists"),
            (_, Some(stored)) if is_stale(&stored) => {
                return refusal(409, "Conflict", "it has been modified");
            }
            ("DELETE", Some(_)) => {
                return axum::Json(self.delete(&key.0, &key.1, &key.2)).into_response();
            }
            ("PATCH", Some(mut stored)) => {
                merge(&mut stored, &given);
                stored
            }
            ("POST", None) | (_, Some(_)) => given,
            (_, None) => return refusal(404, "NotFound", "it is not there"),
        };
        object["metadata"]["namespace"] = key.1.into();
        axum::Json(self.put(object)).into_response()
    }
}

async fn serve(State(server): State<ApiServer>, method: Method, uri: Uri, body: Bytes) -> Response {
    let path = uri
        .path()
        .split('/')
        .skip_while(|part| !part.starts_with("v1") && *part != "v2")
        .skip(1)
        .map(String::from);
    let key: Key = match path.collect::<Vec<_>>().as_slice() {
        [resource] => (resource.clone(), String::new(), String::new()),
        [_, namespace, resource] => (resource.clone(), namespace.clone(), String::new()),
        [_, namespace, resource, name] => (resource.clone(), namespace.clone(), name.clone()),
        _ => return refusal(404, "NotFound", "it is not served"),
    };
    let parameter = |name: &str| {
        uri.query()?
            .split('&')
            .find_map(|pair| pair.strip_prefix(name))
    };
    if method != Method::GET {
        server.write(
            &method,
            key,
            serde_json::from_slice(&body).unwrap_or_default(),
        )
    } else if parameter("watch=").is_some() {
        server.watch(
            key.0,
            parameter("resourceVersion=").unwrap().parse().unwrap(),
        )
    } else if key.2.is_empty() {
        let version = server.store.lock().events.len().to_string();
        axum::Json(json!({"metadata": {"resourceVersion": version}, "items": server.all(&key.0)}))
            .into_response()
    } else {
        let stored = server.store.lock().objects.get(&key).cloned();
        stored.map_or_else(
            || refusal(404, "NotFound", "it is not there"),
            |object| axum::Json(object).into_response(),
        )
    }
}

/// A failure of `payments` half an hour ago, with these further fields.
pub fn failure(namespace: &str, name: &str, fields: &Json) -> Json {
    let at = Timestamp::now()
        .checked_sub(Duration::from_mins(30))
        .unwrap();
    let mut spec = json!({
        "targetRef": {"kind": "Deployment", "name": "payments"},
        "changedAt": at,
        "changes": [{"setting": "env.MODE", "from": "good", "to": "bad"}],
        "outcome": {"result": "Failed", "symptom": "CrashLoop", "at": at},
    });
    merge(&mut spec, fields);
    let metadata = json!({"namespace": namespace, "name": name});
    json!({"apiVersion": "precedent.dev/v1alpha1", "kind": "DeploymentExperience", "metadata": metadata, "spec": spec})
}
