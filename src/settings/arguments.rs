//! Command lines, compared by flag.

use std::collections::BTreeMap;

use crate::words;

/// All that a command line gives for one flag, or with no flag.
#[derive(Debug, Default)]
pub struct Flag<'a> {
    pub values: Vec<&'a str>,
    /// Where each of them stands among the words.
    pub positions: Vec<usize>,
    is_named: bool,
    /// As in `--a 1`.
    is_apart: bool,
    /// The subcommand or the program that it follows, and so belongs to.
    follows: Option<&'a str>,
}

impl Flag<'_> {
    /// A repeated flag's values are sorted, and other words keep their order.
    pub fn text(&self) -> String {
        let mut values = self.values.clone();
        if self.is_named {
            values.sort_unstable();
        }
        values.join(" ")
    }

    pub fn is_repeated(&self) -> bool {
        self.is_named && self.values.len() > 1
    }

    pub fn written(&self) -> String {
        let place = self.follows.map(|word| format!("after {word}"));
        place
            .into_iter()
            .chain(self.is_apart.then(|| "as two words".into()))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// A note of how a value is written, less the word that it stands after.
pub fn without_place(written: &str) -> String {
    let notes = written
        .split(", ")
        .filter(|note| !note.starts_with("after "));
    notes.collect()
}

/// Each flag, and the other words under `""`. MySQL's tools write their password as `-pSECRET`.
pub fn by_flag<'a>(
    words: impl IntoIterator<Item = &'a str>,
    is_mysql: bool,
    holds_secret: fn(&str) -> bool,
) -> BTreeMap<&'a str, Flag<'a>> {
    let mut flags: BTreeMap<&str, Flag<'_>> = BTreeMap::new();
    let mut words = words.into_iter().enumerate().peekable();
    // A flag's name is stored as it stands, so a word that holds a secret is no flag.
    let is_flag = |word: &str| flag_name(word).is_some_and(|name| !holds_secret(name));
    let (mut follows, mut has_ended) = (None, false);
    while let Some((position, word)) = words.next() {
        let mut is_apart = false;
        let mysql_password = word
            .strip_prefix("-p")
            .filter(|password| is_mysql && !password.is_empty());
        let (name, value) = match attached_value(word) {
            _ if has_ended => ("", word),
            _ if word == "--" => {
                has_ended = true;
                continue;
            }
            _ if let Some(password) = mysql_password => ("-p", password),
            _ if !is_flag(word) => ("", word),
            Some(pair) => pair,
            None if word.starts_with("-D") || word.starts_with("-X") => (word, "true"),
            None => {
                let next = words.next_if(|(_, next)| !is_flag(next) && *next != "--");
                is_apart = next.is_some();
                (word, next.map_or("true", |(_, next)| next))
            }
        };
        let flag = flags.entry(name).or_default();
        flag.values.push(value);
        flag.positions.push(position);
        if !name.is_empty() {
            (flag.is_named, flag.is_apart, flag.follows) = (true, is_apart, follows);
        }
        // A later word may be a value, and so a secret.
        let is_subcommand = name.is_empty()
            && flag.values.len() <= 2
            && word.bytes().all(|byte| byte.is_ascii_lowercase());
        follows = (is_subcommand || name == "-jar")
            .then_some(word)
            .or(follows);
    }
    flags
}

fn flag_name(word: &str) -> Option<&str> {
    let name = word.split(['=', ':']).next().unwrap_or(word);
    let is_flag = name.starts_with('-')
        && name
            .trim_start_matches('-')
            .starts_with(|c: char| c.is_ascii_alphabetic())
        && name.len() <= 120
        && !name.contains(char::is_whitespace);
    is_flag.then_some(name)
}

fn attached_value(word: &str) -> Option<(&str, &str)> {
    if ["-Xmx", "-Xms", "-Xss", "-Xmn"]
        .iter()
        .any(|flag| word.starts_with(flag))
    {
        return word.split_at_checked(4);
    }
    if word.starts_with("-XX:") {
        word.split_once('=')
    } else {
        word.split_once(['=', ':'])
    }
}

/// The words of `sh -c "app --flag"`, when the script is one plain command.
pub fn unwrap_shell(words: &[&str]) -> Option<Vec<String>> {
    let [shell, option, script] = words else {
        return None;
    };

    let script = script.trim().replace("\\\n", " ");
    let is_plain = !script.contains(['\n', ';', '|', '&', '`', '<', '>'])
        && !crate::redact::holds_secret(&script);
    (runs_script(shell, option) && is_plain).then(|| shlex::split(&script))?
}

/// As in `sh -c`.
pub fn runs_script(shell: &str, option: &str) -> bool {
    matches!(shell.rsplit('/').next(), Some("sh" | "bash" | "ash")) && option.ends_with('c')
}

/// The words of a variable such as `JAVA_OPTS`.
pub fn options_in(variable: &str, value: &str) -> Option<Vec<String>> {
    let holds_options = |last| words::among(last, &["opts", "options", "args", "flags"]);
    (value.trim_start().starts_with('-') && words::words(variable).any(holds_options))
        .then(|| shlex::split(value))?
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(line: &str) -> Vec<String> {
        by_flag(line.split(' '), false, |_| false)
            .iter()
            .map(|(flag, given)| format!("{flag}={}", given.text()))
            .collect()
    }

    #[test]
    fn order_and_spelling_do_not_matter() {
        assert_eq!(
            flags("serve --a=1 --b 2 --b 1 -v"),
            flags("serve -v --b=1 --a 1 --b=2")
        );
    }

    #[test]
    fn jvm_options_have_names_and_values() {
        assert_eq!(
            flags("java -Xmx2g -Dk=v -XX:+UseG1GC -XX:MaxRAMPercentage=75 -jar app.jar"),
            [
                "=java",
                "-Dk=v",
                "-XX:+UseG1GC=true",
                "-XX:MaxRAMPercentage=75",
                "-Xmx=2g",
                "-jar=app.jar"
            ]
        );
    }

    #[test]
    fn a_negative_number_is_a_value() {
        assert_eq!(flags("--limit -1"), ["--limit=-1"]);
    }

    #[test]
    fn only_a_plain_script_is_split() {
        assert_eq!(
            unwrap_shell(&["/bin/sh", "-c", "app --a 'b c'"]).unwrap(),
            ["app", "--a", "b c"]
        );
        assert_eq!(unwrap_shell(&["sh", "-c", "migrate && app"]), None);
    }
}
