//! The places in which particular programs take a password, with no name beside it that says so.

use super::shapes;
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
/// Words in a row, and how many others stand between them and the password.
const PHRASES: [(&[&str], usize); 10] = [
    (&["set", "password", "for"], 2),
    (&["identified", "by"], 0),
    (&["password", "by"], 0),
    (&["mysql_native_password", "by"], 0),
    (&["caching_sha2_password", "by"], 0),
    (&["sentinel", "auth-pass"], 1),
    (&["add_user"], 1),
    (&["change_password"], 1),
    (&["vault", "login"], 0),
    (&["alias", "set"], 3),
];

/// No command has more words, and a line may be a whole file.
const LONGEST_COMMAND: usize = 24;

/// `words` are those of one line, without their quotes.
pub fn secrets_in<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let mut found = Vec::new();
    let mut start = 0;
    for (at, &word) in words.iter().enumerate() {
        let first = start.max(at.saturating_sub(LONGEST_COMMAND));
        let command = words.get(first..at).unwrap_or_default();
        found.extend(
            Argument {
                line: words,
                at,
                command,
                word,
            }
            .password(),
        );
        if matches!(word, "&&" | "||" | "|") || word.ends_with(';') {
            start = at + 1;
        }
    }
    found.extend(in_password_file(words));
    found.retain(|secret| !shapes::is_reference(secret));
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
}

impl<'a> Argument<'_, 'a> {
    fn password(&self) -> Option<&'a str> {
        let word = self.word;
        if word.starts_with('-') {
            return self.attached_to_flag();
        }
        if self.follows_password_flag() || self.ends_phrase() {
            return Some(word);
        }
        if self.is_piped_to_login() {
            return Some(after(word, ':').unwrap_or(word));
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
        if word.contains('/') && self.runs("sqlplus") {
            return after(word, '/')?.split('@').next();
        }
        let is_redis_acl = self.line.first() == Some(&"user");
        if is_redis_acl {
            word.strip_prefix(['>', '#'])
        } else {
            None
        }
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
        matches!(flag, "-u" | "--user" | "-U" | "auth") || (ends_bundle && self.runs("curl"))
    }

    fn ends_phrase(&self) -> bool {
        let follows_phrase = |(phrase, skipped): &(&[&str], usize)| {
            let mut earlier = self.command.iter().rev().skip(*skipped);
            phrase.iter().rev().all(|wanted| {
                earlier
                    .next()
                    .is_some_and(|word| word.eq_ignore_ascii_case(wanted))
            })
        };
        PHRASES.iter().any(follows_phrase) && !self.word.eq_ignore_ascii_case("password")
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
    let (_, password) = login.split_once([':', '%'])?;
    (!is_small_number(password)).then_some(password)
}

/// A line of `userlist.txt`, which is `"user" "password"`.
pub fn in_user_list(line: &str) -> Option<&str> {
    let inner = line.trim().strip_prefix('"')?.strip_suffix('"')?;
    let (user, password) = inner.split_once("\" \"")?;
    let is_name = user
        .chars()
        .all(|c| c.is_alphanumeric() || "_.@".contains(c));
    (is_name && !password.contains('"') && !shapes::is_reference(password)).then_some(password)
}

fn in_password_file<'a>(words: &[&'a str]) -> Option<&'a str> {
    match words {
        [line] if line.contains(':') => in_pgpass(line),
        // Postfix has `[host]:port user:password`.
        [host, login] if host.starts_with('[') && host.contains(']') => after(login, ':'),
        _ => None,
    }
}

/// A line of `.pgpass`, which is `host:port:database:user:password`.
fn in_pgpass(line: &str) -> Option<&str> {
    let fields: Vec<_> = line.splitn(5, ':').collect();
    let &[host, port, _, user, password] = fields.as_slice() else {
        return None;
    };
    let is_port = port == "*" || is_small_number(port);
    let is_user = !user.is_empty() && !is_small_number(user);
    (is_port && is_user && !host.starts_with('[')).then_some(password)
}
