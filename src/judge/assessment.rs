//! The answer for one object.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;

use super::{
    Finding, HIGHEST_WARNING, Judgement, Override, Rule, consumers::Consumer, finding, foresight,
    judge, losses, token,
};
use crate::{
    api::{AssessmentSummary, Change, Kind, Record, Target, Text, Verdict},
    change::{Bundle, Transition},
    history::History,
    neighbours::{Link, Neighbours},
    objects::{Meta, Release},
};

/// Of what the live objects show against a Service, which has no odds to be scored by.
const SERVICE_SCORE: u8 = 70;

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

/// Judges every object of the bundle, together. The gate, `check`, `replay` and the web page all come here.
pub fn assess(bundle: &Bundle<'_>, history: &History, now: Timestamp) -> Vec<Assessment> {
    let same_tenant = |target: &Target, namespace: &str| {
        history.scopes().same_tenant(&target.namespace, namespace)
    };
    let mut by_cause: BTreeMap<Target, Vec<Arc<Judgement>>> = BTreeMap::new();
    for transition in bundle.transitions() {
        let judgement = Arc::new(judge(transition, Some(bundle), history, now));
        for cause in &judgement.transition.causes {
            by_cause
                .entry(cause.clone())
                .or_default()
                .push(judgement.clone());
        }
    }
    let mut assessments = Vec::new();
    for object in bundle.targets() {
        let judgements = by_cause.remove(object).unwrap_or_default();
        assessments.push(if object.kind.is_other_object() {
            let mut foreseen = Vec::new();
            if bundle.services.contains_key(object) && bundle.inventory.listed.contains("Service") {
                foreseen =
                    foresight::of_service(bundle, object, &|other| same_tenant(object, other));
            }
            Assessment::of_other(bundle, history, object, judgements, foreseen)
        } else {
            Assessment::new(bundle, history, object, judgements)
        });
    }
    assessments
}

/// Adds what the API server said of an object in a dry run. It may be of a kind that is not otherwise judged.
pub fn add_refusal(assessments: &mut Vec<Assessment>, object: &Target, sentence: &str) {
    let mut refused = assessments
        .iter()
        .position(|known| known.object == *object)
        .map_or_else(|| Assessment::blank(object), |at| assessments.remove(at));
    refused.own.push(Finding {
        score: HIGHEST_WARNING,
        ..Finding::new(Rule::DryRun, Verdict::Canary, sentence)
    });
    (refused.verdict, refused.score) =
        (refused.verdict, refused.score).max((Verdict::Canary, HIGHEST_WARNING));
    assessments.push(refused);
}

impl Assessment {
    /// `judgements` are of every transition that the object's edit is a cause of.
    fn new(
        bundle: &Bundle<'_>,
        history: &History,
        object: &Target,
        mut judgements: Vec<Arc<Judgement>>,
    ) -> Self {
        let is_own = |judgement: &Arc<Judgement>| judgement.transition.target.kind == object.kind;
        let own_transition = judgements
            .iter()
            .find(|judgement| is_own(judgement))
            .map(|own| own.transition.clone());
        // A ConfigMap that workloads read is judged as their change. Its own records count only when they warn.
        if object.kind == Kind::ConfigMap && bundle.consumers(object).next().is_some() {
            judgements.retain(|judgement| !is_own(judgement) || judgement.verdict.is_risky());
        }
        judgements.sort_by_key(|judgement| Reverse((judgement.verdict, judgement.score)));

        let (before, after) = bundle.meta(object);
        let mut this = Self {
            consumers: losses::affected(bundle, object, own_transition.as_ref()),
            own_transition,
            judgements,
            release: after.and_then(Meta::release).or_else(|| before?.release()),
            is_deletion: after.is_none(),
            ..Self::blank(object)
        };
        let is_going_back = this
            .judgements
            .iter()
            .any(|judgement| judgement.is_going_back);
        let may_hold = after.is_some_and(|meta| meta.controller().is_none()) && !is_going_back;
        this.own
            .extend(losses::finding(&this.consumers, may_hold).or_else(|| this.nothing_to_judge()));

        this.summed_up(history)
    }

    /// An object that has no pods is judged by its own history, and a Service by the live objects too.
    fn of_other(
        bundle: &Bundle<'_>,
        history: &History,
        object: &Target,
        mut judgements: Vec<Arc<Judgement>>,
        mut own: Vec<Finding>,
    ) -> Self {
        for finding in &mut own {
            finding.score = SERVICE_SCORE;
        }
        let own_transition = judgements.first().map(|only| only.transition.clone());
        // The live objects can vouch for a Service of which nothing is remembered.
        if object.kind == Kind::Service {
            judgements.retain(|judgement| judgement.verdict != Verdict::Unknown);
        }
        if own.is_empty() && judgements.is_empty() {
            let headline = "the live objects show nothing against it";
            own.push(Finding::new(Rule::NoChange, Verdict::Proceed, headline));
        }
        let this = Self {
            own_transition,
            judgements,
            own,
            is_deletion: bundle.meta(object).1.is_none(),
            ..Self::blank(object)
        };
        this.summed_up(history)
    }

    /// Takes the worst verdict, and gives a hold its token.
    fn summed_up(mut self, history: &History) -> Self {
        let of_workloads = self
            .judgements
            .iter()
            .map(|judgement| (judgement.verdict, judgement.score));
        let of_own = self
            .own
            .iter()
            .map(|finding| (finding.verdict, finding.score));
        (self.verdict, self.score) = of_workloads.chain(of_own).max().unwrap_or_default();
        if self.verdict == Verdict::Hold {
            let spent = token::spent(&self.judgements, history);
            self.token = Some(token::of(
                &self.object,
                self.findings(),
                &self.consumers,
                &spent,
            ));
        }
        self
    }

    /// The workloads that depend on what the edit changes, nearest first. It is worked out only for those who ask.
    pub fn dependents(&self, neighbours: Neighbours<'_>) -> Vec<Link> {
        let moved = self
            .judgements
            .iter()
            .map(|judgement| &judgement.transition.target);
        let changed: BTreeSet<_> = moved.chain([&self.object]).collect();
        let mut links: Vec<_> = changed
            .iter()
            .flat_map(|target| neighbours.dependents(target))
            .collect();
        links.sort_by_key(|link| link.through.is_some());
        let mut seen = BTreeSet::new();
        links.retain(|link| !changed.contains(&link.target) && seen.insert(link.target.clone()));
        links
    }

    fn blank(object: &Target) -> Self {
        Self {
            object: object.clone(),
            verdict: Verdict::Unknown,
            score: 0,
            own_transition: None,
            judgements: Vec::new(),
            consumers: Vec::new(),
            own: Vec::new(),
            token: None,
            release: None,
            is_deletion: false,
        }
    }

    /// What to say of an edit that moves no workload.
    fn nothing_to_judge(&self) -> Option<Finding> {
        if !self.judgements.is_empty() {
            return None;
        }
        let (verdict, headline) = if self.is_deletion {
            (Verdict::Unknown, "nothing is known to need it")
        } else if self.changes().is_empty() {
            (Verdict::Proceed, "no setting changes")
        } else {
            (Verdict::Proceed, "no setting that a workload reads changes")
        };
        Some(Finding::new(Rule::NoChange, verdict, headline))
    }

    /// Every reason, worst first.
    pub fn findings(&self) -> Vec<&Finding> {
        let of_workloads = self
            .judgements
            .iter()
            .flat_map(|judgement| &judgement.findings);
        let mut findings: Vec<_> = of_workloads.chain(&self.own).collect();
        findings.sort_by_key(|finding| {
            Reverse((
                finding.verdict == self.verdict,
                finding.verdict.is_risky(),
                finding.score,
            ))
        });
        findings
    }

    /// The finding that decides the verdict. `Unknown` may have none.
    pub fn decisive(&self) -> Option<&Finding> {
        let worst = *self.findings().first()?;
        (worst.verdict == self.verdict).then_some(worst)
    }

    pub fn headline(&self) -> String {
        match self.decisive() {
            Some(finding) if finding.verdict != Verdict::Unknown || self.is_deletion => {
                finding.sentence()
            }
            _ => "nothing relevant is remembered, which is not the same as safe".into(),
        }
    }

    /// The records cited, each once, the decisive one first.
    pub fn records(&self) -> Vec<&Arc<Record>> {
        let mut records: Vec<&Arc<Record>> = Vec::new();
        for record in self.findings().into_iter().filter_map(Finding::cited) {
            if !records.iter().any(|known| known.id() == record.id()) {
                records.push(record);
            }
        }
        records
    }

    /// The override of this hold. After `replace` or `rollout undo` it is on the live object alone.
    pub fn overridden_in(&self, bundle: &Bundle<'_>) -> Option<Override> {
        let token = self.token.as_ref()?;
        let (live, proposed) = bundle.meta(&self.object);
        [proposed, live]
            .into_iter()
            .filter_map(|meta| Override::parse(meta?.annotations.r#override.as_ref()?))
            .find(|given| given.token == *token)
    }

    /// Those that [`Assessment::summary`] lists.
    pub fn cited_ids(&self) -> Vec<Text> {
        finding::cited_ids(&self.findings())
    }

    pub fn summary(&self) -> AssessmentSummary {
        finding::summary(self.verdict, self.score, &self.findings())
    }

    pub fn changes(&self) -> &[Change] {
        self.own_transition
            .as_ref()
            .map_or(&[], |own| &*own.changes)
    }
}
