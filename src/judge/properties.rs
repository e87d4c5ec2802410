//! What must hold over any history.

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value as Json, json};

use crate::{
    api::{Record, Symptom, Verdict},
    history::{History, Retention},
    objects::Object,
    testing::{Story, app, config_map, object},
};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Version {
    namespace: &'static str,
    tag: u8,
    seconds: u32,
    memory: u32,
    pool: u32,
    mode: bool,
}

impl Version {
    /// With `respelt`, the same settings in another order, other units and another layout.
    fn manifests(self, respelt: bool) -> [Json; 2] {
        let Self {
            namespace,
            tag,
            seconds,
            memory,
            pool,
            mode,
        } = self;
        let base = app()
            .within(namespace)
            .tag(&tag.to_string())
            .mounts("settings");
        let (deployment, file) = if respelt {
            let deployment = base
                .env("MODE", mode)
                .env("GATEWAY_TIMEOUT", format!("{seconds}000ms"))
                .memory(&format!("{}Mi", memory * 1024));
            (
                deployment,
                format!("# A comment.\r\nlog: info\r\ndb: {{poolSize: {pool}}}\r\n"),
            )
        } else {
            (
                base.env("GATEWAY_TIMEOUT", format!("{seconds}s"))
                    .env("MODE", mode)
                    .memory(&format!("{memory}Gi")),
                format!("db:\n  poolSize: {pool}\nlog: info\n"),
            )
        };
        let mut settings = config_map("settings", json!({"app.yaml": file}));
        settings["metadata"]["namespace"] = namespace.into();
        [deployment.json(), settings]
    }
}

fn version(namespaces: &'static [&'static str]) -> impl Strategy<Value = Version> {
    (
        prop::sample::select(namespaces),
        1..3_u8,
        1..4_u32,
        1..3_u32,
        1..3_u32,
        prop::bool::weighted(0.2),
    )
        .prop_map(|(namespace, tag, seconds, memory, pool, mode)| Version {
            namespace,
            tag,
            seconds,
            memory,
            pool,
            mode,
        })
}

/// A version, and its symptom if it failed.
type Step = (Version, Option<Symptom>);

fn steps(namespaces: &'static [&'static str]) -> impl Strategy<Value = Vec<Step>> {
    let symptom = prop::sample::select(
        &[
            Symptom::CrashLoop,
            Symptom::OutOfMemory,
            Symptom::ImagePull,
            Symptom::Reported,
            Symptom::Alerted,
        ][..],
    );
    prop::collection::vec(
        (version(namespaces), prop::option::weighted(0.35, symptom)),
        1..14,
    )
}

fn play(story: Story, steps: &[Step], respelt: bool) -> Story {
    steps
        .iter()
        .fold(story, |story, (version, symptom)| match symptom {
            Some(symptom) => story.failed(*symptom, version.manifests(respelt)),
            None => story.ran(version.manifests(respelt)),
        })
}

fn answers(
    story: &mut Story,
    questions: &[Version],
    respelt: bool,
) -> Vec<(Verdict, u8, Option<crate::api::Text>)> {
    let answer = |question: &Version| {
        let answer = story.ask(question.manifests(respelt)).0;
        (answer.verdict, answer.score, answer.token)
    };
    questions.iter().map(answer).collect()
}

const SHARED: &[&str] = &["prod", "staging"];

proptest! {
    #![proptest_config(Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_return_to_a_good_state_is_never_held(steps in steps(SHARED)) {
        let mut story = play(Story::new(), &steps, false);
        let here: Vec<_> = steps.iter().filter(|(version, _)| version.namespace == "prod").collect();
        let mut changes = here.clone();
        changes.dedup_by_key(|(version, _)| *version);
        for (at, (good, _)) in changes.iter().enumerate().rev().filter(|(_, (_, symptom))| symptom.is_none()).take(10) {
            // A state is surely good if no failure that counts brought in any value of its own.
            let brings_in = |failed: usize| {
                let (now, before) = (changes[failed].0, failed.checked_sub(1).map(|before| changes[before].0));
                let values = |Version { tag, seconds, memory, pool, mode, .. }| [tag.into(), seconds, memory, pool, mode.into()];
                (0..5).any(|field| before.is_none_or(|before| values(before)[field] != values(now)[field]) && values(now)[field] == values(*good)[field])
            };
            let is_blamed = changes.iter().enumerate().any(|(other, (_, symptom))| *symptom == Some(Symptom::Reported) || (other > at && symptom.is_some() && brings_in(other)));
            if !is_blamed {
                prop_assert_eq!(story.ask(good.manifests(false)).0.verdict, Verdict::Proceed);
            }
        }
    }

    #[test]
    fn order_formatting_and_units_change_no_verdict_where_no_pod_failed(mut steps in steps(SHARED), questions in prop::collection::vec(version(SHARED), 4)) {
        for (_, symptom) in &mut steps {
            *symptom = symptom.map(|seen| if seen.is_from_pods() { Symptom::Reported } else { seen });
        }
        let verdicts = |history, asked| answers(&mut play(Story::new(), &steps, history), &questions, asked);
        prop_assert_eq!(verdicts(false, false), verdicts(false, true));
        prop_assert_eq!(verdicts(false, false), verdicts(true, false));
    }

    #[test]
    fn the_records_alone_in_any_order_rebuild_every_verdict(steps in steps(SHARED), questions in prop::collection::vec(version(SHARED), 4), salt: u64) {
        let mut story = play(Story::new(), &steps, false);
        let expected = answers(&mut story, &questions, false);
        let history = story.history();
        let stored = |record: &Record| match object(&json!(record.to_resource())) {
            Object::Record(record) => *record,
            other => panic!("{other}"),
        };
        let mut records: Vec<Record> = history.records().map(|record| stored(record)).collect();
        records.sort_by_key(|record| crate::api::Digest::of([record.name.as_bytes(), &salt.to_be_bytes()]));
        *history = History::new(history.scopes().clone());
        for record in records { history.insert(record); }
        prop_assert_eq!(answers(&mut story, &questions, false), expected);
    }

    #[test]
    fn holds_tokens_and_good_states_outlive_every_digest(steps in steps(&["prod"]), questions in prop::collection::vec(version(&["prod"]), 4)) {
        let mut story = play(Story::new(), &steps, false);
        let asked: Vec<_> = steps.iter().map(|(version, _)| *version).chain(questions).collect();
        let firm = |story: &mut Story| {
            let answers = asked.iter().map(|question| story.ask(question.manifests(false)).0);
            answers.map(|answer| (answer.headline().contains("returns to a state that ran well"), answer.token)).collect::<Vec<_>>()
        };
        let expected = firm(&mut story);
        prop_assert_eq!(firm(&mut story.recorded_by_another_release()), expected);
    }

    #[test]
    fn tenants_share_nothing(ours in steps(SHARED), theirs in steps(&["red"]), questions in prop::collection::vec(version(SHARED), 4)) {
        let idle = theirs.iter().fold(Story::new(), |story, _| story.ran([Json::Null; 0]));
        let alone = answers(&mut play(idle, &ours, false), &questions, false);
        prop_assert_eq!(answers(&mut play(play(Story::new(), &theirs, false), &ours, false), &questions, false), alone);
    }

    #[test]
    fn pruning_keeps_every_hold_and_every_way_back(steps in steps(&["prod"]), questions in prop::collection::vec(version(&["prod"]), 6)) {
        let mut story = play(Story::new(), &steps, false);
        let firm = |story: &mut Story| {
            let answers = questions.iter().map(|question| story.ask(question.manifests(false)).0);
            answers.map(|answer| (answer.verdict == Verdict::Hold, answer.headline().contains("returns to a state that ran well"))).collect::<Vec<_>>()
        };
        let (before, now) = (firm(&mut story), story.now);
        let history = story.history();
        for record in history.surplus(Retention { per_workload: 1, per_cluster: 1 }, now, |_| true).records {
            history.remove(&record.namespace, &record.name);
        }
        for ((was_held, was_back), (is_held, is_back)) in before.into_iter().zip(firm(&mut story)) {
            prop_assert!((!was_held || is_held) && (!was_back || is_back));
        }
    }
}
