//! How often new errors are found, and how often a harmless change is taken for them. `docs/figures.md` has the method.
//!
//! `FIRST_SEED=n TRIALS=m` tries other seeds, and `LOGS=folder` plays that folder's log files in place of the fixtures.

use std::{f64::consts::TAU, rc::Rc};

use crate::{
    outcome::log::fixtures::{PROGRAMS, Recorded},
    recorder::tests::model::{Cluster, Logs, SOAK, Writer},
    testing::{Dice, Share, app},
};

const HARM: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Effect {
    Nothing,
    Rewords,
    /// It leaves out nine in ten of the routine lines.
    LogsLess,
    TriplesTraffic,
    Harms,
}

/// One workload's traffic and troubles, which are all synthetic.
#[derive(Debug)]
struct Weather {
    seed: u32,
    lines_a_second: f64,
    usual_errors: f64,
    /// For how long new pods fail half of their requests, in seconds, before the change and with it.
    start_up: [f64; 2],
    effect: Effect,
}

impl Weather {
    fn new(seed: u32, dice: &mut Dice, is_harmful: bool) -> Self {
        use Effect::{Harms, LogsLess, Nothing, Rewords, TriplesTraffic};
        let usual = [0.0, 0.0, 0.001, 0.003, 0.01, 0.03, 0.1];
        let (usual, effects) = if is_harmful {
            (&usual[..5], &[Harms][..])
        } else {
            (
                &usual[..],
                &[Nothing, Rewords, LogsLess, TriplesTraffic][..],
            )
        };
        Self {
            seed,
            lines_a_second: 100_f64.powf(dice.fraction()),
            usual_errors: dice.pick(usual),
            start_up: [(); 2].map(|()| (300.0 * dice.fraction() - 150.0).max(0.0)),
            effect: dice.pick(effects),
        }
    }

    fn dice(&self, pod: usize, moment: i64) -> Dice {
        let place = u32::try_from(pod).unwrap().wrapping_mul(0x85eb_ca6b);
        Dice::new(self.seed.wrapping_mul(0x9e37_79b9) ^ place ^ u32::try_from(moment).unwrap())
    }

    /// Every third stretch of ten minutes has a burst of up to a minute and a half, in all the pods.
    fn is_in_burst(&self, second: i64) -> bool {
        let mut dice = self.dice(0, second / 600);
        let into_burst = seconds(second % 600) - 600.0 * dice.fraction();
        dice.one_in(3) && (0.0..5.0 + 85.0 * dice.fraction()).contains(&into_burst)
    }

    fn log(&self, writer: &Writer, recorded: &Recorded, lines: f64, errors: [f64; 2]) -> String {
        let is_changed = writer.mode == "new";
        let has = |effect| is_changed && self.effect == effect;
        let day = TAU * seconds(writer.second % 86_400) / 86_400.0;
        let mut traffic = self.lines_a_second / lines * (1.0 + 0.7 * day.sin());
        traffic *= if has(Effect::TriplesTraffic) {
            3.0
        } else {
            1.0
        };
        let (usual_kind, new_kind) = (&recorded.fails, &recorded.fails_otherwise);
        let is_starting = seconds(writer.age) < self.start_up[usize::from(is_changed)];
        let usual = if is_starting || self.is_in_burst(writer.second) {
            0.5
        } else {
            self.usual_errors * lines / errors[0] * (1.0 + 0.5 * day.cos())
        };

        let mut dice = self.dice(writer.pod, writer.second);
        let mut log = String::new();
        let mut time = -(1.0 - dice.fraction()).ln() / traffic;
        while time < 1.0 {
            time -= (1.0 - dice.fraction()).ln() / traffic;
            let requests = if has(Effect::Harms) && dice.fraction() < HARM * lines / errors[1] {
                new_kind
            } else if dice.fraction() < usual {
                [usual_kind, new_kind][usize::from(has(Effect::Rewords))]
            } else if has(Effect::LogsLess) && !dice.one_in(10) {
                continue;
            } else {
                &recorded.works
            };
            log.extend([&requests[dice.below(requests.len())], "\n"]);
        }
        log
    }
}

fn seconds(count: i64) -> f64 {
    f64::from(i32::try_from(count).unwrap())
}

/// Whether a change gets a concern at any time, in a workload with this log.
fn gets_concern(dice: &mut Dice, mut logs: Logs, most_replicas: usize) -> bool {
    let replicas = serde_json::json!({"replicas": 1 + dice.below(most_replicas)});
    let version = |mode| app().spec(replicas.clone()).env("MODE", mode);
    logs.loses_old_pods = dice.one_in(3);
    let mut cluster = Cluster::with_nodes(1);
    cluster.now += jiff::SignedDuration::from_mins(6 * i64::try_from(dice.below(240)).unwrap());
    cluster.logs = Some(logs);
    let minutes = i64::try_from(dice.below(250) * dice.pick(&[1, 16])).unwrap();
    cluster.soak(version("old")).wait(60 * minutes);
    cluster.store(version("new").into());
    (0..=SOAK / 60).any(|_| !cluster.wait(60).records()[1].spec.concerns.is_empty())
}

fn with_fixture(seed: u32, is_harmful: bool) -> bool {
    let mut dice = Dice::new(2 * seed + u32::from(is_harmful));
    let (program, lines, errors) = dice.pick(&PROGRAMS);
    let weather = Weather::new(seed, &mut dice, is_harmful);
    let story = format!("{program}, {weather:?}");
    let recorded = Recorded::of(program);
    let logs =
        Logs::of(move |writer| weather.log(writer, &recorded, lines.into(), errors.map(f64::from)));
    let has_concern = gets_concern(&mut dice, logs, 3);
    if has_concern != is_harmful {
        println!("wrong: {story}");
    }
    has_concern
}

/// Plays a real log in its own order. A harmful change meets it without its errors, and makes every twentieth line one.
fn with_file(seed: u32, is_harmful: bool, text: &str) -> Option<bool> {
    let is_error = |line: &&str| {
        let marks = [" ERROR ", " FATAL ", "[error]", "]: error: ", " E "];
        marks.iter().any(|mark| line.contains(mark))
    };
    let own_errors = text.lines().filter(is_error).map(str::to_owned);
    let routine = text.lines().filter(|line| line.contains("INFO"));
    let made_up = routine.map(|line| line.replacen("INFO", "ERROR", 1));
    let errors: Rc<[_]> = own_errors.chain(made_up).take(100).collect();
    if is_harmful && errors.is_empty() {
        return None;
    }
    let kept = text.lines().filter(|line| !(is_harmful && is_error(line)));
    let lines: Vec<_> = kept.map(str::to_owned).collect();
    let mut dice = Dice::new(seed);
    let pace = dice.pick(&[1, 2, 5]);
    let logs = Logs::of(move |writer| {
        let first = usize::try_from(writer.second).unwrap() * pace;
        let mut dice = Dice::new(seed ^ u32::try_from(writer.second).unwrap());
        let line = |number: usize| {
            let is_error = is_harmful && writer.mode == "new" && dice.fraction() < HARM;
            let from: &[String] = if is_error { &errors } else { &lines };
            from[number % from.len()].clone() + "\n"
        };
        (first..first + pace).map(line).collect()
    });
    Some(gets_concern(&mut dice, logs, 1))
}

fn measure(name: &str, trial: impl Fn(u32, bool) -> Option<bool>) -> [Share; 2] {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = number("FIRST_SEED", 0);
    let shares = [false, true].map(|is_harmful| {
        let mut share = Share::default();
        for seed in first..first + number("TRIALS", 10) {
            trial(seed, is_harmful).inspect(|has_concern| share.count(*has_concern));
        }
        share
    });
    println!("{name}: harmless {:?}, harmful {:?}", shares[0], shares[1]);
    shares
}

#[test]
fn harmful_changes_get_a_concern_and_harmless_ones_do_not() {
    let Some(folder) = std::env::var_os("LOGS") else {
        let [harmless, harmful] =
            measure("fixtures", |seed, harms| Some(with_fixture(seed, harms)));
        return assert!(harmless.is_at_most(1) && harmful.is_at_least(90));
    };
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let text = String::from_utf8_lossy(&std::fs::read(&path).unwrap()).into_owned();
        let name = path.file_name().unwrap().to_string_lossy();
        measure(&name, |seed, harms| with_file(seed, harms, &text));
    }
}
