//! A change, the history and the consumers give a verdict.
//!
//! Each rule returns its findings, and the worst finding is the verdict. A rule reads what a failure blames, and how
//! strong it is, from `blame`.
//!
//! | Rule | Where |
//! |---|---|
//! | 1. Going back always works | [`going_back`], [`exemption`] |
//! | 2. A repeat is held | [`repeat`], [`stored`], [`pins`] |
//! | 3. Success clears | [`clearing`] |
//! | 4. Weak or stale evidence only warns | `blame::weakness`, [`may_differ`], [`by_error`], [`may_be_fix`] |
//! | 5. A full cluster is nobody's fault | `blame::blamed`, `blame::weakness` |
//! | 6. Resemblance warns | [`resemblance`], [`failed_state`] |
//! | 7. What a consumer needs | [`losses`] |
//! | 8. A match in prose | [`prose`], [`described`], [`lesson`] |
//! | 9. What the live objects show will fail | [`foresight`] |
//! | 10. Taking away what healthy pods needed | [`usage`] |
//! | 11. A concern warns | [`concerns`] |
//! | 12. What the API server refuses, in `check` alone | [`add_refusal`] |

mod advice;
mod assessment;
mod by_error;
mod case;
mod caveat;
mod clearing;
mod comparison;
mod concerns;
pub mod consumers;
mod described;
mod differences;
mod exemption;
mod failed_state;
mod finding;
mod foresight;
mod going_back;
mod judgement;
mod lesson;
mod losses;
mod may_be_fix;
mod may_differ;
mod odds;
mod other_reading;
mod overrides;
mod pins;
mod plans;
mod prose;
mod recalled;
mod repeat;
mod resemblance;
mod restore;
mod score;
mod stored;
mod stored_edits;
mod token;
mod usage;
mod weights;

pub use advice::{Advice, advise, safe_step, shared_suspect};
pub use assessment::{Assessment, add_refusal, assess};
use case::Case;
use caveat::Caveat;
use comparison::Comparison;
pub use finding::{Finding, Match, Rule};
pub use judgement::{Judgement, judge};
pub use odds::Features;
pub use overrides::Override;
pub use recalled::assess_recalled;
pub use score::{HIGHEST_WARNING, Span};

/// A few records make a case.
const MOST_CITED: usize = 5;

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
