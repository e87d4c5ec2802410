//! Users' text stays text, wherever it is shown.

use std::borrow::Cow;

/// Characters that move a terminal's cursor, or reorder what a reader sees.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{200e}' | '\u{200f}')
}

/// One line with no control characters.
pub fn line(text: &str) -> String {
    text.split(|c: char| is_unsafe(c) || c == ' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// As [`line`], in at most `most` characters.
pub fn clipped(text: &str, most: usize) -> String {
    let line = line(text);
    if line.chars().count() <= most { line } else { line.chars().take(most.saturating_sub(1)).chain(['…']).collect() }
}

/// One word of a shell command.
pub fn shell_word(text: &str) -> String {
    let line = line(text);
    shlex::try_quote(&line).map(Cow::into_owned).unwrap_or_default()
}

/// One line that Markdown shows as it stands: no markup, link, mention or issue reference.
pub fn markdown(text: &str) -> String {
    let (line, mut escaped) = (line(text), String::new());
    for (at, c) in line.char_indices() {
        let starts_list = line[..at].bytes().take(12).all(|byte| byte.is_ascii_digit())
            && at < 12
            && (if at == 0 { "+-=" } else { ".)" }).contains(c);
        let starts_link = (c == ':' && line[at..].starts_with("://")) || (c == '.' && line[..at].ends_with("www"));
        let is_inside_word =
            line[..at].ends_with(char::is_alphanumeric) && line[at + c.len_utf8()..].starts_with(char::is_alphanumeric);
        let is_markup = "\\`*[]<|~#!&$@".contains(c) || (c == '_' && !is_inside_word) || (at == 0 && ">:".contains(c));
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
        let refusal =
            if let Some(kube::Error::Api(status)) = cause.downcast_ref() { Some(status.message.clone()) } else { None };
        let message = refusal.clone().unwrap_or_else(|| cause.to_string());
        if !causes.iter().any(|known| known.contains(&message)) {
            causes.push(message);
        }
        if refusal.is_some() {
            break;
        }
    }
    causes.join(": ")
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
    fn a_shell_word_runs_nothing() {
        assert_eq!(shell_word("deploy/payments"), "deploy/payments");
        assert_eq!(shell_word("$(reboot); x"), "'$(reboot); x'");
    }
}
