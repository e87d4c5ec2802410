use std::{cmp::Ordering, collections::BTreeMap, sync::Arc};

use axum::extract::{Path, State, rejection::PathRejection};
use maud::{Markup, html};

use crate::{
    api::{OutcomeResult, Record, Text},
    change::Amount,
    history::{RECENT, blamed, direction},
    judge::{self, last_good},
    ui::{
        Shared,
        html::{self as part, Page},
        plots,
    },
};

const SHOWN: usize = 25;

pub async fn show(State(app): Shared, path: Result<Path<(String, String, String)>, PathRejection>) -> Page {
    let Path((namespace, kind, name)) = path?;
    let (target, view, now) = (app.target(&format!("{namespace}/{kind}/{name}"))?, app.view().await?, app.desk.now());
    let history = &view.world.history;
    let recent: Vec<_> = history.timeline(&target).iter().rev().take(10 * RECENT).collect();
    let standing: Vec<_> = recent
        .iter()
        .filter(|it| it.symptom().is_some() && it.spec.cleared.is_none() && !blamed(it).is_empty())
        .take(10)
        .collect();
    let plots = amounts(&recent[..recent.len().min(RECENT)]);
    let body = html! {
        h1 { (target) " " small { "in " (target.namespace) } }
        p.legend {
            a href=(part::href(&["incident"], &[("target", &format!("{namespace}/{target}"))])) { "Investigate an incident" }
            a href=(part::href(&["consumers"], &[("namespace", &namespace)])) { "Consumers" }
        }
        div.columns {
            section.card {
                h2 { "Last good state" }
                @if let Some(good) = last_good(history, &target) {
                    p { (part::record_link(good)) ", " (part::when(good.spec.changed_at)) }
                    ul.plain { @for image in &good.spec.images { li { code { (image) } } } }
                    p { small { "Going back to it always works." } }
                } @else { p { "None is on record. No history is not the same as safe." } }
            }
            section.card {
                h2 { "What would be held today" }
                @if standing.is_empty() { p { "No failure on this workload stands against a change." } }
                ul.plain { @for failure in standing { li { (repeat_of(failure, now)) } } }
            }
        }
        @if !plots.is_empty() { section.card { h2 { "Values that ran and failed" } @for plot in plots { (plot) } } }
        section.card {
            h2 { "Timeline" }
            @if recent.is_empty() { p { "Nothing is recorded of this workload." } } @else { (part::records(recent.iter().take(SHOWN).map(|it| &***it), false)) }
            @if recent.len() > SHOWN { p { a href={ (part::href(&[], &[("namespace", &namespace), ("target", &name), ("offset", "25")])) "#records" } { "Older →" } } }
        }
    };
    Ok(app.page(&target.to_string(), None, &body))
}

fn repeat_of(failure: &Record, now: jiff::Timestamp) -> Markup {
    let (weakness, settings) = (judge::weakness_of(failure, now), blamed(failure));
    html! {
        @if weakness.is_some() { span.badge.warn { "▲ Warned" } } @else { span.badge.bad { "■ Held" } }
        @for (position, change) in settings.iter().take(4).enumerate() {
            @if position > 0 { " with" }
            " " code { (change.setting) } " "
            @if let Some(to) = &change.to { "at " code { (to) } } @else { "removed" }
            (direction(change).map_or("", |way| if way == Ordering::Less { " or less" } else { " or more" }))
        }
        @if settings.len() > 4 { " and " (settings.len() - 4) " more" }
        br;
        small { "It " (failure.past_tense()) " on " (failure.date()) @if let Some(weakness) = weakness { ", but " (weakness) } ": " (part::record_link(failure)) }
    }
}

/// A plot for each amount that has failed. A value's newest outcome is the one shown.
fn amounts(newest_first: &[&Arc<Record>]) -> Vec<Markup> {
    let mut settings: BTreeMap<&Text, Vec<(Amount, Text, bool)>> = BTreeMap::new();
    for record in newest_first {
        let has_failed = record.symptom().is_some();
        let changes = if has_failed {
            blamed(record)
        } else {
            record.spec.changes.iter().filter(|_| record.result() == OutcomeResult::Succeeded).collect()
        };
        for change in changes {
            let before = change.from.as_ref().filter(|_| has_failed).map(|from| (from, false));
            for (value, failed) in change.to.iter().map(|to| (to, has_failed)).chain(before) {
                let values = settings.entry(&change.setting).or_default();
                let is_new = |amount: &Amount| {
                    values.len() < 7
                        && values.iter().all(|(known, ..)| known.partial_cmp(amount).is_some_and(Ordering::is_ne))
                };
                values.extend(
                    Amount::of(&change.setting, value).filter(is_new).map(|amount| (amount, value.clone(), failed)),
                );
            }
        }
    }
    let plot = |(setting, mut values): (&Text, Vec<(Amount, Text, bool)>)| {
        values.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(Ordering::Equal));
        plots::values_on_axis(setting, &values)
    };
    settings.into_iter().filter(|(_, values)| values.iter().any(|(.., failed)| *failed)).take(4).map(plot).collect()
}
