use std::sync::Arc;

use axum::extract::{Query, State, rejection::QueryRejection};
use maud::{Markup, html};

use crate::{
    api::Record,
    text,
    ui::{
        Shared,
        actions::{Filter, given},
        figures::{Figures, Track},
        html::{
            Page, {self as part},
        },
        plots,
        view::View,
    },
};

pub async fn show(State(app): Shared, filter: Result<Query<Filter>, QueryRejection>) -> Page {
    let ((view, age), Query(filter)) = (app.recent_view().await?, filter?);
    let body = html! {
        h1 { "Overview" }
        @if let Some(age) = age { p.note { "This history is large, so this page shows it as it was " (age.as_secs()) " seconds ago." } }
        @for note in view.notes.iter().take(5) { p.note { (note) } }
        @if view.records.is_empty() {
            section.card.empty {
                h2 { "Nothing is recorded yet" }
                p { "No history is not the same as safe. Each rollout is recorded as it happens, once the chart is installed." }
                p { "To start with what you already know: " code { "precedent import PATH" } " reads a git log, postmortems or a CSV file." }
            }
        } @else {
            (figures(&view.figures))
            section.card #week {
                h2 { "The last 7 days" }
                ul.plain { @for (heading, lines) in view.week.sections() { li {
                    @if lines.is_empty() { (heading) } @else { details { summary { (heading) } ul { @for line in lines.iter().take(20) { li { (line) } } } } }
                } } }
            }
            (listing(&view, &filter))
        }
    };
    Ok(app.page("Overview", None, &body))
}

fn rate(track: Track) -> String {
    (track.bad * 100 + track.known / 2)
        .checked_div(track.known)
        .map_or("–".into(), |rate| format!("{rate}%"))
}

fn figures(figures: &Figures) -> Markup {
    let short_list = |title: &str, records: &[Arc<Record>], none: &str| {
        html! { section.card {
            h2 { (title) }
            @if records.is_empty() { p { small { (none) } } }
            ul.plain { @for record in records { li {
                a href=(part::record_href(record)) { (text::clipped(&record.title(), 70)) } br;
                small { (record.namespace) "/" (record.spec.target_ref.shortest()) " · " (part::when(record.spec.changed_at)) }
            } } }
        } }
    };
    html! {
        div.tiles {
            div.card { b { (figures.all.known) } "changes with a known outcome" }
            div.card { b { (rate(figures.all)) } "failed or were rolled back" }
            div.card { b { (figures.median_recovery.map_or("–".into(), crate::api::Elapsed::roughly)) } "median time to recover" }
        }
        section.card { h2 { "Changes over time" } (plots::changes_over_time(&figures.periods)) }
        div.columns {
            (short_list("Rolling out now", &figures.pending, "Nothing is waiting for an outcome."))
            (short_list("Recent holds", &figures.holds, "Nothing has been held."))
            section.card {
                h2 { "The gate’s track record" }
                table {
                    thead { tr { th { "Changes that were" } th { "Went badly" } } }
                    tbody { @for (name, track) in [("Held and overridden", figures.overridden), ("Warned about", figures.warned), ("Admitted silently", figures.silent)] {
                        tr { td { (name) } td { (track.bad) " of " (track.known) @if track.known > 0 { " " small { (rate(track)) } } } }
                    } }
                }
            }
        }
    }
}

fn listing(view: &View, filter: &Filter) -> Markup {
    let page = view.list(&Filter {
        limit: None,
        ..filter.clone()
    });
    let [namespace, target, result, words] =
        [&filter.namespace, &filter.target, &filter.result, &filter.q]
            .map(|field| given(field.as_ref()));
    let link = |offset: usize| {
        let query = [
            ("namespace", namespace),
            ("target", target),
            ("result", result),
            ("q", words),
            ("offset", Some(&offset.to_string())),
        ]
        .map(|(name, value)| (name, value.unwrap_or_default().to_owned()));
        part::href(
            &[],
            &query
                .each_ref()
                .map(|(name, value)| (*name, value.as_str())),
        ) + "#records"
    };
    html! {
        section.card #records {
            h2 { "Records" }
            form.row action="/#records" role="search" {
                (part::field("Search", "q", words, "timeout"))
                (part::field("Namespace", "namespace", namespace, "any"))
                (part::field("Workload", "target", target, "any"))
                (part::choice("Outcome", "result", result, "any", &["Failed", "RolledBack", "Held", "Succeeded", "Pending", "Superseded", "Assessed"]))
                button { "Filter" }
            }
            @if page.items.is_empty() { p { "No record fits. " a href="/#records" { "Show them all" } } } @else { (part::records(page.items.iter().map(AsRef::as_ref), true)) }
            p.legend {
                @if filter.offset > 0 { a href=(link(filter.offset.saturating_sub(25))) { "← Newer" } }
                @if let Some(next) = page.next { a href=(link(next)) { "Older →" } }
            }
        }
    }
}
