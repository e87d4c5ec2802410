//! What each verdict comes to in each mode, in earnest and in a dry run.

use serde_json::{Value as Json, json};

use super::{HELD, Harness, Review, TIMEOUT, gate, objects_with, repeat, repeat_in_config_map};
use crate::{api::names, gate::PROBE, history::Mode};

const FLUX: &str = "system:serviceaccount:flux-system:kustomize-controller";

fn labelled(mode: &str) -> Vec<Json> {
    let metadata = json!({"name": "prod", "labels": {names::MODE: mode}});
    objects_with([json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})])
}

#[tokio::test]
async fn a_repeat_is_denied_with_its_evidence_and_noted() {
    let help = Some("Ask in #platform".into());
    let gate = Harness::start_with(objects_with([]), |gate| {
        gate.install(|chart| chart.help = help);
    })
    .await;
    let reply = gate.review(&repeat()).await;
    for line in [
        HELD,
        "\n  now      env.TIMEOUT_MS 30000 -> 8000\n  before   30000 -> 8000 crash-looped here",
        "\n  next     keep env.TIMEOUT_MS at 30000",
        "\n  why      precedent -n prod explain deploy/payments\n  help     Ask in #platform",
        "\n  to apply anyway: kubectl -n prod annotate --overwrite deploy/payments",
    ] {
        reply.is_denied(line);
    }
    assert_eq!(reply.audit("verdict"), Some("Hold"));
    assert_eq!(reply.audit("action"), Some("denied"));
    assert_eq!(reply.audit("records"), Some("prod/payments-timeout"));
    assert_eq!(gate.notes(), ["denied env.TIMEOUT_MS 30000 -> 8000"]);
}

#[tokio::test]
async fn a_repeat_in_a_config_map_is_denied() {
    let reply = gate().await.review(&repeat_in_config_map()).await;
    reply.is_denied("failed before");
    reply.is_denied("now      env.POOL_SIZE 20 -> 2");
}

#[tokio::test]
async fn a_value_near_a_failure_is_warned_of_and_any_other_is_admitted() {
    let gate = gate().await;
    let near = gate.review(&repeat().set(TIMEOUT, "15000")).await;
    near.is_warned("canary advised: this is close to a value that failed");
    gate.review(&repeat().set(TIMEOUT, "45000"))
        .await
        .is_admitted();
    assert_eq!(
        gate.notes(),
        ["changed by ada as Canary", "changed by ada as Unknown"]
    );
}

#[tokio::test]
async fn scaling_is_not_judged() {
    let reply = gate().await.review(&Review::file("scale")).await;
    reply.is_admitted();
    assert_eq!(reply.audit("verdict"), None);
}

#[tokio::test]
async fn a_namespace_that_warns_or_whose_mode_is_mistyped_denies_nothing() {
    for mode in ["warn", "enfroce"] {
        let gate = Harness::start(labelled(mode)).await;
        let reply = gate.review(&repeat()).await;
        reply.is_warned("would be held, but this namespace only warns: this change failed before");
        assert_eq!(gate.notes(), ["changed by ada as Hold"]);
    }
}

#[tokio::test]
async fn a_namespace_that_is_off_or_excluded_is_not_judged() {
    let off = Harness::start(labelled("off")).await;
    let excluded = Harness::start_with(labelled("enforce"), |gate| {
        gate.install(|chart| chart.excluded = vec!["prod".into()]);
    });
    for gate in [off, excluded.await] {
        gate.review(&repeat()).await.is_admitted();
        assert!(gate.cluster.notes.is_empty());
    }
}

#[tokio::test]
async fn the_default_mode_yields_to_a_label() {
    let warning = |objects| {
        Harness::start_with(objects, |gate| {
            gate.install(|chart| chart.default_mode = Mode::Warn);
        })
    };
    let unlabelled = warning(objects_with([])).await;
    unlabelled
        .review(&repeat())
        .await
        .is_warned("this namespace only warns");
    let enforcing = warning(labelled("enforce")).await;
    enforcing.review(&repeat()).await.is_denied(HELD);
}

#[tokio::test]
async fn a_dry_run_gets_the_same_answer_and_leaves_no_note() {
    let gate = gate().await;
    let tried = gate.review(&repeat().dry_run()).await.is_denied(HELD);
    gate.review(&repeat().set(TIMEOUT, "45000").dry_run())
        .await
        .is_admitted();
    assert!(gate.cluster.notes.is_empty());
    assert_eq!(gate.review(&repeat()).await.is_denied(HELD), tried);
}

#[tokio::test]
async fn flux_is_told_that_its_dry_run_stopped_everything() {
    let review = repeat().by(FLUX, "kustomize-controller").dry_run();
    let reply = gate().await.review(&review).await;
    reply.is_denied(HELD);
    reply.is_denied("Flux tries a whole Kustomization as a dry run");
}

#[tokio::test]
async fn a_lenient_account_is_spared_only_its_dry_runs() {
    let gate = Harness::start_with(objects_with([]), |gate| {
        gate.lenient_dry_runs = vec![FLUX.into()];
    })
    .await;
    let by_flux = repeat().by(FLUX, "kustomize-controller");
    gate.review(&by_flux.clone().dry_run())
        .await
        .is_warned("would be held, but this is a dry run");
    gate.review(&by_flux).await.is_denied(HELD);
    gate.review(&repeat().dry_run()).await.is_denied(HELD);
}

#[tokio::test]
async fn the_doctors_probe_is_denied_in_any_mode_but_only_as_a_dry_run() {
    let gate = Harness::start(labelled("off")).await;
    let probe = repeat_in_config_map()
        .creation()
        .set("/object/metadata/name", PROBE);
    gate.review(&probe).await.is_admitted();
    gate.review(&probe.dry_run())
        .await
        .is_denied("precedent-doctor-probe: reached version");
}
