//! The webhook that notices are posted to, and what they say.

mod message;

use std::time::Duration;

use anyhow::{Context, Result};
use message::Message;
use reqwest::{Url, header};

use crate::{
    history::History,
    http,
    recorder::notices::{Notice, Occasion},
    text,
};

const URL: &str = "PRECEDENT_NOTIFY_URL";

#[derive(Clone, Debug, clap::Args)]
#[group(id = "notify")]
#[command(next_help_heading = "Notices, to the URL in the variable PRECEDENT_NOTIFY_URL")]
pub struct Options {
    /// The format of a notice
    #[arg(long, value_enum, default_value = "slack")]
    notify_format: Format,
    /// What to send notices of
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        default_value = "failure,concern,hold,warning,override,rollback"
    )]
    notify_events: Vec<Occasion>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Slack,
    Json,
}

impl Options {
    pub fn connect(&self) -> Result<Option<Webhook>> {
        let Ok(address) = std::env::var(URL) else {
            return Ok(None);
        };
        let url = web_address(&address)
            .with_context(|| format!("{URL} is not an HTTP or HTTPS address"))?;
        Ok(Some(Webhook {
            options: self.clone(),
            http: http::client(None, Duration::from_secs(30))?,
            url,
        }))
    }
}

fn web_address(text: &str) -> Option<Url> {
    let url: Url = text.trim().parse().ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}

pub struct Webhook {
    options: Options,
    http: reqwest::Client,
    /// Whoever has it can post, so it is never logged.
    url: Url,
}

/// A notice was not taken.
pub struct Failure {
    pub problem: String,
    pub retry: Option<Retry>,
}

/// The notice should be sent again.
#[derive(Debug)]
pub struct Retry {
    /// The pause that the receiver asked for.
    pub after: Option<Duration>,
}

impl Webhook {
    #[cfg(test)]
    pub fn of_failures_as_json(url: Url) -> Self {
        let options = Options {
            notify_format: Format::Json,
            notify_events: vec![Occasion::Failure],
        };
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        Self { options, http, url }
    }

    /// What it wants notices of.
    pub fn occasions(&self) -> &[Occasion] {
        &self.options.notify_events
    }

    pub fn body(&self, notice: &Notice, history: &History) -> String {
        let message = Message::of(notice, history);
        let body = match self.options.notify_format {
            Format::Slack => message.for_slack(),
            Format::Json => serde_json::json!(message),
        };
        text::plain_json(&body.to_string())
    }

    pub async fn post(&self, body: String) -> Result<(), Failure> {
        let request = self
            .http
            .post(self.url.clone())
            .header(header::CONTENT_TYPE, "application/json");
        match request.body(body).send().await {
            Ok(answer) if answer.status().is_success() => Ok(()),
            Ok(answer) => {
                let after = asked_pause(&answer);
                Err(Failure {
                    problem: answer.status().to_string(),
                    retry: http::is_passing(answer.status()).then_some(Retry { after }),
                })
            }
            // A receiver that took the request and never answered may well have posted it.
            Err(error) if error.is_timeout() && !error.is_connect() => Err(Failure {
                problem: "it did not answer".into(),
                retry: None,
            }),
            Err(_) => Err(Failure {
                problem: "it could not be reached".into(),
                retry: Some(Retry { after: None }),
            }),
        }
    }
}

fn asked_pause(answer: &reqwest::Response) -> Option<Duration> {
    let seconds = answer.headers().get(header::RETRY_AFTER)?.to_str().ok()?;
    seconds.parse().ok().map(Duration::from_secs)
}
