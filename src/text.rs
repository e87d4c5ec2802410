//! Users' text stays text, wherever it is shown.

use std::borrow::Cow;

/// Characters that move a terminal's cursor, or reorder what a reader sees.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{200e}' | '\u{200f}')
}

/// One line with no control characters.
pub fn line(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if is_plain && !text.contains("  ") {
        return text.trim().into();
    }
    text.split(|c: char| is_unsafe(c) || c == ' ')
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// As [`line`], in at most `most` characters.
pub fn clipped(text: &str, most: usize) -> String {
    let line = line(text);
    if line.len() <= most || line.chars().count() <= most {
        line
    } else {
        line.chars()
            .take(most.saturating_sub(1))
            .chain(['…'])
            .collect()
    }
}

/// As many whole characters from the start as fit in `most` bytes.
pub fn first_bytes(text: &str, most: usize) -> &str {
    text.get(..text.floor_char_boundary(most)).unwrap_or(text)
}

/// The text before the first character that `is_start` accepts, and the text from that character on.
pub fn split_before(text: &str, is_start: impl Fn(char) -> bool) -> (&str, &str) {
    text.find(is_start)
        .and_then(|at| text.split_at_checked(at))
        .unwrap_or((text, ""))
}

/// JSON with those characters escaped. Serialisers escape only the ASCII ones, and the rest can only be inside strings.
pub fn plain_json(json: &str) -> String {
    let escaped = |c: char| {
        if c.is_ascii() && c != '\u{7f}' || !is_unsafe(c) {
            None
        } else {
            Some(format!("\\u{:04x}", u32::from(c)))
        }
    };
    json.chars()
        .fold(String::with_capacity(json.len()), |mut plain, c| {
            match escaped(c) {
                Some(escape) => plain.push_str(&escape),
                None => plain.push(c),
            }
            plain
        })
}

pub fn json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    Ok(plain_json(&serde_json::to_string_pretty(value)?) + "\n")
}

pub fn json_line(value: &impl serde::Serialize) -> serde_json::Result<String> {
    Ok(plain_json(&serde_json::to_string(value)?) + "\n")
}

/// A document with such a character in it is written as JSON, which is YAML too, and can escape anything.
pub fn yaml(value: &impl serde::Serialize) -> anyhow::Result<String> {
    let yaml = serde_saphyr::to_string(&serde_json::to_value(value)?)?;
    Ok(if yaml.contains(|c: char| c != '\n' && is_unsafe(c)) {
        json(value)?
    } else {
        yaml
    })
}

/// One word of a shell command.
pub fn shell_word(text: &str) -> String {
    let line = line(text);
    shlex::try_quote(&line)
        .map(Cow::into_owned)
        .unwrap_or_default()
}

/// One line that Markdown shows as it stands: no markup, link, mention or issue reference.
pub fn markdown(text: &str) -> String {
    let (line, mut escaped) = (line(text), String::new());
    for (at, c) in line.char_indices() {
        let Some((before, rest)) = line.split_at_checked(at) else {
            continue;
        };
        let starts_list = before.bytes().take(12).all(|byte| byte.is_ascii_digit())
            && at < 12
            && (if at == 0 { "+-=" } else { ".)" }).contains(c);
        let starts_link =
            (c == ':' && rest.starts_with("://")) || (c == '.' && before.ends_with("www"));
        let is_inside_word = before.ends_with(char::is_alphanumeric)
            && rest.chars().nth(1).is_some_and(char::is_alphanumeric);
        let is_markup = "\\`*[]<|~#!&$@".contains(c)
            || (c == '_' && !is_inside_word)
            || (at == 0 && ">:".contains(c));
        if starts_list || starts_link || is_markup {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// An error with each cause once: many errors repeat their source in their own message.
pub fn causes(error: &anyhow::Error) -> String {
    let mut causes: Vec<String> = Vec::new();
    for cause in error.chain() {
        let refusal = if let Some(kube::Error::Api(status)) = cause.downcast_ref() {
            Some(status.message.clone())
        } else {
            None
        };
        let message = refusal.clone().unwrap_or_else(|| cause.to_string());
        if !causes.iter().any(|known| known.contains(&message)) {
            causes.push(message);
        }
        if let Some(refusal) = refusal {
            causes
                .last_mut()
                .into_iter()
                .for_each(|last| last.extend(role_for(&refusal)));
            break;
        }
    }
    causes.join(": ")
}

/// Which role has the right whose lack the API server has just named.
fn role_for(refusal: &str) -> Option<String> {
    let (verb, rest) = refusal.split_once(" cannot ")?.1.split_once(" resource ")?;
    let role = match (
        matches!(verb, "get" | "list" | "watch"),
        rest.contains("precedent.dev"),
    ) {
        (true, true) => "precedent-view",
        (false, true) => "precedent-edit",
        (true, false) => "view",
        (false, false) => "edit",
    };
    Some(match rest.split_once("in the namespace ") {
        Some((_, namespace)) => {
            let namespace = shell_word(namespace.split('"').nth(1)?);
            format!(
                ". The role {role} gives that. An admin can run: kubectl -n {namespace} create rolebinding {role} --clusterrole={role} --user=YOU"
            )
        }
        None => format!(". The role {role} gives that, if it is bound across the cluster"),
    })
}

/// The name that was most likely meant, if any is at all alike.
pub fn nearest<'a>(name: &str, existing: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = existing
        .into_iter()
        .map(|other| (strsim::jaro_winkler(name, other), other));
    scored
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|one, other| one.0.total_cmp(&other.0))
        .map(|(_, other)| other)
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_do_not_survive() {
        assert_eq!(line("a\n\u{1b}[2Jb\u{202e}c\r"), "a [2Jb c");
    }

    #[test]
    fn json_and_yaml_escape_them_and_still_read_the_same() {
        let value = serde_json::json!({"lesson": "é\u{9b}2J\u{202e}\u{7f}"});
        for written in [
            json(&value).unwrap(),
            json_line(&value).unwrap(),
            yaml(&value).unwrap(),
        ] {
            assert!(
                !written.contains(['\u{9b}', '\u{202e}', '\u{7f}']),
                "{written:?}"
            );
            assert_eq!(
                serde_saphyr::from_str::<serde_json::Value>(&written).unwrap(),
                value
            );
        }
    }

    #[test]
    fn a_shell_word_runs_nothing() {
        assert_eq!(shell_word("deploy/payments"), "deploy/payments");
        assert_eq!(shell_word("$(reboot); x"), "'$(reboot); x'");
    }
}
