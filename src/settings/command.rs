//! A container's `command` and `args` as settings.

use std::sync::Arc;

use super::{
    Entry,
    arguments::{
        Flag, {self},
    },
};
use crate::{api::Text, model::Path, redact};

/// The words of `sh -c SCRIPT`.
const SHELL_WORDS: usize = 3;

/// What one container runs. A script takes longer to screen than all the rest of a template, and seldom changes.
#[derive(Debug)]
pub struct Command {
    /// Those of `command`, and those of `args`.
    words: [Vec<Text>; 2],
    pub settings: Vec<(Path, Entry)>,
}

impl Command {
    /// One of the `known` ones, if it has the same words.
    pub fn read(words: [Vec<Text>; 2], known: &[Arc<Self>]) -> Arc<Self> {
        if let Some(same) = known.iter().find(|known| known.words == words) {
            return same.clone();
        }
        let [command, args] = &words;
        let settings = settings(command, args);
        Arc::new(Self { words, settings })
    }
}

/// A flag is `args.--flag` in either field, and the other words go by their field's name. They come in their own order.
pub fn settings(command: &[Text], args: &[Text]) -> Vec<(Path, Entry)> {
    let words: Vec<&str> = command.iter().chain(args).map(Text::as_str).collect();
    let Some(script) = arguments::unwrap_shell(&words) else {
        return of_words(&words, command.len());
    };
    let words: Vec<&str> = script.iter().map(String::as_str).collect();
    let in_command = if args.is_empty() { words.len() } else { 0 };
    let mut settings = of_words(&words, in_command);
    for (_, entry) in &mut settings {
        entry.note("through a shell");
    }
    settings
}

/// The first `in_command` of the words are from `command`.
fn of_words(words: &[&str], in_command: usize) -> Vec<(Path, Entry)> {
    // A script that is more than one plain command is a word like any other, and no flag's value.
    let is_script =
        matches!(words, [shell, option, _, ..] if arguments::runs_script(shell, option));
    let skipped = if is_script { SHELL_WORDS } else { 0 };
    let rest = words.get(skipped..).unwrap_or_default();
    let line = rest.join(" ");
    let secrets = redact::secrets_in(&line);
    let is_mysql = is_mysql(words);

    let mut plain: Vec<(usize, &str)> = words.iter().copied().enumerate().take(skipped).collect();
    let mut placed = Vec::new();
    for (name, flag) in arguments::by_flag(rest.iter().copied(), is_mysql, redact::holds_secret) {
        let positions = flag.positions.iter().map(|position| position + skipped);
        if name.is_empty() {
            plain.extend(positions.zip(flag.values));
            continue;
        }
        let position = positions.min().unwrap_or_default();
        let entry = flag_entry(name, &flag, is_mysql, &secrets)
            .written_if(position < in_command, "in command");
        placed.push((position, Path::flag(name), entry));
    }
    let (of_command, of_args) =
        plain.split_at(plain.partition_point(|(position, _)| *position < in_command));
    for (setting, words) in [(Path::COMMAND, of_command), (Path::ARGS, of_args)] {
        if let Some((position, _)) = words.first() {
            let words: Vec<&str> = words.iter().map(|(_, word)| *word).collect();
            placed.push((*position, setting, plain_entry(&words, &secrets)));
        }
    }
    placed.sort_by_key(|(position, ..)| *position);
    placed
        .into_iter()
        .map(|(_, setting, entry)| (setting, entry))
        .collect()
}

pub fn is_mysql(words: &[&str]) -> bool {
    words
        .iter()
        .any(|word| word.contains("mysql") || word.contains("mariadb"))
}

pub fn flag_entry(name: &str, flag: &Flag<'_>, is_mysql: bool, secrets: &[&str]) -> Entry {
    let is_login = (matches!(name, "-u" | "--user") && flag.text().contains(':'))
        || (is_mysql && name == "-p");
    if is_login {
        Entry::secret(&flag.text())
    } else {
        Entry::of_flag(&Path::flag(name), flag, secrets)
    }
}

/// Words that are no flags stay readable, but for the secrets in them.
fn plain_entry(words: &[&str], secrets: &[&str]) -> Entry {
    let line = words.join(" ");
    let mut masked = redact::mask(&line).into_owned();
    for secret in secrets {
        masked = masked.replace(secret, redact::REDACTED);
    }
    let has_spaces = words.iter().any(|word| word.contains(' '));
    Entry::masked(&line, &masked).written_if(has_spaces, &format!("as {} words", words.len()))
}
