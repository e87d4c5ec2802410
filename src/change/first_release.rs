//! The conventions of the first release, which its records still have. It has no masker or parser of its own.
//!
//! That release took `command` and `args` for one list, took more annotations for stamps, kept the lines of a file that
//! are only punctuation, and made one digest of all the settings. Where today's reader differs in anything else, the
//! digests differ too, and `blame::PastState` goes by the changes on record.

use serde_json::Value as Json;

use super::{State, state::FirstRelease};
use crate::{
    api::{Digest, Text},
    json::{Nested, fields, items, text_of},
    model::{Path, path},
    redact,
    settings::{Entry, File, Settings, arguments, command, lines},
    words::{listed, words},
};

pub(super) fn of(state: &State) -> &FirstRelease {
    state.first_release.get_or_init(|| {
        let files = state.files.values().map(|file| file_settings(file));
        let mut digests = state.digests_without_directives().clone();
        let Some(template) = &state.template else {
            digests.settings = Digest::of_set(files.map(|file| file.digest()));
            return Box::new(FirstRelease {
                digests,
                ..FirstRelease::default()
            });
        };
        let source = template.source().map_or("null", |source| source.get());
        let pod: Json = serde_json::from_str(source).unwrap_or_default();
        let (commands, stamps) = (commands(&pod), stamps(&pod));
        let mut settings = state.settings.clone();
        settings.retain(|key| key.setting.origin() != Path::ARGS && !stamps.contains(&key.setting));
        settings.fill_from(commands.clone());
        digests.template = Some(Digest::of_set([
            settings.digest(),
            template.references_digest,
        ]));

        settings.fill_from(state.from_config_maps.clone());
        files.for_each(|file| settings.fill_from(file));
        digests.settings = settings.digest();
        Box::new(FirstRelease {
            digests,
            commands,
            stamps,
        })
    })
}

fn file_settings(file: &File) -> Settings {
    let entry = |line: &str| {
        if redact::holds_secret(line) {
            Entry::secret(line)
        } else {
            Entry::public(line)
        }
    };
    match file.keyless_text() {
        Some(text) => lines::all(&file.name, text, entry),
        None => file.without_directives().clone(),
    }
}

fn stamps(pod: &Json) -> Vec<Path> {
    let mut stamps = Vec::new();
    for group in ["labels", "annotations"] {
        for (key, _) in fields(pod.at(&["metadata", group])).filter(|(key, _)| is_stamp(key)) {
            let mut setting = group.to_owned();
            path::push_key(&mut setting, key);
            stamps.push(setting.into());
        }
    }
    stamps
}

fn is_stamp(key: &str) -> bool {
    const WORDS: &str = "restarted restart redeploy reloaded rollme timestamp date version revision commit chart build";
    let name = key.rsplit('/').next().unwrap_or(key);
    let ends_in = |name, endings| words(name).last().is_some_and(|word| listed(word, endings));
    key.starts_with("checksum")
        || key.contains("reloader.stakater.com")
        || ends_in(key, "checksum hash sha sha256 digest")
        || ends_in(name, "at time")
        || words(name).any(|word| listed(word, WORDS))
}

fn commands(pod: &Json) -> Settings {
    let mut settings = Settings::default();
    for container in
        items(pod.at(&["spec", "containers"])).chain(items(pod.at(&["spec", "initContainers"])))
    {
        let name = text_of(&container["name"]);
        let words: Vec<Text> = items(&container["command"])
            .chain(items(&container["args"]))
            .map(text_of)
            .collect();
        let mut words: Vec<&str> = words.iter().map(Text::as_str).collect();
        let script = arguments::unwrap_shell(&words);
        if let Some(script) = &script {
            words = script.iter().map(String::as_str).collect();
        }
        let is_mysql = command::is_mysql(&words);
        for (flag, given) in arguments::by_flag(words, is_mysql, redact::holds_secret) {
            let setting = if flag.is_empty() {
                Path::ARGS
            } else {
                Path::flag(flag)
            };
            settings.insert(
                Some(&name),
                setting,
                command::flag_entry(flag, &given, is_mysql, &[]),
            );
        }
    }
    settings
}
