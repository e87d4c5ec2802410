//! The notes that a review leaves for the recorder.

use std::sync::Arc;

use jiff::Timestamp;

use super::{action::Action, message, review::Review};
use crate::{
    api::{
        AssessmentSummary, Change, Decision, ExperienceSpec, Kind, Outcome, OutcomeResult, Record,
        Text, Verdict,
    },
    change::{Bundle, Edited, Transition},
    cluster::{cache::Cache, notes::Notes},
    history::{World, describe, summarise_by},
    judge::{Assessment, HIGHEST_WARNING, Override},
    objects::Meta,
    recorder::{Author, DENIAL_PRECISION, MOST_EDITS_AN_HOUR, Note, held_name, held_record},
};

/// A review that has been judged, and what the gate does with it.
pub struct Admission<'a> {
    pub review: &'a Review,
    pub world: &'a World,
    pub bundle: &'a Bundle<'a>,
    pub assessment: Assessment,
    pub action: Action,
    pub now: Timestamp,
}

impl Admission<'_> {
    pub fn leave_notes(&self, notes: &Notes, cache: &Cache) {
        let object = &self.assessment.object;
        let (live, proposed) = self.bundle.meta(object);
        let Some(proposed) = proposed else {
            return self.leave_author_of_other(notes);
        };
        if self.action == Action::Deny {
            if !cache.is_full()
                && let Some(denial) = self.denial_note(proposed)
            {
                notes.leave(object, denial);
            }
            return;
        }
        if let Some(given) = self
            .applied_override()
            .cloned()
            .or_else(|| written_override(live, proposed))
        {
            let user = self.review.user.clone();
            notes.leave(object, Note::Overrode { given, user });
        }
        if object.kind.is_other_object() {
            return self.leave_author_of_other(notes);
        }
        for judgement in &self.assessment.judgements {
            if let Some(note) = self.change_note(&judgement.transition, cache) {
                notes.leave(&judgement.transition.target, note);
            }
        }
    }

    /// Says who edited or deleted one of the chart's `objects`. Its record comes from the watch.
    fn leave_author_of_other(&self, notes: &Notes) {
        let Assessment {
            object,
            own_transition,
            ..
        } = &self.assessment;
        if let Some(transition) = own_transition
            && let Some(first) = transition.changes.first()
            && object.kind.is_other_object()
            && !transition.is_owned
        {
            let note = Note::Changed {
                after: transition.after.digest(),
                first: Some(Box::new(first.clone())),
                author: self.author(),
            };
            notes.leave(object, note);
        }
    }

    fn applied_override(&self) -> Option<&Override> {
        match &self.action {
            Action::Override(given) => Some(given),
            _ => None,
        }
    }

    /// The note that says who made this transition, if it will have a record to say it on.
    fn change_note(&self, transition: &Transition, cache: &Cache) -> Option<Note> {
        let changed = |first: Option<&Change>| Note::Changed {
            after: transition.after.digest(),
            first: first.cloned().map(Box::new),
            author: self.author(),
        };
        if transition.edited == Edited::NextConfigMap || transition.changes.is_empty() {
            let brings_in_stored_edit = !self.assessment.decisive()?.stored.is_empty();
            return brings_in_stored_edit.then(|| changed(None));
        }
        if transition.target.kind != Kind::ConfigMap {
            return Some(changed(transition.changes.first()));
        }
        if cache.is_full() || !self.edits_unread_config_map(transition) {
            return None;
        }
        Some(Note::Edited {
            transition: transition.clone().into(),
            author: self.author(),
        })
    }

    /// Whether this is someone's edit of an existing ConfigMap that no workload reads.
    fn edits_unread_config_map(&self, transition: &Transition) -> bool {
        let object = &self.assessment.object;
        let (Some(_), Some(proposed)) = self.bundle.meta(object) else {
            return false;
        };
        !self.is_controllers_state(proposed, transition)
            && self.bundle.consumers(object).next().is_none()
    }

    /// Controllers keep leases and status in ConfigMaps, and those edits are nobody's change. Such a ConfigMap has an
    /// owner, or changes far more often than anyone deploys.
    fn is_controllers_state(&self, config_map: &Meta, transition: &Transition) -> bool {
        if !self.review.is_from_unknown_program() {
            return false;
        }
        let oldest = self
            .world
            .history
            .rollouts(&transition.target)
            .nth(MOST_EDITS_AN_HOUR - 1);
        let is_busy =
            oldest.is_some_and(|edit| self.now.duration_since(edit.spec.changed_at).as_hours() < 1);
        is_busy || !config_map.owner_references.is_empty()
    }

    fn author(&self) -> Author {
        let user = &self.review.user;
        let decide = |given: &Override| given.decision(self.stored_hold(&given.token), user);
        Author {
            user: user.clone(),
            admitted: self.now,
            assessment: self.as_answered(),
            decision: self.applied_override().map(decide),
        }
    }

    /// A hold that no mode would have denied was only a warning, and is recorded as one.
    fn as_answered(&self) -> AssessmentSummary {
        let mut summary = self.assessment.summary();
        if let Action::WarnInstead(exemption) = self.action {
            summary.verdict = Verdict::Canary;
            summary.score = HIGHEST_WARNING;
            summary.reason = summary
                .reason
                .map(|reason| format!("{reason}, but {exemption}").into());
        }
        summary
    }

    fn stored_hold(&self, token: &str) -> Option<&Arc<Record>> {
        let object = &self.assessment.object;
        self.world
            .history
            .get(&object.namespace, &held_name(object, token))
    }

    /// There is none if the denial's record is already up to date.
    fn denial_note(&self, proposed: &Meta) -> Option<Note> {
        let token = self.assessment.token.as_ref()?;
        if self
            .stored_hold(token)
            .is_some_and(|known| known.age(self.now) <= DENIAL_PRECISION)
        {
            return None;
        }
        let spec = self.held_spec(token)?;
        let warnings = message::warnings(&self.assessment, "held: ");
        Some(Note::Denied {
            record: held_record(&self.assessment.object, token, spec).into(),
            message: warnings.join("; ").replace("precedent: ", ""),
            uid: proposed.uid.clone(),
        })
    }

    /// Describes the denied change, together with the stored edits that it would have brought in.
    fn held_spec(&self, token: &Text) -> Option<ExperienceSpec> {
        let decisive = self.assessment.decisive();
        let stored = decisive.iter().flat_map(|finding| &finding.stored);
        let stored: Vec<_> = stored.map(|edit| edit.now.clone()).collect();
        let denied = self
            .assessment
            .own_transition
            .as_ref()?
            .bringing_in(&stored);
        let held = Outcome::new(OutcomeResult::Held, self.now);
        let mut spec = ExperienceSpec {
            changed_by: Some(self.review.user.clone().into()),
            assessment: Some(Box::new(self.assessment.summary())),
            decision: Some(Box::new(Decision {
                token: Some(token.clone()),
                ..Decision::default()
            })),
            ..describe(&denied, self.world.history.scopes(), held, self.now)
        };
        // The summary leads with the setting that caused the denial.
        if let Some(cause) = decisive.and_then(|finding| finding.matches.first()) {
            let is_cause = |change: &Change| change.setting == cause.now.setting;
            if spec.changes.iter().any(is_cause) {
                spec.summary = Some(summarise_by(&spec, is_cause));
            }
        }
        Some(spec)
    }
}

/// The override that this write adds or alters. People write one first, and send the held change again afterwards.
fn written_override(live: Option<&Meta>, proposed: &Meta) -> Option<Override> {
    let annotation = proposed.annotations.r#override.as_ref()?;
    if live.is_some_and(|live| live.annotations.r#override.as_ref() == Some(annotation)) {
        return None;
    }
    Override::parse(annotation)
}
