//! Random stories of whole releases, each with a Secret, a ConfigMap and a workload, in the order that its tool sends them.
//!
//! The oracle is [`Release`], which knows what is wrong with it.

use serde_json::{Value as Json, json};

use super::model::{Cluster, SOAK};
use crate::{
    api::{Digest, Kind, Verdict},
    judge::Assessment,
    objects::Object,
    testing::{Dice, app, config_map, helm},
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Tool {
    /// Edits the Secret and the ConfigMap in place, and has a checksum of each on the template.
    Helm,
    /// Makes a new Secret and ConfigMap, each with a hash in its name.
    Kustomize,
}

#[derive(Clone, Debug, PartialEq)]
struct Release {
    tag: String,
    timeout: u32,
    mode: String,
    password: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Part {
    Tag,
    Timeout,
    Mode,
    Password,
}

const PARTS: [Part; 4] = [Part::Tag, Part::Timeout, Part::Mode, Part::Password];

impl Release {
    /// With a good value that no release has had, since `number` is new.
    fn with_good(&self, part: Part, number: u32) -> Self {
        let mut next = self.clone();
        match part {
            Part::Tag => next.tag = number.to_string(),
            Part::Timeout => next.timeout = 30 + number,
            Part::Mode => next.mode = format!("m{number}"),
            Part::Password => next.password = format!("right{number}"),
        }
        next
    }

    fn with_bad(&self, part: Part, number: u32) -> Self {
        let mut next = self.clone();
        match part {
            Part::Tag => next.tag = format!("bad{number}"),
            Part::Timeout => next.timeout = 8,
            Part::Mode => next.mode = "crash".into(),
            Part::Password => next.password = format!("wrong{number}"),
        }
        next
    }

    fn has_settings_of(&self, other: &Self) -> bool {
        (&self.tag, self.timeout, &self.mode) == (&other.tag, other.timeout, &other.mode)
    }
}

/// Ten of the letters that Kustomize uses.
fn hash(text: &str) -> String {
    let digits = Digest::of([text]).to_string();
    let letter =
        |digit: char| char::from(b"bcdfghkmt2456789"[digit.to_digit(16).unwrap() as usize]);
    digits.chars().take(10).map(letter).collect()
}

struct Manifests {
    secret: String,
    config_map: Json,
    workload: Json,
}

#[derive(Debug, Default)]
struct Tally {
    held: usize,
    held_with_secret: usize,
    pinned: usize,
    spared_by_secret: usize,
}

struct Story<'a> {
    dice: Dice,
    cluster: Cluster,
    tool: Tool,
    kind: Kind,
    good: Release,
    numbers: u32,
    /// How many good releases in a row have changed the password.
    rotations: usize,
    log: Vec<String>,
    tally: &'a mut Tally,
}

impl<'a> Story<'a> {
    fn new(seed: u32, tally: &'a mut Tally) -> Self {
        let mut dice = Dice::new(seed);
        let tool = dice.pick(&[Tool::Helm, Tool::Kustomize]);
        let kind = dice.pick(&[Kind::Deployment, Kind::StatefulSet]);
        let mut cluster = Cluster::with_nodes(1);
        cluster.has_logs = dice.one_in(2);
        Self {
            log: vec![format!(
                "seed {seed}, a {kind:?} by {tool:?}, with logs: {}",
                cluster.has_logs
            )],
            good: Release {
                tag: "0".into(),
                timeout: 30,
                mode: "m0".into(),
                password: "right0".into(),
            },
            numbers: 0,
            rotations: 0,
            dice,
            cluster,
            tool,
            kind,
            tally,
        }
    }

    fn tell(&mut self) {
        self.ship(&self.good.clone(), SOAK + 60);
        for _ in 0..4 {
            match self.dice.below(5) {
                0 | 1 => self.good_release(),
                2 if self.cluster.has_logs => self.one_mistake_under_two_images(),
                _ => self.bad_release(),
            }
        }
    }

    fn number(&mut self) -> u32 {
        self.numbers += 1;
        self.numbers
    }

    fn with_some_good_changes(&mut self) -> Release {
        let mut release = self.good.clone();
        for part in PARTS {
            // A checksum that moves in every release says nothing, so nothing visible would set its failure apart.
            if self.dice.one_in(3) && (part != Part::Password || self.rotations < 2) {
                release = release.with_good(part, self.number());
            }
        }
        release
    }

    fn good_release(&mut self) {
        let release = self.with_some_good_changes();
        self.require_admitted(&release);
        self.ship(&release, SOAK + 60);
        if !release.has_settings_of(&self.good) {
            self.rotations = if release.password == self.good.password {
                0
            } else {
                self.rotations + 1
            };
        }
        self.good = release;
    }

    /// One mistake rides with good changes, fails, and is rolled back. Then it comes again, and so does its fix.
    fn bad_release(&mut self) {
        let (intended, part) = (self.with_some_good_changes(), self.dice.pick(&PARTS));
        let bad = intended.with_bad(part, self.number());
        self.fail_and_roll_back(&bad);

        // A Secret is stored before the gate sees anything, so a release that changes nothing else has nothing to hold.
        if !bad.has_settings_of(&self.good) {
            self.require_held(&bad);
            self.tally.held_with_secret += usize::from(bad.password != self.good.password);
        }
        let mended = bad.with_good(part, self.number());
        for innocent in [&intended, &mended] {
            self.require_admitted(innocent);
        }
        self.tally.spared_by_secret +=
            usize::from(part == Part::Password && !intended.has_settings_of(&self.good));
    }

    fn one_mistake_under_two_images(&mut self) {
        let mistake = self.good.with_bad(Part::Mode, 0);
        for _ in 0..2 {
            let bad = mistake.with_good(Part::Tag, self.number());
            self.fail_and_roll_back(&bad);
        }
        let third = mistake.with_good(Part::Tag, self.number());
        self.require_held(&third);
        self.tally.pinned += 1;
        self.require_admitted(&Release {
            mode: self.good.mode.clone(),
            ..third
        });
    }

    fn fail_and_roll_back(&mut self, bad: &Release) {
        let good = self.good.clone();
        self.ship(bad, 90);
        self.require_admitted(&good);
        self.ship(&good, SOAK + 120);
    }

    fn manifests(&self, release: &Release) -> Manifests {
        let data = json!({"TIMEOUT": release.timeout.to_string(), "MODE": release.mode});
        let (of_config, of_secret) = (hash(&data.to_string()), hash(&release.password));
        let (settings, secret) = match self.tool {
            Tool::Helm => ("settings".into(), "login".into()),
            Tool::Kustomize => (
                format!("settings-{of_config}"),
                format!("login-{of_secret}"),
            ),
        };
        let sources =
            json!([{"configMapRef": {"name": settings}}, {"secretRef": {"name": secret}}]);
        let mut workload = app()
            .tag(&release.tag)
            .container(json!({"envFrom": sources}))
            .of_kind(self.kind);
        let mut config_map = config_map(&settings, data);
        if self.tool == Tool::Helm {
            workload["spec"]["template"]["metadata"]["annotations"] =
                json!({"checksum/config": of_config, "checksum/secret": of_secret});
            (workload, config_map) = (helm("shop", workload), helm("shop", config_map));
        }
        Manifests {
            secret,
            config_map,
            workload,
        }
    }

    /// Sends it past the gate, as someone with an override would.
    fn ship(&mut self, release: &Release, seconds: i64) {
        let Manifests {
            secret,
            config_map,
            workload,
        } = self.manifests(release);
        let is_late = self.dice.one_in(3);
        self.log
            .push(format!("{release:?}, with its workload late: {is_late}"));
        self.cluster
            .passwords
            .insert(secret, release.password.clone());
        self.cluster.store(config_map);
        if is_late {
            self.cluster.wait(1);
        }
        self.cluster.apply(workload, seconds);
    }

    /// The gate's answer to the first object that it denies, or else to the workload.
    fn ask(&mut self, release: &Release) -> Assessment {
        let Manifests {
            config_map,
            workload,
            ..
        } = self.manifests(release);
        let name = config_map["metadata"]["name"].as_str().unwrap();
        let stored = self
            .cluster
            .world
            .inventory
            .config_map("prod", name)
            .cloned();
        let of_config_map = self.cluster.ask(config_map.clone()).0;
        // The gate never denies a new ConfigMap.
        if stored.is_some() && of_config_map.verdict == Verdict::Hold {
            return of_config_map;
        }
        self.cluster.store(config_map);
        let of_workload = self.cluster.ask(workload).0;
        if let Some(stored) = stored {
            self.cluster.world.store(Object::ConfigMap(stored));
        }
        of_workload
    }

    fn require_held(&mut self, release: &Release) {
        let answer = self.ask(release);
        let is_held = answer.verdict == Verdict::Hold
            && answer.headline().contains("this change failed before");
        self.require(
            is_held,
            &format!(
                "{release:?} is a repeat, and is not held: {}",
                answer.headline()
            ),
        );
        self.tally.held += 1;
    }

    fn require_admitted(&mut self, release: &Release) {
        let answer = self.ask(release);
        self.require(
            answer.verdict != Verdict::Hold,
            &format!(
                "{release:?} is innocent, and is held: {}",
                answer.headline()
            ),
        );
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
fn every_exact_repeat_of_a_release_is_held_and_no_innocent_release_is() {
    let mut tally = Tally::default();
    for seed in 0..300 {
        Story::new(seed, &mut tally).tell();
    }
    let Tally {
        held,
        held_with_secret,
        pinned,
        spared_by_secret,
    } = tally;
    assert!(
        held > 400 && held_with_secret.min(pinned).min(spared_by_secret) > 50,
        "{tally:?}"
    );
}
