//! What a value's own shape says.

use crate::{text::split_before, words::listed};

const TOKEN_PREFIXES: &str = "AKIA ASIA AIza ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- glrt- glsa_ xoxb- xoxp- xoxa- xapp- \
    sk- sk_live_ sk_test_ rk_live_ whsec_ gsk_ hf_ npm_ pypi- hvs. hvb. eyJ SG. dapi shpat_ dop_v1_ dckr_pat_ ya29. AGE-SECRET-KEY-";
const HASH_PREFIXES: [&str; 11] = [
    "$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$", "$argon2", "{SHA}", "{SSHA}",
];

/// Whether it holds nothing, or only says where a value is to be found.
pub fn is_reference(value: &str) -> bool {
    const NOTHING: &str = "true false yes no on off none null nil {} [] | |- > >- { [ redacted";
    const LOOK_UPS: [&str; 7] = [
        "{{",
        "%(",
        "<%",
        "vault:",
        "os.environ",
        "process.env",
        "ENV[",
    ];
    let is_place = value.starts_with('/') || value.starts_with("./") || value.contains("://");
    value.is_empty()
        || listed(value, NOTHING)
        || value.bytes().all(|byte| byte == b'*')
        || LOOK_UPS.iter().any(|start| value.starts_with(start))
        || is_variable(value)
        || (is_place && is_plain(value))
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

/// Whether it is made of words and numbers, as a name, a path or a choice is, and a password seldom is.
pub fn is_plain(value: &str) -> bool {
    let mut parts = value.split([' ', '.', '_', '-', '/', ':', ',', '#', '[', ']', '\'']);
    parts.all(is_word_or_number) && !is_random(value)
}

fn is_word_or_number(part: &str) -> bool {
    const WITH_DIGITS: &str =
        "sha1 sha256 sha512 md5 base64 oauth2 k8s utf8 argon2id http2 ed25519";
    let letters = part.trim_matches(|c: char| c.is_ascii_digit());
    let is_shouted = letters.len() > 12 && !letters.contains(char::is_lowercase);
    let is_word = letters.len() == part.len() && !is_shouted;
    // A number may have a unit or a prefix, as `30ms` and `v2` do.
    let is_number = letters.len() <= 2 && part.len() <= 12;
    ((is_word || is_number) && letters.chars().all(char::is_alphabetic))
        || listed(part, WITH_DIGITS)
}

pub fn is_password_hash(word: &str) -> bool {
    HASH_PREFIXES.iter().any(|prefix| word.starts_with(prefix)) && word.len() > 12
}

/// A token that some service issues, or text that only a generator would write.
pub fn is_token(word: &str) -> bool {
    if word.len() < 20 {
        return false;
    }
    let is_md5 = word.strip_prefix("md5").is_some_and(is_128_bit_hex);
    let is_issued = TOKEN_PREFIXES
        .split_ascii_whitespace()
        .any(|prefix| word.starts_with(prefix))
        && word.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
        && word
            .split(['-', '_', '.', '/'])
            .any(|part| part.len() >= 12);
    is_md5 || is_issued || word.split('.').any(is_random)
}

fn is_128_bit_hex(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Random text changes between small letters, capitals and digits far more often than any name does.
pub fn is_random(word: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_lowercase(), byte.is_ascii_uppercase());
    let bytes = word.as_bytes();
    let switches = bytes.array_windows().filter(|[first, second]| {
        first.is_ascii_alphanumeric()
            && second.is_ascii_alphanumeric()
            && class(first) != class(second)
            && !(first.is_ascii_uppercase() && second.is_ascii_lowercase())
    });
    bytes.len() >= 20
        && bytes.iter().any(u8::is_ascii_lowercase)
        && bytes.iter().any(u8::is_ascii_uppercase)
        && switches.count() * 4 >= bytes.len()
}

/// No token, hash or webhook's address is shorter, and a shorter password in an address has an `@` after it.
pub fn may_hold_secret(word: &str) -> bool {
    word.len() > 12 || word.contains('@')
}

/// The secret parts of one word of a line, by their shape alone.
pub fn secrets_in(word: &str) -> impl Iterator<Item = &str> {
    let pieces = word.split(|c: char| !c.is_ascii_alphanumeric() && !"_-+/.".contains(c));
    let tokens = pieces
        .filter(|piece| is_token(piece))
        .map(|token| token.trim_end_matches('.'));
    let hash = word
        .find(['$', '{'])
        .and_then(|at| word.get(at..))
        .filter(|rest| is_password_hash(rest));
    [
        password_in_address(word),
        secret_path(word),
        key_in_path(word),
        hash,
    ]
    .into_iter()
    .flatten()
    .chain(tokens)
}

/// `scheme://user:password@host`, `scheme://token@host`, or with no scheme as in a MySQL or Oracle address.
fn password_in_address(word: &str) -> Option<&str> {
    let (before, host) = word.rsplit_once('@')?;
    if host.starts_with("sha256:") || before.contains("mailto:") {
        return None;
    }
    let password = match before.split_once("://") {
        Some((_, user_info)) => password_in_user_info(user_info)?,
        None if before.contains("oracle:") => before.rsplit_once('/')?.1,
        None => after_user(before)?,
    };
    (!is_reference(password)).then_some(password)
}

fn password_in_user_info(user_info: &str) -> Option<&str> {
    match user_info.split_once(':') {
        // The address has reached its path, so the `@` is in that.
        Some((user, _)) if user.contains('/') => None,
        Some(_) => after_user(user_info),
        None => (user_info.len() >= 16 && !user_info.contains('/')).then_some(user_info),
    }
}

fn after_user(login: &str) -> Option<&str> {
    let (_, password) = login.split_once(':')?;
    (!is_port_and_more(password)).then_some(password)
}

/// As in `host:8080/a@b` or `host:9093,2@other`, where the `@` belongs to something else.
fn is_port_and_more(text: &str) -> bool {
    text.split_once(['/', ','])
        .is_some_and(|(port, _)| port.parse::<u16>().is_ok())
}

/// 128 bits in hexadecimal at the end of an address. A commit and a SHA-256 digest are longer.
fn key_in_path(word: &str) -> Option<&str> {
    let (address, _query) = split_before(word, |c| c == '?');
    let (before, last) = address.trim_end_matches('/').rsplit_once('/')?;
    (is_128_bit_hex(last) && before.contains("://")).then_some(last)
}

/// Whoever knows the address of such a webhook can use it.
fn secret_path(word: &str) -> Option<&str> {
    const STARTS: [&str; 4] = [
        "hooks.slack.com/",
        "/api/webhooks/",
        "webhook.office.com/",
        "api.telegram.org/",
    ];
    let start = STARTS.into_iter().find(|start| word.contains(start))?;
    let (_, path) = word.split_once(start)?;
    (!path.is_empty()).then_some(path)
}
