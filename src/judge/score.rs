//! The score ranks changes within a verdict's band.

use jiff::Timestamp;
use serde::Serialize;

use super::{Finding, Rule, odds::halved};
use crate::{api::Verdict, history::Relation};

pub const HIGHEST_WARNING: u8 = 79;

/// The scores that a verdict and its evidence leave open. The odds of an undo pick one of them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Span {
    lowest: f64,
    highest: f64,
}

impl Span {
    /// `Proceed` and `Unknown` share it, since the same odds deserve the same score in both.
    pub const SILENT: Self = Self::new(1, 49);

    pub const fn new(lowest: u8, highest: u8) -> Self {
        Self {
            lowest: lowest as f64,
            highest: highest as f64,
        }
    }

    pub fn of(finding: &Finding, now: Timestamp) -> Self {
        let strength = || f64::midpoint(closeness(finding), recency(finding, now));
        match (finding.verdict, finding.rule) {
            (Verdict::Hold, _) => Self::new(80, 100).half(strength()),
            (Verdict::Canary, _) => Self::new(50, HIGHEST_WARNING).half(strength()),
            (Verdict::Proceed, Rule::NoChange) => Self::new(0, 0),
            (Verdict::Proceed, Rule::GoingBack) => Self::new(1, 10),
            _ => Self::SILENT,
        }
    }

    /// Its lower half for the weakest evidence, which is 0, and its upper half for the strongest, which is 1.
    fn half(self, strength: f64) -> Self {
        let width = (self.highest - self.lowest) / 2.0;
        let lowest = self.lowest + width * strength;
        Self {
            lowest,
            highest: lowest + width,
        }
    }

    /// The score that lies this share of the way up.
    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "the result lies between two u8"
    )]
    pub fn at(self, share: f64) -> u8 {
        (self.lowest + (self.highest - self.lowest) * share).round() as u8
    }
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

fn recency(finding: &Finding, now: Timestamp) -> f64 {
    const HALF_LIFE_IN_DAYS: f64 = 90.0;
    let cited = finding.cited();
    cited.map_or(1.0, |record| halved(record.age(now), HALF_LIFE_IN_DAYS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_odds_take_a_score_out_of_its_band() {
        for (verdict, rule, band) in [
            (Verdict::Hold, Rule::Repeat, 80..=100),
            (Verdict::Hold, Rule::Prose, 80..=100),
            (Verdict::Canary, Rule::Repeat, 50..=79),
            (Verdict::Canary, Rule::Prose, 50..=79),
            (Verdict::Unknown, Rule::Cleared, 1..=49),
            (Verdict::Proceed, Rule::RanWell, 1..=49),
            (Verdict::Proceed, Rule::GoingBack, 1..=10),
        ] {
            let span = Span::of(&Finding::new(rule, verdict, ""), Timestamp::UNIX_EPOCH);
            let (lowest, highest) = (span.at(0.0), span.at(1.0));
            assert!(lowest < highest, "{verdict} {rule:?}");
            assert!(
                band.contains(&lowest) && band.contains(&highest),
                "{verdict} {rule:?}"
            );
        }
    }
}
