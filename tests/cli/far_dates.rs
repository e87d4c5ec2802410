//! Records dated at the ends of the calendar.

use serde_json::json;

use crate::example;

#[test]
fn every_command_and_page_takes_a_record_from_the_first_or_the_last_year() {
    let (first, last) = ("-009999-01-02T01:59:59Z", "9999-12-30T22:00:00Z");
    let record = |(name, changed_at, at): (&str, &str, &str)| {
        let spec = json!({
            "targetRef": {"kind": "Deployment", "name": "payments"},
            "changedAt": changed_at,
            "changes": [{"setting": "env.GATEWAY_RETRY_TIMEOUT_MS", "from": "30000", "to": "8000"}],
            "outcome": {"result": "Failed", "symptom": "CrashLoop", "at": at, "undoneAt": at, "failedAfter": "876000h"},
            "rollback": {"phase": "Done", "at": at, "holdsUntil": at},
        });
        json!({"kind": "DeploymentExperience", "metadata": {"name": name, "namespace": "prod"}, "spec": spec})
    };
    let shell = example("timeout");
    shell.write(
        "far.json",
        json!([("early", first, last), ("late", last, first)].map(record)).to_string(),
    );

    for now in ["2026-04-01", first, last] {
        let options = format!("--history far.json --now={now} -n prod");
        shell
            .run(&format!(
                "precedent check -f new.yaml --old old.yaml {options}"
            ))
            .says("Hold");
        for (command, expected) in [
            ("history deploy/payments", "early"),
            ("explain early", "-9999"),
            ("explain late", "9999"),
            ("incident deploy/payments", "Suspects"),
            ("ask payments failed", "late"),
            ("postmortem early", "-9999"),
            ("postmortem late", "9999"),
            ("report -o json", "since"),
            ("export -o csv", "late"),
        ] {
            shell
                .ok(&format!("precedent {command} {options}"))
                .says(expected);
        }
        let ui = shell.ui(&options);
        for page in [
            "",
            "workloads/prod/Deployment/payments",
            "experiences/prod/early",
            "experiences/prod/late",
        ] {
            shell
                .ok(&format!("curl -sf {}/{page}", ui.url))
                .says("payments");
        }
    }
}
