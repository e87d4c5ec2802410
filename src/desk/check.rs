//! The gate's answer, before the merge.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::Wanted;
use crate::{
    api::{Change, ExperienceSpec, Kind, Outcome, OutcomeResult, Record, Source, Target, Text, Verdict},
    change::{Bundle, ConfigMap, Deployment, Edit, Inventory, Meta, Object},
    gate::message,
    history::{History, Relation, Scope, describe},
    import::Place,
    judge::{Advice, Assessment, Match, Rule, advise, assess, consumers::Consumer},
};

#[derive(Clone, Debug, Default)]
pub struct Proposal {
    pub objects: Vec<(Object, Place)>,
    /// What the objects replace, in place of what the cluster has.
    pub old: Vec<Object>,
    /// Take what is in `old` and not in `objects` as deleted.
    pub prune: bool,
    /// For a change that has a description and no manifest.
    pub target: Option<Target>,
    pub description: Option<Text>,
    pub recalled: crate::change::Map<Target, Vec<Arc<Record>>>,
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
}

impl Proposal {
    pub fn wanted(&self, records: bool) -> Wanted {
        let keys = self.objects.iter().map(|(object, _)| object).chain(&self.old).map(Object::key);
        let of_objects = keys
            .filter(|(kind, ..)| matches!(*kind, "Deployment" | "ConfigMap"))
            .map(|(_, namespace, _)| Text::from(namespace));
        let namespaces: std::collections::BTreeSet<_> =
            of_objects.chain(self.target.iter().map(|it| it.namespace.clone())).collect();
        Wanted {
            records,
            objects_in: namespaces.iter().cloned().map(Some).collect(),
            namespaces: namespaces.into_iter().collect(),
        }
    }

    /// The objects that exist before the change.
    fn inventory(&self, live: &Inventory) -> Inventory {
        let mut inventory = live.clone();
        self.old.iter().for_each(|object| inventory.insert(object.clone()));
        inventory
    }

    /// A namespace that comes with the change gives its labels, unless the history already knows better.
    pub fn adopt_namespaces(&self, history: &mut History) {
        for object in self.objects.iter().map(|(object, _)| object).chain(&self.old) {
            if let Object::Namespace(it) = object
                && history.scopes().get(&it.meta.name).is_none()
            {
                history.set_scope(&it.meta.name, Some(Scope::from(&it.meta)));
            }
        }
    }

    fn bundle<'a>(&self, inventory: &'a Inventory, history: &History) -> Bundle<'a> {
        let mut bundle = Bundle::new(inventory);
        for (kind, namespace, name) in self.old.iter().filter(|_| self.prune).map(Object::key) {
            bundle.delete(kind, &namespace.into(), &name.into());
        }
        self.objects.iter().for_each(|(object, _)| bundle.apply(object));
        bundle.recalled.clone_from(&self.recalled);
        bundle.description = self.description.as_ref().map(|text| crate::change::secret::scrub(text).into());
        if let Some(target) = self.target.as_ref().filter(|_| self.objects.is_empty()) {
            // With no cluster to ask, the workload's newest record says which service it is.
            let mut meta = Meta { namespace: target.namespace.clone(), name: target.name.clone(), ..Meta::default() };
            meta.labels.service = history.timeline(target).last().and_then(|record| record.spec.service.clone());
            bundle.is_only_described = true;
            if target.kind == Kind::Deployment {
                let live = inventory.deployment(&target.namespace, &target.name).cloned();
                let it = Some(live.unwrap_or_else(|| Arc::new(Deployment { meta, ..Deployment::default() })));
                bundle.deployments.insert(target.clone(), Edit { before: it.clone(), after: it });
            } else {
                let it = Some(
                    inventory
                        .config_map(&target.namespace, &target.name)
                        .cloned()
                        .unwrap_or_else(|| Arc::new(ConfigMap::empty(meta))),
                );
                bundle.config_maps.insert(target.clone(), Edit { before: it.clone(), after: it });
            }
        }
        bundle
    }

    pub fn judge(&self, live: &Inventory, history: &History, now: Timestamp) -> Report {
        self.judge_in(&self.inventory(live), history, now)
    }

    /// As if nothing had ever been recorded or declared.
    pub fn judge_without_memory(&self, live: &Inventory, now: Timestamp) -> Report {
        let plain = Self { recalled: crate::change::Map::default(), ..self.clone() };
        plain.judge_in(&self.inventory(live).without_declarations(), &History::default(), now)
    }

    fn judge_in(&self, inventory: &Inventory, history: &History, now: Timestamp) -> Report {
        let bundle = self.bundle(inventory, history);
        let mut places = BTreeMap::new();
        let mut not_judged = Vec::new();
        for (object, place) in &self.objects {
            match object {
                Object::Deployment(it) => drop(places.insert(it.target(), place)),
                Object::ConfigMap(it) => drop(places.insert(it.target(), place)),
                other => not_judged.push(other.to_string()),
            }
        }
        let judged = |assessment: Assessment| Judged {
            place: places.get(&assessment.object).copied().cloned(),
            overridden: assessment.overridden_in(&bundle).is_some(),
            ..Judged::new(assessment, history)
        };
        Report::new(assess(&bundle, history, now).into_iter().map(judged).collect(), not_judged)
    }
}

impl Report {
    pub fn new(mut objects: Vec<Judged>, not_judged: Vec<String>) -> Self {
        objects.sort_by_key(|it| std::cmp::Reverse((it.verdict, it.score)));
        let of_none = if not_judged.is_empty() { Verdict::Proceed } else { Verdict::Unknown };
        let (verdict, score) = objects.first().map_or((of_none, 0), |worst| (worst.verdict, worst.score));
        Self { verdict, score, risk: verdict.risk(), objects, not_judged, without_memory: None }
    }

    /// Whether anything is at least as bad as `limit`. A hold that its manifest overrides only warns, as at the gate.
    pub fn reaches(&self, limit: Verdict) -> bool {
        self.objects.iter().any(|it| if it.overridden { Verdict::Canary } else { it.verdict } >= limit)
    }

    /// The assessments as records, which are no outcomes and hold nothing.
    pub fn records(&self, history: &History, user: Option<&Text>, now: Timestamp) -> Vec<Record> {
        let record = |it: &Judged| {
            let own = it.assessment.own_transition.as_ref().filter(|_| it.score > 0)?;
            let mut spec = ExperienceSpec {
                source: Source::Manual,
                changed_by: user.cloned(),
                assessment: Some(Box::new(it.assessment.summary())),
                ..describe(own, history.scopes(), Outcome::new(OutcomeResult::Assessed, now), now)
            };
            spec.summary = spec.description.clone().filter(|_| own.changes.is_empty()).or(spec.summary);
            let identity = [
                "assessed",
                &own.after.digest().to_string(),
                spec.description.as_deref().unwrap_or_default(),
                it.verdict.name(),
            ]
            .map(str::to_owned);
            Some(Record::named(&it.object, crate::api::Digest::of(identity), spec))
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
        };
        let worst = assessment.judgements.first();
        let through_consumer = worst.map(|it| it.transition.changes.as_slice()).filter(|it| !it.is_empty());
        Self {
            object: assessment.object.clone(),
            place: None,
            verdict: assessment.verdict,
            score: assessment.score,
            risk: assessment.verdict.risk(),
            summary: assessment.headline(),
            is_new: assessment.own_transition.as_ref().is_some_and(|own| own.before.is_none()),
            changes: through_consumer.unwrap_or(assessment.changes()).to_vec(),
            reasons: assessment.findings().into_iter().map(reason).collect(),
            score_reasons: worst.map(|it| it.odds.clone()).unwrap_or_default(),
            records: assessment.records().into_iter().cloned().collect(),
            impact: if assessment.consumers.is_empty() { "no known impact" } else { "potentially breaking" },
            consumers: assessment.consumers.clone(),
            advice: advise(&assessment, history),
            override_token: assessment.token.clone(),
            overridden: false,
            assessment,
        }
    }

    pub fn is_unchanged(&self) -> bool {
        self.verdict == Verdict::Proceed && self.score == 0
    }

    /// What each cited record says happened, as in "30000 -> 8000 crash-looped here on ...".
    pub fn evidence(&self) -> Vec<(&Arc<Record>, String)> {
        let findings = self.assessment.findings();
        let told = |record| {
            let finding =
                findings.iter().find(|it| it.record.as_ref().is_some_and(|(cited, _)| Arc::ptr_eq(cited, record)))?;
            let title = crate::text::clipped(record.title().trim_end_matches('.'), 120);
            let is_prose = record.spec.changes.is_empty() && record.rollout().is_none();
            let title = if is_prose { format!("“{title}”") } else { title };
            Some((record, format!("{title} {}", finding.precedent(&self.object.namespace)?)))
        };
        self.records.iter().filter_map(told).collect()
    }

    pub fn way_round(&self) -> Option<String> {
        if self.overridden {
            Some("overridden by its annotation, so the gate will admit it".into())
        } else {
            message::way_round(&self.assessment, false)
        }
    }
}
