//! A Markdown postmortem. Its text is kept whole, and a field is filled only from what stands under its label.

use anyhow::{Result, anyhow};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::Value as Json;

use super::{
    Flags, Lines, dates,
    fields::{Fields, filled},
    labels::Field,
    manifests,
};
use crate::{
    api::{ExperienceSpec, Record, Text},
    json::Nested,
    redact,
    settings::shallow_toml,
};

#[derive(Debug)]
pub enum Postmortem {
    /// With what was read, and what was left.
    New(Box<Record>, Vec<String>),
    Draft(Box<Draft>),
}

/// An edited draft, with what it says of the record that it was drafted from.
#[derive(Debug)]
pub struct Draft {
    pub file: String,
    /// As namespace/name.
    pub record: Text,
    /// A digest of the record's notes when it was drafted.
    pub notes_were: Option<String>,
    pub notes: ExperienceSpec,
}

pub fn read(text: &str, file: &str, flags: &Flags) -> Result<Postmortem> {
    let mut reader = Reader::default();
    reader.read(text, file)?;
    let Reader {
        mut fields,
        opening,
        left,
        notes_were,
        ..
    } = reader;
    if let Some(id) = fields.first(Field::Record).filter(|id| !id.contains(' ')) {
        let record = if id.contains('/') {
            id.into()
        } else {
            format!("{}/{id}", flags.namespace).into()
        };
        return Ok(Postmortem::Draft(Box::new(Draft {
            file: file.into(),
            record,
            notes_were,
            notes: fields.notes(),
        })));
    }
    if fields.first(Field::Summary).is_none() {
        fields.add(Field::Summary, &opening.join("\n"), 1);
    }
    let stem = std::path::Path::new(file)
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy();
    let dated = if flags.date.is_some() {
        "--date"
    } else {
        find_date(&mut fields, file)
    };
    fields.add(Field::Title, &stem.replace(['-', '_'], " "), 1);
    fields.add(Field::Text, text, 1);
    let date_line = fields.line(Field::Date).unwrap_or(1);
    let record = fields.record(flags).map_err(|error| {
        anyhow!(
            "{file}:{}: {error}",
            if error.is::<dates::DateError>() {
                date_line
            } else {
                1
            }
        )
    })?;
    let left = if left.is_empty() {
        String::new()
    } else {
        format!(
            "; kept only as text: {}",
            redact::excerpt(&left.join(", "), 200)
        )
    };
    let read = format!(
        "read as {} on {} (from {dated}), with {}{left}",
        record.target(),
        record.date(),
        filled(&record)
    );
    let account = [read]
        .into_iter()
        .chain(fields.remarks)
        .map(|line| format!("{file}: {line}"))
        .collect();
    Ok(Postmortem::New(Box::new(record), account))
}

/// Fills in the date where no label gives one, and says where it is from.
fn find_date(fields: &mut Fields, file: &str) -> &'static str {
    let within = |field| fields.all(field).find_map(dates::first_in);
    let name = file.rsplit('/').take(2).find_map(dates::first_in);
    let sources = [
        ("its name", name),
        ("its title", within(Field::Title)),
        ("its summary", within(Field::Summary)),
        ("its timeline", within(Field::Timeline)),
    ];
    match sources
        .into_iter()
        .find_map(|(source, date)| Some((source, date?)))
    {
        Some((source, date)) if fields.first(Field::Date).is_none() => {
            fields.add(Field::Date, &date, 1);
            source
        }
        _ => "its label",
    }
}

#[derive(Default)]
struct Reader {
    fields: Fields,
    notes_were: Option<String>,
    /// What comes before any section.
    opening: Vec<String>,
    /// The open headings below the title, each with its level and its field.
    sections: Vec<(usize, Option<Field>)>,
    has_title: bool,
    /// The headings that name no field.
    left: Vec<String>,
    /// The labels of the table being read, once its first row is known.
    columns: Option<Vec<String>>,
}

/// The level of a label that stands alone on its line, and serves as a heading.
const LABEL: usize = 7;

/// Whether a paragraph is a few words in bold, and no sentence.
fn is_bold_label(paragraph: &str) -> bool {
    let bold = paragraph
        .trim_end()
        .trim_end_matches(':')
        .strip_prefix("**")
        .and_then(|rest| rest.strip_suffix("**"));
    bold.is_some_and(|label| {
        !label.contains("**")
            && label.split(' ').count() <= 6
            && !label.contains(": ")
            && !label.ends_with('.')
    })
}

impl Reader {
    fn read(&mut self, text: &str, file: &str) -> Result<()> {
        let text = text.trim_start_matches('\n');
        let options = Options::ENABLE_TABLES
            | Options::ENABLE_TASKLISTS
            | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS
            | Options::ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS;
        let mut lines = Lines::of(text);
        // The text of the block being read, the line at which it starts, and the cells so far of a table's row.
        let mut block = String::new();
        let mut line = 1;
        let mut row = Vec::new();
        let mut is_to_do = false;
        for (event, range) in Parser::new_ext(text, options).into_offset_iter() {
            if block.is_empty() {
                line = lines.at(range.start);
            }
            let is_bold = || text.get(range.clone()).is_some_and(is_bold_label);
            match event {
                Event::Text(words) | Event::Code(words) => block.push_str(&words),
                Event::InlineHtml(html) if !html.starts_with("<!--") => {
                    block.push_str(if html.starts_with("<br") { "\n" } else { &html });
                }
                Event::TaskListMarker(is_done) => is_to_do = !is_done,
                Event::SoftBreak | Event::HardBreak => block.push('\n'),
                Event::End(TagEnd::MetadataBlock(_)) => {
                    self.front_matter(&std::mem::take(&mut block), file)?;
                }
                Event::End(TagEnd::Heading(level)) => {
                    self.heading(level as usize, &std::mem::take(&mut block), line);
                }
                Event::End(TagEnd::Paragraph) if is_bold() => {
                    self.heading(LABEL, &std::mem::take(&mut block), line);
                }
                Event::End(TagEnd::TableCell) => row.push(std::mem::take(&mut block)),
                Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                    self.row(&std::mem::take(&mut row), line);
                }
                Event::End(TagEnd::Table) => self.columns = None,
                Event::End(TagEnd::CodeBlock) if self.section() != Some(Field::Changes) => {
                    block.clear();
                }
                Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::CodeBlock)
                | Event::Start(Tag::List(_)) => {
                    let text = std::mem::take(&mut block);
                    // What is still to be done has not been tried.
                    if !(std::mem::take(&mut is_to_do)
                        && self.section().is_some_and(Field::is_list))
                    {
                        self.paragraph(&text, line);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn front_matter(&mut self, text: &str, file: &str) -> Result<()> {
        let matter = match shallow_toml::parse::<toml::Table>(text) {
            Some(table) => table
                .into_iter()
                .map(|(key, value)| {
                    (
                        key,
                        value
                            .as_str()
                            .map_or_else(|| value.to_string(), String::from),
                    )
                })
                .collect(),
            None => {
                manifests::documents(&format!("\n{text}"), file)?
                    .pop()
                    .unwrap_or_default()
                    .0
            }
        };
        self.notes_were = matter.at(&["notesWere"]).as_str().map(Into::into);

        for (label, value) in matter.as_object().into_iter().flatten() {
            let values = value
                .as_array()
                .map_or(std::slice::from_ref(value), Vec::as_slice);
            let Some(field) = Field::named(label) else {
                continue;
            };
            for value in values {
                match value {
                    Json::Null => {}
                    Json::String(text) => self.fields.add(field, text, 2),
                    other => self.fields.add(field, &other.to_string(), 2),
                }
            }
        }
        Ok(())
    }

    fn section(&self) -> Option<Field> {
        self.sections.last()?.1
    }

    /// Where a document says what it is about: before its sections, and in its summary.
    fn is_at_head(&self) -> bool {
        matches!(
            self.sections[..],
            [] | [(_, Some(Field::Summary)) | (LABEL, _)]
        )
    }

    fn heading(&mut self, level: usize, text: &str, line: usize) {
        let (label, rest) = text.split_once(':').unwrap_or((text, ""));
        let named = Field::named(label);
        let is_first = !std::mem::replace(&mut self.has_title, true)
            && self.sections.is_empty()
            && level < LABEL;
        let has_none = level == 1 || self.fields.first(Field::Title).is_none();
        if is_first
            && has_none
            && (named.is_none_or(|field| field == Field::Title)
                || (level == 1 && text.split(' ').count() > 2))
        {
            return self.fields.add(Field::Title, text, line);
        }
        self.sections.retain(|(open, _)| *open < level);
        // A section called Deployment or Outcome tells a story, and below another section so does one called Service.
        let is_fact = |field: Field| match field {
            Field::Service => label.to_lowercase().contains("service"),
            field => {
                matches!(field, Field::Date | Field::Severity | Field::Namespace)
                    || !rest.trim().is_empty()
            }
        };
        let field = named.filter(|field| {
            if field.is_short() {
                self.is_at_head() && is_fact(*field)
            } else {
                *field < Field::Setting || *field == Field::Timeline
            }
        });
        // The parts of a cause are the cause, but the parts of the lessons are also praise and luck.
        let inherited = self
            .section()
            .filter(|field| matches!(field, Field::RootCause | Field::Timeline));
        self.sections.push((level, field.or(inherited)));
        if field.or(inherited) == Some(Field::Timeline) {
            self.fields.add(Field::Timeline, text, line);
        } else if let Some(field) = field {
            self.fields.add(field, rest, line);
        }
        if field.map_or(inherited.is_none(), |field| field == Field::Timeline) {
            self.left.push(label.into());
        }
    }

    fn paragraph(&mut self, text: &str, line: usize) {
        if text
            .trim()
            .strip_suffix(':')
            .is_some_and(|label| label.split(' ').count() <= 4 && !label.contains('\n'))
        {
            return self.heading(LABEL, text.trim(), line);
        }
        // Lines that follow a label, or one another, are one wrapped paragraph.
        let mut runs: Vec<(Option<Field>, String)> = Vec::new();
        for part in text.lines().map(str::trim) {
            let labelled = part
                .split_once(':')
                .and_then(|(label, rest)| Some((Field::named(label)?, rest)));
            match (
                labelled.filter(|(field, _)| self.is_at_head() && *field < Field::Setting),
                runs.last_mut(),
            ) {
                (Some((field, rest)), _) => runs.push((Some(field), rest.into())),
                (None, Some((field, run))) if !field.is_some_and(Field::is_short) => {
                    run.extend([" ", part]);
                }
                (None, _) => runs.push((None, part.into())),
            }
        }
        for (field, run) in runs {
            match field.or(self.section()) {
                Some(field) if run.trim().is_empty() && !field.is_short() => {
                    self.heading(LABEL, field.name(), line);
                }
                Some(field) => self.add(field, &run, line),
                None if self.sections.is_empty() => self.opening.push(run),
                None => {}
            }
        }
    }

    /// A sentence where a short value belongs is prose, though it may have the date.
    fn add(&mut self, field: Field, text: &str, line: usize) {
        let words = text.split_whitespace().count();
        match field {
            Field::Date if words > 8 => {
                self.fields
                    .add(field, &dates::first_in(text).unwrap_or_default(), line);
            }
            Field::Result | Field::Environment | Field::Namespace | Field::Class if words > 2 => {}
            _ => self.fields.add(field, text, line),
        }
    }

    fn row(&mut self, cells: &[String], line: usize) {
        let is_first = self.columns.is_none();
        let columns = self.columns.get_or_insert_with(|| cells.to_vec()).clone();
        let named: Vec<_> = columns
            .iter()
            .map(|label| Field::named(label).filter(|field| *field < Field::Setting))
            .collect();
        match (self.section(), cells) {
            (Some(Field::Timeline), _) => self.fields.add(Field::Timeline, &cells.join(" "), line),
            (Some(field), _) if field.is_list() && is_first => {}
            (Some(Field::Changes), [setting, from, to, ..]) => {
                self.fields
                    .add(Field::Changes, &format!("{setting} {from} -> {to}"), line);
            }
            // A row is a fix only with its effect.
            (Some(field), [action, rest @ ..]) if field.is_list() && field != Field::Changes => {
                let effect: Vec<&str> = rest
                    .iter()
                    .map(|cell| cell.trim())
                    .filter(|cell| !cell.is_empty())
                    .collect();
                self.fields.add(
                    Field::Attempt,
                    &format!("{action} ({})", effect.join(", ")),
                    line,
                );
            }
            _ if !self.is_at_head() && self.sections.len() > 1 => {}
            _ if named.iter().flatten().count() >= 2 && self.is_at_head() => {
                for (field, cell) in named.iter().zip(cells) {
                    if let Some(field) = field
                        && !is_first
                    {
                        self.add(*field, cell, line);
                    }
                }
            }
            (_, [label, value]) if !(is_first && Field::named(value).is_some()) => {
                let field = Field::named(label)
                    .filter(|field| *field != Field::Time && *field < Field::Setting);
                // Under a heading of its own, a table of facts has its labels in the first column, and no header of ours.
                if let Some(field) = field
                    && (!is_first || self.is_at_head())
                {
                    self.add(field, value, line);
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
        with(
            &Flags {
                namespace: "prod".into(),
                ..Flags::default()
            },
            text,
            file,
        )
        .map(|(record, _)| record)
    }

    fn with(flags: &Flags, text: &str, file: &str) -> Result<(Record, String)> {
        let Postmortem::New(mut record, account) = read(text, file, flags)? else {
            panic!("a draft")
        };
        assert_eq!(record.spec.document.take().as_deref(), Some(text.trim()));
        Ok((*record, account.join("\n")))
    }

    #[test]
    fn flags_prevail_and_the_account_says_what_was_read_and_left() {
        let flags = Flags {
            namespace: "prod".into(),
            target: "shop".parse().ok(),
            date: "2026-04-01T00:00:00Z".parse().ok(),
            date_order: None,
        };
        let text =
            "# Outage\nService: cart\n\nDate: soon\n## Cause\nDNS\n## Conclusion\nA stale chart.";
        assert_eq!(
            with(&flags, text, "a.md").unwrap().1,
            "a.md: read as deploy/shop on 2026-04-01 (from --date), with root cause, 0 settings, 0 fixes; kept only as text: Conclusion\n\
             a.md: it names deploy/cart, and was imported as deploy/shop because of --target"
        );
    }

    #[test]
    fn a_date_may_be_in_the_summary_or_the_timeline() {
        for body in [
            "## Summary\nOn Friday, March 6th, 2026, it was down.",
            "## Timeline\n|Time|Event|\n|-|-|\n|2026-03-06T10:00Z|Errors|",
            "## Timeline\n### 6 March 2026\n10:00 Errors",
        ] {
            assert_eq!(
                record(&format!("# Outage\nService: a\n{body}"), "a.md")
                    .unwrap()
                    .date(),
                "2026-03-06",
                "{body}"
            );
        }
    }

    #[test]
    fn what_is_not_plainly_stated_fills_no_field() {
        let text = "# Outage\nService: a\n\nResolved at: 11:09\n\nTime to recovery: 30 minutes\n## Outcome\nNobody lost data.\n## Lessons learned\n\
            ### What went well\nSearch worked.\n## Lessons\n**Where we got lucky**\n\nIt was night.\n## Mitigation\nWe paged Operations.";
        let spec = record(text, "2026-03-06.md").unwrap().spec;
        assert_eq!(
            (spec.fixes, spec.lesson, spec.root_cause),
            (vec![], None, None)
        );
        for body in [
            "## Action items\n### Service\nAdd tests",
            "## Deployment\nIt began",
            "Services: all of them",
            "Service: N/A",
        ] {
            let error = record(&format!("# Outage\n{body}"), "2026-03-06.md").unwrap_err();
            assert!(error.to_string().contains("it names no service"), "{body}");
        }
    }

    #[test]
    fn layouts_of_one_postmortem_give_one_record() {
        let fixes = "- Raise retries (failed)\n- Restart (temporary, 9d)\n- Restore 30 s\n";
        let plain = format!(
            "---\ntitle: Double debits\nservice: payments\ndate: 2026-03-06\n---\n## Summary\nDebited twice.\n## Root cause\nRetries\noverlapped.\n## Fixes\n{fixes}## Lessons\nKeep 25 s."
        );
        let expected = record(&plain, "a.md").unwrap();
        assert_eq!(
            expected.spec.root_cause.as_deref(),
            Some("Retries overlapped.")
        );
        let sentences: Vec<_> = expected
            .spec
            .fixes
            .iter()
            .map(crate::api::Fix::sentence)
            .collect();
        assert_eq!(
            sentences,
            [
                "Raise retries did not work",
                "Restart helped for 9 days",
                "Restore 30 s worked"
            ]
        );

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
        assert_eq!(sentences, ["Restart worked"]);
        assert_eq!(spec.outcome.detail.unwrap(), "A smaller pool.");
    }

    #[test]
    fn what_is_missing_is_named_with_its_place() {
        assert_eq!(
            record("# Outage\nDate: 2026-03-06", "a.md")
                .unwrap_err()
                .to_string(),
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
