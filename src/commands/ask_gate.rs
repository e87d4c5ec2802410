//! The gate reads every record. Whoever may not can ask it, by a server dry run.

use axum::http::{Request, StatusCode, header};
use kube::{Client, Resource, api::DynamicObject};
use serde_json::Value as Json;

use super::check::{Judged, Report};
use crate::{
    Map,
    api::{Target, Verdict, names},
    cluster::kinds::resource_of,
    json::Nested,
};

const DENIAL: &str = "\"gate.precedent.dev\" denied the request: held: ";

/// Raises each object's verdict to the gate's. The report stays partial if the gate could not be asked about one.
pub async fn complete(client: &Client, report: &mut Report, manifests: &Map<Target, Json>) {
    let mut is_partial = false;
    for it in report
        .objects
        .iter_mut()
        .filter(|it| !it.is_unchanged() && it.verdict != Verdict::Hold)
    {
        match async { dry_run(client, &it.object, manifests.get(&it.object)?).await }.await {
            Some(said) => take(it, said),
            None => is_partial = true,
        }
    }
    report.partial = is_partial;
    report.sum_up();
}

/// The lines of the gate's denial, or else its warnings.
async fn dry_run(client: &Client, object: &Target, manifest: &Json) -> Option<Vec<String>> {
    let path = DynamicObject::url_path(&resource_of(object.kind), Some(&object.namespace));
    let send = async |request: axum::http::request::Builder| {
        let request = request
            .header(header::CONTENT_TYPE, "application/json")
            .body(manifest.to_string().into_bytes().into());
        client.send(request.ok()?).await.ok()
    };
    crate::api::is_name(&object.name).then_some(())?;
    let mut answer = send(Request::put(format!("{path}/{}?dryRun=All", object.name))).await?;
    if answer.status() == StatusCode::NOT_FOUND {
        answer = send(Request::post(format!("{path}?dryRun=All"))).await?;
    }
    if answer.status().is_success() {
        let warnings = answer
            .headers()
            .get_all(header::WARNING)
            .iter()
            .map(|it| String::from_utf8_lossy(it.as_bytes()).into_owned());
        return Some(
            warnings
                .filter_map(|it| {
                    Some(
                        it.split_once("precedent: ")?
                            .1
                            .trim_end_matches('"')
                            .replace("\\\"", "\""),
                    )
                })
                .collect(),
        );
    }
    let status: Json =
        serde_json::from_slice(&answer.into_body().collect_bytes().await.ok()?).ok()?;
    let denial = status.at(&["message"]).as_str()?.split_once(DENIAL)?.1;
    Some(
        format!("held: {denial}")
            .lines()
            .map(|line| line.trim().to_owned())
            .collect(),
    )
}

/// The gate saw the object alone, so what it says of the objects around it is left out.
fn take(it: &mut Judged, mut said: Vec<String>) {
    let Some((lead, summary)) = said.first().and_then(|line| line.split_once(": ")) else {
        return;
    };
    let (verdict, score) = match lead {
        _ if summary.starts_with("potentially breaking") => return,
        "canary advised" => (Verdict::Canary, 50),
        lead if lead.contains("held") || lead == "hold overridden" => (Verdict::Hold, 80),
        _ => return,
    };
    if verdict > it.verdict {
        (it.verdict, it.score, it.risk, it.summary) =
            (verdict, score, verdict.risk(), summary.to_owned());
        it.overridden = lead == "hold overridden";
        let token = |line: &String| {
            Some(
                line.split_once(names::OVERRIDE)?
                    .1
                    .split('"')
                    .nth(1)?
                    .split(':')
                    .next()?
                    .into(),
            )
        };
        it.override_token = said.last().and_then(token);
        // A dry run leaves no record to explain, and log lines must not reach a pull request.
        said.retain(|line| {
            !["to apply anyway", "why ", "log "]
                .iter()
                .any(|start| line.starts_with(start))
        });
        it.gate = said.into_iter().skip(1).collect();
    }
}
