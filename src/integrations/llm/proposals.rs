//! The settings, fixes and consumers that a model finds in a postmortem. Each quotes its source, and waits for a person.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::{Model, strict};
use crate::{
    api::{DependencySpec, Effect, Fix, Record, Text},
    import::proposal::{Addition, Proposal},
    redact, text,
};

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
        let (words, effect) = (
            json!({"type": "string", "maxLength": 160}),
            json!({"type": "string", "enum": ["Worked", "Temporary", "Failed"]}),
        );
        let list =
            |properties| json!({"type": "array", "maxItems": 4, "items": strict(properties)});
        let schema = strict(json!({
            "settings": list(json!({"quote": words, "name": words, "from": words, "to": words})),
            "fixes": list(json!({"quote": words, "name": words, "effect": effect})),
            "consumers": list(json!({"quote": words, "name": words})),
        }));
        let found: Found = self
            .answer(INSTRUCTIONS, &json!({"postmortem": source}), schema)
            .await?;

        let plain = |text: &str| text::line(&text.replace(['*', '`'], ""));
        let source = plain(&source);
        let propose = |item: Item, addition: fn(Item, &Record) -> Addition| {
            let quote = plain(&item.quote);
            let is_quoted =
                quote.len() >= 10 && source.contains(&quote) && !item.name.trim().is_empty();
            is_quoted.then(|| Proposal {
                accept: false,
                record: record.id(),
                quote,
                addition: addition(item, record),
            })
        };
        let settings = found
            .settings
            .into_iter()
            .filter_map(|item| propose(item, setting));
        let fixes = found
            .fixes
            .into_iter()
            .filter_map(|item| propose(item, fix));
        Ok(settings
            .chain(fixes)
            .chain(
                found
                    .consumers
                    .into_iter()
                    .filter_map(|item| propose(item, consumer)),
            )
            .collect())
    }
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
