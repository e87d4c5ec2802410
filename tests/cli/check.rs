use serde_json::json;

use crate::{CHECK, example, support::Shell};

#[test]
fn the_worst_object_decides_and_other_kinds_are_listed() {
    let shell = example("timeout");
    shell.ok("mkdir all; cp new.yaml all; cp $ROOT/examples/schema/old.yaml all/api.YML; echo 'kind: Job\nmetadata: {name: seed}' >all/job.yaml; echo 'a: 1' >all/values.yaml");
    let ran = shell
        .run(&format!("{} -o json", CHECK.replace("new.yaml", "all")))
        .exits(1)
        .says("all/values.yaml:1: skipped");
    let report = ran.json();
    assert_eq!(
        (
            &report["verdict"],
            &report["objects"][1]["verdict"],
            &report["notJudged"]
        ),
        (&json!("Hold"), &json!("Unknown"), &json!(["Job/seed"]))
    );
    shell
        .ok(&format!("{CHECK} --no-memory"))
        .says("Verdict: Unknown")
        .never_says("payments-");
}

#[test]
fn a_manifest_reads_the_same_however_it_was_saved() {
    let shell = example("timeout");
    let clean = shell.run(CHECK).exits(1).out;
    for respell in [
        "sed 's/$/\\r/'",
        "iconv -t UTF-16",
        "sed '1s/^/\\xef\\xbb\\xbf---\\n\\n---\\n/'",
        "sed 's/\"8000\"/8000/'",
    ] {
        assert_eq!(
            shell
                .run(&format!(
                    "{respell} <new.yaml | {}",
                    CHECK.replace("new.yaml", "-")
                ))
                .exits(1)
                .out,
            clean,
            "{respell}"
        );
    }
}

#[test]
fn what_cannot_be_read_is_an_error_and_never_an_empty_answer() {
    let shell = example("timeout");
    shell
        .run(&CHECK.replace("history.yaml", "missing.yaml"))
        .exits(2)
        .says("could not read the history: could not open missing.yaml");
    shell
        .run(&format!(": | {}", CHECK.replace("new.yaml", "-")))
        .exits(2)
        .says("standard input has no Kubernetes objects");
    shell
        .run("precedent check -f new.yaml")
        .exits(2)
        .says("found no cluster");
    shell
        .run(&format!(
            "sed -i 's/changedAt: 2026-03.*/changedAt: soon/' history.yaml; {CHECK}"
        ))
        .exits(2)
        .says("history.yaml:22: DeploymentExperience payments-7c1d9e02 is malformed: changedAt");
    shell
        .run("precedent outcome deploy/payments --lesson x --history old.yaml")
        .exits(2)
        .says("read-only");
}

#[test]
fn what_was_not_judged_never_passes_for_safe() {
    let shell = example("timeout");
    shell
        .run(&format!("{CHECK} -f old.yaml"))
        .exits(2)
        .says("old.yaml:2: Deployment/payments differs from the one at new.yaml:2");
    shell.run(&format!("{CHECK} -f new.yaml")).exits(1);
    shell
        .ok(&format!(
            "echo 'kind: Job' | {}",
            CHECK.replace("new.yaml", "-")
        ))
        .says("Verdict: Unknown");
    shell
        .ok(&CHECK.replace("history.yaml", "/dev/null"))
        .says("the history has no records");
    shell
        .run("precedent check new.yaml")
        .exits(2)
        .says("pass -f PATH");
}

#[test]
fn files_are_searched_whole_and_an_empty_answer_says_what_was_asked() {
    let shell = example("timeout");
    shell
        .ok("precedent explain payments-7c1d9e02 --history history.yaml")
        .says("debited twice");
    shell
        .ok("precedent history deploy/paymnts -n prod --history history.yaml")
        .says("for deploy/paymnts in namespace prod");
    let consumers =
        "precedent consumers cm/course-api --history $ROOT/examples/schema/history.yaml";
    shell.ok(consumers).says("E-Learning App");
    shell
        .ok(&format!("{consumers} -n dev"))
        .says("No known consumer of configmap/course-api in namespace dev");
}

#[test]
fn fail_on_canary_and_an_override_in_the_manifest_set_the_status() {
    let shell = example("timeout");
    let token = shell.run(&format!("{CHECK} -o json")).json()["objects"][0]["overrideToken"]
        .as_str()
        .unwrap()
        .to_owned();
    shell
        .ok(&format!(
            "sed -i 's|namespace: prod|&, annotations: {{precedent.dev/override: \"{token}: a drill\"}}|' new.yaml; {CHECK}"
        ))
        .says("the gate will admit it");
    shell.run(&format!("{CHECK} --fail-on canary")).exits(1);
}

#[test]
fn stored_text_stays_text_in_every_format() {
    let shell = example("timeout");
    let hostile = "\u{1b}[2J\n::error::x %0A <img src=x> [a](http://evil.example) @team $(reboot)";
    shell.write(
        "history.yaml",
        shell.ok("cat history.yaml").out.replace(
            "Keep the timeout at 25 s or more.",
            &json!(hostile).to_string(),
        ),
    );
    let reading = "--history history.yaml -n prod --now 2026-03-07";
    for command in [
        CHECK.into(),
        format!("precedent explain deploy/payments {reading}"),
        format!("precedent ask timeout {reading}"),
        format!("precedent postmortem deploy/payments {reading}"),
    ] {
        shell
            .run(&command)
            .says("reboot")
            .never_says("\u{1b}")
            .never_says("\n::");
    }
    shell
        .run(&format!("{CHECK} -o markdown"))
        .says(r"\<img src=x> \[a\](http\://evil.example) \@team");
    let commands = shell
        .run(&format!("{CHECK} -o github"))
        .says("::error file=new.yaml,line=2,title=Hold")
        .says("%250A")
        .out;
    assert_eq!(commands.lines().count(), 2, "{commands}");
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let shell = example("timeout");
    shell
        .run(&format!("CLICOLOR_FORCE=1 {CHECK}"))
        .says("\u{1b}[31m");
    shell
        .run(&format!("NO_COLOR=1 script -qec '{CHECK}' /dev/null"))
        .says("Verdict: Hold")
        .never_says("\u{1b}[31m");
}

#[test]
fn replay_skips_a_malformed_object_and_stops_at_a_line_that_is_not_json() {
    let shell = Shell::new();
    let step = json!({"time": "2026-01-01T00:00:00Z", "other": 1, "apply": [{"kind": "Deployment", "metadata": {"name": "a"}, "spec": {"template": {"spec": {"containers": 1}}}}]});
    shell.write("steps", format!("{step}\r\n\nnot json\n"));
    let ran = shell
        .run("precedent replay steps -o json")
        .exits(2)
        .says("steps:1: skipped: Deployment a is malformed")
        .says("steps:3: line 3 is not JSON");
    assert_eq!(ran.json()["verdict"], "Proceed");
}

#[test]
fn the_questions_cite_records_or_say_that_nothing_is_remembered() {
    let shell = example("timeout");
    let reading = "--history history.yaml -n prod --now 2026-03-07";
    shell
        .ok(&format!(
            "precedent ask 'Why were customers debited twice?' {reading}"
        ))
        .says("[prod/payments-7c1d9e02]")
        .never_says("2f6b41aa");
    shell
        .ok(&format!(
            "precedent ask 'What happened when we lowered the gateway timeout?' {reading}"
        ))
        .says("7c1d9e02");
    shell
        .ok(&format!(
            "precedent ask 'Who won the football match?' {reading}"
        ))
        .says("Nothing relevant is remembered");
    let incident = shell
        .ok(&format!(
            "precedent incident deploy/payments gateway timeouts {reading} -o json"
        ))
        .json();
    let effects: Vec<_> = incident["fixes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|fix| &fix["effect"])
        .collect();
    assert_eq!(effects, ["Worked", "Temporary", "Failed"]);
    assert_eq!(
        incident["suspects"][0]["record"]["name"],
        "payments-7c1d9e02"
    );
}

#[test]
fn records_of_the_first_format_open_whole_and_give_the_same_verdicts() {
    let shell = Shell::new();
    shell.ok("cp -r $ROOT/tests/fixtures/v1alpha1/* .");
    let stored: serde_json::Value =
        serde_json::from_str(&shell.ok("cat records.json").out).unwrap();
    assert_eq!(
        shell
            .ok("precedent export --history records.json -o json")
            .json(),
        stored
    );
    let check = |file: &str, old: &str| {
        shell.run(&format!(
            "precedent check -n prod -f {file} --old {old} --history records.json --now 2026-12-26"
        ))
    };
    check("bad.yaml", "good.yaml")
        .exits(1)
        .says("crash-looped here");
    check("good.yaml", "bad.yaml")
        .exits(0)
        .says("returns to a state that ran well");
}

#[test]
fn a_namespace_that_the_history_lacks_is_pointed_out() {
    let shell = example("timeout");
    shell.ok("sed -i 's/, namespace: prod//; /^  namespace:/d' new.yaml old.yaml");
    shell
        .run(&format!("{CHECK} -n prod"))
        .exits(1)
        .never_says("not in the history");
    shell
        .ok(&format!("{CHECK} -n prd"))
        .says("namespace prd is not in the history")
        .says("did you mean prod?");
}

#[test]
fn the_history_and_the_report_keep_to_their_period() {
    let shell = example("timeout");
    let from = "--history history.yaml --now 2026-03-08 -n prod";
    shell
        .ok(&format!("precedent history --since 3d {from}"))
        .says("payments-7c1d9e02");
    shell
        .ok(&format!("precedent history --since 1d {from}"))
        .never_says("payments-7c1d9e02");
    shell
        .ok(&format!("precedent history --overridden {from}"))
        .never_says("payments-7c1d9e02");
    assert_eq!(
        shell
            .ok(&format!("precedent report --since 3d {from} -o json"))
            .json()["results"],
        json!({"Failed": 1})
    );
    shell
        .ok(&format!("precedent report {from} -o markdown"))
        .says("1 change applied")
        .never_says("prevented");
}

#[test]
fn a_failure_that_was_written_down_today_is_the_present_one_until_a_fix_works() {
    let shell = example("timeout");
    let from = "--history history.yaml --now 2026-03-06T18:00:00Z -n prod -o json";
    let names = |command: &str, list: &str| -> Vec<_> {
        let found = shell.ok(&format!("precedent {command} {from}")).json();
        found[list]
            .as_array()
            .unwrap()
            .iter()
            .map(|object| object["name"].as_str().unwrap().to_owned())
            .collect()
    };
    assert!(names("incident", "failing").is_empty());
    assert_eq!(
        names("incident payments", "similar"),
        ["payments-7c1d9e02", "payments-2f6b41aa"]
    );
    shell.ok("sed -i '/effect: Worked/d' history.yaml");
    assert_eq!(names("incident", "failing"), ["payments-7c1d9e02"]);
    assert_eq!(names("incident payments", "similar"), ["payments-2f6b41aa"]);
}

#[test]
fn whatever_was_not_judged_makes_the_verdict_unknown() {
    let shell = example("timeout");
    let check = "precedent check -f old.yaml -f more.yaml --old old.yaml --history history.yaml";
    shell
        .ok(&check.replace(" -f more.yaml", ""))
        .says("Verdict: Proceed");
    for kind in ["Ingress", "Secret", "Deploymnet"] {
        shell.write(
            "more.yaml",
            format!("{{kind: {kind}, metadata: {{name: a}}}}"),
        );
        shell
            .ok(check)
            .says(&format!("Not judged: {kind}/a."))
            .says("Verdict: Unknown");
    }
}
