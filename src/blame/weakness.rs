//! Whether a failure is strong enough to hold a change, whatever that change may be.

use std::fmt;

use jiff::{SignedDuration, Timestamp};

use super::{blamed, direction};
use crate::{
    api::{Change, Concern, Doubt, Effect, Record, Symptom},
    model::image,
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
    /// Neither its pods nor a person showed that the change failed. This is what was seen, if anything was.
    Unconfirmed(Option<Symptom>),
    /// The evidence points partly away from the change.
    Doubted(Doubt),
    /// The pods lacked something outside their settings, which may be there by now.
    Lacked(Symptom),
    /// The record cannot tell a repeat from another change.
    Unrecognisable(Gap),
    /// The object has no pods, and no person has reported the failure.
    NoPods,
    OverAYearOld,
}

/// What a record does not know of its change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    Truncated,
    MovingTag,
    Secret,
}

/// Completes "this change failed before, but ...".
impl fmt::Display for Weakness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unconfirmed(None) => "no symptom was seen",
            Self::Unconfirmed(Some(Symptom::Alerted)) => "nobody rolled it back after the alert",
            Self::Unconfirmed(Some(Symptom::Degraded)) => {
                "no person rolled it back after its metrics got worse"
            }
            Self::Unconfirmed(Some(_)) => "this version does not know its symptom",
            Self::Doubted(doubt) => doubt.explain(),
            Self::Lacked(Symptom::ImagePull) => "the image may have been pushed since",
            Self::Lacked(symptom) if symptom.is_full_cluster() => "the cluster may have room now",
            Self::Lacked(_) => "what was missing may be about to arrive",
            Self::Unrecognisable(Gap::Truncated) => "its record has only part of that change",
            Self::Unrecognisable(Gap::MovingTag) => "its tag may name other code now",
            Self::Unrecognisable(Gap::Secret) => "a secret matches nothing",
            Self::NoPods => "only a person's report holds a change to such an object",
            Self::OverAYearOld => "that was over a year ago",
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

/// The first of its concerns that still warns. Like a rollback, a concern is a hint, and lasts as long.
pub fn standing_concern(record: &Record, now: Timestamp) -> Option<&Concern> {
    let spec = &record.spec;
    if spec.dismissed.is_some() || spec.cleared.is_some() {
        return None;
    }
    let mut concerns = spec.concerns.iter();
    concerns.find(|concern| now.duration_since(concern.since) <= ROLLBACKS_WARN_FOR)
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
    let Some(symptom) = record
        .symptom()
        .filter(|symptom| is_confirmed(record, *symptom, now))
    else {
        return Some(Weakness::Unconfirmed(record.symptom()));
    };
    if record.spec.target_ref.kind.is_other_object() && symptom != Symptom::Reported {
        return Some(Weakness::NoPods);
    }
    let never_ran = record.rollout().is_some_and(|rollout| rollout.never_ran);
    if let Some(doubt) = record
        .spec
        .outcome
        .doubt
        .or(never_ran.then_some(Doubt::NeverRan))
    {
        return Some(Weakness::Doubted(doubt));
    }
    let blamed = blamed(record);
    if lacked_something(symptom, &blamed) {
        return Some(Weakness::Lacked(symptom));
    }
    if now.duration_since(record.spec.changed_at) > FAILURES_HOLD_FOR {
        return Some(Weakness::OverAYearOld);
    }
    gap(record, &blamed).map(Weakness::Unrecognisable)
}

/// An alert or a metric may have moved by chance. Only a rollback shows that someone took it for a failure.
fn is_confirmed(record: &Record, symptom: Symptom, now: Timestamp) -> bool {
    let spec = &record.spec;
    let mut fixes = spec.fixes.iter();
    let was_fixed_by_hand = fixes.any(|fix| fix.effect == Effect::Worked && fix.is_by_person());
    let was_rolled_back = spec.outcome.undone_at.is_some() || was_fixed_by_hand;
    // Precedent's own rollback vouches for a change in the metrics only for a while.
    let vouched_until = spec
        .rollback
        .as_ref()
        .and_then(|rollback| rollback.holds_until);
    match symptom {
        Symptom::Alerted => was_rolled_back,
        Symptom::Degraded => was_rolled_back && vouched_until.is_none_or(|until| now <= until),
        Symptom::Other => false,
        _ => true,
    }
}

/// Room on a node, an image, a ConfigMap or a Secret.
fn lacked_something(symptom: Symptom, blamed: &[&Change]) -> bool {
    let needs_secret = |change: &Change| {
        change
            .to
            .as_ref()
            .is_some_and(|value| value.refers_to_secret() || change.setting.refers_to_secret())
    };
    let lacks = |change: &&Change| {
        change.breaks_reference() || (symptom == Symptom::ConfigError && needs_secret(change))
    };
    symptom.is_full_cluster() || symptom == Symptom::ImagePull || blamed.iter().any(lacks)
}

/// A secret comes last, since a failure that is weak for that alone can still be rolled back.
fn gap(record: &Record, blamed: &[&Change]) -> Option<Gap> {
    let has_moving_tag = |change: &&Change| {
        change.setting.is_image()
            && change
                .to
                .as_ref()
                .is_some_and(|value| image::is_moving(value.text()))
    };
    if record.spec.truncated {
        Some(Gap::Truncated)
    } else if blamed.iter().any(has_moving_tag) {
        Some(Gap::MovingTag)
    } else {
        blamed
            .iter()
            .any(|change| change.is_masked())
            .then_some(Gap::Secret)
    }
}

/// Whether pods failed on something that newer code might accept: a new flag, a removed key, another mode.
pub fn newer_image_may_fix(record: &Record) -> bool {
    record.has_broken_pods() && blamed(record).into_iter().any(needs_understanding)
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
                warns(Weakness::Unrecognisable(Gap::MovingTag)),
            ),
            (
                Symptom::CrashLoop,
                app().env("DB_PASSWORD", "s3cret-Old1"),
                0,
                warns(Weakness::Unrecognisable(Gap::Secret)),
            ),
            (
                Symptom::ImagePull,
                app().tag("9"),
                0,
                warns(Weakness::Lacked(Symptom::ImagePull)),
            ),
            (
                Symptom::Unschedulable,
                app().memory("9Ti"),
                0,
                warns(Weakness::Lacked(Symptom::Unschedulable)),
            ),
        ];
        for (symptom, bad, days_later, expected) in cases {
            assert_eq!(both_answers(symptom, &bad, days_later), expected, "{bad:?}");
        }
    }
}
