//! The settings, fixes and consumers that a model finds in a postmortem. Each quotes its source, and waits for a person.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::{Model, strict};
use crate::{
    api::{DependencySpec, Effect, Fix, Record, Text},
    import::proposal::{Addition, Proposal},
    redact, text,
};

const SHORTEST_QUOTE: usize = 10;
const INSTRUCTIONS: &str = "List the settings that this postmortem says were changed, the fixes that were tried, and the consumers \
    that it says depend on the service. Give each the exact words of the postmortem that say so, as its quote. List nothing else.";

#[derive(Deserialize)]
struct Found {
    settings: Vec<Item>,
    fixes: Vec<Item>,
    consumers: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    quote: String,
    name: Text,
    from: Option<String>,
    to: Option<String>,
    effect: Option<Effect>,
}

impl Model {
    pub async fn propose(&self, record: &Record, postmortem: &str) -> Result<Vec<Proposal>> {
        let source = redact::excerpt(postmortem, 12_000);
        let data = json!({"postmortem": source});
        let found: Found = self.answer(INSTRUCTIONS, &data, schema()).await?;

        let source = without_markup(&source);
        let mut proposals = Vec::new();
        let mut propose = |items: Vec<Item>, addition: fn(Item, &Record) -> Addition| {
            for item in items {
                let quote = without_markup(&item.quote);
                if quote.len() >= SHORTEST_QUOTE
                    && source.contains(&quote)
                    && !item.name.trim().is_empty()
                {
                    proposals.push(Proposal {
                        accept: false,
                        record: record.id(),
                        quote,
                        addition: addition(item, record),
                    });
                }
            }
        };
        propose(found.settings, setting);
        propose(found.fixes, fix);
        propose(found.consumers, consumer);
        Ok(proposals)
    }
}

/// The JSON schema of [`Found`].
fn schema() -> Json {
    let words = json!({"type": "string", "maxLength": 160});
    let effect = json!({"type": "string", "enum": ["Worked", "Temporary", "Failed"]});
    let list = |properties| json!({"type": "array", "maxItems": 4, "items": strict(properties)});
    strict(json!({
        "settings": list(json!({"quote": words, "name": words, "from": words, "to": words})),
        "fixes": list(json!({"quote": words, "name": words, "effect": effect})),
        "consumers": list(json!({"quote": words, "name": words})),
    }))
}

fn without_markup(markdown: &str) -> String {
    text::line(&markdown.replace(['*', '`'], ""))
}

fn setting(Item { name, from, to, .. }: Item, _: &Record) -> Addition {
    let [from, to] = [from, to].map(|value| value.filter(|value| !value.is_empty()));
    Addition::Change(crate::import::change(&name, from.as_deref(), to.as_deref()))
}

fn fix(item: Item, _: &Record) -> Addition {
    Addition::Fix(Fix {
        action: item.name,
        effect: item.effect.unwrap_or(Effect::Pending),
        lasted: None,
        record: None,
    })
}

fn consumer(item: Item, record: &Record) -> Addition {
    Addition::Consumer(DependencySpec {
        consumer: item.name,
        target_ref: record.spec.target_ref.clone(),
        setting: None,
        contact: None,
    })
}
