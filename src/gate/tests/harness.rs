//! A gate over an API server in memory, and the reviews that are posted to its router.

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, to_bytes},
    http::{Request, StatusCode},
};
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use serde_json::{Value as Json, json};

use crate::{
    api::names,
    cluster::{Cluster, Installation, fake::ApiServer},
    gate::Gate,
};

pub struct Harness {
    pub server: ApiServer,
    pub cluster: Cluster,
    router: Router,
}

impl Harness {
    /// A gate that has loaded these manifests of records and live objects, and watches for more.
    pub async fn start(objects: impl IntoIterator<Item = Json>) -> Self {
        Self::start_with(objects, |_| {}).await
    }

    pub async fn start_with(
        objects: impl IntoIterator<Item = Json>,
        configure: impl FnOnce(&mut Gate),
    ) -> Self {
        let server = ApiServer::default();
        for object in objects {
            server.put(object);
        }
        let (cluster, _) = server.leader().await;
        let mut gate = Gate::new(&cluster, Vec::new());
        // A busy machine must not cost a review its verdict.
        gate.time_limit = Duration::from_mins(1);
        gate.look_up_time = Duration::from_mins(1);
        configure(&mut gate);
        Self {
            server,
            cluster,
            router: gate.router(),
        }
    }

    pub async fn review(&self, review: &Review) -> Reply {
        self.answer_to(review, review.to_string()).await
    }

    /// Posts a body that stands for the review, and checks that the answer is to that review.
    pub async fn answer_to(&self, review: &Review, body: impl Into<Body>) -> Reply {
        let (status, text) = self.post(body).await;
        assert_eq!(status, StatusCode::OK, "{text}");
        let answer: Json = serde_json::from_str(&text).unwrap();
        assert_eq!(answer["apiVersion"], "admission.k8s.io/v1");
        assert_eq!(answer["kind"], "AdmissionReview");
        assert_eq!(answer["response"]["uid"], review.request["uid"]);
        Reply(answer["response"].clone())
    }

    pub async fn post(&self, body: impl Into<Body>) -> (StatusCode, String) {
        let request = Request::post("/validate").header("content-type", "application/json");
        let service = TowerToHyperService::new(self.router.clone());
        let response = service
            .call(request.body(body.into()).unwrap())
            .await
            .unwrap();
        let status = response.status();
        let bytes = to_bytes(response.into_body(), usize::MAX).await.unwrap();
        (status, String::from_utf8(bytes.to_vec()).unwrap())
    }
}

impl Gate {
    pub(super) fn install(&mut self, edit: impl FnOnce(&mut Installation)) {
        edit(Arc::make_mut(&mut self.installation));
    }
}

/// An `AdmissionReview`, as the API server sends it.
#[derive(Clone)]
pub struct Review {
    pub request: Json,
}

impl Review {
    /// One of the files in `tests/fixtures/reviews`.
    pub fn file(name: &str) -> Self {
        let path = format!(
            "{}/tests/fixtures/reviews/{name}.json",
            env!("CARGO_MANIFEST_DIR")
        );
        let review: Json = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        Self {
            request: review["request"].clone(),
        }
    }

    /// An update by kubectl from one manifest to another.
    pub fn update(old: Json, new: Json) -> Self {
        let mut review = Self::file("deployment");
        let (group, version) = new["apiVersion"]
            .as_str()
            .unwrap()
            .split_once('/')
            .unwrap_or(("", "v1"));
        let kind = json!({"group": group, "version": version, "kind": new["kind"]});
        let plural = new["kind"].as_str().unwrap().to_lowercase() + "s";
        let resource = json!({"group": group, "version": version, "resource": plural});
        let request = &mut review.request;
        request["requestKind"] = kind.clone();
        request["kind"] = kind;
        request["requestResource"] = resource.clone();
        request["resource"] = resource;
        request["name"] = new["metadata"]["name"].clone();
        request["namespace"] = new["metadata"]["namespace"].clone();
        request["oldObject"] = old;
        request["object"] = new;
        review
    }

    pub fn old_object(&self) -> Json {
        self.request["oldObject"].clone()
    }

    /// Replaces the field of the request at this JSON pointer.
    pub fn set(mut self, pointer: &str, value: impl Into<Json>) -> Self {
        *self.request.pointer_mut(pointer).unwrap() = value.into();
        self
    }

    pub fn creation(self) -> Self {
        self.set("/operation", "CREATE")
            .set("/options/kind", "CreateOptions")
            .set("/oldObject", Json::Null)
    }

    pub fn deletion(self) -> Self {
        self.set("/operation", "DELETE")
            .set("/options/kind", "DeleteOptions")
            .set("/object", Json::Null)
    }

    pub fn dry_run(mut self) -> Self {
        self.request["options"]["dryRun"] = json!(["All"]);
        self.set("/dryRun", true)
    }

    pub fn by(self, user: &str, field_manager: &str) -> Self {
        self.set("/userInfo/username", user)
            .set("/options/fieldManager", field_manager)
    }

    /// Writes the annotation on `object` or `oldObject`.
    pub fn overriding(mut self, side: &str, annotation: &str) -> Self {
        self.request[side]["metadata"]["annotations"][names::OVERRIDE] = annotation.into();
        self
    }
}

/// The uid comes first, as it does from the API server.
impl std::fmt::Display for Review {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut rest = self.request.as_object().unwrap().clone();
        let uid = rest.remove("uid").unwrap();
        let rest = Json::Object(rest).to_string();
        let rest = rest.strip_prefix('{').unwrap();
        write!(
            formatter,
            r#"{{"kind":"AdmissionReview","apiVersion":"admission.k8s.io/v1","request":{{"uid":{uid},{rest}}}"#
        )
    }
}

/// An `AdmissionResponse`.
pub struct Reply(pub Json);

impl Reply {
    /// Asserts a denial whose message has these words, and returns the message.
    #[track_caller]
    pub fn is_denied(&self, reason: &str) -> String {
        let message = self.0["status"]["message"].as_str().unwrap_or_default();
        let is_denial = self.0["allowed"] == false && self.0["status"]["code"] == 403;
        assert!(
            is_denial && message.contains(reason),
            "not denied for {reason:?}: {:#}",
            self.0
        );
        message.to_owned()
    }

    /// Asserts that the change is admitted, with a warning that has these words.
    #[track_caller]
    pub fn is_warned(&self, words: &str) {
        assert!(
            self.0["allowed"] == true && self.warns(words),
            "not warned of {words:?}: {:#}",
            self.0
        );
    }

    /// Asserts that the change is admitted with no warning.
    #[track_caller]
    pub fn is_admitted(&self) {
        assert!(
            self.0["allowed"] == true && self.0["warnings"].is_null(),
            "{:#}",
            self.0
        );
    }

    pub fn warns(&self, words: &str) -> bool {
        let mut warnings = self.0["warnings"].as_array().into_iter().flatten();
        warnings.any(|warning| warning.as_str().unwrap().contains(words))
    }

    /// The override token that a denial offers.
    #[track_caller]
    pub fn token(&self) -> String {
        let message = self.is_denied("to apply anyway");
        let (before, _) = message.rsplit_once(": YOUR REASON").unwrap();
        before.rsplit_once('"').unwrap().1.to_owned()
    }

    pub fn audit(&self, key: &str) -> Option<&str> {
        self.0["auditAnnotations"][key].as_str()
    }
}
