//! A secret that its neighbour names, as in `{name: DB_PASSWORD, value: x}` or `<add key="ApiKey" value="x"/>`.

use std::collections::HashMap;

use super::{Style, about, given::Given, names, secrecy::Secrecy, separator::NameInLine, shapes};
use crate::words::listed;

/// The keys whose values say what a value nearby is.
const NAMING: &str =
    "name key header id field param parameter property variable var env attribute setting type";
/// Other keys than `value` that hold what is named.
const HOLDING: &str = "values val default content data text string";
/// These say by themselves that the value is a secret.
const FLAGS: &str = "secret sensitive secure secured masked";

/// The part that a key plays. Keys belong together if their stems are the same, as `a.name` and `a.value` do.
#[derive(Clone, Copy)]
enum Role<'a> {
    Naming(Stem<'a>),
    Holding(Stem<'a>),
}

/// What comes before a key's last word, and the number after it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Stem<'a>(&'a str, &'a str);

impl<'a> Role<'a> {
    fn of(key: &'a str) -> Option<Self> {
        let unnumbered = key.trim_end_matches(|c: char| c.is_ascii_digit());
        let word = about::last_word(unnumbered);
        let start = unnumbered
            .strip_suffix(word)?
            .trim_end_matches(['_', '-', '.']);
        // `headerValue` goes with `header`, `httpHeaderName` and `name` alike.
        let is_general = listed(start, NAMING)
            || listed(start, HOLDING)
            || listed(about::last_word(start), "header");
        let stem = Stem(
            if is_general { "" } else { start },
            key.strip_prefix(unnumbered)?,
        );
        if listed(word, NAMING) {
            Some(Self::Naming(stem))
        } else if listed(word, "value") || listed(word, HOLDING) {
            Some(Self::Holding(stem))
        } else {
            None
        }
    }
}

/// What a value's neighbours say of it.
#[derive(Clone, Copy, Default)]
pub struct Label(Secrecy);

impl Label {
    pub const SECRET: Self = Self(Secrecy::Certain);

    /// Whether a value with this label is a secret.
    pub fn covers(self, value: &str) -> bool {
        self.0.covers(value)
    }

    /// As `[X-Api-Key, x]`. A list of names, such as `[password, email]`, is no such pair.
    pub fn is_secret_pair(name: &str, value: &str) -> bool {
        let secrecy = names::of_name(name);
        secrecy >= Secrecy::Likely && secrecy.covers(value) && shapes::is_like_password(value)
    }
}

/// The labels in one mapping of a parsed file.
pub struct Labels<'a>(HashMap<Stem<'a>, Secrecy>);

impl<'a> Labels<'a> {
    pub fn among(fields: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let mut labels = HashMap::new();
        for (key, text) in fields {
            let (stem, secrecy) = match (text, of_label(text)) {
                ("true", _) if listed(key, FLAGS) => (Stem::default(), Secrecy::Certain),
                (_, Secrecy::Nothing) => continue,
                (_, secrecy) => match Role::of(key) {
                    Some(Role::Naming(stem)) => (stem, secrecy),
                    _ => continue,
                },
            };
            let known = labels.entry(stem).or_default();
            *known = secrecy.max(*known);
        }
        Self(labels)
    }

    /// The label of this key's value. `outer` is that of the whole mapping, as in `value: {stringValue: x}`.
    pub fn of(&self, key: &'a str, outer: Label) -> Label {
        if self.0.is_empty() && outer.0 == Secrecy::Nothing {
            return outer;
        }
        let Some(Role::Holding(stem)) = Role::of(key) else {
            return Label::default();
        };
        Label(outer.0.max(self.0.get(&stem).copied().unwrap_or_default()))
    }
}

/// A title such as "Reset your password" names no setting.
fn of_label(text: &str) -> Secrecy {
    match text {
        "SecureString" => Secrecy::Certain,
        _ if text.len() > 128 || text.split(' ').nth(2).is_some() => Secrecy::Nothing,
        _ => names::of_name(text),
    }
}

/// Follows labels through a text that is not parsed.
#[derive(Default)]
pub struct LabelsInText<'a> {
    /// The last label, until a `value` takes it.
    label: Option<(Stem<'a>, Secrecy)>,
    /// A `value` that came before any label in its item.
    unlabelled: Option<NameInLine<'a>>,
    item_has_label: bool,
}

/// What labels say at one name.
#[derive(Default)]
pub struct Read<'a> {
    pub secrecy: Secrecy,
    /// Whether its value is a secret's name, which is no secret itself.
    pub gives_secrets_name: bool,
    /// A value further up that this name shows to be a secret.
    pub earlier_secret: Option<&'a str>,
}

impl<'a> LabelsInText<'a> {
    /// `gap` is what lies between this name and the last, and may start a new item.
    pub fn pass(&mut self, gap: &str, name: NameInLine<'_>) {
        let opens_tag = gap.ends_with('<') && name.after.starts_with(' ');
        let is_before_brace = name.after.trim_start().starts_with(['{', '}']);
        if name.text == "-" || opens_tag || is_before_brace || gap.contains(['{', '}']) {
            self.unlabelled = None;
            self.item_has_label = false;
        }
    }

    pub fn read(&mut self, name: NameInLine<'a>, style: Style) -> Read<'a> {
        // Terraform writes `variable "db_password" {`.
        if name.after.starts_with("\" {") && name.word_before() == "variable" {
            self.label = Some((Stem::default(), names::of_name(name.text)));
        }
        if !may_have_value(name) {
            return Read::default();
        }
        match Role::of(name.text) {
            Some(Role::Naming(stem)) => self.note(name, stem, style).unwrap_or_default(),
            Some(Role::Holding(stem)) => Read {
                secrecy: self.take(name, stem),
                ..Read::default()
            },
            None => Read::default(),
        }
    }

    /// Only `name` and `key` replace a label, so that a `type` between a name and its value takes nothing from it.
    fn note(&mut self, name: NameInLine<'a>, stem: Stem<'a>, style: Style) -> Option<Read<'a>> {
        let secrecy = of_label(Given::after(name)?.assigned_name()?);
        let is_main = listed(name.text, "name key");
        if is_main || secrecy > self.label.map_or(Secrecy::Nothing, |(_, known)| known) {
            self.label = Some((stem, secrecy));
        }
        self.item_has_label = true;
        let earlier = self.unlabelled.and_then(Given::after);
        Some(Read {
            secrecy: Secrecy::Nothing,
            gives_secrets_name: is_main && secrecy >= Secrecy::Possible,
            earlier_secret: earlier.and_then(|given| given.secret(secrecy, style)),
        })
    }

    fn take(&mut self, name: NameInLine<'a>, stem: Stem<'a>) -> Secrecy {
        let label = self.label.filter(|(known, _)| *known == stem);
        if listed(name.text, "value") {
            self.label = None;
            self.unlabelled = (!self.item_has_label).then_some(name);
        } else if !Given::after(name).is_some_and(|given| given.is_assigned()) {
            return Secrecy::Nothing;
        }
        label.map_or(Secrecy::Nothing, |(_, secrecy)| secrecy)
    }
}

/// Most words of a text fail this, which is far quicker than taking them apart.
fn may_have_value(name: NameInLine<'_>) -> bool {
    let rest = name
        .after
        .trim_start_matches(['\\', '"', '\'', ']', ')', ' ', '\t']);
    rest.starts_with([':', '=', '>', ',']) || name.text.eq_ignore_ascii_case("value")
}
