//! An incident as labelled texts, whether they came from a document's headings or a sheet's columns.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{
    changes,
    dates::{self, Order},
    fixes,
};
use crate::{
    api::{
        Change, Digest, Effect, ExperienceSpec, Fix, Kind, Outcome, OutcomeResult, Record, Severity, Source, Target,
        TargetRef, Text, is_name,
    },
    change::{path, secret},
};

/// For what a file leaves unsaid.
#[derive(Clone, Debug, Default)]
pub struct Defaults {
    pub namespace: Text,
    pub target: Option<TargetRef>,
    pub date_order: Option<Order>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Record,
    Title,
    Date,
    Workload,
    Namespace,
    Environment,
    Severity,
    Result,
    Symptom,
    Class,
    RootCause,
    Lesson,
    Fixes,
    FailedFixes,
    Changes,
    Setting,
    From,
    To,
    Detail,
}

/// A label is known by its whole text, or else by a phrase within it. The first that fits wins.
const LABELS: &[(Field, &[&str], &[&str])] = &[
    (Field::Record, &["record"], &[]),
    (Field::Title, &["title", "incident", "name", "subject", "incident name", "incident title"], &[]),
    (Field::Class, &["class", "category", "root cause class", "root cause category", "cause class"], &[]),
    (
        Field::Date,
        &[
            "date",
            "when",
            "time",
            "timestamp",
            "start",
            "started",
            "started at",
            "start time",
            "start date",
            "changed at",
            "occurred",
            "occurred at",
            "created",
            "created at",
            "created on",
            "opened",
            "day",
            "date time",
        ],
        &["incident date", "date of"],
    ),
    (
        Field::Workload,
        &[
            "service",
            "services",
            "workload",
            "deployment",
            "target",
            "app",
            "application",
            "component",
            "components",
            "component s",
            "system",
        ],
        &["service name", "affected service", "service affected", "services affected", "impacted service"],
    ),
    (Field::Namespace, &["namespace", "ns"], &[]),
    (Field::Environment, &["environment", "env"], &[]),
    (Field::Severity, &["severity", "sev", "priority"], &[]),
    (Field::Result, &["result", "outcome"], &[]),
    (Field::Symptom, &["symptom"], &[]),
    (Field::Setting, &["setting"], &[]),
    (Field::From, &["from", "old value", "before"], &[]),
    (Field::To, &["to", "new value", "after"], &[]),
    (
        Field::RootCause,
        &["why", "rca", "analysis", "trigger"],
        &["cause", "why it", "why did", "whys", "contributing factor", "went wrong"],
    ),
    (Field::Lesson, &[], &["lesson", "learn", "takeaway", "take away", "prevent", "recommendation"]),
    (
        Field::FailedFixes,
        &[],
        &["did not work", "didn t work", "did not help", "didn t help", "failed fix", "failed attempt"],
    ),
    (
        Field::Fixes,
        &["response", "solution"],
        &[
            "fix",
            "resolution",
            "resolved",
            "mitigation",
            "remediation",
            "recovery",
            "tried",
            "actions taken",
            "what worked",
        ],
    ),
    (Field::Changes, &["change", "changes", "the change", "what changed"], &[]),
    (
        Field::Detail,
        &["detail", "details", "notes", "symptoms", "tl dr"],
        &["summary", "impact", "what happened", "description", "overview"],
    ),
];

impl Field {
    pub fn named(label: &str) -> Option<Self> {
        let aside = label.split('(').next().unwrap_or(label);
        let words: Vec<_> = path::words(aside)
            .filter(|word| !word.bytes().all(|byte| byte.is_ascii_digit()))
            .map(str::to_lowercase)
            .collect();
        let label = words.join(" ");
        let has = |phrase: &&str| format!(" {label}").contains(&format!(" {phrase}"));
        let exact = LABELS.iter().find(|(_, whole, _)| whole.contains(&label.as_str()));
        exact
            .or_else(|| LABELS.iter().find(|(.., phrases)| words.len() <= 6 && phrases.iter().any(has)))
            .map(|(field, ..)| *field)
    }

    /// Whether it holds one short value, as opposed to prose or a list.
    pub fn is_short(self) -> bool {
        self <= Self::Class
    }
}

/// Each field's paragraphs or items, and the line of its first.
#[derive(Debug, Default)]
pub struct Fields(BTreeMap<Field, (usize, Vec<String>)>);

impl Fields {
    pub fn add(&mut self, field: Field, text: &str, line: usize) {
        if !text.trim().is_empty() {
            self.0.entry(field).or_insert((line, Vec::new())).1.push(text.trim().into());
        }
    }

    pub fn first(&self, field: Field) -> Option<&str> {
        self.all(field).next()
    }

    pub fn line(&self, field: Field) -> Option<usize> {
        self.0.get(&field).map(|(line, _)| *line)
    }

    fn all(&self, field: Field) -> impl Iterator<Item = &str> {
        self.0.get(&field).into_iter().flat_map(|(_, texts)| texts).map(String::as_str)
    }

    fn prose(&self, field: Field, most: usize) -> Result<Option<Text>> {
        let text = secret::scrub(&self.all(field).collect::<Vec<_>>().join("\n"));
        if text.chars().count() > most {
            bail!("its {field:?} is longer than the {most} characters that a record holds");
        }
        Ok((!text.is_empty()).then(|| text.into()))
    }

    /// What a person can say of any record.
    pub fn notes(&self) -> Result<ExperienceSpec> {
        let failed =
            self.all(Field::FailedFixes).flat_map(fixes::read).map(|fix| Fix { effect: Effect::Failed, ..fix });
        let fixes: Vec<Fix> = self.all(Field::Fixes).flat_map(fixes::read).chain(failed).collect();
        if fixes.len() > 30 || fixes.iter().any(|fix| fix.action.chars().count() > 2048) {
            bail!("a record holds at most 30 written fixes of 2048 characters");
        }
        Ok(ExperienceSpec {
            outcome: Outcome { detail: self.prose(Field::Detail, 8192)?, ..Outcome::default() },
            severity: self.first(Field::Severity).and_then(severity),
            root_cause: self.prose(Field::RootCause, 8192)?,
            root_cause_class: self.prose(Field::Class, 63)?,
            lesson: self.prose(Field::Lesson, 8192)?,
            fixes,
            ..ExperienceSpec::default()
        })
    }

    /// The name follows from the workload, the day and the title, so a second import finds the first.
    pub fn into_record(mut self, defaults: &Defaults) -> Result<Record> {
        let target = self.target(defaults)?;
        let changes = self.take_changes();
        let changed_at = dates::parse(self.first(Field::Date).context("it has no date")?, defaults.date_order)?;
        let mut spec = ExperienceSpec {
            target_ref: target.reference(),
            changed_at,
            changes,
            summary: self.first(Field::Title).map(|title| crate::text::clipped(&secret::scrub(title), 200).into()),
            source: Source::Imported,
            ..self.notes()?
        };
        let mut outcome = serde_json::json!({"result": self.first(Field::Result).unwrap_or("Failed"), "symptom": self.first(Field::Symptom)});
        super::manifests::tidy(&mut outcome);
        let Outcome { result, symptom, .. } = serde_json::from_value(outcome)?;
        spec.outcome.result = match self.first(Field::Result) {
            Some(text) if result == OutcomeResult::Other => result_in_words(text)?,
            _ => result,
        };
        // A column of that name may describe the symptom in its own words.
        let known = symptom.filter(|symptom| *symptom != crate::api::Symptom::Other);
        spec.outcome.symptom =
            known.or(Some(crate::api::Symptom::Reported)).filter(|_| spec.outcome.result == OutcomeResult::Failed);
        spec.outcome.detail = spec.outcome.detail.or(self.prose(Field::Symptom, 8192)?.filter(|_| known.is_none()));
        spec.summary =
            spec.summary.or_else(|| (!spec.changes.is_empty()).then(|| crate::history::summarise(&spec.changes)));

        let story = [&spec.summary, &spec.outcome.detail, &spec.root_cause, &spec.lesson].into_iter().flatten().next();
        let story = story.context("it has no title, summary, cause or lesson")?.to_lowercase();
        let story = story.split_whitespace().collect::<Vec<_>>().join(" ");
        let record =
            Record::named(&target, Digest::of(["imported", &target.name, &changed_at.to_string(), &story]), spec);
        // A row of our own export is the record that it names.
        let exported =
            self.first(Field::Record).filter(|name| name.starts_with(&format!("{}-", target.name)) && is_name(name));
        Ok(Record { name: exported.map_or(record.name, Text::from), ..record })
    }

    fn target(&self, defaults: &Defaults) -> Result<Target> {
        let named = self.first(Field::Workload).map(|name| workload(name, defaults)).transpose()?;
        let given = defaults.target.as_ref().map(|target| target.within(&defaults.namespace));
        let mut target = named.or(given).context("it names no service; add one, or pass --target")?;
        if let Some(namespace) = self.first(Field::Namespace) {
            target.namespace = namespace.to_lowercase().into();
        } else if let Some(environment) = self.first(Field::Environment).map(str::to_lowercase) {
            // Taken for this namespace's own, a failure in staging would hold production.
            let is_live = path::words(&environment)
                .any(|word| path::among(word, &["prod", "production", "prd", "live"]))
                && !path::words(&environment).any(|word| path::among(word, &["pre", "non"]));
            ensure!(
                is_live || target.namespace.contains(&environment),
                "it happened in {}, and names no namespace; add one, or import it with that environment's -n",
                crate::text::clipped(&environment, 40)
            );
        }
        Ok(target)
    }

    /// A line that names no setting joins the detail, where a search finds it.
    fn take_changes(&mut self) -> Vec<Change> {
        let (from, to) = (self.first(Field::From), self.first(Field::To));
        let mut found = Vec::from_iter(self.first(Field::Setting).map(|setting| changes::change(setting, from, to)));
        let (line, texts) = self.0.remove(&Field::Changes).unwrap_or_default();
        for text in texts {
            match changes::read(&text) {
                none if none.is_empty() => self.add(Field::Detail, &text, line),
                some => found.extend(some),
            }
        }
        found.truncate(100);
        found
    }
}

/// `payments`, `deploy/payments`, `prod/payments`, or "Payments API".
fn workload(text: &str, defaults: &Defaults) -> Result<Target> {
    let name = text
        .split([',', '('])
        .next()
        .unwrap_or(text)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join("-")
        .to_lowercase()
        .replace('_', "-");
    if let Ok(target) = name.parse::<TargetRef>() {
        return Ok(target.within(&defaults.namespace));
    }
    let (namespace, rest) = name
        .split_once('/')
        .filter(|(_, rest)| rest.parse::<TargetRef>().is_ok())
        .ok_or_else(|| anyhow!("its service is not a name that a Deployment could have"))?;
    Ok(Target::new(Kind::Deployment, namespace, rest))
}

/// An incident is a failure, so a sentence or the way its ticket ended means that. An unknown word might not.
fn result_in_words(text: &str) -> Result<OutcomeResult> {
    const WELL: &[&str] =
        &["success", "successful", "ok", "pass", "passed", "good", "fine", "healthy", "no impact", "no issues"];
    const UNDONE: &[&str] = &["revert", "reverted", "rollback", "undone"];
    const BADLY: &[&str] = &[
        "fail",
        "error",
        "outage",
        "down",
        "degrad",
        "incident",
        "crash",
        "resolved",
        "mitigated",
        "fixed",
        "closed",
        "open",
    ];
    let text = text.trim_end_matches('.').to_lowercase();
    Ok(match text.as_str() {
        text if WELL.contains(&text) => OutcomeResult::Succeeded,
        text if UNDONE.contains(&text) => OutcomeResult::RolledBack,
        text if text.split(' ').count() > 2 || BADLY.iter().any(|word| text.contains(word)) => OutcomeResult::Failed,
        _ => bail!("its result is not clear; write succeeded, failed or rolled back"),
    })
}

fn severity(text: &str) -> Option<Severity> {
    let text = text.to_lowercase();
    let named = [
        ("crit", Severity::Critical),
        ("high", Severity::High),
        ("major", Severity::High),
        ("med", Severity::Medium),
        ("low", Severity::Low),
        ("minor", Severity::Low),
    ];
    named.iter().find(|(word, _)| text.contains(word)).map(|(_, severity)| *severity).or_else(|| {
        Some(match text.chars().find(char::is_ascii_digit)? {
            '0' | '1' => Severity::Critical,
            '2' => Severity::High,
            '3' => Severity::Medium,
            _ => Severity::Low,
        })
    })
}
