//! Incidents in CSV, one a row.

use anyhow::{Context, Result, anyhow};

use super::{Flags, Lines, dates, fields::Fields, labels::Field};
use crate::api::Record;

/// How far down a title, or notes, may push the header.
const HEADER_WITHIN: usize = 20;

/// A spreadsheet runs a cell that starts with one of these.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

fn rows(text: &str, separator: u8) -> csv::StringRecordsIntoIter<&[u8]> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
        .into_records()
}

#[derive(Debug)]
pub struct Sheet {
    /// Each row's record, or why it has none.
    pub rows: Vec<Result<Record>>,
    /// What was read, and what was left.
    pub account: Vec<String>,
}

pub fn read(text: &str, file: &str, flags: &Flags) -> Result<Sheet> {
    let fields_of = |row: &csv::StringRecord| {
        row.iter()
            .map(|label| Field::named(label).filter(|it| *it != Field::Timeline))
            .collect::<Vec<_>>()
    };
    let headers = b",;\t|".iter().flat_map(|separator| {
        let rows = rows(text, *separator).take(HEADER_WITHIN).enumerate();
        rows.filter_map(|(at, row)| {
            Some((*separator, at, fields_of(row.as_ref().ok()?), row.ok()?))
        })
    });
    let is_dated =
        |field: &Field| flags.date.is_some() || matches!(field, Field::Date | Field::Time);
    let headers = headers
        .filter(|(_, _, columns, _)| columns.iter().flatten().any(is_dated) && columns.len() > 1);
    let (separator, at, columns, labels) = (headers.min_by_key(|(_, at, columns, _)| (std::cmp::Reverse(columns.iter().flatten().count()), *at)))
        .with_context(|| format!("{file}:1: no header found; it needs a date column or --date, and others such as service, summary, root cause, fix and lesson"))?;
    let (mut incidents, mut lines) = (Vec::new(), Lines::of(text));
    let body: Vec<_> = rows(text, separator)
        .skip(at + 1)
        .collect::<Result<_, _>>()
        .with_context(|| format!("could not read {file}"))?;
    let start = |row: &csv::StringRecord| {
        row.position()
            .and_then(|at| usize::try_from(at.byte()).ok())
            .unwrap_or_default()
    };
    for (row, end) in body
        .iter()
        .zip(body.iter().skip(1).map(start).chain([text.len()]))
    {
        let written = text
            .get(start(row)..end)
            .unwrap_or_default()
            .trim_start_matches('\n');
        let (line, more_lines) = (
            lines.at(end - written.len()),
            written.trim_end().matches('\n').count(),
        );
        if more_lines > 0 && written.matches('"').count() % 2 == 1 {
            incidents.push((
                line,
                Err(anyhow!(
                    "a quote is never closed, so nothing was read down to line {}",
                    line + more_lines
                )),
            ));
            continue;
        }
        let is_header = fields_of(row) == columns;
        if is_header || row.iter().all(|cell| cell.trim().is_empty()) {
            continue;
        }
        let fields = read_row(&labels, &columns, row, line);
        let is_long = row
            .iter()
            .skip(columns.len())
            .any(|cell| !cell.trim().is_empty());
        incidents.push((
            line,
            if is_long {
                Err(anyhow!(
                    "it has more cells than the header; is a quote missing?"
                ))
            } else {
                Ok(fields)
            },
        ));
    }
    // The dates that can be read only one way tell how the whole column is written, if they agree.
    let mut proofs = incidents
        .iter()
        .filter_map(|(_, fields)| dates::order_of(&fields.as_ref().ok()?.written_date()?));
    let proven = proofs
        .next()
        .filter(|first| proofs.all(|other| other == *first));
    let flags = Flags {
        date_order: flags.date_order.or(proven),
        ..flags.clone()
    };
    let listed = |is_read: bool| {
        let labels = labels
            .iter()
            .zip(&columns)
            .filter(|(label, field)| field.is_some() == is_read && !label.trim().is_empty());
        crate::text::clipped(
            &labels
                .map(|(label, _)| label.trim())
                .collect::<Vec<_>>()
                .join(", "),
            300,
        )
    };
    let left = Some(listed(false))
        .filter(|it| !it.is_empty())
        .map(|it| format!("; kept only as text: {it}"));
    let mut account = vec![format!(
        "{file}: read the columns {}{}",
        listed(true),
        left.unwrap_or_default()
    )];
    let record = |(line, fields): (usize, Result<Fields>)| {
        let placed = |error| anyhow!("{file}:{line}: {error}");
        let mut fields = fields.map_err(placed)?;
        let record = fields.record(&flags).map_err(placed)?;
        account.extend(
            fields
                .remarks
                .iter()
                .map(|remark| format!("{file}:{line}: {remark}")),
        );
        Ok(record)
    };
    let rows = incidents.into_iter().map(record).collect();
    Ok(Sheet { rows, account })
}

/// A cell that may fill no field is also kept as text, under its label.
fn read_row(
    labels: &csv::StringRecord,
    columns: &[Option<Field>],
    row: &csv::StringRecord,
    line: usize,
) -> Fields {
    let mut fields = Fields::default();
    for ((label, field), cell) in labels
        .iter()
        .zip(columns)
        .zip(row)
        .filter(|(_, cell)| !cell.trim().is_empty())
    {
        let cell = cell
            .strip_prefix('\'')
            .filter(|rest| rest.starts_with(FORMULA_STARTS))
            .unwrap_or(cell);
        let is_fixes = |field: Field| field.is_list() && field != Field::Changes;
        if field.is_none_or(|it| it == Field::OnlyWarns || (is_fixes(it) && !cell.ends_with(')'))) {
            fields.add(Field::Text, &format!("{}: {cell}", label.trim()), line);
        }
        let Some(field) = *field else { continue };
        // A semicolon in a sentence joins its halves, which may have had different effects.
        let is_row_of_items =
            !cell.contains('\n') && (field == Field::Changes || cell.contains(");"));
        let separator = if is_row_of_items { ';' } else { '\n' };
        cell.split(|c| field.is_list() && c == separator)
            .for_each(|item| fields.add(field, item, line));
    }
    fields
}

/// What a sheet cannot carry.
pub const LEFT_OUT: &str = "CSV leaves out good states, narrowed blame, overrides, logs and declared consumers; for a backup, export YAML";

pub fn write<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    now: jiff::Timestamp,
    out: impl std::io::Write,
) -> Result<()> {
    let mut sheet = csv::Writer::from_writer(out);
    sheet.write_record([
        "record",
        "date",
        "namespace",
        "workload",
        "title",
        "changes",
        "result",
        "symptom",
        "severity",
        "detail",
        "root cause",
        "class",
        "lesson",
        "fixes",
        "verdict",
        "author",
        "dismissed",
        "cleared",
        "only warns because",
        "document",
    ])?;
    for record in records {
        let spec = &record.spec;
        let text = |text: &Option<crate::api::Text>| text.as_deref().unwrap_or_default().to_owned();
        let cells = [
            record.name.to_string(),
            spec.changed_at.to_string(),
            record.namespace.to_string(),
            record.target().to_string(),
            text(&spec.summary),
            spec.changes
                .iter()
                .map(ToString::to_string)
                .collect::<Vec<_>>()
                .join("\n"),
            format!("{:?}", record.result()),
            record
                .symptom()
                .map(|it| format!("{it:?}"))
                .unwrap_or_default(),
            spec.severity
                .map(|it| format!("{it:?}"))
                .unwrap_or_default(),
            text(&spec.outcome.detail),
            text(&spec.root_cause),
            text(&spec.root_cause_class),
            text(&spec.lesson),
            spec.fixes
                .iter()
                .map(crate::api::Fix::tagged)
                .collect::<Vec<_>>()
                .join("\n"),
            spec.assessment
                .as_ref()
                .map(|it| it.verdict.to_string())
                .unwrap_or_default(),
            text(&spec.changed_by),
            text(&spec.dismissed),
            spec.cleared
                .as_ref()
                .map(|it| it.reason.as_deref().unwrap_or("It later ran well"))
                .unwrap_or_default()
                .into(),
            weakness(record, now).unwrap_or_default().into(),
            text(&spec.document),
        ];
        let defused = |cell: String| {
            let cell = cell
                .lines()
                .map(crate::text::line)
                .collect::<Vec<_>>()
                .join("\n");
            if cell.trim_start().starts_with(FORMULA_STARTS) {
                format!("'{}", cell.trim_start())
            } else {
                cell
            }
        };
        sheet.write_record(cells.map(defused))?;
    }
    Ok(sheet.flush()?)
}

fn weakness(record: &Record, now: jiff::Timestamp) -> Option<&'static str> {
    record
        .symptom()
        .filter(|_| !record.spec.changes.is_empty() && record.spec.dismissed.is_none())?;
    crate::judge::weakness_of(record, now).or(crate::history::blamed(record)
        .is_empty()
        .then_some("it blames no setting"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn records(text: &str) -> Vec<Result<Record, String>> {
        read(
            text,
            "a.csv",
            &Flags {
                namespace: "prod".into(),
                ..Flags::default()
            },
        )
        .unwrap()
        .rows
        .into_iter()
        .map(|record| record.map_err(|error| error.to_string()))
        .collect()
    }

    #[test]
    fn a_sheet_as_people_save_it_reads_as_a_clean_one() {
        let clean = records(
            "date,service,summary\n2026-03-06,payments,\"Slow, then down\"\n2026-03-25,search,Stale\n",
        );
        assert!(clean.len() == 2 && clean.iter().all(Result::is_ok));
        assert_eq!(
            records(
                "Incidents 2026;;\n\n Date ;SERVICE;Summary\n06/03/2026;Payments;Slow, then down\n;;\n25/03/2026;search;Stale"
            ),
            clean
        );
    }

    #[test]
    fn a_trackers_own_columns_are_read_and_the_rest_are_kept_as_text() {
        for text in [
            "Date,Time,Service,Title,Custom field (Root cause),Team\n2026-03-06,17:40,a,x,DNS,Edge",
            "Time,Date,Components,Title,Cause,Team\n5:40 p.m.,06/Mar/26,a,x,DNS,Edge",
            "CreatedAt,service_name,Title,Cause,Team,auto_resolved\n1772818800000,a,x,DNS,Edge,",
        ] {
            let spec = records(text).remove(0).unwrap().spec;
            assert_eq!(
                spec.changed_at.to_string(),
                "2026-03-06T17:40:00Z",
                "{text}"
            );
            assert_eq!(
                (spec.root_cause.unwrap(), spec.document.unwrap()),
                ("DNS".into(), "Team: Edge".into())
            );
        }
    }

    #[test]
    fn a_failure_that_held_nothing_holds_nothing_after_an_export() {
        let failure = records("date,service,changes\n2026-03-06,a,POOL_SIZE 5 -> 1")
            .remove(0)
            .unwrap();
        let holds_afterwards = |edit: fn(&mut crate::api::ExperienceSpec)| {
            let (mut record, mut sheet) = (failure.clone(), Vec::new());
            edit(&mut record.spec);
            write([&record], record.spec.changed_at, &mut sheet).unwrap();
            let back = records(&String::from_utf8(sheet).unwrap())
                .remove(0)
                .unwrap();
            back.spec.cleared.is_none() && !crate::history::blamed(&back).is_empty()
        };
        assert!(holds_afterwards(|_| {}));
        assert!(!holds_afterwards(
            |spec| spec.dismissed = Some("An outage".into())
        ));
        assert!(!holds_afterwards(|spec| spec.truncated = true));
    }

    #[test]
    fn a_bad_row_is_named_and_the_rest_are_read() {
        let rows = records("date,service,summary\n\nsoon,a,x\n2026-03-06,a,x,y\n2026-03-06,a,x\n");
        assert!(
            rows[0]
                .as_ref()
                .unwrap_err()
                .starts_with("a.csv:3: expected a date")
        );
        assert!(
            rows[1]
                .as_ref()
                .unwrap_err()
                .starts_with("a.csv:4: it has more cells")
        );
        assert!(rows[2].is_ok());
    }

    #[test]
    fn an_open_quote_and_dates_that_disagree_are_named() {
        let rows = records(
            "date,service,summary\n03/06/2026,a,x\n25/03/2026,a,\"x\ny\"\n03/25/2026,a,x\n2026-03-06,a,\"x\n2026-03-07,b,y\n",
        );
        assert!(
            rows[0]
                .as_ref()
                .unwrap_err()
                .starts_with("a.csv:2: the date could be")
        );
        assert!(rows[1].is_ok() && rows[2].is_ok());
        assert_eq!(
            rows[3],
            Err("a.csv:6: a quote is never closed, so nothing was read down to line 7".into())
        );
    }

    #[test]
    fn only_what_failed_here_becomes_a_failure_here() {
        let outcome = |cells: &str| {
            let row = records(&format!(
                "date,service,title,result,environment\n2026-03-06,a,x,{cells}"
            ))
            .remove(0);
            row.map_or_else(|error| error, |record| record.spec.outcome.to_string())
        };
        assert_eq!(outcome("Success,"), "Succeeded");
        assert_eq!(outcome("reverted,"), "RolledBack");
        assert_eq!(outcome("Resolved,Production"), "Failed/Reported");
        for environment in ["preprod", "Pre-Production", "non-prod"] {
            assert!(
                outcome(&format!("failed,{environment}")).contains("names no namespace"),
                "{environment}"
            );
        }
        assert!(outcome("green,").starts_with("a.csv:2: its result is not clear"));
        assert!(
            outcome("failed,Staging")
                .starts_with("a.csv:2: it happened in staging, and names no namespace")
        );
    }

    #[test]
    fn an_exported_cell_is_never_a_formula_and_reads_back() {
        let record = records("date,service,title,lesson\n2026-03-06,a,x,=1+1\n")
            .remove(0)
            .unwrap();
        let mut sheet = Vec::new();
        write([&record], record.spec.changed_at, &mut sheet).unwrap();
        let sheet = String::from_utf8(sheet).unwrap();
        assert!(sheet.contains(",'=1+1,"), "{sheet}");
        assert_eq!(records(&sheet), [Ok(record)]);
    }
}
