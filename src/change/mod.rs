//! What a workload's pods get, and the move from one such state to another.
//!
//! ```text
//! Workload   --> Template --+
//!                           +--> State --(before, after)--> Transition
//! ConfigMap  --> File ------+
//! ```

mod bundle;
mod first_release;
mod given_secrets;
mod identity;
mod keys;
mod probes;
mod recognise;
mod resolve;
mod snapshot;
mod state;
mod transition;
mod transitions;

pub use bundle::{Bundle, Edit};
pub use given_secrets::{Cut, GivenSecrets};
pub use identity::Identity;
pub use keys::KeysRead;
pub use snapshot::Snapshot;
pub use state::State;
pub use transition::{Edited, Intent, Transition};

#[cfg(test)]
mod tests;
