//! One key of a ConfigMap as a mounted file. It is read and compared once, however many workloads mount it.

use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use smol_str::format_smolstr;

use super::{
    formats, lines, path, quirks, tree,
    values::{Settings, Value},
};
use crate::{
    api::{Change, Digest, Reading, SettingRef, Text},
    redact,
};

#[derive(Debug, Default)]
pub struct File {
    /// `config.KEY`, with which the name of each of its settings starts.
    pub name: Text,
    /// The ConfigMap's base name.
    pub source: Text,
    pub settings: Settings,
    text: Text,
    reading: Reading,
    is_by_key: bool,
    /// Of a file that is read by key, for comparing it with a version that is not.
    lines: OnceLock<Settings>,
    digest: OnceLock<Digest>,
    spelling: OnceLock<Digest>,
    /// The version that it was last compared with, and the result.
    compared: Mutex<Option<Compared>>,
}

type Compared = (Weak<File>, Arc<[Change]>);

impl File {
    /// Its settings are `config.KEY`, or `config.KEY:path` for each value in it.
    pub fn new(key: &str, whole: &Text, source: Text, reading: Reading) -> Self {
        let name = format_smolstr!("config.{key}");
        let text = whole.trim_start_matches('\u{feff}');
        let by_key = formats::parse(key, text, reading)
            .and_then(|tree| tree::settings(&name, &tree, text, reading));
        let is_by_key = by_key.is_some();
        let mut settings = by_key.unwrap_or_else(|| without_keys(&name, text, reading));
        if reading != Reading::V1 {
            let is_by_line =
                !is_by_key && settings.iter().any(|(it, _)| path::is_line(&it.setting));
            for quirk in quirks::of(key, whole, is_by_line) {
                settings.revise(|_| true, |value| value.written(quirk));
            }
            if let Some(fault) = is_by_line.then(|| quirks::fault(key, text)).flatten() {
                settings.insert(None, &name, Value::public(&fault));
            }
        }
        Self {
            name,
            source,
            settings,
            text: whole.clone(),
            reading,
            is_by_key,
            ..Self::default()
        }
    }

    pub fn binary(key: &str, encoded: &Text, source: Text, reading: Reading) -> Self {
        let name = format_smolstr!("config.{key}");
        let is_keystore = [".jks", ".p12", ".pfx", ".keytab", ".der"]
            .iter()
            .any(|ending| key.ends_with(ending));
        let value = if is_keystore || reading.names_secret(&name) {
            Value::secret(encoded)
        } else {
            Value::public(&format!("(binary {})", Digest::of([encoded.as_bytes()])))
        };
        let mut settings = Settings::default();
        settings.insert(None, &name, value);
        Self {
            name,
            source,
            settings,
            ..Self::default()
        }
    }

    /// The same file as `config.VOLUME/KEY`, for a workload that mounts another of its name.
    pub fn within(&self, volume: &str) -> Self {
        let renamed = |name: &str| name.replacen("config.", &format!("config.{volume}/"), 1);
        let mut settings = Settings::default();
        for (key, value) in self.settings.iter() {
            settings.insert(None, &renamed(&key.setting), value.clone());
        }
        let Self {
            source,
            text,
            reading,
            is_by_key,
            ..
        } = self;
        let (name, source, text) = (renamed(&self.name).into(), source.clone(), text.clone());
        Self {
            name,
            source,
            settings,
            text,
            reading: *reading,
            is_by_key: *is_by_key,
            ..Self::default()
        }
    }

    fn lines(&self) -> &Settings {
        if !self.is_by_key || self.reading == Reading::V1 {
            return &self.settings;
        }
        self.lines.get_or_init(|| {
            lines::settings(
                &self.name,
                self.text.trim_start_matches('\u{feff}'),
                self.reading,
            )
        })
    }

    pub fn starting_with<'a>(
        &'a self,
        prefix: &Text,
    ) -> impl Iterator<Item = (&'a SettingRef, &'a Value)> + use<'a> {
        if path::is_line(prefix) {
            self.lines()
        } else {
            &self.settings
        }
        .starting_with(prefix)
    }

    pub fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| self.settings.digest())
    }

    /// Of its lines as they stand. Of a file with a secret in it, only their order and indentation are digested.
    pub fn spelling(&self) -> Digest {
        *self.spelling.get_or_init(|| {
            let lines = self
                .text
                .split('\n')
                .filter(|line| formats::is_meaningful(line));
            let may_leak = self.settings.iter().any(|(_, value)| value.is_secret())
                || redact::holds_secret(&self.text);
            if !may_leak {
                return Digest::of(lines);
            }
            let is_key = |key: &&str| !key.trim().contains(' ') && key.len() <= 40;
            let keys =
                lines.filter_map(|line| line.split_once(": ").or_else(|| line.split_once(" = ")));
            Digest::of_set([
                self.settings.spelling(),
                Digest::of(keys.map(|(key, _)| key).filter(is_key)),
            ])
        })
    }

    /// What differs from the version before, if there was one.
    pub fn changes_from(&self, before: Option<&Arc<Self>>) -> Arc<[Change]> {
        let version = before.map_or_else(Weak::new, Arc::downgrade);
        let mut compared = self.compared.lock();
        if let Some((_, changes)) = compared
            .as_ref()
            .filter(|(known, _)| known.ptr_eq(&version))
        {
            return changes.clone();
        }
        let changes = match before {
            // Otherwise a file that stops parsing would seem to lose every key and to gain every line.
            Some(before) if before.is_by_key != self.is_by_key => {
                before.lines().changes_to(self.lines())
            }
            Some(before) => before.settings.changes_to(&self.settings),
            None => Settings::default().changes_to(&self.settings),
        };
        compared.insert((version, self.own(changes))).1.clone()
    }

    /// What a workload loses with the file.
    pub fn removal(&self) -> Arc<[Change]> {
        self.own(self.settings.changes_to(&Settings::default()))
    }

    fn own(&self, changes: Vec<Change>) -> Arc<[Change]> {
        changes
            .into_iter()
            .map(|change| Change {
                config_map: Some(self.source.clone()),
                ..change
            })
            .collect()
    }
}

fn without_keys(name: &str, text: &str, reading: Reading) -> Settings {
    let mut settings = Settings::default();
    let has_lines = text.trim().contains('\n');
    if text.contains("PRIVATE KEY") || (has_lines && reading.names_secret(name)) {
        settings.insert(None, name, Value::secret(text));
    } else if has_lines && !text.contains("BEGIN CERTIFICATE") {
        return lines::settings(name, text, reading);
    } else {
        let value = reading
            .value(name, text.trim())
            .written_if(text != text.trim(), "with white space around it");
        settings.insert(None, name, value);
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(key: &str, text: &str) -> Settings {
        File::new(key, &text.into(), Text::default(), Reading::CURRENT).settings
    }

    fn read(key: &str, text: &str) -> Vec<String> {
        settings(key, text)
            .iter()
            .map(|(key, value)| format!("{}={}", key.setting, value.text))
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
            ("in.conf", "[INPUT]\n  Name tail"),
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
                    .filter(|(key, _)| path::is_line(&key.setting))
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
