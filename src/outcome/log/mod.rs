//! Whether healthy pods log more errors than they did before a change.
//!
//! ```text
//! text --line--> levels --entries--> one for each trace --excerpt--> counts over time --compare--> a finding
//! ```

mod compare;
mod entries;
mod excerpt;
#[cfg(test)]
pub mod fixtures;
mod line;
mod sample;
#[cfg(test)]
mod tests;

pub use compare::{Baseline, Comparison, Course, Rise, Watched, compare, course};
pub use excerpt::{Excerpt, MOST_BYTES, MOST_LINES, Reading, Stream};
pub use sample::Sample;
