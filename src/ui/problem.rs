//! What went wrong with a request, with the status that says whose fault it was.

use axum::{
    Json,
    extract::rejection::{FormRejection, JsonRejection, PathRejection, QueryRejection},
    http::StatusCode,
    response::{IntoResponse, Response},
};

use crate::{cluster::kinds, commands::Refusal, redact, text};

#[derive(Debug, serde::Serialize, schemars::JsonSchema)]
pub struct Problem {
    #[serde(skip)]
    pub status: StatusCode,
    /// The cause.
    pub error: String,
}

impl Problem {
    pub fn new(status: StatusCode, error: impl std::fmt::Display) -> Self {
        Self {
            status,
            error: text::clipped(&error.to_string(), 600),
        }
    }

    pub fn invalid(error: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }

    pub fn not_found(error: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, error)
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::Invalid(_) => StatusCode::BAD_REQUEST,
            Refusal::NotFound(_) => StatusCode::NOT_FOUND,
            Refusal::Conflict(_) => StatusCode::CONFLICT,
            Refusal::ReadOnly => StatusCode::FORBIDDEN,
        };
        Self::new(status, refusal)
    }
}

impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        let error = match error.downcast::<Refusal>() {
            Ok(refusal) => return refusal.into(),
            Err(error) => error,
        };
        // What the API server refuses the user is passed on. Any other fault lies behind this server.
        let code = error.downcast_ref().and_then(kinds::status);
        let status = match code.map(StatusCode::from_u16) {
            Some(Ok(status)) if status.is_client_error() => status,
            _ => StatusCode::BAD_GATEWAY,
        };
        Self::new(status, text::causes(&error))
    }
}

macro_rules! rejections {
    ($($rejection:ty),*) => {
        $(impl From<$rejection> for Problem {
            fn from(rejection: $rejection) -> Self {
                Self::new(rejection.status(), redact::without_quoted(&rejection.body_text()))
            }
        })*
    };
}

rejections!(FormRejection, JsonRejection, PathRejection, QueryRejection);

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}
