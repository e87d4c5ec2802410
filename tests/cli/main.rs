//! The commands that need no cluster.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod action;
mod api;
mod check;
mod examples;
mod far_dates;
mod fit_score;
mod import;
mod model;
mod questions;
mod released;
#[path = "../support/mod.rs"]
mod support;

use support::Shell;

/// A shell with a copy of one example's files.
fn example(name: &str) -> Shell {
    let shell = Shell::new();
    shell.ok(&format!("cp $ROOT/examples/{name}/* ."));
    shell
}

const CHECK: &str =
    "precedent check -f new.yaml --old old.yaml --history history.yaml --now 2026-04-01";
