//! An `AdmissionReview`, read into only what the gate uses.

use std::sync::Arc;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use crate::{
    api::Text,
    change::{ConfigMap, Deployment, Edit, Meta, Tool, or_default, secret},
};

/// A template is read into a tree that may be a hundred times its size.
const LARGEST_DEPLOYMENT: usize = 1 << 20;

pub struct Review {
    pub uid: Text,
    pub namespace: Text,
    pub user: Text,
    pub field_manager: Text,
    pub is_dry_run: bool,
    pub objects: Objects,
}

pub enum Objects {
    Deployment(Edit<Deployment>),
    ConfigMap(Edit<ConfigMap>),
    Other,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    request: Request<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request<'a> {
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
    #[serde(borrow)]
    object: Option<&'a RawValue>,
    #[serde(borrow)]
    old_object: Option<&'a RawValue>,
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
    serde_json::from_str(json).map_err(|error| secret::without_quoted(&error.to_string()))
}

impl Request<'_> {
    fn edit<T: DeserializeOwned>(&self, meta: fn(&mut T) -> &mut Meta) -> Result<Edit<T>, String> {
        let object = |raw: &RawValue| {
            if self.kind.kind == "Deployment" && raw.get().len() > LARGEST_DEPLOYMENT {
                return Err("the Deployment is larger than 1 MiB".into());
            }
            let mut object: T = read(raw.get())?;
            meta(&mut object).namespace = self.namespace.clone();
            Ok::<_, String>(Arc::new(object))
        };
        match (self.old_object.map(object).transpose()?, self.object.map(object).transpose()?) {
            (None, None) => Err("it has no object".into()),
            (before, after) => Ok(Edit { before, after }),
        }
    }
}

impl Review {
    pub fn parse(body: &[u8]) -> Result<Self, String> {
        let Envelope { request } = read(str::from_utf8(body).map_err(|_| "it is not UTF-8")?)?;
        let objects = match request.kind.kind.as_str() {
            _ if !request.sub_resource.is_empty() => Objects::Other,
            "Deployment" => Objects::Deployment(request.edit(|it: &mut Deployment| &mut it.meta)?),
            "ConfigMap" => Objects::ConfigMap(request.edit(|it: &mut ConfigMap| &mut it.meta)?),
            _ => Objects::Other,
        };
        let Request { uid, namespace, user_info, options, dry_run, .. } = request;
        Ok(Self {
            uid,
            namespace,
            user: user_info.username,
            field_manager: options.field_manager,
            is_dry_run: dry_run == Some(true),
            objects,
        })
    }

    /// The tool that sent it, where that is not kubectl or the like.
    pub fn tool(&self) -> Option<Tool> {
        let names = |word: &str| {
            self.field_manager.contains(word) || (self.user.starts_with("system:") && self.user.contains(word))
        };
        match () {
            () if self.field_manager.starts_with("kubectl") => None,
            () if names("argocd") => Some(Tool::ArgoCd),
            () if names("kustomize-controller") || names("helm-controller") => Some(Tool::Flux),
            () => self.field_manager.contains("helm").then_some(Tool::Helm),
        }
    }

    /// Controllers keep leases and status in ConfigMaps, and those edits are nobody's change.
    pub fn is_from_controller(&self) -> bool {
        self.user.starts_with("system:") && self.tool().is_none() && !self.field_manager.starts_with("kubectl")
    }
}

/// The request's uid, from the start of a review that could not be read whole.
pub fn uid_in(head: &[u8]) -> Option<Text> {
    let head = String::from_utf8_lossy(head);
    let request = head.split_once("\"request\"")?.1.trim_start_matches([':', '{', ' ', '\n']);
    let uid = request.strip_prefix("\"uid\"")?.trim_start_matches([':', ' ']).strip_prefix('"')?.split_once('"')?.0;
    Some(uid.into())
}
