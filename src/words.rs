//! The words that names are made of.

/// The last part of a setting's name that says what it is. `value` and list positions do not.
pub fn leaf(setting: &str) -> &str {
    let is_separator = |byte: &u8| matches!(byte, b'.' | b':' | b'[' | b']' | b'"');
    let mut end = setting.len();
    for part in setting.as_bytes().rsplit(is_separator) {
        if part != b"value" && !part.iter().all(u8::is_ascii_digit) {
            return setting.get(end - part.len()..end).unwrap_or(setting);
        }
        end = end.saturating_sub(part.len() + 1);
    }
    setting
}

/// The words of a name in any style: `maxPoolSize`, `MAX_POOL_SIZE`, `--max-pool-size`.
pub fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_alphanumeric())
        .flat_map(split_camel_case)
}

fn split_camel_case(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (word, tail) = rest.split_at_checked(first_word_length(rest.as_bytes()))?;
        rest = tail;
        (!word.is_empty()).then_some(word)
    })
}

/// A capital starts a word if a small letter stands on either side of it.
fn first_word_length(name: &[u8]) -> usize {
    let is_small = |at: usize| name.get(at).is_some_and(u8::is_ascii_lowercase);
    let is_capital = |at: usize| name.get(at).is_some_and(u8::is_ascii_uppercase);
    (1..name.len())
        .find(|&at| is_capital(at) && (is_small(at - 1) || is_small(at + 1)))
        .unwrap_or(name.len())
}

/// Whether `word` is in `list`, in any letter case.
pub fn among(word: &str, list: &[&str]) -> bool {
    list.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// As [`among`], for a long list that is written as words with spaces between.
pub fn listed(word: &str, list: &str) -> bool {
    let Some(first) = word.bytes().next() else {
        return false;
    };
    let list = list.as_bytes();
    let is_at = |start: usize| {
        let end = start + word.len();
        (start == 0 || list.get(start - 1) == Some(&b' '))
            && list.get(end).is_none_or(|next| *next == b' ')
            && list
                .get(start..end)
                .is_some_and(|found| found.eq_ignore_ascii_case(word.as_bytes()))
    };
    memchr::memchr2_iter(first.to_ascii_lowercase(), first.to_ascii_uppercase(), list).any(is_at)
        && !word.contains(' ')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_split_into_words_in_every_style() {
        for name in [
            "maxHTTPPool",
            "MAX_HTTP_POOL",
            "--max-http-pool",
            "max.Http.pool",
        ] {
            assert_eq!(
                words(name).map(str::to_lowercase).collect::<Vec<_>>(),
                ["max", "http", "pool"],
                "{name}"
            );
        }
    }
}
