//! Rule 7 for a change that is only described: its words name a setting or an image that a failure blames.
//!
//! Nobody need have written on such a record, so the index of prose does not have it.

use std::{collections::BTreeSet, sync::Arc};

use super::Case;
use crate::{
    api::{Change, Kind, Record, Text, Trigger},
    blame::{Position, blamed},
    change::Intent,
    history::{Relation, prose::stems},
    model::{Amount, Path, Value},
    words::{leaf, listed, words},
};

/// In no particular order. The gate never comes here, so every record can be read.
pub fn failures(case: Case<'_>) -> Vec<&Arc<Record>> {
    let (transition, history) = (case.transition, case.history);
    let (Intent::Describe, Some(text)) = (transition.intent, &transition.description) else {
        return Vec::new();
    };
    let (description, target) = (Description::new(text), &transition.target);
    let is_named = |record: &&Arc<Record>| {
        let is_own_service = case.relation(record) != Relation::OtherService;
        let blamed = blamed(record);
        // A creation blames every setting that a workload has.
        let blames_everything = record.trigger() == Some(Trigger::Created) && blamed.len() > 1;
        !blames_everything
            && blamed.into_iter().any(|change| {
                let is_in_target = target.kind == Kind::ConfigMap
                    && change.config_map.as_ref() == Some(&target.name);
                description.may_repeat(change, is_own_service || is_in_target)
            })
    };
    let shared = history
        .records()
        .filter(|record| history.scopes().shares(&target.namespace, record));
    shared.filter(is_named).collect()
}

struct Description {
    tokens: Vec<String>,
    /// The stems of the tokens that are plain words, and not names such as `DB_POOL_SIZE`.
    plain_words: BTreeSet<Text>,
}

impl Description {
    fn new(text: &str) -> Self {
        let text = text.replace("->", " to ").replace(['=', '→'], " to ");
        let tokens = text
            .split_whitespace()
            .map(|token| token.trim_matches(|c: char| !c.is_alphanumeric()));
        let tokens: Vec<_> = tokens.map(String::from).collect();
        let plain = tokens.iter().filter(|token| words(token).count() == 1);
        Self {
            plain_words: plain.flat_map(|word| stems(word)).collect(),
            tokens,
        }
    }

    /// Another service's failure counts only by a name that would mean the same here.
    fn may_repeat(&self, failed: &Change, is_near: bool) -> bool {
        let setting = &failed.setting;
        if setting.is_image() {
            return failed
                .to
                .as_ref()
                .is_some_and(|image| self.brings_image(image.text(), is_near));
        }
        let is_spelt_out = self.spells_out(setting);
        let is_named = if is_near {
            is_spelt_out || self.speaks_of(setting)
        } else {
            is_spelt_out && setting.is_distinctive()
        };
        is_named && !self.steers_clear_of(failed, is_spelt_out)
    }

    fn brings_image(&self, image: &str, is_near: bool) -> bool {
        let tag = image
            .rsplit_once(':')
            .map(|(_, tag)| tag.trim_start_matches('v'));
        let is_it = |token: &String| {
            let is_whole = token.contains(':') && image.ends_with(token.as_str());
            is_whole || (is_near && tag == Some(token.trim_start_matches('v')))
        };
        let left_behind: Vec<_> = self.after("from").collect();
        self.tokens
            .iter()
            .any(|token| is_it(token) && !left_behind.contains(&token))
    }

    /// In any style: `DB_POOL_SIZE`, `db_pool_size` or `env.dbPoolSize`.
    fn spells_out(&self, setting: &Path) -> bool {
        let spelling = |name: &str| words(name).collect::<String>().to_lowercase();
        let (short, whole) = (spelling(setting.leaf()), spelling(setting.as_str()));
        let has_own_name = setting.own_name().is_some();
        self.tokens.iter().any(|token| {
            spelling(token) == whole || (has_own_name && spelling(leaf(token)) == short)
        })
    }

    /// By two of its words, as "the memory limit" does of `resources.limits.memory`.
    fn speaks_of(&self, setting: &Path) -> bool {
        let own: BTreeSet<_> = stems(setting.as_str()).into_iter().collect();
        own.intersection(&self.plain_words).count() >= 2
    }

    /// Whether every new value that it gives is the old one, or lies on the safe side of it.
    fn steers_clear_of(&self, failed: &Change, is_spelt_out: bool) -> bool {
        let is_comparable = |value: &Value| {
            // In "the timeout to 90 seconds", 90 need not be in the setting's unit.
            let has_unit = is_spelt_out || value.text().contains(char::is_alphabetic);
            let is_like_failed =
                Amount::each_of(&failed.setting, [Some(value), failed.to.as_ref()])
                    .iter()
                    .all(Option::is_some);
            failed.began_at(Some(value)) || (has_unit && is_like_failed)
        };
        let values: Vec<_> = self
            .after("to")
            .map(|token| Value::plain(token.as_str()))
            .collect();
        let is_clear = |value: &Value| {
            is_comparable(value) && Position::of_value(failed, Some(value)) == Position::Clear
        };
        !values.is_empty() && values.iter().all(is_clear)
    }

    fn after(&self, word: &'static str) -> impl Iterator<Item = &String> {
        let pairs = self.tokens.iter().zip(self.tokens.iter().skip(1));
        pairs
            .filter(move |(first, _)| listed(first, word))
            .map(|(_, next)| next)
    }
}
