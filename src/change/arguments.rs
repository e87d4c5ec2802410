//! Command lines, compared by flag.

use std::collections::BTreeMap;

use super::{path, secret};

/// Each flag with its value, and the other words under `""`. A repeated flag's values are sorted and joined.
/// MySQL's tools write their password as `-pSECRET`.
pub fn by_flag<'a>(words: impl IntoIterator<Item = &'a str>, is_mysql: bool) -> BTreeMap<&'a str, String> {
    let mut flags: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        let (flag, value) = match attached_value(word) {
            _ if word == "--" => {
                flags.entry("").or_default().extend(words.by_ref());
                break;
            }
            _ if is_mysql && word.starts_with("-p") && word.len() > 2 => word.split_at(2),
            _ if !is_flag(word) => ("", word),
            Some(pair) => pair,
            None if word.starts_with("-D") || word.starts_with("-X") => (word, "true"),
            None => (word, words.next_if(|next| !is_flag(next) && *next != "--").unwrap_or("true")),
        };
        flags.entry(flag).or_default().push(value);
    }
    let join = |(flag, mut values): (&'a str, Vec<&str>)| {
        if !flag.is_empty() {
            values.sort_unstable();
        }
        (flag, values.join(" "))
    };
    flags.into_iter().map(join).collect()
}

/// A flag's name is stored as it stands, so a word that holds a secret is no flag.
fn is_flag(word: &str) -> bool {
    let name = word.split(['=', ':']).next().unwrap_or(word);
    let letters = name.trim_start_matches('-');
    name.starts_with('-')
        && letters.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.len() <= 120
        && !name.contains(char::is_whitespace)
        && !secret::holds_secret(name)
}

fn attached_value(word: &str) -> Option<(&str, &str)> {
    if ["-Xmx", "-Xms", "-Xss", "-Xmn"].iter().any(|flag| word.starts_with(flag)) {
        return word.split_at_checked(4);
    }
    let at = word.find(if word.starts_with("-XX:") { &['='][..] } else { &['=', ':'][..] })?;
    Some((&word[..at], &word[at + 1..]))
}

/// The words of `sh -c "app --flag"`, when the script is one plain command.
pub fn unwrap_shell(words: &[&str]) -> Option<Vec<String>> {
    let [shell, option, script] = words else { return None };
    let is_shell = matches!(shell.rsplit('/').next(), Some("sh" | "bash" | "ash")) && option.ends_with('c');
    let script = script.trim().replace("\\\n", " ");
    let is_plain = !script.contains(['\n', ';', '|', '&', '`', '<', '>']) && !secret::holds_secret(&script);
    (is_shell && is_plain).then(|| shlex::split(&script))?
}

/// The words of a variable such as `JAVA_OPTS`.
pub fn options_in(variable: &str, value: &str) -> Option<Vec<String>> {
    let holds_options = |last| path::among(last, &["opts", "options", "args", "flags"]);
    (value.trim_start().starts_with('-') && path::words(variable).any(holds_options)).then(|| shlex::split(value))?
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(line: &str) -> Vec<String> {
        by_flag(line.split(' '), false).iter().map(|(flag, value)| format!("{flag}={value}")).collect()
    }

    #[test]
    fn order_and_spelling_do_not_matter() {
        assert_eq!(flags("serve --a=1 --b 2 --b 1 -v"), flags("serve -v --b=1 --a 1 --b=2"));
    }

    #[test]
    fn jvm_options_have_names_and_values() {
        assert_eq!(
            flags("java -Xmx2g -Dk=v -XX:+UseG1GC -XX:MaxRAMPercentage=75 -jar app.jar"),
            ["=java", "-Dk=v", "-XX:+UseG1GC=true", "-XX:MaxRAMPercentage=75", "-Xmx=2g", "-jar=app.jar"]
        );
    }

    #[test]
    fn a_negative_number_is_a_value() {
        assert_eq!(flags("--limit -1"), ["--limit=-1"]);
    }

    #[test]
    fn only_a_plain_script_is_split() {
        assert_eq!(unwrap_shell(&["/bin/sh", "-c", "app --a 'b c'"]).unwrap(), ["app", "--a", "b c"]);
        assert_eq!(unwrap_shell(&["sh", "-c", "migrate && app"]), None);
    }
}
