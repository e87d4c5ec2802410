//! One key of a ConfigMap as a mounted file. It is read and compared once, however many workloads mount it.

use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use super::{
    Entry, Settings,
    cut::{self, Cut, has_lines, without_mark},
    formats, lines,
};
use crate::{
    api::{Change, Digest, Text},
    model::{Path, Value},
    redact,
};

const KEYSTORES: [&str; 5] = [".jks", ".p12", ".pfx", ".keytab", ".der"];

#[derive(Debug, Default)]
pub struct File {
    /// `config.KEY`, with which the name of each of its settings starts.
    pub name: Path,
    /// The ConfigMap's base name.
    pub source: Text,
    pub settings: Settings,
    text: Text,
    cut: Cut,
    /// Of a file that is read by key or by directive, for comparing it with a version that is not.
    lines: OnceLock<Settings>,
    /// These may hold secrets, and are only ever compared with what a record has already.
    unmasked_lines: OnceLock<Settings>,
    digest: OnceLock<Digest>,
    spelling: OnceLock<Digest>,
    text_digest: OnceLock<Digest>,
    has_secret: OnceLock<bool>,
    compared: Mutex<Option<Compared>>,
}

/// The version that a file was last compared with, and the result.
#[derive(Debug)]
struct Compared {
    with: Weak<File>,
    changes: Arc<[Change]>,
}

impl File {
    /// Its settings are `config.KEY`, or `config.KEY:path` for each value in it.
    pub fn new(key: &str, whole: &Text, source: Text) -> Self {
        let name = Path::file(key);
        let (cut, settings) = cut::finest(key, &name, whole);
        Self {
            name,
            source,
            settings,
            text: whole.clone(),
            cut,
            ..Self::default()
        }
    }

    pub fn binary(key: &str, encoded: &Text, source: Text) -> Self {
        let name = Path::file(key);
        let is_keystore = KEYSTORES.iter().any(|ending| key.ends_with(ending));
        let entry = if is_keystore || redact::names_secret(name.as_str()) {
            Entry::secret(encoded)
        } else {
            Value::binary(Digest::of([encoded])).into()
        };
        let mut settings = Settings::default();
        settings.insert(None, name.clone(), entry);
        Self {
            name,
            source,
            settings,
            ..Self::default()
        }
    }

    /// The same file as `config.VOLUME/KEY`, for a workload that mounts another of its name.
    pub fn within(&self, volume: &str) -> Self {
        let mut settings = Settings::default();
        for (key, entry) in self.settings.iter() {
            settings.insert(None, key.setting.in_volume(volume), entry.clone());
        }
        Self {
            name: self.name.in_volume(volume),
            source: self.source.clone(),
            settings,
            text: self.text.clone(),
            cut: self.cut,
            ..Self::default()
        }
    }

    /// The text of a file that has several lines and no keys.
    pub fn keyless_text(&self) -> Option<&str> {
        let text = without_mark(&self.text);
        let is_keyless = matches!(self.cut, Cut::ByLine | Cut::ByDirective);
        (is_keyless && has_lines(text)).then_some(text)
    }

    /// The settings among which to look for this one. Any file can be asked for a line.
    pub fn settings_for(&self, setting: &Path) -> &Settings {
        if setting.is_line() || (self.cut == Cut::ByDirective && *setting == self.name) {
            self.lines()
        } else {
            &self.settings
        }
    }

    /// Its settings as they would be if it had no keys or directives.
    pub fn lines(&self) -> &Settings {
        let text = without_mark(&self.text);
        match self.cut {
            Cut::ByLine | Cut::Whole => &self.settings,
            Cut::ByKey => self.lines.get_or_init(|| lines::settings(&self.name, text)),
            Cut::ByDirective => self
                .lines
                .get_or_init(|| cut::plainest(&self.name, &self.text)),
        }
    }

    /// Its settings as the releases that knew no directives had them.
    pub fn without_directives(&self) -> &Settings {
        match self.cut {
            Cut::ByDirective => self.lines(),
            _ => &self.settings,
        }
    }

    /// What the text itself has for a setting that another parser or masker may have cut from it.
    pub fn underneath(&self, setting: &Path) -> Option<Entry> {
        if setting.is_line() {
            let read = || lines::all(&self.name, without_mark(&self.text), Entry::public);
            let (_, line) = self
                .unmasked_lines
                .get_or_init(read)
                .named(setting)
                .next()?;
            return Some(line.clone());
        }
        formats::last_assigned(self.keyless_text()?, setting.leaf()).map(Entry::secret)
    }

    pub fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| self.settings.digest())
    }

    /// Of its lines as they stand, but for comments and blank ones.
    pub fn spelling(&self) -> Digest {
        *self.spelling.get_or_init(|| {
            let lines = self
                .text
                .split('\n')
                .filter(|line| formats::is_meaningful(line));
            let ending = self.text.ends_with('\n').then_some("");
            if self.has_secret() {
                let keys = Digest::of(lines.filter_map(key_of_line).chain(ending));
                Digest::of_set([self.settings.spelling(), keys])
            } else {
                Digest::of(lines.chain(ending))
            }
        })
    }

    /// Of all of its text, or of where its comments and blank lines are if that would cover a secret.
    pub fn text_digest(&self) -> Digest {
        *self.text_digest.get_or_init(|| {
            if !self.has_secret() {
                return Digest::of([&self.text]);
            }
            let shape = |line: &str| {
                [
                    formats::is_meaningful(line),
                    line.trim().is_empty(),
                    line.ends_with('\r'),
                ]
                .map(u8::from)
            };
            Digest::of(self.text.split('\n').map(shape))
        })
    }

    /// A digest of such a file's text could be used to guess the secret.
    fn has_secret(&self) -> bool {
        *self.has_secret.get_or_init(|| {
            self.settings.iter().any(|(_, entry)| entry.is_secret())
                || redact::holds_secret(&self.text)
        })
    }

    /// What differs from the version before, if there was one.
    pub fn changes_from(&self, before: Option<&Arc<Self>>) -> Arc<[Change]> {
        let with = before.map_or_else(Weak::new, Arc::downgrade);
        let mut compared = self.compared.lock();
        if let Some(known) = &*compared
            && known.with.ptr_eq(&with)
        {
            return known.changes.clone();
        }
        let changes = self.own(match before {
            Some(before) if before.cut != self.cut => before.changes_across_cuts(self),
            Some(before) => before.settings.changes_to(&self.settings),
            None => Settings::default().changes_to(&self.settings),
        });
        *compared = Some(Compared {
            with,
            changes: changes.clone(),
        });
        changes
    }

    /// By line, since a file that stops parsing would otherwise seem to lose every key and to gain every line.
    fn changes_across_cuts(&self, after: &Self) -> Vec<Change> {
        let by_line = self.lines().changes_to(after.lines());
        // The digests differ, so something must be said to.
        if by_line.is_empty() {
            return self.settings.changes_to(&after.settings);
        }
        by_line
    }

    /// What a workload loses with the file.
    pub fn removal(&self) -> Arc<[Change]> {
        self.own(self.settings.changes_to(&Settings::default()))
    }

    fn own(&self, mut changes: Vec<Change>) -> Arc<[Change]> {
        for change in &mut changes {
            change.config_map = Some(self.source.clone());
        }
        changes.into()
    }
}

/// The key with its indentation, if the line plainly has one.
fn key_of_line(line: &str) -> Option<&str> {
    let (key, _) = line.split_once(": ").or_else(|| line.split_once(" = "))?;
    (!key.trim().contains(' ') && key.len() <= 40).then_some(key)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(key: &str, text: &str) -> Settings {
        File::new(key, &text.into(), Text::default()).settings
    }

    fn read(key: &str, text: &str) -> Vec<String> {
        settings(key, text)
            .iter()
            .map(|(key, value)| format!("{}={}", key.setting, value.value))
            .collect()
    }

    #[test]
    fn each_format_is_read_by_key() {
        for (key, text, expected) in [
            (
                "a.yaml",
                "# pool\ndb:\n  size: 20\n",
                "config.a.yaml:db.size=20",
            ),
            (
                "a.YML",
                "\u{feff}db:\r\n  size: 20\r\n",
                "config.a.YML:db.size=20",
            ),
            (
                "a.json",
                r#"{"db": {"a.b": 20}}"#,
                r#"config.a.json:db["a.b"]=20"#,
            ),
            ("a.toml", "[db]\nsize = 20\n", "config.a.toml:db.size=20"),
            (
                "a.ini",
                "; pool\n[db]\nsize = 20\n",
                "config.a.ini:db.size=20",
            ),
            (
                "my.cnf",
                "[mysqld]\nskip-name-resolve\n",
                "config.my.cnf:mysqld.skip-name-resolve=true",
            ),
            (
                "a.properties",
                "name: Zoë\n",
                "config.a.properties:name=Zoë",
            ),
            (".env", "export SIZE=\"$HOME\" \n", "config..env:SIZE=$HOME"),
            ("config", "db:\n  size: 20\n", "config.config:db.size=20"),
            ("SIZE", "20\n", "config.SIZE=20"),
        ] {
            assert_eq!(read(key, text), [expected]);
        }
    }

    #[test]
    fn a_named_list_item_keeps_its_name_when_it_moves() {
        let (one, other) = ("- {name: a, size: 1}\n", "- {name: b, size: 2}\n");
        assert_eq!(
            read("a.yaml", &format!("{one}{other}")),
            read("a.yaml", &format!("{other}{one}"))
        );
    }

    #[test]
    fn what_cannot_be_read_by_key_is_read_by_line() {
        let bomb = (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |text, n| {
            format!("{text}a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)
        });
        let deep = format!("a: 1\nb: {}", "[".repeat(100_000));
        for (key, text) in [
            ("a.yaml", "a: [\nb: }"),
            ("a.yaml", "a: 1\na: 2"),
            ("a.json", "{\"a\": 1,\n\"a\": 2}"),
            ("a.properties", "a=1\na=2"),
            ("run.sh", "cd /app\nexec server"),
            ("Corefile", ".:53 {\n  forward . 192.0.2.1 }"),
            ("a.yaml", &bomb),
            ("a.yaml", &deep),
            ("a.json", &deep),
            ("a.toml", &deep),
        ] {
            let lines = settings(key, text);
            assert_eq!(
                lines
                    .iter()
                    .filter(|(key, _)| key.setting.is_line())
                    .count(),
                text.lines().count()
            );
        }
    }

    #[test]
    fn a_line_as_long_as_a_config_map_allows_is_read_to_its_end() {
        let ending_in = |end: &str| settings("a", &format!("{} {end}", "a".repeat(1_000_000)));
        assert_eq!(
            ending_in("size=1").changes_to(&ending_in("size=2")).len(),
            1
        );
    }

    #[test]
    fn a_secret_line_leaves_no_trace() {
        let with = |password: &str| {
            read(
                "redis.conf",
                &format!("maxmemory 1g\nrequirepass {password}\n"),
            )
        };
        assert_eq!(with("hunter2"), with("swordfish"));
    }
}
