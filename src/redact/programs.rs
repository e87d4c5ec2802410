//! The places in which particular programs take a password, with no name beside it that says so.

use super::{
    Style, names, ordinary, references::is_reference, secrecy::Secrecy, sentences, shapes,
};
use crate::words::listed;

/// A word that is in the line, and the flag after it that takes a password.
const FLAGS: [(&str, &str); 5] = [
    (
        "sshpass login mongo mongosh mongodump mongorestore cqlsh rabbitmqadmin",
        "-p",
    ),
    ("redis-cli valkey-cli keydb-cli", "-a"),
    ("sqlcmd bcp mosquitto_pub mosquitto_sub", "-P"),
    ("ldapsearch ldapadd ldapmodify ldapwhoami", "-w"),
    ("zip unzip", "-P"),
];
/// Words in a row, and how many others stand between them and the password. In English they mean something else.
const SQL_PHRASES: [(&[&str], usize); 3] = [
    (&["set", "password", "for"], 2),
    (&["identified", "by"], 0),
    (&["password", "by"], 0),
];
/// The same, for words that only a program's user would write.
const PHRASES: [(&[&str], usize); 8] = [
    (&["mysql_native_password", "by"], 0),
    (&["caching_sha2_password", "by"], 0),
    (&["sentinel", "auth-pass"], 1),
    (&["stats", "auth"], 1),
    (&["add_user"], 1),
    (&["change_password"], 1),
    (&["vault", "login"], 0),
    (&["alias", "set"], 3),
];

/// No command has more words, and a line may be a whole file.
const LONGEST_COMMAND: usize = 24;

/// `written` are the words of one line, and `words` are the same without their quotes.
pub fn secrets_in<'a>(written: &[&str], words: &[&'a str], style: Style) -> Vec<&'a str> {
    let mut found = Vec::new();
    let mut start = 0;
    for (at, (&word, written)) in words.iter().zip(written).enumerate() {
        let first = start.max(at.saturating_sub(LONGEST_COMMAND));
        let command = words.get(first..at).unwrap_or_default();
        found.extend(
            Argument {
                line: words,
                at,
                command,
                word,
                written,
                style,
            }
            .password(),
        );
        if matches!(word, "&&" | "||" | "|") || word.ends_with(';') {
            start = at + 1;
        }
    }
    found.retain(|secret| !is_reference(secret));
    found
}

/// One word of a command.
struct Argument<'w, 'a> {
    line: &'w [&'a str],
    /// The word's position in the line.
    at: usize,
    /// The words of the same command that come before it.
    command: &'w [&'a str],
    word: &'a str,
    /// The word with its quotes.
    written: &'w str,
    style: Style,
}

impl<'a> Argument<'_, 'a> {
    fn password(&self) -> Option<&'a str> {
        let word = self.word;
        if word.starts_with('-') {
            return self.attached_to_flag();
        }
        if (self.follows_password_flag() && !self.is_only_mentioned())
            || self.is_in_sql()
            || self.is_in_subcommand()
            || self.is_basic_credentials()
            || self.is_compared_with_header()
        {
            return Some(word);
        }
        if self.is_piped_to_login() {
            return Some(after(word, ':').unwrap_or(word));
        }
        if self.follows("auth") && self.runs("stats") {
            return after(word, ':');
        }
        if self.follows_user_flag() {
            return match password_in_login(word) {
                None if self.runs("lftp") => after(word, ','),
                password => password,
            };
        }
        if self.command.len() == 4 && self.runs("htpasswd") {
            return Some(word);
        }
        if word.contains('/') && self.runs("sqlplus sqlldr expdp impdp rman") {
            return after(word, '/')?.split('@').next();
        }
        self.in_redis_acl()
    }

    /// As in `user app on >SECRET`, or with a digest after `#`.
    fn in_redis_acl(&self) -> Option<&'a str> {
        let is_digest = |digest: &&str| digest.len() >= 6 && shapes::is_hex(digest);
        let digest = self.word.strip_prefix('#').filter(is_digest);
        let password = self.word.strip_prefix('>').or(digest)?;
        (self.line.first() == Some(&"user") || self.runs("setuser")).then_some(password)
    }

    /// As in `mysql -pSECRET` and `curl -uNAME:SECRET`.
    fn attached_to_flag(&self) -> Option<&'a str> {
        let word = self.word;
        let is_mysql = |earlier: &&str| earlier.contains("mysql") || earlier.contains("mariadb");
        if word.starts_with("-p") && self.command.iter().any(is_mysql) {
            return word.strip_prefix("-p");
        }
        if let Some(login) = word.strip_prefix("--user=").or(word.strip_prefix("-u"))
            && self.runs("curl lftp")
            && let Some(password) = password_in_login(login)
        {
            return Some(password);
        }
        let (_, flag) = FLAGS
            .iter()
            .find(|(programs, flag)| word.starts_with(flag) && self.runs(programs))?;
        word.strip_prefix(flag).filter(|rest| !rest.contains('='))
    }

    fn runs(&self, programs: &str) -> bool {
        let mut names = self
            .command
            .iter()
            .filter_map(|path| path.rsplit('/').next());
        names.any(|name| listed(name, programs))
    }

    fn follows(&self, word: &str) -> bool {
        self.command.last() == Some(&word)
    }

    fn follows_password_flag(&self) -> bool {
        FLAGS
            .iter()
            .any(|(programs, flag)| self.follows(flag) && self.runs(programs))
    }

    fn follows_user_flag(&self) -> bool {
        let Some(&flag) = self.command.last() else {
            return false;
        };
        // Short flags may be bundled, as in `curl -su`.
        let ends_bundle = flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with('u');
        let is_directive =
            flag == "auth" && (self.style == Style::Code || !ordinary::is_plain(self.word));
        matches!(flag, "-u" | "--user" | "-U") || is_directive || (ends_bundle && self.runs("curl"))
    }

    fn ends_phrase(&self, phrases: &[(&[&str], usize)]) -> bool {
        let follows_phrase = |(phrase, skipped): &(&[&str], usize)| {
            let mut earlier = self.command.iter().rev().skip(*skipped);
            phrase.iter().rev().all(|wanted| {
                earlier
                    .next()
                    .is_some_and(|word| word.eq_ignore_ascii_case(wanted))
            })
        };
        phrases.iter().any(follows_phrase) && !self.word.eq_ignore_ascii_case("password")
    }

    /// "The leak was identified by comparing" has no statement, no capitals and no quotes.
    fn is_in_sql(&self) -> bool {
        if !self.ends_phrase(&SQL_PHRASES) {
            return false;
        }
        let opens_statement = |[verb, noun]: &[&str; 2]| {
            (listed(verb, "create alter") && listed(noun, "user role"))
                || (listed(verb, "grant")
                    && listed(noun, "all select insert usage connect create replication"))
        };
        let continues_statement =
            self.style == Style::Code && (self.at == 2 || self.written.ends_with(';'));
        self.command.array_windows().any(opens_statement)
            || self.follows("BY")
            || self.follows("=")
            || continues_statement
            || (self.written.starts_with('\'') && self.written.matches('\'').count() == 2)
            || (self.style == Style::Code && self.written.starts_with(['"', '\'']))
            || (!self.word.contains(['-', '/', '’', '\''])
                && shapes::is_like_password(self.word.trim_end_matches('.')))
    }

    fn is_only_mentioned(&self) -> bool {
        self.style == Style::Prose && sentences::is_common_word(self.word)
    }

    fn is_in_subcommand(&self) -> bool {
        self.ends_phrase(&PHRASES) && !sentences::is_common_word(self.word)
    }

    /// As in a proxy's rule, `hdr(X-Api-Key) -m str x`.
    fn is_compared_with_header(&self) -> bool {
        let [.., fetch, "-m", "str"] = self.command else {
            return false;
        };
        fetch.split_once("hdr(").is_some_and(|(_, header)| {
            let secrecy = names::of_name(header);
            secrecy >= Secrecy::Likely && secrecy.covers(self.word)
        })
    }

    /// As in a header's value, `Basic dXNlcjpwdw==`.
    fn is_basic_credentials(&self) -> bool {
        let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
        self.follows("Basic")
            && self.word.len() >= 8
            && self.word.len().is_multiple_of(4)
            && self.word.chars().all(is_base64)
            && shapes::is_jumbled(self.word)
    }

    fn is_piped_to_login(&self) -> bool {
        let mut later = self.line.iter().skip(self.at).take(12);
        self.follows("echo") && later.any(|word| listed(word, "--password-stdin chpasswd"))
    }
}

fn after(word: &str, separator: char) -> Option<&str> {
    word.split_once(separator).map(|(_, rest)| rest)
}

/// A port, or a user's or a group's id.
fn is_small_number(text: &str) -> bool {
    text.parse::<u16>().is_ok()
}

/// `user:password`, but not `uid:gid`.
fn password_in_login(login: &str) -> Option<&str> {
    let (user, password) = login.split_once([':', '%'])?;
    // `date -u` takes a format.
    (!user.starts_with('+') && !is_small_number(password)).then_some(password)
}
