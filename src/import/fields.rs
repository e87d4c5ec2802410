//! An incident as labelled texts, whether they came from a document's headings or a sheet's columns.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow, bail};

use super::dates::{self, Order};
use crate::{
    api::{
        Change, Digest, Effect, ExperienceSpec, Fix, Kind, Outcome, OutcomeResult, Record, Severity, Source, Target,
        TargetRef, Text,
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
            "opened",
            "day",
            "date time",
        ],
        &["incident date", "date of"],
    ),
    (
        Field::Workload,
        &["service", "services", "workload", "deployment", "target", "app", "application", "component", "system"],
        &["service name", "affected service", "service affected", "services affected"],
    ),
    (Field::Namespace, &["namespace", "ns"], &[]),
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
        let failed = self.all(Field::FailedFixes).map(|text| Fix { effect: Effect::Failed, ..fix(text) });
        let fixes: Vec<Fix> = self.all(Field::Fixes).map(fix).chain(failed).collect();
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
    pub fn into_record(self, defaults: &Defaults) -> Result<Record> {
        let named = self.first(Field::Workload).map(|name| workload(name, defaults)).transpose()?;
        let given = defaults.target.as_ref().map(|target| target.within(&defaults.namespace));
        let mut target = named.or(given).context("it names no service; add one, or pass --target")?;
        target.namespace = self.first(Field::Namespace).map_or(target.namespace, |name| name.to_lowercase().into());
        let changed_at = dates::parse(self.first(Field::Date).context("it has no date")?, defaults.date_order)?;
        let mut spec = ExperienceSpec {
            target_ref: target.reference(),
            changed_at,
            changes: self.changes(),
            summary: self.first(Field::Title).map(|title| crate::text::clipped(&secret::scrub(title), 200).into()),
            source: Source::Imported,
            ..self.notes()?
        };
        let mut outcome = serde_json::json!({"result": self.first(Field::Result).unwrap_or("Failed"), "symptom": self.first(Field::Symptom)});
        super::manifests::tidy(&mut outcome);
        let Outcome { result, symptom, .. } = serde_json::from_value(outcome)?;
        // A column of that name may say "resolved", or describe the symptom in its own words.
        spec.outcome.result = if result == OutcomeResult::Other { OutcomeResult::Failed } else { result };
        let known = symptom.filter(|symptom| *symptom != crate::api::Symptom::Other);
        spec.outcome.symptom =
            known.or(Some(crate::api::Symptom::Reported)).filter(|_| spec.outcome.result == OutcomeResult::Failed);
        spec.outcome.detail = spec.outcome.detail.or(self.prose(Field::Symptom, 8192)?.filter(|_| known.is_none()));
        spec.summary =
            spec.summary.or_else(|| (!spec.changes.is_empty()).then(|| crate::history::summarise(&spec.changes)));

        let story = [&spec.summary, &spec.outcome.detail, &spec.root_cause, &spec.lesson].into_iter().flatten().next();
        let story = story.context("it has no title, summary, cause or lesson")?.to_lowercase();
        let story = story.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(Record::named(&target, Digest::of(["imported", &target.name, &changed_at.to_string(), &story]), spec))
    }

    fn changes(&self) -> Vec<Change> {
        let columns =
            self.first(Field::Setting).map(|setting| change(setting, self.first(Field::From), self.first(Field::To)));
        let written = self.all(Field::Changes).filter_map(|text| {
            let (left, to) = text.split_once("->").or_else(|| text.split_once('→'))?;
            let (setting, from) = left.trim().split_once(' ')?;
            let is_setting = setting.contains(['.', '_']) || setting.starts_with("image");
            is_setting.then(|| change(setting.trim_end_matches(':'), Some(from), Some(to.trim_end_matches('.'))))
        });
        columns.into_iter().chain(written).take(100).collect()
    }
}

pub fn change(setting: &str, from: Option<&str>, to: Option<&str>) -> Change {
    let is_variable = setting.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
    let setting = if is_variable { format!("env.{setting}") } else { crate::text::clipped(setting, 300) };
    let value = |text: Option<&str>| {
        let text = text.map(str::trim).filter(|text| *text != "(unset)")?;
        Some(if secret::is_secret(&setting, text) {
            secret::REDACTED.into()
        } else {
            crate::text::clipped(text, 1000).into()
        })
    };
    Change { from: value(from), to: value(to), setting: setting.as_str().into(), ..Change::default() }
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

/// A fix as people note it: "Restart the gateway (temporary, 9d)", "Raised retries. It made things worse."
/// One that says nothing of its effect is taken to be the resolution.
fn fix(text: &str) -> Fix {
    const FAILED: &[&str] = &[
        "did not",
        "didn't",
        "didn’t",
        "no effect",
        "worse",
        "no help",
        "not help",
        "ineffective",
        "(failed",
        ": failed",
        "- failed",
    ];
    const TEMPORARY: &[&str] = &["temporar", "helped for", "worked for", "for a while", "came back", "recurred"];
    let (text, lower) = (secret::scrub(text), text.to_lowercase());
    let tagged = text.strip_suffix(')').and_then(|text| text.rsplit_once(" (")).and_then(|(action, tag)| {
        let tag = tag.to_lowercase();
        let effects = [
            ("worked", Effect::Worked),
            ("temporary", Effect::Temporary),
            ("failed", Effect::Failed),
            ("pending", Effect::Pending),
        ];
        effects.into_iter().find(|(word, _)| tag.split(',').next() == Some(word)).map(|(_, effect)| (action, effect))
    });
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let told = || {
        if says(TEMPORARY) {
            Effect::Temporary
        } else if says(FAILED) {
            Effect::Failed
        } else {
            Effect::Worked
        }
    };
    let (action, effect) = tagged.unwrap_or_else(|| (&text, told()));
    let lasted = (effect == Effect::Temporary).then(|| duration_in(&lower)).flatten();
    Fix { action: action.into(), effect, lasted, record: None }
}

/// The last length of time in a sentence: "216h", "9 days", "nine days".
fn duration_in(text: &str) -> Option<crate::api::Elapsed> {
    const NUMBERS: [&str; 12] =
        ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"];
    let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    (0..words.len()).rev().find_map(|at| {
        let count = at.checked_sub(1).map(|before| words[before]).unwrap_or_default();
        let count = (1..)
            .zip(NUMBERS)
            .find(|(_, name)| *name == count)
            .map_or(count.to_owned(), |(number, _)| number.to_string());
        words[at].parse().or_else(|_| format!("{count}{}", words[at]).parse()).ok()
    })
}
