//! One outside service each.

pub mod hindsight;
pub mod llm;
pub mod notify;
pub mod prometheus;
