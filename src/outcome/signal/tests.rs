//! A benchmark over synthetic series. `SEEDS_FROM=0` runs the seeds that the constants were tuned on.

use jiff::{SignedDuration, Timestamp};

use super::*;

/// The scrape intervals that are tried, in seconds.
const INTERVALS: [i64; 3] = [15, 30, 60];
/// The traffic is made in steps of 10 s. These are the steps at which the change is made and has rolled out.
const CHANGE: i64 = 192;
const READY: i64 = CHANGE + 6;
const END: i64 = READY + 60;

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

/// A signal's numerator and denominator, as counters.
type Totals = (f64, f64);

/// The totals at the start of each step, around a ten-minute soak. The change multiplies the signal by `factor`.
fn service(seed: u64, is_errors: bool, factor: f64) -> Vec<Totals> {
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
    let (mut drift, mut burst) = (random.normal(), (0.0, 1.0));
    let mut totals = vec![(0.0, 0.0)];
    for step in 0..=END {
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
            factor * (1.0 + cold * (-((step - READY).max(0) as f64) / cooling).exp())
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
        let (sums, counts) = totals[totals.len() - 1];
        totals.push((sums + sum, counts + calls));
    }
    totals
}

/// The ratio of two rates, as Prometheus gives it if it scrapes one target at this interval.
fn scraped(totals: &[Totals], interval: i64, first_scrape: i64) -> Series {
    let time = |step: i64| Timestamp::from_second(10 * step).unwrap();
    let soak = SignedDuration::from_mins(10);
    let windows = Windows::new(soak, None, time(CHANGE), time(READY), time(END))
        .fitted_to(SignedDuration::from_secs(interval));
    let last_scrape = |second: i64| second - (second - first_scrape).rem_euclid(interval);
    let sample = |second: i64| {
        let step = usize::try_from(second / 10).unwrap();
        let (from, to, part) = (totals[step], totals[step + 1], (second % 10) as f64 / 10.0);
        (
            from.0 + part * (to.0 - from.0),
            from.1 + part * (to.1 - from.1),
        )
    };
    let ratio = |second: i64| {
        let first = sample(last_scrape(second - windows.rate.as_secs()) + interval);
        let last = sample(last_scrape(second));
        (last.0 - first.0) / (last.1 - first.1)
    };
    let points = |(start, end): (Timestamp, Timestamp)| {
        let seconds = (start.as_second()..=end.as_second()).step_by(10);
        seconds
            .map(ratio)
            .filter(|ratio| ratio.is_finite())
            .collect()
    };
    Series {
        before: points(windows.before),
        after: points(windows.after),
        windows,
        ..Series::default()
    }
}

/// At each of the intervals.
fn shares_called_worse(is_errors: bool, factor: f64, count: u32) -> [f64; 3] {
    let first: u32 = std::env::var("SEEDS_FROM").map_or(2_000_000, |seed| seed.parse().unwrap());
    let mut worse = [0.0; 3];
    for seed in first..first + count {
        let totals = service(seed.into(), is_errors, factor);
        for (interval, worse) in INTERVALS.into_iter().zip(&mut worse) {
            let shift = scraped(&totals, interval, seed.into()).compare().unwrap();
            *worse += f64::from(shift.is_worse);
        }
    }
    worse.map(|worse| worse / f64::from(count))
}

#[test]
fn few_harmless_changes_are_called_worse_and_most_bad_ones_are() {
    println!("Called worse, with a scrape every {INTERVALS:?} seconds:");
    let shares = |factor: f64, count| {
        let [errors, latency] =
            [true, false].map(|is_errors| shares_called_worse(is_errors, factor, count));
        println!("Times {factor}: errors {errors:.4?}, latency {latency:.4?}");
        (errors, latency)
    };
    let harmless = shares(1.0, 4000);
    shares(1.5, 200);
    let (doubled, tripled) = (shares(2.0, 1000), shares(3.0, 1000));
    for interval in 0..INTERVALS.len() {
        // A change is judged by both signals.
        assert!(harmless.0[interval] + harmless.1[interval] <= 1.0 / 200.0);
        assert!(tripled.0[interval] >= 0.85 && doubled.1[interval] >= 0.9);
    }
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
