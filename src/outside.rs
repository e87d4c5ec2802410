//! What the clients of outside services have in common.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use reqwest::{Client, Url, header};

use crate::{
    api::{ExperienceSpec, Text},
    change::secret,
    token::Token,
};

/// A key from a file, or else from the environment. No flag takes one, since others can read a command line.
pub fn key(file: Option<&PathBuf>, variable: &str) -> Result<Option<Token>> {
    let read = |path: &PathBuf| {
        std::fs::read_to_string(path).with_context(|| format!("could not read the key in {}", path.display()))
    };
    Ok(file.map(read).transpose()?.or_else(|| std::env::var(variable).ok()).and_then(|text| text.parse().ok()))
}

/// It follows no redirect, so a key goes only where it was meant to.
pub fn client(key: Option<&Token>, timeout: Duration) -> Result<Client> {
    let headers = key.map(Token::bearer).transpose()?.map(|value| (header::AUTHORIZATION, value)).into_iter().collect();
    let builder = Client::builder().default_headers(headers).redirect(reqwest::redirect::Policy::none());
    Ok(builder.connect_timeout(Duration::from_secs(5)).timeout(timeout).build()?)
}

/// The address without any credentials, for a message.
pub fn address(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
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
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        bytes.extend_from_slice(&chunk);
        anyhow::ensure!(bytes.len() <= most, "its answer is too large");
    }
    Ok(bytes)
}

/// A record as it may leave. One that was written with kubectl has passed no screen until now.
pub fn screened(spec: &ExperienceSpec) -> ExperienceSpec {
    let mut spec = spec.clone();
    let scrub = |text: &mut Text| *text = secret::scrub(text).into();
    let reasons = [spec.decision.as_mut().map(|it| &mut it.reason), spec.cleared.as_mut().map(|it| &mut it.reason)];
    let written =
        [&mut spec.description, &mut spec.outcome.detail, &mut spec.root_cause, &mut spec.lesson, &mut spec.dismissed];
    written.into_iter().chain(reasons.into_iter().flatten()).flatten().for_each(scrub);
    spec.fixes.iter_mut().for_each(|fix| scrub(&mut fix.action));
    // What Precedent observed was screened as it was read, by rules that know where each value came from.
    if spec.rollout.is_none() {
        spec.summary.iter_mut().for_each(scrub);
        for change in &mut spec.changes {
            for value in [&mut change.from, &mut change.to]
                .into_iter()
                .flatten()
                .filter(|it| secret::is_secret(&change.setting, it))
            {
                *value = secret::REDACTED.into();
            }
        }
    }
    spec
}
