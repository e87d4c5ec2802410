//! Slim typed copies of Kubernetes objects, the inventory of them, and who depends on whom.

mod config_map;
pub mod flagger;
mod graph;
mod inventory;
mod meta;
mod neighbour;
mod node;
mod object;
mod other;
mod quantity;
mod service;
mod status;
mod trial;
pub mod workload;

pub use config_map::{ConfigMap, Content, Edits};
pub use inventory::Inventory;
pub use meta::{Meta, Owner, Release, Tool};
pub use neighbour::{NEIGHBOURS, Neighbour, NeighbourKey, NeighbourKind, NeighbourSpec};
pub use node::Node;
pub use object::{Namespace, Object, ObjectError};
pub use other::{ObjectResource, OtherObject};
pub use quantity::{Quantities, Quantity};
pub use service::{Port, Service};
use status::CommonStatus;
pub use trial::{Abort, AbortCause, Trial};
pub use workload::{Workload, WorkloadKind};
