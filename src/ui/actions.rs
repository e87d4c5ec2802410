//! What a page and a route of the API have in common.

use std::sync::Arc;

use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{App, problem::Problem, view::View};
use crate::{
    api::{ConsumerDependency, DependencySpec, Record, Target, TargetRef, Text, is_name},
    cluster::records,
    commands::{
        Refusal, Wanted,
        amend::Amendment,
        ask::{
            Answer, {self},
        },
        check::{Memory, Proposal, Report, check},
        declare,
        incident::{self, Incident, inquire, namesakes},
        recall,
    },
    import::manifests::Manifests,
    judge::consumers::Consumer,
    objects::Inventory,
};

const LONGEST_TEXT: usize = 16 << 10;
const LONGEST_LOG: usize = 1 << 20;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CheckRequest {
    /// YAML or JSON. Give this, or a target with a description.
    pub manifest: Option<String>,
    /// The manifest as it was. The default is the cluster's objects.
    pub old: Option<String>,
    /// As namespace/name, or namespace/configmap/name. Objects that name no namespace take this one.
    pub target: Option<String>,
    pub description: Option<String>,
    /// For the objects and the target that name none. The default is the server's own.
    pub namespace: Option<Text>,
    /// The default is true.
    pub memory: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Declaration {
    /// As namespace/name, or namespace/configmap/name.
    pub target: String,
    pub consumer: Text,
    pub setting: Option<Text>,
    pub contact: Option<Text>,
}

#[derive(Serialize, JsonSchema)]
pub struct Declared {
    #[serde(flatten)]
    pub dependency: ConsumerDependency,
    /// Its object or its setting does not exist, so it may protect nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

/// A form sends an empty field for one that was left alone.
pub fn given<T: AsRef<str>>(field: Option<&T>) -> Option<&str> {
    field
        .map(AsRef::as_ref)
        .filter(|text| !text.trim().is_empty())
}

fn limited<'a>(name: &str, text: &'a str, most: usize) -> Result<&'a str, Problem> {
    if text.len() > most {
        let most = most >> 10;
        Err(Problem::invalid(format!(
            "the {name} is longer than {most} KiB"
        )))
    } else {
        Ok(text)
    }
}

async fn stored_record(
    client: &kube::Client,
    namespace: &str,
    name: &str,
) -> Result<Record, Problem> {
    if is_name(namespace)
        && is_name(name)
        && let Some(record) = records::get(client, namespace, name)
            .await
            .map_err(anyhow::Error::from)?
    {
        return Ok(record);
    }
    Err(Problem::not_found(format!(
        "there is no record {namespace}/{name}"
    )))
}

fn within(namespace: &str, reference: &str) -> Option<Target> {
    let reference: TargetRef = reference.parse().ok()?;
    is_name(namespace).then(|| reference.within(&namespace.into()))
}

/// `name` or `deploy/name` in `namespace`, or else `namespace/name` or `namespace/configmap/name`.
pub fn target(text: &str, namespace: &str) -> Result<Target, Problem> {
    let text = text.trim();
    let target = within(namespace, text).or_else(|| {
        let (namespace, rest) = text.split_once('/')?;
        within(namespace, rest)
    });
    target.ok_or_else(|| {
        Problem::invalid("a target is written as namespace/name, or namespace/configmap/name")
    })
}

fn read_manifests(
    text: Option<&String>,
    name: &str,
    namespace: &str,
) -> Result<Option<Manifests>, Problem> {
    let Some(text) = given(text) else {
        return Ok(None);
    };
    let mut manifests = Manifests::default();
    manifests
        .add(text.trim_start_matches('\u{feff}'), name, namespace)
        .map_err(Problem::invalid)?;
    Ok(Some(manifests))
}

impl View {
    pub fn declared_consumers(&self) -> Vec<Consumer> {
        let mut consumers = Vec::new();
        for namespace in &self.namespaces {
            for (_, spec) in self.world.inventory.dependencies(namespace) {
                consumers.push(Consumer::of_declaration(namespace, spec));
            }
        }
        consumers
    }

    pub fn record(&self, namespace: &Text, name: &Text) -> Result<&Arc<Record>, Problem> {
        self.world
            .history
            .get(namespace, name)
            .ok_or_else(|| Problem::not_found(format!("there is no record {namespace}/{name}")))
    }
}

impl App {
    /// The one that was typed, or else the server's own.
    pub(super) fn namespace(&self, typed: Option<&Text>) -> Text {
        given(typed).map_or_else(|| self.backend.namespace.clone(), |name| name.trim().into())
    }

    /// The declared consumers, with the objects of some namespaces as they are now.
    pub(super) async fn inventory(
        &self,
        view: &View,
        wanted: Wanted,
    ) -> Result<Inventory, Problem> {
        if let Some(namespace) = wanted
            .objects_in
            .iter()
            .flatten()
            .find(|namespace| !is_name(namespace))
        {
            return Err(Problem::invalid(format!(
                "{namespace} is not a namespace's name"
            )));
        }
        let known = &view.world.inventory;
        if self.is_read_only() {
            return Ok(known.clone());
        }
        let live = self.backend.load(&wanted, &mut Vec::new()).await?;
        Ok(live.inventory.with_declarations_of(known))
    }

    /// `memory` applies unless the request switches memory off.
    pub(super) async fn check(
        &self,
        request: &CheckRequest,
        memory: Memory,
    ) -> Result<Report, Problem> {
        let memory = match request.memory {
            Some(false) => Memory::Without,
            Some(true) | None => memory,
        };
        let proposal = self.proposal(request)?;
        let (report, _) = check(&self.backend, self.hindsight.as_ref(), proposal, memory).await?;
        Ok(report)
    }

    fn proposal(&self, request: &CheckRequest) -> Result<Proposal, Problem> {
        let mut proposal = Proposal::default();
        let mut namespace = self.namespace(request.namespace.as_ref());
        if let Some(name) = given(request.target.as_ref()) {
            let target = target(name, &namespace)?;
            namespace = target.namespace.clone();
            proposal.target = Some(target);
        }
        let new = read_manifests(request.manifest.as_ref(), "manifest", &namespace)?;
        let old = read_manifests(request.old.as_ref(), "old", &namespace)?;
        if let Some(description) = given(request.description.as_ref()) {
            proposal.description = Some(limited("description", description, LONGEST_TEXT)?.into());
        }
        let new = match new {
            Some(manifests) => vec![("the manifest".into(), manifests)],
            None if proposal.target.is_some() && proposal.description.is_some() => Vec::new(),
            None => {
                return Err(Problem::invalid(
                    "give a manifest, or a target with a description",
                ));
            }
        };
        Ok(proposal.with(new, old.into_iter().collect())?)
    }

    /// With `seen`, only if the record is still at that version.
    pub(super) async fn amend(
        &self,
        namespace: &str,
        name: &str,
        amendment: &Amendment,
        seen: Option<&str>,
    ) -> Result<Record, Problem> {
        let client = self.backend.client()?;
        let user = self.backend.user().await;
        let _turn = self.saving.lock().await;
        let record = Arc::new(stored_record(client, namespace, name).await?);
        let problem: Problem = if seen.is_some_and(|seen| record.version.as_deref() != Some(seen)) {
            Refusal::Conflict(record.id()).into()
        } else {
            let amended = amendment.apply(&record, user.clone(), self.backend.now())?;
            match self.backend.save(Some(record), amended).await {
                Ok(saved) => return Ok(saved),
                Err(error) => error.into(),
            }
        };
        // What got there first may have been this same save.
        if problem.status == StatusCode::CONFLICT {
            let current = stored_record(client, namespace, name).await?;
            if amendment.is_in(&current, user) {
                return Ok(current);
            }
        }
        Err(problem)
    }

    /// `namespace` is for a target that names none.
    pub(super) async fn declare(
        &self,
        declaration: &Declaration,
        namespace: &str,
    ) -> Result<Declared, Problem> {
        let target = target(&declaration.target, namespace)?;
        let trimmed = |field: &Option<Text>| given(field.as_ref()).map(|text| text.trim().into());
        let spec = DependencySpec {
            consumer: declaration.consumer.trim().into(),
            target_ref: target.reference(),
            setting: trimmed(&declaration.setting),
            contact: trimmed(&declaration.contact),
        };
        let dependency = declare::dependency(&target.namespace, spec)?;
        let dependency = self.backend.add_need(dependency).await?;
        let warning = self
            .backend
            .doubt(&target.namespace, &dependency.spec)
            .await;
        Ok(Declared {
            dependency,
            warning,
        })
    }

    /// The workloads that a name could mean. With no namespace, it is any that has records.
    pub(super) fn candidates(&self, view: &View, text: &str) -> Result<Vec<Target>, Problem> {
        let target = target(text, &self.backend.namespace)?;
        let everywhere = text
            .trim()
            .parse()
            .map(|name| namesakes(&view.world.history, &name))
            .unwrap_or_default();
        Ok(if everywhere.is_empty() {
            vec![target]
        } else {
            everywhere
        })
    }

    /// The only workload of that name, or else the one in the server's own namespace.
    fn resolve(&self, view: &View, name: &str) -> Result<Target, Problem> {
        let candidates = self.candidates(view, name)?;
        if let [only] = candidates.as_slice() {
            return Ok(only.clone());
        }
        if let Some(usual) = candidates
            .iter()
            .find(|target| target.namespace == self.backend.namespace)
        {
            return Ok(usual.clone());
        }
        let namespaces: Vec<_> = candidates
            .iter()
            .map(|target| target.namespace.as_str())
            .collect();
        Err(Problem::invalid(format!(
            "{name} is in several namespaces: {}",
            namespaces.join(", ")
        )))
    }

    /// With the records that it was drawn from. What could not be read is said in `notes`.
    pub(super) async fn incident(
        &self,
        name: &str,
        text: &str,
        notes: &mut Vec<String>,
    ) -> Result<(Incident, Arc<View>), Problem> {
        let text = limited("text", text, LONGEST_LOG)?;
        let view = self
            .view_of(&target(name, &self.backend.namespace)?.namespace)
            .await?;
        let target = self.resolve(&view, name)?;
        let (hindsight, known) = (self.hindsight.as_ref(), (&view.world, view.corpus()));
        let incident = inquire(&self.backend, hindsight, known, &target, text, notes).await?;
        Ok((incident, view))
    }

    /// It is put to the records of `namespace`'s tenant.
    pub(super) async fn ask(
        &self,
        question: &str,
        namespace: Option<&Text>,
    ) -> Result<Answer, Problem> {
        let question = limited(
            "question",
            given(Some(&question)).ok_or_else(|| Problem::invalid("the question is empty"))?,
            LONGEST_TEXT,
        )?;
        let view = self.view_of(&self.namespace(namespace)).await?;
        let history = &view.world.history;
        let namespace = given(namespace).map(|name| name.trim().to_lowercase().into());
        let home = ask::home(&self.backend, history, namespace.as_ref());
        let recalled = recall::for_question(
            self.hindsight.as_ref(),
            history,
            home.unwrap_or(&self.backend.namespace),
            question,
        )
        .await?;
        let user = self.backend.user().await;
        let memory = ask::Memory {
            history,
            corpus: view.corpus(),
            recalled: &recalled,
            stopped: &incident::stopped(&self.backend, history).await,
            home,
            user: user.as_ref(),
            now: self.backend.now(),
        };
        Ok(ask::ask(&memory, question)?)
    }
}
