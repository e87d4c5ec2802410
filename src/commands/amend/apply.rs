//! Writes an amendment onto a record.

use jiff::Timestamp;

use super::{Amendment, Detail, Helped, Reported, named};
use crate::{
    api::{Blame, Cleared, Decision, Effect, ExperienceSpec, Fix, Record, Symptom, Text},
    blame::{Gap, Strength, Weakness, strength},
    commands::Refusal,
    history::{give_outcome, summarise_by},
    outcome::{Evidence, decide},
    redact,
};

impl Amendment {
    pub fn apply(
        &self,
        record: &Record,
        user: Option<Text>,
        now: Timestamp,
    ) -> Result<Record, Refusal> {
        self.validate(record)
            .map_err(|reason| Refusal::Invalid(reason.to_string()))?;
        let mut amended = record.clone();
        match self.result {
            Some(Reported::Failed) if !already_stands_as_failed(record, now) => {
                take_as_tested(&mut amended.spec);
                report(&mut amended, record, Evidence::Reported, now);
            }
            Some(Reported::Succeeded) => report(&mut amended, record, Evidence::RanWell, now),
            Some(Reported::Failed) | None => {}
        }
        self.add_blame(&mut amended);
        let spec = &mut amended.spec;
        self.add_detail(spec, Detail::of(record));
        self.add_notes(spec);
        self.add_dismissal(spec, user.as_ref());
        self.add_fix(spec);
        self.add_clearing(spec, now);
        self.add_decision(spec, user);
        Ok(amended)
    }

    /// Whether the record already says all of this, as after a form that was sent twice.
    pub fn is_in(&self, record: &Record, user: Option<Text>) -> bool {
        let mut before = record.clone();
        if self.restore {
            before.spec.dismissed.get_or_insert_default();
        }
        let cleared_at = record.spec.cleared.as_ref().map(|cleared| cleared.at);
        let at = cleared_at.or(record.spec.outcome.at).unwrap_or_default();
        self.apply(&before, user, at)
            .is_ok_and(|again| again.spec == record.spec)
    }

    fn add_blame(&self, record: &mut Record) {
        let settings: Vec<_> = self
            .blame
            .iter()
            .flat_map(|name| named(record, name))
            .collect();
        let Some(first) = settings.first() else {
            return;
        };
        let spec = &mut record.spec;
        if spec.rollout.is_some() {
            spec.summary = Some(summarise_by(spec, |change| change.setting == first.setting));
        }
        spec.blame = Some(Box::new(Blame { settings, by: None }));
    }

    fn add_detail(&self, spec: &mut ExperienceSpec, known: Detail<'_>) {
        if let Some(text) = &self.detail {
            spec.outcome.detail = Some(known.with_report(&masked(text)).into());
        }
    }

    fn add_notes(&self, spec: &mut ExperienceSpec) {
        for (field, text) in [
            (&mut spec.root_cause, &self.root_cause),
            (&mut spec.root_cause_class, &self.root_cause_class),
            (&mut spec.lesson, &self.lesson),
        ] {
            if let Some(text) = text {
                *field = Some(masked(text).into());
            }
        }
        spec.severity = self.severity.or(spec.severity);
    }

    fn add_dismissal(&self, spec: &mut ExperienceSpec, user: Option<&Text>) {
        if let Some(reason) = &self.dismiss {
            spec.dismissed = Some(masked(reason).into());
            spec.dismissed_by = user.cloned().map(Into::into);
        } else if self.restore {
            spec.dismissed = None;
            spec.dismissed_by = None;
            spec.cleared.take_if(|cleared| cleared.is_by_person());
        }
    }

    fn add_fix(&self, spec: &mut ExperienceSpec) {
        let Some(action) = self.fix.as_ref().map(masked) else {
            return;
        };
        let effect = match (self.effect, self.lasted) {
            (Some(Helped::Failed), _) => Effect::Failed,
            (Some(Helped::Temporary), _) | (None, Some(_)) => Effect::Temporary,
            (Some(Helped::Worked), _) | (None, None) => Effect::Worked,
        };
        spec.fixes
            .retain(|known| known.record.is_some() || known.action != action);
        spec.fixes.push(Fix {
            action,
            effect,
            lasted: self.lasted,
            record: None,
        });
    }

    fn add_clearing(&self, spec: &mut ExperienceSpec, now: Timestamp) {
        if let Some(reason) = &self.clear {
            spec.cleared = Some(Box::new(Cleared {
                at: now,
                record: None,
                reason: Some(masked(reason)),
                fix: Vec::new(),
                everywhere: true,
                respelt: false,
            }));
        }
    }

    fn add_decision(&self, spec: &mut ExperienceSpec, user: Option<Text>) {
        if let Some(action) = self.decision {
            let token = spec.decision.take().and_then(|known| known.token);
            spec.decision = Some(Box::new(Decision {
                action,
                by: user,
                reason: self.reason.as_ref().map(masked),
                token,
            }));
        }
    }
}

fn masked(text: &Text) -> Text {
    redact::scrub(text.trim()).into()
}

/// Whether a report of failure would only confirm the record. It then leaves what the pods showed in place.
fn already_stands_as_failed(record: &Record, now: Timestamp) -> bool {
    if record.spec.cleared.is_some() {
        return false;
    }
    match record.symptom() {
        Some(Symptom::Reported) => true,
        Some(symptom) if symptom.is_from_pods() => {
            // A person's word could not make a secret hold either.
            matches!(
                strength(record, now),
                Strength::Holds | Strength::Warns(Weakness::Unrecognisable(Gap::Secret))
            )
        }
        _ => false,
    }
}

/// A person who reports a change has seen it run, and means that change and no other.
fn take_as_tested(spec: &mut ExperienceSpec) {
    spec.cleared = None;
    if let Some(rollout) = &mut spec.rollout {
        rollout.never_ran = rollout.before.is_none();
        rollout.inherits = None;
        rollout.untested.clear();
    }
}

/// Gives the outcome that a person reports, and keeps what was seen.
fn report(amended: &mut Record, original: &Record, evidence: Evidence, now: Timestamp) {
    let Some(mut outcome) = decide(original, evidence, now).outcome else {
        return;
    };
    let seen = original.spec.outcome.clone();
    let is_still_true = original.symptom().is_some() || outcome.result == original.result();
    if is_still_true && seen.detail.is_some() {
        outcome.detail = seen.detail;
    }
    outcome.logs = seen.logs;
    outcome.named = seen.named;
    outcome.signal = seen.signal;
    give_outcome(amended, outcome);
}
