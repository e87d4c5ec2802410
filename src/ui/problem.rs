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
        error.downcast::<Refusal>().map_or_else(
            |error| {
                let refused = error
                    .downcast_ref()
                    .and_then(kinds::status)
                    .and_then(|code| StatusCode::from_u16(code).ok());
                Self::new(
                    refused
                        .filter(StatusCode::is_client_error)
                        .unwrap_or(StatusCode::BAD_GATEWAY),
                    text::causes(&error),
                )
            },
            Self::from,
        )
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
