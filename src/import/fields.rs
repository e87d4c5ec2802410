//! An incident as labelled texts, whether they came from a document's headings or a sheet's columns.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;

use super::{
    changes,
    dates::{
        Order, {self},
    },
    fixes,
    labels::Field,
};
use crate::{
    api::{
        Change, Cleared, Digest, Effect, ExperienceSpec, Fix, Outcome, OutcomeResult, Record,
        Severity, Source, Symptom, Target, TargetRef, Text, ThinText, is_name,
    },
    redact,
    text::{clipped, counted},
    words,
};

const MOST_FIXES: usize = 30;

/// What the command line says. Its target and its date prevail over a file's.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub namespace: Text,
    pub target: Option<TargetRef>,
    pub date: Option<Timestamp>,
    pub date_order: Option<Order>,
}

#[derive(Debug, Default)]
pub struct Fields {
    /// Each field's paragraphs or items, and the line of its first.
    texts: BTreeMap<Field, (usize, Vec<String>)>,
    /// What was not taken as it was written, which its author should know.
    pub remarks: Vec<String>,
}

impl Fields {
    pub fn add(&mut self, field: Field, text: &str, line: usize) {
        const BLANKS: &[&str] = &[
            "", "-", "–", "—", "?", "n/a", "na", "none", "null", "unknown", "tbd", "todo",
        ];
        if !words::among(text.trim().trim_end_matches('.'), BLANKS)
            || matches!(field, Field::From | Field::To) && !text.trim().is_empty()
        {
            self.texts
                .entry(field)
                .or_insert((line, Vec::new()))
                .1
                .push(text.trim().into());
        }
    }

    pub fn first(&self, field: Field) -> Option<&str> {
        self.all(field).next()
    }

    pub fn line(&self, field: Field) -> Option<usize> {
        self.texts.get(&field).map(|(line, _)| *line)
    }

    pub fn all(&self, field: Field) -> impl Iterator<Item = &str> {
        self.texts
            .get(&field)
            .into_iter()
            .flat_map(|(_, texts)| texts)
            .map(String::as_str)
    }

    fn prose(&mut self, field: Field, most: usize) -> Option<ThinText> {
        let text = redact::scrub(&self.all(field).collect::<Vec<_>>().join("\n"));
        if text.chars().count() > most {
            self.remarks.push(format!(
                "its {} was cut to the {most} characters that a record holds",
                field.name()
            ));
        }
        (!text.is_empty()).then(|| text.chars().take(most).collect::<Text>().into())
    }

    /// What a person can say of any record.
    pub fn notes(&mut self) -> ExperienceSpec {
        let labelled = [
            (Field::FailedFix, Some(Effect::Failed)),
            (Field::Attempt, None),
            (Field::Fix, Some(Effect::Worked)),
        ];
        let mut fixes: Vec<Fix> = Vec::new();
        for (field, effect) in labelled {
            fixes.extend(fixes::read(&self.all(field).collect::<Vec<_>>(), effect));
        }
        if fixes.len() > MOST_FIXES {
            self.remarks
                .push(format!("only its first {MOST_FIXES} fixes were taken"));
            fixes.truncate(MOST_FIXES);
        }
        ExperienceSpec {
            outcome: Outcome {
                detail: self.prose(Field::Summary, 8192),
                ..Outcome::default()
            },
            severity: self.first(Field::Severity).and_then(severity),
            root_cause: self.prose(Field::RootCause, 8192),
            root_cause_class: self.prose(Field::Class, 63),
            lesson: self.prose(Field::Lesson, 8192),
            fixes: fixes.into(),
            ..ExperienceSpec::default()
        }
    }

    /// The name follows from the workload, the day and the title, so a second import finds the first.
    pub fn record(&mut self, flags: &Flags) -> Result<Record> {
        let (target, changed_at) = (self.target(flags)?, self.date(flags)?);
        let cleared = |reason: ThinText| Cleared {
            at: changed_at,
            record: None,
            reason: Some(reason.into()),
            fix: Vec::new(),
            everywhere: true,
            respelt: false,
        };
        let mut spec = ExperienceSpec {
            target_ref: target.reference(),
            changed_at,
            changes: self.changes().into(),
            summary: self
                .first(Field::Title)
                .map(|title| redact::excerpt(title, 200).into()),
            source: Source::Imported,
            dismissed: self.prose(Field::Dismissed, 2048),
            cleared: self.prose(Field::Cleared, 2048).map(cleared).map(Box::new),
            ..self.notes()
        };
        spec.outcome = self.outcome(spec.outcome.detail.take())?;
        spec.document = self.prose(Field::Text, 100_000);
        spec.summary = spec.summary.or_else(|| {
            (!spec.changes.is_empty()).then(|| crate::history::summarise(&spec.changes))
        });
        let story = [
            spec.summary.as_deref(),
            spec.outcome.detail.as_deref(),
            spec.root_cause.as_deref(),
            spec.lesson.as_deref(),
        ]
        .into_iter()
        .flatten()
        .next();
        let story = story
            .context("it has no title, summary, cause or lesson")?
            .to_lowercase();
        let story = story.split_whitespace().collect::<Vec<_>>().join(" ");
        let record = Record::named(
            &target,
            Digest::of(["imported", &target.name, &changed_at.to_string(), &story]),
            spec,
        );
        // A row of our own export is the record that it names.
        let exported = self
            .first(Field::Record)
            .filter(|name| name.starts_with(&format!("{}-", target.name)) && is_name(name));
        Ok(Record {
            name: exported.map_or(record.name, Text::from),
            ..record
        })
    }

    /// A day's time may stand in a column of its own.
    pub fn written_date(&self) -> Option<String> {
        match (self.first(Field::Date), self.first(Field::Time)) {
            (Some(day), Some(time)) if !day.contains(':') && time.contains(':') => {
                Some(format!("{day} {time}"))
            }
            (day, time) => day.or(time).map(Into::into),
        }
    }

    fn date(&self, flags: &Flags) -> Result<Timestamp> {
        if let Some(date) = flags.date {
            return Ok(date);
        }
        let written = self
            .written_date()
            .context("it has no date; add one, or pass --date")?;
        dates::parse(&written, flags.date_order).with_context(|| {
            let written = redact::excerpt(&written, 60);
            format!("cannot read the date “{written}” (correct it, or pass --date)")
        })
    }

    fn outcome(&mut self, mut detail: Option<ThinText>) -> Result<Outcome> {
        let mut outcome = serde_json::json!({"result": self.first(Field::Result).unwrap_or("Failed"), "symptom": self.first(Field::Symptom)});
        super::manifests::tidy(&mut outcome);
        let Outcome {
            mut result,
            symptom,
            ..
        } = serde_json::from_value(outcome)?;
        if result == OutcomeResult::Other
            && let Some(text) = self.first(Field::Result)
        {
            result = result_in_words(text)?;
        }
        // A column of that name may describe the symptom in its own words.
        let known = symptom.filter(|symptom| *symptom != Symptom::Other);
        if detail.is_none() && known.is_none() {
            detail = self.prose(Field::Symptom, 8192);
        }
        let symptom = (result == OutcomeResult::Failed).then(|| known.unwrap_or(Symptom::Reported));
        Ok(Outcome {
            result,
            symptom,
            detail,
            ..Outcome::default()
        })
    }

    fn target(&mut self, flags: &Flags) -> Result<Target> {
        let named = self
            .first(Field::Service)
            .and_then(|name| workload(name, &flags.namespace));
        let given = flags
            .target
            .as_ref()
            .map(|target| target.within(&flags.namespace));
        if let (Some(named), Some(given)) = (&named, &given)
            && named != given
        {
            self.remarks.push(format!(
                "it names {named}, and was imported as {given} because of --target"
            ));
        } else if given.is_none()
            && self
                .all(Field::Service)
                .flat_map(|services| services.split(','))
                .count()
                > 1
        {
            self.remarks
                .push("it names several services, and was imported as the first one's".into());
        }
        let mut target = given
            .or(named)
            .context("it names no service; add one, or pass --target")?;
        if let Some(namespace) = self.first(Field::Namespace) {
            target.namespace = namespace.to_lowercase().into();
            ensure!(
                is_name(&target.namespace),
                "its namespace is not a name that a namespace could have"
            );
        } else if let Some(environment) = self.first(Field::Environment).map(str::to_lowercase) {
            // Taken for this namespace's own, a failure in staging would hold production.
            let has = |words| words::words(&environment).any(|word| words::listed(word, words));
            ensure!(
                (has("prod production prd live") && !has("pre non"))
                    || target.namespace.contains(&environment),
                "it happened in {}, and names no namespace; add one, or import it with that environment's -n",
                clipped(&environment, 40)
            );
        }
        Ok(target)
    }

    /// A line that names no setting stays prose.
    fn changes(&mut self) -> Vec<Change> {
        let [from, to] = [Field::From, Field::To].map(|field| self.first(field).map(changes::bare));
        let setting = self.first(Field::Setting).map(changes::bare);
        let mut found = Vec::from_iter(
            setting.map(|setting| changes::change(&setting, from.as_deref(), to.as_deref())),
        );
        let (line, texts) = self.texts.remove(&Field::Changes).unwrap_or_default();
        // Without its settings, a failure that could hold nothing where it was exported holds nothing here.
        let is_weak = self.first(Field::OnlyWarns).is_some();
        for text in texts {
            let changes = if is_weak {
                Vec::new()
            } else {
                changes::read(&text)
            };
            if !changes.is_empty() {
                found.extend(changes);
                continue;
            }
            if !is_weak {
                let excerpt = redact::excerpt(&text, 80);
                self.remarks.push(format!(
                    "no setting was taken from “{excerpt}”; write it as in env.POOL_SIZE 50 -> 5"
                ));
            }
            self.add(Field::Summary, &text, line);
        }
        changes::first_of_each(&mut found);
        found.truncate(100);
        found
    }
}

/// The fields that a record was given, for its author to check.
pub fn filled(Record { spec, .. }: &Record) -> String {
    let present = [
        ("summary", spec.outcome.detail.is_some()),
        ("severity", spec.severity.is_some()),
        ("root cause", spec.root_cause.is_some()),
        ("lesson", spec.lesson.is_some()),
    ];
    let present = present
        .into_iter()
        .filter(|(_, is_there)| *is_there)
        .map(|(name, _)| name.to_owned());
    let fixes = format!(
        "{} {}",
        spec.fixes.len(),
        if spec.fixes.len() == 1 {
            "fix"
        } else {
            "fixes"
        }
    );
    present
        .chain([counted(spec.changes.len(), "setting"), fixes])
        .collect::<Vec<_>>()
        .join(", ")
}

/// `payments`, `deploy/payments`, `prod/payments`, or "Payments API". A phrase, or "all", names none.
fn workload(text: &str, namespace: &Text) -> Option<Target> {
    let words: Vec<_> = text.split([',', '(']).next()?.split_whitespace().collect();
    let is_vague = |word: &&str| {
        words::listed(
            word,
            "all any most many multiple several various the our and of everything",
        )
    };
    if words.len() > 3 || words.iter().any(is_vague) {
        return None;
    }
    let name = words.join("-").to_lowercase().replace('_', "-");
    let within = |(namespace, rest): (&str, &str)| {
        Some(rest.parse::<TargetRef>().ok()?.within(&namespace.into()))
    };
    within((namespace, &name)).or_else(|| name.split_once('/').and_then(within))
}

/// An incident is a failure, so the way its ticket ended means that. An unknown word might not.
fn result_in_words(text: &str) -> Result<OutcomeResult> {
    const WELL: &[&str] = &[
        "success",
        "successful",
        "ok",
        "pass",
        "passed",
        "good",
        "fine",
        "healthy",
        "no impact",
        "no issues",
    ];
    const BADLY: &str = "fail failure error errors outage down degraded incident crash crashed resolved mitigated fixed closed open";
    let text = text.trim_end_matches('.');
    let has = |words| words::words(text).any(|word| words::listed(word, words));
    if words::among(text, WELL) {
        Ok(OutcomeResult::Succeeded)
    } else if words::listed(text, "revert reverted rollback undone") {
        Ok(OutcomeResult::RolledBack)
    } else if has(BADLY) && !has("no not without") {
        Ok(OutcomeResult::Failed)
    } else {
        bail!("its result is not clear; write succeeded, failed or rolled back")
    }
}

/// By its word, or as P1 or SEV-2.
fn severity(text: &str) -> Option<Severity> {
    let text = text.to_lowercase();
    let level = text
        .trim_start_matches("severity")
        .trim_start_matches("sev")
        .trim_start_matches(['p', 's', '-', ' ']);
    let levels = [
        ("critical highest blocker 0 1", Severity::Critical),
        ("high major 2", Severity::High),
        ("medium med moderate 3", Severity::Medium),
        ("low lowest minor 4 5", Severity::Low),
    ];
    let word = words::words(level).next()?;
    let (_, severity) = levels
        .iter()
        .find(|(names, _)| words::listed(word, names))?;
    Some(*severity)
}
