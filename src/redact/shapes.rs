//! What a value's own shape says.

use super::{links::Link, logins, ordinary, references};

const TOKEN_PREFIXES: &str = "AKIA ASIA AIza ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- glrt- glsa_ xoxb- xoxp- xoxa- xapp- \
    sk- sk_live_ sk_test_ rk_live_ whsec_ gsk_ hf_ npm_ pypi- hvs. hvb. eyJ SG. dapi shpat_ dop_v1_ dckr_pat_ ya29. AGE-SECRET-KEY-";
const HASH_PREFIXES: [&str; 11] = [
    "$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$", "$argon2", "{SHA}", "{SSHA}",
];

fn is_password_hash(word: &str) -> bool {
    HASH_PREFIXES.iter().any(|prefix| word.starts_with(prefix)) && word.len() > 12
}

/// A token that some service issues, or text that only a generator would write.
pub fn is_token(word: &str) -> bool {
    if word.len() < 20 {
        return false;
    }
    let is_md5 = word.strip_prefix("md5").is_some_and(is_128_bit_hex);
    is_md5 || is_issued(word) || (word.split('.').any(is_random) && !only_seems_random(word))
}

/// As a path with a commit in it does, or Java's `PBKDF2WithHmacSHA256`.
fn only_seems_random(word: &str) -> bool {
    let has_digest = word
        .split(['/', '-', '.'])
        .any(|part| part.len() >= 7 && is_hex(part));
    (word.contains('/') && has_digest && word.split('/').all(is_slug))
        || word.contains("WithHmacSHA")
}

pub fn is_issued(word: &str) -> bool {
    word.len() >= 20
        && TOKEN_PREFIXES
            .split_ascii_whitespace()
            .any(|prefix| word.starts_with(prefix))
        && word.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
        && word
            .split(['-', '_', '.', '/'])
            .any(|part| part.len() >= 12)
}

pub fn is_128_bit_hex(text: &str) -> bool {
    text.len() == 32 && is_hex(text)
}

pub fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Words, numbers and digests in a row, as in `Cart-outage-584c57a0`.
pub fn is_slug(text: &str) -> bool {
    text.split(['-', '_', '.']).all(|part| {
        is_hex(part) || (ordinary::is_word_or_number(part) && (part.len() < 8 || !is_jumbled(part)))
    })
}

pub fn is_random(word: &str) -> bool {
    word.len() >= 20 && is_jumbled(word)
}

/// Random text changes between small letters, capitals and digits far more often than any name does.
pub fn is_jumbled(word: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_lowercase(), byte.is_ascii_uppercase());
    let bytes = word.as_bytes();
    let switches = bytes.array_windows().filter(|[first, second]| {
        first.is_ascii_alphanumeric()
            && second.is_ascii_alphanumeric()
            && class(first) != class(second)
            && !(first.is_ascii_uppercase() && second.is_ascii_lowercase())
    });
    bytes.iter().any(u8::is_ascii_lowercase)
        && bytes.iter().any(u8::is_ascii_uppercase)
        && switches.count() * 4 >= bytes.len()
}

/// Letters with digits or signs among them, as in most passwords and few words of a sentence.
pub fn is_like_password(word: &str) -> bool {
    let bare = word.trim_matches(['*', '_', '“', '”', '‘', '’', '…', '@']);
    let mut words = bare.split(['’', '—', '–']);
    word.len() >= 6 && word.contains(char::is_alphanumeric) && !words.all(ordinary::is_ordinary)
}

/// No token, hash or webhook's address is shorter, and a shorter password in an address has an `@` after it.
pub fn may_hold_secret(word: &str) -> bool {
    word.len() > 12 || word.contains('@')
}

/// The secret parts of one word of a line, by their shape alone.
pub fn secrets_in(word: &str) -> Vec<&str> {
    let hash = word
        .find(['$', '{'])
        .and_then(|at| word.get(at..))
        .filter(|rest| is_password_hash(rest));
    let mut found = Vec::from_iter(hash);
    found.extend(logins::passwords_in(word));
    found.extend(webhook_path(word));
    let mut rest = word;
    while let Some(link) = Link::first_in(rest) {
        found.extend(tokens_in(link.before_path));
        found.extend(link.secrets_in_path());
        rest = link.after_path;
    }
    found.extend(tokens_in(rest));
    found
}

pub fn tokens_in(text: &str) -> impl Iterator<Item = &str> {
    pieces_of(text)
        .filter(|piece| is_token(piece))
        .map(|token| token.trim_end_matches('.'))
}

/// The runs of those characters that tokens are made of.
pub fn pieces_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-+/.".contains(c))
}

/// Whoever knows the address of such a webhook can use it.
fn webhook_path(word: &str) -> Option<&str> {
    const STARTS: [&str; 4] = [
        "hooks.slack.com/",
        "/api/webhooks/",
        "webhook.office.com/",
        "api.telegram.org/",
    ];
    let start = STARTS.into_iter().find(|start| word.contains(start))?;
    let (_, path) = word.split_once(start)?;
    let is_filled_in = !path
        .split('/')
        .all(|part| part == "services" || references::is_reference(part));
    is_filled_in.then_some(path)
}
