//! One read of one container's log, as counts over time.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range};

use jiff::{SignedDuration, Timestamp};

use super::{
    entries::{Entry, entries},
    line::Level,
};
use crate::{
    api::{LogCounts, LogPattern, Text},
    change::GivenSecrets,
    outcome::{LogTail, last_words},
    time::part_of,
};

/// What one read asks for: the last lines of its span, up to so many bytes.
pub const MOST_LINES: usize = 1000;
pub const MOST_BYTES: usize = 256 << 10;
/// Time is cut into this many parts, to tell a burst from a lasting rise.
pub(super) const PARTS: usize = 12;
/// The share of the time that each has.
pub(super) const PART: f32 = 1.0 / 12.0;
pub(super) const MOST_PATTERNS: usize = 12;
/// A proxy tells of one error twice: in its own words, and in its access log.
pub(super) const MOST_QUOTES: usize = 2;

/// The part of a container's log that is wanted.
#[derive(Clone, Debug, PartialEq)]
pub struct Stream {
    pub pod: Text,
    pub container: Text,
    pub span: Range<Timestamp>,
}

#[derive(Clone, Debug)]
pub struct Excerpt {
    pub stream: Stream,
    /// Equal parts of the time that was read, which in a busy log stands for the whole span.
    pub(super) parts: [LogCounts; PARTS],
    pub(super) patterns: Box<[LogPattern]>,
    /// A masked line of each of the commonest new errors, with its pattern.
    pub(super) quotes: Box<[(u16, Text)]>,
    /// What was read is too small a part of the span to stand for it.
    pub(super) is_too_busy: bool,
}

/// An excerpt whose lines are yet to be masked.
pub struct Reading {
    excerpt: Excerpt,
    lines: Vec<(u16, String)>,
}

impl Reading {
    /// `log` has the kubelet's time before each line. `known` are the patterns of the good state's errors.
    ///
    /// Returns nothing for any other text, such as what the kubelet says when the container is gone.
    pub fn of(stream: Stream, log: &[u8], known: &[u16]) -> Option<Self> {
        let text = plain_text(log);
        let mut lines: Vec<_> = text.lines().filter_map(timed).collect();
        if lines.is_empty() && !log.is_empty() {
            return None;
        }
        let is_cut = log.len() >= MOST_BYTES;
        let is_whole = !is_cut && lines.len() < MOST_LINES;
        lines.truncate(lines.len().saturating_sub(is_cut.into()));
        lines.retain(|(at, _)| stream.span.contains(at));
        let read = match (lines.first(), lines.last()) {
            _ if is_whole => stream.span.clone(),
            (Some((first, _)), Some((last, _))) => *first..*last,
            _ => stream.span.end..stream.span.end,
        };
        let least = part_of(length(&stream.span), 100).max(SignedDuration::from_secs(1));
        let entries = entries(lines.into_iter());
        let patterns = patterns(&entries);
        let lines = lines_to_quote(&patterns, known);
        let excerpt = Excerpt {
            is_too_busy: !is_whole && length(&read) < least,
            parts: count(&entries, &read),
            patterns: patterns.iter().map(|(pattern, _)| *pattern).collect(),
            quotes: Box::default(),
            stream,
        };
        Some(Self { excerpt, lines })
    }

    pub fn has_lines(&self) -> bool {
        !self.lines.is_empty()
    }

    /// With `None`, the secrets that the pod was given are not known, and no line is kept.
    pub fn masked(self, secrets: Option<&GivenSecrets>) -> Excerpt {
        let mask = |(pattern, line): (u16, String)| {
            // The empty line says that this one has its start.
            let masked = last_words(None, &format!("\n{line}"), secrets?);
            Some((pattern, masked.into_iter().next()?))
        };
        Excerpt {
            quotes: self.lines.into_iter().filter_map(mask).collect(),
            ..self.excerpt
        }
    }
}

/// Without colours, and with very long lines cut short.
fn plain_text(log: &[u8]) -> String {
    let mut tail = LogTail::default();
    tail.push(log);
    let text = tail.finish();
    // Each by itself, since an escape that is never closed would take all that follows with it.
    let lines = text.lines().map(anstream::adapter::strip_str);
    lines.map(|line| line.to_string() + "\n").collect()
}

fn timed(line: &str) -> Option<(Timestamp, &str)> {
    let (time, text) = line.split_once(' ').unwrap_or((line, ""));
    Some((time.parse().ok()?, text))
}

pub(super) fn length(span: &Range<Timestamp>) -> SignedDuration {
    span.end.duration_since(span.start)
}

/// The part that something falls in, which is this share of the way through.
pub(super) fn part_at(share: f32) -> usize {
    let starts = (1..u8::MAX).map(|part| f32::from(part) * PART);
    starts
        .take(PARTS - 1)
        .filter(|start| *start <= share)
        .count()
}

fn count(entries: &[Entry<'_>], read: &Range<Timestamp>) -> [LogCounts; PARTS] {
    let mut parts = [LogCounts {
        seconds: length(read).as_secs_f32() * PART,
        ..LogCounts::default()
    }; PARTS];
    for entry in entries {
        let share = length(&(read.start..entry.at)).div_duration_f32(length(read));
        if let Some(part) = parts.get_mut(part_at(share)) {
            part.lines += 1;
            part.errors += u32::from(entry.level == Some(Level::Error));
            part.plain += u32::from(entry.level.is_none());
        }
    }
    parts
}

/// The commonest errors and warnings, errors first, each with its last line.
fn patterns<'a>(entries: &[Entry<'a>]) -> Vec<(LogPattern, &'a str)> {
    let mut groups = BTreeMap::new();
    let serious = entries
        .iter()
        .filter(|entry| entry.level >= Some(Level::Warning));
    for entry in serious {
        let (digest, warning) = (entry.pattern(), entry.level == Some(Level::Warning));
        let first = LogPattern {
            digest,
            count: 0,
            warning,
        };
        let (pattern, line) = groups.entry((digest, warning)).or_insert((first, ""));
        pattern.count += 1;
        *line = entry.text;
    }
    let mut patterns: Vec<_> = groups.into_values().collect();
    patterns.sort_by_key(|(pattern, _)| (pattern.warning, Reverse(pattern.count)));
    patterns.truncate(2 * MOST_PATTERNS);
    patterns
}

/// The commonest new errors, and the commonest old one, which may be all that has grown.
fn lines_to_quote(patterns: &[(LogPattern, &str)], known: &[u16]) -> Vec<(u16, String)> {
    let errors = patterns.iter().filter(|(pattern, _)| !pattern.warning);
    let (old, new): (Vec<_>, Vec<_>) =
        errors.partition(|(pattern, _)| known.contains(&pattern.digest));
    let chosen = new.iter().take(MOST_QUOTES).chain(old.first());
    chosen
        .map(|(pattern, line)| (pattern.digest, (*line).to_owned()))
        .collect()
}
