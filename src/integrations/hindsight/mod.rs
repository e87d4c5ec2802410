//! One memory for a fleet. Each cluster retains its records in a Hindsight bank, and mirrors the others' failures.
//!
//! ```text
//! records --retain--> bank --list--> mirrored records in the operator's namespace --> the gate
//!                       +---recall by meaning--> check, incident, ask, annotations
//! ```

mod client;
pub mod document;
mod mirror;
mod recall;
mod wording;

pub use client::{Hindsight, Listed, Options};
pub use mirror::Mirror;
pub use recall::Query;
pub use wording::change_in_words;
