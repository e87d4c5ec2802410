//! A seeded simulation of 200 services that call each other, on a busy day. It knows the true cause of every failure.
//!
//! `docs/figures.md` has the method and the figures. `FIRST_SEED=n ALL_SEEDS=1` tries five seeds from `n`.

mod day;
mod scoring;
mod services;

use day::Day;

use crate::testing::{Share, seeds_to_try};

#[derive(Debug, Default)]
struct Figures {
    /// Of the incidents that a change caused: where the guilty one is among the suspects of a workload that failed.
    first_suspect: Share,
    among_three: Share,
    /// The same, where no address between that workload and the change is in a Secret.
    first_where_visible: Share,
    among_three_where_visible: Share,
    /// The same, of only those in which that workload is not the one that was changed.
    first_suspect_of_victim: Share,
    /// Whether the guilty change was the latest before the failure, in the cluster and in the workload's namespace.
    latest_in_cluster: Share,
    latest_in_namespace: Share,
    /// Of the harmless changes, at the end of the day.
    keep_concern: Share,
    /// Of the harmless changes that were undone. The unlucky met a failure that nothing visible tells from their own.
    innocent_held: Share,
    unlucky_held: Share,
    /// Of the changes that crashed their own pods. The confounded did so in an outage, or while a dependency was failing.
    own_crash_held: Share,
    confounded_crash_held: Share,
    /// Of those that crashed a caller with a visible address, and were undone alone.
    callers_crash_held: Share,
}

#[test]
fn the_guilty_change_is_found_and_held_and_the_innocent_are_let_be() {
    let first = std::env::var("FIRST_SEED").map_or(0, |seed| seed.parse().unwrap());
    let mut figures = Figures::default();
    for seed in first..first + seeds_to_try(5) {
        Day::new(seed).run(&mut figures);
    }
    println!("{figures:?}");
    // One day has only about twenty incidents, so these bounds are looser than the figures of many days.
    assert!(figures.first_suspect.hits > figures.latest_in_namespace.hits);
    assert!(figures.first_where_visible.is_at_least(85));
    assert!(figures.among_three_where_visible.is_at_least(96));
    assert!(figures.keep_concern.is_at_most(3));
    assert!(figures.innocent_held.is_at_most(1));
    assert!(figures.own_crash_held.is_at_least(60));
    assert!(figures.callers_crash_held.is_at_least(40));
}
