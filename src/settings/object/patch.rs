//! The merge patch that takes an edit back.

use serde_json::{Value as Json, json};

use crate::{
    json::{fields, merge_patch},
    model::{Path, path},
    redact::REDACTED,
    settings::tree,
};

const LONGEST_PATCH: usize = 2048;

/// Turns `now` back into exactly what it `was`, if the patch for that is short and has no secret in it.
pub fn undo_patch(was: &Json, now: &Json) -> Option<String> {
    let mut patch = merge_patch(now, was);
    // A null here would also take away all the metadata that is no setting.
    if patch.get("metadata").is_some_and(Json::is_null) {
        let none = json!({"annotations": {}});
        let annotations = merge_patch(now.get("metadata")?, &none);
        patch.insert("metadata".into(), annotations.into());
    }
    let patch = Json::Object(patch);
    let text = Some(patch.to_string()).filter(|text| text.len() <= LONGEST_PATCH)?;
    let written = written_by(&patch);
    // A key beside a value may be all that shows it to be a secret, so the patch is not screened by itself.
    let has_secret = |content: &Json| {
        tree::of_object(content, tree::Order::Ignored).is_none_or(|settings| {
            settings.iter().any(|(key, entry)| {
                let is_written = || written.iter().any(|field| key.setting.is_within(field));
                // A name that is masked or cut short no longer shows where it lies.
                let is_unplaced = || key.setting.as_str().contains('…');
                key.setting.as_str().contains(REDACTED)
                    || (entry.is_secret() && (is_written() || is_unplaced()))
            })
        })
    };
    (!has_secret(was) && !has_secret(now)).then_some(text)
}

/// The fields that a merge patch replaces whole.
pub fn written_by(patch: &Json) -> Vec<Path> {
    let mut written = Vec::new();
    let mut unread = vec![(String::new(), patch)];
    while let Some((parent, value)) = unread.pop() {
        if fields(value).next().is_none() {
            written.push(parent.as_str().into());
        }
        for (key, value) in fields(value) {
            let mut field = parent.clone();
            path::push_key(&mut field, key);
            unread.push((field, value));
        }
    }
    written
}
