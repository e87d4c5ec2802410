//! Why a failure is not rolled back, in the words that go on its record.

use crate::api::{Doubt, Target, Text};

#[derive(Debug, thiserror::Error)]
pub enum Objection {
    // The workload is not Precedent's to roll back.
    #[error("a CronJob is never rolled back automatically")]
    CronJob,
    #[error("someone has paused it")]
    Paused,
    #[error("another controller owns it")]
    Owned,
    #[error("Flagger manages it")]
    Flagger,
    #[error("Argo Rollouts manages it")]
    ArgoRollouts,

    // The failure may not be the change's, or someone wanted the change.
    #[error("{}", .0.explain())]
    Doubted(Doubt),
    #[error("its settings had passed their soak")]
    PassedSoak,
    #[error("the change is itself an undo")]
    IsUndo,
    #[error("someone overrode the hold on this change")]
    Overridden,
    #[error("it has rolled this state back twice already")]
    RolledBackTwice,
    #[error("no setting is to blame")]
    NothingBlamed,
    #[error("{0}")]
    WeakEvidence(crate::blame::Weakness),

    // Going back would undo more than the release that failed.
    #[error("the state just before it is not a good one")]
    NotFromGoodState,
    #[error("two separate changes share the blame, {earlier} and {failed}")]
    SharedBlame { earlier: String, failed: String },
    #[error("an earlier edit of order or spelling would be undone with it")]
    EarlierRespelling,

    // The plan cannot, or should not, be carried out.
    #[error("{0}")]
    Obstacle(String),
    #[error("someone has changed it since")]
    ChangedSince,
    #[error("{reader} has taken up configmap/{config_map}, and runs well")]
    TakenUp { reader: Target, config_map: Text },
    #[error("three others were rolled back in the last ten minutes, which points at an outage")]
    Outage,
    /// The API server refused one of the writes.
    #[error("{0}")]
    Refused(String),
}
