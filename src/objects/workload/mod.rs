//! One file for each kind knows what that kind is. All else sees a [`Workload`].
//!
//! To add a kind, give it a [`Kind`], describe it in a file of its own and list it in [`KINDS`]. Rules ask the
//! description, and never which kind it is.

mod controller_revision;
mod cron_job;
mod daemon_set;
mod deployment;
mod revision;
mod rollout;
mod stateful_set;

use std::sync::Arc;

pub use revision::{JobEnd, TemplateHash, Version};
use serde::Deserialize;
use serde_json::{Value as Json, value::RawValue};

use super::{Meta, NeighbourKey, Owner, Port, Trial};
use crate::{
    api::{Kind, Target, Text},
    settings::{
        Template,
        template::{Source, Strategy},
    },
    text::shell_word,
};

/// Those that keep their revisions alike stand together.
pub static KINDS: [&WorkloadKind; 5] = [
    &deployment::KIND,
    &rollout::KIND,
    &stateful_set::KIND,
    &daemon_set::KIND,
    &cron_job::KIND,
];

/// What sets one kind of workload apart.
#[derive(Debug)]
pub struct WorkloadKind {
    pub kind: Kind,
    pub resource: Resource,
    /// Where a manifest has its pod template, as a JSON pointer.
    pub template: &'static str,
    pub replacement: Replacement,
    /// The objects that stand for the versions of its template.
    pub revisions: Resource,
    /// A label that all of its pods have.
    pub pod_label: &'static str,
    /// How the labels end that its controller gives its pods, and that no template has.
    given_labels: &'static [&'static str],
    /// What its controller adds to a revision's template, each as a JSON pointer to the parent, and a field.
    revision_marks: &'static [(&'static str, &'static str)],
    /// The name of a pod's revision, from the pod's owner and its `controller-revision-hash`.
    pub revision_of: fn(&Owner, Option<&Text>) -> Option<Text>,
    read: fn(&Manifest) -> serde_json::Result<(Source, Progress)>,
    read_revision: fn(&Manifest) -> serde_json::Result<ReadRevision>,
}

/// How a new template reaches pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replacement {
    /// New pods start beside the old ones, and `kubectl rollout undo` goes back.
    Surge,
    /// The same in steps, which its controller may abort. Going back is left to that controller's own command.
    Steps,
    /// Each pod is replaced where it stands, so a broken one can outlast the undo.
    InPlace,
    /// The same, with one pod on every node.
    PerNode,
    /// The next Job has it. No revision is kept to go back to.
    NextJob,
}

/// A kind as the API server serves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resource {
    pub group: &'static str,
    pub version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
}

impl Resource {
    /// Whether it exists only where someone has installed its definition.
    pub fn is_custom(self) -> bool {
        self.group.contains('.')
    }

    pub fn api_version(self) -> String {
        format!("{}/{}", self.group, self.version)
    }
}

impl WorkloadKind {
    pub fn of(kind: Kind) -> Option<&'static Self> {
        KINDS.into_iter().find(|known| known.kind == kind)
    }

    /// By the `kind` of a manifest or an owner reference.
    pub fn named(kind: &str) -> Option<&'static Self> {
        KINDS.into_iter().find(|known| known.resource.kind == kind)
    }

    pub fn runs_on_every_node(&self) -> bool {
        self.replacement == Replacement::PerNode
    }

    /// Its pods do not last, and it keeps no old templates.
    pub fn runs_jobs(&self) -> bool {
        self.replacement == Replacement::NextJob
    }

    pub fn read(&'static self, manifest: Manifest) -> serde_json::Result<Workload> {
        self.read_after(None, manifest)
    }

    /// As [`WorkloadKind::read`], but what an earlier version's template has read already is not read again.
    pub fn read_after(
        &'static self,
        earlier: Option<&Arc<Template>>,
        manifest: Manifest,
    ) -> serde_json::Result<Workload> {
        let (source, progress) = (self.read)(&manifest)?;
        Ok(Workload {
            kind: self,
            meta: manifest.metadata,
            template: Template::read(source, earlier)?,
            progress,
        })
    }

    /// One of its revisions, and that revision's pod template.
    pub fn read_revision(&self, manifest: &Manifest) -> serde_json::Result<(Version, Option<Raw>)> {
        (self.read_revision)(manifest)
    }
}

/// Whether the workload goes back only by [`undo_command`]. Its revisions have more than its template had, so no
/// rollback could write that template exactly.
pub fn has_own_undo(kind: Kind) -> bool {
    WorkloadKind::of(kind).is_some_and(|kind| kind.replacement == Replacement::Steps)
}

/// The command that gives a workload the template of this revision, or else of the one before its present one.
pub fn undo_command(workload: &Target, revision: Option<u32>) -> String {
    let namespace = shell_word(&workload.namespace);
    let undo = if has_own_undo(workload.kind) {
        let name = shell_word(&workload.name);
        format!("kubectl argo rollouts undo {name} -n {namespace}")
    } else {
        let name = shell_word(&workload.to_string());
        format!("kubectl -n {namespace} rollout undo {name}")
    };
    match revision {
        Some(revision) => format!("{undo} --to-revision={revision}"),
        None => undo,
    }
}

/// Whether some controller gives pods this label, so that a selector may have it though no template does.
pub fn is_given_to_pods(label: &str) -> bool {
    let mut endings = KINDS.iter().flat_map(|kind| kind.given_labels);
    endings.any(|ending| label.ends_with(ending))
}

/// Whether a controller keeps this label in a Service's selector, to send its traffic to one revision after another.
/// That is nobody's edit, and the Service still selects the workload.
pub fn switches_traffic(label: &str) -> bool {
    let mut kinds = KINDS.iter();
    kinds.any(|kind| kind.replacement == Replacement::Steps && kind.pod_label == label)
}

/// Turns the pod template of a revision back into that of its workload.
pub fn remove_revision_marks(template: &mut Json) {
    for (parent, field) in KINDS.iter().flat_map(|kind| kind.revision_marks) {
        if let Some(Json::Object(fields)) = template.pointer_mut(parent) {
            fields.remove(*field);
        }
    }
}

type Raw = Arc<RawValue>;
type ReadRevision = (Version, Option<Raw>);

/// A workload or one of its revisions, before its kind has read it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub metadata: Meta,
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
    data: Option<Box<RawValue>>,
    revision: Option<u32>,
}

impl Manifest {
    fn spec<T: serde::de::DeserializeOwned + Default>(&self) -> serde_json::Result<T> {
        parse(self.spec.as_deref())
    }

    fn status<T: serde::de::DeserializeOwned + Default>(&self) -> serde_json::Result<T> {
        parse(self.status.as_deref())
    }
}

fn parse<T: serde::de::DeserializeOwned + Default>(
    raw: Option<&RawValue>,
) -> serde_json::Result<T> {
    raw.map_or_else(|| Ok(T::default()), |raw| serde_json::from_str(raw.get()))
}

/// A count is not always a number in git, where it may be a variable.
fn count(value: &Json) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

#[derive(Clone, Debug)]
pub struct Workload {
    pub kind: &'static WorkloadKind,
    pub meta: Meta,
    pub template: Arc<Template>,
    pub progress: Progress,
}

/// Where its own controller stands.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Progress {
    /// How many pods it wants.
    pub replicas: u32,
    /// The rollout is done when this many pods have the template and are ready.
    pub needed: u32,
    /// How many pods it has, unless it is in the middle of a rollout or this is not known.
    pub settled_pods: Option<u32>,
    /// No old pod may go until a new one is ready beside it.
    pub must_surge: bool,
    /// The volumes for which its controller makes the claims.
    pub own_claims: Vec<Text>,
    /// The controller has seen this template, and is not paused.
    pub is_acted_on: bool,
    /// The current revision's number, if the workload itself says it.
    pub revision: Option<u32>,
    pub deadline_seconds: Option<u32>,
    /// Why pods cannot be made, if the workload itself says it. Otherwise only an Event does.
    pub refusal: Option<Text>,
    /// Kubernetes has given up on the rollout, and too few pods are available.
    pub is_stuck: bool,
    pub brake: Option<Brake>,
    pub staging: Option<Box<Staging>>,
}

/// What a workload says of itself, if its controller tries each template before promoting it.
#[derive(Clone, Debug, PartialEq)]
pub struct Staging {
    pub trial: Trial,
    /// That of its current revision.
    current: TemplateHash,
    borrowed: Option<Borrowed>,
}

/// The object whose template a workload runs, in place of one of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct Borrowed {
    /// There is none if that object is no workload.
    kind: Option<Kind>,
    name: Text,
    /// The generation of that object which the controller has acted on.
    pub seen_generation: Option<i64>,
}

/// What keeps a new template from reaching every pod until a person acts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Brake {
    Paused,
    OnDelete,
    Partition(u32),
}

impl Workload {
    /// One that is known only by its name.
    pub fn empty(kind: &'static WorkloadKind, meta: Meta) -> Self {
        Self {
            kind,
            meta,
            template: Arc::default(),
            progress: Progress::default(),
        }
    }

    pub fn target(&self) -> Target {
        Target::new(
            self.kind.kind,
            self.meta.namespace.clone(),
            self.meta.name.clone(),
        )
    }

    pub fn key(&self) -> NeighbourKey {
        self.meta.key(self.kind.resource.kind)
    }

    pub fn pod(&self) -> Option<k8s_openapi::api::core::v1::PodSpec> {
        self.template.pod()
    }

    pub fn declares(&self, port: &Port) -> bool {
        self.template.ports.contains(port.text())
    }

    /// Tells the revisions that have its present template.
    pub fn is_current(&self) -> impl Fn(&Version) -> bool + use<> {
        let number = self.progress.revision;
        let hash = match (number, &self.progress.staging) {
            (Some(_), _) => None,
            (None, Some(staging)) => Some(staging.current),
            (None, None) => Some(TemplateHash::of(self.template.source())),
        };
        move |version| match number {
            Some(number) => version.number == number,
            None => version.template == hash,
        }
    }

    pub fn borrowed(&self) -> Option<&Borrowed> {
        self.progress.staging.as_ref()?.borrowed.as_ref()
    }

    /// The workload that people edit, if this one borrows its template.
    pub fn lender(&self) -> Option<Target> {
        let Borrowed { kind, name, .. } = self.borrowed()?;
        Some(Target::new(
            (*kind)?,
            self.meta.namespace.clone(),
            name.clone(),
        ))
    }

    /// The workload that people edit, if this is the primary that Flagger copies it to.
    pub fn flagger_target(&self) -> Option<Target> {
        self.meta.owner("Canary")?;
        let name = self.meta.name.strip_suffix("-primary")?;
        Some(Target {
            name: name.into(),
            ..self.target()
        })
    }
}

#[cfg(test)]
mod tests;
