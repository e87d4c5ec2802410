//! The notes that a review leaves for the recorder.

use std::sync::Arc;

use jiff::Timestamp;

use super::{action::Action, message, review::Review};
use crate::{
    api::{
        AssessmentSummary, Decision, ExperienceSpec, Kind, Outcome, OutcomeResult, Record, Text,
        Verdict,
    },
    change::{Bundle, Transition},
    cluster::{cache::Cache, notes::Notes},
    history::{World, describe},
    judge::{Assessment, HIGHEST_WARNING, Override},
    objects::Meta,
    recorder::{Author, DENIAL_PRECISION, Note, held_name, held_record},
};

pub struct Admission<'a> {
    pub review: &'a Review,
    pub assessment: Assessment,
    pub action: Action,
    pub now: Timestamp,
}

/// Controllers keep leases and status in ConfigMaps, and those edits are nobody's change. Such a ConfigMap has an
/// owner, or changes far more often than anyone deploys.
fn is_controllers_state(
    world: &World,
    meta: &Meta,
    transition: &Transition,
    now: Timestamp,
) -> bool {
    const MOST_IN_AN_HOUR: usize = 10;
    let recent = world
        .history
        .rollouts(&transition.target)
        .nth(MOST_IN_AN_HOUR - 1);
    !meta.owner_references.is_empty()
        || recent.is_some_and(|it| now.duration_since(it.spec.changed_at).as_hours() < 1)
}

impl Admission<'_> {
    pub fn leave_notes(&self, notes: &Notes, cache: &Cache, world: &World, bundle: &Bundle<'_>) {
        let Self {
            review,
            assessment,
            action,
            now,
        } = self;
        let (object, user) = (&assessment.object, &review.user);
        let (live, Some(proposed)) = bundle.meta(object) else {
            return;
        };
        if *action == Action::Deny {
            let denial = self
                .denial(world, proposed.uid.clone())
                .filter(|_| !cache.is_full());
            return denial
                .into_iter()
                .for_each(|note| notes.leave(object, note));
        }
        let annotation = proposed.annotations.r#override.as_ref();
        let written = annotation.filter(|text| {
            live.is_none_or(|live| live.annotations.r#override.as_ref() != Some(text))
        });
        let applied = if let Action::Override(given) = action {
            Some(given)
        } else {
            None
        };
        if let Some(given) = applied.cloned().or_else(|| Override::parse(written?)) {
            notes.leave(
                object,
                Note::Overrode {
                    given,
                    user: user.clone(),
                },
            );
        }
        let author = || Author {
            user: user.clone(),
            admitted: *now,
            assessment: self.as_answered(),
            decision: applied
                .map(|given| given.decision(self.stored_hold(world, &given.token), user)),
        };
        for transition in assessment.judgements.iter().map(|it| &it.transition) {
            let Some(first) = transition
                .changes
                .first()
                .filter(|_| !transition.anticipated)
            else {
                if assessment
                    .decisive()
                    .is_some_and(|finding| !finding.stored.is_empty())
                {
                    let after = transition.after.digest();
                    notes.leave(
                        &transition.target,
                        Note::Changed {
                            after,
                            first: None,
                            author: author(),
                        },
                    );
                }
                continue;
            };
            if transition.target.kind != Kind::ConfigMap {
                let (after, first) = (transition.after.digest(), Some(Box::new(first.clone())));
                notes.leave(
                    &transition.target,
                    Note::Changed {
                        after,
                        first,
                        author: author(),
                    },
                );
            } else if live.is_some()
                && !(review.is_from_unknown_program()
                    && is_controllers_state(world, proposed, transition, *now))
                && !cache.is_full()
                && bundle.consumers(object).next().is_none()
            {
                notes.leave(
                    &transition.target,
                    Note::Edited {
                        transition: transition.clone().into(),
                        author: author(),
                    },
                );
            }
        }
    }

    /// A hold that no mode would have denied was only a warning, and is recorded as one.
    fn as_answered(&self) -> AssessmentSummary {
        let mut summary = self.assessment.summary();
        if let Action::WarnInstead(why) = self.action {
            (summary.verdict, summary.score) = (Verdict::Canary, HIGHEST_WARNING);
            summary.reason = summary
                .reason
                .map(|reason| format!("{reason}, but {why}").into());
        }
        summary
    }

    fn stored_hold<'a>(&self, world: &'a World, token: &str) -> Option<&'a Arc<Record>> {
        let object = &self.assessment.object;
        world
            .history
            .get(&object.namespace, &held_name(object, token))
    }

    fn denial(&self, world: &World, uid: Option<Text>) -> Option<Note> {
        let Self {
            review,
            assessment,
            now,
            ..
        } = self;
        let is_news = |known: &Arc<Record>| known.age(*now) > DENIAL_PRECISION;
        let token = assessment
            .token
            .as_ref()
            .filter(|token| self.stored_hold(world, token).is_none_or(is_news))?;
        let stored: Vec<_> = assessment
            .decisive()
            .iter()
            .flat_map(|it| &it.stored)
            .map(|it| it.now.clone())
            .collect();
        let denied = assessment.own_transition.as_ref()?.bringing_in(&stored);
        let held = Outcome::new(OutcomeResult::Held, *now);
        let mut spec = ExperienceSpec {
            changed_by: Some(review.user.clone()),
            assessment: Some(Box::new(assessment.summary())),
            decision: Some(Box::new(Decision {
                token: Some(token.clone()),
                ..Decision::default()
            })),
            ..describe(&denied, world.history.scopes(), held, *now)
        };
        let cause = assessment.decisive().and_then(|it| it.matches.first());
        if let Some(cause) = cause.filter(|cause| {
            spec.changes
                .iter()
                .any(|it| it.setting == cause.now.setting)
        }) {
            spec.summary = Some(crate::history::summarise_by(&spec.changes, |it| {
                it.setting == cause.now.setting
            }));
        }
        let message = message::warnings(assessment, "held: ")
            .join("; ")
            .replace("precedent: ", "");
        Some(Note::Denied {
            record: held_record(&assessment.object, token, spec).into(),
            message,
            uid,
        })
    }
}
