//! A team's week, with Helm and Kustomize, and a developer who has only `edit` in production.

use serde_json::{Value as Json, json};

use crate::{
    installed,
    support::{
        Ran,
        cluster::{Space, name_of, named, timeout, with},
    },
};

const LESSON: &str = "Keep the timeout at 25 s or more.";

fn payments(space: &Space, tag: u32, ms: u32) -> [Json; 1] {
    [with(
        timeout(space.app(), ms),
        "image",
        json!(format!("localhost/app:{tag}")),
    )]
}

/// Writes the overlay of `cart`, whose timeout is in a generated ConfigMap. `metadata` goes on the Deployment.
fn overlay(space: &Space, ms: u32, metadata: &Json) {
    let mut cart = named(space.reader(), "cart");
    cart["metadata"]
        .as_object_mut()
        .unwrap()
        .extend(metadata.as_object().unwrap().clone());
    let generator = json!({"name": "settings", "literals": [format!("GATEWAY_TIMEOUT_MS={ms}")]});
    let prefix = space.name.trim_start_matches("week-").to_owned() + "-";
    space.write("overlay/cart.json", cart.to_string());
    space.write(
        "overlay/kustomization.yaml",
        json!({"namePrefix": prefix, "resources": ["cart.json"], "configMapGenerator": [generator]}).to_string(),
    );
}

fn sync(space: &Space, ms: u32, metadata: &Json) -> Ran {
    overlay(space, ms, metadata);
    space.run("kubectl apply -k overlay")
}

/// The workload's newest record, once it has this result.
fn outcome(space: &Space, name: &str, count: usize, result: &str) -> Json {
    let own = format!(
        "[.items[] | select(.spec.targetRef.name == \"{name}\" and .spec.outcome.result != \"Held\")]"
    );
    let newest = format!(
        "{own} | select(length == {count}) | max_by(.spec.changedAt) | select(.spec.outcome.result == \"{result}\")"
    );
    space
        .until(&format!("kubectl get dexp -o json | jq -e '{newest}'"))
        .json()
}

fn setting_up(staging: &Space, prod: &Space, service: &Json) {
    for space in [staging, prod] {
        space.helm("shop", &payments(space, 1, 30_000)).is_silent();
        sync(space, 30_000, &json!({})).is_silent();
        space.expect("Succeeded Succeeded");
    }
    let mend = |problem: &str| {
        let found = format!("precedent doctor | grep -A1 '{problem}' | grep -o 'kubectl .*'");
        prod.until(&found).out
    };
    prod.ok("kubectl label namespace week-prod precedent.dev/environment=prod-eu");
    prod.ok(&mend("week-prod has the environment prod-eu"));
    prod.ok(&mend(
        "a failure of week-staging/payments cannot hold week-prod/payments",
    ));
    assert!(
        mend("week-prod/prod-cart and week-staging/staging-cart look like one")
            .contains("precedent.dev/service=cart")
    );
    for space in [staging, prod] {
        sync(space, 30_000, service).is_silent();
    }
    prod.until("precedent doctor")
        .says("week-prod: enforce mode, environment production, tenant week")
        .says("week-prod/prod-cart with week-staging/staging-cart");
}

fn a_release_fails_in_staging(staging: &Space, developer: &Space) {
    staging
        .helm("shop", &payments(staging, 2, 8000))
        .is_silent();
    let failure = outcome(staging, "payments", 2, "Failed");
    staging
        .ok("precedent incident")
        .says("Failing now")
        .says("incident deploy/payments");
    staging
        .run("precedent incident deploy/paymnets")
        .exits(2)
        .says("did you mean deploy/payments?");
    let incident = staging
        .ok("precedent incident deploy/payments -o json")
        .json();
    assert_eq!(
        (
            &incident["similar"],
            incident["suspects"][0]["record"]["name"].as_str().unwrap()
        ),
        (&json!([]), name_of(&failure))
    );
    assert!(
        incident["nextStep"]
            .as_str()
            .unwrap()
            .ends_with("precedent -n week-staging rollback deploy/payments")
    );
    staging.run("helm rollback shop").is_silent();
    outcome(staging, "payments", 3, "Succeeded");
    staging
        .ok(&format!(
            "precedent outcome deploy/payments --blame GATEWAY_TIMEOUT_MS --lesson '{LESSON}'"
        ))
        .says("env.GATEWAY_TIMEOUT_MS at 8000 or less is now held");

    developer.write("release.json", payments(developer, 3, 8000)[0].to_string());
    developer.until_held("kubectl set env deploy/payments GATEWAY_TIMEOUT_MS=8000");
    let report = developer
        .run("precedent check -f release.json -o json")
        .exits(1)
        .json();
    assert_eq!(
        (&report["verdict"], &report["partial"]),
        (&json!("Hold"), &json!(false))
    );
    let denial = developer
        .helm("shop", &payments(developer, 3, 8000))
        .is_held(LESSON)
        .err;
    assert!(
        denial.find("next ") < denial.find("explain deploy/payments")
            && denial.find("explain") < denial.find("anyway")
    );
    developer
        .run("precedent outcome deploy/payments --lesson Careful")
        .exits(2)
        .says("precedent-edit");
}

fn a_hold_is_overridden_in_git(staging: &Space, prod: &Space, service: &Json) {
    sync(staging, 9000, service).is_silent();
    outcome(staging, "staging-cart", 2, "Failed");
    sync(staging, 30_000, service).is_silent();
    outcome(staging, "staging-cart", 3, "Succeeded");

    let check = "kubectl kustomize overlay | precedent check -f -";
    overlay(prod, 9000, service);
    let token =
        prod.run(&format!("{check} -o json")).exits(1).json()["objects"][0]["overrideToken"].take();
    let because = |reason: &str| {
        let annotations =
            json!({"precedent.dev/override": format!("{}: {reason}", token.as_str().unwrap())});
        json!({"labels": service["labels"], "annotations": annotations})
    };
    sync(prod, 9000, &because("YOUR REASON")).is_held("put your own reason");
    overlay(prod, 9000, &because("the gateway is faster here"));
    assert_eq!(
        prod.ok(check)
            .out
            .matches("30000 -> 9000 crash-looped")
            .count(),
        1
    );
    prod.run("kubectl apply -k overlay")
        .warns("hold overridden");
    outcome(prod, "prod-cart", 2, "Failed");
    sync(prod, 30_000, service).is_silent();
    outcome(prod, "prod-cart", 3, "Succeeded");
}

#[test]
fn each_moment_has_its_next_step_and_the_report_counts_what_was_done() {
    installed();
    let [staging, prod] = ["week-staging", "week-prod"]
        .map(|name| Space::existing(name).create(&json!({"precedent.dev/tenant": "week"})));
    let service = json!({"labels": {"precedent.dev/service": "cart"}});
    setting_up(&staging, &prod, &service);
    let developer = prod.as_user_with("edit");
    a_release_fails_in_staging(&staging, &developer);
    a_hold_is_overridden_in_git(&staging, &prod, &service);

    prod.ok("kubectl delete namespace week-staging");
    prod.until_held("kubectl set env deploy/payments GATEWAY_TIMEOUT_MS=8000");
    prod.ok("kubectl label namespace week-prod precedent.dev/mode=warn");
    prod.until("kubectl set env deploy/payments GATEWAY_TIMEOUT_MS=8000")
        .warns("failed in the deleted namespace week-staging")
        .says(LESSON);
    outcome(&prod, "payments", 2, "Failed");

    let report = developer.ok("precedent report -o json").json();
    let listed = [
        "holds",
        "wouldHaveHeld",
        "overrides",
        "failuresWithoutLesson",
        "incomplete",
    ]
    .map(|list| report[list].as_array().unwrap().len());
    assert_eq!(listed, [2, 1, 1, 2, 0], "{report:#}");
    assert_eq!(report["results"], json!({"Succeeded": 3, "Failed": 2}));
    assert_eq!(
        [
            &report["changes"],
            &report["rollbacks"],
            &report["recovered"]
        ],
        [5, 1, 1]
    );
    let overridden = &report["overrides"][0];
    assert_eq!(
        [&overridden["by"], &overridden["reason"]],
        ["admin", "the gateway is faster here"]
    );
    println!(
        "{}",
        developer
            .ok("precedent report")
            .says("5 changes applied")
            .out
    );
}
