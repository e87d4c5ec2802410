//! What a name says of its value. The noun at its end decides: `DB_PASSWORD` is one, and `PASSWORD_TTL` is about one.

use super::{amount, shapes};
use crate::{words, words::listed};

/// How strongly a name says that its value is secret, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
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
    data hash hex sha plain value string info user";
/// A name that ends so says something about a secret, and does not hold one.
const ABOUT: &str = "name names username namespace ref arn id file path dir location url uri endpoint host port ttl \
    timeout expiry expiration expire lifetime age interval duration seconds minutes hours days ms length size count \
    limit retries rounds enabled required type mode method provider issuer audience algorithm policy version domain \
    backend strategy header prefix encoder encryption store plugin fields reset rate";

/// `setting` is spelt as in a record, or is any name from a line of text.
pub fn of_setting(setting: &str) -> Secrecy {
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
    let own = of_name(name);
    if own < Secrecy::Likely && !is_about(leaf) && (parts.any(is_group) || is_file_of_secrets(file))
    {
        return Secrecy::Likely;
    }
    own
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

pub fn of_name(name: &str) -> Secrecy {
    if !may_name_secret(name) {
        return Secrecy::Nothing;
    }
    let words = without_qualifiers(name);
    let Some((head, earlier)) = words.split_last() else {
        return Secrecy::Nothing;
    };
    // In a chart, `existingSecret` is the name of one.
    if words
        .iter()
        .any(|word| word.eq_ignore_ascii_case("existing"))
    {
        return Secrecy::Nothing;
    }
    let of_head = of_noun(head, earlier.last().copied());
    if of_head != Secrecy::Nothing || listed(head, ABOUT) {
        return of_head;
    }
    // The noun may come first, as in `TOKEN_GITLAB`, and then says less.
    match strongest_noun(earlier) {
        Secrecy::Certain if earlier.len() == 1 && name.starts_with(char::is_uppercase) => {
            Secrecy::Likely
        }
        Secrecy::Likely | Secrecy::Certain => Secrecy::Possible,
        Secrecy::Possible | Secrecy::Nothing => Secrecy::Nothing,
    }
}

/// The words of a name up to its last noun: `DB` and `PASSWORD`, of `DB_PASSWORD_OLD2`.
fn without_qualifiers(name: &str) -> Vec<&str> {
    let unnumbered =
        words::words(name).map(|word| word.trim_end_matches(|c: char| c.is_ascii_digit()));
    let mut words: Vec<_> = unnumbered.collect();
    while words
        .pop_if(|word| word.is_empty() || listed(word, QUALIFIERS))
        .is_some()
    {}
    words
}

fn strongest_noun(words: &[&str]) -> Secrecy {
    let mut strongest = Secrecy::Nothing;
    let mut before = None;
    for &word in words {
        strongest = strongest.max(of_noun(word, before));
        before = Some(word);
    }
    strongest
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

fn of_noun(word: &str, before: Option<&str>) -> Secrecy {
    let is_after = |list| before.is_some_and(|before| listed(before, list));
    if let Some(stem) = stem(word, "pass") {
        return match stem {
            "" if before.is_none() => Secrecy::Likely,
            "" if is_after(PASSING) => Secrecy::Nothing,
            stem if listed(stem, PASSING) => Secrecy::Nothing,
            _ => Secrecy::Certain,
        };
    }
    if ends_in(word, CERTAIN) || stem(word, "pw").is_some() || stem(word, "pwd").is_some() {
        return Secrecy::Certain;
    }
    let unlocks = listed(word, "key keys") && is_after(UNLOCKING);
    let is_basic_auth = listed(word, "auth") && is_after("basic");
    if ends_in(word, LIKELY) || unlocks || is_basic_auth {
        return Secrecy::Likely;
    }
    if listed(word, POSSIBLE) {
        Secrecy::Possible
    } else {
        Secrecy::Nothing
    }
}

/// What comes before `ending`, in any letter case.
fn stem<'a>(word: &'a str, ending: &str) -> Option<&'a str> {
    let (stem, end) = word.split_at_checked(word.len().checked_sub(ending.len())?)?;
    end.eq_ignore_ascii_case(ending).then_some(stem)
}

/// A short noun must be the whole word, since `spin` is no `pin`.
fn ends_in(word: &str, nouns: &str) -> bool {
    nouns
        .split_ascii_whitespace()
        .any(|noun| stem(word, noun).is_some_and(|stem| stem.is_empty() || noun.len() > 4))
}

impl Secrecy {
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
