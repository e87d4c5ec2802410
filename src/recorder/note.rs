//! What only the replica that answered a review knows: a denial, who made a change, and who overrode a hold.
//!
//! An admitted change may still be refused, so nothing is said of one until the watch shows it.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Recording, Wanted, denial::DENIAL_PRECISION};
use crate::{
    api::{
        Action, AssessmentSummary, Change, Decision, Digest, ExperienceSpec, Record, Target, Text,
    },
    change::Transition,
    history::KnownBy,
    judge::Override,
    time::Saturating,
};

/// How far two replicas' clocks may differ.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_millis(500);
/// The API server may send one request for review again within this time.
const SECOND_REVIEW: SignedDuration = SignedDuration::from_secs(5);

#[derive(Debug)]
pub enum Note {
    Denied {
        record: Box<Record>,
        /// For the Event.
        message: String,
        uid: Option<Text>,
    },
    Overrode {
        given: Override,
        user: Text,
    },
    /// A change to a workload, known by the state that it makes or, within a release, by its first setting.
    /// One with no setting of its own starts pods with an edit that is stored, and so belongs on that edit's record.
    Changed {
        after: Digest,
        first: Option<Box<Change>>,
        author: Author,
    },
    /// An edit of a ConfigMap that nothing reads. No watch keeps one, so the edit is taken from the review.
    Edited {
        transition: Box<Transition>,
        author: Author,
    },
}

/// Who made a change, and what the gate told them.
#[derive(Clone, Debug)]
pub struct Author {
    pub user: Text,
    pub admitted: Timestamp,
    pub assessment: AssessmentSummary,
    pub decision: Option<Decision>,
}

impl Author {
    /// Writes the author, the gate's answer and any override on the change's record.
    fn sign(&self, spec: &mut ExperienceSpec) {
        if self.corrects_assessment(spec) {
            spec.assessment = Some(Box::new(self.assessment.clone()));
        }
        let is_first_answer = spec.changed_by.is_none();
        let is_override_signed = spec
            .decision
            .as_ref()
            .is_some_and(|known| known.by.is_some());
        // The first answer may also take an override away: an annotation left over from another hold overrode nothing.
        if !is_override_signed && (is_first_answer || self.decision.is_some()) {
            spec.decision = self.decision.clone().map(Box::new);
        }
        if is_first_answer {
            spec.changed_by = Some(self.user.clone().into());
        }
    }

    /// The recorder judges a release as a whole, but the gate saw its objects one by one, and may have said less.
    /// The record must say what the gate said: the worst of its answers.
    fn corrects_assessment(&self, spec: &ExperienceSpec) -> bool {
        let Some(known) = spec.assessment.as_deref() else {
            return true;
        };
        let answer = &self.assessment;
        let severity = |summary: &AssessmentSummary| (summary.verdict, summary.foreseen.len());
        let is_worse = answer.verdict.is_risky() && severity(answer) > severity(known);
        let is_milder = known.verdict.is_risky() && answer.verdict < known.verdict;
        let is_first_answer = spec.changed_by.is_none();
        is_worse || (is_first_answer && is_milder)
    }
}

/// However often a denial is retried, it has this one record.
pub fn held_record(object: &Target, token: &str, spec: ExperienceSpec) -> Record {
    let digest = Digest::of(["held", object.kind.short(), &object.name, token]);
    Record::named(object, digest, spec)
}

/// The name of the [`held_record`] for this token.
pub fn held_name(object: &Target, token: &str) -> Text {
    held_record(object, token, ExperienceSpec::default()).name
}

impl Override {
    /// The override is its first writer's, whoever applies the change or copies the annotation afterwards.
    pub fn decision(&self, held: Option<&Arc<Record>>, user: &Text) -> Decision {
        if let Some(known) = held.and_then(|held| held.spec.decision.as_deref())
            && known.reason.as_ref() == Some(&self.reason)
        {
            return known.clone();
        }
        Decision {
            action: Action::Overridden,
            by: Some(user.clone()),
            reason: Some(self.reason.clone()),
            token: Some(self.token.clone()),
        }
    }
}

impl Recording<'_> {
    pub(super) fn note(&mut self, note: &Note) {
        match note {
            Note::Denied { record, .. } => self.record_denial(record),
            Note::Overrode { given, user } => self.record_override(given, user),
            Note::Changed {
                after,
                first,
                author,
            } => {
                let record = self.find_change(*after, first.as_deref(), author.admitted);
                self.amend_or_wait(record, |spec| author.sign(spec));
            }
            Note::Edited { transition, author } => self.record_unread_edit(transition, author),
        }
    }

    /// A denial that is repeated only moves the time on its record.
    fn record_denial(&mut self, denial: &Record) {
        let Some(known) = self.draft.get(&denial.name) else {
            self.draft.add(denial.clone());
            return;
        };
        if known.age(denial.spec.changed_at) > DENIAL_PRECISION {
            self.draft.update(&denial.name, |spec| {
                spec.outcome.at = denial.spec.outcome.at;
            });
        }
    }

    fn record_override(&mut self, given: &Override, user: &Text) {
        let held = self
            .draft
            .get(&held_name(self.target, &given.token))
            .cloned();
        let decision = given.decision(held.as_ref(), user);
        self.amend_or_wait(held, |spec| spec.decision = Some(Box::new(decision)));
    }

    /// The record that a [`Note::Changed`] is about, once the watch has shown the change.
    fn find_change(
        &self,
        after: Digest,
        first: Option<&Change>,
        admitted: Timestamp,
    ) -> Option<Arc<Record>> {
        let makes_state = |record: &Record| {
            record
                .rollout()
                .is_some_and(|rollout| rollout.after.settings == after)
        };
        let mut recent = self.rollouts_since(admitted);
        let found = match first {
            Some(first) => {
                let is_first =
                    |change: &Change| change.same_setting(first) && change.to == first.to;
                recent
                    .find(|record| record.spec.changes.iter().any(is_first) || makes_state(record))
            }
            // The record of the stored edit may be much older than the review.
            None => recent
                .chain(self.draft.latest())
                .find(|record| makes_state(record)),
        };
        found.cloned()
    }

    fn record_unread_edit(&mut self, transition: &Transition, author: &Author) {
        let context = self.context(author.admitted, &|_| KnownBy::LaterChanges);
        let is_this_edit = |record: &Arc<Record>| {
            record
                .rollout()
                .is_some_and(|rollout| transition.after.is(&rollout.after))
        };
        let recent = self
            .rollouts_since(author.admitted.minus(SECOND_REVIEW))
            .next()
            .cloned();
        let known = recent.filter(is_this_edit);
        if let Some(record) = known.or_else(|| self.draft.begin(transition, context)) {
            self.draft.update(&record.name, |spec| author.sign(spec));
            self.draft.settle(context);
        }
    }

    /// Newest first.
    fn rollouts_since(&self, time: Timestamp) -> impl Iterator<Item = &Arc<Record>> {
        self.draft
            .rollouts()
            .take_while(move |record| record.spec.changed_at.plus(CLOCK_SKEW) >= time)
    }

    fn amend_or_wait(
        &mut self,
        record: Option<Arc<Record>>,
        edit: impl FnOnce(&mut ExperienceSpec),
    ) {
        match record {
            Some(record) => self.draft.update(&record.name, edit),
            None => self.output.waits_for = Some(Wanted::Record),
        }
    }
}
