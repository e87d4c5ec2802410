//! A `check` report for a terminal, a pull request comment, and GitHub's annotations.

use std::fmt::Write;

use super::print::{
    Page, {self},
};
use crate::{
    api::{Record, Verdict},
    commands::check::{Judged, Report},
    text::{
        counted, {self},
    },
};

const MOST_CHANGES: usize = 12;
const MOST_RECORDS: usize = 5;

/// What people wrote on a record, and what was tried.
pub fn notes(record: &Record) -> Vec<String> {
    let spec = &record.spec;
    let title = record.title();
    let labelled = [
        ("seen", &spec.outcome.detail),
        ("cause", &spec.root_cause),
        ("lesson", &spec.lesson),
        ("dismissed", &spec.dismissed),
    ];
    let written = labelled.into_iter().filter_map(|(label, text)| {
        Some(format!(
            "{label}: {}",
            text.as_ref().filter(|text| **text != title)?
        ))
    });
    written
        .chain(spec.outcome.logs.iter().map(|line| format!("log: {line}")))
        .chain(spec.rollback.iter().map(|rollback| rollback.sentence()))
        .chain(spec.usage.iter().map(|usage| format!("usage: {usage}")))
        .chain(
            spec.fixes
                .iter()
                .map(|fix| format!("fix: {}", fix.sentence())),
        )
        .map(|line| text::clipped(&line, 400))
        .collect()
}

/// An object's answer as labelled lines. What happened is kept apart from what is inferred.
fn sections(it: &Judged) -> Vec<(&'static str, Vec<String>)> {
    let more =
        |shown: usize, all: usize| (all > shown).then(|| format!("and {} more", all - shown));
    let changes = it
        .changes
        .iter()
        .take(MOST_CHANGES)
        .map(|change| text::clipped(&change.to_string(), 200))
        .chain(more(MOST_CHANGES, it.changes.len()));
    let changes = if it.is_new {
        vec![format!(
            "a new object, with {}",
            counted(it.changes.len(), "setting")
        )]
    } else {
        changes.collect()
    };
    let evidence = it.evidence();
    let told = evidence
        .iter()
        .take(MOST_RECORDS)
        .flat_map(|(record, line)| {
            [line.clone()]
                .into_iter()
                .chain(notes(record).into_iter().map(|note| format!("- {note}")))
        });
    let mut inferred: Vec<_> = it
        .reasons
        .iter()
        .filter(|reason| reason.record.is_some() && reason.foreseen.is_none())
        .map(|reason| reason.text.clone())
        .collect();
    inferred.dedup();
    let impact = it
        .consumers
        .iter()
        .map(|consumer| format!("potentially breaking: {}", consumer.sentence()));
    let removes = it.assessment.is_deletion || it.changes.iter().any(|change| change.to.is_none());
    let advice = &it.advice;
    if let Some(workload) = &it.shown_with {
        return vec![
            (
                "change",
                vec![format!("it is part of the change to {workload}")],
            ),
            ("override", it.way_round().into_iter().collect()),
        ];
    }
    vec![
        ("change", changes),
        (
            "foreseen",
            it.reasons
                .iter()
                .filter(|reason| reason.foreseen.is_some() && reason.text != it.summary)
                .map(|reason| reason.text.clone())
                .collect(),
        ),
        (
            "evidence",
            told.chain(more(MOST_RECORDS, evidence.len()))
                .chain(it.gate.iter().map(|line| format!("the gate says: {line}")))
                .collect(),
        ),
        (
            "inferred",
            inferred
                .into_iter()
                .take(MOST_RECORDS)
                .chain(it.score_reasons.clone())
                .collect(),
        ),
        (
            "consumers",
            impact
                .chain((removes && it.consumers.is_empty()).then(|| it.impact.into()))
                .collect(),
        ),
        ("check", advice.checks.clone()),
        ("avoid", advice.avoid.clone()),
        ("canary", advice.canary_plan.iter().cloned().collect()),
        ("rollback", advice.rollback_plan.iter().cloned().collect()),
        ("override", it.way_round().into_iter().collect()),
    ]
}

fn name(it: &Judged) -> String {
    format!("{} in {}", it.object, it.object.namespace)
}

fn footer(report: &Report) -> Vec<String> {
    let unchanged = report.objects.iter().filter(|it| it.is_unchanged()).count();
    let unchanged = (unchanged > 0).then(|| {
        format!(
            "No setting that a workload reads changes in {}.",
            counted(unchanged, "object")
        )
    });
    let partial = "This verdict is partial. You may not read every record or ask the gate by a dry run, and the gate may still hold this.";
    (unchanged
        .into_iter()
        .chain(report.partial.then(|| partial.into())))
    .chain((!report.not_judged.is_empty()).then(|| {
        text::clipped(
            &format!("Not judged: {}.", report.not_judged.join(", ")),
            2000,
        )
    }))
    .collect()
}

fn comparison(with: &Report, without: &Report) -> Vec<Vec<String>> {
    let cells = |it: &Judged| {
        let cited = it
            .records
            .iter()
            .map(|record| record.name.as_str())
            .collect::<Vec<_>>()
            .join(", ");
        let advice = it
            .advice
            .checks
            .first()
            .or(it.advice.canary_plan.as_ref())
            .cloned()
            .unwrap_or_default();
        [
            format!("{} {}", it.verdict, it.score),
            it.summary.clone(),
            if cited.is_empty() {
                "nothing".into()
            } else {
                cited
            },
            advice,
        ]
    };
    let pairs = with
        .objects
        .iter()
        .filter(|it| !it.is_unchanged())
        .filter_map(|it| {
            Some((
                it,
                without
                    .objects
                    .iter()
                    .find(|other| other.object == it.object)?,
            ))
        });
    let rows = |(with, without): (&Judged, &Judged)| {
        let labels = [
            with.object.to_string(),
            "why".into(),
            "cites".into(),
            "advice".into(),
        ];
        labels
            .into_iter()
            .zip(cells(with))
            .zip(cells(without))
            .map(|((label, with), without)| vec![label, with, without])
            .collect::<Vec<_>>()
    };
    pairs.flat_map(rows).collect()
}

pub fn text(report: &Report) -> String {
    let mut page = Page::default();
    for it in report.objects.iter().filter(|it| !it.is_unchanged()) {
        page.heading(&format!(
            "{} {}  {}: {}",
            print::verdict(it.verdict),
            it.score,
            print::bold(&name(it)),
            text::line(&it.summary)
        ));
        for (label, lines) in sections(it) {
            page.lines(label, lines);
        }
    }
    if let Some(without) = &report.without_memory {
        page.heading(
            print::table(
                &["", "WITH MEMORY", "WITHOUT MEMORY"],
                comparison(report, without),
            )
            .trim_end(),
        );
    }
    let verdict = format!(
        "Verdict: {} (score {}, {} risk)",
        print::verdict(report.verdict),
        report.score,
        report.risk
    );
    let is_overridden = report.verdict == Verdict::Hold && !report.reaches(Verdict::Hold);
    let verdict = if is_overridden {
        verdict + ", which is overridden"
    } else {
        verdict
    };
    page.heading(
        &footer(report)
            .into_iter()
            .chain([verdict])
            .collect::<Vec<_>>()
            .join("\n"),
    );
    page.finish()
}

pub fn markdown(report: &Report) -> String {
    // GitHub refuses a comment of more than 65,536 characters.
    const LONGEST: usize = 50_000;
    let mut page = format!(
        "### Precedent: {} (score {}, {} risk)\n",
        report.verdict, report.score, report.risk
    );
    let changed: Vec<_> = report
        .objects
        .iter()
        .filter(|it| !it.is_unchanged())
        .collect();
    for (shown, it) in changed.iter().enumerate() {
        if page.len() > LONGEST {
            let _ = writeln!(
                page,
                "\nAnd {} no worse than these.",
                counted(changed.len() - shown, "more object")
            );
            break;
        }
        let title = format!(
            "**{} {}** {}: {}",
            it.verdict,
            it.score,
            text::markdown(&name(it)),
            text::markdown(&it.summary)
        );
        let mut body = String::new();
        for (label, lines) in sections(it)
            .into_iter()
            .filter(|(_, lines)| !lines.is_empty())
        {
            let (initial, rest) = label.split_at_checked(1).unwrap_or(("", label));
            let _ = writeln!(body, "- **{}{rest}**", initial.to_uppercase());
            for line in lines.iter().take(20) {
                let (indent, line) = line
                    .strip_prefix("- ")
                    .filter(|_| label == "evidence")
                    .map_or(("  ", line.as_str()), |note| ("    ", note));
                let _ = writeln!(
                    body,
                    "{indent}- {}",
                    text::markdown(&text::clipped(line, 500))
                );
            }
        }
        let _ = if it.verdict.is_risky() {
            write!(page, "\n{title}\n\n{body}")
        } else {
            write!(
                page,
                "\n{title}\n\n<details><summary>Details</summary>\n\n{body}\n</details>\n"
            )
        };
    }
    if let Some(without) = &report.without_memory {
        page.push_str("\n| | With memory | Without memory |\n|---|---|---|\n");
        for row in comparison(report, without).iter().take(40) {
            let _ = writeln!(
                page,
                "| {} |",
                row.iter()
                    .map(|cell| text::markdown(&text::clipped(cell, 150)))
                    .collect::<Vec<_>>()
                    .join(" | ")
            );
        }
    }
    footer(report).iter().fold(page, |page, line| {
        format!("{page}\n{}\n", text::markdown(line))
    })
}

/// Only workflow commands are printed, so no stored text can start a line of its own.
pub fn github(report: &Report) -> String {
    let data = |text: &str| text::line(text).replace('%', "%25").replace("##[", "# #[");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let annotation = |it: &Judged| {
        let level = if it.verdict == Verdict::Hold && !it.overridden {
            "error"
        } else {
            "warning"
        };
        let place = it
            .place
            .iter()
            .filter(|place| place.file != crate::import::STANDARD_INPUT)
            .map(|place| format!("file={},line={},", property(&place.file), place.line));
        let lines = sections(it).into_iter().flat_map(|(label, lines)| {
            lines
                .into_iter()
                .map(move |line| format!("{label}: {line}"))
        });
        let message: Vec<_> = [it.summary.clone()]
            .into_iter()
            .chain(lines)
            .map(|line| data(&line))
            .collect();
        format!(
            "::{level} {}title={}::{}\n",
            place.collect::<String>(),
            property(&format!("{} {}: {}", it.verdict, it.score, name(it))),
            message.join("%0A")
        )
    };
    let annotations: String = report
        .objects
        .iter()
        .filter(|it| it.verdict.is_risky())
        .map(annotation)
        .collect();
    format!(
        "{annotations}::notice title=Precedent::Verdict: {} (score {})\n",
        report.verdict, report.score
    )
}
