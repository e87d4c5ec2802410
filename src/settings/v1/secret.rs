//! What the first release took for a secret.

use crate::{
    redact::is_random,
    words,
    words::{among, listed},
};

const SECRET_WORDS: &str = "pass pwd pw credential credentials creds authorization auth bearer cookie dsn salt \
    pepper signature sig pin psk hmac jwt pat";
/// These also count at the end of a longer word: `PGPASSWORD`, `clientsecret`.
const SECRET_ENDINGS: &str = "password passwd passphrase secret token apikey accesskey secretkey privatekey \
    requirepass masterauth";
/// A name that ends so says something about a secret, and does not hold one.
const ABOUT_SECRETS: &str = "name names namespace ref file path dir url uri endpoint host port ttl timeout expiry \
    expiration lifetime age interval duration seconds minutes hours days ms length size count limit retries \
    rounds enabled required type mode method provider issuer audience algorithm policy version domain backend \
    strategy";
const PLAIN_KEYS: &[&str] = &[
    "topology",
    "cache",
    "partition",
    "routing",
    "sort",
    "primary",
    "foreign",
    "public",
    "label",
    "idempotency",
];
/// Everything under such a key in a file is secret.
const SECRET_GROUPS: &[&str] = &[
    "secrets",
    "passwords",
    "credentials",
    "tokens",
    "keys",
    "apikeys",
    "api_keys",
];
const TOKEN_PREFIXES: &str = "AKIA ASIA AIza ghp_ gho_ ghs_ ghu_ github_pat_ glpat- xoxb- xoxp- xapp- sk- sk_live_ \
    sk_test_ rk_live_ whsec_ gsk_ hf_ npm_ hvs. eyJ";
const SECRET_URLS: &[&str] = &["hooks.slack.com/", "/api/webhooks/", "webhook.office.com/"];

/// Whether a setting's value must not be stored.
pub fn is_secret(setting: &str, value: &str) -> bool {
    (could_be_one(value) && names_secret(setting)) || holds_secret(value)
}

fn could_be_one(value: &str) -> bool {
    let is_variable = |text: &str| {
        let name = text
            .strip_prefix('$')
            .map(|name| name.trim_matches(['{', '}', '(', ')']));
        name.is_some_and(|name| {
            name.bytes()
                .all(|byte| byte.is_ascii_uppercase() || byte == b'_')
        })
    };
    !value.is_empty()
        && !among(
            value,
            &["true", "false", "yes", "no", "on", "off", "{}", "[]"],
        )
        && !is_variable(value)
}

pub fn names_secret(setting: &str) -> bool {
    let leaf = words::leaf(setting);
    if words::words(leaf)
        .last()
        .is_some_and(|last| listed(last, ABOUT_SECRETS))
    {
        return false;
    }
    let (kind, name) = setting.split_once('.').unwrap_or_default();
    // Here the name is the user's own, and its dots may part words: `api.key`, `db.password.prod`.
    if matches!(kind, "env" | "args" | "config") {
        let mut parts = name
            .rsplit(['.', ':', '[', ']', '"'])
            .filter(|part| !part.is_empty());
        return has_secret_word(leaf)
            || leaf.eq_ignore_ascii_case("key")
            || parts.any(|part| among(part, SECRET_GROUPS) || ends_secretly(part));
    }
    has_secret_word(leaf)
}

fn ends_secretly(word: &str) -> bool {
    let word = word
        .trim_end_matches(|c: char| c.is_ascii_digit())
        .as_bytes();
    SECRET_ENDINGS.split(' ').any(|ending| {
        let end = word
            .len()
            .checked_sub(ending.len())
            .and_then(|at| word.get(at..));
        end.is_some_and(|end| end.eq_ignore_ascii_case(ending.as_bytes()))
    })
}

fn has_secret_word(name: &str) -> bool {
    let mut previous = None;
    words::words(name).any(|word| {
        let is_key =
            among(word, &["key", "keys"]) && previous.is_some_and(|kind| !among(kind, PLAIN_KEYS));
        previous = Some(word);
        is_key || listed(word, SECRET_WORDS) || ends_secretly(word)
    })
}

/// Whether free text, such as a script, a URL or a line of a file, has a secret anywhere in it.
pub fn holds_secret(text: &str) -> bool {
    if text.len() < 6 {
        return false;
    }
    text.contains("PRIVATE KEY")
        || SECRET_URLS.iter().any(|url| text.contains(url))
        || text.split_whitespace().any(has_credentials)
        || text
            .split(|c: char| !c.is_ascii_alphanumeric() && !"_-+/.".contains(c))
            .any(is_token)
        || assigns_secret(text)
}

/// `scheme://user:password@host`, `scheme://token@host`, or `user:password@host` as in a MySQL address.
fn has_credentials(word: &str) -> bool {
    let Some((before, host)) = word.rsplit_once('@') else {
        return false;
    };
    match before.split_once("://") {
        _ if host.starts_with("sha256:") => false,
        Some((_, user)) => user.contains(':') || (!user.contains('/') && user.len() >= 16),
        None => before.contains(':') && !before.starts_with("mailto:"),
    }
}

fn is_token(word: &str) -> bool {
    if word.len() < 20 {
        return false;
    }
    let has = |test: fn(&u8) -> bool| word.as_bytes().iter().any(test);
    let is_issued = TOKEN_PREFIXES
        .split(' ')
        .any(|prefix| word.starts_with(prefix))
        && (has(u8::is_ascii_digit) || has(u8::is_ascii_uppercase));
    is_issued || word.split('.').any(is_random)
}

/// `password=x`, `"token": "x"`, `--password x`, `<password>x`, `Bearer x`, `curl -u a:b`, `mysql -px`.
fn assigns_secret(text: &str) -> bool {
    const SEPARATORS: [char; 12] = [
        ' ', '\t', '\n', '=', ':', ';', '&', '?', ',', '"', '\'', '>',
    ];
    let has_mysql = text.contains("mysql") || text.contains("mariadb");
    let mut name = "";
    let mut assigned = false;
    let mut position = 0;
    for piece in text.split_inclusive(SEPARATORS) {
        let word = piece.trim_end_matches(SEPARATORS);
        if !word.is_empty() {
            // In a sentence, a bare word before a space introduces nothing. First on a line it is a directive.
            let introduces = assigned
                || position == 1
                || name.starts_with('-')
                || among(name, &["bearer", "password"]);
            let is_login = matches!(name, "-u" | "--user") && piece.ends_with(':');
            let is_name = !name.contains('/') && !word.starts_with("//");
            if is_login
                || (has_mysql && word.strip_prefix("-p").is_some_and(could_be_one))
                || (introduces
                    && is_name
                    && !word.starts_with("--")
                    && could_be_one(word)
                    && names_secret(name))
            {
                return true;
            }
            (name, assigned, position) = (word, false, position + 1);
        }
        assigned |= piece.ends_with(['=', ':', '>']);
        if piece.ends_with('\n') {
            (name, position) = ("", 0);
        }
    }
    false
}
