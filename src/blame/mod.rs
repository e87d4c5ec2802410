//! What a failure blames, how strong it is, and which states are good. Each is answered once, here.
//!
//! Nothing here is stored. Every answer is worked out from the records as they stand, so it moves as they do:
//!
//! ```text
//!              passes its soak                       a later failure blames its values
//! Pending --+------------------> a good state ------------------------------------------> no longer good
//!           |
//!           | fails              the symptom,                          the values run well,
//!           +------> blames ---- a later success ----> blames fewer -- or a person says so --> cleared
//!                    all its     or a person           settings
//!                    changes
//! ```
//!
//! | Question | Answer |
//! |---|---|
//! | Which settings does this failure blame? | [`blamed`] |
//! | Which of them does its error name? | [`named_in_error`] |
//! | What else had moved, and may be the cause? | [`circumstances()`], [`dependencies_in_doubt`] |
//! | Can it hold a change, and if not, why? | [`strength`] |
//! | Does this value repeat the one that failed? | [`Position`] |
//! | Which states can the workload go back to? | [`last_good`], [`invalidates_good_state`] |
//! | Is this the state that a record remembers? | [`PastState`] |

mod circumstances;
mod good_state;
mod known_values;
mod naming;
pub mod net;
mod past_state;
mod position;
mod suspects;
mod symptom;
mod undo;
mod values_run;
mod weakness;

pub use circumstances::{circumstances, config_maps_of, dependencies_in_doubt, unaccounted};
pub use good_state::{GOOD_STATES, Success, invalidates_good_state, last_good, successes};
pub use naming::{LastError, is_named_by_person, named_in_error, note_spoken_of};
pub use past_state::PastState;
pub use position::{Position, container_for, direction, is_respelt, value_in};
pub use suspects::{
    blamed, blames_only_secrets, is_excused, own_changes, rotates_secret, shares_blame,
};
pub use undo::is_reverse;
pub use values_run::{canonical, has_run, values_run};
pub use weakness::{
    FAILURES_HOLD_FOR, Gap, ROLLBACKS_WARN_FOR, Strength, Weakness, can_hold, newer_image_may_fix,
    standing_concern, strength, weakness,
};

/// How far back along one workload's records a rule looks, unless it is after a good state or has an index.
pub const RECENT: usize = 100;
