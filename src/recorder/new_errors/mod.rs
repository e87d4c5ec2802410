//! Looks for new errors in the logs of a change's healthy pods. A rollout gets a few reads, and a workload at rest none.
//!
//! ```text
//! the change    a pod is ready    warmed up                 the soak ends
//! -----o-------------+---------------+----o----o----o----o----o+------o------------o------->
//!  the old pods                           the new pods            only while a concern is open
//! ```
//!
//! No outcome waits for a read. The soak's last one is asked for a little early, and counts whenever it arrives.

mod concern;
mod reads;
mod schedule;
mod watch;

pub use reads::{LogAnswer, LogRequest};
pub(super) use watch::LogWatch;
