//! The two custom resources, and the label and annotation names that users write.

mod change;
mod crds;
mod dependency;
mod elapsed;
mod experience;
mod fingerprint;
mod foresight;
mod kind;
mod learnt;
mod log;
pub mod names;
mod neighbours;
mod origin;
mod outcome;
mod record;
mod rollback;
mod status;
mod target;
mod thin_text;
mod verdict;

pub use change::{Change, Excerpt, SettingRef};
pub use crds::crds;
pub use dependency::{ConsumerDependency, DependencySpec};
pub use elapsed::Elapsed;
pub use experience::{DeploymentExperience, ExperienceSpec, Severity, Source};
pub use fingerprint::{
    Digest, Digester, EditedKey, Fingerprint, MovedChecksum, Reading, Rollout, Trigger,
};
pub use foresight::{Foreseen, Usage};
pub use kind::Kind;
pub use learnt::{Blame, Cleared, Effect, Fix};
pub use log::{ContainerLog, LogCounts, LogFinding, LogPattern, LogSummary, NewErrors};
pub use neighbours::{
    Affected, Affects, Circumstance, Concern, ConcernPhase, Harm, PossibleCause, RecordRef,
    Suspicion, Tie, Was,
};
pub use origin::Origin;
pub use outcome::{Doubt, Outcome, Result as OutcomeResult, SignalPoints, Symptom};
pub use record::Record;
pub use rollback::{Rollback, RollbackPhase};
pub use status::ExperienceStatus;
pub use target::{Target, TargetRef, is_name};
pub use thin_text::ThinText;
pub use verdict::{Action, AssessmentSummary, Decision, Verdict};

pub use crate::model::Text;

#[expect(
    clippy::trivially_copy_pass_by_ref,
    reason = "serde passes a reference"
)]
fn is_false(flag: &bool) -> bool {
    !flag
}
