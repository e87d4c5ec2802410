use serde_json::json;

use crate::{
    Stream, space,
    support::cluster::{OPERATOR, failure},
};

#[test]
fn bad_requests_get_clear_answers_while_good_ones_are_served() {
    let space = space("limits", "");
    let address = space
        .ok(&format!(
            "{OPERATOR} get service precedent -o jsonpath={{.spec.clusterIP}}"
        ))
        .out;
    let post = |file: &str| {
        format!(
            "curl -sk -w ' %{{http_code}}' -H Expect: --data-binary @{file} https://{address}/validate"
        )
    };
    let review = |object: &str| {
        format!(
            r#"{{"request": {{"uid": "u1", "kind": {{"kind": "Deployment"}}, "namespace": "limits", "object": {object}}}}}"#
        )
    };
    let template = |spec: &str| {
        review(&format!(
            r#"{{"metadata": {{"name": "a"}}, "spec": {{"template": {{"spec": {spec}}}}}}}"#
        ))
    };
    let stream = Stream::start(&space);
    for (body, answer) in [
        (
            template("{}").replace(r#""uid""#, r#""dryRun": true, "uid""#),
            r#""auditAnnotations":{"score":"#,
        ),
        (
            "not json".into(),
            "not an AdmissionReview that can be answered: expected ident at line 1 column 2\n 400",
        ),
        (
            template("{}")[..90].into(),
            "did not judge this change: EOF while parsing",
        ),
        (
            review(r#"{"spec": {"paused": "planted"}}"#),
            "invalid type: string (…), expected a boolean",
        ),
        (
            template(&format!("{}{}", "[".repeat(100_000), "]".repeat(100_000))),
            "recursion limit exceeded",
        ),
        (
            template(&format!("\"{}\"", "a".repeat(9 << 20))),
            "it is larger than 7 MiB",
        ),
    ] {
        space.write("body", body);
        space
            .ok(&post("body"))
            .says(answer)
            .never_says("\"allowed\":false")
            .never_says("planted");
    }
    space
        .ok(&format!("{} --limit-rate 20k || true", post("body")))
        .says("it arrived too slowly");

    space.write(
        "wide",
        template(&format!(
            r#"{{"a": [{}{{"a": 1}}]}}"#,
            r#"{"a": 1},"#.repeat(100_000)
        )),
    );
    space
        .ok(&format!(
            "for _ in {{1..24}}; do {} & done; for _ in {{1..200}}; do (exec 3<>/dev/tcp/{address}/443; sleep 3) & done; wait",
            post("wide")
        ))
        .says("\"allowed\":true")
        .never_says("\"allowed\":false");
    stream.lost_nothing();
    space.ok(&format!("{OPERATOR} get pods -o json | jq -e 'all(.items[]; .status.containerStatuses[0].restartCount == 0)'"));
}

#[test]
fn a_malformed_record_is_reported_and_stops_nothing() {
    let space = space("malformed", "").with_known_failure();
    let mut record = failure("image", "a", "b");
    record["metadata"]["name"] = "malformed".into();
    record["spec"]["outcome"]["result"] = "Exploded".into();
    space
        .apply(&[record.clone()])
        .exits(1)
        .says("Unsupported value: \"Exploded\"");

    // The schema lets this through, and no date can hold it.
    record["spec"]["outcome"] = json!({"result": "Failed", "failedAfter": "99999999h"});
    space.apply(&[record]).exits(0);
    space.until(
        "kubectl get events --field-selector reason=Unreadable | grep 'expected a duration'",
    );
    space
        .run("kubectl set env deploy/payments GATEWAY_TIMEOUT_MS=20000")
        .is_held("payments-known");
    space
        .ok("precedent history")
        .says("malformed/malformed cannot be read")
        .says("payments-known");
    space.ok("kubectl delete dexp malformed");
}

#[test]
#[ignore = "slow"]
fn pruning_keeps_what_people_wrote_and_the_way_back_and_says_when_it_cannot() {
    let space = space("retention", "--set retention.perWorkload=4").with_known_failure();
    space.ok("kubectl scale deploy/payments --replicas=0; for n in 2 3 4 5 6 7; do kubectl set image deploy/payments app=localhost/app:$n; sleep 1.5; done");
    space.expect("Failed/Reported Succeeded Superseded Pending");
    space
        .run("kubectl set env deploy/payments GATEWAY_TIMEOUT_MS=20000 --dry-run=server")
        .is_held("payments-known");

    space.install("--set retention.perCluster=1");
    space.until("precedent doctor | grep 'at their cap'");
    space
        .apply(&[crate::support::cluster::named(space.app(), "newcomer")])
        .is_silent();
    // A workload that has records goes on getting them, and this one comes after the newcomer.
    space.ok("kubectl rollout status deploy/newcomer; kubectl set image deploy/payments app=localhost/app:8");
    space.until("kubectl get dexp -o jsonpath={..changes} | grep app:8");
    // The newcomer gets no record, and the change before the latest stays, since an undo needs it.
    space.expect("Failed/Reported Succeeded Superseded Pending");
    space
        .run("kubectl set env deploy/payments GATEWAY_TIMEOUT_MS=20000")
        .is_held("payments-known");
}

#[test]
#[ignore = "slow"]
fn one_edit_of_a_large_file_that_eighty_workloads_mount_fits_the_default_limit() {
    let space = space("shared-file", "");
    let file = |value: u32| {
        let keys: Vec<_> = (0..10_000)
            .map(|key| format!("k{key}: {}", if key == 0 { value } else { 1 }))
            .collect();
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "large"}, "data": {"a.yaml": keys.join("\n")}})
    };
    let reader = |number: u32| {
        let mut reader = crate::support::cluster::named(space.app(), &format!("reader-{number}"));
        reader["spec"]["replicas"] = 0.into();
        reader["spec"]["template"]["spec"]["volumes"] =
            json!([{"name": "world", "configMap": {"name": "large"}}]);
        reader
    };
    space.apply(&[file(1)]).is_silent();
    space
        .apply(&(0..80).map(reader).collect::<Vec<_>>())
        .is_silent();
    space.until("[ $(kubectl get dexp -o name | wc -l) = 80 ]");
    let stream = Stream::start(&space);
    space.apply(&[file(2)]).is_silent();
    space.until("[ $(kubectl get dexp | grep -c 'k0 1 -> 2') = 80 ]");
    stream.lost_nothing();
    space.ok(&format!("{OPERATOR} get pods -o json | jq -e 'all(.items[]; .status.containerStatuses[0].restartCount == 0)'"));
    space.ok("kubectl delete namespace shared-file");
}
