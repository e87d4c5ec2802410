//! What the HTTP clients and servers have in common.

mod token;

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use reqwest::{
    Client, StatusCode, Url,
    header::{
        HeaderMap, {self},
    },
};
pub use token::Token;

/// A key from a file, or else from the environment. No flag takes one, since others can read a command line.
pub fn key(file: Option<&PathBuf>, variable: &str) -> Result<Option<Token>> {
    let text = match file {
        Some(path) => std::fs::read_to_string(path)
            .with_context(|| format!("could not read the key in {}", path.display()))?,
        None => std::env::var(variable).unwrap_or_default(),
    };
    Ok(text.parse().ok())
}

/// It follows no redirect, so a key goes only where it was meant to.
pub fn builder(timeout: Duration) -> reqwest::ClientBuilder {
    Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(5))
        .timeout(timeout)
}

pub fn client(key: Option<&Token>, timeout: Duration) -> Result<Client> {
    let mut headers = HeaderMap::new();
    if let Some(key) = key {
        headers.insert(header::AUTHORIZATION, key.bearer()?);
    }
    Ok(builder(timeout).default_headers(headers).build()?)
}

/// Whether the same request may be taken later.
pub fn is_passing(status: StatusCode) -> bool {
    status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS
}

/// The address without any credentials, for a message.
pub fn address(url: &Url) -> String {
    format!(
        "{}{}",
        url.origin().ascii_serialization(),
        url.path().trim_end_matches('/')
    )
}

pub fn below(base: &Url, segments: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// The body, unless it is larger than `most` bytes.
pub async fn body(mut response: reqwest::Response, most: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response
        .chunk()
        .await
        .map_err(reqwest::Error::without_url)?
    {
        bytes.extend_from_slice(&chunk);
        anyhow::ensure!(bytes.len() <= most, "its answer is too large");
    }
    Ok(bytes)
}
