//! A container's `command` and `args` as settings.

use smol_str::format_smolstr;

use super::{arguments, values::Value};
use crate::api::{Reading, Text};

/// A flag is `args.--flag` in either field, and the other words go by their field's name. They come in their own order.
pub fn settings(command: &[Text], args: &[Text], reading: Reading) -> Vec<(Text, Value)> {
    let mut words: Vec<&str> = command.iter().chain(args).map(Text::as_str).collect();
    let mut in_command = command.len();
    let script = arguments::unwrap_shell(&words, reading.holds_secret());
    if let Some(script) = &script {
        words = script.iter().map(String::as_str).collect();
        in_command = if args.is_empty() { words.len() } else { 0 };
    }
    // A script that is more than one plain command is a word like any other, and no flag's value.
    let is_script =
        matches!(words.as_slice(), [shell, option, _, ..] if arguments::runs_script(shell, option));
    let skipped = if is_script && reading != Reading::V1 {
        3
    } else {
        0
    };
    let mut plain: Vec<(usize, &str)> = words.iter().copied().enumerate().take(skipped).collect();

    let is_mysql = words
        .iter()
        .any(|word| word.contains("mysql") || word.contains("mariadb"));
    let words: Vec<&str> = words.into_iter().skip(skipped).collect();
    let (line, mut settings) = (words.join(" "), Vec::new());
    let secrets = reading.secrets_in(&line);
    for (name, flag) in arguments::by_flag(words, is_mysql, reading.holds_secret()) {
        let positions = flag.positions.iter().map(|position| position + skipped);
        if name.is_empty() {
            plain.extend(positions.zip(flag.values));
            continue;
        }
        let (setting, position) = (
            format_smolstr!("args.{name}"),
            positions.min().unwrap_or_default(),
        );
        let is_login = (matches!(name, "-u" | "--user") && flag.text().contains(':'))
            || (is_mysql && name == "-p");
        let value = if is_login {
            Value::secret(&flag.text())
        } else {
            Value::of_flag(&setting, &flag, &secrets, reading)
        };
        settings.push((
            position,
            setting,
            value.written_if(position < in_command, "in command"),
        ));
    }
    let (of_command, of_args) = plain.split_at(
        plain.partition_point(|(position, _)| *position < in_command && reading != Reading::V1),
    );
    for (field, words) in [("command", of_command), ("args", of_args)] {
        let Some((position, _)) = words.first() else {
            continue;
        };
        let words: Vec<&str> = words.iter().map(|(_, word)| *word).collect();
        let has_spaces = words.iter().any(|word| word.contains(' '));
        let value = reading
            .line(field, &words.join(" "), &secrets)
            .written_if(has_spaces, &format!("as {} words", words.len()));
        settings.push((*position, field.into(), value));
    }
    settings.sort_by_key(|(position, ..)| *position);
    settings
        .into_iter()
        .map(|(_, name, value)| (name, value.written_if(script.is_some(), "through a shell")))
        .collect()
}
