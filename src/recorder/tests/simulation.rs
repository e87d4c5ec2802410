//! Random stories whose causes are known. Each follows from its seed, which a failure names.
//!
//! The oracle is [`Release`] and the story's own list of what it applied. It asks the code under test for verdicts and
//! records, and never for what they should be.

use serde_json::{Value as Json, json};

use super::model::{Cluster, Fate, Faults, Program, SOAK};
use crate::{
    api::{Kind, OutcomeResult, Verdict},
    judge::Assessment,
    objects::Object,
    testing::{Dice, app, config_map, seeds_to_try},
};

/// The values that `payments` is given.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Release {
    tag: &'static str,
    memory: &'static str,
    timeout: u32,
    mode: &'static str,
}

impl Release {
    const FIRST: Self = Self {
        tag: "1",
        memory: "128Mi",
        timeout: 30,
        mode: "a",
    };

    /// Good tags and modes are one character long.
    fn is_innocent(self) -> bool {
        self.tag.len() == 1 && self.memory != "16Mi" && self.timeout >= 12 && self.mode.len() == 1
    }

    fn has_template_of(self, other: Self) -> bool {
        self.tag == other.tag && self.memory == other.memory
    }

    /// A pod that hangs has failed only once it has had the whole soak.
    fn seconds_to_fail(self) -> i64 {
        if self.mode == "hang" { SOAK + 60 } else { 60 }
    }

    fn is(self, program: &Program) -> bool {
        program.image.ends_with(&format!(":{}", self.tag))
            && program.memory_limit == self.memory
            && program.timeout == Some(self.timeout)
            && program.mode == self.mode
    }

    fn with_good_change(mut self, dice: &mut Dice) -> Self {
        match dice.below(4) {
            0 => self.memory = dice.pick(&["128Mi", "256Mi"]),
            1 => self.tag = dice.pick(&["1", "2", "3", "4"]),
            _ => return self.with_good_variable(dice),
        }
        self
    }

    fn with_good_variable(mut self, dice: &mut Dice) -> Self {
        if dice.one_in(2) {
            self.timeout = dice.pick(&[15, 20, 30, 60]);
        } else {
            self.mode = dice.pick(&["a", "b", "c"]);
        }
        self
    }

    fn with_bad_change(mut self, dice: &mut Dice) -> Self {
        match dice.below(5) {
            0 => self.memory = "16Mi",
            1 => self.tag = "typo",
            2 => self.tag = dice.pick(&["bad1", "bad2"]),
            _ => return self.with_bad_variable(dice),
        }
        self
    }

    fn with_bad_variable(mut self, dice: &mut Dice) -> Self {
        if dice.one_in(2) {
            self.timeout = dice.pick(&[5, 8, 10]);
        } else {
            self.mode = dice.pick(&["crash", "hang"]);
        }
        self
    }

    fn settings(self) -> Json {
        config_map(
            "settings",
            json!({"TIMEOUT": self.timeout.to_string(), "MODE": self.mode}),
        )
    }
}

/// Where a story keeps the variables `TIMEOUT` and `MODE`.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Variables {
    InTemplate,
    /// The template has the ConfigMap's checksum, as a Helm chart's does, so a release restarts the pods.
    InConfigMap,
}

/// How often the stories came to each thing that they check, so that none of it passes for want of trying.
#[derive(Debug, Default)]
struct Tally {
    holds: u32,
    holds_of_edits: u32,
    rollbacks: u32,
}

struct Story<'a> {
    dice: Dice,
    cluster: Cluster,
    kind: Kind,
    variables: Variables,
    spec: Json,
    restarts: u32,
    /// Every release that was applied, the live one last.
    applied: Vec<Release>,
    /// Those that were left to run for a whole soak, the latest last.
    soaked: Vec<Release>,
    /// A fault has struck a release long after it was applied. That is over only once it has run as long again, and
    /// until then a bad change may pass for an attempt to mend it, which is not blamed.
    may_be_recovering: bool,
    log: Vec<String>,
    tally: &'a mut Tally,
}

impl<'a> Story<'a> {
    fn new(seed: u32, tally: &'a mut Tally) -> Self {
        let mut dice = Dice::new(seed);
        let kind = Kind::WORKLOADS[seed as usize % 4];
        let variables = dice.pick(&[Variables::InTemplate, Variables::InConfigMap]);
        let spec = json!({"replicas": dice.pick(&[2, 3]), "strategy": {"type": dice.pick(&["Recreate", "RollingUpdate"])}});
        let mut cluster = Cluster::with_nodes(2);
        cluster
            .apply(app().named("search"), 0)
            .apply(app().named("cart"), 0);
        Self {
            log: vec![format!(
                "seed {seed}, a {kind:?} with {spec} and variables {variables:?}"
            )],
            dice,
            cluster,
            kind,
            variables,
            spec,
            restarts: 0,
            applied: Vec::new(),
            soaked: Vec::new(),
            may_be_recovering: false,
            tally,
        }
    }

    fn tell(&mut self) {
        self.settle_on(Release::FIRST);
        for _ in 0..3 {
            self.plan_loss_of_leader();
            self.episode();
            self.forbid_wrong_holds();
        }
    }

    fn plan_loss_of_leader(&mut self) {
        let writes = self.dice.below(12);
        // A CronJob and a ConfigMap keep no revisions, so only a follower can tell what changed while nobody led.
        let needs_follower = self.kind == Kind::CronJob || self.variables == Variables::InConfigMap;
        let has_follower = self.dice.one_in(2) || needs_follower;
        self.log.push(format!(
            "the leader has {writes} writes left, and a follower: {has_follower}"
        ));
        self.cluster.writes_left = Some(writes);
        self.cluster.has_follower = has_follower;
    }

    fn episode(&mut self) {
        // Each of a CronJob's Jobs reads the ConfigMap afresh, so no edit waits for a restart.
        let can_edit = self.variables == Variables::InConfigMap && self.kind != Kind::CronJob;
        let next = self.good().with_good_change(&mut self.dice);
        let no_faults = Faults::default();
        match self.dice.below(if can_edit { 16 } else { 10 }) {
            0 | 1 => self.settle_on(next),
            2..=4 => self.bad_release(),
            5 => self.meet(
                next,
                Faults {
                    outage: true,
                    ..no_faults
                },
            ),
            6 => self.meet(
                next,
                Faults {
                    refusal: Some("failed calling webhook"),
                    ..no_faults
                },
            ),
            7 => self.meet(
                next,
                Faults {
                    sick_node: Some(1),
                    ..no_faults
                },
            ),
            8 => {
                self.restarts += 1;
                self.meet(
                    self.good(),
                    Faults {
                        of_new_pods: Some(Fate::Crashes),
                        ..no_faults
                    },
                );
            }
            // An alert that has nothing to do with the change, which nobody undoes for it.
            9 => {
                self.settle_on(next);
                self.cluster.alert(None).wait(25 * 3600);
            }
            10 | 11 => self.good_edit(),
            12 => self.bad_edit_taken_out(),
            _ => self.bad_edit_picked_up(),
        }
    }

    /// An innocent change meets a fault from outside, and may be undone or replaced before the fault ends.
    fn meet(&mut self, release: Release, faults: Faults) {
        self.may_be_recovering |= release == self.good();
        self.cluster.faults = faults;
        self.apply(release, 120);
        self.forbid_wrong_holds();
        let then = match self.dice.below(3) {
            0 => self.good(),
            1 => release.with_good_change(&mut self.dice),
            _ => release,
        };
        self.apply(then, 120);
        self.cluster.faults = Faults::default();
        self.cluster.wait(SOAK + 120);
        self.soaked.push(then);
    }

    /// A bad change may ride with a good one, and be followed by attempts to mend it, before it is undone.
    fn bad_release(&mut self) {
        let good = self.good();
        let base = if self.dice.one_in(3) {
            good.with_good_change(&mut self.dice)
        } else {
            good
        };
        let bad = base.with_bad_change(&mut self.dice);
        let earlier_records = self.cluster.records().len();
        self.apply(bad, bad.seconds_to_fail());
        self.require(
            self.count_since(earlier_records, OutcomeResult::Failed) == 1,
            "an evident failure is recorded once",
        );
        for _ in 0..self.dice.below(3) {
            let attempt = if self.dice.one_in(2) {
                self.applied
                    .last()
                    .unwrap()
                    .with_good_change(&mut self.dice)
            } else {
                good.with_bad_change(&mut self.dice)
            };
            let seconds = self.dice.pick(&[10, 60]);
            self.apply(attempt, seconds);
            self.forbid_wrong_holds();
        }
        self.settle_on(good);
        self.require_repeat_is_stopped(bad);
    }

    /// A good edit waits for its pods, which come with an eviction or with the next release.
    fn good_edit(&mut self) {
        let next = self.good().with_good_variable(&mut self.dice);
        self.edit(next);
        if self.dice.one_in(2) {
            self.evict(SOAK + 120);
        }
        self.settle_on(next);
    }

    /// A bad edit that no pod ever reads is no failure.
    fn bad_edit_taken_out(&mut self) {
        let good = self.good();
        let bad = good.with_bad_variable(&mut self.dice);
        let earlier_records = self.cluster.records().len();
        self.edit(bad);
        self.settle_on(good);
        self.require(
            self.count_since(earlier_records, OutcomeResult::Failed) == 0,
            "nothing fails before a pod has it",
        );
    }

    /// A bad edit lies in wait, and is still to blame when pods start with it.
    fn bad_edit_picked_up(&mut self) {
        let good = self.good();
        let bad = good.with_bad_variable(&mut self.dice);
        let earlier_records = self.cluster.records().len();
        self.edit(bad);
        if self.dice.one_in(2) {
            self.evict(bad.seconds_to_fail());
        } else {
            self.restarts += 1;
            self.log.push("a restart".into());
            self.cluster
                .apply(self.workload(good), bad.seconds_to_fail());
        }
        self.require(
            self.count_since(earlier_records, OutcomeResult::Failed) == 1,
            "the edit's failure is recorded once",
        );
        self.restarts += 1;
        self.settle_on(good);
        self.require_repeat_is_stopped(bad);
    }

    fn good(&self) -> Release {
        *self.soaked.last().unwrap()
    }

    fn workload(&self, release: Release) -> Json {
        let workload = app()
            .tag(release.tag)
            .memory(release.memory)
            .spec(self.spec.clone())
            .annotated("kubectl.kubernetes.io/restartedAt", self.restarts);
        let mut manifest = match self.variables {
            Variables::InTemplate => {
                return workload
                    .env("TIMEOUT", release.timeout)
                    .env("MODE", release.mode)
                    .of_kind(self.kind);
            }
            Variables::InConfigMap => workload.env_from("settings").of_kind(self.kind),
        };
        let spec = if self.kind == Kind::CronJob {
            &mut manifest["spec"]["jobTemplate"]["spec"]
        } else {
            &mut manifest["spec"]
        };
        spec["template"]["metadata"]["annotations"]["checksum/config"] =
            format!("{}{}", release.timeout, release.mode).into();
        manifest
    }

    fn apply(&mut self, release: Release, seconds: i64) {
        self.log.push(format!(
            "{release:?} for {seconds} s, with {:?}",
            self.cluster.faults
        ));
        self.applied.push(release);
        if self.variables == Variables::InConfigMap {
            self.cluster.store(release.settings());
        }
        self.cluster.apply(self.workload(release), seconds);
    }

    fn settle_on(&mut self, release: Release) {
        self.apply(release, SOAK + 120);
        self.soaked.push(release);
    }

    /// Edits the ConfigMap alone. The running pods keep their old values, so however long they run, it is unproven.
    fn edit(&mut self, release: Release) {
        let seconds = self.dice.pick(&[10, SOAK + 120]);
        self.log.push(format!(
            "an edit to {release:?}, and {seconds} s with no restart"
        ));
        self.applied.push(release);
        let earlier_records = self.cluster.records().len();
        self.cluster.apply(release.settings(), seconds);
        self.require(
            self.count_since(earlier_records, OutcomeResult::Succeeded) == 0,
            "nothing succeeds before a pod has it",
        );
    }

    fn evict(&mut self, seconds: i64) {
        self.log.push(format!("an eviction, and {seconds} s"));
        let payments = self.cluster.payments();
        self.cluster.evict_all(&payments).wait(seconds);
    }

    /// The worst answer that the gate gives to the release, whose ConfigMap is sent and stored ahead of its workload.
    fn ask(&mut self, release: Release) -> Assessment {
        if self.variables == Variables::InTemplate {
            return self.cluster.ask(self.workload(release)).0;
        }
        let of_config_map = self.cluster.ask(release.settings()).0;
        let stored = self
            .cluster
            .world
            .inventory
            .config_map("prod", "settings")
            .unwrap()
            .clone();
        self.cluster.store(release.settings());
        let of_workload = self.cluster.ask(self.workload(release)).0;
        self.cluster.world.store(Object::ConfigMap(stored));
        // Under a bad template, an innocent release's ConfigMap may complete a state that failed, and be held for that.
        let live = self.applied.last().unwrap();
        let live_template = Release {
            tag: live.tag,
            memory: live.memory,
            ..Release::FIRST
        };
        if of_workload.verdict > of_config_map.verdict || !live_template.is_innocent() {
            of_workload
        } else {
            of_config_map
        }
    }

    /// No innocent change is held, which includes every undo to a good state.
    fn forbid_wrong_holds(&mut self) {
        let earlier = self.dice.pick(&self.applied);
        let fresh = self.good().with_good_change(&mut self.dice);
        for release in [self.good(), earlier, fresh] {
            if release.is_innocent() {
                let answer = self.ask(release);
                let complaint = format!(
                    "{release:?} is innocent, and is held: {}",
                    answer.headline()
                );
                self.require(answer.verdict != Verdict::Hold, &complaint);
            }
        }
    }

    /// The least that a repeat of `bad` is due, once it has failed and been undone. The exceptions are those of
    /// `docs/verdicts.md` and `docs/blame.md`.
    fn verdict_due(&self, bad: Release) -> Verdict {
        // A pull may fail for a passing reason.
        let is_unpulled = bad.tag == "typo";
        // An edit that is stored already only warns on the way back to a template that ran well.
        let goes_back = self.variables == Variables::InConfigMap
            && !bad.has_template_of(self.good())
            && self
                .soaked
                .iter()
                .any(|earlier| bad.has_template_of(*earlier));
        if is_unpulled || goes_back || self.may_be_recovering {
            Verdict::Canary
        } else {
            Verdict::Hold
        }
    }

    fn require_repeat_is_stopped(&mut self, bad: Release) {
        let due = self.verdict_due(bad);
        let answer = self.ask(bad);
        let complaint = format!(
            "a repeat of {bad:?} is due {due}, and gets {}: {}",
            answer.verdict,
            answer.headline()
        );
        self.require(answer.verdict >= due, &complaint);
        if due == Verdict::Hold {
            self.tally.holds += 1;
            self.tally.holds_of_edits += u32::from(
                self.variables == Variables::InConfigMap && bad.has_template_of(self.good()),
            );
        }
    }

    fn require_sound_rollbacks(&mut self) {
        let mut undone = Vec::new();
        for record in self.cluster.records() {
            if record
                .spec
                .rollback
                .as_ref()
                .is_some_and(|rollback| rollback.has_acted())
            {
                undone.push(record.rollout().unwrap().after.settings);
            }
        }
        for state in &undone {
            let times = undone.iter().filter(|other| *other == state).count();
            self.require(times <= 2, "a state is rolled back twice at most");
        }
        self.require(
            self.cluster.rolled_back_to.len() <= undone.len(),
            "each rollback is on a record",
        );
        for program in &self.cluster.rolled_back_to {
            let has_soaked = self.soaked.iter().any(|release| release.is(program));
            self.require(
                has_soaked,
                &format!("a rollback lands on {program:?}, which never ran well"),
            );
        }
        self.tally.rollbacks += u32::try_from(undone.len()).unwrap();
    }

    /// How many of the records after the first `earlier` have this result.
    fn count_since(&self, earlier: usize, result: OutcomeResult) -> usize {
        let records = self.cluster.records();
        records[earlier..]
            .iter()
            .filter(|record| record.result() == result)
            .count()
    }

    #[track_caller]
    fn require(&self, is_so: bool, what: &str) {
        assert!(
            is_so,
            "{what}\n{}\n{}",
            self.log.join("\n"),
            self.cluster.timeline()
        );
    }
}

#[test]
fn each_repeat_is_held_and_no_innocent_change_is() {
    let mut tally = Tally::default();
    let stories = seeds_to_try(1000);
    for seed in 0..stories {
        Story::new(seed, &mut tally).tell();
    }
    assert!(
        tally.holds > stories / 2 && tally.holds_of_edits > stories / 10,
        "{tally:?}"
    );
}

#[test]
fn an_automatic_rollback_only_ever_lands_on_a_good_state_and_never_loops() {
    let mut tally = Tally::default();
    let stories = seeds_to_try(1000);
    for seed in 1000..1000 + stories {
        let mut story = Story::new(seed, &mut tally);
        let labels = json!({"precedent.dev/rollback": "auto"});
        let namespace =
            json!({"kind": "Namespace", "metadata": {"name": "prod", "labels": labels}});
        story.cluster.rolling_back().store(namespace);
        story.tell();
        story.require_sound_rollbacks();
    }
    assert!(tally.rollbacks > stories / 10, "{tally:?}");
}
