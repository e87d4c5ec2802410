//! A file of a model's proposals. A person sets `accept: true` on those that are right, and imports the file.

use serde::{Deserialize, Serialize};

use crate::api::{Change, DependencySpec, Fix, Text};

pub const KIND: &str = "ModelProposals";

#[derive(Debug, Serialize, Deserialize)]
pub struct Proposals {
    pub kind: String,
    pub proposals: Vec<Proposal>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Proposal {
    pub accept: bool,
    /// As namespace/name.
    pub record: Text,
    /// The postmortem's own words.
    pub quote: String,
    #[serde(flatten)]
    pub addition: Addition,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Addition {
    Change(Change),
    Fix(Fix),
    Consumer(DependencySpec),
}
