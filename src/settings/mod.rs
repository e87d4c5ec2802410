//! Pod templates and files become named settings, and two sets of settings become a list of changes.
//!
//! A record keeps what this module made of the objects of its day. After a release, a change to how anything here is
//! read or masked needs a new `api::Reading`, and nothing else: no copy of the old rules is kept.

pub mod arguments;
pub mod command;
mod cut;
pub mod defaults;
mod diff;
pub mod directives;
mod entry;
mod file;
pub mod formats;
mod kustomize;
pub mod lines;
pub mod object;
mod quirks;
pub mod shallow_toml;
pub mod stamp;
mod statements;
mod table;
pub mod template;
mod template_reader;
mod tree;
pub mod variables;

pub use entry::Entry;
pub use file::File;
pub use kustomize::base_name;
pub use table::Settings;
pub use template::{ReadAs, Reference, Template};
