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
    fn a_parent_holds_only_what_lies_below_it() {
        assert!(is_within("config.a.yaml:db.size", "config.a.yaml"));
        assert!(is_within("config.a.yaml:db[0].size", "config.a.yaml:db"));
        assert!(!is_within("config.a.yaml:dbName", "config.a.yaml:db"));
        assert!(!is_within("config.a.yaml:db", "config.a"));
    }
}
