//! How a setting's name is spelt.

use std::fmt::Write;

/// Appends a key: `.plain`, or `["not.plain"]`.
pub fn push_key(path: &mut String, key: &str) {
    if key.is_empty()
        || key.contains(['.', '[', ']', '"', ':'])
        || key.contains(char::is_whitespace)
    {
        let _ = write!(path, "[{}]", serde_json::Value::from(key));
        return;
    }
    if !path.is_empty() && !path.ends_with(':') {
        path.push('.');
    }
    path.push_str(key);
}

/// Appends a list item, by its merge key or its position.
pub fn push_item(path: &mut String, item: impl std::fmt::Display) {
    let _ = write!(path, "[{item}]");
}

/// Whether `setting` is `parent` or lies below it.
pub fn is_within(setting: &str, parent: &str) -> bool {
    let Some(rest) = setting.strip_prefix(parent) else {
        return false;
    };
    // A ConfigMap key's own dots are no separators: `config.app` does not hold `config.app.yaml`.
    let ends_in_key = parent.starts_with("config.") && !parent.contains(':');
    rest.is_empty() || rest.starts_with(':') || (!ends_in_key && rest.starts_with(['.', '[']))
}

/// The last part of a setting's name that says what it is. `value` and list positions do not.
pub fn leaf(setting: &str) -> &str {
    let mut end = setting.len();
    for part in setting
        .as_bytes()
        .rsplit(|byte| matches!(byte, b'.' | b':' | b'[' | b']' | b'"'))
    {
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
        .flat_map(|mut rest| {
            std::iter::from_fn(move || {
                let bytes = rest.as_bytes();
                let starts_word = |&at: &usize| {
                    let lower = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_lowercase);
                    bytes.get(at).is_some_and(u8::is_ascii_uppercase)
                        && (lower(at - 1) || lower(at + 1))
                };
                let (word, tail) = rest
                    .split_at_checked((1..bytes.len()).find(starts_word).unwrap_or(bytes.len()))?;
                rest = tail;
                (!word.is_empty()).then_some(word)
            })
        })
}

/// Whether `word` is in `list`, in any letter case.
pub fn among(word: &str, list: &[&str]) -> bool {
    list.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}

/// As [`among`], for a long list that is written as words with spaces between.
pub fn listed(word: &str, list: &str) -> bool {
    let (Some(first), list) = (word.bytes().next(), list.as_bytes()) else {
        return false;
    };
    let is_at = |at: usize| {
        let end = at + word.len();
        (at == 0 || list.get(at - 1) == Some(&b' '))
            && list.get(end).is_none_or(|it| *it == b' ')
            && list
                .get(at..end)
                .is_some_and(|it| it.eq_ignore_ascii_case(word.as_bytes()))
    };
    memchr::memchr2_iter(first.to_ascii_lowercase(), first.to_ascii_uppercase(), list).any(is_at)
        && !word.contains(' ')
}

/// The outermost list in a file in which the setting is known only by its position.
pub fn positional_list(setting: &str) -> Option<&str> {
    let is_position = |rest: &str| {
        rest.split_once(']')
            .is_some_and(|(item, _)| item.len() < 8 && item.parse::<usize>().is_ok())
    };
    let lists = setting
        .match_indices('[')
        .filter(|_| setting.starts_with("config."));
    lists
        .filter_map(|(at, _)| setting.split_at_checked(at + 1))
        .find(|(_, rest)| is_position(rest))
        .map(|(list, _)| list)
}

/// Whether the program reads the setting, as opposed to Kubernetes.
pub fn is_told(setting: &str) -> bool {
    ["env.", "args", "command", "config."]
        .iter()
        .any(|start| setting.starts_with(start))
}

/// Whether the setting is one line of a file that has no keys.
pub fn is_line(setting: &str) -> bool {
    setting.starts_with("config.") && setting.contains(":line[")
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

    #[test]
    fn a_parent_holds_only_what_lies_below_it() {
        assert!(is_within("config.a.yaml:db.size", "config.a.yaml"));
        assert!(is_within("config.a.yaml:db[0].size", "config.a.yaml:db"));
        assert!(!is_within("config.a.yaml:dbName", "config.a.yaml:db"));
        assert!(!is_within("config.a.yaml:db", "config.a"));
    }
}
