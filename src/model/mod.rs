//! The words that the rules speak in: a setting's [`Path`], and its [`Value`].
//!
//! A record stores both as text. That text is taken apart here and nowhere else, so a rule matches on an enum.

pub mod address;
mod amount;
mod field;
pub mod image;
mod meaning;
pub mod path;
mod value;

pub use amount::{Amount, same_value};
pub use field::{Field, Probe, ProbeTiming};
pub use path::Path;
pub use value::Value;

/// Short text is inline and long text is shared, so a clone never allocates.
pub type Text = smol_str::SmolStr;
