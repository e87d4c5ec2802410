//! A `check` report for a terminal, a pull request comment, and GitHub's annotations.

use std::fmt::Write;

use super::sections::{comparison, footer, name, sections};
use crate::{
    api::Verdict,
    cli::print::{
        Page, {self},
    },
    commands::check::{Judged, Report},
    import::STANDARD_INPUT,
    text::{
        counted, {self},
    },
};

/// GitHub refuses a comment of more than 65,536 characters.
const LONGEST_COMMENT: usize = 50_000;

pub fn text(report: &Report) -> String {
    let mut page = Page::default();
    for judged in report.changed() {
        page.heading(&format!(
            "{} {}  {}: {}",
            print::verdict(judged.verdict),
            judged.score,
            print::bold(&name(judged)),
            text::line(&judged.summary)
        ));
        for (label, lines) in sections(judged) {
            page.lines(label, lines);
        }
    }
    if let Some(without) = &report.without_memory {
        let header = ["", "WITH MEMORY", "WITHOUT MEMORY"];
        page.heading(print::table(&header, comparison(report, without)).trim_end());
    }
    let mut verdict = format!(
        "Verdict: {} (score {}, {} risk)",
        print::verdict(report.verdict),
        report.score,
        report.risk
    );
    if report.verdict == Verdict::Hold && !report.reaches(Verdict::Hold) {
        verdict.push_str(", which is overridden");
    }
    let mut closing = footer(report);
    closing.push(verdict);
    page.heading(&closing.join("\n"));
    page.finish()
}

pub fn markdown(report: &Report) -> String {
    let mut page = format!(
        "### Precedent: {} (score {}, {} risk)\n",
        report.verdict, report.score, report.risk
    );
    for (shown, judged) in report.changed().enumerate() {
        if page.len() > LONGEST_COMMENT {
            let rest = counted(report.changed().count() - shown, "more object");
            let _ = writeln!(page, "\nAnd {rest} no worse than these.");
            break;
        }
        page.push_str(&markdown_of(judged));
    }
    if let Some(without) = &report.without_memory {
        page.push_str("\n| | With memory | Without memory |\n|---|---|---|\n");
        for row in comparison(report, without).iter().take(40) {
            let cells: Vec<_> = row
                .iter()
                .map(|cell| text::markdown(&text::clipped(cell, 150)))
                .collect();
            let _ = writeln!(page, "| {} |", cells.join(" | "));
        }
    }
    for line in footer(report) {
        let _ = writeln!(page, "\n{}", text::markdown(&line));
    }
    page
}

/// The details of an object that is not risky are folded away.
fn markdown_of(judged: &Judged) -> String {
    let title = format!(
        "**{} {}** {}: {}",
        judged.verdict,
        judged.score,
        text::markdown(&name(judged)),
        text::markdown(&judged.summary)
    );
    let mut body = String::new();
    for (label, lines) in sections(judged) {
        if lines.is_empty() {
            continue;
        }
        let (initial, rest) = label.split_at_checked(1).unwrap_or(("", label));
        let _ = writeln!(body, "- **{}{rest}**", initial.to_uppercase());
        for line in lines.iter().take(20) {
            let (indent, line) = match line.strip_prefix("- ") {
                Some(note) if label == "evidence" => ("    ", note),
                _ => ("  ", line.as_str()),
            };
            let line = text::markdown(&text::clipped(line, 500));
            let _ = writeln!(body, "{indent}- {line}");
        }
    }
    if judged.verdict.is_risky() {
        format!("\n{title}\n\n{body}")
    } else {
        format!("\n{title}\n\n<details><summary>Details</summary>\n\n{body}\n</details>\n")
    }
}

/// Only workflow commands are printed, so no stored text can start a line of its own.
pub fn github(report: &Report) -> String {
    let risky = report
        .objects
        .iter()
        .filter(|judged| judged.verdict.is_risky());
    let annotations: String = risky.map(annotation).collect();
    format!(
        "{annotations}::notice title=Precedent::Verdict: {} (score {})\n",
        report.verdict, report.score
    )
}

fn annotation(judged: &Judged) -> String {
    let level = match judged.effective_verdict() {
        Verdict::Hold => "error",
        _ => "warning",
    };
    let place = match &judged.place {
        Some(place) if place.file != STANDARD_INPUT => {
            format!("file={},line={},", escape_property(&place.file), place.line)
        }
        _ => String::new(),
    };
    let title = format!("{} {}: {}", judged.verdict, judged.score, name(judged));
    let mut message = vec![escape_data(&judged.summary)];
    for (label, lines) in sections(judged) {
        message.extend(
            lines
                .iter()
                .map(|line| escape_data(&format!("{label}: {line}"))),
        );
    }
    format!(
        "::{level} {place}title={}::{}\n",
        escape_property(&title),
        message.join("%0A")
    )
}

fn escape_data(data: &str) -> String {
    text::line(data).replace('%', "%25").replace("##[", "# #[")
}

fn escape_property(value: &str) -> String {
    escape_data(value).replace(':', "%3A").replace(',', "%2C")
}
