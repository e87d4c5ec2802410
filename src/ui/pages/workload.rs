use std::{cmp::Ordering, collections::BTreeMap, sync::Arc};

use axum::extract::{Path, State, rejection::PathRejection};
use maud::{Markup, html};

use crate::{
    api::{OutcomeResult, Record, Text, Verdict},
    commands::{
        Wanted,
        standing::{
            Standing, {self},
        },
    },
    history::{RECENT, blamed},
    judge::last_good,
    settings::Amount,
    ui::{
        Shared,
        html::{
            Page, {self as part},
        },
        plots,
    },
};

const SHOWN: usize = 25;

pub async fn show(
    State(app): Shared,
    path: Result<Path<(String, String, String)>, PathRejection>,
) -> Page {
    let Path((namespace, kind, name)) = path?;
    let (target, view, now) = (
        app.target(&format!("{namespace}/{kind}/{name}"))?,
        app.view().await?,
        app.backend.now(),
    );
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
    let standing = standing::today(history, &inventory, &target, now);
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
                @if let Some(good) = last_good(history, &target) {
                    p { (part::record_link(good)) ", " (part::when(good.spec.changed_at)) }
                    ul.plain { @for image in &good.spec.images { li { code { (image) } } } }
                    p { small { "Going back to it always works." } }
                } @else { p { "None is on record. No history is not the same as safe." } }
            }
            section.card {
                h2 { "What would be held today" }
                @if standing.is_empty() { p { "No failure stands against a change to this workload." } }
                ul.plain { @for it in &standing { li { (repeat_of(it)) } } }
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
    let failures = newest_first
        .iter()
        .filter(|it| it.symptom().is_some() && it.spec.cleared.is_none())
        .flat_map(|it| blamed(it));
    let successes = newest_first
        .iter()
        .filter(|it| it.result() == OutcomeResult::Succeeded)
        .flat_map(|it| &it.spec.changes);
    let failed = failures.clone().map(|it| (&it.setting, &it.to, true));
    let ran = successes
        .map(|it| (&it.setting, &it.to, false))
        .chain(failures.map(|it| (&it.setting, &it.from, false)));
    let is_doubtful = |setting: &Text, value: &Text| {
        let mut bad = newest_first.iter().filter(|it| {
            it.result() != OutcomeResult::Succeeded
                && it.result().was_applied()
                && it.spec.cleared.is_none()
                && !it.is_undo()
        });
        bad.any(|it| {
            it.spec
                .changes
                .iter()
                .any(|it| it.setting == *setting && it.to.as_ref() == Some(value))
        })
    };
    let mut settings: BTreeMap<&Text, Vec<(Amount, Text, bool)>> = BTreeMap::new();
    for (setting, value, has_failed) in failed.chain(ran) {
        let Some(value) = value
            .as_ref()
            .filter(|value| has_failed || !is_doubtful(setting, value))
        else {
            continue;
        };
        let values = settings.entry(setting).or_default();
        let has_room = values.len() < if has_failed { 5 } else { 7 };
        let is_new = |amount: &Amount| {
            values
                .iter()
                .all(|(known, ..)| known.partial_cmp(amount).is_some_and(Ordering::is_ne))
        };
        let [amount] = Amount::each_of(setting, [Some(value)]);
        values.extend(
            amount
                .filter(|it| has_room && is_new(it))
                .map(|it| (it, value.clone(), has_failed)),
        );
    }
    let plot = |(setting, mut values): (&Text, Vec<(Amount, Text, bool)>)| {
        values.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(Ordering::Equal));
        plots::values_on_axis(setting, &values)
    };
    settings
        .into_iter()
        .filter(|(_, values)| values.iter().any(|(.., failed)| *failed))
        .take(4)
        .map(plot)
        .collect()
}
