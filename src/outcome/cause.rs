//! Why a pod cannot be made or started. Only a message that names something in the pod's own spec is a cause.

use crate::api::{Change, Doubt};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cause {
    /// How the names of the settings begin that can bring it about.
    settings: &'static [&'static str],
    /// What is missing may have been created since.
    pub doubt: Option<Doubt>,
}

const fn caused_by(settings: &'static [&'static str]) -> Cause {
    Cause {
        settings,
        doubt: None,
    }
}

const fn missing(settings: &'static [&'static str], doubt: Doubt) -> Cause {
    Cause {
        settings,
        doubt: Some(doubt),
    }
}

pub const UNKNOWN: Cause = caused_by(&[]);
pub const IMAGE: Cause = caused_by(&["image"]);
pub const CONFIG: Cause = caused_by(&["env", "config", "missingConfigMap", "volumes"]);
/// Only an Event says why a pod is stuck before its containers, and it is as often the node's network as a volume.
pub const VOLUME: Cause = missing(&["volume"], Doubt::NeverStarted);
const RESOURCES: Cause = caused_by(&["resources"]);
const SECURITY: Cause = caused_by(&["securityContext", "host", "volumes", "ports", "annotations"]);
const USER: Cause = caused_by(&["securityContext", "image"]);
const PROGRAM: Cause = caused_by(&[
    "command",
    "args",
    "image",
    "workingDir",
    "volume",
    "env.PATH",
    "securityContext",
]);
const MOUNT: Cause = caused_by(&["volume", "config", "image"]);

/// The phrases of the API server, the kubelet and the container runtimes. The first that is found decides.
const PHRASES: &[(&str, Cause)] = &[
    // What another webhook or policy says is its owner's own text, whatever words it has.
    ("webhook", UNKNOWN),
    ("ValidatingAdmissionPolicy", UNKNOWN),
    ("no space left", UNKNOWN),
    ("timed out", UNKNOWN),
    ("deadline exceeded", UNKNOWN),
    ("violates PodSecurity", SECURITY),
    ("usage per ", RESOURCES),
    ("limit to request ratio", RESOURCES),
    ("resources.requests", RESOURCES),
    (
        "service account",
        missing(&["serviceAccountName"], Doubt::MissingObject),
    ),
    (
        "PriorityClass",
        missing(&["priorityClassName"], Doubt::MissingObject),
    ),
    (
        "RuntimeClass",
        missing(&["runtimeClassName"], Doubt::MissingObject),
    ),
    ("in Secret ", missing(&["env"], Doubt::MissingSecret)),
    ("secret \"", missing(&["env"], Doubt::MissingSecret)),
    ("in ConfigMap ", CONFIG),
    ("configmap \"", CONFIG),
    ("runAsNonRoot", USER),
    ("runAsUser", USER),
    ("unable to find user", USER),
    ("exec: ", PROGRAM),
    ("exec format error", PROGRAM),
    ("no command specified", PROGRAM),
    ("chdir to cwd", PROGRAM),
    ("subPath", MOUNT),
    ("error mounting", MOUNT),
];

impl Cause {
    pub fn may_come_from(&self, change: &Change) -> bool {
        self.settings
            .iter()
            .any(|start| change.setting.starts_with(start))
    }

    pub fn in_message(message: &str) -> Self {
        // The names of the user's own objects are in quotes, and may have any of these words in them.
        let unquoted: String = message.split('"').step_by(2).collect::<Vec<_>>().join("\"");
        PHRASES
            .iter()
            .find(|(phrase, _)| unquoted.contains(phrase))
            .map_or(UNKNOWN, |(_, cause)| *cause)
    }
}

impl Default for Cause {
    fn default() -> Self {
        UNKNOWN
    }
}
