//! The gate's answer, in the form that the API server reads.

use std::collections::BTreeMap;

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use serde::Serialize;

use crate::{api::Text, text};

/// An `AdmissionResponse`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    uid: Text,
    allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    audit_annotations: BTreeMap<&'static str, String>,
}

#[derive(Debug, Serialize)]
struct Status {
    code: u16,
    message: String,
}

impl Answer {
    pub fn admit(uid: Text) -> Self {
        Self {
            uid,
            allowed: true,
            status: None,
            warnings: Vec::new(),
            audit_annotations: BTreeMap::new(),
        }
    }

    /// Clients retry 429 and 5xx, but not 403.
    pub fn deny(self, message: &str) -> Self {
        // With `force`, Flux deletes and recreates an object whose error says "is immutable" or "immutable field".
        let message = message.replace("immutable", "'immutable'");
        Self {
            allowed: false,
            status: Some(Status { code: 403, message }),
            ..self
        }
    }

    /// The API server drops a warning that has a line break, and may cut one at 256 characters.
    pub fn warn(mut self, warning: &str) -> Self {
        self.warnings.push(text::clipped(warning, 250));
        self
    }

    pub fn audit(mut self, key: &'static str, value: String) -> Self {
        self.audit_annotations.insert(key, value);
        self
    }
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Envelope {
            api_version: &'static str,
            kind: &'static str,
            response: Answer,
        }
        Json(Envelope {
            api_version: "admission.k8s.io/v1",
            kind: "AdmissionReview",
            response: self,
        })
        .into_response()
    }
}
