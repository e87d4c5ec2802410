//! One module a page.

pub mod check;
pub mod consumers;
pub mod overview;
pub mod questions;
pub mod record;
pub mod workload;
