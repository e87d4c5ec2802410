//! A user and a password written as one word: in an address, or as a pair under a name such as `DB_LOGIN`.

use super::{
    ordinary::{self, is_plain},
    references::is_reference,
    shapes,
};
use crate::{
    text::{first_bytes, split_before},
    words::listed,
};

/// Before a colon, these say what kind of thing follows, and are no users.
const KINDS: &str =
    "mailto sip sips xmpp acct npm serviceaccount group system arn urn file env unix classpath";

/// Only the start of a list is read, so that the work stays in step with a line's length.
const LONGEST_LIST: usize = 256;
const MOST_PAIRS: usize = 4;

/// A list of addresses is also read one by one, since the first may have only a placeholder.
pub fn passwords_in(word: &str) -> impl Iterator<Item = &str> {
    let later = word.split(',').skip(1).filter(|part| part.contains("://"));
    std::iter::once(word)
        .chain(later)
        .filter_map(password_in_address)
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
        None => in_oracle_login(before, host).or_else(|| after_user(before))?,
    };
    (!is_reference(password)).then_some(password)
}

fn password_in_user_info(user_info: &str) -> Option<&str> {
    match split_login(user_info) {
        // The address has reached its path, so the `@` is in that.
        Some((user, _)) if user.contains('/') => None,
        Some(_) => after_user(user_info),
        None => (user_info.len() >= 16 && !user_info.contains('/')).then_some(user_info),
    }
}

fn after_user(login: &str) -> Option<&str> {
    let (user, password) = split_login(login)?;
    let is_kind = listed(user, KINDS) && user != "system" && is_plain(password);
    (!is_kind && !is_port_and_more(password)).then_some(password)
}

/// At the first colon that is not a variable's own, as that in `${USER:-app}` is.
fn split_login(login: &str) -> Option<(&str, &str)> {
    let (user, rest) = login.split_once(':')?;
    let is_in_variable = user
        .rsplit_once("${")
        .is_some_and(|(_, name)| !name.contains('}'));
    if !is_in_variable {
        return Some((user, rest));
    }
    match rest.split_once("}:") {
        Some((default, password)) if !default.contains(':') => Some((user, password)),
        _ => rest.split_once(':'),
    }
}

/// As in `host:8080/a@b` or `host:9093,2@other`, where the `@` belongs to something else.
fn is_port_and_more(text: &str) -> bool {
    text.split_once(['/', ','])
        .is_some_and(|(port, _)| port.parse::<u16>().is_ok())
}

/// `user/password@host`. A package's `owner/name@version` and Kerberos's `service/host@REALM` look much the same.
fn in_oracle_login<'a>(login: &'a str, host: &str) -> Option<&'a str> {
    let (before, password) = login.split_once('/')?;
    let user = before.rsplit(['=', '"', '\'', '>']).next()?;
    let is_user = user
        .chars()
        .all(|c| c.is_alphanumeric() || "_-#${}()".contains(c));
    if user.is_empty() || !is_user {
        return None;
    }
    let (name, rest) = split_before(host, |c| matches!(c, ':' | '/'));
    let has_port = rest.strip_prefix(':').is_some_and(starts_with_port);
    let has_service = name.contains('.') && rest.starts_with('/') && !is_version(name);
    let is_database = has_port || has_service || listed(name, "localhost orcl xe");
    if is_database || host.starts_with("//") || host.starts_with('(') {
        return Some(password);
    }
    let is_realm = name.contains('.')
        && name.contains(char::is_uppercase)
        && !name.contains(char::is_lowercase);
    let is_odd = !password.contains('/') && !is_plain(password);
    (is_odd && !is_realm && !is_version(name)).then_some(password)
}

fn is_version(text: &str) -> bool {
    let is_numbered = text
        .trim_start_matches(['v', '^', '~'])
        .starts_with(|c: char| c.is_ascii_digit());
    (is_numbered && text.parse::<std::net::Ipv4Addr>().is_err())
        || (text.len() >= 7 && shapes::is_hex(text))
        || listed(
            text,
            "latest main master stable next develop head refs release",
        )
}

fn starts_with_port(text: &str) -> bool {
    let (digits, rest) = split_before(text, |c| !c.is_ascii_digit());
    digits.parse::<u16>().is_ok() && !rest.starts_with(char::is_alphabetic)
}

/// Whether it is `user:password` or `user/password`, or a list with one in it.
pub fn has_pair(value: &str) -> bool {
    passwords_after(':', value).next().is_some()
        || passwords_after('/', value).any(shapes::is_like_password)
}

/// As [`has_pair`], where `user:group` and `domain/user` are likelier.
pub fn has_odd_pair(value: &str) -> bool {
    let is_mixed = |password: &str| {
        password.contains(char::is_uppercase)
            && password.contains(char::is_lowercase)
            && shapes::is_like_password(password)
    };
    passwords_after(':', value).any(|password| !ordinary::is_ordinary(password))
        || passwords_after('/', value).any(is_mixed)
}

fn passwords_after(separator: char, value: &str) -> impl Iterator<Item = &str> {
    first_bytes(value, LONGEST_LIST)
        .split([',', ';', ' '])
        .take(MOST_PAIRS)
        .filter_map(move |pair| {
            let mut fields = pair.trim_matches(['[', ']']).split(separator);
            let (user, password) = (fields.next()?, fields.next()?);
            let is_kind = listed(user, KINDS) && is_plain(password);
            let is_user = !user.is_empty() && !user.contains(['/', ':', '{']) && !is_kind;
            // In `$PASSWORD@host:port`, the pair is a host and its port.
            let is_host = user.contains('@') && is_reference(user);
            let is_setting = is_host
                || password.starts_with('/')
                || password.parse::<u16>().is_ok()
                || is_port_and_more(password)
                || (ordinary::is_choice(user) && user != "default" && is_plain(password));
            (is_user && !is_setting && !is_reference(password)).then_some(password)
        })
}
