use std::{cmp::Ordering, collections::BTreeMap, sync::Arc};

use axum::extract::{Path, State, rejection::PathRejection};
use maud::{Markup, html};

use crate::{
    api::{Change, OutcomeResult, Record, Verdict},
    blame::{RECENT, blamed},
    commands::{
        Wanted,
        standing::{
            Standing, {self},
        },
    },
    model::{self, Amount, Value},
    ui::{
        Shared,
        html::{
            Page, {self as part},
        },
        plots::{
            Tried, {self},
        },
    },
};

const SHOWN: usize = 25;

pub async fn show(
    State(app): Shared,
    path: Result<Path<(String, String, String)>, PathRejection>,
) -> Page {
    let Path((namespace, kind, name)) = path?;
    let target = app.target(&format!("{namespace}/{kind}/{name}"))?;
    let view = app.view().await?;
    let history = &view.world.history;
    let recent: Vec<_> = history
        .timeline(&target)
        .iter()
        .rev()
        .take(10 * RECENT)
        .collect();
    // Someone who may read only the records is answered from them alone.
    let inventory = app
        .inventory(&view, Wanted::objects(&target.namespace))
        .await
        .unwrap_or_default();
    let standing = standing::today(history, &inventory, &target, app.backend.now());
    let plots = amounts(recent.get(..RECENT).unwrap_or(&recent));
    let body = html! {
        h1 { (target) " " small { "in " (target.namespace) } }
        p.legend {
            a href=(part::href(&["incident"], &[("target", &format!("{namespace}/{target}"))])) { "Investigate an incident" }
            a href=(part::href(&["consumers"], &[("namespace", &namespace), ("target", &name)])) { "Consumers" }
        }
        div.columns {
            section.card {
                h2 { "Last good state" }
                @if let Some(good) = history.last_good(&target) {
                    p { (part::record_link(good)) ", " (part::when(good.spec.changed_at)) }
                    ul.plain { @for image in &good.spec.images { li { code { (image) } } } }
                    p { small { "Going back to it always works." } }
                } @else { p { "None is on record. No history is not the same as safe." } }
            }
            section.card {
                h2 { "What would be held today" }
                @if standing.is_empty() { p { "No failure stands against a change to this workload." } }
                ul.plain { @for failure in &standing { li { (repeat_of(failure)) } } }
            }
        }
        @if !plots.is_empty() { section.card { h2 { "Values that ran and failed" } @for plot in plots { (plot) } } }
        section.card {
            h2 { "Timeline" }
            @if recent.is_empty() { p { "Nothing is recorded of this workload." } } @else { (part::records(recent.iter().take(SHOWN).copied().map(AsRef::as_ref), false)) }
            @if recent.len() > SHOWN { p { a href={ (part::href(&[], &[("namespace", &namespace), ("target", &name), ("offset", "25")])) "#records" } { "Older →" } } }
        }
    };
    Ok(app.page(&target.to_string(), None, &body))
}

fn repeat_of(
    Standing {
        failure,
        verdict,
        reason,
    }: &Standing,
) -> Markup {
    html! {
        @if *verdict == Verdict::Hold { span.badge.bad { "■ Held" } } @else { span.badge.warn { "▲ Warned" } }
        " " code { (standing::blamed_values(failure)) } br;
        small { "Because " (reason) ": " (part::record_link(failure)) " on " (failure.date()) }
    }
}

/// A plot for each amount that has failed. Pods may run with a value that failed, so only a clearing changes its mark.
fn amounts(newest_first: &[&Arc<Record>]) -> Vec<Markup> {
    let mut failures: Vec<&Change> = Vec::new();
    let mut successes: Vec<&Change> = Vec::new();
    for record in newest_first {
        if record.symptom().is_some() && record.spec.cleared.is_none() {
            failures.extend(blamed(record));
        }
        if record.result() == OutcomeResult::Succeeded {
            successes.extend(&record.spec.changes);
        }
    }
    let mut settings: BTreeMap<&model::Path, Vec<Tried>> = BTreeMap::new();
    for change in &failures {
        if let Some(value) = &change.to {
            add_value(
                settings.entry(&change.setting).or_default(),
                &change.setting,
                value,
                true,
            );
        }
    }
    settings.retain(|_, values| !values.is_empty());
    let reached = successes.iter().map(|change| (&change.setting, &change.to));
    let left = failures
        .iter()
        .map(|change| (&change.setting, &change.from));
    for (setting, value) in reached.chain(left) {
        if let Some(value) = value
            && let Some(values) = settings.get_mut(setting)
            && !newest_first
                .iter()
                .any(|record| casts_doubt(record, setting, value))
        {
            add_value(values, setting, value, false);
        }
    }
    let plot = |(setting, mut values): (&model::Path, Vec<Tried>)| {
        values.sort_by(|a, b| a.amount.partial_cmp(&b.amount).unwrap_or(Ordering::Equal));
        plots::values_on_axis(setting.as_str(), &values)
    };
    settings.into_iter().take(4).map(plot).collect()
}

/// Adds an amount that can be ranked among the others, if there is room. Two places are kept for values that ran.
fn add_value(values: &mut Vec<Tried>, setting: &model::Path, value: &Value, failed: bool) {
    let [Some(amount)] = Amount::each_of(setting, [Some(value)]) else {
        return;
    };
    let room = if failed { 5 } else { 7 };
    let differs = |known: &Tried| {
        known
            .amount
            .partial_cmp(&amount)
            .is_some_and(Ordering::is_ne)
    };
    if values.len() < room && values.iter().all(differs) {
        values.push(Tried {
            amount,
            value: value.text().into(),
            failed,
        });
    }
}

/// Whether the record brought this value, and is not known to have run well.
fn casts_doubt(record: &Record, setting: &model::Path, value: &Value) -> bool {
    let brings_value =
        |change: &Change| change.setting == *setting && change.to.as_ref() == Some(value);
    record.result().was_applied()
        && record.result() != OutcomeResult::Succeeded
        && record.spec.cleared.is_none()
        && !record.is_undo()
        && record.spec.changes.iter().any(brings_value)
}
