//! `history` and `explain`.

use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;

use super::{
    Global,
    notes::notes,
    print::{
        Page, {self},
    },
};
use crate::{
    api::{Record, TargetRef, Text, Trigger},
    commands::{
        Backend, Subject,
        report::Since,
        search::{Search, Shown},
        trail::{
            Trail, {self},
        },
    },
    history::in_words,
    text,
};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  precedent history deploy/payments -n prod\n  precedent history -A --failed\n  precedent history -A --search 'payments:2.6.0'"
)]
pub struct ListArgs {
    /// An object, such as deploy/NAME, configmap/NAME or service/NAME [default: every object, in one timeline]
    target: Option<TargetRef>,
    /// Only what failed
    #[arg(long)]
    failed: bool,
    /// Only what changed since then, such as 7d or 2026-03-06
    #[arg(long, value_name = "TIME")]
    since: Option<Since>,
    /// Only what changed before then
    #[arg(long, value_name = "TIME")]
    until: Option<Since>,
    /// Only what got this verdict
    #[arg(long, value_parser = ["hold", "canary", "unknown", "proceed"], ignore_case = true)]
    verdict: Option<String>,
    /// Only changes that were applied by an override
    #[arg(long)]
    overridden: bool,
    /// Only what shows all of these words, such as an image, a value, a person or a line of a log
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    /// Only the newest N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  precedent explain deploy/payments\n  precedent explain payments-7c1d9e02"
)]
pub struct ExplainArgs {
    /// A record, or deploy/NAME for its newest warning, hold or concern
    subject: Subject,
}

impl ListArgs {
    fn admits(&self, record: &Record, now: Timestamp) -> bool {
        let spec = &record.spec;
        let verdict = spec
            .assessment
            .as_ref()
            .map(|assessment| assessment.verdict.name());
        let has_verdict = |name: &String| verdict.is_some_and(|own| own.eq_ignore_ascii_case(name));
        self.target
            .as_ref()
            .is_none_or(|target| trail::is_about(record, target))
            && self
                .since
                .is_none_or(|since| spec.changed_at >= since.at(now))
            && self
                .until
                .is_none_or(|until| spec.changed_at < until.at(now))
            && self.verdict.as_ref().is_none_or(has_verdict)
            && (!self.overridden || (record.is_overridden() && record.result().was_applied()))
            && (!self.failed || record.symptom().is_some())
    }

    /// The start of the note that goes with an empty list.
    fn nothing_recorded(&self, namespace: &Text) -> String {
        let is_filtered = self.since.or(self.until).is_some()
            || self.verdict.is_some()
            || self.overridden
            || self.search.is_some();
        let what = if is_filtered {
            "nothing of that sort"
        } else if self.failed {
            "no failure"
        } else {
            "nothing"
        };
        match &self.target {
            Some(target) => format!("{what} is recorded for {}", target.within(namespace)),
            None => format!("{what} is recorded"),
        }
    }
}

pub async fn list(global: &Global, args: ListArgs) -> Result<()> {
    let (backend, world) = global.records().await?;
    let now = backend.now();
    let mut records = world.history.newest_first();
    records.retain(|record| global.lists(&backend, record) && args.admits(record, now));
    if let Some(search) = args.search.as_deref().map(Search::new) {
        records.retain(|record| search.finds(&Shown::of(record)));
    }
    records.truncate(args.limit.unwrap_or(usize::MAX));
    records.reverse();
    if records.is_empty() {
        let nothing = args.nothing_recorded(&backend.namespace);
        let place = global.place(&backend);
        print::note(&format!(
            "{nothing} in {place}; no history is not the same as safe"
        ));
        return global.show(&records, |_| String::new());
    }
    global.show(&records, |records| table(&backend, records))
}

pub fn table(backend: &Backend, records: &[&Arc<Record>]) -> String {
    let spans_namespaces = records
        .iter()
        .any(|record| record.namespace != backend.namespace);
    let rows = records.iter().map(|record| {
        let name = if spans_namespaces {
            record.id()
        } else {
            record.name.clone()
        };
        row(record, name)
    });
    print::table(
        &[
            "WHEN (UTC)",
            "RECORD",
            "KIND",
            "CHANGE",
            "RESULT",
            "VERDICT",
            "BY",
            "USAGE",
        ],
        rows,
    )
}

fn row(record: &Record, name: Text) -> Vec<String> {
    let spec = &record.spec;
    let standing = match (&spec.dismissed, &spec.cleared) {
        (Some(_), _) => " (dismissed)",
        (None, Some(_)) => " (cleared)",
        (None, None) if record.symptom().is_none() && !spec.concerns.is_empty() => " (concern)",
        (None, None) => "",
    };
    let verdict = match (&spec.assessment, record.how_it_got_in()) {
        (Some(assessment), Some(how)) => format!("{} ({how})", assessment.verdict),
        (Some(assessment), None) => assessment.verdict.to_string(),
        (None, _) => String::new(),
    };
    let usage: Vec<_> = spec.usage.iter().map(ToString::to_string).collect();
    vec![
        spec.changed_at.strftime("%Y-%m-%d %H:%M").to_string(),
        name.into(),
        record.spec.target_ref.kind.name().into(),
        text::clipped(&record.title(), 90),
        format!("{}{standing}", spec.outcome),
        verdict,
        record.short_author().unwrap_or_default().into(),
        usage.join("; "),
    ]
}

pub async fn explain(global: &Global, args: ExplainArgs) -> Result<()> {
    let (backend, world) = global.records().await?;
    let is_risky = |record: &Record| {
        let assessment = record.spec.assessment.as_ref();
        assessment.is_some_and(|assessment| assessment.verdict.is_risky())
            || !record.spec.concerns.is_empty()
    };
    let namespace = global.namespace_of(&backend, &world.history, &args.subject);
    let record = args.subject.find(&world.history, &namespace, |records| {
        let risky = records
            .iter()
            .copied()
            .filter(|record| is_risky(record))
            .chain(trail::held_edits(&world.history, records.first()?));
        risky
            .max_by_key(|record| record.spec.changed_at)
            .or(records.first().copied())
    })?;
    global.show(&trail::of(&world.history, record), trail_text)
}

fn tell(page: &mut Page, title: &str, record: &Record) {
    let spec = &record.spec;
    page.heading(&print::bold(&format!(
        "{title}: {}, {} in {}, {}",
        record.name,
        record.target(),
        record.place(),
        record.date()
    )));
    page.lines("said", &spec.description);
    let is_deletion = record.trigger() == Some(Trigger::Deleted);
    let deletion = is_deletion.then(|| "deleted".to_owned());
    let changes = in_words(&spec.changes, spec.images.len());
    let changes = changes.iter().take(12).map(|line| text::clipped(line, 300));
    page.lines("change", deletion.into_iter().chain(changes));
    page.lines(
        "result",
        [format!(
            "{}{}",
            spec.outcome,
            spec.outcome
                .doubt
                .map(|doubt| format!("; {}", doubt.explain()))
                .unwrap_or_default()
        )],
    );
    page.lines("notes", notes(record));
    page.lines("notes", record.coverage());
}

fn trail_text(trail: &Trail) -> String {
    let spec = &trail.record.spec;
    let mut page = Page::default();
    tell(&mut page, "This change", &trail.record);
    if let Some(assessment) = &spec.assessment {
        let verdict = format!("{} {}", assessment.verdict, assessment.score);
        match &assessment.reason {
            Some(reason) => page.lines("verdict", [format!("{verdict}: {reason}")]),
            None => page.lines("verdict", [verdict]),
        }
        page.lines("stored", &assessment.stored);
        page.lines("restore", &assessment.restore);
    } else {
        page.lines("verdict", ["it was not judged"]);
    }
    page.lines("so far", &trail.track_record);
    if let Some(decision) = &spec.decision
        && let Some(user) = &decision.by
    {
        let reason = decision.reason.as_deref().unwrap_or("no reason given");
        page.lines(
            "decision",
            [format!("{:?} by {user}: {reason}", decision.action)],
        );
    }
    for precedent in &trail.precedents {
        tell(&mut page, "Compared with", &precedent.record);
        page.lines(
            "matched",
            precedent.matches.iter().map(|matched| {
                format!(
                    "{}: now {}, then {}",
                    matched.before.setting,
                    matched.now.movement(),
                    matched.before.movement()
                )
            }),
        );
    }
    for id in &trail.missing {
        page.heading(&text::line(&format!(
            "It also cited {id}, which is gone or cannot be read."
        )));
    }
    if let Some(assessment) = &spec.assessment
        && assessment.foreseen.is_empty()
        && trail.precedents.is_empty()
        && trail.missing.is_empty()
    {
        page.heading("It cited no record: nothing relevant was remembered.");
    } else if !(trail.advice.checks.is_empty() && trail.advice.avoid.is_empty()) {
        page.heading(&print::bold("Advice"));
        page.lines("check", &trail.advice.checks);
        page.lines("avoid", &trail.advice.avoid);
    }
    page.finish()
}
