//! Whether a failure is strong enough to hold a change, whatever that change may be.

use std::fmt;

use jiff::{SignedDuration, Timestamp};

use super::{blamed, direction};
use crate::{
    api::{Change, Doubt, Effect, Record, Symptom},
    model::{Value, image},
};

/// A failure older than this only warns.
pub const FAILURES_HOLD_FOR: SignedDuration = SignedDuration::from_hours(365 * 24);
/// A rollback older than this is nothing.
pub const ROLLBACKS_WARN_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);

/// The most that a record can do to a change that repeats it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    /// It blames no setting, or has been cleared for every workload.
    Nothing,
    Warns(Weakness),
    /// Its own workload has since been fixed. It holds the others of its service that lack the fix.
    HoldsElsewhere,
    /// A repeat is denied, unless something about that change may be the fix.
    Holds,
}

/// Why a repeat of a failure only warns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weakness {
    NoSymptom,
    AlertNotActedOn,
    MetricsNotActedOn,
    UnknownSymptom,
    Doubted(Doubt),
    FullCluster,
    ImageMayExist,
    MovingTag,
    ConfigMayArrive,
    SecretMayExist,
    Truncated,
    OnlyPunctuation,
    OverAYearOld,
    Unconfirmed,
    BlamesSecret,
}

/// Completes "this change failed before, but ...".
impl fmt::Display for Weakness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoSymptom => "no symptom was seen",
            Self::AlertNotActedOn => "nobody rolled it back after the alert",
            Self::MetricsNotActedOn => "nobody rolled it back after its metrics got worse",
            Self::UnknownSymptom => "this version does not know its symptom",
            Self::Doubted(doubt) => doubt.explain(),
            Self::FullCluster => "the cluster may have room now",
            Self::ImageMayExist => "the image may have been pushed since",
            Self::MovingTag => "its tag may name other code now",
            Self::ConfigMayArrive => "what was missing may be about to arrive",
            Self::SecretMayExist => "the Secret may exist by now",
            Self::Truncated => "its record has only part of that change",
            Self::OnlyPunctuation => "punctuation alone is no evidence",
            Self::OverAYearOld => "that was over a year ago",
            Self::Unconfirmed => {
                "only Precedent rolled it back, and no person has confirmed the failure"
            }
            Self::BlamesSecret => "a secret matches nothing",
        })
    }
}

/// What `outcome`, exports and pruning go by. The gate asks [`weakness`] too, and weighs a clearing by the change.
pub fn strength(record: &Record, now: Timestamp) -> Strength {
    // A failure that was cleared only in another spelling still stands as it was written.
    let cleared = record
        .spec
        .cleared
        .as_deref()
        .filter(|cleared| !cleared.respelt);
    let is_cleared_for_all =
        cleared.is_some_and(|cleared| cleared.everywhere || cleared.is_by_person());
    if is_cleared_for_all || blamed(record).is_empty() {
        return Strength::Nothing;
    }
    match (weakness(record, now), cleared) {
        (Some(weakness), _) => Strength::Warns(weakness),
        (None, Some(_)) => Strength::HoldsElsewhere,
        (None, None) => Strength::Holds,
    }
}

/// Whether there is any change, in any namespace, that the record could hold.
pub fn can_hold(record: &Record, now: Timestamp) -> bool {
    matches!(
        strength(record, now),
        Strength::Holds | Strength::HoldsElsewhere
    )
}

/// The first reason, if there is one, why the record's evidence is too weak or too old to hold.
pub fn weakness(record: &Record, now: Timestamp) -> Option<Weakness> {
    let Some(symptom) = record.symptom() else {
        return Some(Weakness::NoSymptom);
    };
    let blamed = blamed(record);
    unproven_symptom(record, symptom)
        .or_else(|| doubt(record))
        .or_else(|| may_have_passed(symptom, &blamed))
        .or_else(|| vague_change(record, &blamed))
        .or_else(|| lapsed(record, now))
        .or_else(|| {
            blamed
                .iter()
                .any(|change| change.is_masked())
                .then_some(Weakness::BlamesSecret)
        })
}

/// An alert or a metric may have moved by chance. Only a rollback shows that someone took it for a failure.
fn unproven_symptom(record: &Record, symptom: Symptom) -> Option<Weakness> {
    let mut fixes = record.spec.fixes.iter();
    let was_fixed_by_hand = fixes.any(|fix| fix.effect == Effect::Worked && fix.is_by_person());
    let was_rolled_back = record.spec.outcome.undone_at.is_some() || was_fixed_by_hand;
    match symptom {
        Symptom::Alerted if !was_rolled_back => Some(Weakness::AlertNotActedOn),
        Symptom::Degraded if !was_rolled_back => Some(Weakness::MetricsNotActedOn),
        Symptom::Other => Some(Weakness::UnknownSymptom),
        _ => None,
    }
}

fn doubt(record: &Record) -> Option<Weakness> {
    if let Some(doubt) = record.spec.outcome.doubt {
        return Some(Weakness::Doubted(doubt));
    }
    record
        .rollout()?
        .never_ran
        .then_some(Weakness::Doubted(Doubt::NeverRan))
}

/// The cause lay partly outside the settings, so the same settings may work today.
fn may_have_passed(symptom: Symptom, blamed: &[&Change]) -> Option<Weakness> {
    if symptom.is_full_cluster() {
        return Some(Weakness::FullCluster);
    }
    if symptom == Symptom::ImagePull {
        return Some(Weakness::ImageMayExist);
    }
    for change in blamed {
        let Some(value) = &change.to else { continue };
        if change.setting.is_image() && image::is_moving(value.text()) {
            return Some(Weakness::MovingTag);
        }
        if change.breaks_reference() {
            return Some(Weakness::ConfigMayArrive);
        }
        if symptom == Symptom::ConfigError
            && (value.refers_to_secret() || change.setting.refers_to_secret())
        {
            return Some(Weakness::SecretMayExist);
        }
    }
    None
}

/// The record says too little of the change to know a repeat by.
fn vague_change(record: &Record, blamed: &[&Change]) -> Option<Weakness> {
    if record.spec.truncated {
        return Some(Weakness::Truncated);
    }
    let is_punctuation = |change: &&Change| change.last_value() == Some(&Value::Unbalanced);
    (!blamed.is_empty() && blamed.iter().all(is_punctuation)).then_some(Weakness::OnlyPunctuation)
}

fn lapsed(record: &Record, now: Timestamp) -> Option<Weakness> {
    if now.duration_since(record.spec.changed_at) > FAILURES_HOLD_FOR {
        return Some(Weakness::OverAYearOld);
    }
    // Precedent's own rollback vouches for a change in the metrics only for a while.
    let holds_until = record.spec.rollback.as_ref()?.holds_until?;
    (record.symptom() == Some(Symptom::Degraded) && now > holds_until)
        .then_some(Weakness::Unconfirmed)
}

/// Whether pods failed on something that newer code might accept: a new flag, a removed key, another mode.
pub fn newer_image_may_fix(record: &Record) -> bool {
    record.has_failed_pods() && blamed(record).into_iter().any(needs_understanding)
}

/// More or less of something fails in the same way under any image. Anything else depends on what the program knows.
fn needs_understanding(change: &Change) -> bool {
    !change.setting.is_image() && direction(change).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::Verdict,
        testing::{App, Story, app},
    };

    /// The strength of the failure, and the gate's verdict on its repeat.
    fn both_answers(symptom: Symptom, bad: &App, days_later: i64) -> (Strength, Verdict) {
        let mut story = Story::new()
            .broke(symptom, app(), bad.clone())
            .later(days_later);
        let records = story.world().history.newest_first();
        let failure = records
            .iter()
            .find(|record| record.symptom().is_some())
            .unwrap();
        (
            strength(failure, story.now),
            story.ask([bad.clone()]).0.verdict,
        )
    }

    #[test]
    fn a_failure_can_hold_exactly_when_the_gate_holds_its_repeat() {
        let warns = |weakness| (Strength::Warns(weakness), Verdict::Canary);
        let holds = (Strength::Holds, Verdict::Hold);
        let cases = [
            (Symptom::CrashLoop, app().env("MODE", "bad"), 0, holds),
            (
                Symptom::CrashLoop,
                app().env("LOG_BODY", "redacted"),
                0,
                holds,
            ),
            (
                Symptom::CrashLoop,
                app().env("MODE", "(missing key)"),
                0,
                holds,
            ),
            (
                Symptom::CrashLoop,
                app().env("MODE", "bad"),
                366,
                warns(Weakness::OverAYearOld),
            ),
            (
                Symptom::CrashLoop,
                app().tag("latest"),
                0,
                warns(Weakness::MovingTag),
            ),
            (
                Symptom::CrashLoop,
                app().env("DB_PASSWORD", "s3cret-Old1"),
                0,
                warns(Weakness::BlamesSecret),
            ),
            (
                Symptom::ImagePull,
                app().tag("9"),
                0,
                warns(Weakness::ImageMayExist),
            ),
            (
                Symptom::Unschedulable,
                app().memory("9Ti"),
                0,
                warns(Weakness::FullCluster),
            ),
        ];
        for (symptom, bad, days_later, expected) in cases {
            assert_eq!(both_answers(symptom, &bad, days_later), expected, "{bad:?}");
        }
    }
}
