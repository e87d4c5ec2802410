//! What to ask of each workload.

use jiff::SignedDuration;
use serde::Deserialize;

use super::{
    Subject, selectors,
    sources::{self, Source},
};
use crate::{
    api::Text,
    outcome::signal::{Series, Windows, Worse},
};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Signal {
    pub name: Text,
    query: Formula,
    #[serde(default)]
    pub worse: Worse,
    pub least_effect: Option<f64>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "String")]
enum Formula {
    /// A user's PromQL, with its variables.
    Written(String),
    ReadyMade(fn(&Source) -> Query),
}

impl From<String> for Formula {
    fn from(query: String) -> Self {
        Self::Written(query)
    }
}

/// One way to read a signal of one workload.
#[derive(Debug, PartialEq)]
pub struct Query {
    /// PromQL in which only `$window` is left to fill in.
    pub text: String,
    /// For each selector that it rests on, PromQL for the times of that selector's samples.
    pub sample_times: Vec<String>,
}

impl Query {
    fn written(text: String) -> Self {
        let times = |selector| format!("timestamp({selector})");
        Self {
            sample_times: selectors::of(&text).into_iter().map(times).collect(),
            text,
        }
    }

    pub fn over(&self, window: SignedDuration) -> String {
        self.text
            .replace("$window", &format!("{}s", window.as_secs()))
    }
}

impl Signal {
    /// In the order of preference.
    pub fn queries_for(&self, subject: &Subject) -> Vec<Query> {
        match &self.query {
            Formula::Written(query) => vec![Query::written(subject.fill_in(query))],
            Formula::ReadyMade(query) => sources::of(subject).iter().map(query).collect(),
        }
    }

    pub fn empty_series(&self, windows: Windows) -> Series {
        Series {
            name: self.name.clone(),
            worse: self.worse,
            least_effect: self.least_effect,
            windows,
            ..Series::default()
        }
    }

    pub fn is_ready_made(&self) -> bool {
        matches!(self.query, Formula::ReadyMade(_))
    }
}

pub fn ready_made() -> [Signal; 2] {
    let signal = |name: &str, query: fn(&Source) -> Query| Signal {
        name: name.into(),
        query: Formula::ReadyMade(query),
        worse: Worse::Higher,
        least_effect: None,
    };
    [
        signal("error-ratio", Source::error_ratio),
        signal("mean-latency-ms", Source::mean_latency),
    ]
}
