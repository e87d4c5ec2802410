//! The words that make a name one of a setting, though a secret is mentioned in it or stands above it.

use crate::{words, words::listed};

/// Properties of a secret, or of how it is handled. None is the name of a person or a service that could own one.
const PROPERTIES: [&str; 6] = [
    // What it is called, and where it is.
    "name names username usernames namespace namespaces ref refs arn id ids file files filename path paths dir \
    directory folder location url urls uri uris endpoint endpoints host hosts hostname port ports addr address \
    domain domains region regions zone mount mountpoint header prefix prefixes suffix realm label labels annotation annotations \
    selector tag description title",
    // When.
    "ttl timeout expiry expiration expire expires lifetime lifespan validity age maxage interval duration period \
    schedule frequency retention leeway skew delay jitter backoff deadline timezone \
    seconds secs minutes mins hours days weeks months ms millis",
    // How much.
    "length len size count limit limits retries attempts rounds iterations rate ratio percent percentage threshold \
    burst strength complexity bits entropy concurrency",
    // Which way.
    "enabled disabled required optional type types kind mode method methods provider providers algorithm algorithms \
    alg algo ciphers policy version backend strategy encoder encoding encryption store plugin reset format scheme \
    protocol mechanism hasher samesite",
    // What it must look like.
    "pattern patterns regex regexp charset chars characters delimiter separator filter",
    // What it grants.
    "issuer issuers audience audiences scope scopes claim claims fields field attribute column",
];
/// Usually settings, but a secret may be named after one, as in `TOKEN_SYNC`.
const TOPICS: &str = "source sources engine profile role roles project tenant bucket environment \
    env stage context chain helper refresh reload renew rotate sync watch cleanup validation \
    verification check hashing cipher generator rules history lookup transport owner group \
    organization org subject alias table schema topic template message image repository cron rotation renewal window \
    grace min max minimum maximum capacity quota cost replicas driver class level second minute hour day time \
    partition kms fallback parallelism injection target command";
/// What a login has beside its password.
const PARTS_OF_LOGIN: &str = "user login account database server service";

/// Whether a name that ends in this word says something about a secret, and does not hold one.
pub fn is_property(word: &str) -> bool {
    PROPERTIES.iter().any(|list| listed(word, list))
}

/// Words are also run together, as in `sslmode`.
pub fn is_topic(word: &str) -> bool {
    let lower = word.to_ascii_lowercase();
    listed(word, TOPICS)
        || ["mode", "name", "type", "path", "url"]
            .iter()
            .any(|ending| lower.ends_with(ending))
}

pub fn is_part_of_login(word: &str) -> bool {
    listed(word, PARTS_OF_LOGIN)
}

pub fn last_word(name: &str) -> &str {
    words::words(name).last().unwrap_or_default()
}
