//! One image under several names.

use super::*;

fn image(reference: &str) -> App {
    app().container(json!({"image": reference}))
}

#[test]
fn the_digest_decides_whatever_the_tag() {
    let mut story = Story::new().broke(CrashLoop, image("shop:1.0"), image("shop:1.1@sha256:aa"));
    for same in ["shop:rc@sha256:aa", "mirror.example/team/shop@sha256:aa"] {
        story.ask([image(same)]).is(Hold, "failed before");
    }
    story
        .ask([image("shop:1.1@sha256:bb")])
        .is(Unknown, "nothing relevant");
    story
        .ask([image("shop:1.1")])
        .is(Canary, "much like an image that failed");
}

#[test]
fn the_failed_tag_with_a_digest_or_under_a_mirrors_path_is_a_resemblance() {
    let mut story = Story::new().broke(CrashLoop, image("team/shop:1.0"), image("team/shop:1.1"));
    for alike in ["team/shop:1.1@sha256:aa", "cache.example/hub/team/shop:1.1"] {
        story
            .ask([image(alike)])
            .is(Canary, "much like an image that failed");
    }
    for other in ["team/shop:1.2", "other-team/shop:1.1"] {
        story.ask([image(other)]).is(Unknown, "nothing relevant");
    }
}

#[test]
fn a_failed_move_to_another_repository_or_major_version_warns_until_one_runs_well() {
    for (failed, next, after) in [
        ("shop:2.0.0", "shop:2.0.1", "shop:2.0.2"),
        ("slim/shop:v1.9.1", "slim/shop:v1.9.2", "slim/shop:v1.9.3"),
    ] {
        let mut story = Story::new().broke(CrashLoop, image("shop:1.9.0"), image(failed));
        story
            .ask([image(next)])
            .is(Canary, "much like an image that failed");
        story
            .ask([image("shop:1.9.5")])
            .is(Unknown, "nothing relevant");
        story
            .ran([image(next)])
            .ask([image(after)])
            .is(Unknown, "nothing relevant");
    }
}
