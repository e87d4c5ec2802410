//! Every reason why a repeat is warned of and not held.

use std::fmt;

use crate::{api::Text, blame::Weakness};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caveat {
    /// The failure could hold no change at all.
    Weak(Weakness),

    // This change may not be the one that failed, whatever the cause was.
    PartlyFixed,
    Respelt,
    MayComeFromElsewhere,
    StillAllowed,
    ProbeIsGone,
    ListHasShifted,
    ReleaseMayBeGoingBack,
    FixMayFollow,
    AnswersError,
    FileMayExist,

    // It is the one that failed, and may bring its own fix. A pin overrides these.
    MoreMemory,
    NewerImage,
    ImageMayFollow,
    OtherChange,
    /// The names of the checksums that are not as they were.
    OtherSecret(Vec<Text>),
    /// What the workload depends on, and was failing or had just changed, each with which of the two.
    OtherCircumstances(Vec<String>),
    /// The name of a dependent that it broke.
    DependentChanged(String),

    // The failure was in another namespace or cluster.
    OtherLoad,
    NotProduction,
    NotObserved,
    UntrustedCluster,
    NoEnvironment,
    Preview,
    RunsWellAlready,
    ImageRanWell,

    // A denial would leave things worse.
    EscapesFailure,
    UndoesToSoakedState,
    PartUndoesLatest,
    Owned,
    Deletion,

    // What repeats is an edit of a ConfigMap that is stored already.
    DryRun,
    MayNeedNewPods,
    GoodTemplate,
    EditWasOverridden,
}

/// Completes "this change failed before, but ...".
impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Weak(weakness) => return weakness.fmt(f),
            Self::PartlyFixed => "it has part of the fix, or another one",
            Self::OtherLoad => "the load there may differ",
            Self::MoreMemory => "it had less memory then",
            Self::Respelt => "it is now in another spelling, order or place, which may be the fix",
            Self::NewerImage => "a newer image may understand it",
            Self::ReleaseMayBeGoingBack => {
                "its release may be going back to a state that ran well here"
            }
            Self::FixMayFollow => "the fix lies in the workload, which may be about to follow",
            Self::ImageMayFollow => {
                "its release may be about to bring an image that understands it"
            }
            Self::MayComeFromElsewhere => {
                "it may now come from a Secret, or from a ConfigMap that has yet to arrive"
            }
            Self::AnswersError => "what its error speaks of is not as it was, which may be the fix",
            Self::FileMayExist => {
                "the file that its error names may exist by the time that pods start"
            }
            Self::ProbeIsGone => "the whole probe is gone now",
            Self::StillAllowed => "a wider rule still allows that",
            Self::ListHasShifted => "that may have been another item of the list",
            Self::OtherChange => "this also changes something else, which may be the fix",
            Self::OtherSecret(names) => {
                let names = names.join(", ");
                return write!(
                    f,
                    "a Secret may have been the cause, or may be the fix: see {names}"
                );
            }
            Self::OtherCircumstances(facts) => {
                return write!(
                    f,
                    "{} at the time, which may have been the cause",
                    facts.join(" and ")
                );
            }
            Self::DependentChanged(name) => {
                return write!(f, "{name}, which it broke, has changed or gone since");
            }
            Self::Deletion => "a deletion is never denied",
            Self::NotProduction => "this is not production",
            Self::NotObserved => "Precedent did not see it fail",
            Self::UntrustedCluster => "that cluster is not trusted to hold changes here",
            Self::NoEnvironment => "that namespace has no environment",
            Self::Preview => "that was a preview",
            Self::RunsWellAlready => "production already runs well at that value or beyond",
            Self::ImageRanWell => "that image ran well here",
            Self::EscapesFailure => "the workload is failing, and ran this before",
            Self::UndoesToSoakedState => {
                "this undoes the latest change, to a state that had passed its soak"
            }
            Self::PartUndoesLatest => "that part undoes the latest change",
            Self::Owned => "another controller owns it, so it is never denied",
            Self::DryRun => "a dry run cannot show whether its ConfigMap is about to change",
            Self::MayNeedNewPods => "the workload is failing, and may need new pods",
            Self::GoodTemplate => "this returns to a template that ran well",
            Self::EditWasOverridden => "the hold on its ConfigMap was overridden",
        })
    }
}
