//! Given the records and the live objects that an earlier release left, the gate answers as that release's did.

#[path = "../../../tests/support/released.rs"]
mod fixtures;

use fixtures::{Answer, Case, NOW, RELEASES, cases, items};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value as Json;

use super::{Harness, Review};

/// The gate reads the real clock, so every time moves with it and the evidence never ages.
fn move_times(value: &mut Json, by: SignedDuration) {
    match value {
        Json::Object(fields) => {
            for (name, field) in fields {
                // A time in a pod template or in a record's changes is a setting.
                if name != "template" && name != "changes" {
                    move_times(field, by);
                }
            }
        }
        Json::Array(items) => {
            for item in items {
                move_times(item, by);
            }
        }
        Json::String(text) => {
            if let Ok(time) = text.parse::<Timestamp>() {
                *text = (time + by).to_string();
            }
        }
        _ => {}
    }
}

fn cluster_objects(release: &str) -> Vec<Json> {
    let elapsed = Timestamp::now().duration_since(NOW.parse().unwrap());
    let files = ["records.json", "live.json", "revisions.json"];
    let mut objects = files.map(|file| items(release, file)).concat();
    for object in &mut objects {
        move_times(object, elapsed);
    }
    objects
}

/// A dry run of applying the case's manifest over the live object.
fn review_of(case: &Case, objects: &[Json]) -> Review {
    let live = objects.iter().find(|object| case.is_about(object)).unwrap();
    let (manifest, mut applied) = (case.manifest(), live.clone());
    if case.kind == "ConfigMap" {
        applied["data"] = manifest["data"].clone();
    } else {
        applied["spec"]["template"] = manifest["spec"]["template"].clone();
    }
    // The API server fills this in, and the first release took it for a setting.
    let claim = "/spec/template/spec/volumes/0/ephemeral/volumeClaimTemplate/spec";
    if let Some(claim) = applied.pointer_mut(claim) {
        claim["volumeMode"] = "Filesystem".into();
    }
    Review::update(live.clone(), applied).dry_run()
}

async fn assert_same_answer(gate: &Harness, case: &Case, review: Review) {
    let reply = gate.review(&review).await;
    match &case.answer {
        Answer::Denied { .. } if case.may_be_fixed() => reply.is_warned("which may be the fix"),
        Answer::Denied { reason, token } => {
            reply.is_denied(&format!("held: {reason}"));
            let review = review.overriding("object", &format!("{token}: it is needed"));
            gate.review(&review).await.is_warned("hold overridden");
        }
        Answer::Warned { reason } => reply.is_warned(reason),
        // The first release said nothing of a failure that blames only a secret, and a later one may warn of it.
        Answer::Admitted if case.story == "hidden-by-first" => assert_eq!(reply.0["allowed"], true),
        Answer::Admitted => reply.is_admitted(),
    }
}

#[tokio::test]
async fn holds_tokens_and_good_states_outlive_an_upgrade() {
    for release in RELEASES {
        let objects = cluster_objects(release);
        let gate = Harness::start(objects.clone()).await;
        for case in cases(release) {
            // This names the case in the output of a failure.
            println!("{release}: {case:?}");
            assert_same_answer(&gate, &case, review_of(&case, &objects)).await;
        }
    }
}
