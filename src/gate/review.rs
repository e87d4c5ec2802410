//! An `AdmissionReview`, read into only what the gate uses.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{
    api::Text,
    change::Edit,
    json::or_default,
    objects::{ConfigMap, Meta, Service, Tool, Workload, WorkloadKind, workload::Manifest},
    redact,
};

/// A template is read into a tree that may be a hundred times its size.
const LARGEST_WORKLOAD: usize = 1 << 20;

pub struct Review {
    pub uid: Text,
    pub namespace: Text,
    pub user: Text,
    pub field_manager: Text,
    pub is_dry_run: bool,
    pub objects: Objects,
}

pub enum Objects {
    Workload(Edit<Workload>),
    ConfigMap(Edit<ConfigMap>),
    Service(Edit<Service>),
    Other,
}

#[derive(Deserialize)]
struct Envelope<T> {
    request: Request<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request<T> {
    uid: Text,
    kind: Fields,
    #[serde(default)]
    namespace: Text,
    #[serde(default)]
    sub_resource: Text,
    #[serde(default, deserialize_with = "or_default")]
    user_info: Fields,
    #[serde(default, deserialize_with = "or_default")]
    options: Fields,
    dry_run: Option<bool>,
    object: Option<T>,
    old_object: Option<T>,
}

/// The one field that is read from each of `kind`, `userInfo` and `options`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Fields {
    kind: Text,
    username: Text,
    field_manager: Text,
}

fn read<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, String> {
    serde_json::from_str(json).map_err(|error| redact::without_quoted(&error.to_string()))
}

impl<T> Request<T> {
    fn is_for(&self, kind: &str) -> bool {
        self.kind.kind == kind && self.sub_resource.is_empty()
    }

    fn workload_kind(&self) -> Option<&'static WorkloadKind> {
        WorkloadKind::named(&self.kind.kind).filter(|_| self.sub_resource.is_empty())
    }

    /// The objects, each as `read` makes it, in the request's namespace.
    fn take_edit<O>(
        &mut self,
        read: impl Fn(T) -> Result<O, String>,
        meta: fn(&mut O) -> &mut Meta,
    ) -> Result<Edit<O>, String> {
        let object = |given| {
            let mut object = read(given)?;
            meta(&mut object).namespace = self.namespace.clone();
            Ok::<_, String>(Arc::new(object))
        };
        match (
            self.old_object.take().map(object).transpose()?,
            self.object.take().map(object).transpose()?,
        ) {
            (None, None) => Err("it has no object".into()),
            (before, after) => Ok(Edit { before, after }),
        }
    }

    fn into_review(self, objects: Objects) -> Review {
        Review {
            uid: self.uid,
            namespace: self.namespace,
            user: self.user_info.username,
            field_manager: self.options.field_manager,
            is_dry_run: self.dry_run == Some(true),
            objects,
        }
    }
}

fn read_workload(shape: &'static WorkloadKind, manifest: Manifest) -> Result<Workload, String> {
    shape
        .read(manifest)
        .map_err(|error| redact::without_quoted(&error.to_string()))
}

impl Review {
    pub fn parse(body: &[u8]) -> Result<Self, String> {
        let json = str::from_utf8(body).map_err(|_| "it is not UTF-8")?;
        // Most of a workload's bytes are `managedFields`, which one pass skips once and not twice.
        if json.len() <= LARGEST_WORKLOAD
            && let Ok(Envelope::<Manifest> { mut request }) = read(json)
            && let Some(shape) = request.workload_kind()
        {
            let edit =
                request.take_edit(|manifest| read_workload(shape, manifest), |it| &mut it.meta)?;
            return Ok(request.into_review(Objects::Workload(edit)));
        }
        let Envelope::<&RawValue> { mut request } = read(json)?;
        let objects = if let Some(shape) = request.workload_kind() {
            let within_limit = |raw: &RawValue| match raw.get() {
                text if text.len() > LARGEST_WORKLOAD => {
                    Err(format!("the {} is larger than 1 MiB", shape.resource.kind))
                }
                text => read_workload(shape, read(text)?),
            };
            Objects::Workload(request.take_edit(within_limit, |it| &mut it.meta)?)
        } else if request.is_for("ConfigMap") {
            Objects::ConfigMap(
                request.take_edit(|raw| read::<ConfigMap>(raw.get()), |it| &mut it.meta)?,
            )
        } else if request.is_for("Service") {
            Objects::Service(
                request.take_edit(|raw| read::<Service>(raw.get()), |it| &mut it.meta)?,
            )
        } else {
            Objects::Other
        };
        Ok(request.into_review(objects))
    }

    /// The tool that sent it, where that is not kubectl or the like.
    pub fn tool(&self) -> Option<Tool> {
        let names = |word: &str| {
            self.field_manager.contains(word)
                || (self.user.starts_with("system:") && self.user.contains(word))
        };
        match () {
            () if self.field_manager.starts_with("kubectl") => None,
            () if names("argocd") => Some(Tool::ArgoCd),
            () if names("kustomize-controller") || names("helm-controller") => Some(Tool::Flux),
            () => self.field_manager.contains("helm").then_some(Tool::Helm),
        }
    }

    /// A service account may be Terraform or a pipeline, and may be a controller that keeps its state in a ConfigMap.
    pub fn is_from_unknown_program(&self) -> bool {
        self.user.starts_with("system:")
            && self.tool().is_none()
            && !self.field_manager.starts_with("kubectl")
    }
}

/// The request's uid, from the start of a review that could not be read whole.
pub fn uid_in(head: &[u8]) -> Option<Text> {
    let head = String::from_utf8_lossy(head);
    let request = head
        .split_once("\"request\"")?
        .1
        .trim_start_matches([':', '{', ' ', '\n']);
    let uid = request
        .strip_prefix("\"uid\"")?
        .trim_start_matches([':', ' '])
        .strip_prefix('"')?
        .split_once('"')?
        .0;
    Some(uid.into())
}
