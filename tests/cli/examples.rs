//! The commands in `examples/README.md`, run as they are printed.

use crate::support::{ROOT, Ran, Shell};

fn printed(part: &str) -> Ran {
    let readme = std::fs::read_to_string(format!("{ROOT}/examples/README.md")).unwrap();
    let command = readme
        .lines()
        .find(|line| line.starts_with("precedent ") && line.contains(part))
        .unwrap();
    Shell::new().run(&format!("cd $ROOT; {command}"))
}

#[test]
fn a_timeout_that_failed_twice_is_held_with_both_incidents_and_all_three_fixes() {
    let answer = printed("timeout/new.yaml")
        .exits(1)
        .says("Verdict: Hold (score 9")
        .says("payments-7c1d9e02")
        .says("payments-2f6b41aa");
    answer
        .says("from 3 to 5 did not work")
        .says("helped for 9 days")
        .says("idempotency key worked");
    let compared = printed("--compare").out;
    let without = |label: &str| {
        compared
            .lines()
            .find(|line| line.starts_with(label))
            .unwrap()
            .rsplit("   ")
            .next()
            .unwrap()
            .trim()
            .to_owned()
    };
    assert!(
        without("deploy/payments").starts_with("Unknown")
            && without("cites") == "nothing"
            && without("advice").contains("one canary replica"),
        "{compared}"
    );
}

#[test]
fn a_removed_field_names_its_consumer_and_a_migration_path() {
    printed("schema/new.yaml")
        .exits(1)
        .says("potentially breaking: E-Learning App (#learning)")
        .says("beside its replacement");
    printed("schema/other-field.yaml")
        .exits(0)
        .says("no known impact")
        .never_says("E-Learning");
}

#[test]
fn a_described_migration_is_a_canary_with_evidence_apart_from_inference() {
    let answer = printed("--describe")
        .exits(0)
        .says("Verdict: Canary")
        .says("Stage the rollout")
        .says("in stages, off peak")
        .out;
    let (evidence, inferred) = answer.split_once("  inferred ").unwrap();
    assert!(
        evidence.contains("was rolled back here")
            && evidence.contains("ran well here")
            && inferred.contains("reads like"),
        "{answer}"
    );
}

#[test]
fn a_database_upgrade_is_held_until_it_has_its_driver() {
    printed("old-driver.yaml")
        .exits(1)
        .says("ledger-c81e55f0")
        .says("ledger-0d97b3c4")
        .says("Upgrade the driver to 42.7");
    printed("new-driver.yaml")
        .exits(0)
        .says("Verdict: Proceed")
        .says("the fix that worked");
}

#[test]
fn a_replay_ends_with_a_summary() {
    assert!(
        printed("replay")
            .exits(0)
            .out
            .ends_with("Summary: of 11 steps, the gate would have held 2 and warned about 1.\n")
    );
}
