//! Whole reviews, posted to the real router with no cluster.
//!
//! The Deployment `prod/payments` has `TIMEOUT_MS` in its template, and gets `POOL_SIZE` from the ConfigMap `settings`.
//! Lowering either has failed before, and the files `deployment.json` and `config-map.json` lower them again.

mod exemptions;
pub mod harness;
mod lagging;
mod limits;
mod modes;
mod overrides;
mod released;

use harness::{Harness, Review};
use serde_json::{Value as Json, json};

use crate::{
    api::{Kind, Target},
    cluster::fake::failure,
    recorder::Note,
};

const TIMEOUT: &str = "/object/spec/template/spec/containers/0/env/0/value";
const HELD: &str = "held: this change failed before";

fn repeat() -> Review {
    Review::file("deployment")
}

fn repeat_in_config_map() -> Review {
    Review::file("config-map")
}

fn failures() -> Vec<Json> {
    let timeout =
        json!({"setting": "env.TIMEOUT_MS", "container": "app", "from": "30000", "to": "8000"});
    let pool = json!({"setting": "env.POOL_SIZE", "container": "app", "configMap": "settings", "from": "20", "to": "2"});
    vec![
        failure("prod", "payments-timeout", &json!({"changes": [timeout]})),
        failure("prod", "payments-pool", &json!({"changes": [pool]})),
    ]
}

/// The failures, the live objects, and whatever else a test needs.
fn objects_with(others: impl IntoIterator<Item = Json>) -> Vec<Json> {
    let mut objects = failures();
    objects.extend([repeat().old_object(), repeat_in_config_map().old_object()]);
    objects.extend(others);
    objects
}

async fn gate() -> Harness {
    Harness::start(objects_with([])).await
}

fn payments() -> Target {
    Target::new(Kind::Deployment, "prod", "payments")
}

impl Harness {
    /// What the gate has left for the recorder about `payments`.
    fn notes(&self) -> Vec<String> {
        let (notes, _) = self.cluster.notes.ready(&payments());
        let describe = |note: &Note| match note {
            Note::Denied { record, .. } => format!("denied {}", record.title()),
            Note::Overrode { given, user } => format!("overridden by {user}: {}", given.reason),
            Note::Changed { author, .. } | Note::Edited { author, .. } => {
                format!(
                    "changed by {} as {}",
                    author.user, author.assessment.verdict
                )
            }
        };
        notes.iter().map(|note| describe(note)).collect()
    }
}
