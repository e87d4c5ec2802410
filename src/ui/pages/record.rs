use std::sync::Arc;

use axum::extract::{Path, State, rejection::PathRejection};
use maud::{Markup, html};

use crate::{
    api::{ExperienceSpec, Record, Text, ThinText},
    commands::{postmortem::draft, standing, trail},
    history::{History, MASKED},
    redact,
    ui::{
        Shared,
        html::{
            Page, {self as part},
        },
        plots,
    },
};

const REPEATS_SHOWN: usize = 10;

pub(super) type Name = Result<Path<(Text, Text)>, PathRejection>;

pub async fn show(State(app): Shared, path: Name) -> Page {
    let Path((namespace, name)) = path?;
    let view = app.view_of(&namespace).await?;
    let (record, history) = (view.record(&namespace, &name)?, &view.world.history);
    let spec = &record.spec;
    let body = html! {
        (title(record))
        p.legend {
            @if !app.is_read_only() && record.result().was_applied() && !record.is_mirror() { a.button href={ (part::record_href(record)) "/edit" } { "Add to this record" } }
            @if record.result().was_applied() { a.button.quiet href={ (part::record_href(record)) "/postmortem" } { "Draft a postmortem" } }
        }
        @if has_masked_notes(spec) { p.note { "In what was written here, " (MASKED) "." } }
        section.card {
            h2 { "What happened" }
            @if spec.changes.is_empty() { p { (record.title()) } } @else { (part::changes(&spec.changes)) }
            (part::notes(record))
            @if let Some(points) = &spec.outcome.signal { (plots::signal(points)) }
            @if let Some(text) = &spec.document { details { summary { "The whole text" } pre { (text) } } }
            @for sentence in record.coverage() { p { small { (sentence) } } }
        }
        @if record.went_badly() || !spec.concerns.is_empty() { section.card #repeats {
            h2 { "What it does to a repeat" }
            p { (standing::of(record, app.backend.now())) }
            (repeats(history, record))
        } }
        section.card { h2 { "What Precedent said" } (assessment(history, record)) }
        (neighbours(history, record))
    };
    Ok(app.page(&part::headline(record), None, &body))
}

pub(super) fn title(record: &Record) -> Markup {
    let spec = &record.spec;
    html! { div {
        h1 { (part::unbroken(&part::headline(record))) }
        p.legend {
            span { (part::outcome(record)) } (part::workload_link(&record.target())) (part::when(spec.changed_at))
            @if record.last_tried_at() > spec.changed_at { span { "last denied " (part::when(record.last_tried_at())) } }
            @if let Some(user) = &spec.changed_by { span { "by " (user) } }
            span { (format!("{:?}", spec.source)) @if spec.origin.is_some() { " in " (record.place()) } }
            code { (record.name) }
        }
    } }
}

/// The changes that were held or warned of for its sake.
fn repeats(history: &History, record: &Record) -> Markup {
    let citing = trail::citing(history, record);
    html! {
        @if !citing.is_empty() { (part::records(citing.iter().copied().take(REPEATS_SHOWN))) }
        @if citing.len() > REPEATS_SHOWN { p { "And " (citing.len() - REPEATS_SHOWN) " more." } }
    }
}

pub async fn postmortem(State(app): Shared, path: Name) -> Page {
    let Path((namespace, name)) = path?;
    let view = app.view_of(&namespace).await?;
    let record = view.record(&namespace, &name)?;
    let body = html! {
        h1 { "Postmortem draft" }
        p { "Of " (part::record_link(record)) ". Save it, edit it, and run " code { "precedent import draft.md" } " to put what you wrote on the record." }
        pre.card tabindex="0" { (draft(&view.world.history, record)) }
    };
    Ok(app.page("Postmortem draft", None, &body))
}

fn neighbours(history: &History, record: &Record) -> Markup {
    let timeline = history.timeline(&record.target());
    let at = timeline
        .iter()
        .position(|other| other.name == record.name)
        .unwrap_or_default();
    let mut links = Vec::new();
    if let Some(before) = at.checked_sub(1).and_then(|at| timeline.get(at)) {
        links.push(("The change before", before));
    }
    if let Some(after) = timeline.get(at + 1) {
        links.push(("The change after", after));
    }
    let spec = &record.spec;
    let mut link = |label, name: Option<&Text>| {
        if let Some(other) = name.and_then(|name| history.get(&record.namespace, name)) {
            links.push((label, other));
        }
    };
    link(
        "It undid",
        record
            .rollout()
            .and_then(|rollout| Some(rollout.undoes.as_ref()?.text())),
    );
    link(
        "Cleared by",
        spec.cleared
            .as_ref()
            .and_then(|cleared| cleared.record.as_ref()),
    );
    for fix in &spec.fixes {
        link("Tried as a fix", fix.record.as_ref());
    }
    let causes = record
        .possible_causes()
        .filter_map(|cause| history.find(cause));
    links.extend(causes.map(|cause| ("It failed after", cause)));
    for concern in spec
        .concerns
        .iter()
        .filter(|concern| concern.errors.is_none())
    {
        let harmed = history.get(&concern.dependent.namespace, &concern.record);
        links.extend(harmed.map(|failure| ("Failed after it", failure)));
    }
    html! { @if !links.is_empty() { section.card {
        h2 { "Around it" }
        dl { @for (label, other) in links { dt { (label) } dd { (part::change_link(other)) " " (part::outcome(other)) } } }
    } } }
}

fn has_masked_notes(spec: &ExperienceSpec) -> bool {
    let notes = [
        &spec.outcome.detail,
        &spec.root_cause,
        &spec.lesson,
        &spec.dismissed,
    ]
    .into_iter()
    .flatten()
    .map(ThinText::text);
    notes
        .chain(
            spec.fixes
                .iter()
                .filter(|fix| fix.is_by_person())
                .map(|fix| &fix.action),
        )
        .any(|text| redact::is_masked(text))
}

fn assessment(history: &History, record: &Arc<Record>) -> Markup {
    let trail = trail::of(history, record);
    html! {
        @if let Some(assessment) = &record.spec.assessment {
            p { (part::verdict(assessment.verdict)) " " (assessment.reason.as_deref().unwrap_or_default()) " " (part::risk(assessment.score)) }
            @if record.how_it_got_in().is_some() && !record.is_overridden() {
                p { @if record.was_reviewed() { "The gate only warned, as it does in warn mode. In enforce mode it would have denied this." } @else { "The gate did not review this change, so nothing denied it." } }
            }
        } @else { p { "It was not judged." } }
        @for line in &trail.track_record { p { small { "So far, " (line) "." } } }
        ul { @for cited in &trail.precedents {
            li { (part::change_link(&cited.record)) " " (cited.record.past_tense()) " on " (cited.record.date())
                @for matched in cited.matches.iter().take(3) { "; " code { (matched.before.setting) } " was " (matched.before.movement()) } }
        } }
        @if let Some(decision) = record.spec.decision.as_ref().filter(|decision| decision.by.is_some()) {
            p { strong { "Decision: " } (format!("{:?}", decision.action))
                @if let Some(user) = &decision.by { " by " (user) } @if let Some(reason) = &decision.reason { ". " (reason) } }
        }
        @if record.spec.assessment.is_some() { p { small { (part::SCORES) } } }
    }
}
