//! A name and its value within a line: `password=x`, `"token": "x"`, `<password>x`, `requirepass x`, "the password is x".

use super::{
    Style,
    given::{Given, NameInLine, is_in_name},
    names::{self, Secrecy},
};
use crate::{
    text::{first_bytes, split_before},
    words::among,
};

/// Reads a text line by line, since a name may stand on the line above its value.
pub struct Assignments {
    style: Style,
    /// After `name: DB_PASSWORD`, what that says of the next `value`.
    labelled: Secrecy,
    block: Option<Block>,
    /// After a JAAS `LoginModule`, `user_NAME` holds that user's password.
    in_login_module: bool,
}

/// The lines below a secret's name.
#[derive(Clone, Copy)]
enum Block {
    /// After `password: |`, they are all one value.
    Value { indentation: usize },
    /// After `secrets:`, each has a value of its own.
    Collection { indentation: usize },
}

impl Assignments {
    pub fn new(style: Style) -> Self {
        Self {
            style,
            labelled: Secrecy::Nothing,
            block: None,
            in_login_module: false,
        }
    }

    pub fn secrets_in<'a>(&mut self, line: &'a str) -> Vec<&'a str> {
        let mut found = Vec::from_iter(self.in_block(line));
        let mut rest = line;
        // This holds after `"secrets": {`, until the closing brace.
        let mut in_group = false;
        while let Some((gap, name)) = next_name(line, rest) {
            rest = name.after;
            in_group &= !gap.contains('}');
            self.in_login_module |= name.text.ends_with("LoginModule");
            let Some(secrecy) = self.secrecy_of(name, in_group) else {
                continue;
            };
            let Some(given) = Given::after(name) else {
                continue;
            };
            // A label's value may be a secret's name, which is no secret itself.
            let is_secrets_name =
                is_label(name) && self.note_label(name, &given) != Secrecy::Nothing;
            if given.opens_collection() {
                in_group |= names::is_group(name.text);
            } else if given.continues_below() {
                let ends_line = name.after.trim().len() <= 4;
                let opens = secrecy >= Secrecy::Likely && self.style == Style::Code && ends_line;
                self.block = opens.then(|| Block::below(line, &given));
            } else if !is_secrets_name {
                found.extend(given.secret(secrecy, self.style));
            }
        }
        found
    }

    /// There is none for a name whose value need not be read.
    fn secrecy_of(&mut self, name: NameInLine<'_>, in_group: bool) -> Option<Secrecy> {
        if name.before.ends_with("</") {
            return None;
        }
        if name.text.eq_ignore_ascii_case("value") {
            return Some(std::mem::replace(&mut self.labelled, Secrecy::Nothing));
        }
        // OAuth passes its authorisation code in a query.
        if name.text == "code" && name.before.ends_with(['?', '&']) {
            return Some(Secrecy::Possible);
        }
        if self.in_login_module && name.text.starts_with("user_") {
            return Some(Secrecy::Certain);
        }
        match names::of_name(name.text) {
            Secrecy::Nothing if names::is_group(name.text) => Some(Secrecy::Likely),
            Secrecy::Nothing if in_group && !names::is_about(name.text) => Some(Secrecy::Likely),
            Secrecy::Nothing if !is_label(name) => None,
            secrecy => Some(secrecy),
        }
    }

    /// Returns what is known of the next `value`. A `type` between the name and the value takes nothing from that.
    fn note_label(&mut self, label: NameInLine<'_>, given: &Given<'_>) -> Secrecy {
        if let Some(named) = given.assigned_name() {
            let secrecy = names::of_name(named);
            let is_type = label.text.eq_ignore_ascii_case("type");
            self.labelled = if is_type {
                secrecy.max(self.labelled)
            } else {
                secrecy
            };
        }
        self.labelled
    }

    fn in_block<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        self.block.take_if(|block| block.ends_at(line));
        let value = self.block?.value_in(line.trim())?;
        Secrecy::Likely.covers(value).then_some(value)
    }
}

impl Block {
    fn below(line: &str, given: &Given<'_>) -> Self {
        let indentation = indentation_of(line);
        if given.opens_yaml_collection() {
            Self::Collection { indentation }
        } else {
            Self::Value { indentation }
        }
    }

    fn ends_at(self, line: &str) -> bool {
        let text = line.trim();
        if text.is_empty() {
            return false;
        }
        if text.starts_with("</") || text.starts_with(')') {
            return true;
        }
        match self {
            Self::Collection { indentation } => indentation_of(line) <= indentation,
            Self::Value { indentation } => {
                indentation_of(line) <= indentation && text.contains([':', '='])
            }
        }
    }

    fn value_in(self, text: &str) -> Option<&str> {
        match (self, text.split_once(": ")) {
            (Self::Collection { .. }, Some((key, _))) if names::is_about(key) => None,
            (Self::Collection { .. }, Some((_, value))) => Some(value),
            (Self::Collection { .. }, None) if text.ends_with(':') => None,
            _ => Some(text.trim_start_matches("- ")),
        }
    }
}

/// The first name in `rest`, which is the end of `line`, and what is skipped to reach it.
fn next_name<'a>(line: &'a str, rest: &'a str) -> Option<(&'a str, NameInLine<'a>)> {
    let (gap, from_name) = split_before(rest, is_in_name);
    let (text, after) = split_before(from_name, |c| !is_in_name(c));
    let before = first_bytes(line, line.len() - from_name.len());
    (!text.is_empty()).then_some((
        gap,
        NameInLine {
            before,
            text,
            after,
        },
    ))
}

/// Whether its value says what a `value` nearby is.
fn is_label(name: NameInLine<'_>) -> bool {
    among(name.text, &["name", "key", "type"])
}

fn indentation_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
