//! The terminal. Everything that passes through here is made plain first, so stored text cannot drive it.

use std::{
    fmt::Write as _,
    io::{ErrorKind, Write},
};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use comfy_table::{ContentArrangement, Table};
use indicatif::{ProgressBar, ProgressStyle};

use crate::{api::Verdict, text};

/// Colour is dropped for a pipe, or under `NO_COLOR`. A reader that has gone away is no error.
pub fn out(text: &str) -> Result<()> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn aside(label: &str, colour: AnsiColor, message: &str) {
    let _ = writeln!(
        anstream::stderr(),
        "{} {}",
        paint(colour.on_default().bold(), label),
        text::line(message)
    );
}

pub fn note(message: &str) {
    aside("note:", AnsiColor::Yellow, message);
}

/// A table that goes with an error.
pub fn aside_table(table: &str) {
    let _ = write!(anstream::stderr(), "{table}");
}

pub fn error(error: &anyhow::Error) {
    aside("error:", AnsiColor::Red, &text::causes(error));
}

pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", text::line(text))
}

pub fn bold(text: &str) -> String {
    paint(Style::new().bold(), text)
}

pub fn verdict(verdict: Verdict) -> String {
    let colour = match verdict {
        Verdict::Hold => AnsiColor::Red,
        Verdict::Canary => AnsiColor::Yellow,
        Verdict::Proceed => AnsiColor::Green,
        Verdict::Unknown | Verdict::Other => AnsiColor::Cyan,
    };
    paint(colour.on_default().bold(), verdict.name())
}

/// Lines under labels, as in a denial. A label is shown once for the lines that share it.
#[derive(Default)]
pub struct Page {
    text: String,
    label: &'static str,
}

impl Page {
    /// `heading` must be made plain by its writer, since it may have colour.
    pub fn heading(&mut self, heading: &str) {
        let _ = writeln!(
            self.text,
            "{}{heading}",
            if self.text.is_empty() { "" } else { "\n" }
        );
        self.label = "";
    }

    pub fn lines(&mut self, label: &'static str, lines: impl IntoIterator<Item = impl AsRef<str>>) {
        for line in lines {
            let shown = if std::mem::replace(&mut self.label, label) == label {
                ""
            } else {
                label
            };
            let dim = Style::new().dimmed();
            let _ = writeln!(
                self.text,
                "  {dim}{shown:<9}{dim:#} {}",
                text::line(line.as_ref())
            );
        }
    }

    pub fn finish(self) -> String {
        self.text
    }
}

/// Wraps to fit a terminal, and never in a pipe.
pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table
        .load_style(comfy_table::presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_header(header);
    table.add_rows(
        rows.into_iter()
            .map(|row| row.iter().map(|cell| text::line(cell)).collect::<Vec<_>>()),
    );
    for column in table.column_iter_mut() {
        column.set_padding((0, 3));
    }
    table.trim_fmt() + "\n"
}

/// Drawn on a terminal only.
pub fn progress(total: usize, what: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(total as u64)
        .with_style(style)
        .with_message(what)
        .with_finish(indicatif::ProgressFinish::AndClear)
}
