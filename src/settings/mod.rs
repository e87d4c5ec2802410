//! Pod templates and files become named settings.

pub mod amount;
pub mod arguments;
mod command;
pub mod defaults;
pub mod file;
pub mod formats;
pub mod image;
mod kustomize;
mod lines;
pub mod path;
mod quirks;
mod reading;
pub mod shallow_toml;
mod stamp;
pub mod template;
mod tree;
mod v1;
pub mod values;

pub use amount::Amount;
pub use kustomize::base_name;
pub use quirks::UNBALANCED;
pub use template::{ReadAs, Reference, Template};
pub use values::same_value;
