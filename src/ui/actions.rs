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
        incident::{Incident, investigate, namesakes, require_known},
        recall, {self},
    },
    import::manifests::Manifests,
    objects::Inventory,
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
    field
        .map(AsRef::as_ref)
        .filter(|text| !text.trim().is_empty())
}

fn limited<'a>(name: &str, text: &'a str) -> Result<&'a str, Problem> {
    if text.len() > LONGEST_TEXT {
        Err(Problem::invalid(format!(
            "the {name} is longer than 16 KiB"
        )))
    } else {
        Ok(text)
    }
}

impl View {
    pub fn list(&self, filter: &Filter) -> Listing {
        let query = given(filter.q.as_ref()).unwrap_or_default().to_lowercase();
        let fits = |(record, words): &&(Arc<Record>, String)| {
            given(filter.namespace.as_ref()).is_none_or(|namespace| record.namespace == namespace)
                && given(filter.target.as_ref())
                    .is_none_or(|name| record.spec.target_ref.name == name)
                && query.split_whitespace().all(|word| words.contains(word))
                && given(filter.result.as_ref()).is_none_or(|result| {
                    format!("{:?}", record.result()).eq_ignore_ascii_case(result)
                })
        };
        let limit = filter.limit.unwrap_or(25).clamp(1, 200);
        let mut fitting = self
            .records
            .iter()
            .filter(fits)
            .skip(filter.offset)
            .map(|(record, _)| record.clone());
        Listing {
            items: fitting.by_ref().take(limit).collect(),
            next: fitting.next().map(|_| filter.offset + limit),
        }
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
            Some(
                rest.parse::<TargetRef>()
                    .ok()
                    .filter(|_| is_name(namespace))?
                    .within(&namespace.into()),
            )
        };
        let target = within((&self.backend.namespace, text.trim()))
            .or_else(|| within(text.trim().split_once('/')?));
        target.ok_or_else(|| {
            Problem::invalid("a target is written as namespace/name, or namespace/configmap/name")
        })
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
        Ok(if self.is_read_only() {
            known.clone()
        } else {
            self.backend
                .load(&wanted, &mut Vec::new())
                .await?
                .inventory
                .with_declarations_of(known)
        })
    }

    /// The report, with the one that no memory gives beside it if `compare` is set.
    pub(super) async fn check(
        self: &Arc<Self>,
        request: &CheckRequest,
        compare: bool,
    ) -> Result<Report, Problem> {
        let target = given(request.target.as_ref())
            .map(|text| self.target(text))
            .transpose()?;
        let namespace = target
            .as_ref()
            .map_or(&self.backend.namespace, |target| &target.namespace);
        let read = |text: Option<&String>, name: &str| {
            let mut manifests = Manifests::default();
            let added = given(text)
                .map(|text| manifests.add(text.trim_start_matches('\u{feff}'), name, namespace));
            added
                .transpose()
                .map(|added| added.map(|()| manifests))
                .map_err(Problem::invalid)
        };
        let (new, old) = (
            read(request.manifest.as_ref(), "manifest")?,
            read(request.old.as_ref(), "old")?,
        );
        let description = given(request.description.as_ref())
            .map(|text| limited("description", text))
            .transpose()?
            .map(Text::from);
        if new.is_none() && (target.is_none() || description.is_none()) {
            return Err(Problem::invalid(
                "give a manifest, or a target with a description",
            ));
        }
        let new = new
            .into_iter()
            .map(|it| ("the manifest".into(), it))
            .collect();
        let proposal = Proposal {
            target,
            description,
            ..Proposal::default()
        }
        .with(new, old.into_iter().collect())?;
        let memory = match (request.memory, compare) {
            (Some(false), _) => Memory::Without,
            (_, true) => Memory::Compared,
            _ => Memory::With,
        };
        Ok(
            check(&self.backend, self.hindsight.as_ref(), proposal, memory)
                .await?
                .0,
        )
    }

    /// With `seen`, only if the record is still at that version.
    pub(super) async fn amend(
        &self,
        namespace: &str,
        name: &str,
        amendment: &Amendment,
        seen: Option<&str>,
    ) -> Result<Record, Problem> {
        let (client, user) = (self.backend.client()?, self.backend.user().await);
        let missing = || Problem::not_found(format!("there is no record {namespace}/{name}"));
        let stored = async || {
            (is_name(namespace) && is_name(name))
                .then_some(())
                .ok_or_else(missing)?;
            records::get(client, namespace, name)
                .await
                .map_err(anyhow::Error::from)?
                .ok_or_else(missing)
        };
        let _turn = self.saving.lock().await;
        let record = Arc::new(stored().await?);
        let saved = if seen.is_some_and(|seen| record.version.as_deref() != Some(seen)) {
            Err(Refusal::Conflict(record.id()).into())
        } else {
            self.backend
                .save(
                    Some(record.clone()),
                    amendment.apply(&record, user.clone(), self.backend.now())?,
                )
                .await
        };
        match saved.map_err(Problem::from) {
            // What got there first may have been this same save.
            Err(problem) if problem.status == StatusCode::CONFLICT => Some(stored().await?)
                .filter(|it| amendment.is_in(it, user))
                .ok_or(problem),
            saved => saved,
        }
    }

    /// With the reason, if it may protect nothing.
    pub(super) async fn declare(
        &self,
        namespace: &Text,
        spec: DependencySpec,
    ) -> Result<(ConsumerDependency, Option<String>), Problem> {
        let dependency = commands::dependency(namespace, spec)?;
        self.backend.declare(&dependency).await?;
        let live = self
            .backend
            .load(&Wanted::objects(namespace), &mut Vec::new())
            .await
            .ok();
        let doubt =
            live.and_then(|it| commands::doubt_about(&it.inventory, namespace, &dependency.spec));
        Ok((dependency, doubt))
    }

    /// The workloads that a name could mean. With no namespace, it is any that has records.
    pub(super) fn candidates(&self, view: &View, text: &str) -> Result<Vec<Target>, Problem> {
        let target = self.target(text)?;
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

    pub(super) async fn incident(
        &self,
        view: &View,
        target: &str,
        text: &str,
    ) -> Result<Incident, Problem> {
        let (text, history) = (limited("text", text)?, &view.world.history);
        let target = match self.candidates(view, target)?.as_slice() {
            [only] => only.clone(),
            several => {
                let usual = several
                    .iter()
                    .find(|it| it.namespace == self.backend.namespace)
                    .cloned();
                let namespaces = several
                    .iter()
                    .map(|it| it.namespace.as_str())
                    .collect::<Vec<_>>()
                    .join(", ");
                usual.ok_or_else(|| {
                    Problem::invalid(format!("{target} is in several namespaces: {namespaces}"))
                })?
            }
        };
        if history.timeline(&target).is_empty() {
            require_known(
                history,
                &self
                    .inventory(view, Wanted::objects(&target.namespace))
                    .await?,
                &target,
            )?;
        }
        let recalled =
            recall::for_question(self.hindsight.as_ref(), history, &target.namespace, text).await?;
        Ok(investigate(
            history,
            view.corpus(),
            &target,
            text,
            &recalled,
            self.backend.now(),
        ))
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
        )?;
        let view = self.view().await?;
        let history = &view.world.history;
        let home = ask::home(
            &self.backend,
            history,
            namespace.filter(|it| !it.is_empty()),
        );
        let recalled = recall::for_question(
            self.hindsight.as_ref(),
            history,
            home.unwrap_or(&self.backend.namespace),
            question,
        )
        .await?;
        Ok(ask::ask(
            view.corpus(),
            home.map(|it| (it, history.scopes())),
            question,
            &recalled,
        ))
    }
}
