//! Asks the API server whether it would take a release, by dry runs with the asker's own rights.
//!
//! Each object is tried, and one pod of each changed template, since a workload is admitted even if its pods are not.
//! A false refusal stops a good release. So one counts only if the old version does not get it too, and nothing
//! else in the release could lift it.

mod pod;
mod refusal;
mod request;
mod server;
#[cfg(test)]
mod tests;
mod trial;
mod words;

use std::collections::BTreeMap;

use futures::StreamExt;
use kube::Client;
use refusal::{Reply, Untried};
use server::Server;
use trial::Trial;

use super::Proposal;
use crate::{api::Target, import::Place, objects::Inventory, text::clipped};

const AT_ONCE: usize = 8;

/// An object that the API server would refuse, or whose pods it would.
#[derive(Clone, Debug)]
pub struct Refused {
    /// One that belongs to no namespace has an empty one.
    pub object: Target,
    pub place: Place,
    pub sentence: String,
}

/// What could not be tried is said in `notes`.
pub(super) async fn refusals(
    client: &Client,
    proposal: &Proposal,
    live: &Inventory,
    notes: &mut Vec<String>,
) -> Vec<Refused> {
    let manifests = proposal.manifests.values().map(|(manifest, _)| manifest);
    let server = Server::discover(client, manifests.collect()).await;
    let mut trials = Vec::new();
    for (object, (manifest, place)) in &proposal.manifests {
        let old = proposal.old_manifests.get(object).map(|(old, _)| old);
        if old != Some(manifest) {
            trials.push(Trial::run(
                &server,
                live,
                object,
                manifest,
                old,
                place,
                proposal.from_helm.contains(object),
            ));
        }
    }
    let trials: Vec<_> = futures::stream::iter(trials)
        .buffered(AT_ONCE)
        .collect()
        .await;
    sum_up(&trials, notes)
}

fn sum_up(trials: &[Trial], notes: &mut Vec<String>) -> Vec<Refused> {
    let mut refused = Vec::new();
    let mut untried: BTreeMap<Untried, Vec<String>> = BTreeMap::new();
    for trial in trials {
        let object = &trial.object;
        let others = trials
            .iter()
            .filter(|other| other.is_changed && other.object != *object);
        for (reply, pronoun, name) in [
            (&trial.of_object, "it", object.to_string()),
            (&trial.of_pod, "its pods", format!("a pod of {object}")),
        ] {
            let why = match reply {
                Reply::Passed(_) => continue,
                Reply::Untried(why) => *why,
                Reply::Refused(refusal) => {
                    let mut others = others.clone();
                    if others.any(|other| refusal.may_be_lifted_by(&other.object, object)) {
                        Untried::LacksObject
                    } else {
                        refused.push(Refused {
                            object: object.clone(),
                            place: trial.place.clone(),
                            sentence: format!(
                                "the API server refuses {pronoun}: {}",
                                refusal.words
                            ),
                        });
                        continue;
                    }
                }
            };
            untried.entry(why).or_default().push(name);
        }
    }
    for (why, names) in untried {
        let names = clipped(&names.join(", "), 300);
        notes.push(format!(
            "{}, so no dry run vouches for {names}",
            why.explain()
        ));
    }
    refused
}
