//! A file of directives, as nginx, HAProxy and Redis have, as one setting for each directive in its block.
//!
//! ```text
//! http {
//!   client_max_body_size 1m;            http.client_max_body_size = 1m
//!   server {
//!     location /api {
//!       proxy_set_header Host $host;    http.server.location[/api].proxy_set_header[Host] = $host
//! ```

use std::collections::BTreeMap;

use super::{
    Entry, Settings,
    statements::{self, Kind, Statement},
};
use crate::{
    Map,
    api::Digest,
    model::{Path, path},
    redact,
    words::listed,
};

/// With a longer path than this, a file is compared by line: its paths would outgrow it.
const LONGEST_PATH: usize = 1024;
const EMPTY_BLOCK: &str = "{}";

/// Whether a file of this name has directives, if it has no keys: `nginx.conf`, `site.conf.template`, `Corefile`.
pub fn are_promised_by(key: &str) -> bool {
    let name = key.strip_suffix(".template").unwrap_or(key);
    let ending = name.rsplit(['.', '_']).next().unwrap_or(name);
    listed(ending, "conf cfg config corefile caddyfile")
}

/// There are none if the text is a script, XML or a certificate, or if its blocks do not pair up.
pub fn settings(file: &Path, text: &str) -> Option<Settings> {
    if text.starts_with("#!") || text.starts_with("<?") || text.contains("-----BEGIN") {
        return None;
    }
    // Names are stored too, so nothing is cut from the text until its secrets are gone.
    let masked = redact::mask(text);
    let mut reader = Reader {
        path: format!("{file}:"),
        ..Reader::default()
    };
    let mut statements = statements::of(&masked)?.into_iter().peekable();
    while let Some(mut statement) = statements.next() {
        statement.next = statements
            .peek()
            .map(|next| next.name.clone())
            .unwrap_or_default();
        reader.read(statement)?;
    }
    if !reader.open.is_empty() {
        return None;
    }
    let secret_of =
        |(line, masked): (&str, &str)| (line != masked).then(|| Digest::of([line.trim()]));
    let secrets: Vec<_> = text
        .split('\n')
        .zip(masked.split('\n'))
        .map(secret_of)
        .collect();
    let mut settings = Settings::default();
    for (name, directives) in reader.directives {
        let name = Path::from(name);
        let entry = entry(&name, &directives, &secrets);
        settings.insert(None, name, entry);
    }
    Some(settings)
}

#[derive(Default)]
struct Reader {
    /// Of the innermost open block.
    path: String,
    open: Vec<Block>,
    /// How many blocks have had each path.
    blocks: Map<String, usize>,
    /// By name. A directive may be given several times.
    directives: BTreeMap<String, Vec<Statement>>,
}

struct Block {
    /// The length of the path outside it.
    outside: usize,
    is_empty: bool,
}

impl Reader {
    fn read(&mut self, statement: Statement) -> Option<()> {
        if statement.kind == Kind::Close {
            return self.close(statement);
        }
        if let Some(block) = self.open.last_mut() {
            block.is_empty = false;
        }
        if statement.kind == Kind::Open {
            self.open_block(&statement);
        } else {
            self.add(statement);
        }
        (self.path.len() <= LONGEST_PATH).then_some(())
    }

    /// A second block of one name is known by its position, so that adding one leaves the first as it was.
    fn open_block(&mut self, Statement { name, value, .. }: &Statement) {
        self.open.push(Block {
            outside: self.path.len(),
            is_empty: true,
        });
        push_name(&mut self.path, name);
        if !value.is_empty() {
            path::push_item(&mut self.path, value);
        }
        let count = self.blocks.entry(self.path.clone()).or_default();
        *count += 1;
        if *count > 1 {
            path::push_item(&mut self.path, count);
        }
    }

    fn close(&mut self, mut end: Statement) -> Option<()> {
        let block = self.open.pop()?;
        if block.is_empty {
            end.value = EMPTY_BLOCK.into();
            self.directives.insert(self.path.clone(), vec![end]);
        }
        self.path.truncate(block.outside);
        Some(())
    }

    fn add(&mut self, mut directive: Statement) {
        let mut name = self.path.clone();
        push_name(&mut name, &directive.name);
        if let Some((subject, rest)) = directive.value.split_once(' ')
            && is_subject(subject)
        {
            path::push_item(&mut name, subject);
            directive.value = rest.into();
        }
        if directive.value.is_empty() {
            directive.value = "true".into();
        }
        self.directives.entry(name).or_default().push(directive);
    }
}

/// A directive that is called `line` must not pass for a line of a file that has no keys.
fn push_name(path: &mut String, name: &str) {
    if name == "line" {
        path::push_item(path, "\"line\"");
    } else {
        path::push_key(path, name);
    }
}

/// Whether a directive's first word says what the rest is about, as in `timeout connect 5s`.
fn is_subject(word: &str) -> bool {
    let name = word.strip_prefix('$').unwrap_or(word);
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        && !redact::is_masked(name)
}

/// The setting of one directive, or a list if it is repeated. `secrets` has a digest for each line that was masked.
fn entry(name: &Path, directives: &[Statement], secrets: &[Option<Digest>]) -> Entry {
    let values = || directives.iter().map(|directive| directive.value.as_str());
    let mut sorted: Vec<_> = values().collect();
    sorted.sort_unstable();
    let text = sorted.join(", ");
    let of_lines = directives
        .iter()
        .filter_map(|directive| secrets.get(directive.lines.clone()));
    let hidden: Vec<Digest> = of_lines.flatten().flatten().copied().collect();
    if !hidden.is_empty() && redact::is_masked(&text) {
        return Entry::masked(&Digest::of_set(hidden).to_string(), &text);
    }
    let mut entry = Entry::public(&text);
    for quirk in directives.iter().filter_map(|directive| directive.quirk) {
        entry.note(quirk);
    }
    // One directive may need another to come first, which seldom has anything to do with an amount.
    if let Some(last) = directives.last()
        && !last.next.is_empty()
        && entry.value.amount(name).is_none()
    {
        entry.note(&format!("before {}", last.next));
    }
    match directives {
        [_] => entry,
        _ => entry.listing(values()),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crate::{api::Text, settings::File};

    fn file(key: &str, text: &str) -> Arc<File> {
        Arc::new(File::new(key, &text.into(), Text::default()))
    }

    fn edit(key: &str, before: &str, after: &str) -> Vec<String> {
        let changes = file(key, after).changes_from(Some(&file(key, before)));
        let prefix = format!("config.{key}");
        let lines = changes.iter().map(ToString::to_string);
        lines.map(|line| line.replace(&prefix, "")).collect()
    }

    const NGINX: &str = "events {}\nhttp {\n  client_max_body_size 1m; # Uploads.\n  log_format main '$a; {b}'\n    '$c';\n  \
        server { listen 80;\n    location /api {\n      proxy_set_header Host ${host};\n    }\n  }\n  server {\n    listen 81;\n  }\n}\n";
    const HAPROXY: &str = "global\n  maxconn 100\ndefaults\n  timeout connect 5s\n  option httplog\n  option redispatch\n\
        backend web\n  http-request deny if { path /x }\n  server one 192.0.2.1:80 check\n";

    #[test]
    fn an_edit_is_one_change_that_names_its_block_and_directive() {
        for (key, text, old, new, expected) in [
            (
                "nginx.conf",
                NGINX,
                "1m",
                "10mb",
                ":http.client_max_body_size 1m -> 10mb",
            ),
            (
                "nginx.conf",
                NGINX,
                "81",
                "82",
                ":http.server[2].listen 81 -> 82",
            ),
            (
                "nginx.conf",
                NGINX,
                "$c",
                "$d",
                ":http.log_format[main] '$a; {b}' '$c' -> '$a; {b}' '$d'",
            ),
            (
                "nginx.conf",
                NGINX,
                "${host}",
                "a",
                ":http.server.location[/api].proxy_set_header[Host] ${host} -> a",
            ),
            (
                "haproxy.cfg",
                HAPROXY,
                "5s",
                "5ms",
                ":defaults.timeout[connect] 5s -> 5ms",
            ),
            (
                "haproxy.cfg",
                HAPROXY,
                "  option httplog\n",
                "",
                ":defaults.option loses httplog",
            ),
            (
                "haproxy.cfg",
                HAPROXY,
                ":80",
                ":81",
                ":backend[web].server[one] 192.0.2.1:80 check -> 192.0.2.1:81 check",
            ),
            (
                "redis.conf",
                "port 6379\r\nmaxmemory 1gb\r\n",
                "1gb",
                "1 xb",
                ":maxmemory 1gb -> 1 xb",
            ),
            (
                "redis.conf",
                "appendonly no",
                "no",
                "sí",
                ":appendonly no -> sí",
            ),
            (
                "Corefile",
                ".:53 {\n  errors\n  cache 30\n}\n",
                "30",
                "5",
                ":[\".:53\"].cache 30 -> 5",
            ),
            (
                "in.conf",
                "[INPUT]\n  Name tail\n[INPUT]\n  Name cpu\n",
                "cpu",
                "mem",
                ":INPUT[2].Name cpu -> mem",
            ),
            (
                "fluent.conf",
                "<match app.**>\n  @type file\n</match>\n",
                "file",
                "s3",
                ":match[app.**].@type file -> s3",
            ),
        ] {
            assert_eq!(edit(key, text, &text.replace(old, new)), [expected]);
        }
    }

    #[test]
    fn layout_and_comments_are_no_change_but_a_move_to_another_block_is() {
        let flat = HAPROXY.replace("  ", "") + "# The end.\n";
        assert_eq!(edit("haproxy.cfg", HAPROXY, &flat), [""; 0]);
        let folded = NGINX.replace("# Uploads.", "").replace('\n', " ");
        assert_eq!(edit("nginx.conf", NGINX, &folded), [""; 0]);
        assert_eq!(
            edit(
                "a.conf",
                "a {\n  x 1;\n  y 1;\n}\n",
                "x 1;\na {\n  y 1;\n}\n"
            ),
            [":a.x 1 -> (unset)", ":x (unset) -> 1"]
        );
    }

    #[test]
    fn a_file_whose_blocks_do_not_pair_up_is_compared_by_line() {
        assert_eq!(
            edit("nginx.conf", NGINX, NGINX.trim_end_matches("}\n")),
            [" (unset) -> (its braces do not pair up)"]
        );
    }

    #[test]
    fn a_new_secret_is_a_change_that_shows_neither() {
        let with = |password| format!("maxmemory 1g\nrequirepass {password}\n");
        assert_eq!(
            edit("redis.conf", &with("hunter2x"), &with("swordf1sh")),
            [":requirepass redacted -> redacted"]
        );
        let misspelt = HAPROXY.replace("web\n", "web\n  stats auth ops gullMarble35\n");
        assert_eq!(
            edit("haproxy.cfg", HAPROXY, &misspelt),
            [":backend[web].stats[auth] (unset) -> ops redacted"]
        );
    }
}
