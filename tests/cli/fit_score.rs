//! The script that fits the score's weights, on synthetic histories.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value as Json, json};

use crate::support::Shell;

const FIT: &str = "python3 -B $ROOT/benches/fit_score.py";

/// Forty new images that are kept. After every tenth comes a new flag, which is undone.
fn history() -> Vec<Json> {
    let mut states = Vec::new();
    for tag in 0..40 {
        states.push((tag, vec![]));
        if tag % 10 == 9 {
            states.extend([(tag, vec![format!("--flag-{tag}")]), (tag, vec![])]);
        }
    }
    let mut time: Timestamp = "2026-01-05T00:00:00Z".parse().unwrap();
    let step = |(tag, args): (u32, Vec<String>)| {
        time += SignedDuration::from_hours(24);
        let container = json!({"name": "app", "image": format!("shop:{tag}"), "args": args});
        let spec = json!({"template": {"spec": {"containers": [container]}}});
        json!({"time": time, "apply": [{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "shop"}, "spec": spec}]})
    };
    states.into_iter().map(step).collect()
}

fn shell_with(steps: &[Json]) -> Shell {
    let shell = Shell::new();
    let lines: Vec<_> = steps.iter().map(Json::to_string).collect();
    for name in ["a.jsonl", "b.jsonl"] {
        shell.write(name, lines.join("\n"));
    }
    shell
}

#[test]
fn it_learns_from_the_undos_that_the_replay_sees() {
    let fitted = shell_with(&history())
        .ok(&format!("{FIT} a.jsonl b.jsonl"))
        .says("Each file scored by weights fitted to the others")
        .says("| 8 | 100.0% (100.0% to 100.0%) | 1.000 (1.000 to 1.000) |");
    let weight = |name: &str| -> f64 {
        let (_, rest) = fitted.out.split_once(&format!("{name}: ")).unwrap();
        rest.split(',').next().unwrap().parse().unwrap()
    };
    assert!(weight("command") > 1.0 && weight("production").abs() < 0.01);

    let without_numbers = |text: &str| text.replace(|c| "-0123456789".contains(c), "");
    let built_in = include_str!("../../src/judge/weights.rs");
    assert_eq!(without_numbers(&fitted.out), without_numbers(built_in));
}

#[test]
fn a_label_overrules_the_replay() {
    let mut steps = history();
    for (at, step) in steps.iter_mut().enumerate() {
        step["label"] = match at {
            3 => "Reverted",
            4..=12 => "kept",
            _ => "unsure",
        }
        .into();
    }
    shell_with(&steps)
        .ok(&format!("{FIT} a.jsonl"))
        .says("| a | 10 | 1 |")
        .says("Only 1 went badly");
}

#[test]
fn a_file_that_teaches_nothing_is_named() {
    let shell = shell_with(&history()[..5]);
    shell.write("notes.txt", "not a step");
    for (file, problem) in [
        ("a.jsonl", "a.jsonl needs a change that went badly"),
        ("notes.txt", "notes.txt:1: line 1 is not JSON"),
        ("missing.jsonl", "could not open missing.jsonl"),
    ] {
        shell
            .run(&format!("{FIT} {file}"))
            .exits(1)
            .says(problem)
            .never_says("Traceback");
    }
}
