//! A change, the history and the consumers give a verdict.
//!
//! Each rule returns its findings, and the worst finding is the verdict. A rule reads what a failure blames, and how
//! strong it is, from `blame`.
//!
//! | Rule | Where |
//! |---|---|
//! | 1. Going back always works | [`going_back`], [`exemption`] |
//! | 2. Success clears a failure | [`clearing`] |
//! | 3. A repeat that is in doubt warns | `blame::weakness`, [`may_differ`], [`by_error`], [`may_be_fix`], [`pins`] |
//! | 4. Any other repeat is held | [`repeat`], [`stored`] |
//! | 5. Resemblance warns | [`resemblance`], [`failed_state`] |
//! | 6. What a consumer needs must stay | [`losses`] |
//! | 7. Other signs of trouble warn | [`concerns`], [`lesson`], [`prose`], [`described`], [`foresight`], [`usage`], [`add_refusal`] |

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
