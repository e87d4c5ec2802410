//! The settings of an object that has no pods: the paths of its content, without the server's defaults.

mod defaults;
mod patch;
mod role;
#[cfg(test)]
mod tests;

pub use defaults::keep_node_ports;
pub use patch::{undo_patch, written_by};
pub use role::grants_covering;
use serde_json::Value as Json;

use super::{
    Entry, Settings,
    stamp::is_stamp,
    tree::{self, Order},
};
use crate::{
    api::{Digest, Kind},
    words::{listed, words},
};

/// The tools whose annotations only say who applied an object, or what they made of it.
const BOOKKEEPERS: [&str; 11] = [
    "kubectl.kubernetes.io",
    "helm.sh",
    "argocd.argoproj.io",
    "argo-rollouts.argoproj.io",
    "toolkit.fluxcd.io",
    "kapp.k14s.io",
    "cattle.io",
    "config.kubernetes.io",
    "autoscaling.alpha.kubernetes.io",
    "pv.kubernetes.io",
    "precedent.dev",
];

/// Whether an annotation of the object sets something, as an Ingress's do.
pub fn is_setting(key: &str, value: &str) -> bool {
    let (domain, name) = key.rsplit_once('/').unwrap_or(("", key));
    let is_bookkeeping = BOOKKEEPERS.iter().any(|tool| domain.ends_with(tool))
        || words(name).any(|word| listed(word, "status applied"));
    !is_bookkeeping && !is_stamp(key, value)
}

/// There are none if the content is nested too deeply, or stands for too many.
pub fn settings(kind: Kind, mut content: Json) -> Option<Settings> {
    defaults::even_out(kind, &mut content);
    let fields = content.as_object_mut()?;
    let mut settings = match kind.short() {
        "role" => role::settings(&fields.remove("rules").unwrap_or_default())?,
        _ => Settings::default(),
    };
    // Elsewhere the first route or rule that matches may be the one that counts.
    let order = match kind.short() {
        "service" | "networkpolicy" | "hpa" | "rolebinding" => Order::Ignored,
        _ => Order::Read,
    };
    if !fields.is_empty() {
        settings.fill_from(tree::of_object(&content, order)?);
    }
    Some(settings)
}

/// For content of which only this digest can be compared.
pub fn opaque(digest: Digest) -> Settings {
    let mut settings = Settings::default();
    settings.insert(None, "content", Entry::public(&format!("({digest})")));
    settings
}
