//! What a page and a route of the API have in common.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{App, problem::Problem, view::View};
use crate::{
    api::{ConsumerDependency, DependencySpec, Record, Target, TargetRef, Text, is_name},
    change::Inventory,
    cluster::records,
    desk::{
        self, Refusal, Wanted,
        amend::Amendment,
        ask::{self, Answer},
        check::{Proposal, Report},
        incident::{Incident, investigate},
        recall,
    },
    import::manifests::Manifests,
};

const LONGEST_TEXT: usize = 16 << 10;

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
    /// The default is true.
    pub memory: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Filter {
    pub namespace: Option<Text>,
    /// A workload's name.
    pub target: Option<Text>,
    /// Such as Failed.
    pub result: Option<Text>,
    /// Words that must all be there.
    pub q: Option<Text>,
    pub offset: usize,
    /// At most 200. The default is 25.
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Listing {
    /// Newest first.
    pub items: Vec<Arc<Record>>,
    /// The offset of the next page, if there is one.
    pub next: Option<usize>,
}

/// A form sends an empty field for one that was left alone.
pub fn given<T: AsRef<str>>(field: Option<&T>) -> Option<&str> {
    field.map(AsRef::as_ref).filter(|text| !text.trim().is_empty())
}

fn limited<'a>(name: &str, text: &'a str) -> Result<&'a str, Problem> {
    if text.len() > LONGEST_TEXT {
        Err(Problem::invalid(format!("the {name} is longer than 16 KiB")))
    } else {
        Ok(text)
    }
}

impl View {
    pub fn list(&self, filter: &Filter) -> Listing {
        let query = given(filter.q.as_ref()).unwrap_or_default().to_lowercase();
        let fits = |(record, words): &&(Arc<Record>, String)| {
            given(filter.namespace.as_ref()).is_none_or(|namespace| record.namespace == namespace)
                && given(filter.target.as_ref()).is_none_or(|name| record.spec.target_ref.name == name)
                && query.split_whitespace().all(|word| words.contains(word))
                && given(filter.result.as_ref())
                    .is_none_or(|result| format!("{:?}", record.result()).eq_ignore_ascii_case(result))
        };
        let limit = filter.limit.unwrap_or(25).clamp(1, 200);
        let mut fitting = self.records.iter().filter(fits).skip(filter.offset).map(|(record, _)| record.clone());
        Listing { items: fitting.by_ref().take(limit).collect(), next: fitting.next().map(|_| filter.offset + limit) }
    }

    pub fn record(&self, namespace: &Text, name: &Text) -> Result<&Arc<Record>, Problem> {
        self.world
            .history
            .get(namespace, name)
            .ok_or_else(|| Problem::not_found(format!("there is no record {namespace}/{name}")))
    }
}

impl App {
    /// `name`, `deploy/name`, `namespace/name` or `namespace/configmap/name`.
    pub(super) fn target(&self, text: &str) -> Result<Target, Problem> {
        let within = |(namespace, rest): (&str, &str)| {
            Some(rest.parse::<TargetRef>().ok().filter(|_| is_name(namespace))?.within(&namespace.into()))
        };
        let target = within((&self.desk.namespace, text.trim())).or_else(|| within(text.trim().split_once('/')?));
        target.ok_or_else(|| Problem::invalid("a target is written as namespace/name, or namespace/configmap/name"))
    }

    /// The declared consumers, with the objects of some namespaces as they are now.
    pub(super) async fn inventory(&self, view: &View, wanted: Wanted) -> Result<Inventory, Problem> {
        if let Some(namespace) = wanted.objects_in.iter().flatten().find(|namespace| !is_name(namespace)) {
            return Err(Problem::invalid(format!("{namespace} is not a namespace's name")));
        }
        let known = &view.world.inventory;
        Ok(if self.is_read_only() {
            known.clone()
        } else {
            self.desk.load(&wanted, &mut Vec::new()).await?.inventory.with_declarations_of(known)
        })
    }

    /// The report, with the one that no memory gives beside it if `compare` is set.
    pub(super) async fn check(self: &Arc<Self>, request: &CheckRequest, compare: bool) -> Result<Report, Problem> {
        let target = given(request.target.as_ref()).map(|text| self.target(text)).transpose()?;
        let namespace = target.as_ref().map_or(&self.desk.namespace, |target| &target.namespace);
        let read = |text: Option<&String>, name| {
            let mut manifests = Manifests::default();
            given(text)
                .map(|text| manifests.add(text.trim_start_matches('\u{feff}'), name, namespace))
                .transpose()
                .map_err(Problem::invalid)?;
            Ok::<_, Problem>(manifests.objects)
        };
        let (objects, old) = (read(request.manifest.as_ref(), "manifest")?, read(request.old.as_ref(), "old")?);
        let description =
            given(request.description.as_ref()).map(|text| limited("description", text)).transpose()?.map(Text::from);
        if objects.is_empty() && given(request.manifest.as_ref()).is_some() {
            return Err(Problem::invalid("the manifest has no Kubernetes object"));
        } else if objects.is_empty() && (target.is_none() || description.is_none()) {
            return Err(Problem::invalid("give a manifest, or a target with a description"));
        }
        let mut proposal = Proposal {
            objects,
            old: old.into_iter().map(|(object, _)| object).collect(),
            target,
            description,
            ..Proposal::default()
        };
        let (view, now) = (self.view().await?, self.desk.now());
        let (live, history) = (self.inventory(&view, proposal.wanted(false)).await?, &view.world.history);
        if request.memory == Some(false) {
            return Ok(proposal.judge_without_memory(&live, now));
        }
        recall::for_changes(self.hindsight.as_ref(), &live, history, &mut proposal, now).await?;
        let without_memory = compare.then(|| Box::new(proposal.judge_without_memory(&live, now)));
        Ok(Report { without_memory, ..proposal.judge(&live, history, now) })
    }

    /// With `seen`, only if the record is still at that version.
    pub(super) async fn amend(
        &self,
        namespace: &str,
        name: &str,
        amendment: &Amendment,
        seen: Option<&str>,
    ) -> Result<Record, Problem> {
        let client = self.desk.client()?;
        let stored = if is_name(namespace) && is_name(name) {
            records::get(client, namespace, name).await.map_err(anyhow::Error::from)?
        } else {
            None
        };
        let record =
            Arc::new(stored.ok_or_else(|| Problem::not_found(format!("there is no record {namespace}/{name}")))?);
        let saved = if seen.is_some_and(|seen| record.version.as_deref() != Some(seen)) {
            Err(Refusal::Conflict(record.id()).into())
        } else {
            self.desk
                .save(Some(record.clone()), amendment.apply(&record, self.desk.user().await, self.desk.now())?)
                .await
        };
        self.reload().await?;
        Ok(saved?)
    }

    pub(super) async fn declare(&self, namespace: &str, spec: DependencySpec) -> Result<ConsumerDependency, Problem> {
        let dependency = desk::dependency(namespace, spec)?;
        self.desk.declare(&dependency).await?;
        self.reload().await?;
        Ok(dependency)
    }

    pub(super) async fn incident(self: &Arc<Self>, target: &str, text: &str) -> Result<Incident, Problem> {
        let (target, text, view) = (self.target(target)?, limited("text", text)?, self.view().await?);
        let history = &view.world.history;
        let recalled = recall::for_question(self.hindsight.as_ref(), history, &target.namespace, text).await?;
        Ok(investigate(history, &view.corpus, &target, text, &recalled, self.desk.now()))
    }

    pub(super) async fn ask(self: &Arc<Self>, question: &str) -> Result<Answer, Problem> {
        let question =
            limited("question", given(Some(&question)).ok_or_else(|| Problem::invalid("the question is empty"))?)?;
        let view = self.view().await?;
        let recalled =
            recall::for_question(self.hindsight.as_ref(), &view.world.history, &self.desk.namespace, question).await?;
        Ok(ask::ask(&view.corpus, |_| true, question, &recalled))
    }
}
