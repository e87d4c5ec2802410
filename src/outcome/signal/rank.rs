//! The Mann-Whitney test, for samples that are not independent.

/// A longer run of dependent points cannot be told from a shift within one soak.
const LONGEST_RUN: f64 = 8.0;
/// Where scrapes are far apart, the points of this many still depend on each other.
const SCRAPES_IN_RUN: f64 = 5.0 / 3.0;

/// By how many standard deviations `after` ranks above `before`.
pub fn z(before: &[f64], after: &[f64], points_per_scrape: usize) -> f64 {
    let mut sorted: Vec<f64> = before.iter().chain(after).copied().collect();
    sorted.sort_by(f64::total_cmp);
    let (before, after) = (ranks(before, &sorted), ranks(after, &sorted));

    // The ranks' own variance allows for ties.
    let count = sorted.len() as f64;
    let squares = before
        .iter()
        .chain(&after)
        .map(|rank| (rank - count / 2.0).powi(2));
    let variance = squares.sum::<f64>() / (count - 1.0);
    let scarcity = 1.0 / before.len() as f64 + 1.0 / after.len() as f64;
    let longest_run = LONGEST_RUN.max(SCRAPES_IN_RUN * points_per_scrape as f64);
    let run = run_length(&before, &after).clamp(1.0, longest_run);
    let error = (variance * run * scarcity).sqrt();
    if error > 0.0 {
        (mean(&after) - mean(&before)) / error
    } else {
        0.0
    }
}

/// Each value's place in `sorted`. Equal values share the middle of their places.
fn ranks(values: &[f64], sorted: &[f64]) -> Vec<f64> {
    let rank = |value: &f64| {
        let below = sorted.partition_point(|other| other < value);
        let not_above = sorted.partition_point(|other| other <= value);
        (below + not_above) as f64 / 2.0
    };
    values.iter().map(rank).collect()
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().map(|value| value / values.len() as f64).sum()
}

/// How many points are worth one independent point, from how like each is to the next.
fn run_length(before: &[f64], after: &[f64]) -> f64 {
    let (mut together, mut alone) = (0.0, 0.0);
    for ranks in [before, after] {
        let mean = mean(ranks);
        together += ranks
            .array_windows()
            .map(|[rank, next]| (rank - mean) * (next - mean))
            .sum::<f64>();
        alone += ranks.iter().map(|rank| (rank - mean).powi(2)).sum::<f64>();
    }
    let likeness = if alone > 0.0 { together / alone } else { 0.0 };
    (1.0 + likeness) / (1.0 - likeness)
}
