//! A Markdown postmortem, with front matter or none, and any headings.

use anyhow::{Result, anyhow};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{
    Defaults, Lines, dates,
    fields::{Field, Fields},
    manifests,
};
use crate::api::{ExperienceSpec, Record, Text};

#[derive(Debug)]
pub enum Postmortem {
    New(Box<Record>),
    /// An edited draft, with what it says of the record that it was drafted from.
    Draft {
        namespace: Text,
        name: Text,
        notes: Box<ExperienceSpec>,
    },
}

pub fn read(text: &str, file: &str, defaults: &Defaults) -> Result<Postmortem> {
    let mut reader = Reader::default();
    reader.read(text, file)?;
    let Reader { mut fields, opening, .. } = reader;
    if let Some(id) = fields.first(Field::Record).filter(|id| !id.contains(' ')) {
        let (namespace, name) = id.split_once('/').unwrap_or((&defaults.namespace, id));
        let notes = Box::new(fields.notes().map_err(|error| anyhow!("{file}:1: {error}"))?);
        return Ok(Postmortem::Draft { namespace: namespace.into(), name: name.into(), notes });
    }
    let stem = std::path::Path::new(file).file_stem().unwrap_or_default().to_string_lossy();
    if let Some(date) = date_in(&stem).or_else(|| date_in(fields.first(Field::Title)?)) {
        fields.add(Field::Date, &date, 1);
    }
    if fields.first(Field::Detail).is_none() {
        fields.add(Field::Detail, &opening.join("\n"), 1);
    }
    fields.add(Field::Title, &stem.replace(['-', '_'], " "), 1);
    let date_line = fields.line(Field::Date).unwrap_or(1);
    let record = fields
        .into_record(defaults)
        .map_err(|error| anyhow!("{file}:{}: {error}", if error.is::<dates::DateError>() { date_line } else { 1 }))?;
    Ok(Postmortem::New(Box::new(record)))
}

/// A date that starts with its year, anywhere in a name.
fn date_in(name: &str) -> Option<String> {
    let candidates =
        name.match_indices("20").flat_map(|(at, _)| [name.get(at..at + 10), name.get(at..at + 8)]).flatten();
    candidates
        .filter(|text| !text.contains(char::is_alphabetic))
        .find(|text| dates::parse(text, None).is_ok())
        .map(Into::into)
}

#[derive(Default)]
struct Reader {
    fields: Fields,
    /// What comes before any section.
    opening: Vec<String>,
    /// The open headings, each with its level and the field that it or one above it names.
    sections: Vec<(usize, Option<Field>)>,
    /// The labels of the table being read, once its first row is known.
    columns: Option<Vec<String>>,
}

impl Reader {
    fn read(&mut self, text: &str, file: &str) -> Result<()> {
        let text = text.trim_start_matches('\n');
        let options = Options::ENABLE_TABLES
            | Options::ENABLE_TASKLISTS
            | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS
            | Options::ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS;
        let (mut lines, mut block, mut row, mut line) = (Lines::of(text), String::new(), Vec::new(), 1);
        let mut is_to_do = false;
        for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
            if block.is_empty() {
                line = lines.at(range.start);
            }
            match event {
                Event::Text(words) | Event::Code(words) => block.push_str(&words),
                Event::InlineHtml(html) if !html.starts_with("<!--") => {
                    block.push_str(if html.starts_with("<br") { "\n" } else { &html });
                }
                Event::TaskListMarker(is_done) => is_to_do = !is_done && self.section() == Some(Field::Fixes),
                Event::SoftBreak | Event::HardBreak => block.push('\n'),
                Event::End(TagEnd::MetadataBlock(_)) => self.front_matter(&std::mem::take(&mut block), file)?,
                Event::End(TagEnd::Heading(level)) => self.heading(level as usize, &std::mem::take(&mut block), line),
                Event::End(TagEnd::TableCell) => row.push(std::mem::take(&mut block)),
                Event::End(TagEnd::TableHead | TagEnd::TableRow) => self.row(&std::mem::take(&mut row), line),
                Event::End(TagEnd::Table) => self.columns = None,
                Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::CodeBlock) | Event::Start(Tag::List(_)) => {
                    block.push_str(if std::mem::take(&mut is_to_do) { " (pending)" } else { "" });
                    self.paragraph(&std::mem::take(&mut block), line);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn front_matter(&mut self, text: &str, file: &str) -> Result<()> {
        let matter = match toml::from_str::<toml::Table>(text) {
            Ok(table) => table
                .into_iter()
                .map(|(key, value)| (key, value.as_str().map_or_else(|| value.to_string(), String::from)))
                .collect(),
            Err(_) => manifests::documents(&format!("\n{text}"), file)?.pop().unwrap_or_default().0,
        };
        for (label, value) in matter.as_object().into_iter().flatten() {
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            for (field, value) in
                values.iter().filter(|it| !it.is_null()).filter_map(|value| Some((Field::named(label)?, value)))
            {
                self.fields.add(field, &value.as_str().map_or_else(|| value.to_string(), Into::into), 2);
            }
        }
        Ok(())
    }

    fn section(&self) -> Option<Field> {
        self.sections.last()?.1
    }

    fn heading(&mut self, level: usize, text: &str, line: usize) {
        let (label, rest) = text.split_once(':').unwrap_or((text, ""));
        let is_title = self.sections.is_empty()
            && (Field::named(label).is_none_or(|it| it == Field::Title) || (level == 1 && text.split(' ').count() > 2));
        if is_title {
            self.fields.add(Field::Title, text, line);
            self.sections.push((0, None));
            return;
        }
        self.sections.retain(|(open, _)| *open < level);
        let field = Field::named(label)
            .filter(|field| !matches!(field, Field::Title | Field::From | Field::To | Field::Setting));
        self.sections.push((level, field.or(self.section())));
        field.inspect(|field| self.fields.add(*field, rest, line));
    }

    fn paragraph(&mut self, text: &str, line: usize) {
        // Lines that follow a label, or one another, are one wrapped paragraph.
        let mut runs: Vec<(Option<Field>, String)> = Vec::new();
        for part in text.lines().map(str::trim) {
            let (label, rest) = part.split_once(':').unwrap_or((part, ""));
            let is_label = label.split(' ').count() <= 3
                && !label.contains('.')
                && (part.contains(':') || text.trim() == part && self.section().is_none());
            let field = Field::named(label).filter(|field| {
                is_label
                    && (self.section().is_none() || (self.section() == Some(Field::Detail) && *field != Field::Detail))
            });
            match (field, runs.last_mut()) {
                (Some(field), _) => runs.push((Some(field), rest.into())),
                (None, Some((field, run))) if !field.is_some_and(Field::is_short) => run.extend([" ", part]),
                (None, _) => runs.push((None, part.into())),
            }
        }
        for (field, run) in runs {
            match field.or(self.section()) {
                // A label with nothing after it serves as a heading.
                Some(field) if run.trim().is_empty() => self.sections.push((usize::MAX, Some(field))),
                Some(field) => self.fields.add(field, &run, line),
                None if self.sections.len() <= 1 => self.opening.push(run),
                None => {}
            }
        }
    }

    fn row(&mut self, cells: &[String], line: usize) {
        let is_first = self.columns.is_none();
        let columns = self.columns.get_or_insert_with(|| cells.to_vec()).clone();
        let is_across = columns.iter().filter(|label| Field::named(label).is_some()).count() >= 2;
        match (self.section(), cells) {
            (Some(Field::Fixes | Field::FailedFixes | Field::Changes), _) if is_first => {}
            (Some(Field::Changes), [setting, from, to, ..]) => {
                self.fields.add(Field::Changes, &format!("{setting} {from} -> {to}"), line);
            }
            (Some(field @ (Field::Fixes | Field::FailedFixes)), [action, rest @ ..]) => {
                let effect: Vec<&str> = rest.iter().map(|cell| cell.trim()).filter(|cell| !cell.is_empty()).collect();
                self.fields.add(
                    field,
                    &if effect.is_empty() { action.clone() } else { format!("{action} ({})", effect.join(", ")) },
                    line,
                );
            }
            // A timeline's columns are not the incident's own.
            (None, _)
                if self.sections.len() > 1
                    && self.fields.first(Field::Date).is_some()
                    && self.fields.first(Field::Workload).is_some() => {}
            _ if is_across => {
                for (field, cell) in columns
                    .iter()
                    .zip(cells)
                    .filter(|_| !is_first)
                    .filter_map(|(label, cell)| Some((Field::named(label)?, cell)))
                {
                    self.fields.add(field, cell, line);
                }
            }
            (_, [label, value]) if !(is_first && label.eq_ignore_ascii_case("time")) => {
                if let Some(field) = Field::named(label) {
                    self.fields.add(field, value, line);
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(text: &str, file: &str) -> Result<Record> {
        match read(text, file, &Defaults { namespace: "prod".into(), ..Defaults::default() })? {
            Postmortem::New(record) => Ok(*record),
            Postmortem::Draft { .. } => panic!("a draft"),
        }
    }

    #[test]
    fn layouts_of_one_postmortem_give_one_record() {
        let fixes = "- Raise retries (failed)\n- Restart (temporary, 9d)\n- Restore 30 s\n";
        let plain = format!(
            "---\ntitle: Double debits\nservice: payments\ndate: 2026-03-06\n---\n## Summary\nDebited twice.\n## Root cause\nRetries\noverlapped.\n## Fixes\n{fixes}## Lessons\nKeep 25 s."
        );
        let expected = record(&plain, "a.md").unwrap();
        assert_eq!(expected.spec.root_cause.as_deref(), Some("Retries overlapped."));
        let sentences: Vec<_> = expected.spec.fixes.iter().map(crate::api::Fix::sentence).collect();
        assert_eq!(sentences, ["Raise retries did not work", "Restart helped for 9 days", "Restore 30 s worked"]);

        let table = "| Action | Effect | Lasted |\n|-|-|-|\n| Raise retries | Failed | |\n| Restart | Temporary | 9d |\n| Restore 30 s | Worked | |\n";
        for (text, file) in [
            (
                format!(
                    "Double debits\n===\n\n| Date | 6 March 2026 |\n|-|-|\n| **Service** | Payments |\n\n#### 1. WHAT HAPPENED\nDebited twice.\n#### Timeline\n| Time | Event |\n|-|-|\n| 17:40 | Deploy |\n#### Why it happened\nRetries overlapped.\n#### What we tried\n{table}#### What we learned\nKeep 25 s."
                ),
                "a.md",
            ),
            (
                format!(
                    "# Double debits\n**Service:** deploy/payments\n\nDebited twice.\n\n**Root cause:** Retries overlapped.\n\n**Lesson**: Keep 25 s.\n\n**Resolution:**\n\n{fixes}"
                ),
                "2026-03-06-debits.md",
            ),
        ] {
            assert_eq!(record(&text, file).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn a_task_that_is_open_has_not_worked_and_a_change_in_prose_is_kept() {
        let text = "# Outage\nService: a\n## Changes\nA smaller pool.\n## Fixes\n- [x] Restart\n- [ ] Add a queue";
        let spec = record(text, "2026-03-06.md").unwrap().spec;
        let sentences: Vec<_> = spec.fixes.iter().map(crate::api::Fix::sentence).collect();
        assert_eq!(sentences, ["Restart worked", "Add a queue is being tried"]);
        assert_eq!(spec.outcome.detail.unwrap(), "A smaller pool.");
    }

    #[test]
    fn what_is_missing_is_named_with_its_place() {
        assert_eq!(
            record("# Outage\nDate: 2026-03-06", "a.md").unwrap_err().to_string(),
            "a.md:1: it names no service; add one, or pass --target"
        );
        assert!(
            record("# Outage\n\nService: a\n\nDate: 03/06/2026", "a.md")
                .unwrap_err()
                .to_string()
                .starts_with("a.md:5: the date could be")
        );
    }
}
