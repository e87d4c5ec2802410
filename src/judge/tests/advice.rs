//! The way back that an assessment advises.

use serde_json::Value as Json;

use super::*;
use crate::{
    change::Bundle,
    judge::{add_refusal, advise, assess},
    testing::object,
};

fn release(name: &str, value: &str, tag: &str) -> [Json; 2] {
    let reader = app()
        .tag(tag)
        .env_from(name)
        .annotated("checksum/config", value);
    [config_map(name, json!({"MODE": value})), reader.json()]
}

/// The workload's plan, after the API server has said `refusal` of it.
fn plan(old: [Json; 2], new: &[Json], refusal: Option<&str>) -> Option<String> {
    let story = Story::new().ran(old);
    let world = story.world();
    let mut bundle = Bundle::new(&world.inventory);
    for manifest in new {
        bundle.apply(&object(manifest));
    }
    let mut all = assess(&bundle, &world.history, story.now);
    all.retain(|assessment| assessment.object.kind.is_workload());
    if let Some(sentence) = refusal {
        let workload = all[0].object.clone();
        add_refusal(&mut all, &workload, sentence);
        assert_eq!(
            (all[0].verdict, all[0].headline().as_str()),
            (Canary, sentence)
        );
    }
    advise(&all[0], &world.history).rollback_plan
}

#[test]
fn an_undo_is_advised_only_for_what_a_revision_has() {
    let of = |old, new, tag| plan(release(old, "a", "1"), &release(new, "b", tag), None).unwrap();
    let alone = of("settings", "settings", "1");
    assert!(
        alone.starts_with("Apply configmap/settings as before") && !alone.contains("undo"),
        "{alone}"
    );
    let both = of("settings", "settings", "2");
    assert!(
        both.starts_with("First apply configmap/settings") && both.contains("rollout undo"),
        "{both}"
    );
    let generated = of("settings-2t4bc9dfgh", "settings-5k6bc9dfgh", "1");
    assert!(
        generated.contains("rollout undo") && !generated.contains("configmap/"),
        "{generated}"
    );
}

#[test]
fn what_the_api_server_refuses_is_a_warning_with_no_plan() {
    let [old, new] = ["1", "2"].map(|tag| release("settings", "a", tag));
    assert_eq!(plan(old, &new, Some("it is refused")), None);
}

#[test]
fn a_new_workload_is_advised_no_undo() {
    let new = [app().named("search").json()];
    let plan = plan(release("settings", "a", "1"), &new, None).unwrap();
    assert!(
        plan.starts_with("deploy/search is new") && !plan.contains("undo"),
        "{plan}"
    );
}
