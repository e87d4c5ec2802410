//! The answer for one object.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Judgement, consumers::Consumer, token};
use crate::{
    api::{AssessmentSummary, Change, Foreseen, Record, Target, Text, Verdict},
    change::{Bundle, Transition},
    history::{History, Relation},
    objects::{NeighbourKey, Release},
};

const MOST_STORED: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub enum Rule {
    NoChange,
    GoingBack,
    Repeat,
    Cleared,
    RanWell,
    WeakEvidence,
    Resemblance,
    Consumer,
    Prose,
    LiveObjects,
    Usage,
}

/// One reason for a verdict. The record is what happened; the rest is inferred from it.
#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Rule,
    pub verdict: Verdict,
    pub score: u8,
    /// As in "this change failed before".
    pub headline: String,
    /// Why a repeat is not held.
    pub caveat: Option<String>,
    pub record: Option<(Arc<Record>, Relation)>,
    pub matches: Vec<Match>,
    /// The blamed settings that an edit of a ConfigMap has already stored.
    pub stored: Vec<Match>,
    /// How to take those edits out again.
    pub restore: Vec<String>,
    pub foreseen: Option<Foreseen>,
    /// It stands only if this object really is missing, or as the inventory has it.
    pub lacks: Option<NeighbourKey>,
}

/// A setting of this change, beside the same setting in the record.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Match {
    pub now: Change,
    pub before: Change,
}

impl Finding {
    pub(super) fn new(rule: Rule, verdict: Verdict, headline: impl Into<String>) -> Self {
        let (matches, stored, restore) = Default::default();
        Self {
            rule,
            verdict,
            score: 0,
            headline: headline.into(),
            caveat: None,
            record: None,
            matches,
            stored,
            restore,
            foreseen: None,
            lacks: None,
        }
    }

    pub(super) fn citing(self, record: &Arc<Record>, relation: Relation) -> Self {
        Self {
            record: Some((record.clone(), relation)),
            ..self
        }
    }

    pub(super) fn soften(&mut self, caveat: impl Into<String>) {
        self.verdict = Verdict::Canary;
        self.caveat = Some(caveat.into());
    }

    /// As in "crash-looped here on 2026-03-06 (payments-7c1d9e02)", for a reader in `namespace`.
    pub fn precedent(&self, namespace: &str) -> Option<String> {
        let (record, relation) = self.record.as_ref()?;
        let place = match relation {
            Relation::SameWorkload => "here".into(),
            Relation::SameService => format!("in {}", record.place()),
            Relation::OtherService => format!(
                "for {} in {}",
                record.spec.target_ref.shortest(),
                record.place()
            ),
        };
        let name = record.name_in(namespace);
        Some(format!(
            "{} {place} on {} ({name})",
            record.past_tense(),
            record.date()
        ))
    }

    /// What its stored edits will do.
    pub fn stored_sentences(&self) -> impl Iterator<Item = String> {
        self.stored
            .iter()
            .take(MOST_STORED)
            .map(|Match { now: edit, .. }| {
                let source = edit.config_map.as_deref().unwrap_or_default();
                format!(
                    "configmap/{source} already has {edit}, and the next pod to start will get that"
                )
            })
    }

    pub fn sentence(&self) -> String {
        self.caveat.as_ref().map_or_else(
            || self.headline.clone(),
            |caveat| format!("{}, but {caveat}", self.headline),
        )
    }
}

#[derive(Debug)]
pub struct Assessment {
    pub object: Target,
    pub verdict: Verdict,
    pub score: u8,
    /// The object's own settings, before and after. A deletion has none.
    pub own_transition: Option<Transition>,
    /// The workloads that the object's edit moves, worst first.
    pub judgements: Vec<Arc<Judgement>>,
    /// Those that the edit may break.
    pub consumers: Vec<Consumer>,
    /// What the object's own edit gives, apart from any workload's history.
    own: Vec<Finding>,
    /// Overrides a hold.
    pub token: Option<Text>,
    pub release: Option<Release>,
    pub is_deletion: bool,
}

impl Assessment {
    pub(super) fn new(
        bundle: &Bundle<'_>,
        history: &History,
        object: &Target,
        own_transition: Option<Transition>,
        mut judgements: Vec<Arc<Judgement>>,
        consumers: Vec<Consumer>,
    ) -> Self {
        judgements.sort_by_key(|it| std::cmp::Reverse((it.verdict, it.score)));
        let (before, after) = bundle.meta(object);
        let is_deletion = after.is_none();
        let is_owned = after.is_some_and(|meta| meta.controller().is_some());
        let may_hold = !is_deletion && !is_owned && !judgements.iter().any(|it| it.is_going_back);
        let changes = own_transition.as_ref().map_or(&[][..], |own| &*own.changes);
        let own = super::consumers::finding(&consumers, may_hold).or_else(|| {
            judgements.is_empty().then(|| match changes {
                _ if is_deletion => Finding::new(
                    Rule::NoChange,
                    Verdict::Unknown,
                    "nothing is known to need it",
                ),
                [] => Finding::new(Rule::NoChange, Verdict::Proceed, "no setting changes"),
                _ => Finding::new(
                    Rule::NoChange,
                    Verdict::Proceed,
                    "no setting that a workload reads changes",
                ),
            })
        });
        let answers = judgements
            .iter()
            .map(|it| (it.verdict, it.score))
            .chain(own.iter().map(|it| (it.verdict, it.score)));
        let (verdict, score) = answers.max().unwrap_or_default();
        let release = after
            .and_then(crate::objects::Meta::release)
            .or_else(|| before?.release());
        let mut this = Self {
            object: object.clone(),
            verdict,
            score,
            own_transition,
            judgements,
            consumers,
            own: own.into_iter().collect(),
            token: None,
            release,
            is_deletion,
        };
        this.token = (verdict == Verdict::Hold).then(|| token::of(&this, history));
        this
    }

    /// A Service has no history, and is judged by the live objects alone.
    pub(super) fn of_service(bundle: &Bundle<'_>, object: &Target, mut own: Vec<Finding>) -> Self {
        const SCORE: u8 = 70;
        for finding in &mut own {
            finding.score = SCORE;
        }
        let worst = match own.first() {
            Some(finding) => finding,
            None => own.push_mut(Finding::new(
                Rule::NoChange,
                Verdict::Proceed,
                "the live objects show nothing against it",
            )),
        };
        Self {
            object: object.clone(),
            verdict: worst.verdict,
            score: worst.score,
            own_transition: None,
            judgements: Vec::new(),
            consumers: Vec::new(),
            own,
            token: None,
            release: None,
            is_deletion: bundle.meta(object).1.is_none(),
        }
    }

    /// Every reason, worst first.
    pub fn findings(&self) -> Vec<&Finding> {
        let mut findings: Vec<_> = self
            .judgements
            .iter()
            .flat_map(|it| &it.findings)
            .chain(&self.own)
            .collect();
        findings.sort_by_key(|it| {
            std::cmp::Reverse((it.verdict == self.verdict, it.verdict.is_risky(), it.score))
        });
        findings
    }

    /// The finding that decides the verdict. `Unknown` may have none.
    pub fn decisive(&self) -> Option<&Finding> {
        self.findings()
            .first()
            .copied()
            .filter(|finding| finding.verdict == self.verdict)
    }

    pub fn headline(&self) -> String {
        let unknown = || "nothing relevant is remembered, which is not the same as safe".into();
        self.decisive()
            .filter(|it| it.verdict != Verdict::Unknown || self.is_deletion)
            .map_or_else(unknown, Finding::sentence)
    }

    /// The records cited, each once, the decisive one first.
    pub fn records(&self) -> Vec<&Arc<Record>> {
        let mut records: Vec<&Arc<Record>> = Vec::new();
        for (record, _) in self
            .findings()
            .into_iter()
            .filter_map(|finding| finding.record.as_ref())
        {
            if !records.iter().any(|cited| Arc::ptr_eq(cited, record)) {
                records.push(record);
            }
        }
        records
    }

    /// The override of this hold. After `replace` or `rollout undo` it is on the live object alone.
    pub fn overridden_in(&self, bundle: &Bundle<'_>) -> Option<super::Override> {
        let (live, proposed) = bundle.meta(&self.object);
        let annotations = [proposed, live]
            .into_iter()
            .filter_map(|meta| meta?.annotations.r#override.as_ref());
        annotations
            .filter_map(|text| super::Override::parse(text))
            .find(|given| Some(&given.token) == self.token.as_ref())
    }

    pub fn summary(&self) -> AssessmentSummary {
        summary(self.verdict, self.score, &self.findings())
    }

    pub fn changes(&self) -> &[Change] {
        self.own_transition
            .as_ref()
            .map_or(&[], |own| &*own.changes)
    }
}

impl Judgement {
    pub fn summary(&self) -> AssessmentSummary {
        summary(
            self.verdict,
            self.score,
            &self.findings.iter().collect::<Vec<_>>(),
        )
    }
}

fn summary(verdict: Verdict, score: u8, findings: &[&Finding]) -> AssessmentSummary {
    let mut records: Vec<_> = findings
        .iter()
        .filter_map(|it| it.record.as_ref())
        .map(|(record, _)| record.id())
        .take(super::MOST_CITED)
        .collect();
    records.dedup();
    let decisive = findings.first().filter(|_| verdict.is_risky());
    let reason = decisive.map(|finding| finding.sentence().into());
    let stored = decisive
        .iter()
        .flat_map(|finding| finding.stored_sentences())
        .map(Text::from)
        .collect();
    let restore = decisive
        .iter()
        .flat_map(|finding| &finding.restore)
        .map(Text::from)
        .collect();
    let foreseen: std::collections::BTreeSet<_> = findings
        .iter()
        .filter_map(|finding| finding.foreseen)
        .collect();
    AssessmentSummary {
        verdict,
        score,
        reason,
        records,
        foreseen: foreseen.into_iter().collect(),
        stored,
        restore,
    }
}
