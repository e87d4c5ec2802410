//! The steps that take a stored change out again.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::Match;
use crate::{
    api::{Change, EditedKey, Text},
    change::{State, Transition},
    objects::{Meta, Release, Tool},
    text::{self, drop_repeats, shell_word},
};

/// Each tool has its own way back, and fights any other.
pub fn rolling_back(Release { tool, name }: &Release, namespace: &str) -> Vec<String> {
    let (namespace, name) = (shell_word(namespace), shell_word(name));
    match tool {
        // With no number Helm takes the revision before the latest, which may be the failure or a denied try.
        Tool::Helm => vec![
            format!(
                "Find the last revision that ran well with `helm -n {namespace} history {name}`."
            ),
            format!("Run: helm -n {namespace} rollback {name} REVISION"),
        ],
        Tool::ArgoCd => vec!["Revert the commit in git, and let Argo CD sync.".into()],
        Tool::Flux => vec!["Revert the commit in git, and let Flux reconcile.".into()],
    }
}

/// How to take stored edits out of their ConfigMaps. `keys` are the whole keys that they touched, oldest edit first.
pub fn stored_edits(transition: &Transition, edits: &[Match], keys: &[EditedKey]) -> Vec<String> {
    let (state, namespace) = (&transition.after, &transition.target.namespace);
    let edits = || edits.iter().map(|edit| &edit.now);
    let sources: BTreeSet<&Text> = edits()
        .filter_map(|edit| edit.config_map.as_ref())
        .collect();
    let mut steps = Vec::new();
    for source in sources {
        let Some(config_map) = state.config_map(source) else {
            continue;
        };
        if let Some(release) = config_map.meta.release() {
            steps.extend(rolling_back(&release, namespace));
            continue;
        }
        let own = edits().filter(|edit| edit.config_map.as_ref() == Some(source));
        let name = shell_word(&config_map.meta.name);
        steps.push(match patch_back(state, &config_map.meta, own, keys) {
            Some(patch) => {
                let (namespace, patch) = (shell_word(namespace), shell_word(&patch));
                format!(
                    "Run: kubectl -n {namespace} patch configmap {name} --type=merge -p {patch}"
                )
            }
            None => format!("Apply configmap/{name} as it was."),
        });
    }
    drop_repeats(&mut steps);
    steps
}

/// A merge patch that takes the edits back, if the whole old value of every one is on record.
fn patch_back<'a>(
    state: &State,
    config_map: &Meta,
    edits: impl Iterator<Item = &'a Change>,
    keys: &[EditedKey],
) -> Option<String> {
    let mut data = BTreeMap::new();
    for edit in edits {
        let key = state.template.as_ref()?.key_of(edit)?;
        let edited = keys
            .iter()
            .find(|edited| edited.config_map == config_map.name && edited.key == key)?;
        if !edited.is_new && edited.was.is_none() {
            return None;
        }
        data.insert(&edited.key, &edited.was);
    }
    let patch = json!({"data": data}).to_string();
    // A command is shown on one line, and that must not alter the value.
    (patch == text::line(&patch)).then_some(patch)
}
