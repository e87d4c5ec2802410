//! Objects become settings, and two sets of settings become a change.
//!
//! ```text
//! Workload   --> Template --+
//!                           +--> State --(before, after)--> Transition
//! ConfigMap  --> Contents --+
//! ```

mod amount;
mod arguments;
mod bundle;
mod command;
mod config_map;
mod defaults;
mod file;
mod formats;
mod given_secrets;
pub mod image;
mod inventory;
mod keys;
mod lines;
mod meta;
mod neighbour;
mod node;
mod object;
pub mod path;
mod quantity;
mod quirks;
mod reading;
pub mod secret;
mod service;
mod settings;
pub mod shallow_toml;
mod snapshot;
mod stamp;
mod state;
mod status;
mod template;
mod transition;
mod tree;
mod v1;
pub mod workload;

pub use amount::Amount;
pub use bundle::{Bundle, Edit};
pub use config_map::{ConfigMap, Content, Edits, base_name};
pub use given_secrets::{Cut, GivenSecrets};
pub use inventory::Inventory;
pub use keys::KeysRead;
pub use meta::{Meta, Owner, Release, Tool};
pub use neighbour::{Facts, NEIGHBOURS, Neighbour, NeighbourKey, NeighbourKind};
pub use node::Node;
pub use object::{Namespace, Object, ObjectError};
pub use quantity::{Quantities, Quantity};
pub use quirks::UNBALANCED;
pub use service::{Port, Service};
pub use settings::same_value;
pub use snapshot::Snapshot;
pub use state::{MISSING_KEY, State, is_missing_config_map};
use status::Status;
pub use template::{Reference, Template, Usage};
pub use transition::{Identity, Transition};
pub use workload::{Shape, Workload};

pub type Map<K, V> = foldhash::HashMap<K, V>;

/// Manifests say `null` wherever a template left a block empty.
pub fn or_default<'de, D, T>(input: D) -> Result<T, D::Error>
where
    D: serde::Deserializer<'de>,
    T: serde::Deserialize<'de> + Default,
{
    <Option<T> as serde::Deserialize>::deserialize(input).map(Option::unwrap_or_default)
}

/// A string, or the number or boolean that someone left unquoted.
fn scalar_text(value: &serde_json::Value) -> Option<crate::api::Text> {
    use serde_json::Value;
    match value {
        Value::String(text) => Some(text.into()),
        Value::Bool(_) | Value::Number(_) => Some(smol_str::ToSmolStr::to_smolstr(value)),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

#[cfg(test)]
mod tests;
