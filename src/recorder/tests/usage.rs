//! What healthy pods needed, from the pods that teach it to the warning.

use serde_json::{Value as Json, json};

use super::model::Cluster;
use crate::{
    api::{Elapsed, OutcomeResult, Verdict::*},
    recorder::replay::{StatedUsage, Step},
    testing::{App, Story, app},
};

#[test]
fn a_peak_is_remembered_with_a_few_writes_and_none_at_rest() {
    let probed = || app().container(json!({"readinessProbe": {"httpGet": {"port": 80}}}));
    let mut cluster = Cluster::with_nodes(1);
    cluster.working_set = Some("41000Ki");
    cluster.soak(probed().memory("128Mi"));
    assert_eq!(
        (
            cluster.records()[0].spec.usage[0].to_string().as_str(),
            cluster.writes
        ),
        ("app used 41Mi and was ready in 2s", 2)
    );
    for (working_set, writes) in [("43Mi", 2), ("20Mi", 2), ("60Mi", 3), ("62Mi", 3)] {
        cluster.working_set = Some(working_set);
        assert_eq!(cluster.wait(3600).writes, writes, "{working_set}");
    }
    cluster.ask(probed().memory("48Mi")).is(
        Canary,
        "the limit of 48Mi is under the 60Mi that payments used while healthy (payments-",
    );
    cluster
        .ask(probed().memory("64Mi"))
        .is(Canary, "within a tenth of the 60Mi");
    cluster
        .ask(probed().memory("66Mi"))
        .is(Unknown, "nothing relevant");
}

#[test]
fn going_back_prevails_over_the_peak() {
    let mut cluster = Cluster::with_nodes(1);
    cluster.soak(app().memory("64Mi")).working_set = Some("100Mi");
    cluster
        .soak(app().memory("128Mi"))
        .ask(app().memory("64Mi"))
        .is(Proceed, "ran well here");
}

fn took_a_minute(app: App) -> Story {
    let mut story = Story::new();
    let usage = Some(StatedUsage {
        memory: None,
        startup: Some("60s".parse::<Elapsed>().unwrap()),
    });
    story.replay.play(Step {
        time: story.now,
        apply: vec![app.json()],
        outcome: Some(OutcomeResult::Succeeded),
        usage,
        ..Step::default()
    });
    story
}

#[test]
fn a_probe_that_would_kill_it_while_it_starts_warns() {
    let probe = |delay: u32| json!({"httpGet": {"port": 80}, "initialDelaySeconds": delay});
    let with = |probes: Json| app().container(probes);
    let mut story = took_a_minute(with(
        json!({"livenessProbe": probe(0), "startupProbe": {"httpGet": {"port": 80}, "failureThreshold": 30}}),
    ));
    story.ask([with(json!({"livenessProbe": probe(0)}))]).is(
        Canary,
        "the liveness probe gives up after 30s, and payments took 1m",
    );
    story
        .ask([with(
            json!({"livenessProbe": probe(0), "startupProbe": probe(5)}),
        )])
        .is(Canary, "the startup probe gives up after 35s");
    story
        .ask([with(json!({"livenessProbe": probe(40)}))])
        .is(Unknown, "nothing relevant");
    // It outlived as short a deadline, or it was ready when first asked.
    for before in [
        json!({"livenessProbe": probe(10)}),
        json!({"readinessProbe": probe(55)}),
    ] {
        took_a_minute(with(before.clone()))
            .ask([with(before).container(json!({"livenessProbe": probe(5)}))])
            .is(Unknown, "nothing relevant");
    }
}
