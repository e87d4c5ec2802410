//! Whether a signal is clearly and materially worse in the soak than it was before the change.

#![expect(
    clippy::cast_precision_loss,
    reason = "these count a few hundred points"
)]

mod rank;
mod windows;

use rank::mean;
use serde::Deserialize;
pub use windows::Windows;

use crate::api::{SignalPoints, Text};

/// How many standard deviations the rank test must reach.
const CLEARLY: f64 = 2.15;
/// How many times as bad the signal must be, unless it states its own least effect.
const MATERIALLY: f64 = 1.6;
/// Of a signal that stays under 1: a tenth of a percent, or a millisecond.
const SMALLEST_SHARE: f64 = 0.001;
const PLOTTED: usize = 12;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Worse {
    #[default]
    Higher,
    Lower,
}

/// One signal's values, in the order of time, with no gap filled and no NaN.
#[derive(Clone, Debug, Default)]
pub struct Series {
    pub name: Text,
    pub worse: Worse,
    /// The least difference that matters, in the signal's own unit.
    pub least_effect: Option<f64>,
    /// Where its points were taken.
    pub windows: Windows,
    pub before: Vec<f64>,
    pub after: Vec<f64>,
}

/// How a signal moved with the change.
#[derive(Clone, Debug, PartialEq)]
pub struct Shift {
    pub is_worse: bool,
    /// Its usual values.
    pub before: f64,
    pub after: f64,
    /// How sure the rank test is.
    pub z: f64,
}

impl Series {
    /// There is none with too little data.
    pub fn compare(&self) -> Option<Shift> {
        if self.before.len().min(self.after.len()) < self.windows.least_points() {
            return None;
        }
        let (before, after) = (usual(&self.before), usual(&self.after));
        let rise = rank::z(&self.before, &self.after, self.windows.points_per_scrape());
        let z = match self.worse {
            Worse::Higher => rise,
            Worse::Lower => -rise,
        };
        // A burst or a slow warm-up passes, and what the change did lasts.
        let (first_half, last_half) = self.halves()?;
        let began_worse = self.is_material(before, usual(first_half));
        let is_overwhelming = self.is_material(before, after) && z >= 2.5 * CLEARLY;
        let lasts = self.is_material(before, usual(last_half)) && (began_worse || is_overwhelming);
        Some(Shift {
            is_worse: z >= CLEARLY && lasts,
            before,
            after,
            z,
        })
    }

    /// Those of the soak. They lie a scrape apart, so that one bad scrape does not count in both.
    fn halves(&self) -> Option<(&[f64], &[f64])> {
        let (middle, margin) = (self.after.len() / 2, self.windows.points_per_scrape() / 2);
        let first = self.after.get(..middle.checked_sub(margin)?)?;
        Some((first, self.after.get(middle + margin..)?))
    }

    /// Whether going from the one value to the other is enough of a worsening to matter.
    fn is_material(&self, before: f64, after: f64) -> bool {
        let mut values = self.before.iter().chain(&self.after);
        let is_share = values.all(|value| (0.0..=1.0).contains(value));
        let (low, high) = match self.worse {
            Worse::Higher => (before, after),
            // A success ratio is an error ratio upside down.
            Worse::Lower if is_share && before > 0.5 => (1.0 - before, 1.0 - after),
            Worse::Lower => (after, before),
        };
        let floor = if is_share { SMALLEST_SHARE } else { 0.0 };
        let by_default = (low.abs() * (MATERIALLY - 1.0)).max(floor);
        high > low && high - low >= self.least_effect.unwrap_or(by_default)
    }

    pub fn points(&self) -> SignalPoints {
        let thinned = |values: &[f64]| {
            values
                .chunks(values.len().div_ceil(PLOTTED).max(1))
                .map(|chunk| rounded(mean(chunk)))
                .collect()
        };
        SignalPoints {
            name: self.name.clone(),
            before: thinned(&self.before),
            after: thinned(&self.after),
        }
    }
}

/// The mean without the highest and the lowest fifth. A median would be 0 wherever errors are rare.
fn usual(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let fifth = sorted.len() / 5;
    mean(sorted.get(fifth..sorted.len() - fifth).unwrap_or(&sorted))
}

/// To three digits.
pub fn rounded(value: f64) -> f64 {
    format!("{value:.2e}")
        .parse()
        .ok()
        .filter(|rounded: &f64| rounded.is_finite())
        .unwrap_or(value)
}

/// What Prometheus showed of one change.
#[derive(Clone, Debug, Default)]
pub struct Measurement {
    pub series: Vec<Series>,
    /// How many unchanged workloads got worse at the same time.
    pub others_worse: usize,
}

impl Measurement {
    /// The signal that says most against the change, of those with enough data.
    pub fn worst(&self) -> Option<(&Series, Shift)> {
        let compared = self
            .series
            .iter()
            .filter_map(|series| Some((series, series.compare()?)));
        compared.max_by(|(_, one), (_, other)| {
            one.is_worse
                .cmp(&other.is_worse)
                .then(one.z.total_cmp(&other.z))
        })
    }
}

#[cfg(test)]
mod tests;
