//! Changes as people write them: `env.TIMEOUT_MS 30000 -> 8000`, or `POOL_SIZE from 50 to 5` within a sentence.

use crate::{
    api::Change,
    change::{Amount, secret},
};

const ARROWS: [&str; 3] = ["->", "→", "=>"];

pub fn change(setting: &str, from: Option<&str>, to: Option<&str>) -> Change {
    let setting = if is_variable(setting) { format!("env.{setting}") } else { crate::text::clipped(setting, 300) };
    let value = |text: Option<&str>| {
        let text = text.map(str::trim).filter(|text| *text != "(unset)")?;
        Some(if secret::is_secret(&setting, text) {
            secret::REDACTED.into()
        } else {
            crate::text::clipped(text, 1000).into()
        })
    };
    Change { from: value(from), to: value(to), setting: setting.as_str().into(), ..Change::default() }
}

fn is_variable(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}

fn is_setting(word: &str) -> bool {
    let is_name = |part: &str| part.starts_with(char::is_alphabetic) && part.len() > 1;
    let is_path = word.split_once(['.', '_', '[']).is_some_and(|(first, rest)| is_name(first) && !rest.is_empty());
    let is_version = word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    (is_path && !is_version) || word.trim_end_matches(':') == "image"
}

/// Every change in a line, which may list several.
pub fn read(line: &str) -> Vec<Change> {
    let line = ARROWS.iter().fold(line.to_owned(), |line, arrow| line.replace(arrow, " -> "));
    let words: Vec<&str> = line.split_whitespace().collect();
    let (mut changes, mut start) = (Vec::new(), 0);
    for at in 1..words.len() {
        let ends_clause = words[at - 1].ends_with(',') || words[at - 1] == "and";
        let has_more = || words[at..].iter().take(8).any(|word| matches!(*word, "->" | "to"));
        if ends_clause && is_setting(words[at]) && has_more() {
            changes.extend(clause(words[start..at].strip_suffix(&["and"]).unwrap_or(&words[start..at])));
            start = at;
        }
    }
    changes.extend(clause(&words[start..]));
    changes
}

fn clause(words: &[&str]) -> Option<Change> {
    let named = words.iter().position(|word| is_setting(word))?;
    let (setting, rest) = (words[named].trim_end_matches(':'), &words[named + 1..]);
    let find = |wanted: &str| rest.iter().position(|word| word.eq_ignore_ascii_case(wanted));
    let (start, arrow) = match (find("from"), find("->")) {
        (from, Some(arrow)) => (from.filter(|from| *from < arrow).map_or(0, |from| from + 1), arrow),
        (from, None) => (from? + 1, find("to")?),
    };
    let (from, to) = (value(setting, rest.get(start..arrow)?)?, value(setting, &rest[arrow + 1..])?);
    Some(change(setting, Some(&from), Some(&to)))
}

/// The value alone, without the remark or the punctuation that may follow it.
fn value(setting: &str, words: &[&str]) -> Option<String> {
    let before_aside = 1 + words.get(1..)?.iter().take_while(|word| !word.starts_with('(')).count();
    let first = |count: usize| Some(without_grouping(words.get(..count)?.join(" ").trim_end_matches(['.', ','])));
    let amount = [2, 1].into_iter().filter_map(first).find(|text| Amount::of(setting, text).is_some());
    amount.or_else(|| first(before_aside))
}

/// `30,000` is 30000.
fn without_grouping(text: &str) -> String {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let is_grouped = text.split_once(',').is_some_and(|(head, tail)| {
        (1..=3).contains(&head.len()) && is_digits(head) && tail.split(',').all(|it| it.len() == 3 && is_digits(it))
    });
    if is_grouped { text.replace(',', "") } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changes(line: &str) -> Vec<String> {
        read(line).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn spellings_of_one_change_agree() {
        for line in [
            "env.TIMEOUT_MS 30000 -> 8000",
            "TIMEOUT_MS: 30,000→8,000.",
            "Lowered TIMEOUT_MS from 30000 to 8000 to fail sooner",
            "In v2.5, TIMEOUT_MS went from 30000 => 8000 (see the review)",
        ] {
            assert_eq!(changes(line), ["env.TIMEOUT_MS 30000 -> 8000"], "{line}");
        }
    }

    #[test]
    fn a_line_may_have_several_changes_or_none() {
        assert_eq!(
            changes("env.WAIT 30 s -> 8 s, env.GREETING (unset) -> hello, world and image a:1 -> a:2"),
            ["env.WAIT 30 s -> 8 s", "env.GREETING (unset) -> hello, world", "image a:1 -> a:2"]
        );
        for line in ["We lowered the timeout from 30 to 8", "env.A ->", "env.A to 1 from", ""] {
            assert!(changes(line).is_empty(), "{line}");
        }
    }
}
