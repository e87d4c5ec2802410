//! Hindsight's HTTP interface.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use reqwest::{Method, StatusCode, Url};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value as Json, json};

use super::document::{Document, Metadata};
use crate::http;

const PAGE: usize = 100;
const LARGEST_ANSWER: usize = 32 << 20;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "hindsight")]
#[command(next_help_heading = "Hindsight")]
#[expect(clippy::struct_field_names, reason = "they name the flags")]
pub struct Options {
    /// A Hindsight server, which shares records between clusters and recalls them by meaning
    #[arg(
        long,
        env = "PRECEDENT_HINDSIGHT_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    hindsight_url: Option<Url>,
    /// Its bank
    #[arg(
        long,
        env = "PRECEDENT_HINDSIGHT_BANK",
        default_value = "precedent",
        value_name = "NAME"
    )]
    hindsight_bank: String,
    /// A file with its key [default: the variable `PRECEDENT_HINDSIGHT_KEY`]
    #[arg(long, value_name = "PATH")]
    hindsight_key_file: Option<PathBuf>,
    /// The least cosine at which a record answers a question. It is raised for an embedding model that finds any two texts alike
    #[arg(long, env = "PRECEDENT_HINDSIGHT_SIMILARITY", default_value = "0.36", value_parser = cosine, value_name = "0..1")]
    hindsight_similarity: f64,
}

fn cosine(text: &str) -> Result<f64, &'static str> {
    match text.parse() {
        Ok(cosine @ 0.0..=1.0) => Ok(cosine),
        _ => Err("expected a number from 0 to 1"),
    }
}

impl Options {
    pub fn connect(&self) -> Result<Option<Hindsight>> {
        let Some(url) = &self.hindsight_url else {
            return Ok(None);
        };
        let key = http::key(self.hindsight_key_file.as_ref(), "PRECEDENT_HINDSIGHT_KEY")?;
        let bank = http::below(url, &["v1", "default", "banks", &self.hindsight_bank]);
        Ok(Some(Hindsight {
            http: http::client(key.as_ref(), Duration::from_secs(30))?,
            bank,
            address: http::address(url),
            least_similarity: self.hindsight_similarity,
        }))
    }
}

#[derive(Clone, Debug)]
pub struct Hindsight {
    http: reqwest::Client,
    bank: Url,
    address: String,
    pub(super) least_similarity: f64,
}

#[derive(Debug, Deserialize)]
pub struct Listed {
    pub id: String,
    pub updated_at: Timestamp,
    #[serde(default, deserialize_with = "crate::json::or_default")]
    pub document_metadata: Metadata,
}

#[derive(Debug, Deserialize)]
pub struct Hit {
    #[serde(default, deserialize_with = "crate::json::or_default")]
    pub metadata: Metadata,
    #[serde(default, deserialize_with = "crate::json::or_default")]
    pub scores: Scores,
}

#[derive(Debug, Default, Deserialize)]
pub struct Scores {
    pub semantic: Option<f64>,
}

impl Hindsight {
    async fn call<T: DeserializeOwned + Default>(
        &self,
        method: Method,
        url: Url,
        body: Option<Json>,
    ) -> Result<T> {
        let answer = self.exchange(method, url, body).await;
        answer.with_context(|| format!("Hindsight at {} failed", self.address))
    }

    async fn exchange<T: DeserializeOwned + Default>(
        &self,
        method: Method,
        url: Url,
        body: Option<Json>,
    ) -> Result<T> {
        let mut request = self.http.request(method.clone(), url);
        if let Some(body) = &body {
            request = request.json(body);
        }
        let response = request.send().await.map_err(reqwest::Error::without_url)?;
        if let Some(ignored) = response.headers().get("x-ignored-params") {
            let ignored = ignored.to_str().unwrap_or("some parameters");
            bail!("this version does not know {ignored}");
        }
        // An error's own words may echo what was sent.
        match response.status() {
            StatusCode::NOT_FOUND if method == Method::DELETE => return Ok(T::default()),
            StatusCode::NOT_FOUND => bail!("it has no such bank"),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => bail!("it refused the key"),
            status if !status.is_success() => bail!("it answered {status}"),
            _ => {}
        }
        let answer = http::body(response, LARGEST_ANSWER).await?;
        serde_json::from_slice(&answer)
            .ok()
            .context("its answer is not Hindsight's")
    }

    /// A call whose answer says only that it worked.
    async fn write(&self, method: Method, url: Url, body: Option<Json>) -> Result<()> {
        self.call::<Json>(method, url, body).await?;
        Ok(())
    }

    /// Makes the bank, or sets it, to keep text as it is given. That needs no language model, and is quick.
    pub async fn prepare(&self) -> Result<()> {
        let bank = json!({
            "reflect_mission": "Remember what each change to a Kubernetes workload did.",
            "retain_extraction_mode": "chunks",
            "enable_observations": false,
            "enable_graph_retrieval": false,
            "enable_temporal_retrieval": false,
        });
        self.write(Method::PUT, self.bank.clone(), Some(bank)).await
    }

    /// A document replaces the one of its id.
    pub async fn retain(&self, documents: &[Document]) -> Result<()> {
        let url = http::below(&self.bank, &["memories"]);
        let body = json!({"items": documents});
        self.write(Method::POST, url, Some(body)).await
    }

    pub async fn delete(&self, id: &str) -> Result<()> {
        let url = http::below(&self.bank, &["documents", id]);
        self.write(Method::DELETE, url, None).await
    }

    /// Gives `each` the documents written since a time, newest first. A write meanwhile may repeat one.
    pub async fn documents(
        &self,
        since: Option<Timestamp>,
        mut each: impl FnMut(Listed),
    ) -> Result<()> {
        #[derive(Default, Deserialize)]
        struct Page {
            items: Vec<Listed>,
        }
        for offset in (0..).step_by(PAGE) {
            let mut url = http::below(&self.bank, &["documents"]);
            url.query_pairs_mut()
                .append_pair("limit", &PAGE.to_string())
                .append_pair("offset", &offset.to_string())
                .append_pair("time_field", "updated_at");
            if let Some(since) = since {
                url.query_pairs_mut()
                    .append_pair("start_date", &since.to_string());
            }
            let Page { items } = self.call(Method::GET, url, None).await?;
            let is_last = items.len() < PAGE;
            items.into_iter().for_each(&mut each);
            if is_last {
                break;
            }
        }
        Ok(())
    }

    /// Among the documents that have all of `tags`.
    pub(super) async fn search(&self, query: &str, tags: &[String]) -> Result<Vec<Hit>> {
        #[derive(Default, Deserialize)]
        struct Hits {
            results: Vec<Hit>,
        }
        let body = json!({
            "query": query,
            "tags": tags,
            "tags_match": "all_strict",
            "types": ["world", "experience"],
            "budget": "low",
            "max_tokens": 8192,
        });
        let url = http::below(&self.bank, &["memories", "recall"]);
        let Hits { results } = self.call(Method::POST, url, Some(body)).await?;
        Ok(results)
    }
}
