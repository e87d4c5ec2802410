//! What keeps a rollback from the good state.

use std::fmt;

use crate::{
    api::{Target, Text},
    model::Path,
    objects::WorkloadKind,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// No revision has the good template and strategy.
    Template,
    /// This kind of workload keeps no old templates.
    NoRevisions {
        kind: &'static str,
    },
    /// A key was edited, and neither a copy nor a record has all of its old value.
    Key {
        config_map: Text,
        key: Text,
    },
    /// A ConfigMap was deleted, and no copy of it is kept.
    Gone {
        config_map: Text,
    },
    /// An optional ConfigMap has been made since, and others may need it.
    New {
        config_map: Text,
    },
    Immutable {
        config_map: Text,
    },
    /// A secret has changed, and its old value is not kept.
    Secret {
        setting: String,
    },
    /// A secret has changed, and nobody has asked for its old value.
    OldSecret {
        setting: String,
    },
    /// The old template names a generated Secret that a newer one has replaced, and nobody has asked for it.
    SupersededSecret {
        name: Text,
    },
    /// The digests differ, in these settings as far as is known.
    Settings(Vec<Path>),
    /// The digests differ in order or spelling alone.
    Spelling,
    /// The API server refused a dry run of the write.
    Refused {
        object: Target,
        reason: String,
    },
}

impl Obstacle {
    /// Why a workload of this kind cannot get its good template back.
    pub(super) fn no_template(kind: &WorkloadKind) -> Self {
        if kind.runs_jobs() {
            Self::NoRevisions {
                kind: kind.resource.kind,
            }
        } else {
            Self::Template
        }
    }

    /// Whether `--old-secrets` takes it away.
    pub fn is_old_secret(&self) -> bool {
        matches!(self, Self::OldSecret { .. } | Self::SupersededSecret { .. })
    }
}

/// Completes "it was not rolled back, because ...".
impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoRevisions { kind } => write!(f, "a {kind} keeps no old templates"),
            Self::Template => write!(
                f,
                "no revision has all of that state's template and strategy"
            ),
            Self::Key { config_map, key } => {
                write!(
                    f,
                    "no copy of configmap/{config_map} is kept to restore its key {key} from"
                )
            }
            Self::Gone { config_map } => write!(
                f,
                "configmap/{config_map} is gone, and no copy of it is kept"
            ),
            Self::New { config_map } => {
                write!(
                    f,
                    "configmap/{config_map} did not exist then, and a rollback deletes no ConfigMap"
                )
            }
            Self::Immutable { config_map } => write!(f, "configmap/{config_map} is immutable"),
            Self::Secret { setting } => write!(f, "the old secret of {setting} is not kept"),
            Self::OldSecret { setting } => write!(f, "it would write an old secret into {setting}"),
            Self::SupersededSecret { name } => {
                write!(
                    f,
                    "it would point the pods at secret/{name}, which a newer one has replaced"
                )
            }
            Self::Settings(settings) if settings.is_empty() => {
                write!(
                    f,
                    "some settings would still differ, and no kept copy of its ConfigMaps matches that state"
                )
            }
            Self::Settings(settings) => write!(
                f,
                "{} would still differ, and no kept copy of its ConfigMaps matches that state",
                settings
                    .iter()
                    .map(Path::as_str)
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
            Self::Spelling => {
                write!(
                    f,
                    "the order or spelling of its settings would still differ, and nothing that is kept restores it"
                )
            }
            Self::Refused { object, reason } => write!(
                f,
                "a dry run of the write to {object} was refused: {reason}"
            ),
        }
    }
}
