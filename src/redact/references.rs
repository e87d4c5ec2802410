//! Values that only stand for a secret: variables, placeholders and paths.

use super::{names, ordinary::is_plain, secrecy::Secrecy, separator::is_in_name, shapes};
use crate::{text::first_bytes, words::listed};

/// The end of a placeholder is looked for no further, so that the work stays in step with a text's length.
const LONGEST_PLACEHOLDER: usize = 80;
/// What is between these is a placeholder if it is made of plain words.
const BRACKETS: [(&str, &str); 10] = [
    ("${", "}"),
    ("$(", ")"),
    ("{{", "}}"),
    ("#{", "}"),
    ("%{", "}"),
    ("((", "))"),
    ("[[", "]]"),
    ("%env(", ")%"),
    ("{", "}"),
    ("<", ">"),
];
/// A password may begin and end with these, so what is between them must be spelt as a variable is.
const FENCES: [&str; 4] = ["%%", "%", "@", "__"];

/// Whether it holds nothing, or only says where a value is to be found.
pub fn is_reference(value: &str) -> bool {
    const NOTHING: &str =
        "true false yes no on off none null nil {} [] | |- > >- { [ redacted $1 $2 $3 %1$s %2$s";
    const LOOK_UPS: [&str; 9] = [
        "{{",
        "%(",
        "<%",
        "$__",
        "vault:",
        "ref+",
        "os.environ",
        "process.env",
        "ENV[",
    ];
    value.is_empty()
        || listed(value, NOTHING)
        || value.bytes().all(|byte| byte == b'*')
        || is_secrets_name_in_brackets(value)
        || LOOK_UPS.iter().any(|start| value.starts_with(start))
        || is_variable(value)
        || is_placeholder(value)
        || is_place(value)
}

/// As `[YOUR-PASSWORD]` or `<db2_password>`.
fn is_secrets_name_in_brackets(value: &str) -> bool {
    let inner = value
        .strip_prefix(['[', '<', '{'])
        .and_then(|rest| rest.strip_suffix([']', '>', '}']));
    inner.is_some_and(|name| {
        let is_one_case = !name.contains(char::is_lowercase) || !name.contains(char::is_uppercase);
        let is_spelt_out = name.contains(['_', '-']) || name.chars().all(char::is_alphabetic);
        is_one_case
            && is_spelt_out
            && name.chars().all(is_in_name)
            && names::of_name(name) == Secrecy::Certain
    })
}

/// In an address, the host follows the placeholder.
fn is_placeholder(value: &str) -> bool {
    // A dollar is doubled or escaped to keep it for a later reader.
    let unescaped = value
        .strip_prefix(['$', '\\'])
        .filter(|rest| rest.starts_with('$'));
    after_placeholder(unescaped.unwrap_or(value))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('@'))
}

/// What follows the placeholder with which the text starts, if it starts with one.
pub fn after_placeholder(text: &str) -> Option<&str> {
    if !text.starts_with(|c: char| c.is_ascii_punctuation()) {
        return None;
    }
    let between = |open: &str, close: &str| {
        let rest = text.strip_prefix(open)?;
        let end = first_bytes(rest, LONGEST_PLACEHOLDER).find(close)?;
        let (inner, after) = rest.split_at_checked(end)?;
        is_plain(inner).then_some((inner, after.strip_prefix(close)?))
    };
    let in_brackets = || {
        BRACKETS
            .iter()
            .find_map(|(open, close)| between(open, close))
    };
    let in_fences = || {
        let mut fenced = FENCES.iter().filter_map(|fence| between(fence, fence));
        fenced.find(|(inner, _)| is_spelt_as_variable(inner))
    };
    match in_brackets().or_else(in_fences) {
        Some((_, after)) => Some(after),
        None => text.strip_prefix('%')?.strip_prefix(['s', 'v', 'd']),
    }
}

/// As `PASSWORD` or `db.password`.
fn is_spelt_as_variable(name: &str) -> bool {
    name.len() >= 3
        && name.starts_with(char::is_alphabetic)
        && (name.contains(['.', '_']) || !name.contains(char::is_lowercase))
}

fn is_place(value: &str) -> bool {
    let Some(path) = ["/", "./", "../", "~/", "file:/", "classpath:"]
        .iter()
        .find_map(|start| value.strip_prefix(start))
    else {
        return value.contains("://") && is_plain(value);
    };
    is_plain(path) || is_below_known_directory(path)
}

/// Base64 may start with a slash too, but not with one of these directories.
fn is_below_known_directory(path: &str) -> bool {
    const DIRECTORIES: &str =
        "etc var run opt usr home srv mnt tmp app data config certs secrets vault";
    path.split_once('/').is_some_and(|(top, rest)| {
        listed(top, DIRECTORIES) && !rest.contains(' ') && !rest.split('/').any(shapes::is_token)
    })
}

/// As `$NAME`, `$(NAME)` or `${NAME}`, unless it has a default that may be the secret.
fn is_variable(value: &str) -> bool {
    let Some(name) = value.strip_prefix('$') else {
        return false;
    };
    if name.starts_with(['{', '(']) {
        return default_in(name).is_none_or(is_reference);
    }
    // A password may begin with a dollar too, and then mixes its letter cases and digits.
    let is_mixed = name.contains(char::is_lowercase)
        && name.contains(|c: char| c.is_uppercase() || c.is_ascii_digit());
    !is_mixed && name.starts_with(|c: char| c.is_alphabetic() || c == '_')
}

/// The default of a value that is one variable, or else the value.
pub fn or_default(value: &str) -> &str {
    let default = value.strip_prefix('$').and_then(default_in);
    default.map_or(value, |default| default.trim_matches(['"', '\'']))
}

/// The default in a shell's `{NAME:-default}` or Spring's `{NAME:default}`. `{env:NAME}` has none.
fn default_in(braced: &str) -> Option<&str> {
    let (name, rest) = braced.strip_prefix('{')?.split_once(':')?;
    let is_springs =
        (name.contains('.') || !name.contains(char::is_lowercase)) && !rest.starts_with('?');
    let default = match rest.strip_prefix(['-', '=']) {
        Some(default) => default,
        None if is_springs => rest,
        None => return None,
    };
    let default = default.trim_end_matches('}');
    // Defaults may nest without end, and one that is itself expanded is read where it stands.
    (!default.starts_with("${")).then_some(default)
}
