//! A setting's name, and how one is spelt.

use std::fmt::{
    Write, {self},
};

use serde::{Deserialize, Serialize};
use smol_str::format_smolstr;

use super::{Field, Probe, ProbeTiming, Text};
use crate::words;

/// Such as `image`, `env.NAME`, `args.--flag`, `resources.limits.memory` or `config.app.yaml:database.poolSize`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Path(Text);

impl Path {
    pub const IMAGE: Self = Self(Text::new_static("image"));
    pub const PULL_POLICY: Self = Self(Text::new_static("imagePullPolicy"));
    pub const MEMORY_LIMIT: Self = Self(Text::new_static("resources.limits.memory"));
    pub const SEARCH_PATH: Self = Self(Text::new_static("env.PATH"));
    pub const COMMAND: Self = Self(Text::new_static("command"));
    pub const ARGS: Self = Self(Text::new_static("args"));

    pub fn variable(name: &str) -> Self {
        Self(format_smolstr!("env.{name}"))
    }

    /// One flag in the likes of `JAVA_OPTS`.
    pub fn flag_in_variable(name: &str, flag: &str) -> Self {
        Self(format_smolstr!("env.{name}:{flag}"))
    }

    pub fn flag(name: &str) -> Self {
        Self(format_smolstr!("args.{name}"))
    }

    pub fn file(key: &str) -> Self {
        Self(format_smolstr!("config.{key}"))
    }

    pub fn secret_variables(secret: &str) -> Self {
        Self(format_smolstr!("envFrom[{secret}]"))
    }

    pub fn missing_config_map(name: &str) -> Self {
        Self(format_smolstr!("missingConfigMap[{name}]"))
    }

    pub fn probe(probe: Probe, timing: ProbeTiming) -> Self {
        Self(format_smolstr!("{probe}Probe.{}", timing.field_name()))
    }

    /// One line of this file, under a name that the caller makes from its text.
    pub fn line(&self, name: impl fmt::Display) -> Self {
        Self(format_smolstr!("{self}:line[{name}]"))
    }

    /// The same setting of a file, for a workload that mounts another file of its name.
    pub fn in_volume(&self, volume: &str) -> Self {
        Self::file(&format!("{volume}/{}", self.below_field()))
    }

    /// The key of a ConfigMap that a person means by `KEY`, `env.KEY` or `config.KEY`.
    pub fn as_key_of_config_map(&self) -> Self {
        match self.field() {
            Field::File => self.clone(),
            Field::Variable => Self::file(self.below_field()),
            _ => Self::file(&self.0),
        }
    }

    /// For showing, storing or searching. A rule asks the other methods.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn field(&self) -> Field {
        let head = self.head();
        let has_name = self.0.as_bytes().get(head.len()) == Some(&b'.');
        Field::of(head, has_name)
    }

    pub fn is_image(&self) -> bool {
        *self == Self::IMAGE
    }

    /// The first part, such as `env` or `volumes`.
    pub fn head(&self) -> &str {
        let end = self.0.bytes().position(|byte| matches!(byte, b'.' | b'['));
        end.and_then(|end| self.0.get(..end)).unwrap_or(&self.0)
    }

    /// What follows the first dot: `POOL` of `env.POOL`. A path with no dot is all of it.
    pub fn below_field(&self) -> &str {
        self.0.split_once('.').map_or(&self.0, |(_, rest)| rest)
    }

    /// The name that the program knows it by: `db.size` of `config.app.yaml:db.size`, or `-Xmx` of `env.OPTS:-Xmx`.
    pub fn own_name(&self) -> Option<&str> {
        let is_named = matches!(self.field(), Field::Variable | Field::Flag | Field::File);
        if !is_named || self.is_line() {
            return None;
        }
        self.below_field().rsplit(':').next()
    }

    /// The last part that says what the setting is. `value` and list positions do not.
    pub fn leaf(&self) -> &str {
        words::leaf(&self.0)
    }

    /// The path up to its first list, which is the same for every item.
    pub fn without_items(&self) -> &str {
        self.0.split('[').next().unwrap_or_default()
    }

    /// The variable, if the setting is all of one and not a flag in it.
    pub fn whole_variable(&self) -> Option<&str> {
        self.whole(Field::Variable)
    }

    /// The key of its ConfigMap, if the setting is all of a file and not a part of it.
    pub fn whole_file(&self) -> Option<&str> {
        // The second of two files with one name has its volume in front.
        self.whole(Field::File)?.rsplit('/').next()
    }

    fn whole(&self, field: Field) -> Option<&str> {
        let is_whole = self.field() == field && !self.0.contains(':');
        is_whole.then(|| self.below_field())
    }

    /// The file, variable or command line that the setting is cut from. Any other setting is its own.
    pub fn origin(&self) -> Self {
        match self.field() {
            Field::Command | Field::Flag => Self::ARGS,
            Field::Variable | Field::File => match self.0.split_once(':') {
                Some((whole, _)) => whole.into(),
                None => self.clone(),
            },
            _ => self.clone(),
        }
    }

    /// What names the setting within its file, if it is a part of one. That stays when the file is renamed.
    pub fn within_file(&self) -> Option<&str> {
        let (_, inner) = self.0.split_once(':')?;
        (self.field() == Field::File).then_some(inner)
    }

    /// The same part of another file.
    pub fn moved_to(&self, file: &Self) -> Option<Self> {
        Some(Self(format_smolstr!("{file}:{}", self.within_file()?)))
    }

    /// Whether the setting is one line of a file that has no keys.
    pub fn is_line(&self) -> bool {
        self.within_file()
            .is_some_and(|inner| inner.starts_with("line["))
    }

    /// Whether the setting is `parent`, or lies below it.
    pub fn is_within(&self, parent: &Self) -> bool {
        let Some(rest) = self.0.strip_prefix(parent.as_str()) else {
            return false;
        };
        // A ConfigMap key's own dots are no separators: `config.app` does not hold `config.app.yaml`.
        let ends_in_key = parent.whole_file().is_some();
        rest.is_empty() || rest.starts_with(':') || (!ends_in_key && rest.starts_with(['.', '[']))
    }

    /// The outermost list in which the setting is known only by its position.
    pub fn positional_list(&self) -> Option<Self> {
        self.0.match_indices('[').find_map(|(at, _)| {
            let (list, rest) = self.0.split_at_checked(at)?;
            let (item, _) = rest.strip_prefix('[')?.split_once(']')?;
            let is_position = item.len() < 8 && item.parse::<usize>().is_ok();
            is_position.then(|| list.into())
        })
    }
}

impl<T: Into<Text>> From<T> for Path {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

/// A line's name is a digest, which would tell a person nothing.
impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_line() {
            return write!(f, "a line of {}", self.origin());
        }
        self.0.fmt(f)
    }
}

/// Appends a key to a path that is being spelt: `.plain`, or `["not.plain"]`.
pub fn push_key(path: &mut String, key: &str) {
    if key.is_empty()
        || key.contains(['.', '[', ']', '"', ':'])
        || key.contains(char::is_whitespace)
    {
        let _ = write!(path, "[{}]", serde_json::Value::from(key));
        return;
    }
    if !path.is_empty() && !path.ends_with(':') {
        path.push('.');
    }
    path.push_str(key);
}

/// Appends a list item, by its merge key or its position.
pub fn push_item(path: &mut String, item: impl fmt::Display) {
    let _ = write!(path, "[{item}]");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_knows_its_field_and_what_it_is_cut_from() {
        for (path, field, origin) in [
            ("image", Field::Image, "image"),
            ("imagePullPolicy", Field::ImagePull, "imagePullPolicy"),
            ("env.OPTS:-Xmx", Field::Variable, "env.OPTS"),
            ("envFrom[db]", Field::SecretVariables, "envFrom[db]"),
            ("command", Field::Command, "args"),
            ("args.--qps", Field::Flag, "args"),
            ("config.a.yaml:db.size", Field::File, "config.a.yaml"),
            ("hostPID", Field::Host, "hostPID"),
            ("environment", Field::Other, "environment"),
        ] {
            let path = Path::from(path);
            assert_eq!((path.field(), path.origin()), (field, origin.into()));
        }
    }

    #[test]
    fn a_parent_holds_only_what_lies_below_it() {
        let is_within = |path, parent| Path::from(path).is_within(&Path::from(parent));
        assert!(is_within("config.a.yaml:db.size", "config.a.yaml"));
        assert!(is_within("config.a.yaml:db[0].size", "config.a.yaml:db"));
        assert!(!is_within("config.a.yaml:dbName", "config.a.yaml:db"));
        assert!(!is_within("config.a.yaml:db", "config.a"));
    }

    #[test]
    fn a_list_without_names_holds_its_items() {
        for (item, list) in [
            (
                "config.a.yaml:db[main].hosts[1].port",
                "config.a.yaml:db[main].hosts",
            ),
            ("config.a.yaml:[0].port", "config.a.yaml:"),
        ] {
            let item = Path::from(item);
            assert_eq!(item.positional_list(), Some(list.into()));
            assert!(item.is_within(&list.into()));
        }
    }
}
