//! Folds the lines of a log into entries, so that an error counts once however long its stack trace is.

use std::borrow::Cow;

use jiff::Timestamp;

use super::line::{Level, Line};
use crate::{api::Digest, outcome::last_words::is_thrown};

/// Further on, a message is likelier to have a name or a user's text in it.
const WORDS_IN_PATTERN: usize = 6;

#[derive(Debug)]
pub struct Entry<'a> {
    pub at: Timestamp,
    pub level: Option<Level>,
    /// The line of it that says most.
    pub text: &'a str,
    message: Cow<'a, str>,
    trace: Trace,
}

/// How far an entry's stack trace has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Trace {
    /// One may follow.
    Expected,
    /// Its frames are being listed. Python names the exception after them.
    Open { is_named_last: bool },
    /// Any that follows is another's.
    Closed,
}

/// The part that a line plays in a stack trace of Java, Python, Go, Node.js, Ruby, PHP or .NET.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    Heading {
        is_named_last: bool,
    },
    Exception,
    Frame,
    /// It announces a further trace of the same error.
    Link,
    /// It is blank or indented, or only goes on from the line before.
    Continuation,
}

impl Part {
    fn of(line: &str, trace: Trace) -> Option<Self> {
        let text = line.trim_start();
        // One space may only be there to line a level up.
        let is_indented = line.starts_with('\t') || line.starts_with("  ");
        let starts = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
        let is_in_trace = matches!(trace, Trace::Open { .. });
        // Go indents only the second line of each frame.
        let is_call = text.ends_with(')') && !text.split('(').next()?.contains(' ');
        Some(if starts(&["Traceback (most recent"]) {
            Self::Heading {
                is_named_last: true,
            }
        } else if starts(&["Stack trace:", "stack backtrace:"])
            || (starts(&["goroutine "]) && text.ends_with("]:"))
        {
            Self::Heading {
                is_named_last: false,
            }
        } else if starts(&["During handling of", "The above exception"]) {
            Self::Link
        } else if is_indented && starts(&["at ", "File \"", "from "]) && has_place(text) {
            Self::Frame
        } else if text.is_empty()
            || is_indented
            || (is_in_trace && (is_call || starts(&["created by ", "#"])))
            || starts(&["Caused by"])
        {
            Self::Continuation
        } else if is_thrown(text) {
            Self::Exception
        } else {
            return None;
        })
    }
}

/// Whether the text names a place in a program's code.
fn has_place(text: &str) -> bool {
    text.ends_with(')') || text.contains(".rb:") || text.contains("line ") || text.contains("s:")
}

impl<'a> Entry<'a> {
    fn new(at: Timestamp, text: &'a str) -> Self {
        let Line { level, message } = Line::read(text);
        // A trace after a routine line was printed by other code. One after a debugging line is only more detail.
        let trace = match level {
            Some(Level::Info) => Trace::Closed,
            _ => Trace::Expected,
        };
        Self {
            at,
            level,
            text,
            message,
            trace,
        }
    }

    /// Takes a line of a trace, unless it begins another entry.
    fn take(&mut self, part: Part, line: &'a str) -> bool {
        let open = |is_named_last| Trace::Open { is_named_last };
        self.trace = match (part, self.trace) {
            (Part::Continuation, _) => return true,
            (Part::Link, _) => Trace::Expected,
            (Part::Heading { is_named_last }, Trace::Expected) => open(is_named_last),
            (Part::Exception, Trace::Expected) => open(false),
            (Part::Exception, trace) if trace == open(true) => Trace::Closed,
            (Part::Frame, trace @ Trace::Open { .. }) => trace,
            (Part::Frame, _) => open(false),
            (Part::Heading { .. } | Part::Exception, _) => return false,
        };
        let says_little = self.level.is_none() || self.text.starts_with("Traceback");
        if part == Part::Exception && says_little {
            (self.text, self.message) = (line, line.into());
        }
        if self.level != Some(Level::Debug) {
            self.level = Some(Level::Error);
        }
        true
    }

    /// The same for all the entries that differ only in their level, numbers, paths and addresses.
    pub fn pattern(&self) -> u16 {
        let is_variable = |word: &&str| word.contains(|c: char| c.is_numeric() || "/@".contains(c));
        let steady = self.message.split_whitespace();
        let words = steady
            .filter(|word| !is_variable(word))
            .flat_map(|word| word.split(|c: char| !c.is_alphabetic()))
            .filter(|word| !word.is_empty() && Level::named(word).is_none());
        let [first, second, ..] = Digest::of(words.take(WORDS_IN_PATTERN)).bytes();
        u16::from_be_bytes([first, second])
    }
}

/// `lines` are in the order of their writing, each with its time.
pub fn entries<'a>(lines: impl Iterator<Item = (Timestamp, &'a str)>) -> Vec<Entry<'a>> {
    let mut entries: Vec<Entry<'a>> = Vec::new();
    for (at, line) in lines {
        let last = entries.last_mut();
        let part = Part::of(line, last.as_ref().map_or(Trace::Closed, |last| last.trace));
        let Some(part) = part else {
            entries.push(Entry::new(at, line));
            continue;
        };
        let is_taken = last.is_some_and(|last| last.take(part, line));
        // A read may begin in the middle of a trace, whose start has been counted before.
        if !is_taken && matches!(part, Part::Heading { .. } | Part::Exception) {
            let mut entry = Entry::new(at, line);
            (entry.level, entry.trace) = (None, Trace::Expected);
            entry.take(part, line);
            entries.push(entry);
        }
    }
    entries
}
