//! Files of directives, renamed files, and edits that change no setting.

use super::*;

#[test]
fn a_directive_is_held_at_its_amount_and_beyond_and_its_right_spelling_is_not() {
    let nginx = |size| format!("http {{\n  gzip on;\n  client_max_body_size {size};\n}}\n");
    let mut story = broke_file("nginx.conf", &nginx("1m"), &nginx("10mb"));
    for (size, verdict, reason) in [
        ("10mb", Hold, "failed before"),
        ("20mb", Hold, "failed before"),
        ("10m", Canary, "another spelling"),
        ("512k", Unknown, "nothing relevant"),
    ] {
        story
            .ask([file("nginx.conf", &nginx(size))])
            .is(verdict, reason);
    }
}

#[test]
fn a_semicolon_a_trailing_comment_or_another_order_may_be_the_fix() {
    for (name, good, bad, fixed) in [
        (
            "a.conf",
            "x 1;\ny 1;\n",
            "x 1;\nlog /a short;\nformat short a;\ny 1;\n",
            "x 1;\nformat short a;\nlog /a short;\ny 1;\n",
        ),
        (
            "a.conf",
            "a {\n x 1;\n}\n",
            "a {\n x 1;\n y on\n}\n",
            "a {\n x 1;\n y on;\n}\n",
        ),
        (
            "redis.conf",
            "port 1\ndir /a\n",
            "port 1\ndir /b # Data.\n",
            "port 1\ndir /b\n",
        ),
    ] {
        let mut story = broke_file(name, good, bad);
        story.ask([file(name, bad)]).is(Hold, "failed before");
        story
            .ask([file(name, fixed)])
            .is(Canary, "another spelling");
    }
}

#[test]
fn a_renamed_file_keeps_its_failures() {
    let engine = |engine| format!("engine: {engine}\nlog: info\n");
    let mut story = broke_file("app.yml", &engine("classic"), &engine("turbo"));
    story
        .ask([file("app.yaml", &engine("turbo"))])
        .is(Canary, "may be the fix");
    story
        .ask([file("app.yaml", &engine("classic"))])
        .is(Unknown, "nothing relevant");
    story
        .ran([file("app.yaml", &engine("classic"))])
        .ask([file("app.yaml", &engine("turbo"))])
        .is(Hold, "failed before");
}

#[test]
fn the_exact_repeat_of_any_edit_that_crashed_is_never_let_through_in_silence() {
    for (name, good, bad) in [
        ("lb.cfg", "defaults\n  retries 3\n", "defaults\n  retries 3"),
        (
            "lb.cfg",
            "defaults\n  retries 3\n",
            "defaults\r\n  retries 3\r\n",
        ),
        ("a.ini", "[a]\nb = 1\n", "[a]\n// Why.\nb = 1\n"),
        ("a.ini", "[a]\nb = 1\n", "[a]\nb = 1\n// Why.\n"),
        ("a.env", "A=1\nB=2\n", "A=1\n; Why.\nB=2\n"),
        (
            "a.sql",
            "select 1;\nselect 2;\n",
            "# Why.\nselect 1;\nselect 2;\n",
        ),
        ("a.xml", "<?xml?>\n<a/>\n", "\n<?xml?>\n<a/>\n"),
        (
            "redis.conf",
            "port 1\nrequirepass hunter2x\n",
            "port 1\nrequirepass hunter2x",
        ),
        (
            "a.yaml",
            "a: 1\npassword: hunter2x\n",
            "a: 1\n# Why.\npassword: hunter2x\n",
        ),
    ] {
        let mut story = broke_file(name, good, bad);
        let repeat = story.ask([file(name, bad)]).0;
        assert!(
            repeat.verdict.is_risky() && repeat.headline().contains("failed before"),
            "{bad:?}: {}",
            repeat.headline()
        );
        let other = story
            .ask([file(name, &format!("{good}# Another comment.\n"))])
            .0;
        assert!(!other.verdict.is_risky(), "{bad:?}: {}", other.headline());
    }
}
