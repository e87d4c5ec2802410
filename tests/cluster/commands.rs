//! The commands, against the cluster.

use serde_json::json;

use crate::{
    space,
    support::{
        cluster::{OPERATOR, await_witness, name_of, settings, timeout},
        free_port,
    },
};

#[test]
fn a_reported_failure_is_written_up_held_and_dismissed() {
    let space = space("report");
    space.deploy(&[space.app()]);
    space.apply(&[timeout(space.app(), 20_000)]).is_silent();
    space.expect("Succeeded Succeeded");
    space.ok("kubectl rollout undo deploy/payments");
    space.expect("Succeeded RolledBack Succeeded");
    space
        .ok("kubectl precedent outcome deploy/payments --result failed --detail 'Customers were debited twice' --severity high")
        .says("30000 -> 20000, Failed/Reported");
    space
        .ok("precedent outcome deploy/payments --fix 'Restart the gateway' --lasted 9d")
        .never_says("note:");
    space
        .ok("precedent outcome deploy/payments --lesson 'The password reset needs token=planted1 too'")
        .says("lesson: The password reset needs token=redacted too")
        .says("looked like a secret");

    space.ok("precedent postmortem deploy/payments >draft.md; sed -i 's/<!-- Why did it fail? -->/Retries *overlapped*./' draft.md");
    space
        .ok("precedent import draft.md")
        .says("Wrote 1 resource");
    space
        .ok("precedent import draft.md")
        .says("Wrote 0 resources; 1 already there");
    space
        .ok("precedent ask 'why were customers debited twice?'")
        .says("Cause: Retries overlapped.");
    space
        .ok("precedent incident deploy/payments double debit")
        .says("temporary, for 9 days")
        .says("it has been undone");

    space.write("bad.json", timeout(space.app(), 20_000).to_string());
    space
        .run("precedent check -f bad.json --record")
        .exits(1)
        .says("kept as report/payments-")
        .says("--to-revision=3");
    space
        .run("kubectl apply -f bad.json")
        .is_held("cause    Retries overlapped.");
    let records = space.expect("Succeeded Failed/Reported Succeeded Assessed Held");
    for undeployed in &records[3..] {
        space
            .run(&format!(
                "precedent outcome {} --result failed",
                name_of(undeployed)
            ))
            .exits(2)
            .says("not deployed yet is not an outcome");
    }
    space.ok(&format!(
        "precedent outcome {} --decision followed",
        name_of(&records[3])
    ));
    space
        .ok("precedent history deploy/payments")
        .says("Failed/Reported")
        .says("Held");
    space.ok("precedent outcome deploy/payments --dismiss 'The bank was down'");
    space.until("kubectl apply -f bad.json").is_silent();
}

#[test]
fn a_declared_consumer_is_listed_and_protected() {
    let space = space("declared");
    space.deploy(&[settings(30_000), space.reader()]);
    space.ok("kubectl patch configmap settings -p '{\"data\": {\"api.yaml\": \"Course: {id: 1, description: 2}\"}}'");
    let declare = "precedent depend configmap/settings --consumer 'E-Learning App' --contact '#learning' --setting config.api.yaml:Course";
    space
        .ok(&format!("{declare}.descripton; kubectl delete cdep --all"))
        .says("check its spelling");
    space.ok(&format!(
        "{declare}.description; {declare}.description; [ $(kubectl get cdep -o name | wc -l) = 1 ]"
    ));
    space
        .ok("precedent consumers configmap/settings")
        .says("E-Learning App")
        .says("deploy/payments");
    space
        .ok("precedent consumers configmap/settings --setting GATEWAY_TIMEOUT_MS")
        .never_says("E-Learning App");
    let patch =
        r#"kubectl patch configmap settings -p '{"data": {"api.yaml": "Course: {id: 1}"}}'"#;
    space.until_held(patch);
    space.run(patch).is_held("E-Learning App (#learning) needs");
}

#[test]
fn an_export_gives_the_gates_verdict_with_no_cluster() {
    let space = space("export").with_known_failure();
    space.write("old.json", space.app().to_string());
    space.write("new.json", timeout(space.app(), 20_000).to_string());
    let token = space
        .run("precedent check -f new.json -o json")
        .exits(1)
        .json()["objects"][0]["overrideToken"]
        .as_str()
        .unwrap()
        .to_owned();
    space
        .run("kubectl apply -f new.json --dry-run=server")
        .is_held(&token);
    space
        .run("precedent export >all.yaml; KUBECONFIG=none precedent check -n export -f new.json --old old.json --history all.yaml")
        .exits(1)
        .says(&token);
    space
        .ok("precedent export -n export | precedent import -")
        .says("Wrote 0 resources; 2 already there");
}

#[test]
fn someone_with_one_namespace_can_still_check() {
    let space = space("confined").with_known_failure();
    let viewer = space.as_user_with("view");
    viewer.write("new.json", timeout(space.app(), 20_000).to_string());
    viewer
        .run("precedent check -f new.json")
        .exits(1)
        .says("only those in confined were read")
        .says("payments-known");
    viewer
        .run("precedent outcome payments-known --lesson x")
        .exits(2)
        .says("cannot patch resource");
}

#[test]
fn a_firing_alert_from_alertmanager_is_recorded_once() {
    let space = space("alert");
    space.deploy(&[space.app()]);
    space.apply(&[timeout(space.app(), 20_000)]).is_silent();
    space.expect("Succeeded Succeeded");
    let url = format!(
        "http://{}:8080/alerts",
        space
            .ok(&format!(
                "{OPERATOR} get service precedent -o jsonpath={{.spec.clusterIP}}"
            ))
            .out
    );
    space
        .ok(&format!(
            "curl -s -w '%{{http_code}}' -d '{{}}' -H 'Authorization: Bearer wrong' {url}"
        ))
        .says("401");

    let hook = json!({"url": url, "send_resolved": true, "http_config": {"authorization": {"credentials": "test-token"}}});
    let route = json!({"receiver": "precedent", "group_wait": "0s", "group_interval": "1s", "repeat_interval": "1s"});
    space.write(
        "alertmanager.json",
        json!({"route": route, "receivers": [{"name": "precedent", "webhook_configs": [hook]}]})
            .to_string(),
    );
    let address = format!("127.0.0.1:{}", free_port());
    let _alertmanager = space.start(&format!(
        "prometheus-alertmanager --config.file=alertmanager.json --storage.path=data --web.listen-address={address} --cluster.listen-address="
    ));
    let alert = format!(
        "amtool --alertmanager.url=http://{address} alert add HighErrorRate namespace=alert deployment=payments --annotation=summary=Errors"
    );
    space.until(&alert);
    let records = space.expect("Succeeded Failed/Alerted");
    assert_eq!(
        records[1]["spec"]["outcome"]["detail"],
        "HighErrorRate: Errors"
    );

    // It goes on firing through the rollback, and is then resolved.
    space
        .run("kubectl rollout undo deploy/payments")
        .is_silent();
    space.expect("Succeeded Failed/Alerted Succeeded");
    let delivered = format!(
        r#"curl -sf http://{address}/metrics | sed -n 's/^alertmanager_notification_latency_seconds_count{{integration="webhook"}} //p'"#
    );
    let before = space.ok(&delivered).out;
    space.ok(&format!("{alert} --end=$(date -u +%FT%TZ)"));
    space.until(&format!("[ $({delivered}) -gt {} ]", before.trim()));
    await_witness();
    space.expect("Succeeded Failed/Alerted Succeeded");
    space
        .apply(&[timeout(space.app(), 20_000)])
        .is_held("set off an alert here");
}
