//! The GitHub Action's step, against a mock of GitHub's API.

use serde_json::json;

use crate::{
    example,
    support::{Ran, Shell, server::Mock},
};

fn step(shell: &Shell, github: &Mock) -> Ran {
    shell.write(
        "event.json",
        json!({"pull_request": {"number": 7}}).to_string(),
    );
    shell.run(&format!(
        "INPUT_MANIFESTS=new.yaml INPUT_OLD=old.yaml INPUT_HISTORY=history.yaml INPUT_TOKEN=test-token GITHUB_API_URL={} \
         GITHUB_REPOSITORY=example/shop GITHUB_EVENT_PATH=event.json GITHUB_STEP_SUMMARY=summary GITHUB_OUTPUT=output $ROOT/action/run",
        github.url
    ))
}

#[test]
fn it_fails_on_a_hold_and_keeps_one_comment_up_to_date() {
    let github = Mock::start(|calls| {
        let posted = calls
            .iter()
            .filter(|call| call.method == "POST")
            .map(|call| json!({"id": 42, "body": serde_json::from_str::<serde_json::Value>(&call.body).unwrap()["body"]}));
        (
            200,
            json!(
                [json!({"id": 1, "body": "Looks good"})]
                    .into_iter()
                    .chain(posted)
                    .collect::<Vec<_>>()
            )
            .to_string(),
        )
    });
    let shell = example("schema");
    step(&shell, &github).exits(1).says("::error file=new.yaml");
    shell
        .ok("cat summary output")
        .says("### Precedent: Hold")
        .says("verdict=Hold");
    shell.ok("cp other-field.yaml new.yaml");
    step(&shell, &github).exits(0);

    let writes: Vec<_> = github
        .calls()
        .into_iter()
        .filter(|call| call.method != "GET")
        .collect();
    let requests: Vec<_> = writes
        .iter()
        .map(|call| format!("{} {} {}", call.method, call.path, call.authorization))
        .collect();
    assert_eq!(
        requests,
        [
            "POST /repos/example/shop/issues/7/comments Bearer test-token",
            "PATCH /repos/example/shop/issues/comments/42 Bearer test-token"
        ]
    );
    assert!(writes[1].body.contains("Precedent: Unknown"));
}

#[test]
fn a_token_that_cannot_comment_changes_no_verdict() {
    let (shell, github) = (example("schema"), Mock::start(|_| (403, "{}".into())));
    step(&shell, &github).exits(1).says("Could not comment");
    shell.ok("rm history.yaml");
    step(&shell, &github)
        .exits(2)
        .says("could not read the history");
}
