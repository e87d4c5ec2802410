//! Random stories whose causes are known. Each follows from its seed, which a failure names.

use serde_json::{Value as Json, json};

use super::model::{Cluster, Fate, Faults, SOAK};
use crate::{
    api::{Kind, OutcomeResult, Verdict},
    testing::{Dice, app},
};

#[derive(Clone, Copy, Debug, PartialEq)]
struct Version {
    tag: &'static str,
    timeout: u32,
    mode: &'static str,
    memory: &'static str,
}

impl Version {
    fn is_innocent(self) -> bool {
        self.tag.len() == 1 && self.timeout >= 12 && self.mode.len() == 1 && self.memory != "16Mi"
    }

    fn with_good_change(self, dice: &mut Dice) -> Self {
        match dice.below(4) {
            0 => Self {
                timeout: dice.pick(&[15, 20, 30, 60]),
                ..self
            },
            1 => Self {
                mode: dice.pick(&["a", "b", "c"]),
                ..self
            },
            2 => Self {
                memory: dice.pick(&["128Mi", "256Mi"]),
                ..self
            },
            _ => Self {
                tag: dice.pick(&["1", "2", "3", "4"]),
                ..self
            },
        }
    }

    fn with_bad_change(self, dice: &mut Dice) -> Self {
        match dice.below(5) {
            0 => Self {
                timeout: dice.pick(&[5, 8, 10]),
                ..self
            },
            1 => Self {
                mode: dice.pick(&["crash", "hang"]),
                ..self
            },
            2 => Self {
                memory: "16Mi",
                ..self
            },
            3 => Self {
                tag: "typo",
                ..self
            },
            _ => Self {
                tag: dice.pick(&["bad1", "bad2"]),
                ..self
            },
        }
    }
}

struct Story {
    dice: Dice,
    cluster: Cluster,
    kind: Kind,
    shape: Json,
    restarts: u32,
    /// Every version that was applied, the live one last, and the last that passed its soak.
    applied: Vec<Version>,
    good: Version,
    log: Vec<String>,
}

impl Story {
    fn new(seed: u32) -> Self {
        let mut dice = Dice::new(seed);
        let shape = json!({"replicas": dice.pick(&[2, 3]), "strategy": {"type": dice.pick(&["Recreate", "RollingUpdate"])}});
        let good = Version {
            tag: "1",
            timeout: 30,
            mode: "a",
            memory: "128Mi",
        };
        let mut cluster = Cluster::with_nodes(2);
        cluster
            .apply(app().named("search"), 0)
            .apply(app().named("cart"), 0);
        let kind = Kind::WORKLOADS[seed as usize % 4];
        let log = vec![format!("seed {seed}, a {kind:?}")];
        let mut story = Self {
            dice,
            cluster,
            kind,
            shape,
            restarts: 0,
            applied: Vec::new(),
            good,
            log,
        };
        story.settle_on(good);
        story
    }

    fn manifest(
        &self,
        Version {
            tag,
            timeout,
            mode,
            memory,
        }: Version,
    ) -> Json {
        let workload = app()
            .tag(tag)
            .env("TIMEOUT", timeout)
            .env("MODE", mode)
            .memory(memory)
            .spec(self.shape.clone());
        workload
            .annotated("kubectl.kubernetes.io/restartedAt", self.restarts)
            .of_kind(self.kind)
    }

    fn apply(&mut self, version: Version, seconds: i64) {
        self.log.push(format!(
            "{version:?} for {seconds} s, with {:?}",
            self.cluster.faults
        ));
        self.applied.push(version);
        self.cluster.apply(self.manifest(version), seconds);
    }

    fn settle_on(&mut self, version: Version) {
        self.apply(version, SOAK + 120);
        self.good = version;
    }

    fn verdict(&self, version: Version) -> (Verdict, String) {
        let assessment = self.cluster.ask(self.manifest(version)).0;
        (assessment.verdict, assessment.headline())
    }

    #[track_caller]
    fn require(&self, holds: bool, what: &str) {
        let records = self.cluster.records();
        let describe = |it: &crate::api::Record| {
            format!(
                "{}: {} {:?}",
                it.title(),
                it.spec.outcome,
                it.spec.outcome.doubt
            )
        };
        assert!(
            holds,
            "{what}\n{:#?}\n{:#?}",
            self.log,
            records.iter().map(|it| describe(it)).collect::<Vec<_>>()
        );
    }

    /// No innocent change is held, which includes every undo to a good state.
    fn check(&mut self) {
        let (earlier, fresh) = (
            self.dice.pick(&self.applied),
            self.good.with_good_change(&mut self.dice),
        );
        for version in [self.good, earlier, fresh]
            .into_iter()
            .filter(|it| it.is_innocent())
        {
            let (verdict, why) = self.verdict(version);
            self.require(
                verdict != Verdict::Hold,
                &format!("{version:?} is innocent, and is held: {why}"),
            );
        }
    }

    fn episode(&mut self) {
        (self.cluster.writes_left, self.cluster.has_follower) =
            (Some(self.dice.below(12)), self.dice.below(2) == 0);
        // A CronJob keeps no revisions, so only a follower can tell what changed while nobody led.
        self.cluster.has_follower |= self.kind == Kind::CronJob;
        let next = self.good.with_good_change(&mut self.dice);
        match self.dice.below(10) {
            0 | 1 => self.settle_on(next),
            2..=4 => self.bad_change(),
            5 => self.meet(
                next,
                Faults {
                    outage: true,
                    ..Faults::default()
                },
            ),
            6 => self.meet(
                next,
                Faults {
                    refusal: Some("failed calling webhook"),
                    ..Faults::default()
                },
            ),
            7 => self.meet(
                next,
                Faults {
                    sick_node: Some(1),
                    ..Faults::default()
                },
            ),
            8 => {
                self.restarts += 1;
                self.meet(
                    self.good,
                    Faults {
                        of_new_pods: Some(Fate::Crashes),
                        ..Faults::default()
                    },
                );
            }
            // An alert that has nothing to do with the change, which nobody undoes for it.
            _ => {
                self.settle_on(next);
                self.cluster.alert(None).wait(25 * 3600);
            }
        }
        self.check();
    }

    /// An innocent change meets a fault from outside, and may be undone or replaced before the fault ends.
    fn meet(&mut self, version: Version, faults: Faults) {
        let before = self.good;
        self.cluster.faults = faults;
        self.apply(version, 120);
        self.check();
        let then = match self.dice.below(3) {
            0 => before,
            1 => version.with_good_change(&mut self.dice),
            _ => version,
        };
        self.apply(then, 120);
        self.cluster.faults = Faults::default();
        self.cluster.wait(SOAK + 120);
        self.good = then;
    }

    /// It may ride with a good change, and be followed by attempts to mend it, before it is undone.
    fn bad_change(&mut self) {
        let good = self.good;
        let base = if self.dice.below(3) == 0 {
            good.with_good_change(&mut self.dice)
        } else {
            good
        };
        let (bad, began) = (base.with_bad_change(&mut self.dice), self.cluster.now);
        self.apply(bad, if bad.mode == "hang" { SOAK + 60 } else { 60 });
        let failures = self
            .cluster
            .records()
            .into_iter()
            .filter(|it| it.spec.changed_at >= began && it.result() == OutcomeResult::Failed);
        self.require(failures.count() == 1, "an evident failure is recorded once");
        for _ in 0..self.dice.below(3) {
            let live = self.applied[self.applied.len() - 1];
            let attempt = if self.dice.below(2) == 0 {
                live.with_good_change(&mut self.dice)
            } else {
                good.with_bad_change(&mut self.dice)
            };
            let seconds = self.dice.pick(&[10, 60]);
            self.apply(attempt, seconds);
            self.check();
        }
        self.settle_on(good);
        self.require(
            self.verdict(bad).0.is_risky(),
            "a repeat is at least warned of",
        );
    }
}

fn tell(seeds: std::ops::Range<u32>) {
    for seed in seeds {
        let mut story = Story::new(seed);
        (0..3).for_each(|_| story.episode());
    }
}

#[test]
fn no_innocent_change_is_held_in_a_thousand_stories() {
    tell(0..1000);
}

#[test]
fn an_automatic_rollback_only_ever_lands_on_a_good_state_and_never_loops() {
    let mut rollbacks = 0;
    for seed in 1000..2000 {
        let mut story = Story::new(seed);
        let labels = json!({"precedent.dev/rollback": "auto"});
        story.cluster.rolling_back().apply(
            json!({"kind": "Namespace", "metadata": {"name": "prod", "labels": labels}}),
            0,
        );
        (0..3).for_each(|_| story.episode());
        let records = story.cluster.records();
        let undone = records
            .iter()
            .filter(|it| it.spec.rollback.as_ref().is_some_and(|it| it.has_acted()));
        let states: Vec<_> = undone
            .map(|it| it.rollout().unwrap().after.settings)
            .collect();
        story.require(
            states
                .iter()
                .all(|state| states.iter().filter(|other| *other == state).count() <= 2),
            "a state is rolled back twice at most",
        );
        story.require(
            story.cluster.rolled_back_to.len() <= states.len(),
            "each rollback is on a record",
        );
        for state in &story.cluster.rolled_back_to {
            let has_soaked = records
                .iter()
                .any(|it| it.passed_soak() && state.is(&it.rollout().unwrap().after));
            story.require(
                has_soaked && super::model::fate_of(state) == Fate::Runs,
                "a rollback lands on a good state",
            );
        }
        rollbacks += states.len();
    }
    assert!(rollbacks > 100, "{rollbacks}");
}
