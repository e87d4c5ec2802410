//! What a person adds to a record.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Refusal;
use crate::{
    api::{Action, Cleared, Decision, Effect, Elapsed, Fix, Outcome, OutcomeResult, Record, Severity, Symptom, Text},
    change::secret,
};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Amendment {
    /// Report how the change turned out, where its pods could not show it
    #[arg(long, value_enum, ignore_case = true)]
    pub result: Option<Reported>,
    /// What was seen
    #[arg(long, value_name = "TEXT")]
    pub detail: Option<Text>,
    /// How bad the failure was
    #[arg(long, value_enum, ignore_case = true)]
    pub severity: Option<Severity>,
    /// Why it failed
    #[arg(long, value_name = "TEXT")]
    pub root_cause: Option<Text>,
    /// The kind of cause, in a word of your own
    #[arg(long = "class", value_name = "WORD")]
    pub root_cause_class: Option<Text>,
    /// What the next person should know; a denial quotes it
    #[arg(long, value_name = "TEXT")]
    pub lesson: Option<Text>,
    /// Something that was tried
    #[arg(long, value_name = "TEXT")]
    pub fix: Option<Text>,
    /// Whether the fix helped [default: worked, or temporary with --lasted]
    #[arg(long, value_enum, ignore_case = true, requires = "fix")]
    pub effect: Option<Helped>,
    /// How long a temporary fix helped, such as 9d
    #[arg(long, value_name = "DURATION", requires = "fix")]
    pub lasted: Option<Elapsed>,
    /// Whether the advice was followed
    #[arg(long, value_enum, ignore_case = true)]
    pub decision: Option<Action>,
    /// Why it was, or was not
    #[arg(long, value_name = "TEXT", requires = "decision")]
    pub reason: Option<Text>,
    /// Say that the failed values are fine now, and why
    #[arg(long, value_name = "REASON")]
    pub clear: Option<Text>,
    /// Say that the failure had nothing to do with the change, and why
    #[arg(long, value_name = "REASON")]
    pub dismiss: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema, clap::ValueEnum)]
pub enum Reported {
    Failed,
    Succeeded,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, clap::ValueEnum)]
pub enum Helped {
    Worked,
    Temporary,
    Failed,
}

impl Amendment {
    fn texts(&self) -> [(&'static str, Option<&Text>, usize); 8] {
        [
            ("detail", self.detail.as_ref(), 8192),
            ("root cause", self.root_cause.as_ref(), 8192),
            ("class", self.root_cause_class.as_ref(), 63),
            ("lesson", self.lesson.as_ref(), 8192),
            ("fix", self.fix.as_ref(), 2048),
            ("reason to clear", self.clear.as_ref(), 2048),
            ("reason to dismiss", self.dismiss.as_ref(), 2048),
            ("reason", self.reason.as_ref(), 2048),
        ]
    }

    /// Whether it says anything about what the change did, as opposed to what was decided.
    fn tells_outcome(&self) -> bool {
        self.result.is_some()
            || self.severity.is_some()
            || self.texts().iter().any(|(name, text, _)| *name != "reason" && text.is_some())
    }

    /// Which of a workload's records it is about, given newest first.
    pub fn choose<'a>(&self, records: &[&'a std::sync::Arc<Record>]) -> Option<&'a std::sync::Arc<Record>> {
        let mut applied = records.iter().copied().filter(|it| it.result().was_applied());
        match self.result {
            _ if !self.tells_outcome() => records.first().copied(),
            // People roll back first and report afterwards.
            Some(Reported::Failed) => applied.find(|it| !it.is_undo()),
            Some(Reported::Succeeded) => applied.next(),
            None => applied
                .clone()
                .find(|it| matches!(it.result(), OutcomeResult::Failed | OutcomeResult::RolledBack))
                .or_else(|| applied.next()),
        }
        .or(records.first().copied())
    }

    fn check(&self, record: &Record) -> Result<(), String> {
        let has_failed =
            self.result.map_or(matches!(record.result(), OutcomeResult::Failed | OutcomeResult::RolledBack), |it| {
                it == Reported::Failed
            });
        for (name, text, most) in self.texts() {
            match text {
                Some(text) if text.trim().is_empty() => return Err(format!("the {name} is empty")),
                Some(text) if text.chars().count() > most => {
                    return Err(format!("the {name} is longer than {most} characters"));
                }
                _ => {}
            }
        }
        let name = &record.name;
        Err(match () {
            () if !self.tells_outcome() && self.decision.is_none() => {
                "nothing to add: give a result, a lesson, a fix or the like".into()
            }
            () if record.spec.origin.is_some() => {
                format!("{name} is a copy of a record in {}; amend it there", record.place())
            }
            () if self.tells_outcome() && !record.result().was_applied() => {
                format!("{name} was never deployed, and not deployed yet is not an outcome")
            }
            () if (self.clear.is_some() || self.dismiss.is_some()) && !has_failed => {
                format!("{name} did not fail, so there is nothing to clear or dismiss")
            }
            () if self.result == Some(Reported::Succeeded) && record.result() == OutcomeResult::Failed => {
                format!("{name} failed; clear it or dismiss it instead")
            }
            () if self.fix.is_some() && record.spec.fixes.len() >= 50 => format!("{name} already has 50 fixes"),
            () => return Ok(()),
        })
    }

    pub fn apply(&self, record: &Record, user: Option<Text>, now: Timestamp) -> Result<Record, Refusal> {
        self.check(record).map_err(Refusal::Invalid)?;
        let written = |text: &Option<Text>| text.as_ref().map(|text| Text::from(secret::scrub(text.trim())));
        let mut amended = record.clone();
        let spec = &mut amended.spec;
        match self.result {
            Some(Reported::Failed) if record.symptom() != Some(Symptom::Reported) || spec.cleared.is_some() => {
                let Outcome { undone_at, detail, .. } = spec.outcome.clone();
                let detail = detail.filter(|_| record.symptom().is_some());
                spec.outcome = Outcome {
                    symptom: Some(Symptom::Reported),
                    undone_at,
                    detail,
                    ..Outcome::new(OutcomeResult::Failed, now)
                };
                spec.cleared = None;
                // A person who reports the change has seen it run.
                spec.rollout.iter_mut().for_each(|rollout| rollout.never_ran = rollout.before.is_none());
            }
            Some(Reported::Succeeded) => spec.outcome = Outcome::new(OutcomeResult::Succeeded, now),
            _ => {}
        }
        for (field, text) in [
            (&mut spec.outcome.detail, &self.detail),
            (&mut spec.root_cause, &self.root_cause),
            (&mut spec.root_cause_class, &self.root_cause_class),
            (&mut spec.lesson, &self.lesson),
            (&mut spec.dismissed, &self.dismiss),
        ] {
            *field = written(text).or(field.take());
        }
        spec.severity = self.severity.or(spec.severity);
        if let Some(action) = written(&self.fix) {
            let effect = match (self.effect, self.lasted) {
                (Some(Helped::Failed), _) => Effect::Failed,
                (Some(Helped::Temporary), _) | (None, Some(_)) => Effect::Temporary,
                _ => Effect::Worked,
            };
            spec.fixes.retain(|known| known.record.is_some() || known.action != action);
            spec.fixes.push(Fix { action, effect, lasted: self.lasted, record: None });
        }
        if let Some(reason) = written(&self.clear) {
            spec.cleared = Some(Box::new(Cleared {
                at: now,
                record: None,
                reason: Some(reason),
                fix: Vec::new(),
                everywhere: true,
            }));
        }
        if let Some(action) = self.decision {
            let token = spec.decision.take().and_then(|known| known.token);
            spec.decision = Some(Box::new(Decision { action, by: user, reason: written(&self.reason), token }));
        }
        Ok(amended)
    }
}
