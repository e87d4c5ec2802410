//! What a name says of its value. The noun at its end decides: `DB_PASSWORD` is one, and `PASSWORD_TTL` is about one.

use super::{about, secrecy::Secrecy};
use crate::{words, words::listed};

/// These also count at the end of a longer word: `PGPASSWORD`, `clientsecret`.
const CERTAIN: &str = "password passwords passwd passwort pswd psw passphrase secret pwd pw pin mnemonic requirepass masterauth";
/// The same in other scripts, some of which put no spaces between words.
const CERTAIN_IN_OTHER_SCRIPTS: &str = "пароль парола лозинка токен секрет 密码 密碼 口令 密钥 密鑰 令牌 パスワード トークン \
    비밀번호 סיסמה المرور κωδικος κωδικός contraseña hasło şifre lösenord jelszó";
const LIKELY: &str = "token tokens secrets credential credentials creds apikey apikeys accesskey secretkey privatekey \
    masterkey authkey authorization salt pepper psk passcode hmac community";
const POSSIBLE: &str = "key keys cookie bearer jwt pat signature sig seed otp headers license";
/// A key of these kinds unlocks something.
const UNLOCKING: &str = "api access secret private master auth encryption signing license account shared preshared \
    session unseal client app service subscription write sec";
/// A code or a phrase of these kinds does too.
const ADMITTING: &str = "access activation auth invite recovery unlock seed pass secret";
/// A `pin` after one of these holds something in place, or is on a circuit board.
const PINNED: &str = "cpu core numa node gpio led version image tag";
/// A `secret` after one of these is the name of a Kubernetes Secret.
const MOUNTED: &str = "tls ssl cert certs certificate ca pull from";
/// So is a `Secret` after one of these, in the camel case of a chart.
const MOUNTED_IN_CHART: &str =
    "password credentials creds config env account file files keystore truststore";
/// A name that starts so is a switch, as `ALLOW_EMPTY_PASSWORD` is.
const SWITCHES: &str = "allow enable disable skip hide mask generate rotate is has";
/// Tokens and secrets after one of these are counted.
const COUNTING: &str = "max min num total";
/// A `pass` after one of these is a verb, or a round of work.
const PASSING: &str = "proxy fastcgi uwsgi scgi grpc memcached by com first second single multi two one low high band";
/// These follow the noun, and leave it what it is.
const QUALIFIERS: &str = "old new current previous prod production staging dev test primary secondary base base64 b64 \
    data hash hex sha plain value string info user";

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
    match parts.chain(file.split('.')).find(|part| is_group(part)) {
        Some(group) => own.max(of_member(group, leaf)),
        None if is_list_of_users(file) => own.max(of_member("passwords", leaf)),
        None => own,
    }
}

/// What a key gains by lying under `group`. Such a key names either the owner of a secret, or a setting of the group.
pub fn of_member(group: &str, key: &str) -> Secrecy {
    let word = about::last_word(key);
    if about::is_property(word) {
        return Secrecy::Nothing;
    }
    let is_setting =
        || words::words(key).any(|word| about::is_topic(word) || about::is_property(word));
    if listed(group, "credentials") && about::is_part_of_login(word) {
        Secrecy::Auth
    } else if !listed(group, "passwords stringData secureJsonData") && is_setting() {
        Secrecy::Possible
    } else {
        Secrecy::Likely
    }
}

/// Such a key, or a file of such a name, holds several secrets.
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

/// Java servers read their users and passwords from these.
fn is_list_of_users(file: &str) -> bool {
    file.ends_with("realm.properties") || file.ends_with("users.properties")
}

pub fn of_name(name: &str) -> Secrecy {
    if !name.is_ascii() {
        let name = name.to_lowercase();
        let mut nouns = CERTAIN_IN_OTHER_SCRIPTS.split(' ');
        if nouns.any(|noun| name.ends_with(noun)) {
            return Secrecy::Certain;
        }
    }
    if !may_name_secret(name) {
        return Secrecy::Nothing;
    }
    let of_last = match about::last_word(name) {
        word if listed(word, "login logins logon userid") => Secrecy::Login,
        word if listed(word, "user users userinfo account accounts admin connect") => {
            Secrecy::Account
        }
        word if !about::is_property(word)
            && words::words(words::leaf(name)).any(|word| listed(word, "auth login")) =>
        {
            Secrecy::Account
        }
        _ => Secrecy::Nothing,
    };
    match by_nouns(name) {
        Secrecy::Possible if of_last == Secrecy::Login => Secrecy::Auth,
        secrecy => secrecy.max(of_last),
    }
}

fn by_nouns(name: &str) -> Secrecy {
    let words = without_qualifiers(name);
    let Some((&head, earlier)) = words.split_last() else {
        return Secrecy::Nothing;
    };
    // In a chart, `existingSecret` is the name of one.
    if words.iter().any(|word| listed(word, "existing")) {
        return Secrecy::Nothing;
    }
    // `user` qualifies a password, and is one half of a login.
    if listed(head, "auth credentials creds") && listed(about::last_word(name), "user") {
        return Secrecy::Login;
    }
    let of_head = of_noun(head, earlier.last().copied());
    if of_head != Secrecy::Nothing {
        return of_head.min(most_for(name, head));
    }
    let strongest = strongest_noun(earlier);
    // `AUTH_HEADER` may be a header's name, or what is sent in it.
    if listed(head, "header") {
        return strongest.min(Secrecy::Possible);
    }
    // The noun may come first, as in `TOKEN_GITLAB`, and then says less.
    let names_owner =
        earlier.len() == 1 && name.starts_with(char::is_uppercase) && !about::is_topic(head);
    match strongest {
        _ if strongest < Secrecy::Likely || about::is_property(head) => Secrecy::Nothing,
        Secrecy::Certain if names_owner => Secrecy::Likely,
        _ => Secrecy::Possible,
    }
}

/// A count, a switch, a kind of hash or the Secret of a certificate says less than its noun does.
fn most_for(name: &str, head: &str) -> Secrecy {
    let own = words::leaf(name);
    let is_counted =
        listed(head, "tokens secrets keys") && words::words(own).any(|word| listed(word, COUNTING));
    let is_certificate = head == "Secret" && name.split('.').any(|part| listed(part, "tls certs"));
    if is_counted || is_certificate {
        Secrecy::Possible
    } else if listed(about::last_word(own), "hash")
        || words::words(own)
            .next()
            .is_some_and(|first| listed(first, SWITCHES))
    {
        Secrecy::Likely
    } else {
        Secrecy::Certain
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
    #[rustfmt::skip]
    let is_in_noun = |letters: &[u8; 3]| matches!(
        &letters.map(|letter| letter.to_ascii_lowercase()),
        b"pas" | b"psw" | b"sec" | b"pin" | b"mne" | b"tok" | b"cre" | b"key" | b"aut" | b"sal"
            | b"pep" | b"psk" | b"hma" | b"mmu" | b"coo" | b"bea" | b"jwt" | b"pat" | b"sig" | b"see"
            | b"otp" | b"hea" | b"phr" | b"cod" | b"lic" | b"use" | b"log" | b"acc" | b"adm" | b"nne"
    );
    let bytes = name.as_bytes();
    // Pod templates are full of `seconds`, `security` and `path`, which only begin as `secret` and `pat` do.
    let is_lookalike = |at: usize| {
        let rest = bytes.get(at + 1..).unwrap_or_default();
        [&b"econds"[..], b"ecurity", b"ath"]
            .iter()
            .any(|tail| rest.starts_with(tail))
    };
    let mut windows = bytes.array_windows().enumerate();
    windows.any(|(at, letters)| is_in_noun(letters) && !is_lookalike(at))
        || bytes
            .windows(2)
            .any(|pair| pair.eq_ignore_ascii_case(b"pw"))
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
    let is_only_named = (listed(word, "secret secrets") && is_after(MOUNTED))
        || (word == "Secret" && is_after(MOUNTED_IN_CHART));
    if is_only_named || (listed(word, "pin") && is_after(PINNED)) {
        return Secrecy::Possible;
    }
    if ends_in(word, CERTAIN) || stem(word, "pw").is_some() || stem(word, "pwd").is_some() {
        return Secrecy::Certain;
    }
    if listed(word, "key keys") && is_after("public") {
        return Secrecy::Nothing;
    }
    let unlocks = (listed(word, "key keys") && is_after(UNLOCKING))
        || stem(word, "key").is_some_and(|kind| listed(kind, UNLOCKING))
        || (listed(word, "code phrase") && is_after(ADMITTING));
    let is_basic_auth = listed(word, "basicauth") || (listed(word, "auth") && is_after("basic"));
    if ends_in(word, LIKELY) || unlocks || is_basic_auth {
        Secrecy::Likely
    } else if listed(word, "auth") {
        Secrecy::Auth
    } else if listed(word, POSSIBLE) {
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
