//! A name and its value within a line: `password=x`, `"token": "x"`, `<password>x`, `requirepass x`, "the password is x".

use super::{
    Style,
    given::Given,
    labels::LabelsInText,
    names,
    secrecy::Secrecy,
    separator::{NameInLine, is_in_name},
};
use crate::text::{first_bytes, split_before};

/// Reads a text line by line, since a name may stand on the line above its value.
pub struct Assignments<'a> {
    style: Style,
    labels: LabelsInText<'a>,
    block: Option<Block<'a>>,
    /// After a JAAS `LoginModule`, `user_NAME` holds that user's password.
    in_login_module: bool,
}

/// The lines below a secret's name.
#[derive(Clone, Copy)]
enum Block<'a> {
    /// After `password: |`, they are all one value.
    Value { indentation: usize },
    /// After `secrets:`, each has a value of its own.
    Collection { indentation: usize, name: &'a str },
}

impl<'a> Assignments<'a> {
    pub fn new(style: Style) -> Self {
        Self {
            style,
            labels: LabelsInText::default(),
            block: None,
            in_login_module: false,
        }
    }

    pub fn secrets_in(&mut self, line: &'a str) -> Vec<&'a str> {
        let mut found = Vec::from_iter(self.in_block(line));
        let mut rest = line;
        // This holds after `"secrets": {`, until the closing brace.
        let mut group = None;
        while let Some((gap, name)) = next_name(line, rest) {
            rest = name.after;
            group.take_if(|_| gap.contains('}'));
            self.in_login_module |= name.text.ends_with("LoginModule");
            self.labels.pass(gap, name);
            if name.before.ends_with("</") {
                continue;
            }
            let read = self.labels.read(name, self.style);
            found.extend(read.earlier_secret);
            let secrecy = self.secrecy_of(name, group).max(read.secrecy);
            if secrecy == Secrecy::Nothing {
                continue;
            }
            let Some(given) = Given::after(name) else {
                continue;
            };
            if given.opens_collection() {
                group = Some(name.text)
                    .filter(|name| names::is_group(name))
                    .or(group);
            } else if given.continues_below() {
                let ends_line = name.after.trim().len() <= 4;
                let opens = secrecy >= Secrecy::Likely && self.style == Style::Code && ends_line;
                self.block = opens.then(|| Block::below(line, name.text, &given));
            } else if !read.gives_secrets_name {
                found.extend(given.secret(secrecy, self.style));
            }
        }
        found
    }

    fn secrecy_of(&self, name: NameInLine<'_>, group: Option<&str>) -> Secrecy {
        // OAuth passes its authorisation code in a query.
        if name.text == "code" && name.before.ends_with(['?', '&']) {
            return Secrecy::Possible;
        }
        if self.in_login_module && name.text.starts_with("user_") {
            return Secrecy::Certain;
        }
        let own = names::of_name(name.text);
        match group {
            _ if own == Secrecy::Nothing && names::is_group(name.text) => Secrecy::Likely,
            Some(group) => own.max(names::of_member(group, name.text)),
            None => own,
        }
    }

    fn in_block(&mut self, line: &'a str) -> Option<&'a str> {
        self.block.take_if(|block| block.ends_at(line));
        self.block?.secret_in(line.trim())
    }
}

impl<'a> Block<'a> {
    fn below(line: &str, name: &'a str, given: &Given<'_>) -> Self {
        let indentation = indentation_of(line);
        if given.opens_yaml_collection() {
            Self::Collection { indentation, name }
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
            Self::Collection { indentation, .. } => indentation_of(line) <= indentation,
            Self::Value { indentation } => {
                indentation_of(line) <= indentation && text.contains([':', '='])
            }
        }
    }

    fn secret_in(self, text: &str) -> Option<&str> {
        let (secrecy, value) = match (self, text.split_once(": ")) {
            (Self::Collection { name, .. }, Some((key, value))) => {
                (names::of_member(name, key), value)
            }
            (Self::Collection { .. }, None) if text.ends_with(':') => return None,
            _ => (Secrecy::Likely, text.trim_start_matches("- ")),
        };
        secrecy
            .covers(value.trim_matches(['"', '\'']))
            .then_some(value)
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

fn indentation_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
