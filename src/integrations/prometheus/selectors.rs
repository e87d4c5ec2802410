//! Finds the selectors in a user's query, to learn how often its series are scraped.
//!
//! This is no parser. A selector that it misses or misreads only leaves the interval unknown.

/// More would make a long URL, and are nearly always of the same targets.
const MOST: usize = 4;

/// Those that take a range, since the others are then only joined to them. If none does, those that have braces.
pub fn of(query: &str) -> Vec<&str> {
    let (mut ranged, mut instant) = (Vec::new(), Vec::new());
    let mut rest = query;
    while !rest.is_empty() {
        let (token, after) = rest
            .split_at_checked(token_length(rest))
            .unwrap_or((rest, ""));
        rest = after;
        if !token.starts_with(|first| first == '{' || is_in_name(first)) {
            continue;
        }
        if rest.trim_start().starts_with('[') {
            add(&mut ranged, token);
        } else if token.ends_with('}') {
            add(&mut instant, token);
        }
    }
    if ranged.is_empty() { instant } else { ranged }
}

fn add<'a>(selectors: &mut Vec<&'a str>, selector: &'a str) {
    if selectors.len() < MOST && !selectors.contains(&selector) {
        selectors.push(selector);
    }
}

/// Of a name with its matchers, a string, a comment, or else one character.
fn token_length(text: &str) -> usize {
    let after_name = text.trim_start_matches(is_in_name);
    let rest = match after_name.trim_start().strip_prefix('{') {
        Some(matchers) if !text.starts_with(char::is_whitespace) => after_matchers(matchers),
        _ if after_name.len() < text.len() => after_name,
        _ => after_symbol(text),
    };
    text.len() - rest.len()
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | ':')
}

fn after_matchers(mut text: &str) -> &str {
    while !text.is_empty() {
        if let Some(rest) = text.strip_prefix('}') {
            return rest;
        }
        text = after_symbol(text);
    }
    text
}

/// Passes a string, a comment, or else one character.
fn after_symbol(text: &str) -> &str {
    let mut characters = text.chars();
    let (end, has_escapes) = match characters.next() {
        Some(quote @ ('"' | '\'')) => (quote, true),
        Some('`') => ('`', false),
        Some('#') => ('\n', false),
        _ => return characters.as_str(),
    };
    while let Some(character) = characters.next()
        && character != end
    {
        if has_escapes && character == '\\' {
            characters.next();
        }
    }
    characters.as_str()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selectors_are_found_and_strings_and_comments_are_not_taken_for_them() {
        for (query, selectors) in [
            (
                r#"sum(rate(a{b="c"}[$window])) / sum(rate(job:d [5m])) + rate(a{b="c"}[1m])"#,
                &[r#"a{b="c"}"#, "job:d"][..],
            ),
            (
                r#"rate(a {b=~"x{2}\"[y]", é='}'}[$window]) * on(pod) info{c="d"}"#,
                &[r#"a {b=~"x{2}\"[y]", é='}'}"#],
            ),
            (
                "max(depth{a=`\\`}) # or old{b=\"c\"}[1m]\n/ ( {__name__=\"size\"})",
                &["depth{a=`\\`}", r#"{__name__="size"}"#],
            ),
            (r#"label_replace(up, "a", "$1", "b", "c[0-9]{2}")"#, &[]),
            ("a[1m] b[1m] c[1m] d[1m] e[1m]", &["a", "b", "c", "d"]),
            (r#"broken{a="b"#, &[]),
        ] {
            assert_eq!(of(query), selectors, "{query}");
        }
    }
}
