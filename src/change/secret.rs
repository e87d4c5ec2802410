//! Tells secrets from settings, by name and by shape. A false alarm costs one match; a miss leaks.

use super::path::{self, among};

/// What is stored in place of a secret.
pub const REDACTED: &str = "redacted";

const SECRET_WORDS: &[&str] = &[
    "pass",
    "pwd",
    "pw",
    "credential",
    "credentials",
    "creds",
    "authorization",
    "auth",
    "bearer",
    "cookie",
    "dsn",
    "salt",
    "pepper",
    "signature",
    "sig",
    "pin",
    "psk",
    "hmac",
    "jwt",
    "pat",
];
/// These also count at the end of a longer word: `PGPASSWORD`, `clientsecret`.
const SECRET_ENDINGS: &[&str] = &[
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "requirepass",
    "masterauth",
];
/// A name that ends so says something about a secret, and does not hold one.
const ABOUT_SECRETS: &[&str] = &[
    "name",
    "names",
    "namespace",
    "ref",
    "file",
    "path",
    "dir",
    "url",
    "uri",
    "endpoint",
    "host",
    "port",
    "ttl",
    "timeout",
    "expiry",
    "expiration",
    "lifetime",
    "age",
    "interval",
    "duration",
    "seconds",
    "minutes",
    "hours",
    "days",
    "ms",
    "length",
    "size",
    "count",
    "limit",
    "retries",
    "rounds",
    "enabled",
    "required",
    "type",
    "mode",
    "method",
    "provider",
    "issuer",
    "audience",
    "algorithm",
    "policy",
    "version",
    "domain",
    "backend",
    "strategy",
];
const PLAIN_KEYS: &[&str] =
    &["topology", "cache", "partition", "routing", "sort", "primary", "foreign", "public", "label", "idempotency"];
/// Everything under such a key in a file is secret.
const SECRET_GROUPS: &[&str] = &["secrets", "passwords", "credentials", "tokens", "keys", "apikeys", "api_keys"];
const TOKEN_PREFIXES: &[&str] = &[
    "AKIA",
    "ASIA",
    "AIza",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xapp-",
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "whsec_",
    "gsk_",
    "hf_",
    "npm_",
    "hvs.",
    "eyJ",
];
const SECRET_URLS: &[&str] = &["hooks.slack.com/", "/api/webhooks/", "webhook.office.com/"];

/// Whether a setting's value must not be stored.
pub fn is_secret(setting: &str, value: &str) -> bool {
    (could_be_one(value) && names_secret(setting)) || holds_secret(value)
}

fn could_be_one(value: &str) -> bool {
    let is_variable = |text: &str| {
        let name = text.strip_prefix('$').map(|name| name.trim_matches(['{', '}', '(', ')']));
        name.is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_'))
    };
    !value.is_empty() && !among(value, &["true", "false", "yes", "no", "on", "off", "{}", "[]"]) && !is_variable(value)
}

pub fn names_secret(setting: &str) -> bool {
    let leaf = path::leaf(setting);
    if path::words(leaf).last().is_some_and(|last| among(last, ABOUT_SECRETS)) {
        return false;
    }
    let (kind, name) = setting.split_once('.').unwrap_or_default();
    // Here the name is the user's own, and its dots may part words: `api.key`, `db.password.prod`.
    if matches!(kind, "env" | "args" | "config") {
        let mut parts = name.rsplit(['.', ':', '[', ']', '"']).filter(|part| !part.is_empty());
        return has_secret_word(leaf)
            || leaf.eq_ignore_ascii_case("key")
            || parts.any(|part| among(part, SECRET_GROUPS) || ends_secretly(part));
    }
    has_secret_word(leaf)
}

fn ends_secretly(word: &str) -> bool {
    let word = word.trim_end_matches(|c: char| c.is_ascii_digit()).as_bytes();
    SECRET_ENDINGS.iter().any(|ending| {
        word.len().checked_sub(ending.len()).is_some_and(|at| word[at..].eq_ignore_ascii_case(ending.as_bytes()))
    })
}

fn has_secret_word(name: &str) -> bool {
    let mut previous = None;
    path::words(name).any(|word| {
        let is_key = among(word, &["key", "keys"]) && previous.is_some_and(|kind| !among(kind, PLAIN_KEYS));
        previous = Some(word);
        is_key || among(word, SECRET_WORDS) || ends_secretly(word)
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
        || text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-+/.".contains(c)).any(is_token)
        || assigns_secret(text)
}

/// `scheme://user:password@host`, `scheme://token@host`, or `user:password@host` as in a MySQL address.
fn has_credentials(word: &str) -> bool {
    let Some((before, host)) = word.rsplit_once('@') else { return false };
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
    let is_issued = TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        && (has(u8::is_ascii_digit) || has(u8::is_ascii_uppercase));
    is_issued || word.split('.').any(is_random)
}

/// Random text changes between small letters, capitals and digits far more often than any name does.
fn is_random(word: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_lowercase(), byte.is_ascii_uppercase());
    let bytes = word.as_bytes();
    let switches = bytes.windows(2).filter(|pair| {
        pair.iter().all(u8::is_ascii_alphanumeric)
            && class(&pair[0]) != class(&pair[1])
            && !(pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase())
    });
    bytes.len() >= 20
        && bytes.iter().any(u8::is_ascii_lowercase)
        && bytes.iter().any(u8::is_ascii_uppercase)
        && switches.count() * 4 >= bytes.len()
}

/// `password=x`, `"token": "x"`, `--password x`, `<password>x`, `Bearer x`, `curl -u a:b`, `mysql -px`.
fn assigns_secret(text: &str) -> bool {
    const SEPARATORS: [char; 12] = [' ', '\t', '\n', '=', ':', ';', '&', '?', ',', '"', '\'', '>'];
    let has_mysql = text.contains("mysql") || text.contains("mariadb");
    let mut name = "";
    let mut assigned = false;
    let mut position = 0;
    for piece in text.split_inclusive(SEPARATORS) {
        let word = piece.trim_end_matches(SEPARATORS);
        if !word.is_empty() {
            // In a sentence, a bare word before a space introduces nothing. First on a line it is a directive.
            let introduces = assigned || position == 1 || name.starts_with('-') || among(name, &["bearer", "password"]);
            let is_login = matches!(name, "-u" | "--user") && piece.ends_with(':');
            let is_name = !name.contains('/') && !word.starts_with("//");
            if is_login
                || (has_mysql && word.len() > 2 && word.starts_with("-p") && could_be_one(&word[2..]))
                || (introduces && is_name && !word.starts_with("--") && could_be_one(word) && names_secret(name))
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

/// Prose, such as a message or a description, with each line that holds a secret taken out.
pub fn scrub(text: &str) -> String {
    if text.contains("PRIVATE KEY") {
        return REDACTED.into();
    }
    // The padding keeps a sentence's first word from reading as a directive: "Token refresh is slow".
    let lines = text.lines().map(|line| if holds_secret(&format!("~ ~ {line}")) { REDACTED } else { line });
    lines.collect::<Vec<_>>().join("\n")
}

/// A parser's message without the input that it quotes, which may be anything.
pub fn without_quoted(message: &str) -> String {
    let quoted = message.find('"').zip(message.rfind('"')).or_else(|| {
        let start =
            ["integer `", "point `", "variant `"].iter().find_map(|lead| Some(message.find(lead)? + lead.len()))?;
        Some((start - 1, start + message[start..].find('`')?))
    });
    scrub(
        &quoted.map_or_else(
            || message.into(),
            |(first, last)| format!("{}(…){}", &message[..first], &message[last + 1..]),
        ),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_found_by_name_shape_or_place() {
        for (setting, value) in [
            ("env.PGPASSWORD", "12345"),
            ("env.STRIPE_KEY", "abc"),
            ("args.--api-token", "abc"),
            ("config.a.yaml:db.password", "abc"),
            ("config.a.properties:[\"api.key\"]", "abc"),
            ("config.a.yaml:secrets.db", "abc"),
            ("livenessProbe.httpGet.httpHeaders[Authorization].value", "Basic abc"),
            ("env.DATABASE_URL", "postgres://app:hunter2@db/app"),
            ("env.DATABASE", "app:hunter2@tcp(db:3306)/app"),
            ("env.DATABASE", "Server=db;User Id=app;Password=hunter2;"),
            ("env.CALLBACK", "https://example.com/hook?token=abc"),
            ("env.ANYTHING", concat!("ghp", "_0123456789abcdefghijABCDEFGHIJ012345")),
            ("env.ANYTHING", "q7Zx2LmV9pRt4KwY8bNc3JhD"),
            ("args.0", "curl -u app:hunter2 https://example.com"),
            ("args.0", "mysql -h db -phunter2"),
            ("config.redis.conf:line[0]", "requirepass hunter2"),
            ("config.a.xml:line[0]", "<password>hunter2</password>"),
        ] {
            assert!(is_secret(setting, value), "{setting}={value}");
        }
    }

    #[test]
    fn settings_about_secrets_are_not_secret() {
        for (setting, value) in [
            ("env.TOKEN_TTL", "30m"),
            ("env.MAX_TOKENS", "4096"),
            ("env.PASSWORD_FILE", "/run/secrets/db"),
            ("env.AUTH_ENABLED", "true"),
            ("env.DB_PASSWORD", "$(FROM_SECRET)"),
            ("env.CACHE_KEY", "v2"),
            ("env.AUTH_URL", "https://auth.example.com:8443/token"),
            ("env.FACTORY", "org.example.AbstractSingletonProxyFactoryBean"),
            ("env.COMMIT", "3f2a9c1e5b7d4086a1c3e5f7092b4d6f8a0c2e4f"),
            ("env.SIDECAR", "registry.example/app:1@sha256:3f2a9c1e5b7d4086"),
            ("volumes[tls].secret.secretName", "tls"),
        ] {
            assert!(!is_secret(setting, value), "{setting}={value}");
        }
    }

    #[test]
    fn prose_loses_only_its_secret_lines() {
        assert_eq!(scrub("Token refresh is slow.\nUse redis://:hunter2@cache"), "Token refresh is slow.\nredacted");
    }
}
