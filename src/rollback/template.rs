//! The pod template to go back to: one of the workload's own revisions, whole.

use std::sync::Arc;

use serde_json::{Value as Json, json, value::to_raw_value};

use super::{GoodState, rotated::Rotated, secrets};
use crate::{
    api::{Text, Trigger, names},
    change::{Snapshot, State},
    json::Nested,
    objects::workload,
    settings::Template,
};

/// The annotations that restart pods, and say nothing else.
pub(super) const RESTART_STAMPS: [&str; 2] =
    ["kubectl.kubernetes.io/restartedAt", names::RESTARTED_AT];

#[derive(Debug)]
pub(super) struct TemplateWrite {
    pub manifest: Json,
    pub template: Arc<Template>,
    /// The Secrets that it names, of which the live template names another generation.
    pub superseded_secrets: Vec<Text>,
}

impl TemplateWrite {
    /// There is none where the live template is the good one already.
    pub fn new(live: &Arc<Template>, good: &Template, rotated: &Rotated) -> Option<Self> {
        let (stored, mut manifest) = (manifest_of(live), manifest_of(good));
        rotated.keep_variables(&stored, &mut manifest);
        if manifest == stored {
            return None;
        }
        let template = live.with_pods(Some(to_raw_value(&manifest).ok()?.into()));
        Some(Self {
            superseded_secrets: secrets::superseded(&manifest, &stored),
            manifest,
            template,
        })
    }
}

/// The revision that the good state ran, or the nearest that is kept.
pub(super) fn good_revision<'a>(
    live: &'a Snapshot,
    good: &GoodState,
    revisions: &'a [(u32, Snapshot)],
) -> Option<&'a Snapshot> {
    // No digest covers checksums or secrets, so only its number tells the good revision from one that differs in those.
    let numbered = revisions
        .iter()
        .find(|(number, _)| Some(*number) == good.revision())
        .map(|(_, revision)| revision);
    let earlier = revisions
        .iter()
        .filter(|(number, _)| !came_later(*number, good))
        .map(|(_, revision)| revision);
    let mut newest_first =
        std::iter::once(live).chain(revisions.iter().map(|(_, revision)| revision));

    let mut candidates = numbered
        .into_iter()
        .chain(earlier)
        .chain(newest_first.clone());
    let live_state = live.state();
    let past = good.seen_from(&live_state);
    let has_good_template = |revision: &&Snapshot| {
        past.has_template_of(&State::resolve(&revision.workload.template, |_| None))
    };
    let Some(found) = candidates.find(has_good_template) else {
        // A revision does not keep the strategy, so the right one may not match. Its number must then do.
        return if was_renumbered(good) { None } else { numbered };
    };
    // If it has been restarted since, going back past the restart would replace its healthy pods for nothing.
    let wanted = without_restarts(&found.workload.template);
    newest_first.find(|revision| without_restarts(&revision.workload.template) == wanted)
}

fn came_later(revision: u32, good: &GoodState) -> bool {
    good.rollouts()
        .any(|rollout| rollout.revision == Some(revision))
}

/// A workload that is made again numbers its revisions afresh.
fn was_renumbered(good: &GoodState) -> bool {
    good.rollouts()
        .any(|rollout| matches!(rollout.trigger, Trigger::Created | Trigger::Found))
}

/// Without what the workload's controller adds to a revision.
fn manifest_of(template: &Template) -> Json {
    let mut manifest: Json = template
        .source()
        .and_then(|raw| serde_json::from_str(raw.get()).ok())
        .unwrap_or_default();
    workload::remove_revision_marks(&mut manifest);
    manifest
}

fn without_restarts(template: &Template) -> Json {
    let mut manifest = manifest_of(template);
    for stamp in RESTART_STAMPS {
        remove(&mut manifest, "/metadata/annotations", stamp);
    }
    if *manifest.at(&["metadata", "annotations"]) == json!({}) {
        remove(&mut manifest, "/metadata", "annotations");
    }
    manifest
}

fn remove(manifest: &mut Json, parent: &str, field: &str) {
    if let Some(Json::Object(fields)) = manifest.pointer_mut(parent) {
        fields.remove(field);
    }
}
