//! What the values of ordinary settings look like.

use super::{amount, references, shapes};
use crate::{text::split_before, words::listed};

const CHOICES: &str = "basic bearer digest oidc oauth oauth2 ldap jwt token password vault redis memory file env \
    default disabled enabled required optional prod 0 -1 auto manual always never strict lax include omit \
    same-origin unlimited hourly daily weekly monthly yearly kubernetes iam irsa approle lru \
    saml mtls anonymous aws gcp azure local static \
    fail ignore deny warn debug info error bcrypt scrypt argon2 argon2id pbkdf2 sha256 sha512 @timestamp";

/// Whether it is made of words and numbers, as a name, a path or a choice is, and a password seldom is.
pub fn is_plain(value: &str) -> bool {
    let mut parts = value.split([' ', '.', '_', '-', '/', ':', ',', '#', '[', ']', '\'']);
    parts.all(is_word_or_number) && !shapes::is_random(value)
}

pub fn is_word_or_number(part: &str) -> bool {
    const WITH_DIGITS: &str = "sha1 sha256 sha384 sha512 md5 base64 oauth2 k8s utf8 argon2 argon2id http2 ed25519 \
        pbkdf2 aes128 aes256 rsa2048 rsa4096 pkcs8 pkcs11 pkcs12 ipv4 ipv6 auth0 saml2 fido2 i18n log4j e2e \
        v1alpha1 v1beta1";
    let letters = part.trim_matches(|c: char| c.is_ascii_digit());
    let is_shouted = letters.len() > 12 && !letters.contains(char::is_lowercase);
    let is_word = letters.len() == part.len() && !is_shouted;
    // A number may have a unit or a prefix, as `30ms` and `v2` do.
    let is_number = letters.len() <= 2 && part.len() <= 12;
    ((is_word || is_number) && letters.chars().all(char::is_alphabetic))
        || listed(part, WITH_DIGITS)
}

/// Whether a vague name, such as `CACHE_KEY`, is no reason to hide it.
pub fn is_ordinary(value: &str) -> bool {
    is_plain(value)
        || is_surely_setting(value)
        || is_time(value)
        || is_list_of_measures(value)
        || is_email(value)
        || is_plain_address(value)
        || is_plain_template(value)
        || (value.starts_with("[\"") && value.split('"').all(is_plain))
}

/// Whether nobody would take it for a token, whatever its name.
pub fn is_surely_setting(value: &str) -> bool {
    is_choice(value)
        || is_measure(value)
        || is_file_name(value)
        || is_host(value)
        || is_bare_address(value)
}

pub fn is_choice(value: &str) -> bool {
    listed(value, CHOICES)
}

fn is_measure(value: &str) -> bool {
    amount::is_short_amount(value)
        || amount::is_duration(value)
        || is_iso_duration(value)
        || is_rate(value)
        || is_schedule(value)
}

/// As `04:00+02:00`.
fn is_time(value: &str) -> bool {
    value.contains(':')
        && value
            .chars()
            .all(|c| c.is_ascii_digit() || ":+-.TZ–→".contains(c))
}

/// As `free=100/m,pro=1000/m`.
fn is_list_of_measures(value: &str) -> bool {
    value.contains([',', ';'])
        && value.split([',', ';']).all(|item| {
            let (name, measure) = item.split_once('=').unwrap_or(("", item));
            is_plain(name) && is_measure(measure.trim())
        })
}

/// As `P30D` or `PT1H30M`.
fn is_iso_duration(value: &str) -> bool {
    let Some(rest) = value.strip_prefix('P') else {
        return false;
    };
    let is_count = |count: &str| count.trim_start_matches('T').parse::<u16>().is_ok();
    let units = ['Y', 'M', 'W', 'D', 'H', 'S'];
    rest.ends_with(units) && rest.split_terminator(units).all(is_count)
}

/// As `100/min`, `5r/s`, `10 per 5m` or `500rps`.
fn is_rate(value: &str) -> bool {
    const PERIODS: &str = "s sec second m min minute h hr hour d day week month";
    let (count, rest) = split_before(value, |c| !c.is_ascii_digit() && c != '.');
    if count.is_empty() {
        return false;
    }
    let Some((counted, period)) = rest.split_once('/').or_else(|| rest.split_once(" per ")) else {
        return listed(rest, "rps rpm qps tps");
    };
    counted.trim().chars().all(char::is_alphabetic)
        && (listed(period.trim(), PERIODS) || amount::is_duration(period))
}

/// As cron writes one.
fn is_schedule(value: &str) -> bool {
    if let Some(named) = value.strip_prefix('@') {
        return listed(
            named,
            "hourly daily midnight weekly monthly yearly annually",
        ) || named
            .strip_prefix("every ")
            .is_some_and(amount::is_duration);
    }
    let is_field = |field: &str| {
        let mut parts = field.split(['*', '?', '/', ',', '-', '#']);
        parts.all(|part| part.len() <= 4 && is_word_or_number(part))
    };
    value.contains(['*', '?'])
        && (5..=7).contains(&value.split_whitespace().count())
        && value.split_whitespace().all(is_field)
}

fn is_file_name(value: &str) -> bool {
    const ENDINGS: &str =
        "json yaml yml toml ini conf properties xml txt pem crt key pub jks p12 pfx keytab";
    value
        .rsplit_once('.')
        .is_some_and(|(name, ending)| listed(ending, ENDINGS) && is_plain_template(name))
}

/// As `vault.internal` or `192.0.2.1:8200`.
fn is_host(value: &str) -> bool {
    let (host, port) = value.split_once(':').unwrap_or((value, ""));
    let Some((_, ending)) = host.rsplit_once('.') else {
        return false;
    };
    let has_port = port.parse::<u16>().is_ok() && listed(ending, "com net org io");
    let is_inside =
        listed(ending, "svc local internal") || host.parse::<std::net::Ipv4Addr>().is_ok();
    (has_port || is_inside) && is_plain(value)
}

pub fn is_email(value: &str) -> bool {
    let Some((user, host)) = value.split_once('@') else {
        return false;
    };
    let is_domain = host.rsplit_once('.').is_some_and(|(_, ending)| {
        ending.len() >= 2 && ending.bytes().all(|byte| byte.is_ascii_lowercase())
    });
    is_domain && !user.contains([':', '/']) && is_plain(user) && is_plain(host)
}

/// With no login and no path, an address has no room for a secret but its host, which may be a random name.
fn is_bare_address(value: &str) -> bool {
    value.split_once("://").is_some_and(|(scheme, host)| {
        let is_name = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || ".-:".contains(c);
        let host = host.trim_end_matches('/');
        listed(scheme, "http https")
            && host.chars().all(is_name)
            && host.split(['.', '-']).all(|part| part.len() < 16)
    })
}

/// A host's name may be anything, since it is no secret.
fn is_plain_address(value: &str) -> bool {
    let Some((scheme, rest)) = value.split_once("://") else {
        return false;
    };
    let (host, path) = split_before(rest, |c| matches!(c, '/' | '?'));
    is_plain(scheme) && !host.contains('@') && is_plain(path)
}

/// Plain but for placeholders and wildcards, as `cart:{user}:*` is. In a password, such signs stand within a word.
fn is_plain_template(value: &str) -> bool {
    let mut rest = value;
    loop {
        let (text, marked) = split_before(rest, |c| "${<%*".contains(c));
        if !is_plain(text) {
            return false;
        }
        if marked.is_empty() {
            return true;
        }
        rest = match after_mark(marked) {
            Some(after)
                if !text.ends_with(char::is_alphanumeric)
                    && !after.starts_with(char::is_alphanumeric) =>
            {
                after
            }
            _ => return false,
        };
    }
}

fn after_mark(text: &str) -> Option<&str> {
    let after_variable = || {
        let (name, after) = split_before(text.strip_prefix('$')?, |c| {
            !c.is_ascii_lowercase() && c != '_'
        });
        (!name.is_empty()).then_some(after)
    };
    references::after_placeholder(text)
        .or_else(|| text.strip_prefix('*'))
        .or_else(after_variable)
}
