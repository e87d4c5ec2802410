//! What a workload's pods get, and the move from one such state to another.
//!
//! ```text
//! Workload   --> Template --+
//!                           +--> State --(before, after)--> Transition
//! ConfigMap  --> File ------+
//! ```

mod bundle;
mod given_secrets;
mod keys;
mod snapshot;
mod state;
mod transition;

pub use bundle::{Bundle, Edit};
pub use given_secrets::{Cut, GivenSecrets};
pub use keys::KeysRead;
pub use snapshot::Snapshot;
pub use state::{MISSING_KEY, State, is_missing_config_map};
pub use transition::{Identity, Transition};

#[cfg(test)]
mod tests;
