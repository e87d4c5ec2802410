//! The gate's answer, before the merge.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Backend, Refusal, Wanted, ask_gate, export::dependencies, recall};
use crate::{
    api::{
        Change, ExperienceSpec, Kind, Outcome, OutcomeResult, Record, Source, Target, Text, Verdict,
    },
    change::{Bundle, Edit},
    gate::message,
    history::{History, Relation, Scope, World, describe},
    import::{
        Place,
        manifests::{Manifests, clashes},
    },
    integrations::hindsight::Hindsight,
    judge::{Advice, Assessment, Match, Rule, advise, assess, consumers::Consumer},
    objects::{ConfigMap, Inventory, Meta, Object, Workload, WorkloadKind},
};

#[derive(Clone, Debug, Default)]
pub struct Proposal {
    pub objects: Vec<(Object, Place)>,
    /// What the objects replace, in place of what the cluster has.
    pub old: Vec<Object>,
    /// Take what is in `old` and not in `objects` as deleted.
    pub prune: bool,
    /// The workloads and ConfigMaps as they were written.
    pub manifests: crate::Map<Target, serde_json::Value>,
    /// For a change that has a description and no manifest.
    pub target: Option<Target>,
    pub description: Option<Text>,
    pub recalled: crate::Map<Target, Vec<Arc<Record>>>,
    /// Documents that are no Kubernetes objects.
    pub strays: Vec<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Memory {
    With,
    Without,
    /// With memory, and beside that without.
    Compared,
}

/// The command, the page and the API all come here. The world is returned as it was read.
pub async fn check(
    backend: &Backend,
    hindsight: Option<&Hindsight>,
    mut proposal: Proposal,
    memory: Memory,
) -> anyhow::Result<(Report, World)> {
    let (remembers, is_offline) = (memory != Memory::Without, backend.client().is_err());
    let mut notes: Vec<_> = proposal
        .strays
        .iter()
        .map(|place| format!("{place}: skipped, since it has no kind"))
        .collect();
    let wanted = proposal.wanted(remembers);
    if let Some(namespace) = wanted
        .namespaces
        .iter()
        .find(|it| !is_offline && !crate::api::is_name(it))
    {
        return Err(Refusal::Invalid(format!("{namespace} is not a namespace's name")).into());
    }
    let mut world = backend.load(&wanted, &mut notes).await?;
    if remembers && world.history.len() == 0 && dependencies(&world).is_empty() {
        notes.push("the history has no records, and no history is not the same as safe".into());
    } else if is_offline && world.history.len() > 0 {
        notes.extend(proposal.unknown_namespaces(&world.history));
    }
    proposal.adopt_namespaces(&mut world.history);
    let (live, history, now) = (&world.inventory, &world.history, backend.now());
    recall::for_changes(
        hindsight.filter(|_| remembers),
        live,
        history,
        &mut proposal,
        now,
    )
    .await?;
    let mut report = if remembers {
        proposal.judge(live, history, now)
    } else {
        proposal.judge_without_memory(live, now)
    };
    if let Some(client) = backend
        .client()
        .ok()
        .filter(|_| report.partial && proposal.old.is_empty())
    {
        ask_gate::complete(client, &mut report, &proposal.manifests).await;
    }
    report.without_memory =
        (memory == Memory::Compared).then(|| Box::new(proposal.judge_without_memory(live, now)));
    if is_offline && proposal.old.is_empty() && report.objects.iter().any(|it| it.is_new) {
        notes.push("with no cluster and no --old, objects are judged as new".into());
    }
    report.notes = notes;
    Ok((report, world))
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The worst object's.
    pub verdict: Verdict,
    pub score: u8,
    pub risk: &'static str,
    /// Worst first.
    pub objects: Vec<Judged>,
    /// Objects of kinds that Precedent does not judge, as Kind/name.
    pub not_judged: Vec<String>,
    /// Some records could not be read and the gate could not be asked, so the gate's own verdict may be worse.
    pub partial: bool,
    /// What was skipped or could not be read, and what else limits the answer.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip)]
    has_unseen_pods: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub without_memory: Option<Box<Report>>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Judged {
    #[serde(flatten)]
    pub object: Target,
    #[serde(flatten)]
    pub place: Option<Place>,
    pub verdict: Verdict,
    pub score: u8,
    pub risk: &'static str,
    pub summary: String,
    /// There was no earlier object to compare it with.
    pub is_new: bool,
    pub changes: Vec<Change>,
    /// What is inferred.
    pub reasons: Vec<Reason>,
    /// What raised the score within its band.
    pub score_reasons: Vec<String>,
    /// What happened: the cited records.
    pub records: Vec<Arc<Record>>,
    /// "potentially breaking" or "no known impact".
    pub impact: &'static str,
    pub consumers: Vec<Consumer>,
    pub advice: Advice,
    /// The token of `precedent.dev/override: "TOKEN: reason"`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub override_token: Option<Text>,
    /// The manifest already carries that override, so the gate will admit it.
    pub overridden: bool,
    /// The gate's evidence, from records that the asker may not read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gate: Vec<String>,
    /// The workload under which the same change is shown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shown_with: Option<Target>,
    #[serde(skip)]
    has_placeholder: bool,
    #[serde(skip)]
    pub assessment: Assessment,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Reason {
    pub rule: Rule,
    pub verdict: Verdict,
    pub text: String,
    /// As namespace/name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relation: Option<Relation>,
    pub matches: Vec<Match>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreseen: Option<crate::api::Foreseen>,
}

impl Proposal {
    /// Takes each source of manifests, by its name, and what they replace.
    pub fn with(
        mut self,
        new: Vec<(String, Manifests)>,
        old: Vec<Manifests>,
    ) -> Result<Self, Refusal> {
        for (
            name,
            Manifests {
                objects,
                strays,
                written,
                ..
            },
        ) in new
        {
            // A renderer that failed gives nothing, and that must not pass for a safe change.
            if objects.is_empty() && !self.prune {
                let cause = strays
                    .first()
                    .map(|place| format!(": the document at {place} has no kind"));
                return Err(Refusal::Invalid(format!(
                    "{name} has no Kubernetes objects{}",
                    cause.unwrap_or_default()
                )));
            }
            self.objects.extend(objects);
            self.manifests.extend(written);
            self.strays.extend(strays);
        }
        let old: Vec<_> = old.into_iter().flat_map(|it| it.objects).collect();
        // Judging either one could hide what the other does.
        if let Some(clash) = clashes(&self.objects).chain(clashes(&old)).next() {
            return Err(Refusal::Invalid(format!(
                "{clash}; render overlays first, or check each folder with its own -n"
            )));
        }
        self.old = old.into_iter().map(|(object, _)| object).collect();
        Ok(self)
    }

    fn wanted(&self, records: bool) -> Wanted {
        let keys = self
            .objects
            .iter()
            .map(|(object, _)| object)
            .chain(&self.old)
            .map(Object::key);
        let of_objects = keys
            .filter(|(kind, ..)| {
                matches!(*kind, "ConfigMap" | "Service") || WorkloadKind::named(kind).is_some()
            })
            .map(|(_, namespace, _)| Text::from(namespace));
        let namespaces: std::collections::BTreeSet<_> = of_objects
            .chain(self.target.iter().map(|it| it.namespace.clone()))
            .collect();
        Wanted {
            records,
            workloads_only: false,
            surroundings: !self.objects.is_empty() || self.prune,
            objects_in: namespaces.iter().cloned().map(Some).collect(),
            namespaces: namespaces.into_iter().collect(),
        }
    }

    /// The objects that exist before the change.
    fn inventory(&self, live: &Inventory) -> Inventory {
        let mut inventory = live.clone();
        self.old
            .iter()
            .for_each(|object| inventory.insert(object.clone()));
        inventory
    }

    /// A mistyped namespace would turn a hold into a warning, in silence.
    fn unknown_namespaces(&self, history: &History) -> Vec<String> {
        // An export lists every namespace, `default` among them.
        let labelled = history
            .scopes()
            .namespaces()
            .filter(|(_, it)| **it != Scope::default())
            .map(|(name, _)| name.as_str());
        let known: std::collections::BTreeSet<_> = history
            .records()
            .map(|it| it.namespace.as_str())
            .chain(labelled)
            .collect();
        let note = |namespace: &Text| {
            let hint = crate::text::nearest(namespace, known.iter().copied())
                .map(|it| format!("; did you mean {it}?"));
            format!(
                "namespace {namespace} is not in the history, so nothing in it can be held{}",
                hint.unwrap_or_default()
            )
        };
        self.wanted(false)
            .namespaces
            .iter()
            .filter(|it| !known.contains(it.as_str()))
            .map(note)
            .collect()
    }

    /// A namespace that comes with the change gives its labels, unless the history already knows better.
    fn adopt_namespaces(&self, history: &mut History) {
        for object in self
            .objects
            .iter()
            .map(|(object, _)| object)
            .chain(&self.old)
        {
            if let Object::Namespace(it) = object
                && history.scopes().get(&it.meta.name).is_none()
            {
                history.set_scope(&it.meta.name, Some(Scope::from(&it.meta)));
            }
        }
    }

    /// An apply keeps a service label that was put on the live object by hand, so the gate will see it.
    fn with_kept_label(
        &self,
        object: &Object,
        live: &Inventory,
        history: &History,
    ) -> Option<Object> {
        let Object::Workload(new) = object else {
            return None;
        };
        let has_label =
            |it: &Object| matches!(it, Object::Workload(it) if it.meta.labels.service.is_some());
        if has_label(object)
            || self
                .old
                .iter()
                .any(|old| has_label(old) && old.key() == object.key())
        {
            return None;
        }
        let recorded = || history.latest(&new.target())?.spec.service.clone();
        let label = live
            .workload(&new.target())
            .map_or_else(recorded, |it| it.meta.labels.service.clone())?;
        let mut labelled = Workload::clone(new);
        labelled.meta.labels.service = Some(label);
        Some(Object::Workload(labelled.into()))
    }

    fn bundle<'a>(
        &self,
        live: &Inventory,
        inventory: &'a Inventory,
        history: &History,
    ) -> Bundle<'a> {
        let mut bundle = Bundle::new(inventory);
        for (kind, namespace, name) in self.old.iter().filter(|_| self.prune).map(Object::key) {
            bundle.delete(kind, &namespace.into(), &name.into());
        }
        for (object, _) in &self.objects {
            bundle.apply(
                self.with_kept_label(object, live, history)
                    .as_ref()
                    .unwrap_or(object),
            );
        }
        bundle.recalled.clone_from(&self.recalled);
        bundle.description = self
            .description
            .as_ref()
            .map(|text| crate::redact::scrub(text).into());
        if let Some(target) = self.target.as_ref().filter(|_| self.objects.is_empty()) {
            // With no cluster to ask, the workload's newest record says which service it is.
            let mut meta = Meta {
                namespace: target.namespace.clone(),
                name: target.name.clone(),
                ..Meta::default()
            };
            meta.labels.service = history
                .timeline(target)
                .last()
                .and_then(|record| record.spec.service.clone());
            bundle.is_only_described = true;
            if let Some(shape) = WorkloadKind::of(target.kind) {
                let live = inventory.workload(target).cloned();
                let it = Some(live.unwrap_or_else(|| Arc::new(Workload::empty(shape, meta))));
                bundle.workloads.insert(
                    target.clone(),
                    Edit {
                        before: it.clone(),
                        after: it,
                    },
                );
            } else {
                let it = Some(
                    inventory
                        .config_map(&target.namespace, &target.name)
                        .cloned()
                        .unwrap_or_else(|| Arc::new(ConfigMap::empty(meta))),
                );
                bundle.config_maps.insert(
                    target.clone(),
                    Edit {
                        before: it.clone(),
                        after: it,
                    },
                );
            }
        }
        bundle
    }

    pub fn judge(&self, live: &Inventory, history: &History, now: Timestamp) -> Report {
        self.judge_in(live, &self.inventory(live), history, now)
    }

    /// As if nothing had ever been recorded or declared.
    pub fn judge_without_memory(&self, live: &Inventory, now: Timestamp) -> Report {
        let plain = Self {
            recalled: crate::Map::default(),
            ..self.clone()
        };
        plain.judge_in(
            live,
            &self.inventory(live).without_declarations(),
            &History::default(),
            now,
        )
    }

    fn judge_in(
        &self,
        live: &Inventory,
        inventory: &Inventory,
        history: &History,
        now: Timestamp,
    ) -> Report {
        let bundle = self.bundle(live, inventory, history);
        let mut places = BTreeMap::new();
        let (mut not_judged, mut has_unseen_pods) = (Vec::new(), false);
        for (object, place) in &self.objects {
            match object {
                Object::Workload(it) if !inventory.unjudged.contains(&it.kind.kind) => {
                    places.insert(it.target(), place);
                }
                Object::ConfigMap(it) => drop(places.insert(it.target(), place)),
                Object::Service(it) if inventory.listed.contains("Service") => {
                    drop(places.insert(it.target(), place));
                }
                other => {
                    has_unseen_pods |= matches!(
                        other,
                        Object::Workload(_)
                            | Object::Other {
                                runs_pods: true,
                                ..
                            }
                    );
                    not_judged.push(other.to_string());
                }
            }
        }
        let judged = |assessment: Assessment| Judged {
            place: places.get(&assessment.object).copied().cloned(),
            overridden: assessment.overridden_in(&bundle).is_some(),
            has_placeholder: (bundle
                .meta(&assessment.object)
                .1
                .and_then(|it| it.annotations.r#override.as_deref()))
            .is_some_and(crate::judge::Override::has_placeholder),
            ..Judged::new(assessment, history)
        };
        let mut objects: Vec<_> = assess(&bundle, history, now)
            .into_iter()
            .map(judged)
            .collect();
        pair_with_consumers(&mut objects, |object| {
            is_denied_alone(&bundle, object, history, now)
        });
        let (verdict, score, risk) = Default::default();
        let mut report = Report {
            verdict,
            score,
            risk,
            objects,
            not_judged,
            partial: history.is_partial,
            notes: Vec::new(),
            has_unseen_pods,
            without_memory: None,
        };
        report.sum_up();

        report
    }
}

/// The gate sees a ConfigMap by itself, and never denies a new one.
fn is_denied_alone(
    bundle: &Bundle<'_>,
    config_map: &Target,
    history: &History,
    now: Timestamp,
) -> bool {
    let Some(edit) = bundle
        .config_maps
        .get(config_map)
        .filter(|edit| edit.before.is_some())
    else {
        return false;
    };
    let mut alone = Bundle::new(bundle.inventory);
    alone.config_maps.insert(config_map.clone(), edit.clone());
    // With no live consumer to judge it by, nothing shows that the gate would let it through.
    let is_unread = alone.consumers(config_map).next().is_none();
    is_unread
        || assess(&alone, history, now)
            .iter()
            .any(|assessment| assessment.verdict == Verdict::Hold)
}

/// A ConfigMap's edit and its consumer's are one change. Where the gate would deny only the consumers, their overrides
/// cover it.
fn pair_with_consumers(objects: &mut [Judged], is_denied_alone: impl Fn(&Target) -> bool) {
    let workloads: BTreeMap<_, _> = objects
        .iter()
        .filter(|it| it.object.kind.is_workload())
        .map(|it| (it.object.clone(), (it.verdict, it.overridden)))
        .collect();
    for it in objects
        .iter_mut()
        .filter(|it| it.object.kind == Kind::ConfigMap && it.consumers.is_empty())
    {
        let consumers: Vec<_> = it
            .assessment
            .judgements
            .iter()
            .filter(|other| other.verdict == it.verdict)
            .map(|it| &it.transition.target)
            .collect();
        let shown: Option<Vec<_>> = consumers
            .iter()
            .map(|target| {
                workloads
                    .get(*target)
                    .filter(|(verdict, _)| *verdict == it.verdict)
            })
            .collect();
        let Some(shown) = shown.filter(|shown| !shown.is_empty()) else {
            continue;
        };
        it.shown_with = consumers.first().copied().cloned();
        if it.verdict == Verdict::Hold && !is_denied_alone(&it.object) {
            (it.overridden, it.override_token) = (
                it.overridden || shown.iter().all(|(_, overridden)| *overridden),
                None,
            );
        }
    }
}

impl Report {
    /// Puts the worst object first, and takes its verdict.
    pub fn sum_up(&mut self) {
        self.objects
            .sort_by_key(|it| std::cmp::Reverse((it.verdict, it.shown_with.is_none(), it.score)));
        (self.verdict, self.score) = self
            .objects
            .first()
            .map(|worst| (worst.verdict, worst.score))
            .unwrap_or_default();
        if self.has_unseen_pods || (self.objects.is_empty() && !self.not_judged.is_empty()) {
            self.verdict = self.verdict.max(Verdict::Unknown);
        }
        self.risk = self.verdict.risk();
    }

    /// Whether anything is at least as bad as `limit`. A hold that its manifest overrides only warns, as at the gate.
    pub fn reaches(&self, limit: Verdict) -> bool {
        self.objects.iter().any(|it| if it.overridden { Verdict::Canary } else { it.verdict } >= limit)
    }

    /// The assessments as records, which are no outcomes and hold nothing.
    pub fn records(&self, history: &History, user: Option<&Text>, now: Timestamp) -> Vec<Record> {
        let record = |it: &Judged| {
            let own = it
                .assessment
                .own_transition
                .as_ref()
                .filter(|_| it.score > 0)?;
            let mut spec = ExperienceSpec {
                source: Source::Manual,
                changed_by: user.cloned(),
                assessment: Some(Box::new(it.assessment.summary())),
                ..describe(
                    own,
                    history.scopes(),
                    Outcome::new(OutcomeResult::Assessed, now),
                    now,
                )
            };
            spec.summary = spec
                .description
                .clone()
                .filter(|_| own.changes.is_empty())
                .or(spec.summary);
            let identity = [
                "assessed",
                &own.after.digest().to_string(),
                spec.description.as_deref().unwrap_or_default(),
                it.verdict.name(),
            ]
            .map(str::to_owned);
            Some(Record::named(
                &it.object,
                crate::api::Digest::of(identity),
                spec,
            ))
        };
        self.objects.iter().filter_map(record).collect()
    }
}

impl Judged {
    pub fn new(assessment: Assessment, history: &History) -> Self {
        let reason = |finding: &crate::judge::Finding| Reason {
            rule: finding.rule,
            verdict: finding.verdict,
            text: finding.sentence(),
            record: finding.record.as_ref().map(|(record, _)| record.id()),
            relation: finding.record.as_ref().map(|(_, relation)| *relation),
            matches: finding.matches.clone(),
            foreseen: finding.foreseen,
        };
        let worst = assessment.judgements.first();
        let through_consumer = worst
            .map(|it| &*it.transition.changes)
            .filter(|it| !it.is_empty());
        Self {
            object: assessment.object.clone(),
            place: None,
            verdict: assessment.verdict,
            score: assessment.score,
            risk: assessment.verdict.risk(),
            summary: assessment.headline(),
            is_new: assessment
                .own_transition
                .as_ref()
                .is_some_and(|own| own.before.is_none()),
            changes: through_consumer.unwrap_or(assessment.changes()).to_vec(),
            reasons: assessment.findings().into_iter().map(reason).collect(),
            score_reasons: worst.map(|it| it.odds.clone()).unwrap_or_default(),
            records: assessment
                .records()
                .into_iter()
                .map(|it| it.as_seen_from(&assessment.object.namespace))
                .collect(),
            impact: if assessment.consumers.is_empty() {
                "no known impact"
            } else {
                "potentially breaking"
            },
            consumers: assessment.consumers.clone(),
            advice: advise(&assessment, history),
            override_token: assessment.token.clone(),
            overridden: false,
            has_placeholder: false,
            gate: Vec::new(),
            shown_with: None,
            assessment,
        }
    }

    pub fn is_unchanged(&self) -> bool {
        self.verdict == Verdict::Proceed && self.score == 0
    }

    /// What each cited record says happened, as in "30000 -> 8000 crash-looped here on ...".
    pub fn evidence<'a>(&'a self) -> Vec<(&'a Arc<Record>, String)> {
        let findings = self.assessment.findings();
        let told = |record: &'a Arc<Record>| {
            let finding = findings.iter().find(|it| {
                it.record
                    .as_ref()
                    .is_some_and(|(cited, _)| cited.id() == record.id())
            })?;
            let title = crate::text::clipped(record.title().trim_end_matches('.'), 120);
            let is_prose = record.spec.changes.is_empty() && record.rollout().is_none();
            let title = if is_prose {
                format!("“{title}”")
            } else {
                title
            };
            Some((
                record,
                format!("{title} {}", finding.precedent(&self.object.namespace)?),
            ))
        };
        self.records.iter().filter_map(told).collect()
    }

    pub fn way_round(&self) -> Option<String> {
        if self.shown_with.is_some() && self.override_token.is_none() {
            None
        } else if self.overridden {
            Some("overridden by its annotation, so the gate will admit it".into())
        } else if self.has_placeholder && self.override_token.is_some() {
            Some(message::OF_PLACEHOLDER.into())
        } else {
            Some(message::way_round(
                &self.object,
                self.override_token.as_ref()?,
                false,
            ))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        api::Symptom,
        testing::{Story, app, object},
    };

    #[test]
    fn a_service_label_that_only_the_live_object_has_still_counts() {
        let cart = |namespace: &str, ms: u32| {
            app()
                .within(namespace)
                .named(&format!("{namespace}-cart"))
                .env("WAIT_MS", ms)
        };
        let labelled = |namespace, ms| {
            cart(namespace, ms).metadata(json!({"labels": {"precedent.dev/service": "cart"}}))
        };
        let story = Story::new().ran([labelled("prod", 30)]).broke(
            Symptom::CrashLoop,
            labelled("staging", 30),
            labelled("staging", 8),
        );
        let World { inventory, history } = story.world();
        let proposal = Proposal {
            objects: vec![(object(&cart("prod", 8).json()), Place::default())],
            ..Proposal::default()
        };
        let report = proposal.judge(
            inventory,
            history,
            history.newest_first()[0].spec.changed_at,
        );
        assert_eq!(
            (report.verdict, report.objects[0].summary.as_str()),
            (Verdict::Hold, "this change failed in staging")
        );
    }
}
