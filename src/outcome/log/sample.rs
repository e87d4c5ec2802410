//! All that has been read of one container's log, over several pods and reads.

use std::{cmp::Reverse, ops::Range};

use jiff::Timestamp;

use super::excerpt::{Excerpt, MOST_PATTERNS, MOST_QUOTES, PART, PARTS, length, part_at};
use crate::api::{ContainerLog, LogCounts, LogPattern, Text};

/// More bursts than this in one soak are a habit, and count.
const MOST_BURSTS: usize = 2;

#[derive(Debug)]
pub struct Sample<'a> {
    container: &'a Text,
    excerpts: Vec<&'a Excerpt>,
    /// Some of the reads could not be used.
    pub(super) was_too_busy: bool,
}

impl<'a> Sample<'a> {
    pub fn of(container: &'a Text, all: impl IntoIterator<Item = &'a Excerpt>) -> Self {
        let its = all.into_iter();
        let (busy, excerpts): (Vec<_>, Vec<_>) = its
            .filter(|excerpt| excerpt.stream.container == *container)
            .partition(|excerpt| excerpt.is_too_busy);
        Self {
            container,
            excerpts,
            was_too_busy: !busy.is_empty(),
        }
    }

    /// From the start of the first read to the end of the last, if there is any.
    pub fn span(&self) -> Option<Range<Timestamp>> {
        let spans = self.excerpts.iter().map(|excerpt| &excerpt.stream.span);
        let start = spans.clone().map(|span| span.start).min()?;
        Some(start..spans.map(|span| span.end).max()?)
    }

    pub fn total(&self) -> LogCounts {
        self.excerpts.iter().flat_map(|excerpt| excerpt.parts).sum()
    }

    /// The counts in equal parts of its span, earliest first.
    pub(super) fn parts(&self) -> [LogCounts; PARTS] {
        let mut parts = [LogCounts::default(); PARTS];
        let Some(whole) = self.span() else {
            return parts;
        };
        for excerpt in &self.excerpts {
            let span = &excerpt.stream.span;
            let start = length(&(whole.start..span.start)).div_duration_f32(length(&whole));
            let step = length(span).div_duration_f32(length(&whole)) * PART;
            for (number, counts) in (0_u8..).zip(excerpt.parts) {
                let middle = start + (f32::from(number) + 0.5) * step;
                if let Some(part) = parts.get_mut(part_at(middle)) {
                    *part = [*part, counts].into_iter().sum();
                }
            }
        }
        parts
    }

    /// Tells whether a part has far more errors than most.
    fn burst_test(&self) -> impl Fn(&LogCounts) -> bool {
        let mut errors = self.parts().map(|part| part.errors);
        errors.sort_unstable();
        let median = errors[PARTS / 2];
        move |part| part.errors > 3 + 3 * median
    }

    /// The counts without its bursts.
    pub(super) fn steady(&self) -> LogCounts {
        let is_burst = self.burst_test();
        let parts = self.parts().into_iter();
        parts.filter(|part| !is_burst(part)).sum()
    }

    pub(super) fn thirds(&self) -> [LogCounts; 3] {
        let mut parts = self.parts().into_iter();
        [(); 3].map(|()| parts.by_ref().take(PARTS / 3).sum())
    }

    pub(super) fn by_pod(&self) -> impl Iterator<Item = LogCounts> {
        let mut excerpts = self.excerpts.clone();
        excerpts.sort_by_key(|excerpt| &excerpt.stream.pod);
        let pods = excerpts.chunk_by(|one, other| one.stream.pod == other.stream.pod);
        let totals: Vec<_> = pods
            .map(|pod| pod.iter().flat_map(|excerpt| excerpt.parts).sum())
            .collect();
        totals.into_iter()
    }

    /// Errors first, and the commonest first.
    pub(super) fn patterns(&self) -> Vec<LogPattern> {
        let mut all: Vec<LogPattern> = Vec::new();
        for pattern in self.excerpts.iter().flat_map(|excerpt| &excerpt.patterns) {
            let is_same = |known: &&mut LogPattern| {
                (known.digest, known.warning) == (pattern.digest, pattern.warning)
            };
            match all.iter_mut().find(is_same) {
                Some(known) => known.count += pattern.count,
                None => all.push(*pattern),
            }
        }
        all.sort_by_key(|pattern| (pattern.warning, Reverse(pattern.count)));
        all
    }

    /// What a good state keeps. A burst is left out, or it would hide the next change's errors.
    pub fn usual(&self) -> Option<ContainerLog> {
        self.span()?;
        let is_burst = self.burst_test();
        let parts = self.parts();
        let stretches = parts.chunk_by(|one, next| is_burst(one) == is_burst(next));
        let bursts = stretches.filter(|stretch| stretch.iter().any(&is_burst));
        let counts = if bursts.count() > MOST_BURSTS {
            self.total()
        } else {
            self.steady()
        };
        let mut patterns = self.patterns();
        patterns.sort_by_key(|pattern| Reverse(pattern.count));
        patterns.truncate(MOST_PATTERNS);
        Some(ContainerLog {
            container: self.container.clone(),
            counts: counts.rounded(),
            patterns: patterns.into(),
        })
    }

    /// A line of each of the errors that have grown most since `before`, leaving out one that is far behind the first.
    pub(super) fn quotes(&self, before: &ContainerLog) -> Box<[Text]> {
        let scale = f64::from(self.total().lines) / f64::from(before.counts.lines.max(1));
        let growth = |pattern: &LogPattern| {
            let same = before.patterns.iter();
            let known = same.filter(|known| known.digest == pattern.digest);
            f64::from(pattern.count)
                - scale * known.map(|known| f64::from(known.count)).sum::<f64>()
        };
        let quotes = || self.excerpts.iter().flat_map(|excerpt| &excerpt.quotes);
        let mut grown = Vec::new();
        for pattern in self.patterns().iter().filter(|pattern| !pattern.warning) {
            if let Some((_, line)) = quotes().rfind(|(digest, _)| *digest == pattern.digest) {
                grown.push((growth(pattern), line));
            }
        }
        grown.sort_by(|(one, _), (other, _)| other.total_cmp(one));
        let least = grown.first().map_or(0.0, |(most, _)| most / 2.0);
        let telling = grown.into_iter().filter(|(growth, _)| *growth >= least);
        telling
            .take(MOST_QUOTES)
            .map(|(_, line)| line.clone())
            .collect()
    }
}
