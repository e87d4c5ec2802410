//! Which of a failure's changed settings its own error names.

use crate::{
    api::{Blame, Change, Record, SettingRef},
    model::{Path, Value},
    outcome::error_lines,
    words::{listed, words},
};

/// Errors are full of these, whatever a setting's value is.
const COMMON_VALUES: &str =
    "true false yes off none null nil default error warn warning info debug fatal";

/// A program that prints all its settings as it fails must not fill a record with them.
const MOST_NAMED: usize = 20;

/// The record's changes that a line of its error has as a whole word.
pub fn named_in_error(record: &Record) -> Vec<&Change> {
    let outcome = &record.spec.outcome;
    if outcome.logs.is_empty() && outcome.named.is_empty() {
        return Vec::new();
    }
    let error = LastError::of(record);
    let is_named = |change: &&Change| {
        outcome.named.contains(&change.setting_ref())
            || (!outcome.logs.is_empty() && error.names(change))
    };
    record.spec.changes.iter().filter(is_named).collect()
}

/// Adds to `outcome.named` those of these settings that the failure left alone, and that its error speaks of.
/// A retry that changes one may bring the fix, and a copy of the record has no log lines to show that.
pub fn note_spoken_of<'a>(record: &mut Record, others: impl IntoIterator<Item = &'a Change>) {
    if record.spec.outcome.logs.is_empty() {
        return;
    }
    let error = LastError::of(record);
    let mut named = record.spec.outcome.named.to_vec();
    for other in others {
        let is_known = named.iter().any(|known| known.setting == other.setting)
            || record
                .spec
                .changes
                .iter()
                .any(|own| own.setting == other.setting);
        if !is_known && named.len() < MOST_NAMED && error.speaks_of_name(&other.setting) {
            named.push(other.setting_ref());
        }
    }
    record.spec.outcome.named = named.into();
}

/// Whether a person has said which settings were the cause.
pub fn is_named_by_person(record: &Record) -> bool {
    record
        .spec
        .blame
        .as_deref()
        .is_some_and(Blame::is_by_person)
}

/// The lines in which a failed container said what was wrong.
pub struct LastError<'a> {
    lines: Vec<String>,
    /// What they spoke of, where the record is a copy that has lost them.
    noted: &'a [SettingRef],
}

impl<'a> LastError<'a> {
    pub fn of(record: &'a Record) -> Self {
        let outcome = &record.spec.outcome;
        // A logger escapes the quotation marks within a message.
        let lines = error_lines(&outcome.logs).into_iter();
        Self {
            lines: lines.map(|line| line.replace('\\', "")).collect(),
            noted: if outcome.logs.is_empty() {
                &outcome.named
            } else {
                &[]
            },
        }
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.noted.is_empty()
    }

    fn is_noted(&self, setting: &Path) -> bool {
        self.noted.iter().any(|noted| noted.setting == *setting)
    }

    fn names(&self, change: &Change) -> bool {
        change.setting.field().is_read_by_program()
            && (self.has_name_of(&change.setting) || self.has_value_of(change))
    }

    /// More loosely than by naming it: `scrape timeout` speaks of `scrape_timeout`.
    pub fn speaks_of(&self, change: &Change) -> bool {
        self.names(change) || self.speaks_of_name(&change.setting)
    }

    /// That holds of the setting whatever its value.
    fn speaks_of_name(&self, setting: &Path) -> bool {
        let phrase = words(setting.leaf()).collect::<Vec<_>>().join(" ");
        let has_phrase = || self.lines.iter().any(|line| has_name(line, &phrase));
        self.has_name_of(setting) || (setting.own_name().is_some() && has_phrase())
    }

    pub fn has_name_of(&self, setting: &Path) -> bool {
        let has_it = |line: &String| has_name(line, setting.leaf());
        self.is_noted(setting) || (setting.own_name().is_some() && self.lines.iter().any(has_it))
    }

    pub fn has_value_of(&self, change: &Change) -> bool {
        let Some(Value::Plain(value)) = &change.to else {
            return false;
        };
        let has_it = |line: &String| has_distinctive_value(line, &change.setting, value);
        self.is_noted(&change.setting) || self.lines.iter().any(has_it)
    }
}

/// Programs print a flag with any number of dashes, and a name of several words in any letter case.
fn has_name(line: &str, name: &str) -> bool {
    let name = name.trim_start_matches('-');
    if words(name).count() > 1 {
        has_word(&line.to_lowercase(), &name.to_lowercase())
    } else {
        name.chars().count() > 1 && has_word(line, name)
    }
}

/// An error prints the address that it could not reach, whether or not that address is wrong.
fn has_distinctive_value(line: &str, setting: &Path, value: &str) -> bool {
    if is_address(setting, value)
        || !value.contains(char::is_alphabetic)
        || listed(value, COMMON_VALUES)
    {
        return false;
    }
    // A plain word or an amount, such as `redis` or `30s`, may be in the line for any reason, unless it is quoted.
    if value.chars().all(char::is_alphabetic) || Value::plain(value).amount(setting).is_some() {
        return ['\'', '"', '`']
            .iter()
            .any(|quote| line.contains(&format!("{quote}{value}{quote}")));
    }
    value.chars().count() > 3 && has_word(line, value)
}

fn is_address(setting: &Path, value: &str) -> bool {
    let has_port = value
        .rsplit_once(':')
        .is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    let is_domain = value.contains('.')
        && value
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || ".-".contains(c));
    setting.is_host_name() || value.contains("://") || has_port || is_domain
}

fn has_word(line: &str, word: &str) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    line.match_indices(word).any(|(at, _)| {
        let before = line.get(..at).unwrap_or_default().trim_end_matches('-');
        let after = line
            .get(at + word.len()..)
            .unwrap_or_default()
            .trim_start_matches('-');
        !before.ends_with(is_in_word) && !after.starts_with(is_in_word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_names_a_setting_by_its_name_or_by_a_distinctive_value() {
        for (line, setting, value, is_named) in [
            (
                "FATAL invalid CACHE_MODE 'lfu'",
                "env.CACHE_MODE",
                "lfu",
                true,
            ),
            (
                "error: cache_mode is not valid",
                "env.CACHE_MODE",
                "lfu",
                true,
            ),
            (
                "FATAL invalid OLD_CACHE_MODE",
                "env.CACHE_MODE",
                "lfu",
                false,
            ),
            (
                "flag provided but not defined: -qps",
                "args.--qps",
                "50",
                true,
            ),
            ("unknown flag: --max-qps", "args.--qps", "50", false),
            (
                "cannot bind 'db.poolSize'",
                "config.a.yaml:db.poolSize",
                "9",
                true,
            ),
            ("cannot connect to port 5432", "env.PORT", "5432", false),
            ("unknown policy \"lfu\"", "env.EVICTION", "lfu", true),
            ("no such codec: zstd-19", "env.COMPRESSION", "zstd-19", true),
            ("cannot reach redis", "env.QUEUE", "redis", false),
            ("timed out after 30s", "env.WAIT", "30s", false),
            ("expected 'true'", "env.STRICT", "true", false),
            (
                "dial tcp db-2:5432: refused",
                "env.DATABASE",
                "db-2:5432",
                false,
            ),
            (
                "lookup \"db.example\": no such host",
                "env.UPSTREAM",
                "db.example",
                false,
            ),
            (
                "GET http://auth/keys failed",
                "env.ISSUER",
                "http://auth/keys",
                false,
            ),
            ("bad image", "image", "app:2", false),
        ] {
            let change = Change {
                setting: setting.into(),
                to: Some(value.into()),
                ..Change::default()
            };
            assert_eq!(
                LastError {
                    lines: vec![line.into()],
                    noted: &[]
                }
                .names(&change),
                is_named,
                "{line}"
            );
        }
    }
}
