//! The score ranks changes within a verdict's band. It is learnt from this history alone.

use super::{Case, Finding, Rule};
use crate::{
    api::Verdict,
    history::{Feature, Relation, Tally},
};

pub const HIGHEST_WARNING: u8 = 79;

/// How many changes a feature needs before its own rate counts as much as the overall one.
const PRIOR_WEIGHT: f64 = 10.0;

/// How much likelier than usual the change is to be undone, as the log of a ratio.
pub struct Odds {
    lift: f64,
    /// The highest lift first.
    features: Vec<FeatureOdds>,
}

/// How the changes that share one feature with this one have fared.
struct FeatureOdds {
    feature: Feature,
    tally: Tally,
    lift: f64,
}

impl Odds {
    pub fn of(case: Case<'_>) -> Self {
        let mut tallies = case.history.tallies(case.transition).into_iter();
        let overall = tallies.next().map(|(_, tally)| tally).unwrap_or_default();
        let usual = (f64::from(overall.undone) + 0.5) / (f64::from(overall.changes) + PRIOR_WEIGHT);
        let lift = |tally: Tally| {
            ((f64::from(tally.undone) / usual + PRIOR_WEIGHT)
                / (f64::from(tally.changes) + PRIOR_WEIGHT))
                .ln()
        };
        let mut features: Vec<_> = tallies
            .map(|(feature, tally)| FeatureOdds {
                feature,
                tally,
                lift: lift(tally),
            })
            .collect();
        features.sort_by(|one, other| other.lift.total_cmp(&one.lift));
        // Features overlap, so they are averaged and not multiplied.
        let count = f64::from(u32::try_from(features.len().max(1)).unwrap_or(u32::MAX));
        let sum: f64 = features.iter().map(|odds| odds.lift).sum();
        Self {
            lift: sum / count,
            features,
        }
    }

    /// From 0 to 1, and a half for a usual change.
    fn share(&self) -> f64 {
        1.0 / (1.0 + (-self.lift).exp())
    }

    pub fn of_unknown(&self) -> u8 {
        within(1, 49, self.share())
    }

    pub fn of_finding(&self, case: Case<'_>, finding: &Finding) -> u8 {
        let strength =
            || (closeness(finding) + recency(case, finding) + stakes(case) + self.share()) / 4.0;
        match finding.verdict {
            Verdict::Hold => within(80, 100, strength()),
            Verdict::Canary => within(50, HIGHEST_WARNING, strength()),
            Verdict::Proceed if finding.rule == Rule::NoChange => 0,
            Verdict::Proceed if finding.rule == Rule::GoingBack => within(1, 10, self.share()),
            Verdict::Proceed => within(1, 40, self.share()),
            Verdict::Unknown | Verdict::Other => self.of_unknown(),
        }
    }

    pub fn reasons(&self) -> Vec<String> {
        let is_telling = |odds: &&FeatureOdds| {
            odds.lift > 0.0 && odds.tally.undone > 0 && odds.tally.changes >= 3
        };
        let sentence = |FeatureOdds { feature, tally, .. }: &FeatureOdds| {
            format!(
                "{} of {} {feature} failed or were undone",
                tally.undone, tally.changes
            )
        };
        self.features
            .iter()
            .filter(is_telling)
            .take(2)
            .map(sentence)
            .collect()
    }
}

#[expect(
    clippy::cast_possible_truncation,
    clippy::cast_sign_loss,
    reason = "the result lies between two u8"
)]
fn within(low: u8, high: u8, share: f64) -> u8 {
    (f64::from(low) + f64::from(high - low) * share.clamp(0.0, 1.0)).round() as u8
}

fn closeness(finding: &Finding) -> f64 {
    let likeness = match finding.rule {
        Rule::Repeat | Rule::LiveObjects | Rule::Usage => 1.0,
        Rule::WeakEvidence | Rule::Concern => 0.7,
        Rule::Resemblance => 0.5,
        _ => 0.2,
    };
    let nearness = match finding.record {
        Some((_, Relation::SameWorkload)) | None => 1.0,
        Some((_, Relation::SameService)) => 0.7,
        Some((_, Relation::OtherService)) => 0.4,
    };
    likeness * nearness
}

/// Halves every ninety days.
fn recency(case: Case<'_>, finding: &Finding) -> f64 {
    let days = finding.record.as_ref().map_or(0.0, |(record, _)| {
        record.age(case.now).as_secs_f64() / 86_400.0
    });
    0.5_f64.powf(days.max(0.0) / 90.0)
}

fn stakes(case: Case<'_>) -> f64 {
    match case
        .history
        .scopes()
        .environment(&case.transition.target.namespace)
        .as_deref()
    {
        Some("production") => 1.0,
        None => 0.5,
        Some(_) => 0.0,
    }
}
