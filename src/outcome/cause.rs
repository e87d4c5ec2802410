//! Why a pod cannot be made or started. Only a message that names something in the pod's own spec is a cause.

use crate::{
    api::{Change, Doubt},
    model::{Field, Path},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cause {
    /// Where the settings lie that can bring it about.
    fields: &'static [Field],
    /// What is missing may have been created since.
    pub doubt: Option<Doubt>,
}

const fn caused_by(fields: &'static [Field]) -> Cause {
    Cause {
        fields,
        doubt: None,
    }
}

const fn missing(fields: &'static [Field], doubt: Doubt) -> Cause {
    Cause {
        fields,
        doubt: Some(doubt),
    }
}

pub const UNKNOWN: Cause = caused_by(&[]);
pub const IMAGE: Cause = caused_by(&[Field::Image, Field::ImagePull]);
pub const CONFIG: Cause = caused_by(&[
    Field::Variable,
    Field::SecretVariables,
    Field::File,
    Field::MissingConfigMap,
    Field::Volume,
]);
/// Only an Event says why a pod is stuck before its containers, and it is as often the node's network as a volume.
pub const VOLUME: Cause = missing(&[Field::Volume, Field::VolumeMount], Doubt::NeverStarted);
const SECRET: Cause = missing(
    &[Field::Variable, Field::SecretVariables],
    Doubt::MissingSecret,
);
const RESOURCES: Cause = caused_by(&[Field::Resources]);
/// The runtime itself could not start within the container's limit.
pub const MEMORY: Cause = caused_by(&[Field::Resources, Field::RuntimeClass]);
const SECURITY: Cause = caused_by(&[
    Field::SecurityContext,
    Field::Host,
    Field::HostNetwork,
    Field::Volume,
    Field::Ports,
    Field::Annotation,
]);
const USER: Cause = caused_by(&[Field::SecurityContext, Field::Image, Field::ImagePull]);
const PROGRAM: Cause = caused_by(&[
    Field::Command,
    Field::Flag,
    Field::Image,
    Field::ImagePull,
    Field::WorkingDir,
    Field::Volume,
    Field::VolumeMount,
    Field::SecurityContext,
]);
const MOUNT: Cause = caused_by(&[
    Field::Volume,
    Field::VolumeMount,
    Field::File,
    Field::Image,
    Field::ImagePull,
]);

/// The phrases of the API server, the kubelet, containerd, CRI-O, runc and crun. The first that is found decides.
const PHRASES: &[(&str, Cause)] = &[
    // What another webhook or policy says is its owner's own text, whatever words it has.
    ("webhook", UNKNOWN),
    ("ValidatingAdmissionPolicy", UNKNOWN),
    ("no space left", UNKNOWN),
    ("timed out", UNKNOWN),
    ("deadline exceeded", UNKNOWN),
    ("violates PodSecurity", SECURITY),
    ("security context constraint", SECURITY),
    ("OOM-killed", MEMORY),
    ("memory limit", MEMORY),
    ("usage per ", RESOURCES),
    ("limit to request ratio", RESOURCES),
    ("resources.requests", RESOURCES),
    (
        "service account",
        missing(&[Field::ServiceAccount], Doubt::MissingObject),
    ),
    (
        "PriorityClass",
        missing(&[Field::PriorityClass], Doubt::MissingObject),
    ),
    (
        "RuntimeClass",
        missing(&[Field::RuntimeClass], Doubt::MissingObject),
    ),
    ("in Secret ", SECRET),
    ("secret \"", SECRET),
    ("in ConfigMap ", CONFIG),
    ("configmap \"", CONFIG),
    ("runAsNonRoot", USER),
    ("runAsUser", USER),
    ("unable to find user", USER),
    ("exec: ", PROGRAM),
    ("exec format error", PROGRAM),
    ("executable file ", PROGRAM),
    ("open executable", PROGRAM),
    ("exec container process", PROGRAM),
    ("no command specified", PROGRAM),
    ("chdir to ", PROGRAM),
    ("subPath", MOUNT),
    ("error mounting", MOUNT),
    ("mount \" to ", MOUNT),
];

impl Cause {
    pub fn may_come_from(&self, change: &Change) -> bool {
        // The runtime looks for the program along the search path.
        let moves_program = *self == PROGRAM && change.setting == Path::SEARCH_PATH;
        moves_program || self.fields.contains(&change.setting.field())
    }

    pub fn in_message(message: &str) -> Self {
        // CRI-O passes on runc's log line, which has the whole cause in quotes.
        let message = message
            .split_once(" msg=\"")
            .map_or(message, |(_, cause)| cause);
        // The names of the user's own objects are in quotes, and may have any of these words in them.
        let unquoted = message
            .split(['"', '`'])
            .step_by(2)
            .collect::<Vec<_>>()
            .join("\"");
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
