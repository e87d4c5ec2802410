//! The cases in which a denial would leave things worse, each beside the nearest one that is denied.

use serde_json::json;

use super::{HELD, Harness, Review, failures, gate, payments, repeat, repeat_in_config_map};
use crate::cluster::fake::until;

fn restored(mut review: Review, side: &str, restore: &str) -> Review {
    review.request[side]["metadata"]["labels"]["velero.io/restore-name"] = restore.into();
    review
}

async fn gate_without_config_map() -> Harness {
    Harness::start(failures().into_iter().chain([repeat().old_object()])).await
}

#[tokio::test]
async fn a_deletion_is_never_denied() {
    let gate = gate().await;
    gate.review(&repeat().deletion()).await.is_admitted();
    let reply = gate.review(&repeat_in_config_map().deletion()).await;
    reply.is_warned("deploy/payments");
    assert!(gate.cluster.notes.is_empty());
}

#[tokio::test]
async fn a_config_map_may_always_be_created() {
    let gate = gate_without_config_map().await;
    let reply = gate.review(&repeat_in_config_map().creation()).await;
    reply.is_warned("would be held, but a workload may already need it");
}

#[tokio::test]
async fn a_workload_may_replace_itself_whether_or_not_the_watch_has_shown_it_go() {
    let gate = gate().await;
    let exemption = "would be held, but it replaces one that was just deleted";
    gate.review(&repeat().creation()).await.is_warned(exemption);

    gate.server.delete("deployments", "prod", "payments");
    let is_gone = || {
        gate.cluster
            .cache
            .world()
            .inventory
            .workload(&payments())
            .is_none()
    };
    until("the deletion is seen", is_gone).await;
    gate.review(&repeat().creation()).await.is_warned(exemption);
}

#[tokio::test]
async fn a_creation_that_replaces_nothing_is_denied() {
    let objects = failures()
        .into_iter()
        .chain([repeat_in_config_map().old_object()]);
    let reply = Harness::start(objects)
        .await
        .review(&repeat().creation())
        .await;
    reply.is_denied(HELD);
    reply.is_denied("add to metadata.annotations");
}

#[tokio::test]
async fn a_restore_is_spared_and_recorded_as_a_warning_but_its_label_excuses_nothing_later() {
    let gate = gate().await;
    let restore = restored(repeat(), "object", "monday");
    gate.review(&restore)
        .await
        .is_warned("would be held, but this is a restore");
    assert_eq!(gate.notes(), ["changed by ada as Canary"]);

    let again = restored(restore.clone(), "oldObject", "sunday");
    gate.review(&again).await.is_warned("this is a restore");
    let afterwards = restored(restore, "oldObject", "monday");
    gate.review(&afterwards).await.is_denied(HELD);
}

#[tokio::test]
async fn a_workload_may_leave_a_config_map_that_is_gone_unless_it_can_do_without() {
    let gate = gate_without_config_map().await;
    let source = |side| format!("/{side}/spec/template/spec/containers/0/envFrom");
    let leaving = repeat().set(&source("object"), json!([]));
    let reply = gate.review(&leaving).await;
    reply.is_warned("would be held, but the running version's ConfigMap is gone");

    let optional = json!([{"configMapRef": {"name": "settings", "optional": true}}]);
    gate.review(&leaving.set(&source("oldObject"), optional))
        .await
        .is_denied(HELD);
}
