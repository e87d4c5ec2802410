//! What only the replica that answered a review knows: a denial, who made a change, and who overrode a hold.
//!
//! An admitted change may still be refused, so nothing is said of one until the watch shows it.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{DENIAL_PRECISION, Recording, Wanted};
use crate::{
    api::{
        Action, AssessmentSummary, Change, Decision, Digest, ExperienceSpec, Record, Target, Text,
    },
    change::Transition,
    history::KnownBy,
    judge::Override,
    time::Saturating,
};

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

#[derive(Clone, Debug)]
pub struct Author {
    pub user: Text,
    pub admitted: Timestamp,
    pub assessment: AssessmentSummary,
    pub decision: Option<Decision>,
}

impl Author {
    /// The recorder judges a release as a whole, but the gate saw its objects one by one, and may have said less.
    /// The record must say what the gate said: the worst of its answers.
    fn sign(&self, spec: &mut ExperienceSpec) {
        let is_first_answer = spec.changed_by.is_none();
        spec.changed_by.get_or_insert_with(|| self.user.clone());
        let verdict = self.assessment.verdict;
        let replaces = |known: &AssessmentSummary| {
            let is_worse =
                (verdict, self.assessment.foreseen.len()) > (known.verdict, known.foreseen.len());
            (verdict.is_risky() && is_worse)
                || (is_first_answer && known.verdict.is_risky() && verdict < known.verdict)
        };
        if spec.assessment.as_deref().is_none_or(replaces) {
            spec.assessment = Some(Box::new(self.assessment.clone()));
        }
        // An annotation that was left over from another hold overrode nothing.
        spec.decision
            .take_if(|known| is_first_answer && known.by.is_none());
        if let Some(decision) = self
            .decision
            .as_ref()
            .filter(|_| spec.decision.as_ref().is_none_or(|it| it.by.is_none()))
        {
            spec.decision = Some(Box::new(decision.clone()));
        }
    }
}

/// However often a denial is retried, it has this one record.
pub fn held_record(object: &Target, token: &str, spec: ExperienceSpec) -> Record {
    Record::named(
        object,
        Digest::of(["held", object.kind.short(), &object.name, token]),
        spec,
    )
}

impl Override {
    /// The override is its first writer's, whoever applies the change or copies the annotation afterwards.
    pub fn decision(&self, held: Option<&Arc<Record>>, user: &Text) -> Decision {
        let known = held
            .and_then(|it| it.spec.decision.as_deref())
            .filter(|it| it.reason.as_ref() == Some(&self.reason));
        let (by, reason, token) = (
            Some(user.clone()),
            Some(self.reason.clone()),
            Some(self.token.clone()),
        );
        known.cloned().unwrap_or(Decision {
            action: Action::Overridden,
            by,
            reason,
            token,
        })
    }
}

impl Recording<'_> {
    pub(super) fn note(&mut self, note: &Note) {
        match note {
            Note::Denied { record, .. } => match self.draft.get(&record.name) {
                None => drop(self.draft.add(Record::clone(record))),
                Some(known) if known.age(record.spec.changed_at) > DENIAL_PRECISION => {
                    self.draft.update(&record.name, |spec| {
                        spec.outcome.at = record.spec.outcome.at;
                    });
                }
                Some(_) => {}
            },
            Note::Overrode { given, user } => {
                let name = held_record(self.target, &given.token, ExperienceSpec::default()).name;
                let held = self.draft.get(&name).cloned();
                let decision = given.decision(held.as_ref(), user);
                self.amend(held, |spec| spec.decision = Some(Box::new(decision)));
            }
            Note::Changed {
                after,
                first,
                author,
            } => {
                let is_first = |it: &Change| {
                    first
                        .as_ref()
                        .is_some_and(|ours| it.same_setting(ours) && it.to == ours.to)
                };
                let is_it = |record: &&Arc<Record>| {
                    record.spec.changes.iter().any(is_first)
                        || record
                            .rollout()
                            .is_some_and(|it| it.after.settings == *after)
                };
                let latest = self.draft.latest().filter(|_| first.is_none());
                let record = self
                    .since(author.admitted)
                    .chain(latest)
                    .find(is_it)
                    .cloned();
                self.amend(record, |spec| author.sign(spec));
            }
            Note::Edited { transition, author } => {
                let circumstances = self.circumstances(author.admitted, &|_| KnownBy::LaterChanges);
                // One request may be reviewed twice.
                let latest = self
                    .since(author.admitted.minus(SignedDuration::from_secs(5)))
                    .next();
                let known = latest
                    .filter(|it| {
                        it.rollout()
                            .is_some_and(|it| transition.after.is(&it.after))
                    })
                    .cloned();
                if let Some(record) = known.or_else(|| self.draft.begin(transition, circumstances))
                {
                    self.draft.update(&record.name, |spec| author.sign(spec));
                    self.draft.settle(circumstances);
                }
            }
        }
    }

    /// The rollouts from that moment on, as far as two replicas' clocks agree.
    fn since(&self, time: Timestamp) -> impl Iterator<Item = &Arc<Record>> {
        self.draft
            .rollouts()
            .take_while(move |it| it.spec.changed_at.plus(SignedDuration::from_millis(500)) >= time)
    }

    fn amend(&mut self, record: Option<Arc<Record>>, edit: impl FnOnce(&mut ExperienceSpec)) {
        match record {
            Some(record) => self.draft.update(&record.name, edit),
            None => self.step.waits_for = Some(Wanted::Record),
        }
    }
}
