use std::path::Path;

use serde_json::json;

use super::*;
use crate::{
    api::Symptom,
    history::World,
    import::manifests::Manifests,
    testing::{Story, app},
};

/// A Thursday.
const NOW: &str = "2026-04-16T10:30:00Z";

fn fixture() -> History {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/questions/history.yaml");
    let mut world = World::default();
    for (object, _) in Manifests::read(&path, "default").unwrap().objects {
        world.store(object);
    }
    world.history
}

/// As carol, in `prod`.
fn ask_with(
    history: &History,
    recalled: &[Arc<Record>],
    question: &str,
) -> Result<Answer, Refusal> {
    ask_after_stops(history, recalled, &[], question)
}

fn ask_after_stops(
    history: &History,
    recalled: &[Arc<Record>],
    stopped: &[Arc<Record>],
    question: &str,
) -> Result<Answer, Refusal> {
    let memory = Memory {
        history,
        corpus: &Corpus::of(history.newest_first()),
        recalled,
        stopped,
        home: Some(&"prod".into()),
        user: Some(&"carol".into()),
        now: NOW.parse().unwrap(),
    };
    ask(&memory, question)
}

fn cited(answer: &Answer) -> Vec<&str> {
    answer
        .records
        .iter()
        .map(|record| record.name.as_str())
        .collect()
}

/// `expected` is as in `questions.tsv`. An answer is right only if it has those records and no other.
fn mistake(history: &History, question: &str, expected: &str) -> Option<String> {
    let answer = ask_with(history, &[], question);
    let is_right = match (&answer, expected.strip_prefix("error:")) {
        (Err(Refusal::NotFound(message)), Some("")) => !message.contains("did you mean"),
        (Err(Refusal::NotFound(message)), Some(name)) => {
            message.ends_with(&format!("did you mean{name}?"))
        }
        (Ok(answer), None) => {
            let right: Vec<_> = expected.split(' ').filter(|name| *name != "none").collect();
            answer.total == right.len() && cited(answer).iter().all(|name| right.contains(name))
        }
        _ => false,
    };
    let got = answer.map(|answer| {
        format!(
            "{:?} of {}, as {:?}",
            cited(&answer),
            answer.total,
            answer.read_as.pairs()
        )
    });
    (!is_right).then(|| format!("{question}: {got:?}"))
}

#[track_caller]
fn assert_answers<'a>(history: &History, rows: impl IntoIterator<Item = (&'a str, &'a str)>) {
    let rows = rows.into_iter();
    let mistakes: Vec<_> = rows
        .filter_map(|(question, expected)| mistake(history, question, expected))
        .collect();
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

fn on_call_questions() -> impl Iterator<Item = (&'static str, &'static str)> {
    let rows = include_str!("../../../tests/fixtures/questions/questions.tsv").lines();
    rows.skip(1).map(|row| row.split_once('\t').unwrap())
}

#[test]
fn questions_from_people_on_call_get_their_records_and_no_other() {
    assert_answers(&fixture(), on_call_questions());
}

#[test]
fn an_answer_shows_how_the_question_was_read_and_how_many_records_fit() {
    let history = fixture();
    let answer = ask_with(
        &history,
        &[],
        "Did Carol's memory limit make Redis OOM in production last week?",
    )
    .unwrap();
    let expected = [
        ("Namespace", "prod"),
        ("Workload", "redis"),
        ("Symptom", "OutOfMemory"),
        ("By", "carol"),
        ("Since", "2026-04-06 00:00 UTC"),
        ("Before", "2026-04-13 00:00 UTC"),
        ("Topic", "memory limit"),
    ];
    assert_eq!(
        answer.read_as.pairs(),
        expected.map(|(label, value)| (label, value.to_owned()))
    );
    assert_eq!(cited(&answer), ["redis-memory"]);

    let all = ask_with(&history, &[], "What went wrong?").unwrap();
    assert_eq!(
        (all.total, all.records.len(), cited(&all)[0]),
        (13, 5, "payments-image")
    );
}

#[test]
fn nothing_is_remembered_only_of_a_question_that_was_understood() {
    let history = fixture();
    let said = |question| {
        ask_with(&history, &[], question)
            .map(|answer| answer.answer)
            .map_err(|error| error.to_string())
    };
    assert_eq!(said("Did redis crash today?").unwrap(), NOTHING);
    assert_eq!(
        said("any dns failures in prod").unwrap(),
        format!("{NOTHING} No record has the word “dns”.")
    );
    assert_eq!(said("What is the best number?").unwrap(), NOT_UNDERSTOOD);
    assert!(
        said("did redis hiccup")
            .unwrap()
            .starts_with("No record has the word “hiccup”.")
    );
    assert!(
        said("what failed on 3/4")
            .unwrap_err()
            .contains("write it as in 2026-03-06")
    );
    assert_eq!(
        said("what failed in europe").unwrap_err(),
        "the records have no namespace named europe; they have data, prod, staging"
    );
}

#[test]
fn a_misspelt_name_is_an_error_and_an_ordinary_word_is_none() {
    assert_answers(
        &fixture(),
        [
            ("what failed in prdo", "error: prod"),
            ("prdo/payments", "error: prod"),
            ("deploy/paymets", "error: payments"),
            ("why did the gatewya timeout change", "error: gateway"),
            ("changes by alcie@example.com", "error: alice@example.com"),
            ("did kafka crash?", "error:"),
            ("what did zoe change", "error:"),
            ("cpu limits/requests in staging", "search-cpu"),
            ("any problems with bluetooth", "none"),
            ("did we lose shopping orders in transit or storage", "none"),
            ("were the pages indexed twice by google crawlers", "none"),
            ("what was changed by mistake today in data", "backup-bucket"),
        ],
    );
}

#[test]
fn no_answer_or_error_tells_of_another_tenant() {
    let history = fixture();
    let questions = [
        ("what happened to NAME", "vault"),
        ("deploy/NAME", "vault"),
        ("NAME/payments", "red"),
        ("what failed in NAME", "red"),
        ("what did NAME change", "mallory"),
        ("what happened to NAME", "vautl"),
        ("NAME", "vault-seal"),
        ("did redis NAME", "kms"),
    ];
    for (question, name) in questions {
        let said = |name| {
            let answer = ask_with(&history, &[], &question.replace("NAME", name));
            format!("{:?}", answer.map(|answer| answer.answer))
                .replace(&format!(" {name}"), " NAME")
                .replace(&format!("“{name}"), "“NAME")
        };
        assert_eq!(said(name), said("xyzzy"), "{question}: {name}");
    }
}

#[test]
fn a_workload_may_be_named_like_a_common_word() {
    let mut story = Story::new();
    for name in ["alerts", "status", "deploy", "march", "search"] {
        story = story
            .ran([app().named(name)])
            .failed(Symptom::CrashLoop, [app().named(name).env("A", 1)]);
    }
    for (question, workloads) in [
        ("what happened to alerts?", &["alerts"][..]),
        ("any alerts?", &[]),
        ("did status crash", &["status"]),
        ("what is the status of search", &["search"]),
        ("what went wrong with deploy", &["deploy"]),
        ("which deploy failed", &[]),
        ("did a deploy break search", &["search"]),
        ("march failures", &["march"]),
        ("failures in march", &[]),
    ] {
        let answer = ask_with(story.history(), &[], question).unwrap();
        assert_eq!(answer.read_as.workloads, workloads, "{question}");
    }
}

#[test]
fn a_filter_can_be_turned_round_widened_or_found_in_a_persons_words() {
    assert_answers(
        &fixture(),
        [
            (
                "failures this week, not in prod",
                "search-cpu backup-bucket",
            ),
            ("which redis changes didn't fail", "redis-eviction"),
            (
                "what did I change this week",
                "redis-eviction backup-bucket",
            ),
            ("what happened to backup last week", "backup-bucket"),
            ("has login had trouble lately", "login-certificate"),
            ("checkout api overrides", "checkout-workers"),
            ("didn't gateway fail in prod?", "gateway-body"),
            ("why is gateway not running in prod", "gateway-body"),
            (
                "queue is crashing and slow, what changed?",
                "queue-prefetch",
            ),
            ("who fiddled with the heap", "search-heap"),
            ("prod/web-tag", "web-tag"),
        ],
    );
    let told = json!({"rootCause": "The pods were OOM-killed, and shoppers were blocked."});
    assert_answers(
        Story::new().told("prod", &told).history(),
        [
            ("Has anything run out of memory?", "told"),
            ("Any image pull errors?", "none"),
            ("Why were shoppers blocked?", "told"),
            ("What was blocked?", "none"),
        ],
    );
}

#[test]
fn what_is_failing_now_leaves_out_what_has_been_mended() {
    let search = || app().named("search");
    let mut story = Story::new()
        .broke(Symptom::CrashLoop, app(), app().tag("2"))
        .ran([search()])
        .failed(Symptom::NotReady, [search().env("A", 1)]);
    let mut workloads = |question| {
        let records = ask_with(story.history(), &[], question).unwrap().records;
        records
            .iter()
            .map(|record| record.spec.target_ref.name.clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(workloads("what's broken right now?"), ["search"]);
    assert_eq!(workloads("what has broken?"), ["search", "payments"]);
}

#[test]
fn a_stopped_workload_has_failed_but_is_not_failing_now() {
    let mut story = Story::new()
        .ran([app()])
        .failed(Symptom::CrashLoop, [app().tag("2")]);
    let stopped = [story.history().newest_first()[0].clone()];
    for (question, total) in [("what's broken right now?", 0), ("what has broken?", 1)] {
        let answer = ask_after_stops(story.history(), &[], &stopped, question).unwrap();
        assert_eq!(answer.total, total, "{question}");
    }
}

#[test]
fn what_a_search_by_meaning_recalls_passes_the_same_filters() {
    let history = fixture();
    let recalled = [history.by_id("prod/payments-timeout").unwrap().clone()];
    for (question, total) in [
        ("did we charge shoppers double?", 1),
        ("did payments charge shoppers double in march?", 1),
        ("did we charge shoppers double in staging?", 0),
        ("did we charge shoppers double this week?", 0),
        ("did redis ever overcharge loyal shoppers?", 0),
        ("what is the best number?", 0),
    ] {
        assert_eq!(
            ask_with(&history, &recalled, question).unwrap().total,
            total,
            "{question}"
        );
    }
}

#[test]
fn no_word_of_the_benchmarks_questions_is_taken_for_a_filter_that_hides_their_answer() {
    let sheet = include_str!("../../../benches/questions.tsv")
        .lines()
        .skip(1);
    let rows: Vec<Vec<_>> = sheet.map(|row| row.split('\t').collect()).collect();
    let incidents = rows.iter().filter(|row| !row[0].is_empty()).map(|row| {
        let spec = json!({
            "targetRef": {"kind": "Deployment", "name": row[0]}, "changedAt": "2026-03-01T00:00:00Z",
            "outcome": {"result": "Failed", "detail": row[1]}, "rootCause": row[2],
        });
        json!({"kind": "DeploymentExperience", "metadata": {"name": row[0], "namespace": "prod"}, "spec": spec})
    });
    let story = Story::new().ran(incidents);
    let history = &story.world().history;
    for row in &rows {
        let (service, question) = (row[0], row[3]);
        let recalled = Vec::from_iter(history.by_id(&format!("prod/{service}")).cloned());
        let answer = ask_with(history, &recalled, question).unwrap();
        let is_right = if service.is_empty() {
            answer.total == 0
        } else {
            cited(&answer).contains(&service)
        };
        assert!(is_right, "{question}: {:?}", answer.read_as.pairs());
    }
}

#[test]
fn an_answer_names_the_author_and_a_setting_that_the_title_hides() {
    use crate::testing::{Story, app};
    let release = |tag, ms: u32| app().tag(tag).env("TIMEOUT_MS", ms);
    let story = Story::new().ran([release("1", 30)]).ran([release("2", 9)]);
    let story = story.with_records_edited(|record| record.spec.changed_by = Some("ci".into()));
    let asked = ask_with(&story.world().history, &[], "Who changed the timeout?");
    let answer = asked.unwrap().answer;
    assert!(
        answer.contains("It was made by ci. It also changed env.TIMEOUT_MS 30 -> 9."),
        "{answer}"
    );
}
