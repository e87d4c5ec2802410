//! The Mann-Whitney test, for samples that are not independent.

/// A longer run of dependent points cannot be told from a shift within one soak.
const LONGEST_RUN: f64 = 8.0;

/// By how many standard deviations `after` ranks above `before`.
pub fn z(before: &[f64], after: &[f64]) -> f64 {
    let mut sorted: Vec<f64> = before.iter().chain(after).copied().collect();
    sorted.sort_by(f64::total_cmp);
    let rank = |value: &f64| {
        (sorted.partition_point(|it| it < value) + sorted.partition_point(|it| it <= value)) as f64
            / 2.0
    };
    let [before, after]: [Vec<f64>; 2] =
        [before, after].map(|values| values.iter().map(rank).collect());
    // The ranks' own variance allows for ties.
    let middle = sorted.len() as f64 / 2.0;
    let variance = before
        .iter()
        .chain(&after)
        .map(|rank| (rank - middle).powi(2))
        .sum::<f64>()
        / (sorted.len() as f64 - 1.0);
    let error = (variance
        * run_length(&before, &after)
        * (1.0 / before.len() as f64 + 1.0 / after.len() as f64))
        .sqrt();
    if error > 0.0 {
        (super::mean(&after) - super::mean(&before)) / error
    } else {
        0.0
    }
}

/// How many points are worth one independent point, from how like each is to the next.
fn run_length(before: &[f64], after: &[f64]) -> f64 {
    let (mut together, mut alone) = (0.0, 0.0);
    for ranks in [before, after] {
        let mean = super::mean(ranks);
        together += ranks
            .array_windows()
            .map(|[rank, next]| (rank - mean) * (next - mean))
            .sum::<f64>();
        alone += ranks.iter().map(|rank| (rank - mean).powi(2)).sum::<f64>();
    }
    let likeness = if alone > 0.0 { together / alone } else { 0.0 };
    ((1.0 + likeness) / (1.0 - likeness)).clamp(1.0, LONGEST_RUN)
}
