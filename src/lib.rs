//! Precedent remembers what each workload and ConfigMap change did, and stops the one that already failed.
//!
//! This library is the inside of the `precedent` binary. Its interfaces are the command line and the resources.

// One object's text or date must not stop the gate for everyone. `clippy.toml` narrows the first of these to times.
#![cfg_attr(
    not(test),
    deny(
        clippy::arithmetic_side_effects,
        clippy::indexing_slicing,
        clippy::string_slice,
        clippy::todo,
        clippy::unimplemented,
        clippy::unreachable
    )
)]

mod api;
mod blame;
mod change;
mod cli;
mod cluster;
mod commands;
mod controller;
mod gate;
mod history;
mod http;
mod import;
mod integrations;
mod json;
mod judge;
mod model;
mod neighbours;
mod objects;
mod operator;
mod outcome;
mod panics;
mod recorder;
mod redact;
mod rollback;
mod settings;
#[cfg(test)]
mod testing;
mod text;
mod time;
mod ui;
mod words;

#[cfg(feature = "bench")]
#[doc(hidden)]
pub mod bench;
#[cfg(any(test, feature = "fuzz"))]
#[doc(hidden)]
pub mod readers;

pub use cli::main;

/// A hash map with a quicker hash than the standard one.
type Map<K, V> = foldhash::HashMap<K, V>;

/// A review makes hundreds of small allocations, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
