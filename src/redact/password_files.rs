//! The lines of files that list users and their passwords.

use super::references::is_reference;

/// A line of `userlist.txt`, which is `"user" "password"`.
pub fn in_user_list(line: &str) -> Option<&str> {
    let inner = line.trim().strip_prefix('"')?.strip_suffix('"')?;
    let (user, password) = inner.split_once("\" \"")?;
    let is_name = user
        .chars()
        .all(|c| c.is_alphanumeric() || "_.@".contains(c));
    (is_name && !password.contains('"') && !is_reference(password)).then_some(password)
}

/// `words` are those of one line.
pub fn in_words<'a>(words: &[&'a str]) -> Option<&'a str> {
    let password = match words {
        [line] if line.contains(':') => in_pgpass(line),
        // Postfix has `[host]:port user:password`.
        [host, login] if host.starts_with('[') && host.contains(']') => {
            login.split_once(':').map(|(_, password)| password)
        }
        _ => None,
    };
    password.filter(|password| !is_reference(password))
}

/// A line of `.pgpass`, which is `host:port:database:user:password`.
fn in_pgpass(line: &str) -> Option<&str> {
    let fields: Vec<_> = line.splitn(5, ':').collect();
    let &[host, port, _, user, password] = fields.as_slice() else {
        return None;
    };
    let is_small_number = |text: &str| text.parse::<u16>().is_ok();
    let is_port = port == "*" || is_small_number(port);
    let is_user = !user.is_empty() && !is_small_number(user);
    (is_port && is_user && !host.starts_with('[')).then_some(password)
}
