//! How much likelier than usual a change is to fail or be undone: a logistic model of what its tenant's records show.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::{
    Case,
    weights::{BIAS, WEIGHTS},
};
use crate::{
    api::Change,
    history::{Tally, Trait},
    model::Field,
    text::counted,
};

/// How many changes a trait needs before its own rate counts as much as the overall one.
const PRIOR_WEIGHT: f64 = 10.0;
/// The overall rate where nothing is on record.
const PRIOR_RATE: f64 = 0.05;
const UNDO_HALF_LIFE_IN_DAYS: f64 = 7.0;
/// A feature is worth a sentence once it raises the odds by a sixth.
const LEAST_TELLING: f64 = 0.15;
const MOST_REASONS: usize = 3;

/// The model's inputs, or a weight for each. All but `undo_rate` run from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Features {
    /// The command or its arguments change.
    pub command: f64,
    /// A value that failed or was undone in a workload of this name is tried again.
    pub retry: f64,
    /// Falls with the number of earlier changes to the rarest of its settings.
    pub rare_setting: f64,
    /// Falls with the time since a change in the namespace failed or was undone.
    pub recent_undo: f64,
    /// The worst rate among the change's traits, as the log of its ratio to the overall rate.
    pub undo_rate: f64,
    /// A namespace with no environment is not taken for production.
    pub production: f64,
}

impl Features {
    /// What each feature adds to the log of the odds.
    fn weighted(self) -> Self {
        Self {
            command: self.command * WEIGHTS.command,
            retry: self.retry * WEIGHTS.retry,
            rare_setting: self.rare_setting * WEIGHTS.rare_setting,
            recent_undo: self.recent_undo * WEIGHTS.recent_undo,
            undo_rate: self.undo_rate * WEIGHTS.undo_rate,
            production: self.production * WEIGHTS.production,
        }
    }

    /// From 0 to 1: a half at the usual odds, and three quarters at three times those.
    pub fn share(self) -> f64 {
        let terms = self.weighted();
        let log_odds = BIAS
            + terms.command
            + terms.retry
            + terms.rare_setting
            + terms.recent_undo
            + terms.undo_rate
            + terms.production;
        1.0 / (1.0 + (-log_odds).exp())
    }
}

/// The facts behind a change's features.
pub struct Odds<'a> {
    case: Case<'a>,
    overall: Tally,
    changes_command: bool,
    /// With how often it failed or was undone.
    retried: Option<(&'a Change, u32)>,
    /// With how often it has changed.
    rarest: Option<(&'a str, u32)>,
    last_undo: Option<Timestamp>,
    worst: Option<(Trait<'a>, Tally)>,
    is_production: bool,
}

impl<'a> Odds<'a> {
    pub fn of(case: Case<'a>) -> Self {
        let target = &case.transition.target;
        let tallies = case.history.tallies(&target.namespace);
        let environment = case.history.scopes().environment(&target.namespace);
        // A new workload changes no setting, though it has them all.
        let edits = (case.transition.before.as_ref()).map(|_| &*case.transition.changes);
        let mut odds = Self {
            case,
            overall: tallies.overall(),
            changes_command: edits.unwrap_or_default().iter().any(is_of_command),
            retried: None,
            rarest: None,
            last_undo: tallies.last_undo(&target.namespace, case.now),
            worst: None,
            is_production: environment.is_some_and(|name| name == "production"),
        };
        for shared in Trait::all(target, edits) {
            odds.consider(shared, tallies.of(shared));
        }
        odds.retried = edits.unwrap_or_default().iter().find_map(|change| {
            let times = tallies.times_undone(target, change)?;
            Some((change, times))
        });
        odds
    }

    /// Keeps the trait if it is the worst so far, or the rarest setting.
    fn consider(&mut self, shared: Trait<'a>, tally: Tally) {
        let is_worse = |(_, worst)| self.lift(tally) > self.lift(worst);
        if self.worst.is_none_or(is_worse) {
            self.worst = Some((shared, tally));
        }
        if let Trait::Setting(setting) = shared
            && self.rarest.is_none_or(|(_, fewest)| tally.changes < fewest)
        {
            self.rarest = Some((setting, tally.changes));
        }
    }

    /// A rate against the overall one. Pruning keeps failures longer than successes, which raises both.
    fn lift(&self, tally: Tally) -> f64 {
        let rate = |tally: Tally, prior: f64| {
            (f64::from(tally.undone) + PRIOR_WEIGHT * prior)
                / (f64::from(tally.changes) + PRIOR_WEIGHT)
        };
        let usual = rate(self.overall, PRIOR_RATE);
        rate(tally, usual) / usual
    }

    pub fn features(&self) -> Features {
        let rarity = |(_, changes): (&str, u32)| (1.0 + f64::from(changes)).sqrt().recip();
        let recency = |at| halved(self.case.now.duration_since(at), UNDO_HALF_LIFE_IN_DAYS);
        Features {
            command: self.changes_command.into(),
            retry: self.retried.is_some().into(),
            rare_setting: self.rarest.map_or(0.0, rarity),
            recent_undo: self.last_undo.map_or(0.0, recency),
            undo_rate: self.worst.map_or(0.0, |(_, tally)| self.lift(tally).ln()),
            production: self.is_production.into(),
        }
    }

    /// What raised the score most, weightiest first.
    pub fn reasons(&self) -> Vec<String> {
        let terms = self.features().weighted();
        let command = "the command or its arguments change";
        let mut reasons = [
            (terms.command, Some(command.into())),
            (terms.retry, self.retry_in_words()),
            (terms.rare_setting, self.rarity_in_words()),
            (terms.recent_undo, self.last_undo_in_words()),
            (terms.undo_rate, self.rate_in_words()),
            (terms.production, Some("this is production".into())),
        ];
        reasons.sort_by(|(one, _), (other, _)| other.total_cmp(one));
        let telling = reasons
            .into_iter()
            .filter(|(term, _)| *term >= LEAST_TELLING);
        let sentences = telling.filter_map(|(_, sentence)| sentence);
        sentences.take(MOST_REASONS).collect()
    }

    fn retry_in_words(&self) -> Option<String> {
        let (change, times) = self.retried?;
        Some(format!(
            "{} to a workload named {} did the same to {}, and failed or had to be undone",
            counted(times as usize, "earlier change"),
            self.case.transition.target.name,
            change.setting
        ))
    }

    /// A short history does not show that anything is rare.
    fn rarity_in_words(&self) -> Option<String> {
        let ((setting, changes), all) = (self.rarest?, self.overall.changes);
        (changes < all / 10).then(|| match changes {
            0 => format!("none of the {all} changes on record touched {setting}"),
            _ => {
                format!("{setting} rarely changes: it did in {changes} of {all} changes on record")
            }
        })
    }

    fn last_undo_in_words(&self) -> Option<String> {
        Some(format!(
            "a change in {} failed or was undone on {}",
            self.case.transition.target.namespace,
            self.last_undo?.strftime("%Y-%m-%d")
        ))
    }

    fn rate_in_words(&self) -> Option<String> {
        let (shared, Tally { changes, undone }) = self.worst?;
        Some(format!(
            "of the {shared}, {undone} in {changes} failed or had to be undone"
        ))
    }
}

fn is_of_command(change: &Change) -> bool {
    matches!(change.setting.field(), Field::Command | Field::Flag)
}

/// What is left of 1 at this age.
pub fn halved(age: SignedDuration, half_life_in_days: f64) -> f64 {
    let days = age.as_secs_f64().max(0.0) / 86_400.0;
    (-days / half_life_in_days).exp2()
}
