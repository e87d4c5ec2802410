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

/// `words` are those of one line, without their quotes.
pub fn secrets_in<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let program = |word: &'a str| word.rsplit('/').next().unwrap_or(word);
    let (mut found, mut start) = (Vec::new(), 0);
    for (at, word) in words.iter().enumerate() {
        // No command is longer, and a line may be a whole file.
        let Some(command) = words.get(start.max(at.saturating_sub(24))..at) else {
            continue;
        };
        if matches!(*word, "&&" | "||" | "|") || word.ends_with(';') {
            start = at + 1;
        }
        let runs = |programs: &str| command.iter().any(|it| listed(program(it), programs));
        let follows = |flag: &str| command.last() == Some(&flag);
        let ends_phrase = |(phrase, skipped): &(&[&str], usize)| {
            let mut before = command.iter().rev().skip(*skipped);
            phrase.iter().rev().all(|wanted| {
                before
                    .next()
                    .is_some_and(|it| it.eq_ignore_ascii_case(wanted))
            })
        };
        let is_piped_in = follows("echo")
            && words
                .iter()
                .skip(at)
                .take(12)
                .any(|it| listed(it, "--password-stdin chpasswd"));
        let is_mysql = || {
            command
                .iter()
                .any(|it| it.contains("mysql") || it.contains("mariadb"))
        };
        let is_bundle =
            |flag: &&str| flag.starts_with('-') && !flag.starts_with("--") && flag.ends_with('u');
        let ends_in_user_flag = || command.last().is_some_and(is_bundle) && runs("curl");
        found.extend(match () {
            () if word.starts_with("-p") && is_mysql() => word.strip_prefix("-p"),
            () if word.starts_with('-') => {
                let login = word
                    .strip_prefix("--user=")
                    .or(word.strip_prefix("-u"))
                    .filter(|_| runs("curl lftp"));
                let attached = || {
                    FLAGS.iter().find_map(|(programs, flag)| {
                        word.strip_prefix(flag).filter(|_| runs(programs))
                    })
                };
                login
                    .and_then(password_in_login)
                    .or_else(|| attached().filter(|it| !it.contains('=')))
            }
            () if FLAGS
                .iter()
                .any(|(programs, flag)| follows(flag) && runs(programs)) =>
            {
                Some(*word)
            }
            () if PHRASES.iter().any(ends_phrase) && !listed(word, "password") => Some(*word),
            () if is_piped_in => Some(word.split_once(':').map_or(*word, |(_, password)| password)),
            () if ["-u", "--user", "-U", "auth"].into_iter().any(follows)
                || ends_in_user_flag() =>
            {
                password_in_login(word).or_else(|| {
                    word.split_once(',')
                        .map(|(_, it)| it)
                        .filter(|_| runs("lftp"))
                })
            }
            () if command.len() == 4 && runs("htpasswd") => Some(*word),
            () if word.contains('/') && runs("sqlplus") => word
                .split_once('/')
                .and_then(|(_, rest)| rest.split('@').next()),
            // A Redis access list.
            () if words.first() == Some(&"user") => word.strip_prefix(['>', '#']),
            () => None,
        });
    }
    found.extend(in_password_file(words));
    found.retain(|secret| !shapes::is_reference(secret));
    found
}

/// `user:password`, but not `uid:gid`.
fn password_in_login(login: &str) -> Option<&str> {
    login
        .split_once([':', '%'])
        .map(|(_, it)| it)
        .filter(|it| it.parse::<u16>().is_err())
}

/// A line of `userlist.txt`, which is `"user" "password"`.
pub fn in_user_list(line: &str) -> Option<&str> {
    let (user, password) = line
        .trim()
        .strip_prefix('"')?
        .strip_suffix('"')?
        .split_once("\" \"")?;
    let is_name = user
        .chars()
        .all(|c| c.is_alphanumeric() || "_.@".contains(c));
    Some(password).filter(|it| is_name && !it.contains('"') && !shapes::is_reference(it))
}

/// A line of `.pgpass`, which is `host:port:database:user:password`, or of Postfix's, which is `[host]:port user:password`.
fn in_password_file<'a>(words: &[&'a str]) -> Option<&'a str> {
    match words {
        [line] if line.contains(':') => match line.splitn(5, ':').collect::<Vec<_>>()[..] {
            [host, port, _, user, password]
                if (port == "*" || port.parse::<u16>().is_ok()) && !user.is_empty() =>
            {
                Some(password).filter(|_| !host.starts_with('[') && user.parse::<u16>().is_err())
            }
            _ => None,
        },
        [host, login] if host.starts_with('[') && host.contains(']') => {
            login.split_once(':').map(|(_, it)| it)
        }
        _ => None,
    }
}
