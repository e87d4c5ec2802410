//! `history` and `explain`.

use std::sync::Arc;

use anyhow::Result;

use super::{
    Global,
    notes::notes,
    print::{
        Page, {self},
    },
};
use crate::{
    api::{Record, TargetRef, Verdict},
    commands::{
        Backend, Subject,
        report::Since,
        trail::{
            Trail, {self},
        },
    },
    text,
};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  precedent history deploy/payments -n prod\n  precedent history -A --failed"
)]
pub struct ListArgs {
    /// A workload or ConfigMap, such as deploy/NAME or sts/NAME [default: every workload]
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
    /// Only the newest N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  precedent explain deploy/payments\n  precedent explain payments-7c1d9e02"
)]
pub struct ExplainArgs {
    /// A record, or deploy/NAME for its newest warning or hold
    subject: Subject,
}

pub async fn list(global: &Global, args: ListArgs) -> Result<()> {
    let (backend, world) = global.records().await?;
    // An edit of a ConfigMap is recorded on the workloads that read it.
    let is_about = |record: &Record, target: &TargetRef| {
        let mut sources = record
            .spec
            .changes
            .iter()
            .filter_map(|change| change.config_map.as_ref());
        record.spec.target_ref == *target
            || (target.kind == crate::api::Kind::ConfigMap
                && sources.any(|name| *name == target.name))
    };
    let is_wanted = |record: &&Arc<Record>| {
        global.lists(&backend, record)
            && args
                .target
                .as_ref()
                .is_none_or(|target| is_about(record, target))
            && args
                .since
                .is_none_or(|since| record.spec.changed_at >= since.at(backend.now()))
            && args
                .until
                .is_none_or(|until| record.spec.changed_at < until.at(backend.now()))
            && args.verdict.as_ref().is_none_or(|name| {
                record
                    .spec
                    .assessment
                    .as_ref()
                    .is_some_and(|it| it.verdict.name().eq_ignore_ascii_case(name))
            })
            && (!args.overridden || (record.is_overridden() && record.result().was_applied()))
            && (!args.failed || record.symptom().is_some())
    };
    let mut records: Vec<_> = world
        .history
        .newest_first()
        .into_iter()
        .filter(is_wanted)
        .take(args.limit.unwrap_or(usize::MAX))
        .collect();
    records.reverse();
    if records.is_empty() {
        let is_filtered =
            args.since.or(args.until).is_some() || args.verdict.is_some() || args.overridden;
        let what = if args.failed {
            "no failure"
        } else if is_filtered {
            "nothing of that sort"
        } else {
            "nothing"
        };
        let of = args
            .target
            .as_ref()
            .map(|it| format!(" for {}", it.within(&backend.namespace)))
            .unwrap_or_default();
        print::note(&format!(
            "{what} is recorded{of} in {}; no history is not the same as safe",
            global.place(&backend)
        ));
    }
    global.show(&records, |records| {
        if records.is_empty() {
            String::new()
        } else {
            table(&backend, records)
        }
    })
}

pub fn table(backend: &Backend, records: &[&Arc<Record>]) -> String {
    let spans_namespaces = records
        .iter()
        .any(|record| record.namespace != backend.namespace);
    let row = |record: &&Arc<Record>| {
        let spec = &record.spec;
        let standing = [
            spec.dismissed.as_ref().map(|_| " (dismissed)"),
            spec.cleared.as_ref().map(|_| " (cleared)"),
        ];
        vec![
            spec.changed_at.strftime("%Y-%m-%d %H:%M").to_string(),
            if spans_namespaces {
                record.id()
            } else {
                record.name.clone()
            }
            .into(),
            text::clipped(&record.title(), 90),
            format!(
                "{}{}",
                spec.outcome,
                standing.into_iter().flatten().next().unwrap_or_default()
            ),
            spec.assessment
                .as_ref()
                .map(|it| format!("{}{}", it.verdict, how_it_got_in(record)))
                .unwrap_or_default(),
            spec.changed_by
                .as_deref()
                .unwrap_or_default()
                .rsplit(':')
                .next()
                .unwrap_or_default()
                .into(),
            spec.usage
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join("; "),
        ]
    };
    print::table(
        &[
            "WHEN (UTC)",
            "RECORD",
            "CHANGE",
            "RESULT",
            "VERDICT",
            "BY",
            "USAGE",
        ],
        records.iter().map(row),
    )
}

/// Why a change was applied although its verdict is `Hold`.
fn how_it_got_in(record: &Record) -> &'static str {
    let is_hold = record
        .spec
        .assessment
        .as_ref()
        .is_some_and(|assessment| assessment.verdict == Verdict::Hold);
    if record.is_overridden() {
        " (overridden)"
    } else if !is_hold || !record.result().was_applied() {
        ""
    } else if record.was_reviewed() {
        " (only warned)"
    } else {
        " (not reviewed)"
    }
}

pub async fn explain(global: &Global, args: ExplainArgs) -> Result<()> {
    let (backend, world) = global.records().await?;
    let is_risky = |record: &Record| {
        record
            .spec
            .assessment
            .as_ref()
            .is_some_and(|it| it.verdict.is_risky())
    };
    let namespace = global.namespace_of(&backend, &world.history, &args.subject);
    let record = args.subject.find(&world.history, &namespace, |records| {
        let risky = records
            .iter()
            .copied()
            .filter(|it| is_risky(it))
            .chain(trail::held_edits(&world.history, records.first()?));
        risky
            .max_by_key(|it| it.spec.changed_at)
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
    page.lines(
        "change",
        spec.changes
            .iter()
            .take(12)
            .map(|change| text::clipped(&change.to_string(), 200)),
    );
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
    page.lines(
        "notes",
        record
            .is_unmeasured()
            .then_some("Its metrics were not looked at."),
    );
}

fn trail_text(trail: &Trail) -> String {
    let (mut page, spec) = (Page::default(), &trail.record.spec);
    let foresaw = spec
        .assessment
        .as_ref()
        .is_some_and(|it| !it.foreseen.is_empty());
    tell(&mut page, "This change", &trail.record);
    let verdict = spec.assessment.as_ref().map(|it| {
        format!(
            "{} {}{}",
            it.verdict,
            it.score,
            it.reason
                .as_ref()
                .map(|why| format!(": {why}"))
                .unwrap_or_default()
        )
    });
    page.lines("verdict", [verdict.unwrap_or("it was not judged".into())]);
    page.lines(
        "stored",
        spec.assessment
            .iter()
            .flat_map(|assessment| &assessment.stored),
    );
    page.lines(
        "restore",
        spec.assessment
            .iter()
            .flat_map(|assessment| &assessment.restore),
    );
    page.lines("so far", &trail.track_record);
    let decided = spec.decision.as_ref().and_then(|it| {
        Some(format!(
            "{:?} by {}: {}",
            it.action,
            it.by.as_ref()?,
            it.reason.as_deref().unwrap_or("no reason given")
        ))
    });
    page.lines("decision", decided);
    for precedent in &trail.precedents {
        tell(&mut page, "Compared with", &precedent.record);
        page.lines(
            "matched",
            precedent.matches.iter().map(|it| {
                format!(
                    "{}: now {}, then {}",
                    it.before.setting,
                    it.now.movement(),
                    it.before.movement()
                )
            }),
        );
    }
    for id in &trail.missing {
        page.heading(&text::line(&format!(
            "It also cited {id}, which is gone or cannot be read."
        )));
    }
    if spec.assessment.is_some()
        && trail.precedents.is_empty()
        && trail.missing.is_empty()
        && !foresaw
    {
        page.heading("It cited no record: nothing relevant was remembered.");
    } else if !(trail.advice.checks.is_empty() && trail.advice.avoid.is_empty()) {
        page.heading(&print::bold("Advice"));
        page.lines("check", &trail.advice.checks);
        page.lines("avoid", &trail.advice.avoid);
    }
    page.finish()
}
