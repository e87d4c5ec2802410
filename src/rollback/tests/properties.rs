//! Random workloads and ConfigMaps, changed and then rolled back. Only the stored bytes say what is right.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use super::{PERSON, Scenario, Stored, WITH_OLD_SECRETS};
use crate::{
    rollback::{Requester, RollbackPlan},
    testing::{Dice, app, config_map, seeds_to_try},
};

const KEYS: [&str; 14] = [
    "MODE",
    "TIMEOUT",
    "GREETING",
    "HOSTS",
    "JAVA_OPTS",
    "STATUS",
    "DB_PASSWORD",
    "DATABASE_URL",
    "level",
    "nginx.conf",
    "app.yaml",
    "app.json",
    "app.env",
    "rules.bin",
];
const WHOLE_SECRETS: [&str; 2] = ["DB_PASSWORD", "DATABASE_URL"];
const GENERATIONS: [&str; 5] = [
    "b2c4d5f6g7",
    "h8k9m2t4b5",
    "c6d7f8g9h2",
    "k4m5t6b7c8",
    "d9f2g4h5k6",
];

/// What a key's text is made from.
#[derive(Clone, Copy, Debug, Default)]
struct Value {
    setting: usize,
    secret: usize,
    comment: usize,
    is_broken: bool,
}

impl Value {
    fn text(self, key: &str) -> String {
        let Self {
            setting: n,
            secret,
            comment,
            is_broken,
        } = self;
        let (secret, end) = (password(secret), if is_broken { "" } else { "}" });
        match key {
            "MODE" => format!("mode-{n}"),
            "TIMEOUT" => format!("{}s", 30 + n),
            "GREETING" => format!("Привет {n}{}", ["", "\n", " "][n % 3]),
            "HOSTS" => format!("{}last-{n}", "host.example.com,".repeat(20)),
            "JAVA_OPTS" => format!("-Xmx{}m -Ddb.password={secret}", 256 + n),
            // What Precedent itself shows in the place of a value.
            "STATUS" => format!(
                "{} {n}",
                ["(missing key)", "(binary 43e318f2afeebca6)", "cut… (00)"][n % 3]
            ),
            "DB_PASSWORD" => secret,
            "DATABASE_URL" => format!("postgres://app:{secret}@db-{n}/app"),
            "level" => format!("level-{n}\n"),
            "nginx.conf" => format!(
                "# {comment}\nevents {{}}\nhttp {{\n  client_max_body_size {}m;\n{end}\n",
                n + 1
            ),
            "app.yaml" => format!("# {comment}\npool: {{size: {n}{end}\npassword: {secret}\n"),
            "app.json" => format!("{{\"pool\": {n},\r\n \"token\": \"{secret}\"{end}\r\n"),
            "app.env" => format!("# {comment}\nLIMIT={n}\nAPI_KEY={secret}\n"),
            _ => format!("//4{n:04}="),
        }
    }
}

fn password(number: usize) -> String {
    format!("s3cret-Zq8{number}x")
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Use {
    Variables,
    Files,
    /// One variable, and one file by `items`.
    Some,
}

#[derive(Clone, Debug)]
struct Config {
    base: &'static str,
    usage: Use,
    /// Kustomize names each version anew.
    generation: Option<usize>,
    is_immutable: bool,
    values: BTreeMap<&'static str, Value>,
}

impl Config {
    fn random(base: &'static str, dice: &mut Dice) -> Self {
        let keys = KEYS
            .into_iter()
            .filter(|key| ["MODE", "app.yaml"].contains(key) || dice.one_in(3));
        let values = keys.map(|key| (key, Value::default())).collect();
        let usage = dice.pick(&[Use::Variables, Use::Files, Use::Files, Use::Some]);
        Self {
            base,
            usage,
            generation: dice.one_in(4).then_some(0),
            is_immutable: dice.one_in(10),
            values,
        }
    }

    fn name(&self) -> String {
        self.generation.map_or(self.base.into(), |at| {
            format!("{}-{}", self.base, GENERATIONS[at])
        })
    }

    fn is_read(&self, key: &str) -> bool {
        match self.usage {
            Use::Variables => key != "rules.bin",
            Use::Files => true,
            Use::Some => ["MODE", "app.yaml"].contains(&key),
        }
    }

    fn manifest(&self) -> Json {
        let mut manifest = config_map(&self.name(), json!({}));
        manifest["metadata"]["labels"] = json!({"team": self.base});
        manifest["immutable"] = self.is_immutable.into();
        for (key, value) in &self.values {
            manifest[if *key == "rules.bin" {
                "binaryData"
            } else {
                "data"
            }][key] = value.text(key).into();
        }
        manifest
    }
}

#[derive(Clone, Debug)]
struct ModelRelease {
    tag: usize,
    mode: usize,
    /// Of a variable, and of two flags that have one name.
    secrets: [usize; 3],
    restarts: usize,
    checksum: Option<usize>,
    configs: [Config; 2],
}

impl ModelRelease {
    fn workload(&self) -> Json {
        let [token, reader, writer] = self.secrets.map(password);
        let args = [
            "--user=reader",
            &format!("--password={reader}"),
            "--user=writer",
            &format!("--password={writer}"),
        ];
        let mut workload = app()
            .tag(&format!("1.{}", self.tag))
            .env("LEVEL", self.mode)
            .env("API_TOKEN", token);
        let (mut sources, mut volumes) = (Vec::new(), Vec::new());
        for config in &self.configs {
            let (name, base) = (config.name(), config.base);
            match config.usage {
                Use::Variables => sources
                    .push(json!({"configMapRef": {"name": name}, "prefix": format!("{base}_")})),
                Use::Files => volumes.push(json!({"name": base, "configMap": {"name": name}})),
                Use::Some => {
                    let source = json!({"configMapKeyRef": {"name": name, "key": "MODE"}});
                    workload = workload
                        .variable(json!({"name": format!("{base}_MODE"), "valueFrom": source}));
                    let items = json!([{"key": "app.yaml", "path": "app.yaml"}]);
                    volumes
                        .push(json!({"name": base, "configMap": {"name": name, "items": items}}));
                }
            }
        }
        let mut workload = workload
            .container(json!({"args": args, "envFrom": sources}))
            .pod(json!({"volumes": volumes}))
            .json();
        let mut stamps = json!({"kubectl.kubernetes.io/restartedAt": self.restarts.to_string()});
        if let Some(checksum) = self.checksum {
            stamps["checksum/config"] = checksum.to_string().into();
        }
        workload["spec"]["template"]["metadata"]["annotations"] = stamps;
        workload
    }

    fn objects(&self) -> Vec<Json> {
        self.configs
            .iter()
            .map(Config::manifest)
            .chain([self.workload()])
            .collect()
    }
}

/// Where a secret is: a ConfigMap's position and a key, or else the template's variable.
type Place = Option<(usize, &'static str)>;

struct RollbackStory {
    dice: Dice,
    good: ModelRelease,
    now: ModelRelease,
    /// Every new value is one that has not been seen.
    counter: usize,
    rotated: BTreeSet<Place>,
    changed_in_a_release: BTreeSet<Place>,
}

impl RollbackStory {
    fn fresh(&mut self) -> usize {
        self.counter += 1;
        self.counter
    }

    /// A release always changes a setting, and perhaps much else.
    fn release(&mut self) {
        let before = self.now.clone();
        let (fresh, position) = (self.fresh(), self.dice.below(2));
        match self.dice.below(4) {
            0 => self.now.tag = fresh,
            1 => self.now.mode = fresh,
            _ => {
                self.now.configs[position]
                    .values
                    .get_mut("MODE")
                    .unwrap()
                    .setting = fresh;
            }
        }
        for _ in 0..self.dice.below(4) {
            self.edit_anything();
        }
        for (position, (config, old)) in
            self.now.configs.iter_mut().zip(&before.configs).enumerate()
        {
            let changed = KEYS
                .into_iter()
                .filter(|key| value(&config.manifest(), key) != value(&old.manifest(), key));
            self.changed_in_a_release
                .extend(changed.map(|key| Some((position, key))));
            if config.manifest() != old.manifest() {
                config.generation = config.generation.map(|at| at + 1);
                self.now.checksum = self.now.checksum.map(|_| fresh);
            }
        }
    }

    fn edit_anything(&mut self) {
        let (fresh, position, key) = (self.fresh(), self.dice.below(2), self.dice.pick(&KEYS));
        if self.dice.one_in(8) {
            let secret = self.dice.below(3);
            self.now.secrets[secret] = fresh;
            return self
                .changed_in_a_release
                .extend((secret == 0).then_some(None));
        }
        let values = &mut self.now.configs[position].values;
        match (self.dice.below(6), values.get_mut(key)) {
            (_, None) => {
                values.insert(
                    key,
                    Value {
                        setting: fresh,
                        secret: fresh,
                        ..Value::default()
                    },
                );
            }
            (0, _) if !["MODE", "app.yaml"].contains(&key) => {
                values.remove(key);
            }
            (1, Some(value)) => value.secret = fresh,
            (2 | 3, Some(value)) => value.is_broken = true,
            (_, Some(value)) => value.setting = fresh,
        }
    }

    /// Of a whole variable or key, in place.
    fn rotate(&mut self) {
        let (fresh, position, key) = (
            self.fresh(),
            self.dice.below(2),
            self.dice.pick(&WHOLE_SECRETS),
        );
        let config = &mut self.now.configs[position];
        if config.generation.is_none()
            && let Some(value) = config.values.get_mut(key)
        {
            value.secret = fresh;
            self.rotated.insert(Some((position, key)));
        } else {
            self.now.secrets[0] = fresh;
            self.rotated.insert(None);
        }
    }

    fn comment(&mut self) {
        let fresh = self.fresh();
        let mounted = self
            .now
            .configs
            .iter_mut()
            .filter(|map| map.usage != Use::Variables && map.generation.is_none());
        mounted.for_each(|config| config.values.get_mut("app.yaml").unwrap().comment = fresh);
    }

    fn tell(seed: u32) -> (Self, Scenario) {
        let mut dice = Dice::new(seed);
        let configs = ["first", "second"].map(|base| Config::random(base, &mut dice));
        let checksum = dice.one_in(2).then_some(0);
        let good = ModelRelease {
            tag: 0,
            mode: 0,
            secrets: [1, 2, 3],
            restarts: 0,
            checksum,
            configs,
        };
        let mut namespace = Scenario::running(good.objects());
        let (rotated, changed_in_a_release) = Default::default();
        let mut story = Self {
            dice,
            now: good.clone(),
            good,
            counter: 3,
            rotated,
            changed_in_a_release,
        };
        let steps = 1 + story.dice.below(4);
        let failure = story.dice.below(steps);
        for step in 0..steps {
            match story.dice.below(4) {
                _ if step == failure => story.release(),
                0 => story.release(),
                1 => story.rotate(),
                2 => story.comment(),
                _ => story.now.restarts += 1,
            }
            let objects = story.now.objects();
            namespace = if step == failure {
                namespace.failed(objects)
            } else {
                namespace.pending(objects)
            };
        }
        for (old, new) in story.good.configs.iter().zip(&story.now.configs) {
            if old.name() != new.name() && story.dice.one_in(2) {
                namespace = namespace.pruning(&old.name());
            }
        }
        (story, namespace)
    }

    fn stays_rotated(&self, place: Place) -> bool {
        self.rotated.contains(&place) && !self.changed_in_a_release.contains(&place)
    }

    /// Whatever is written was there in the good state, even by a plan that is not whole.
    fn check_writes(&self, namespace: &Scenario, after: &Stored) {
        let Scenario { good, stored, .. } = namespace;
        if without_restarts(after.template()) != without_restarts(stored.template()) {
            assert_eq!(without_restarts(after.template()), self.good_template());
        }
        for (name, manifest) in &after.config_maps {
            let Some(before) = stored.config_maps.get(name) else {
                let [made, original] = [manifest, &good.config_maps[name]].map(|manifest| {
                    ["/data", "/binaryData", "/immutable", "/metadata/labels"]
                        .map(|part| manifest.pointer(part))
                });
                assert_eq!(made, original, "{name} is made again as it was");
                continue;
            };
            assert!(
                manifest == before || before["immutable"] == false,
                "{name} is immutable"
            );
            for key in KEYS
                .into_iter()
                .filter(|key| value(manifest, key) != value(before, key))
            {
                assert_eq!(
                    value(manifest, key),
                    value(&good.config_maps[name], key),
                    "{key} of {name}"
                );
            }
        }
    }

    /// After a whole plan, pods get what they got in the good state.
    fn check_arrival(&self, namespace: &Scenario, after: &Stored) {
        assert_eq!(without_restarts(after.template()), self.good_template());
        for (position, config) in self.good.configs.iter().enumerate() {
            let name = config.name();
            for key in KEYS.into_iter().filter(|key| config.is_read(key)) {
                let is_rotated = self.stays_rotated(Some((position, key)));
                let expected = if is_rotated {
                    &namespace.stored
                } else {
                    &namespace.good
                };
                let [found, expected] = [after, expected]
                    .map(|stored| value(&stored.config_maps[&name], key).map(without_comments));
                assert_eq!(found, expected, "{key} of {name}");
            }
        }
    }

    /// Unless they were asked for, pods get no secret that they do not have now.
    fn check_secrets(&self, namespace: &Scenario, after: &Stored) {
        let known = |stored: &Stored| {
            let template = stored.template().to_string();
            let mut text = template.clone();
            for config in self.good.configs.iter().chain(&self.now.configs) {
                if !template.contains(&config.name()) {
                    continue;
                }
                let manifest = stored.config_maps.get(&config.name());
                let read = KEYS.into_iter().filter(|key| config.is_read(key));
                text.extend(read.filter_map(|key| Some(value(manifest?, key)?.1)));
            }
            (0..=self.counter)
                .filter(|number| text.contains(&password(*number)))
                .collect::<BTreeSet<_>>()
        };
        assert!(
            known(after).is_subset(&known(&namespace.stored)),
            "an old secret is back"
        );
    }

    fn good_template(&self) -> Json {
        let mut good = self.good.clone();
        if self.stays_rotated(None) {
            good.secrets[0] = self.now.secrets[0];
        }
        without_restarts(&good.workload()["spec"]["template"])
    }
}

/// The field that has the key, and its text.
fn value<'a>(manifest: &'a Json, key: &str) -> Option<(&'static str, &'a str)> {
    ["data", "binaryData"]
        .into_iter()
        .find_map(|field| Some((field, manifest[field][key].as_str()?)))
}

fn without_comments<'a>((field, text): (&'a str, &'a str)) -> (&'a str, Vec<&'a str>) {
    (
        field,
        text.split('\n')
            .filter(|line| !line.starts_with('#'))
            .collect(),
    )
}

fn without_restarts(template: &Json) -> Json {
    let mut template = template.clone();
    template["metadata"]["annotations"]
        .as_object_mut()
        .unwrap()
        .retain(|key, _| !key.ends_with("/restartedAt"));
    template
}

/// Names the story if an assertion fails.
struct Trying<'a>(u32, &'a str, &'a RollbackPlan);

impl Drop for Trying<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!(
                "seed {}, {}, with obstacles {:?}",
                self.0, self.1, self.2.obstacles
            );
        }
    }
}

#[test]
fn a_plan_writes_only_what_was_there_and_is_whole_only_if_it_arrives() {
    let mut refused: BTreeMap<&str, u32> = BTreeMap::new();
    let stories = seeds_to_try(2000);
    for seed in 0..stories {
        let (story, mut namespace) = RollbackStory::tell(seed);
        for (how, requester, has_copies) in [
            ("with copies and old secrets", WITH_OLD_SECRETS, true),
            ("with copies", Requester::Operator, true),
            ("without copies", PERSON, false),
        ] {
            namespace = if has_copies {
                namespace
            } else {
                namespace.without_copies()
            };
            let plan = namespace.plan(requester);
            let (_trying, after) = (Trying(seed, how, &plan), namespace.after(&plan));
            story.check_writes(&namespace, &after);
            if plan.is_whole() {
                story.check_arrival(&namespace, &after);
            }
            if requester == WITH_OLD_SECRETS {
                let has_immutable = story.good.configs.iter().any(|config| config.is_immutable);
                assert!(
                    plan.is_whole() || has_immutable,
                    "all that it needs is kept"
                );
            } else {
                story.check_secrets(&namespace, &after);
            }
            *refused.entry(how).or_default() += u32::from(!plan.is_whole());
        }
    }
    println!("Refused, of {stories} plans each: {refused:?}");
    assert!(
        refused
            .values()
            .all(|count| (1..stories * 3 / 4).contains(count)),
        "{refused:?}"
    );
}
