//! Records that earlier releases wrote keep their holds, their good states and their override tokens.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use crate::support::{
    Shell,
    released::{Answer, Case, NOW, RELEASES, cases, fixture, items, manifests},
};

const RAN_WELL: &str = "this returns to a state that ran well here";

/// With no objects from before, every setting counts as added. In the other stories one of those may be the fix.
const HELD_AS_NEW: [&str; 15] = [
    "args",
    "beside-secret",
    "beyond-config",
    "beyond-template",
    "checksum",
    "command",
    "env-from",
    "failed-fix",
    "ini",
    "memory",
    "properties",
    "two-settings",
    "variable",
    "volume-defaults",
    "yaml-key",
];

/// Where a failure blames only a secret, the way back cannot be told from a repeat, and is warned of.
const SECRET_FAILURES: [(&str, &str); 2] = [
    ("e777632", "hidden-by-first"),
    ("28b1b42", "hidden-by-second"),
];

/// The case's manifest, with the override that its denial offered.
fn with_override(case: &Case) -> Json {
    let mut object = case.manifest();
    if let Answer::Denied { token, .. } = &case.answer {
        let annotations = json!({"precedent.dev/override": format!("{token}: it is needed")});
        object["metadata"]["annotations"] = annotations;
    }
    object
}

fn stories(release: &str) -> Vec<String> {
    let mut stories: Vec<_> = cases(release).into_iter().map(|case| case.story).collect();
    stories.dedup();
    stories
}

/// The stories whose names begin so were never put back.
fn last_state(story: &str) -> &str {
    if story.starts_with("failing-") {
        "bad"
    } else {
        "good"
    }
}

/// Checks many stories in one run, which is possible because they share no objects.
fn check(release: &str, new: &[Json], old: &[Json]) -> Json {
    let shell = Shell::new();
    let list = |items| json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string();
    shell.write("records.json", fixture(&format!("{release}/records.json")));
    shell.write("new.json", list(new));
    shell.write("old.json", list(old));
    let old_option = if old.is_empty() { "" } else { "--old old.json" };
    let command = "precedent check -f new.json --history records.json -o json";
    shell
        .run(&format!("{command} --now {NOW} {old_option}"))
        .json()
}

fn judged<'a>(report: &'a Json, kind: &str, story: &str) -> &'a Json {
    let objects = report["objects"].as_array().unwrap();
    let is_wanted = |object: &&Json| object["kind"] == kind && object["name"] == story;
    objects.iter().find(is_wanted).unwrap()
}

/// Asks of `check` all that the release's gate was asked, and lists where the two disagree.
fn disagreements(release: &str, old: &[Json]) -> Vec<String> {
    let mut batches = BTreeMap::<_, Vec<Case>>::new();
    for case in cases(release) {
        let key = (case.state.clone(), case.kind.clone());
        batches.entry(key).or_default().push(case);
    }
    let mut found = Vec::new();
    for batch in batches.values() {
        let new: Vec<_> = batch.iter().map(with_override).collect();
        let report = check(release, &new, old);
        for case in batch {
            let object = judged(&report, &case.kind, &case.story);
            if !agrees(case, object) {
                found.push(format!("{release}: {case:?}, but {}", outline(object)));
            }
        }
    }
    found
}

fn agrees(case: &Case, object: &Json) -> bool {
    let says = |verdict, reason: &str| {
        object["verdict"] == verdict && object["summary"].as_str().unwrap().contains(reason)
    };
    match &case.answer {
        Answer::Denied { .. } if case.may_be_fixed() => says("Canary", "which may be the fix"),
        Answer::Denied { reason, .. } => says("Hold", reason) && object["overridden"] == true,
        Answer::Warned { reason } => says("Canary", reason),
        Answer::Admitted if ["good", "earlier"].contains(&case.state.as_str()) => {
            says("Proceed", RAN_WELL)
        }
        Answer::Admitted => object["verdict"] != "Hold",
    }
}

fn outline(object: &Json) -> String {
    let [verdict, summary, overridden] =
        ["verdict", "summary", "overridden"].map(|field| &object[field]);
    format!("{verdict}: {summary}, overridden: {overridden}")
}

#[track_caller]
fn assert_none(problems: &[String]) {
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn the_answers_stand_with_all_that_the_cluster_had() {
    for release in RELEASES {
        let old = [
            items(release, "live.json"),
            items(release, "revisions.json"),
        ]
        .concat();
        assert_none(&disagreements(release, &old));
    }
}

#[test]
fn the_answers_stand_with_no_replica_sets_or_copies() {
    for release in RELEASES {
        assert_none(&disagreements(release, &items(release, "live.json")));
    }
}

#[test]
fn the_answers_stand_with_only_the_manifests_that_were_applied() {
    for release in RELEASES {
        let stories = stories(release);
        let applied = stories
            .iter()
            .flat_map(|story| manifests(story, last_state(story)));
        assert_none(&disagreements(release, &applied.collect::<Vec<_>>()));
    }
}

/// The objects of the same state of every story.
fn all_in_state(release: &str, state: &str) -> Vec<Json> {
    let stories = stories(release);
    stories
        .iter()
        .flat_map(|story| manifests(story, state))
        .collect()
}

#[track_caller]
fn assert_is_good(release: &str, story: &str, object: &Json) {
    // The first release misread two of this story's files, and recorded nothing of the lines in which they differ.
    if (release, story) == ("e777632", "almost-ini") {
        assert_eq!(object["verdict"], "Unknown");
        return;
    }
    assert_eq!(object["verdict"], "Proceed", "{release}: {story}");
    // The first release's digest covers a default that the API server gave the volume, and that no manifest has.
    if (release, story) != ("e777632", "volume-defaults") {
        assert_eq!(object["summary"], RAN_WELL, "{release}: {story}");
    }
}

#[test]
fn the_way_back_from_each_failure_is_a_good_state() {
    for release in RELEASES {
        let [good, bad] = ["good", "bad"].map(|state| all_in_state(release, state));
        let report = check(release, &good, &bad);
        for changed in good.iter().filter(|object| !bad.contains(object)) {
            let story = changed["metadata"]["name"].as_str().unwrap();
            let object = judged(&report, changed["kind"].as_str().unwrap(), story);
            if SECRET_FAILURES.contains(&(release, story)) {
                assert_ne!(object["verdict"], "Hold", "{release}: {story}");
            } else {
                assert_is_good(release, story, object);
            }
        }
    }
}

#[test]
fn a_good_state_is_known_with_no_objects_from_before() {
    for release in RELEASES {
        let report = check(release, &all_in_state(release, "good"), &[]);
        for story in stories(release) {
            assert_is_good(release, &story, judged(&report, "Deployment", &story));
        }
    }
}

#[test]
fn a_repeat_is_held_and_its_token_accepted_with_no_objects_from_before() {
    for release in RELEASES {
        let mut repeats = cases(release);
        repeats.retain(|case| {
            case.state == "bad"
                && matches!(case.answer, Answer::Denied { .. })
                && HELD_AS_NEW.contains(&case.story.as_str())
        });
        assert_eq!(repeats.len(), HELD_AS_NEW.len());
        let mut new = all_in_state(release, "bad");
        for object in &mut new {
            if let Some(case) = repeats.iter().find(|case| case.is_about(object)) {
                *object = with_override(case);
            }
        }
        let report = check(release, &new, &[]);
        for case in &repeats {
            let object = judged(&report, &case.kind, &case.story);
            assert!(
                agrees(case, object),
                "{release}: {case:?}, but {}",
                outline(object)
            );
        }
    }
}

#[test]
fn every_field_of_a_record_is_read_and_written_back() {
    for release in RELEASES {
        let shell = Shell::new();
        shell.write("records.json", fixture(&format!("{release}/records.json")));
        let exported = shell
            .ok("precedent export -A --logs --history records.json -o json")
            .json();
        let exported = exported["items"].as_array().unwrap();
        for stored in items(release, "records.json") {
            let name = &stored["metadata"]["name"];
            let record = exported
                .iter()
                .find(|record| record["metadata"]["name"] == *name)
                .unwrap();
            assert_eq!(record["spec"], stored["spec"], "{release}: {name}");
            assert_eq!(record["status"], stored["status"], "{release}: {name}");
        }
    }
}
