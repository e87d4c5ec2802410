//! What was tried, and what came of it, as people write it.

use crate::{
    api::{Effect, Fix},
    change::secret,
};

const FAILED: &[&str] = &[
    "did not",
    "didn't",
    "didn’t",
    "no effect",
    "worse",
    "no help",
    "not help",
    "ineffective",
    "(failed",
    ": failed",
    "- failed",
];
const TEMPORARY: &[&str] = &["temporar", "helped for", "worked for", "for a while", "came back", "recurred"];
const WORKED: &[&str] = &["resolved", "fixed", "recovered", "which worked", "that worked", "this worked"];
/// An issue tracker's resolutions, which say how the ticket ended and not what was done.
const STATUSES: &[&str] =
    &["done", "fixed", "resolved", "unresolved", "duplicate", "won't do", "won't fix", "none", "n/a"];

fn says(text: &str, phrases: &[&str]) -> bool {
    let text = text.to_lowercase();
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// An item is one fix, unless it tells of attempts that fell short and then of one that worked.
pub fn read(text: &str) -> Vec<Fix> {
    if STATUSES.contains(&text.to_lowercase().as_str()) {
        return Vec::new();
    }
    let falls_short = |text: &str| says(text, FAILED) || says(text, TEMPORARY);
    let last = text.rsplit(". ").next().unwrap_or(text);
    if !says(last, WORKED) || falls_short(last) {
        return vec![fix(text)];
    }
    let sentences: Vec<&str> = text.split_inclusive(". ").collect();
    sentences.split_inclusive(|sentence| falls_short(sentence)).map(|attempt| fix(attempt.concat().trim())).collect()
}

/// A fix as people note it: "Restart the gateway (temporary, 9d)", "Raised retries. It made things worse."
/// One that says nothing of its effect is taken to be the resolution.
fn fix(text: &str) -> Fix {
    let (text, lower) = (secret::scrub(text), text.to_lowercase());
    let tagged = text.strip_suffix(')').and_then(|text| text.rsplit_once(" (")).and_then(|(action, tag)| {
        let tag = tag.to_lowercase();
        let effects = [
            ("worked", Effect::Worked),
            ("temporary", Effect::Temporary),
            ("failed", Effect::Failed),
            ("pending", Effect::Pending),
        ];
        effects.into_iter().find(|(word, _)| tag.split(',').next() == Some(word)).map(|(_, effect)| (action, effect))
    });
    let told = || {
        if says(&text, TEMPORARY) {
            Effect::Temporary
        } else if says(&text, FAILED) {
            Effect::Failed
        } else {
            Effect::Worked
        }
    };
    let (action, effect) = tagged.unwrap_or_else(|| (&text, told()));
    let lasted = (effect == Effect::Temporary).then(|| duration_in(&lower)).flatten();
    Fix { action: action.into(), effect, lasted, record: None }
}

/// The last length of time in a sentence: "216h", "9 days", "nine days".
fn duration_in(text: &str) -> Option<crate::api::Elapsed> {
    const NUMBERS: [&str; 12] =
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];
    let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    (0..words.len()).rev().find_map(|at| {
        let count = at.checked_sub(1).map(|before| words[before]).unwrap_or_default();
        let count = (1..)
            .zip(NUMBERS)
            .find(|(_, name)| *name == count)
            .map_or(count.to_owned(), |(number, _)| number.to_string());
        words[at].parse().or_else(|_| format!("{count}{}", words[at]).parse()).ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paragraph_is_split_only_where_a_later_attempt_worked() {
        let effects = |text| read(text).into_iter().map(|fix| fix.effect).collect::<Vec<_>>();
        assert_eq!(
            effects("We restarted. It did not help. We rolled back, which resolved it."),
            [Effect::Failed, Effect::Worked]
        );
        assert_eq!(effects("Raised retries. It made things worse."), [Effect::Failed]);
        assert_eq!(effects("We rolled back. That fixed it."), [Effect::Worked]);
        assert_eq!(effects("Won't Do"), []);
    }
}
