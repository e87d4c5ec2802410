//! What a person adds to a record.

use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Refusal;
use crate::{
    api::{
        Action, Blame, Cleared, Decision, Effect, Elapsed, Fix, Outcome, OutcomeResult, Record,
        SettingRef, Severity, Symptom, Text, Trigger,
    },
    history::{blamed, give_outcome, summarise_by},
    judge,
    outcome::{Evidence, decide},
    redact,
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
    /// The setting that caused the failure, so that the rest of the change is not blamed; it may be given again
    #[arg(long, value_name = "SETTING")]
    pub blame: Vec<Text>,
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
    /// Take a dismissal back
    #[arg(long, conflicts_with = "dismiss")]
    pub restore: bool,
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

/// The record's settings of this name, which may leave out `env.` and the like.
fn named(record: &Record, name: &str) -> Vec<SettingRef> {
    let is_named = |setting: &str| {
        setting == name || setting.split_once('.').is_some_and(|(_, own)| own == name)
    };
    let changes = record
        .spec
        .changes
        .iter()
        .filter(|it| is_named(&it.setting));
    changes
        .map(|it| SettingRef {
            setting: it.setting.clone(),
            container: it.container.clone(),
        })
        .collect()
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

    /// Whether some of its text will be masked.
    pub fn has_secret(&self) -> bool {
        self.texts()
            .iter()
            .filter_map(|(_, text, _)| *text)
            .any(|text| redact::scrub(text) != **text)
    }

    /// Whether it says anything about what the change did, as opposed to what was decided.
    fn tells_outcome(&self) -> bool {
        self.result.is_some()
            || self.severity.is_some()
            || self.restore
            || !self.blame.is_empty()
            || self
                .texts()
                .iter()
                .any(|(name, text, _)| *name != "reason" && text.is_some())
    }

    /// Which of a workload's records it is about, given newest first.
    pub fn choose<'a>(
        &self,
        records: &[&'a std::sync::Arc<Record>],
    ) -> Option<&'a std::sync::Arc<Record>> {
        let has_blamed =
            |it: &&Arc<Record>| self.blame.iter().all(|name| !named(it, name).is_empty());
        let is_narrowed = records.iter().any(has_blamed);
        let mut applied = records
            .iter()
            .copied()
            .filter(|it| it.result().was_applied() && (!is_narrowed || has_blamed(it)));
        match self.result {
            _ if !self.tells_outcome() => records.first().copied(),
            // People roll back first and report afterwards.
            Some(Reported::Failed) => applied
                .find(|it| !it.is_undo() && it.trigger() != Some(crate::api::Trigger::Restarted)),
            Some(Reported::Succeeded) => applied.next(),
            None => applied
                .clone()
                .find(|it| {
                    matches!(
                        it.result(),
                        OutcomeResult::Failed | OutcomeResult::RolledBack
                    )
                })
                .or_else(|| applied.next()),
        }
        .or(records.first().copied())
    }

    /// The changes of a day that a report of a failure could be about, given newest first, if there are several.
    pub fn rivals<'a>(&self, records: &[&'a Arc<Record>]) -> Vec<&'a Arc<Record>> {
        let is_change = |it: &&&Arc<Record>| {
            it.result().was_applied()
                && !it.is_undo()
                && !it.spec.changes.is_empty()
                && it.trigger() != Some(Trigger::Created)
        };
        let mut changes: Vec<_> = records.iter().filter(is_change).copied().collect();
        let newest = changes
            .first()
            .map(|it| it.spec.changed_at)
            .unwrap_or_default();
        changes.retain(|it| newest.duration_since(it.spec.changed_at).as_hours() < 24);
        changes.retain(|it| self.blame.iter().all(|name| !named(it, name).is_empty()));
        if self.result == Some(Reported::Failed) && changes.len() > 1 {
            changes
        } else {
            Vec::new()
        }
    }

    fn check(&self, record: &Record) -> Result<(), String> {
        let has_failed = self.result.map_or(
            matches!(
                record.result(),
                OutcomeResult::Failed | OutcomeResult::RolledBack
            ),
            |it| it == Reported::Failed,
        );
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
            () if !self.blame.is_empty() && !has_failed => {
                format!("{name} did not fail; add --result failed to report that it did")
            }
            () if self.blame.iter().any(|it| named(record, it).is_empty()) => {
                let settings: Vec<_> = record
                    .spec
                    .changes
                    .iter()
                    .take(20)
                    .map(|it| it.setting.as_str())
                    .collect();
                format!(
                    "{name} did not change that setting; it changed {}",
                    settings.join(", ")
                )
            }
            () if self.restore && record.spec.dismissed.is_none() => {
                format!("{name} is not dismissed")
            }
            () if record.is_mirror() => {
                format!(
                    "{name} is a copy of a record in {}; amend it there",
                    record.place()
                )
            }
            () if self.tells_outcome() && !record.result().was_applied() => {
                format!("{name} was never deployed, and not deployed yet is not an outcome")
            }
            () if (self.clear.is_some() || self.dismiss.is_some()) && !has_failed => {
                format!("{name} did not fail, so there is nothing to clear or dismiss")
            }
            () if self.result == Some(Reported::Succeeded)
                && record.result() == OutcomeResult::Failed =>
            {
                format!("{name} failed; clear it or dismiss it instead")
            }
            () if self.fix.is_some() && record.spec.fixes.len() >= 50 => {
                format!("{name} already has 50 fixes")
            }
            () => return Ok(()),
        })
    }

    /// Whether the record already says all of this, as after a form that was sent twice.
    pub fn is_in(&self, record: &Record, user: Option<Text>) -> bool {
        let mut before = record.clone();
        before.spec.dismissed = before
            .spec
            .dismissed
            .take()
            .or(self.restore.then(Text::default));
        let at = record
            .spec
            .cleared
            .as_ref()
            .map(|it| it.at)
            .or(record.spec.outcome.at)
            .unwrap_or_default();
        self.apply(&before, user, at)
            .is_ok_and(|again| again.spec == record.spec)
    }

    pub fn apply(
        &self,
        record: &Record,
        user: Option<Text>,
        now: Timestamp,
    ) -> Result<Record, Refusal> {
        self.check(record).map_err(Refusal::Invalid)?;
        let written = |text: &Option<Text>| {
            text.as_ref()
                .map(|text| Text::from(redact::scrub(text.trim())))
        };
        let mut amended = record.clone();
        let evidence = match self.result {
            // To confirm what pods showed is not to replace it.
            Some(Reported::Failed)
                if record.spec.cleared.is_none()
                    && judge::weakness_of(record, now).is_none()
                    && !blamed(record).is_empty()
                    && record.symptom().is_some_and(Symptom::is_from_pods) =>
            {
                None
            }
            Some(Reported::Failed)
                if record.symptom() != Some(Symptom::Reported) || record.spec.cleared.is_some() =>
            {
                amended.spec.cleared = None;
                // A person who reports the change has seen it run, and means that change and no other.
                if let Some(rollout) = &mut amended.spec.rollout {
                    (rollout.never_ran, rollout.inherits) = (rollout.before.is_none(), None);
                    rollout.untested.clear();
                }
                Some(Evidence::Reported)
            }
            Some(Reported::Succeeded) => Some(Evidence::RanWell),
            _ => None,
        };
        if let Some(outcome) = evidence.and_then(|evidence| decide(record, evidence, now).outcome) {
            // A person's report adds to what was seen.
            let Outcome {
                detail,
                logs,
                signal,
                ..
            } = record.spec.outcome.clone();
            let is_still_true = record.symptom().is_some() || outcome.result == record.result();
            let detail = detail.filter(|_| is_still_true).or(outcome.detail.clone());
            give_outcome(
                &mut amended,
                Outcome {
                    detail,
                    logs,
                    signal,
                    ..outcome
                },
            );
        }
        let spec = &mut amended.spec;
        for (field, text) in [
            (&mut spec.outcome.detail, &self.detail),
            (&mut spec.root_cause, &self.root_cause),
            (&mut spec.root_cause_class, &self.root_cause_class),
            (&mut spec.lesson, &self.lesson),
            (&mut spec.dismissed, &self.dismiss),
        ] {
            *field = written(text).or(field.take());
        }
        if self.dismiss.is_some() {
            spec.dismissed_by.clone_from(&user);
        } else if self.restore {
            (spec.dismissed, spec.dismissed_by) = (None, None);
        }
        if !self.blame.is_empty() {
            let settings: Vec<_> = self
                .blame
                .iter()
                .flat_map(|name| named(record, name))
                .collect();
            if let Some(first) = settings.first().filter(|_| spec.rollout.is_some()) {
                spec.summary = Some(summarise_by(&spec.changes, |change| {
                    change.setting == first.setting
                }));
            }
            spec.blame = Some(Box::new(Blame { settings, by: None }));
        }
        spec.severity = self.severity.or(spec.severity);
        if let Some(action) = written(&self.fix) {
            let effect = match (self.effect, self.lasted) {
                (Some(Helped::Failed), _) => Effect::Failed,
                (Some(Helped::Temporary), _) | (None, Some(_)) => Effect::Temporary,
                _ => Effect::Worked,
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
        if let Some(reason) = written(&self.clear) {
            spec.cleared = Some(Box::new(Cleared {
                at: now,
                record: None,
                reason: Some(reason),
                fix: Vec::new(),
                everywhere: true,
                respelt: false,
            }));
        }
        if let Some(action) = self.decision {
            let token = spec.decision.take().and_then(|known| known.token);
            spec.decision = Some(Box::new(Decision {
                action,
                by: user,
                reason: written(&self.reason),
                token,
            }));
        }
        Ok(amended)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::Verdict,
        testing::{Story, app},
    };

    fn failed() -> Amendment {
        Amendment {
            result: Some(Reported::Failed),
            ..Amendment::default()
        }
    }

    fn amend(story: &mut Story, amendment: &Amendment) -> Arc<Record> {
        let history = story.history();
        let record = amendment.choose(&history.newest_first()).unwrap().clone();
        let amended = Arc::new(
            amendment
                .apply(&record, Some("oncall".into()), record.spec.changed_at)
                .unwrap(),
        );
        history.insert(amended.clone());
        amended
    }

    #[test]
    fn naming_the_setting_holds_it_under_any_tag() {
        let pool = |size: u32, tag| app().env("DB_POOL", size).tag(tag);
        let mut story = Story::new().broke(Symptom::CrashLoop, pool(20, "1"), pool(90, "2"));
        story
            .ask([pool(90, "3")])
            .is(Verdict::Canary, "part of a change that failed");
        let blamed = amend(
            &mut story,
            &Amendment {
                blame: vec!["DB_POOL".into()],
                ..Amendment::default()
            },
        );
        assert_eq!(blamed.title(), "env.DB_POOL 20 -> 90 (+1 more)");
        story
            .ask([pool(90, "3")])
            .is(Verdict::Hold, "failed before");
        story
            .ask([pool(20, "2")])
            .is(Verdict::Unknown, "nothing relevant");
    }

    #[test]
    fn a_report_that_could_mean_several_changes_names_them() {
        let mut story = Story::new()
            .ran([app().tag("1")])
            .later(3)
            .ran([app().tag("2")]);
        assert!(failed().rivals(&story.history().newest_first()).is_empty());
        let mut story = story.ran([app().tag("2").env("LOG_LEVEL", "debug")]);
        assert_eq!(failed().rivals(&story.history().newest_first()).len(), 2);
    }

    #[test]
    fn a_report_keeps_what_pods_showed_and_a_dismissal_can_be_taken_back() {
        let mut story = Story::new().broke(Symptom::CrashLoop, app().tag("1"), app().tag("2"));
        assert_eq!(
            amend(&mut story, &failed()).symptom(),
            Some(Symptom::CrashLoop)
        );
        let dismissed = amend(
            &mut story,
            &Amendment {
                dismiss: Some("An outage".into()),
                ..Amendment::default()
            },
        );
        assert_eq!(dismissed.spec.dismissed_by.as_deref(), Some("oncall"));
        story
            .ask([app().tag("2")])
            .is(Verdict::Unknown, "nothing relevant");
        amend(
            &mut story,
            &Amendment {
                restore: true,
                ..Amendment::default()
            },
        );
        story
            .ask([app().tag("2")])
            .is(Verdict::Hold, "failed before");
    }
}
