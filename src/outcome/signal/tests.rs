//! A benchmark over synthetic series. `SEEDS_FROM=0` runs the seeds that the constants were tuned on.

use super::*;

struct Noise(u64);

impl Noise {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) >> 11) as f64 / (1_u64 << 53) as f64
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        low * (high / low).powf(self.uniform())
    }

    fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform()).ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    fn count(&mut self, expected: f64) -> f64 {
        if expected > 30.0 {
            return (expected + expected.sqrt() * self.normal())
                .round()
                .max(0.0);
        }
        let (mut count, mut left) = (0.0, self.uniform());
        while left > (-expected).exp() {
            (count, left) = (count + 1.0, left * self.uniform());
        }
        count
    }
}

/// A ten-minute soak in steps of 10 s, with rates over a minute. The change multiplies the signal by `factor`.
fn service(seed: u64, is_errors: bool, factor: f64) -> Series {
    const CHANGE: usize = 186;
    const READY: usize = CHANGE + 6;
    let mut random = Noise(seed.wrapping_mul(0x2545_f491_4f6c_dd1d));
    let (requests, level) = (
        10.0 * random.between(1.0, 500.0),
        if is_errors {
            random.between(0.002, 0.05)
        } else {
            random.between(5.0, 500.0)
        },
    );
    let (noise, memory) = (
        random.between(0.03, 0.25),
        (-1.0 / random.between(1.0, 30.0)).exp(),
    );
    let (phase, cold, cooling) = (
        std::f64::consts::TAU * random.uniform(),
        random.between(0.2, 4.0),
        random.between(1.0, 6.0),
    );
    let (mut drift, mut burst, mut steps) = (random.normal(), (0.0, 1.0), Vec::new());
    for step in 0..READY + 60 {
        let day = (phase + std::f64::consts::TAU * step as f64 / 8640.0).sin();
        drift = memory * drift + (1.0 - memory * memory).sqrt() * random.normal();
        burst = if random.uniform() < 1.0 / 180.0 {
            (random.between(1.0, 12.0), random.between(2.0, 10.0))
        } else {
            (burst.0 - 1.0, burst.1)
        };
        let warm_up = if step < CHANGE {
            1.0
        } else {
            factor * (1.0 + cold * (-(step.saturating_sub(READY) as f64) / cooling).exp())
        };
        let truth = level
            * (1.0 + 0.3 * day)
            * (noise * drift).exp()
            * warm_up
            * if burst.0 > 0.0 { burst.1 } else { 1.0 };
        let calls = random.count(requests * (1.0 + 0.6 * day));
        let sum = if is_errors {
            random.count(calls * truth).min(calls)
        } else {
            truth * (calls + calls.sqrt() * random.normal()).max(0.0)
        };
        steps.push((sum, calls));
    }
    let rates = |steps: &[(f64, f64)]| {
        let rate = |minute: &[(f64, f64)]| {
            minute.iter().map(|second| second.0).sum::<f64>()
                / minute.iter().map(|second| second.1).sum::<f64>()
        };
        steps
            .windows(6)
            .map(rate)
            .filter(|value| value.is_finite())
            .collect()
    };
    Series {
        before: rates(&steps[..CHANGE]),
        after: rates(&steps[READY + 10..]),
        ..Series::default()
    }
}

fn share_called_worse(is_errors: bool, factor: f64, count: u64) -> f64 {
    let first = std::env::var("SEEDS_FROM").map_or(2_000_000, |seed| seed.parse().unwrap());
    let worse = (first..first + count).filter(|seed| {
        service(*seed, is_errors, factor)
            .compare()
            .is_some_and(|shift| shift.is_worse)
    });
    worse.count() as f64 / count as f64
}

#[test]
fn few_harmless_changes_are_called_worse_and_most_bad_ones_are() {
    let harmless = [true, false].map(|is_errors| share_called_worse(is_errors, 1.0, 4000));
    let caught = [
        share_called_worse(true, 3.0, 3000),
        share_called_worse(false, 2.0, 1000),
    ];
    println!(
        "Errors and latency: harmless and called worse {harmless:?}; tripled or doubled, and caught {caught:?}"
    );
    for factor in [1.5, 1.75, 2.0] {
        println!(
            "Times {factor}: caught {:?}",
            [true, false].map(|is_errors| share_called_worse(is_errors, factor, 200))
        );
    }
    // A change is judged by both signals.
    assert!(
        harmless.iter().sum::<f64>() <= 1.0 / 200.0 && caught.iter().all(|share| *share >= 0.9)
    );
}

fn steady(worse: Worse, before: f64, after: f64) -> Series {
    let wavering = |level: f64, count| {
        (0..count)
            .map(|step: u32| level * (1.0 - f64::from(step % 20) / 1000.0))
            .collect()
    };
    Series {
        worse,
        before: wavering(before, 40),
        after: wavering(after, 45),
        ..Series::default()
    }
}

#[test]
fn only_a_material_move_in_the_worse_direction_counts() {
    for (series, is_worse) in [
        (steady(Worse::Higher, 0.0, 0.2), true),
        (steady(Worse::Higher, 0.2, 0.0), false),
        (steady(Worse::Higher, 0.0, 0.0), false),
        (steady(Worse::Higher, 0.0, 0.0005), false),
        (steady(Worse::Higher, 100.0, 130.0), false),
        (
            Series {
                least_effect: Some(20.0),
                ..steady(Worse::Higher, 100.0, 130.0)
            },
            true,
        ),
        (
            Series {
                least_effect: Some(500.0),
                ..steady(Worse::Higher, 100.0, 300.0)
            },
            false,
        ),
        (steady(Worse::Lower, 1.0, 0.8), true),
        (steady(Worse::Lower, 900.0, 800.0), false),
        (steady(Worse::Lower, 900.0, 300.0), true),
    ] {
        assert_eq!(
            series.compare().unwrap().is_worse,
            is_worse,
            "{:?}",
            series.compare()
        );
    }
    assert_eq!(
        Series {
            before: vec![0.0; 5],
            ..steady(Worse::Higher, 0.0, 0.2)
        }
        .compare(),
        None
    );
}
