//! Incidents in CSV, one a row.

use anyhow::{Context, Result, anyhow};

use super::{
    Defaults, Lines, dates,
    fields::{Field, Fields},
};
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

/// Each row's record, or why it has none.
pub fn read(text: &str, file: &str, defaults: &Defaults) -> Result<Vec<Result<Record>>> {
    let headers = b",;\t|".iter().flat_map(|separator| {
        let rows = rows(text, *separator).take(HEADER_WITHIN).enumerate();
        rows.filter_map(|(at, row)| Some((*separator, at, row.ok()?.iter().map(Field::named).collect::<Vec<_>>())))
    });
    let header = headers.filter(|(.., columns)| columns.contains(&Some(Field::Date)) && columns.len() > 1);
    let (separator, at, columns) = (header.min_by_key(|(_, at, columns)| (std::cmp::Reverse(columns.iter().flatten().count()), *at)))
        .with_context(|| format!("{file}:1: no header found; it needs a date column, and others such as service, summary, root cause, fix and lesson"))?;

    let (mut incidents, mut lines) = (Vec::new(), Lines::of(text));
    let body: Vec<_> = rows(text, separator)
        .skip(at + 1)
        .collect::<Result<_, _>>()
        .with_context(|| format!("could not read {file}"))?;
    let start =
        |row: &csv::StringRecord| row.position().and_then(|at| usize::try_from(at.byte()).ok()).unwrap_or_default();
    for (row, end) in body.iter().zip(body.iter().skip(1).map(start).chain([text.len()])) {
        let written = text[start(row)..end].trim_start_matches('\n');
        let (line, more_lines) = (lines.at(end - written.len()), written.trim_end().matches('\n').count());
        if more_lines > 0 && written.matches('"').count() % 2 == 1 {
            incidents.push((
                line,
                Err(anyhow!("a quote is never closed, so nothing was read down to line {}", line + more_lines)),
            ));
            continue;
        }
        let is_header = row.iter().map(Field::named).eq(columns.iter().copied());
        if is_header || row.iter().all(|cell| cell.trim().is_empty()) {
            continue;
        }
        let mut fields = Fields::default();
        for (field, cell) in columns.iter().zip(row).filter_map(|(field, cell)| Some(((*field)?, cell))) {
            let cell = cell.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA_STARTS)).unwrap_or(cell);
            let is_list = matches!(field, Field::Fixes | Field::FailedFixes | Field::Changes);
            cell.split(|c| is_list && matches!(c, '\n' | ';')).for_each(|item| fields.add(field, item, line));
        }
        let is_long = row.iter().skip(columns.len()).any(|cell| !cell.trim().is_empty());
        incidents.push((
            line,
            if is_long { Err(anyhow!("it has more cells than the header; is a quote missing?")) } else { Ok(fields) },
        ));
    }
    // The dates that can be read only one way tell how the whole column is written, if they agree.
    let mut proofs =
        incidents.iter().filter_map(|(_, fields)| dates::order_of(fields.as_ref().ok()?.first(Field::Date)?));
    let proven = proofs.next().filter(|first| proofs.all(|other| other == *first));
    let defaults = Defaults { date_order: defaults.date_order.or(proven), ..defaults.clone() };
    let record = |(line, fields): (usize, Result<Fields>)| {
        fields.and_then(|it| it.into_record(&defaults)).map_err(|error| anyhow!("{file}:{line}: {error}"))
    };
    Ok(incidents.into_iter().map(record).collect())
}

pub fn write<'a>(records: impl IntoIterator<Item = &'a Record>, out: impl std::io::Write) -> Result<()> {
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
            spec.changes.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"),
            format!("{:?}", record.result()),
            record.symptom().map(|it| format!("{it:?}")).unwrap_or_default(),
            spec.severity.map(|it| format!("{it:?}")).unwrap_or_default(),
            text(&spec.outcome.detail),
            text(&spec.root_cause),
            text(&spec.root_cause_class),
            text(&spec.lesson),
            spec.fixes.iter().map(crate::api::Fix::tagged).collect::<Vec<_>>().join("\n"),
        ];
        let defused = |cell: String| {
            let cell = cell.lines().map(crate::text::line).collect::<Vec<_>>().join("\n");
            if cell.trim_start().starts_with(FORMULA_STARTS) { format!("'{}", cell.trim_start()) } else { cell }
        };
        sheet.write_record(cells.map(defused))?;
    }
    Ok(sheet.flush()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn records(text: &str) -> Vec<Result<Record, String>> {
        let defaults = Defaults { namespace: "prod".into(), ..Defaults::default() };
        read(text, "a.csv", &defaults)
            .unwrap()
            .into_iter()
            .map(|record| record.map_err(|error| error.to_string()))
            .collect()
    }

    #[test]
    fn a_sheet_as_people_save_it_reads_as_a_clean_one() {
        let clean = records("date,service,summary\n2026-03-06,payments,\"Slow, then down\"\n2026-03-25,search,Stale\n");
        assert!(clean.len() == 2 && clean.iter().all(Result::is_ok));
        assert_eq!(
            records(
                "Incidents 2026;;\n\n Date ;SERVICE;Summary\n06/03/2026;Payments;Slow, then down\n;;\n25/03/2026;search;Stale"
            ),
            clean
        );
    }

    #[test]
    fn a_bad_row_is_named_and_the_rest_are_read() {
        let rows = records("date,service,summary\n\nsoon,a,x\n2026-03-06,a,x,y\n2026-03-06,a,x\n");
        assert!(rows[0].as_ref().unwrap_err().starts_with("a.csv:3: expected a date"));
        assert!(rows[1].as_ref().unwrap_err().starts_with("a.csv:4: it has more cells"));
        assert!(rows[2].is_ok());
    }

    #[test]
    fn an_open_quote_and_dates_that_disagree_are_named() {
        let rows = records(
            "date,service,summary\n03/06/2026,a,x\n25/03/2026,a,\"x\ny\"\n03/25/2026,a,x\n2026-03-06,a,\"x\n2026-03-07,b,y\n",
        );
        assert!(rows[0].as_ref().unwrap_err().starts_with("a.csv:2: the date could be"));
        assert!(rows[1].is_ok() && rows[2].is_ok());
        assert_eq!(rows[3], Err("a.csv:6: a quote is never closed, so nothing was read down to line 7".into()));
    }

    #[test]
    fn only_what_failed_here_becomes_a_failure_here() {
        let outcome = |cells: &str| {
            let row = records(&format!("date,service,title,result,environment\n2026-03-06,a,x,{cells}")).remove(0);
            row.map_or_else(|error| error, |record| record.spec.outcome.to_string())
        };
        assert_eq!(outcome("Success,"), "Succeeded");
        assert_eq!(outcome("reverted,"), "RolledBack");
        assert_eq!(outcome("Resolved,Production"), "Failed/Reported");
        for environment in ["preprod", "Pre-Production", "non-prod"] {
            assert!(outcome(&format!("failed,{environment}")).contains("names no namespace"), "{environment}");
        }
        assert!(outcome("green,").starts_with("a.csv:2: its result is not clear"));
        assert!(outcome("failed,Staging").starts_with("a.csv:2: it happened in staging, and names no namespace"));
    }

    #[test]
    fn an_exported_cell_is_never_a_formula_and_reads_back() {
        let record = records("date,service,title,lesson\n2026-03-06,a,x,=1+1\n").remove(0).unwrap();
        let mut sheet = Vec::new();
        write([&record], &mut sheet).unwrap();
        let sheet = String::from_utf8(sheet).unwrap();
        assert!(sheet.contains(",'=1+1,"), "{sheet}");
        assert_eq!(records(&sheet), [Ok(record)]);
    }
}
