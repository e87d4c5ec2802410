//! A token admits the one change that it was given for.

use serde_json::json;

use super::{HELD, Harness, Review, TIMEOUT, gate, objects_with, repeat, repeat_in_config_map};
use crate::{cluster::fake::failure, testing::app};

/// The annotation that overrides the hold on this review.
async fn annotation(gate: &Harness, review: Review) -> String {
    let token = gate.review(&review.dry_run()).await.token();
    format!("{token}: the processor is faster")
}

#[tokio::test]
async fn the_right_token_admits_the_change_and_names_its_author() {
    let gate = gate().await;
    let annotation = annotation(&gate, repeat()).await;
    let reply = gate
        .review(&repeat().overriding("object", &annotation))
        .await;
    reply.is_warned("hold overridden: this change failed before");
    assert_eq!(reply.audit("action"), Some("overridden"));
    assert_eq!(
        reply.audit("override-reason"),
        Some("the processor is faster")
    );
    assert_eq!(
        gate.notes(),
        [
            "overridden by ada: the processor is faster",
            "changed by ada as Hold"
        ]
    );
    assert_eq!(gate.cluster.metrics.overrides.get(), 1);
}

#[tokio::test]
async fn a_token_on_the_live_object_counts_although_a_replace_drops_it() {
    let gate = gate().await;
    let review = repeat().overriding("oldObject", &annotation(&gate, repeat()).await);
    gate.review(&review).await.is_warned("hold overridden");
}

#[tokio::test]
async fn a_token_admits_no_other_value() {
    let gate = gate().await;
    let review = repeat().overriding("object", &annotation(&gate, repeat()).await);
    let reply = gate.review(&review.set(TIMEOUT, "5000")).await;
    reply.is_denied("now      env.TIMEOUT_MS 30000 -> 5000");
}

#[tokio::test]
async fn a_token_goes_stale_when_the_change_fails_again() {
    let review = repeat().overriding("object", &annotation(&gate().await, repeat()).await);
    let change =
        json!({"setting": "env.TIMEOUT_MS", "container": "app", "from": "30000", "to": "8000"});
    let now = jiff::Timestamp::now();
    let fields = json!({"changes": [change], "changedAt": now, "outcome": {"at": now}});
    let later = Harness::start(objects_with([failure("prod", "payments-again", &fields)])).await;
    let reply = later.review(&review).await;
    reply.is_denied(HELD);
    reply.is_denied("(payments-again)");
}

#[tokio::test]
async fn another_objects_token_admits_nothing() {
    let search = |timeout| app().named("search").env("TIMEOUT_MS", timeout).json();
    let search = Review::update(search(30000), search(8000));
    let change =
        json!({"setting": "env.TIMEOUT_MS", "container": "app", "from": "30000", "to": "8000"});
    let fields = json!({"targetRef": {"name": "search"}, "changes": [change]});
    let others = [
        search.old_object(),
        failure("prod", "search-timeout", &fields),
    ];
    let gate = Harness::start(objects_with(others)).await;
    for other in [search, repeat_in_config_map()] {
        let review = repeat().overriding("object", &annotation(&gate, other).await);
        gate.review(&review).await.is_denied(HELD);
    }
}

#[tokio::test]
async fn a_token_needs_a_reason_of_ones_own() {
    let gate = gate().await;
    let token = gate.review(&repeat()).await.token();
    for bare in [token.clone(), format!("{token}: ")] {
        gate.review(&repeat().overriding("object", &bare))
            .await
            .is_denied(HELD);
    }

    let pasted = repeat().overriding("object", &format!("{token}: YOUR REASON"));
    let reply = gate.review(&pasted).await;
    reply.is_denied(HELD);
    assert!(reply.warns("the override does not count"));

    let annotating = pasted.set(TIMEOUT, "30000");
    gate.review(&annotating)
        .await
        .is_warned("the override does not count");
    let left_over = annotating.overriding("oldObject", &format!("{token}: YOUR REASON"));
    gate.review(&left_over).await.is_admitted();
}

#[tokio::test]
async fn a_tool_is_offered_a_line_for_its_manifest() {
    let gate = gate().await;
    for (user, field_manager) in [
        ("ci", "helm"),
        (
            "system:serviceaccount:argocd:argocd-application-controller",
            "",
        ),
    ] {
        let reply = gate.review(&repeat().by(user, field_manager)).await;
        reply.is_denied("to apply anyway, add to metadata.annotations of deploy/payments: precedent.dev/override: ");
    }
}
