//! The server holds its user's credentials, so no other site may read from it or write through it.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};

use super::problem::Problem;
use crate::http::Token;

const HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    // Back must show a form as it was. Fetched again, it would pair the old text with the record's new version.
    ("cache-control", "private, no-cache"),
];

#[derive(Debug)]
pub struct Guard {
    /// With one, any host name will do: a foreign site cannot know it.
    pub token: Option<Token>,
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}

impl Guard {
    fn refusal(&self, request: &Request) -> Option<Response> {
        let headers = request.headers();
        let host = text(headers, "host").unwrap_or_default();
        let is_loopback = host.parse::<Authority>().is_ok_and(|host| {
            host.host() == "localhost"
                || host
                    .host()
                    .trim_matches(['[', ']'])
                    .parse::<std::net::IpAddr>()
                    .is_ok_and(|ip| ip.is_loopback())
        });
        let is_cross_site = text(headers, "sec-fetch-site")
            .is_some_and(|site| !matches!(site, "same-origin" | "none"))
            || text(headers, "origin")
                .is_some_and(|origin| origin.split_once("://").map(|(_, from)| from) != Some(host));
        match &self.token {
            Some(token) if !token.authorizes(headers) => {
                let problem = Problem::new(
                    StatusCode::UNAUTHORIZED,
                    "give the token, as a bearer token or as the password",
                );
                Some(
                    (
                        [(header::WWW_AUTHENTICATE, "Basic realm=\"Precedent\"")],
                        problem,
                    )
                        .into_response(),
                )
            }
            None if !is_loopback => Some(
                Problem::new(
                    StatusCode::FORBIDDEN,
                    "this server answers only to localhost",
                )
                .into_response(),
            ),
            _ => (is_cross_site && !request.method().is_safe()).then(|| {
                Problem::new(StatusCode::FORBIDDEN, "another site may not write here")
                    .into_response()
            }),
        }
    }
}

pub async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.refusal(&request) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}
