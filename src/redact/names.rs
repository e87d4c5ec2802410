//! What a name says of its value. The noun at its end decides: `DB_PASSWORD` is one, and `PASSWORD_TTL` is about one.

use super::{amount, shapes};
use crate::{words, words::listed};

/// From least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    Nothing,
    /// As `CACHE_KEY` or `AUTH`: a secret, unless the value is made of plain words and numbers.
    Possible,
    /// As `API_KEY` or `TOKEN`: a secret, unless the value is a small number or a well-known choice.
    Likely,
    /// As `PASSWORD`: a secret, unless the value only says where to find one.
    Certain,
}

/// These also count at the end of a longer word: `PGPASSWORD`, `clientsecret`.
const CERTAIN: &str =
    "password passwords passwd passphrase secret pwd pw pin mnemonic requirepass masterauth";
const LIKELY: &str = "token tokens secrets credential credentials creds apikey apikeys accesskey secretkey privatekey \
    masterkey authkey authorization salt pepper psk passcode hmac community";
const POSSIBLE: &str = "key keys auth cookie bearer jwt pat signature sig seed otp headers";
/// A key of these kinds unlocks something.
const UNLOCKING: &str = "api access secret private master auth encryption signing license account shared preshared \
    session unseal client app service subscription write sec";
/// A `pass` after one of these is a verb, or a round of work.
const PASSING: &str = "proxy fastcgi uwsgi scgi grpc memcached by com first second single multi two one low high band";
/// These follow the noun, and leave it what it is.
const QUALIFIERS: &str = "old new current previous prod production staging dev test primary secondary base base64 b64 \
    data hash hex sha256 plain value string info user";
/// A name that ends so says something about a secret, and does not hold one.
const ABOUT: &str = "name names username namespace ref arn id file path dir location url uri endpoint host port ttl \
    timeout expiry expiration expire lifetime age interval duration seconds minutes hours days ms length size count \
    limit retries rounds enabled required type mode method provider issuer audience algorithm policy version domain \
    backend strategy header prefix encoder encryption store plugin fields reset rate";

/// `setting` is spelt as in a record, or is any name from a line of text.
pub fn claim(setting: &str) -> Claim {
    let (kind, name) = setting.split_once('.').unwrap_or_default();
    // Here the name is the user's own, and its dots may part words: `api.key`, `db.password.prod`.
    if !matches!(kind, "env" | "args" | "config") {
        return of_name(words::leaf(setting));
    }
    let (file, name) = name.split_once(':').unwrap_or(("", name));
    let mut parts = name
        .rsplit(['.', '[', ']', '"'])
        .filter(|part| !part.is_empty() && *part != "value");
    let leaf = parts.next().unwrap_or(name);
    let mut is_grouped = || !is_about(leaf) && (parts.any(is_group) || is_file_of_secrets(file));
    match of_name(name) {
        own if own < Claim::Likely && is_grouped() => Claim::Likely,
        own => own,
    }
}

/// Everything under such a key in a file is secret.
pub fn is_group(name: &str) -> bool {
    const GROUPS: &[&str] = &[
        "secrets",
        "passwords",
        "credentials",
        "tokens",
        "apikeys",
        "api_keys",
        "api-keys",
        "stringData",
        "secureJsonData",
    ];
    words::among(name, GROUPS)
}

/// As `secrets.yaml`, or the lists of users and passwords that Java servers read.
fn is_file_of_secrets(file: &str) -> bool {
    file.split('.').any(is_group)
        || file.ends_with("realm.properties")
        || file.ends_with("users.properties")
}

pub fn is_about(name: &str) -> bool {
    words::words(name)
        .last()
        .is_some_and(|last| listed(last, ABOUT))
}

pub fn of_name(name: &str) -> Claim {
    if !may_name_secret(name) {
        return Claim::Nothing;
    }
    let mut words: Vec<&str> = words::words(name)
        .map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()))
        .collect();
    let is_qualifier = |word: &str| {
        word.is_empty() || listed(word, QUALIFIERS) || word.eq_ignore_ascii_case("sha")
    };
    while words.pop_if(|word| is_qualifier(word)).is_some() {}
    let Some((head, earlier)) = words.split_last() else {
        return Claim::Nothing;
    };
    let strongest_earlier = || {
        let before_each = std::iter::once(None).chain(earlier.iter().copied().map(Some));
        earlier
            .iter()
            .zip(before_each)
            .map(|(word, before)| of_noun(word, before))
            .max()
    };
    match of_noun(head, earlier.last().copied()) {
        _ if words.iter().any(|word| listed(word, "existing")) => Claim::Nothing,
        // As in `TOKEN_GITLAB`, where the noun comes first.
        Claim::Nothing if !listed(head, ABOUT) => match strongest_earlier() {
            Some(Claim::Certain) if earlier.len() == 1 && name.starts_with(char::is_uppercase) => {
                Claim::Likely
            }
            Some(Claim::Likely | Claim::Certain) => Claim::Possible,
            _ => Claim::Nothing,
        },
        claim => claim,
    }
}

/// Nearly every name fails this, which is far quicker than taking it apart.
fn may_name_secret(name: &str) -> bool {
    name.as_bytes().array_windows().any(|[first, second]| {
        let pair = [first.to_ascii_lowercase(), second.to_ascii_lowercase()];
        matches!(
            &pair,
            b"pa"
                | b"pw"
                | b"cr"
                | b"ke"
                | b"au"
                | b"lt"
                | b"pp"
                | b"sk"
                | b"pi"
                | b"hm"
                | b"mn"
                | b"mm"
                | b"ki"
                | b"jw"
                | b"ig"
                | b"ee"
                | b"be"
                | b"ot"
                | b"rs"
        )
    })
}

fn of_noun(word: &str, before: Option<&str>) -> Claim {
    let stem = |ending: &str| {
        let (stem, end) = word.split_at_checked(word.len().checked_sub(ending.len())?)?;
        end.eq_ignore_ascii_case(ending).then_some(stem)
    };
    let ends_in = |list: &str| {
        list.split_ascii_whitespace()
            .any(|it| stem(it).is_some_and(|stem| stem.is_empty() || it.len() > 4))
    };
    let is_after = |list| before.is_some_and(|before| listed(before, list));
    match stem("pass") {
        Some(stem) if listed(stem, PASSING) || (stem.is_empty() && is_after(PASSING)) => {
            Claim::Nothing
        }
        Some("") if before.is_none() => Claim::Likely,
        Some(_) => Claim::Certain,
        None if ends_in(CERTAIN) || stem("pw").or(stem("pwd")).is_some() => Claim::Certain,
        None if ends_in(LIKELY) || (listed(word, "key keys") && is_after(UNLOCKING)) => {
            Claim::Likely
        }
        None if listed(word, "auth") && is_after("basic") => Claim::Likely,
        None if listed(word, POSSIBLE) => Claim::Possible,
        None => Claim::Nothing,
    }
}

impl Claim {
    /// Whether a value under such a name is a secret.
    pub fn covers(self, value: &str) -> bool {
        const CHOICES: &str = "basic bearer digest oidc oauth oauth2 ldap jwt token password vault redis memory file env \
            default disabled enabled required optional prod";
        match self {
            Self::Nothing => false,
            _ if shapes::is_reference(value) => false,
            Self::Possible => !shapes::is_plain(value),
            Self::Likely => !listed(value, CHOICES) && !amount::is_short_amount(value),
            Self::Certain => true,
        }
    }
}
