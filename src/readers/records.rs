//! Readers of histories and of stored records.

use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::{
    edited, list_pointers, parts,
    samples::{config_map, deployment},
};
use crate::{
    api::{Kind, Target, Verdict},
    commands::{ask, export, incident, postmortem, report::Review, standing, trail},
    gate::message,
    history::{Retention, World, prose::Corpus},
    import::spreadsheet,
    recorder::replay::{Replay, Step},
};

const NOW: &str = "2026-01-09T00:00:00Z";

/// A timeout is lowered, fails, is put back, and is lowered again.
fn steps() -> Json {
    let namespace = json!({"kind": "Namespace", "metadata": {"name": "prod", "labels": {"precedent.dev/mode": "enforce"}}});
    let settings = config_map(&json!({"MODE": "fast", "app.yaml": "pool: 5"}));
    let service = json!({
        "kind": "Service",
        "metadata": {"name": "payments"},
        "spec": {"selector": {"app": "payments"}, "ports": [{"port": 80, "targetPort": "http"}]},
    });
    json!([
        {"time": "2026-01-05T00:00:00Z", "apply": [namespace, settings, service, deployment("30s")], "outcome": "Succeeded",
         "usage": {"memory": "300Mi", "startup": "5s"}},
        {"time": "2026-01-06T00:00:00Z", "apply": [deployment("8s")], "outcome": "Failed", "symptom": "CrashLoop",
         "description": "Fail sooner"},
        {"time": "2026-01-07T00:00:00Z", "apply": [deployment("30s")], "delete": [{"kind": "Service", "name": "payments"}]},
    ])
}

fn play(replay: &mut Replay, steps: &Json) {
    for step in crate::json::items(steps) {
        let Ok(step) = serde_json::from_value::<Step>(step.clone()) else {
            continue;
        };
        for assessment in replay.play(step).assessments {
            assert!(assessment.score <= 100);
            assert!(
                message::warnings(&assessment, "")
                    .iter()
                    .all(|warning| !warning.contains('\n'))
            );
            assert!(
                assessment.verdict != Verdict::Hold
                    || !message::denial(&assessment, &[], message::OverrideForm::Command, None)
                        .is_empty()
            );
        }
    }
}

fn replay_of(steps: &Json) -> Replay {
    let mut replay = Replay::new(World::default(), "prod".into());
    play(&mut replay, steps);
    replay
}

pub fn world() -> World {
    replay_of(&steps()).world
}

/// A failure with every field that has a time or a person's words in it.
fn record() -> Json {
    let (at, change) = (
        "2026-01-08T00:00:00Z",
        json!({"setting": "env.TIMEOUT", "container": "app", "from": "30s", "to": "9s"}),
    );
    let spec = json!({
        "targetRef": {"kind": "Deployment", "name": "payments"},
        "changedAt": at,
        "source": "Observed",
        "changes": [change, {"setting": "config.app.yaml:pool", "configMap": "settings", "from": "5", "to": "1"}],
        "summary": "A shorter timeout",
        "images": ["registry.example/payments:2.5.0"],
        "outcome": {
            "result": "Failed", "symptom": "CrashLoop", "detail": "It exited", "logs": ["FATAL"], "memoryLimit": "1Gi",
            "at": at, "failedAfter": "40s", "undoneAt": at, "soakedAt": at,
        },
        "rollout": {"trigger": "Created", "revision": 2, "after": {"settings": "ccb48e17fec2152e"}},
        "rootCause": "Retries overlapped",
        "lesson": "Keep TIMEOUT above 25 s",
        "fixes": [{"action": "Restart", "effect": "Temporary", "lasted": "9h"}],
        "blame": {"settings": [{"setting": "env.TIMEOUT", "container": "app"}]},
        "cleared": {"at": at, "reason": "The gateway is faster"},
        "usage": [{"container": "app", "memory": "300Mi", "startup": "5s"}],
        "assessment": {"verdict": "Canary", "score": 50, "records": ["prod/told"]},
        "rollback": {"phase": "Done", "at": at, "holdsUntil": at},
    });
    json!({"kind": "DeploymentExperience", "metadata": {"name": "told", "namespace": "prod"}, "spec": spec})
}

/// The usual history, then this record, and then a repeat of the failure.
fn history_with(record: &Json) -> Json {
    let mut steps = steps();
    steps.as_array_mut().unwrap().extend([
        json!({"time": NOW, "apply": [record]}),
        json!({"time": NOW, "apply": [deployment("8s")], "outcome": "Succeeded"}),
    ]);
    steps
}

/// All that pruning and the commands do with records.
fn look_back(mut replay: Replay, now: Timestamp) {
    replay.settle(now);
    let World { history, inventory } = &replay.world;
    let target = Target::new(Kind::Deployment, "prod", "payments");
    let surplus = history.surplus(
        Retention {
            per_workload: 1,
            per_cluster: 1,
        },
        now,
        |_| false,
    );
    assert!(surplus.records.len() <= history.len());
    for record in history.records() {
        assert!(!postmortem::draft(history, record).is_empty());
        assert!(!ask::story(record).is_empty());
        standing::of(record, now);
        trail::of(history, record);
    }
    standing::today(history, inventory, &target, now);
    incident::investigate(
        crate::neighbours::Neighbours { inventory, history },
        &Corpus::of(history.records()),
        &target,
        incident::Clues {
            text: "retries",
            ..Default::default()
        },
        now,
    );
    Review::of(history, |_| true, Timestamp::MIN, Timestamp::MAX).sections();
    assert!(export::manifests(&replay.world, None, true).len() >= history.len());
    spreadsheet::write(history.records().map(AsRef::as_ref), now, std::io::sink()).unwrap();
}

pub fn replay(edits: &str) {
    look_back(replay_of(&edited(steps(), edits)), NOW.parse().unwrap());
}

pub fn records(edits: &str) {
    look_back(
        replay_of(&history_with(&edited(record(), edits))),
        NOW.parse().unwrap(),
    );
}

/// Each byte leaves one time in the history as it is, or moves it to an end of the calendar. The first is the clock's.
pub fn times(choices: &str) {
    let mut history = json!([NOW, history_with(&record())]);
    let mut pointers = Vec::new();
    list_pointers(&history, "", &mut pointers);
    let is_time = |value: &Json| {
        value
            .as_str()
            .is_some_and(|text| text.parse::<Timestamp>().is_ok())
    };
    pointers.retain(|pointer| history.pointer(pointer).is_some_and(is_time));
    for (pointer, choice) in pointers.iter().zip(choices.bytes()) {
        if let Some(time) = [Timestamp::MIN, Timestamp::MAX].get(usize::from(choice % 3)) {
            *history.pointer_mut(pointer).unwrap() = json!(time);
        }
    }
    let replay = replay_of(&history[1]);
    assert!(replay.world.history.by_id("prod/told").is_some());
    look_back(replay, serde_json::from_value(history[0].take()).unwrap());
}

pub fn search(text: &str) {
    let [lesson, question] = parts(text);
    let mut record = record();
    (record["spec"]["lesson"], record["spec"]["document"]) = (lesson.into(), text.into());
    let replay = replay_of(&json!([{"time": NOW, "apply": [record]}]));
    let corpus = Corpus::of(replay.world.history.records());
    assert!(
        corpus
            .search(question, |_| true)
            .iter()
            .all(|hit| hit.score.is_finite() && hit.shared > 0)
    );
    let memory = ask::Memory {
        history: &replay.world.history,
        corpus: &corpus,
        recalled: &[],
        stopped: &[],
        home: None,
        user: None,
        now: NOW.parse().unwrap(),
    };
    match ask::ask(&memory, question) {
        Ok(answer) => assert!(!answer.answer.is_empty() && answer.total >= answer.records.len()),
        Err(refusal) => assert!(!refusal.to_string().is_empty()),
    }
}
