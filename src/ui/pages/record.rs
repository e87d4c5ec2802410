use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Form,
    extract::{
        Path, State,
        rejection::{FormRejection, PathRejection},
    },
    response::{IntoResponse, Redirect},
};
use maud::{Markup, html};

use crate::{
    api::{ExperienceSpec, Record, Text},
    commands::{amend::Amendment, postmortem::draft, standing, trail},
    history::{History, MASKED},
    redact,
    ui::{
        App, Shared,
        actions::given,
        html::{
            Page, {self as part},
        },
        problem::Problem,
    },
};

type Name = Result<Path<(Text, Text)>, PathRejection>;
type Typed = BTreeMap<String, String>;

pub async fn show(State(app): Shared, path: Name) -> Page {
    render(&app, &path?.0, &Typed::new(), None).await
}

pub async fn amend(
    State(app): Shared,
    path: Name,
    form: Result<Form<Typed>, FormRejection>,
) -> Page {
    let (Path(name), Form(mut typed)) = (path?, form?);
    let seen = typed.remove("version");
    let amended = match amendment(&typed) {
        Ok(amendment) => {
            app.amend(&name.0, &name.1, &amendment, seen.as_deref())
                .await
        }
        Err(problem) => Err(problem),
    };
    let problem = match amended {
        Ok(record) => return Ok(Redirect::to(&part::record_href(&record)).into_response()),
        Err(problem) => problem,
    };
    // Only someone who has been told of the other edit may save over it.
    if let Some(seen) = seen
        && problem.status != axum::http::StatusCode::CONFLICT
    {
        typed.insert("version".into(), seen);
    }
    render(&app, &name, &typed, Some(&problem)).await
}

/// Reads the form as the API would read its JSON.
fn amendment(typed: &Typed) -> Result<Amendment, Problem> {
    let mut fields = serde_json::Map::new();
    for (field, text) in typed {
        let Some(text) = given(Some(text)) else {
            continue;
        };
        let value = match field.as_str() {
            "blame" => text.split(',').map(str::trim).collect(),
            "restore" => true.into(),
            _ => text.replace("\r\n", "\n").into(),
        };
        fields.insert(field.clone(), value);
    }
    serde_path_to_error::deserialize(serde_json::Value::Object(fields)).map_err(Problem::invalid)
}

pub async fn postmortem(State(app): Shared, path: Name) -> Page {
    let (Path((namespace, name)), view) = (path?, app.view().await?);
    let record = view.record(&namespace, &name)?;
    let body = html! {
        h1 { "Postmortem draft" }
        p { "Of " (part::record_link(record)) ". Save it, edit it, and run " code { "precedent import draft.md" } " to put what you wrote on the record." }
        pre.card tabindex="0" { (draft(&view.world.history, record)) }
    };
    Ok(app.page("Postmortem draft", None, &body))
}

async fn render(
    app: &Arc<App>,
    (namespace, name): &(Text, Text),
    typed: &Typed,
    problem: Option<&Problem>,
) -> Page {
    // A save that failed must show what was typed, even if the cluster is away or the record is gone.
    let view = match app.view().await {
        Err(_) if problem.is_some() => app.views.last(),
        view => view?,
    };
    let record = match view.record(namespace, name) {
        Err(_) if problem.is_some() => {
            return Ok(app.page(name, problem, &unsaved(typed, problem)));
        }
        found => found?,
    };
    let spec = &record.spec;
    let body = html! {
        h1 { (name) }
        p.legend {
            span { (part::outcome(record)) } (part::workload_link(&record.target())) (part::when(spec.changed_at))
            @if let Some(user) = &spec.changed_by { span { "by " (user) } }
            span { (format!("{:?}", spec.source)) @if spec.origin.is_some() { " in " (record.place()) } }
            @if record.result().was_applied() { a href={ (part::record_href(record)) "/postmortem" } { "Draft a postmortem" } }
        }
        (part::alert(problem))
        @if has_masked_notes(spec) { p.note { "In what was written here, " (MASKED) "." } }
        section.card {
            h2 { "What happened" }
            @if spec.changes.is_empty() { p { (record.title()) } } @else { (part::changes(&spec.changes)) }
            (part::notes(record))
            @if let Some(points) = &spec.outcome.signal { (crate::ui::plots::signal(points)) }
            @if let Some(text) = &spec.document { details { summary { "The whole text" } pre { (text) } } }
            @for sentence in record.coverage() { p { small { (sentence) } } }
        }
        section.card { h2 { "What Precedent said" } (assessment(&view.world.history, record)) @if record.symptom().is_some() { p { (standing::of(record, app.backend.now())) } } }
        (neighbours(&view.world.history, record))
        @if !app.is_read_only() && record.result().was_applied() && !record.is_mirror() { (form(record, typed)) }
    };
    Ok(app.page(name, problem, &body))
}

fn unsaved(typed: &Typed, problem: Option<&Problem>) -> Markup {
    let texts = typed
        .iter()
        .filter(|(field, text)| *field != "version" && !text.is_empty());
    html! { h1 { "Not saved" } (part::alert(problem)) section.card { h2 { "What you wrote" } dl { @for (field, text) in texts { dt { (field) } dd.prose { (text) } } } } }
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
        record.rollout().and_then(|rollout| rollout.undoes.as_ref()),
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
    html! { @if !links.is_empty() { section.card {
        h2 { "Around it" }
        dl { @for (label, other) in links { dt { (label) } dd { (part::record_link(other)) " " (crate::text::clipped(&other.title(), 90)) " " (part::outcome(other)) } } }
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
    .flatten();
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
            p { (part::verdict(assessment.verdict, assessment.score)) " " (assessment.reason.as_deref().unwrap_or_default()) }
        } @else { p { "It was not judged." } }
        @for line in &trail.track_record { p { small { "So far, " (line) "." } } }
        ul { @for cited in &trail.precedents {
            li { (part::record_link(&cited.record)) " " (cited.record.past_tense()) " on " (cited.record.date())
                @for matched in cited.matches.iter().take(3) { "; " code { (matched.before.setting) } " was " (matched.before.movement()) } }
        } }
        @if let Some(decision) = &record.spec.decision {
            p { strong { "Decision: " } (format!("{:?}", decision.action))
                @if let Some(user) = &decision.by { " by " (user) } @if let Some(reason) = &decision.reason { ". " (reason) } }
        }
    }
}

fn form(record: &Record, typed: &Typed) -> Markup {
    let value = |field: &str| typed.get(field).map(String::as_str);
    html! {
        form.card method="post" action=(part::record_href(record)) {
            h2 { "Add to this record" }
            p { small { "What you leave empty stays as it is." } }
            input type="hidden" name="version" value=[value("version").or(record.version.as_deref())];
            div.row {
                (part::choice("Report an outcome", "result", value("result"), "no change", &["Failed", "Succeeded"]))
                (part::choice("Severity", "severity", value("severity"), "no change", &["Low", "Medium", "High", "Critical"]))
            }
            (part::area("What was seen", "detail", value("detail"), 2))
            (part::area("Root cause", "rootCause", value("rootCause"), 2))
            (part::area("Lesson, which a denial quotes", "lesson", value("lesson"), 2))
            div.row {
                (part::field("Something that was tried", "fix", value("fix"), ""))
                (part::choice("Its effect", "effect", value("effect"), "Worked", &["Temporary", "Failed"]))
                (part::field("It helped for", "lasted", value("lasted"), "9d"))
            }
            @if let [first, _, ..] = record.spec.changes.as_slice() {
                (part::field("Blame only these settings, with commas between them", "blame", value("blame"), first.setting.as_str()))
            }
            @if record.symptom().is_some() && record.spec.cleared.is_none() {
                (part::field("Clear the failure, since these values are fine now, because", "clear", value("clear"), ""))
            }
            @if record.spec.dismissed.is_some() {
                label.tick { input type="checkbox" name="restore" value="true" checked[value("restore").is_some()]; "Take the dismissal back" }
            } @else {
                (part::field("Dismiss the failure as unrelated to the change, because", "dismiss", value("dismiss"), ""))
            }
            button { "Save" }
        }
    }
}
