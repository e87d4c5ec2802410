//! Which recent change made a workload fail: ranked by the graph, by time, and by what the records already say.

use std::{collections::BTreeSet, sync::Arc};

use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use super::{Clues, is_known, presence::Presence, present::present_failure, undo::how_to_undo};
use crate::{
    api::{
        Concern, ConcernPhase, Elapsed, OutcomeResult, Record, Suspicion, Target, Text, Tie,
        Trigger,
    },
    history::prose,
    neighbours::{Link, Neighbours, is_far_fetched},
    text::counted,
    time::Saturating,
};

const OWN_CHANGES_WITHIN: SignedDuration = SignedDuration::from_hours(14 * 24);
const OTHERS_WITHIN: SignedDuration = SignedDuration::from_hours(24);
/// An operator passes an edit of its resource on to its workloads within this time.
const PASSED_ON_WITHIN: SignedDuration = SignedDuration::from_mins(2);
const JUST_BEFORE: SignedDuration = SignedDuration::from_mins(10);
/// For this long after a recovery, whoever asks is probably asking about that failure.
const JUST_RECOVERED: SignedDuration = SignedDuration::from_hours(1);
const TOGETHER: SignedDuration = SignedDuration::from_mins(1);
const MOST_SUSPECTS: usize = 5;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Suspect {
    pub record: Arc<Record>,
    pub reasons: Vec<String>,
    /// The command that takes the change back, if one can do that exactly.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo: Option<String>,
    /// Something ties it to the workload, beyond their namespace.
    #[serde(skip)]
    pub is_nearby: bool,
    /// The workload that its object owns, on the way to the one that is failing.
    #[serde(skip)]
    owns: Option<Target>,
    #[serde(skip)]
    weight: f64,
}

impl Suspect {
    fn weigh(&mut self, factor: f64, reason: impl Into<String>) {
        self.weight *= factor;
        self.reasons.push(reason.into());
    }
}

/// One workload's trouble, as far as it is known.
pub(super) struct Inquiry<'a> {
    pub neighbours: Neighbours<'a>,
    pub target: &'a Target,
    pub failure: Option<&'a Arc<Record>>,
    pub clues: Clues<'a>,
    /// The stems of the alert's words.
    words: BTreeSet<Text>,
    pub now: Timestamp,
}

/// A change, and the way from the workload to its object, if that is another and there is one.
type Candidate<'a> = (&'a Arc<Record>, Option<Link>);

/// Whether the record is of something that somebody did, be it known only in words.
pub(super) fn is_change(record: &Record) -> bool {
    let spec = &record.spec;
    let is_described = spec.description.is_some() && spec.rollout.is_none();
    !spec.changes.is_empty() || is_described
}

impl<'a> Inquiry<'a> {
    pub fn new(
        neighbours: Neighbours<'a>,
        target: &'a Target,
        clues: Clues<'a>,
        now: Timestamp,
    ) -> Self {
        Self {
            neighbours,
            target,
            failure: present_failure(neighbours.history, target, now)
                .filter(|_| clues.presence == Presence::Running),
            clues,
            words: prose::stems(clues.text).into_iter().collect(),
            now,
        }
    }

    /// Whether more speaks for a suspect than that it is recent.
    pub fn is_probable(&self, suspect: &Suspect) -> bool {
        let is_the_failure = self.failure == Some(&suspect.record);
        let is_anothers = suspect.is_nearby && suspect.record.target() != *self.target;
        let is_acquitted = suspect.record.is_acquitted() || self.why_not_its_change().is_some();
        (is_the_failure && !is_acquitted) || is_anothers
    }

    /// The suspect to act on. Mere timing is no reason to touch another namespace.
    pub fn lead<'s>(&self, suspects: &'s [Suspect]) -> Option<&'s Suspect> {
        let mut likeliest_first = suspects.iter();
        likeliest_first.find(|one| one.is_nearby || one.record.namespace == self.target.namespace)
    }

    /// Why going back would not end the present failure, if that has been shown or said.
    pub fn why_not_its_change(&self) -> Option<&'static str> {
        let (failure, latest) = (self.failure?, self.neighbours.history.latest(self.target)?);
        if latest.is_undo() && latest.has_failed_pods() {
            Some("It still fails after a rollback, so the cause is probably elsewhere")
        } else if failure.is_set_aside() {
            Some("Its pods still fail, and a person has said that its change is not at fault")
        } else {
            None
        }
    }

    /// Likeliest first.
    pub fn suspects(&self) -> Vec<Suspect> {
        let upstream: Vec<_> = self.failing_dependencies().collect();
        let candidates = self.candidates(&upstream).into_iter();
        let mut suspects: Vec<_> = candidates
            .map(|(record, link)| self.suspect(record, link.as_ref(), &upstream))
            .collect();
        suspects.retain(|suspect| !self.is_harmless_creation(suspect));
        put_owners_first(&mut suspects);
        suspects.sort_by(|one, other| {
            let by_weight = other.weight.total_cmp(&one.weight);
            by_weight.then_with(|| one.record.name.cmp(&other.record.name))
        });
        suspects.truncate(MOST_SUSPECTS);
        for suspect in &mut suspects {
            suspect.undo = how_to_undo(self.neighbours, &suspect.record);
        }
        suspects
    }

    /// Whether the change came in the minutes before the trouble began.
    pub fn came_just_before(&self, change: &Record) -> bool {
        self.onset().is_some_and(|onset| {
            (onset.minus(JUST_BEFORE)..=onset).contains(&change.spec.changed_at)
        })
    }

    /// A workload's creation is a suspect only if trouble followed it, here or in something that is depended on.
    fn is_harmless_creation(&self, suspect: &Suspect) -> bool {
        let record = &suspect.record;
        let mut causes = self.failure.iter().flat_map(|one| one.possible_causes());
        let is_related = suspect.is_nearby || record.target() == *self.target;
        let newest = self.neighbours.history.changes(&record.target()).next();
        let is_over = record.passed_soak()
            || newest.is_some_and(|newest| newest.name != record.name && newest.passed_soak());
        let has_run_well = is_over
            && record.spec.concerns.is_empty()
            && !causes.any(|cause| *cause == record.reference());
        matches!(record.trigger(), Some(Trigger::Created | Trigger::Found))
            && (has_run_well || !is_related)
    }

    /// Each once, by the closest tie that it has.
    fn candidates(&self, upstream: &[&'a Arc<Record>]) -> Vec<Candidate<'a>> {
        let (history, target) = (self.neighbours.history, self.target);
        let since = self.onset().unwrap_or(self.now).minus(OTHERS_WITHIN);
        let own = history.timeline(target).iter().rev();
        let own = own.take_while(|record| {
            self.now.duration_since(record.spec.changed_at) <= OWN_CHANGES_WITHIN
        });
        let mut all: Vec<Candidate<'a>> = own.map(|record| (record, None)).collect();
        let nearby = self.neighbours.changes_around(target, since).into_iter();
        all.extend(nearby.map(|change| (change.record, Some(change.link))));
        for object in self.neighbours.inferred_dependencies(target) {
            let link = Link::direct(object, Tie::Inferred);
            let recent = history
                .rollouts(object)
                .take_while(|record| record.spec.changed_at >= since);
            all.extend(recent.map(|record| (record, Some(link.clone()))));
        }
        // The records name suspects too, which counts where the live objects could not be read.
        for failure in self.failure.into_iter().chain(upstream.iter().copied()) {
            all.extend(
                failure
                    .possible_causes()
                    .filter_map(|cause| history.find(cause))
                    .map(|record| (record, None)),
            );
        }
        all.extend(
            history
                .since(&target.namespace, since)
                .map(|record| (record, None)),
        );

        // An address that is in a Secret may lead to any namespace.
        let recent = history.records();
        let recent = recent.filter(|record| self.came_just_before(record));
        all.extend(recent.map(|record| (record, None)));

        let mut seen = foldhash::HashSet::default();
        all.retain(|(record, _)| {
            is_change(record)
                && record.spec.dismissed.is_none()
                && is_known(history, target, record, self.now)
                && seen.insert(Arc::as_ptr(record))
        });
        all
    }

    /// When the trouble began, if its pods showed it.
    fn onset(&self) -> Option<Timestamp> {
        let failure = self.failure.filter(|failure| failure.has_failed_pods())?;
        let harm = failure.spec.harm.as_ref();
        harm.map(|harm| harm.since).or(failure.spec.outcome.at)
    }

    fn failing_dependencies(&self) -> impl Iterator<Item = &'a Arc<Record>> + use<'a> {
        let history = self.neighbours.history;
        let dependencies = self.neighbours.dependencies(self.target).into_iter();
        dependencies.filter_map(move |link| history.open_failure(&link.target))
    }

    fn suspect(
        &self,
        record: &Arc<Record>,
        link: Option<&Link>,
        upstream: &[&Arc<Record>],
    ) -> Suspect {
        let mut suspect = Suspect {
            record: record.as_seen_from(&self.target.namespace),
            reasons: Vec::new(),
            undo: None,
            is_nearby: link.is_some(),
            owns: None,
            weight: 1.0,
        };
        self.weigh_time(&mut suspect);
        self.weigh_tie(&mut suspect, link);
        self.weigh_harm(&mut suspect, upstream);
        self.weigh_record(&mut suspect);
        suspect
    }

    fn weigh_time(&self, suspect: &mut Suspect) {
        let changed_at = suspect.record.spec.changed_at;
        let age = self.now.duration_since(changed_at);
        let ago = format!("{} ago", Elapsed(age).roughly());
        let Some(onset) = self.onset() else {
            // A change of six hours ago counts half as much as one just made.
            return suspect.weigh(1.0 / (1.0 + age.as_secs_f64() / 21_600.0), ago);
        };
        let lead = onset.duration_since(changed_at);
        if lead.as_secs() < -1 {
            suspect.weigh(0.01, format!("{ago}, when it was failing already"));
        } else {
            // Where the start is known, a change of ten minutes before counts half as much as one just before.
            suspect.weigh(1.0 / (1.0 + lead.as_secs_f64().max(0.0) / 600.0), ago);
        }
    }

    fn weigh_tie(&self, suspect: &mut Suspect, link: Option<&Link>) {
        let (target, namespace) = (self.target, &self.target.namespace);
        let changed = suspect.record.target();
        if is_far_fetched(&suspect.record, link.map_or(Tie::Other, |link| link.tie)) {
            suspect.weight *= 0.3;
        }
        if changed == *target {
            return;
        }
        let object = changed.as_seen_from(namespace);
        let Some(Link { tie, through, .. }) = link else {
            let factor = if changed.namespace == *namespace {
                0.05
            } else {
                0.02
            };
            return suspect.weigh(factor, format!("it is to a neighbour, {object}"));
        };
        let verb = tie.verb();
        match through {
            Some(between) => {
                let between = between.as_seen_from(namespace);
                suspect.weigh(
                    0.3,
                    format!("{target} depends on {between}, which {verb} {object}"),
                );
            }
            None => suspect.weigh(0.6, format!("{target} {verb} {object}")),
        }
        if *tie == Tie::Owned {
            suspect.owns = Some(through.as_ref().unwrap_or(target).clone());
        }
    }

    /// What the recorder concluded while it watched the trouble begin. `upstream` has its dependencies' failures.
    fn weigh_harm(&self, suspect: &mut Suspect, upstream: &[&Arc<Record>]) {
        let change = suspect.record.reference();
        let suspicion_in =
            |failure: &Arc<Record>| failure.spec.harm.as_ref()?.suspicion_of(&change);
        let is_cause_upstream = || {
            let mut failures = upstream.iter();
            failures.any(|failure| suspicion_in(failure) == Some(Suspicion::Likeliest))
        };
        let before = suspect.reasons.len();
        match self.failure.and_then(suspicion_in) {
            Some(Suspicion::Likeliest) => suspect.weigh(30.0, "the failure began just after it"),
            Some(Suspicion::Inferred) => {
                suspect.weigh(30.0, "it was the only change before the failure");
            }
            _ if is_cause_upstream() => {
                suspect.weigh(30.0, "a dependency began to fail just after it");
            }
            Some(_) => suspect.weigh(3.0, "the failure began after it"),
            None => {}
        }
        suspect.is_nearby |= suspect.reasons.len() > before;
        if suspect.record.open_errors().is_some() {
            let factor = if change.target == *self.target {
                30.0
            } else {
                10.0
            };
            suspect.weigh(factor, "new errors have been logged since");
        }
        let concerns = suspect.record.open_concerns();
        let began_with_it = |concern: &&Concern| {
            let apart = self
                .onset()
                .map(|onset| onset.duration_since(concern.since).abs());
            concern.errors.is_none()
                && concern.dependent != *self.target
                && apart.is_none_or(|apart| apart <= TOGETHER)
        };
        let others: Vec<_> = concerns.filter(began_with_it).collect();
        let who = match others.as_slice() {
            [] => return,
            [only] => only.dependent.as_seen_from(&self.target.namespace),
            several => counted(several.len(), "workload"),
        };
        let factor = 10.0 * f64::from(u8::try_from(others.len()).unwrap_or(u8::MAX));
        let too = if self.failure.is_some() { " too" } else { "" };
        suspect.weigh(factor, format!("{who} failed after it{too}"));
    }

    /// Whether the workload is well, and has been since this change was undone a short while ago.
    pub fn has_just_recovered_from(&self, change: &Record) -> bool {
        let ended_on_undo = |concern: &Concern| {
            concern.dependent == *self.target
                && matches!(
                    concern.phase,
                    ConcernPhase::Confirmed | ConcernPhase::Unconfirmed
                )
                && concern.ended_at > Some(self.now.minus(JUST_RECOVERED))
        };
        self.failure.is_none() && change.spec.concerns.iter().any(ended_on_undo)
    }

    fn weigh_record(&self, suspect: &mut Suspect) {
        let record = suspect.record.clone();
        let spec = &record.spec;
        let is_clean_start = record.trigger() == Some(Trigger::Created)
            && record.result() == OutcomeResult::Succeeded;
        // A change that had passed its soak is marked as failed for want of a better cause, which there may be.
        let is_by_default = record.passed_soak();
        if record.symptom().is_some() && !is_by_default {
            suspect.weigh(4.0, format!("it {}", record.past_tense()));
        }
        if record.result() == OutcomeResult::Pending {
            suspect.weigh(1.5, "it has not yet run well");
        }
        if let Some(assessment) = &spec.assessment
            && assessment.verdict.is_risky()
        {
            suspect.weigh(3.0, format!("it was judged {}", assessment.verdict));
        }
        // A creation names every setting, and an undo those of the change that it undid.
        if !is_clean_start && !record.is_undo() && self.shares_words(&record) {
            suspect.weigh(4.0, "it shares words with the alert");
        }
        if self.has_just_recovered_from(&record) {
            suspect.weigh(2.0, "the failure ended when it was undone");
        } else if spec.outcome.undone_at.is_some()
            && self
                .failure
                .is_none_or(|failure| failure.name != record.name)
        {
            suspect.weigh(0.05, "it has been undone");
        }
        if record.is_undo() {
            suspect.weigh(0.3, "it is a rollback");
        }
        if is_clean_start {
            suspect.weigh(0.3, "it ran well");
        }
    }

    fn shares_words(&self, record: &Record) -> bool {
        if self.words.is_empty() {
            return false;
        }
        let mut own = prose::stems_of(record);
        own.extend(
            record
                .spec
                .outcome
                .logs
                .iter()
                .flat_map(|line| prose::stems(line)),
        );
        !self.words.is_disjoint(&own)
    }
}

/// A change that an operator made to a workload is the doing of the edit that it passed on.
fn put_owners_first(suspects: &mut [Suspect]) {
    let all = suspects.iter();
    let changes: Vec<_> = all
        .map(|suspect| (suspect.record.clone(), suspect.weight))
        .collect();
    for owner in suspects.iter_mut().filter(|suspect| suspect.owns.is_some()) {
        let edited_at = owner.record.spec.changed_at;
        let soon_after =
            edited_at.minus(SignedDuration::from_secs(2))..=edited_at.plus(PASSED_ON_WITHIN);
        let passed_on = changes.iter().find(|(change, _)| {
            owner.owns == Some(change.target()) && soon_after.contains(&change.spec.changed_at)
        });
        if let Some((change, weight)) = passed_on {
            owner.weight = owner.weight.max(*weight);
            owner.weigh(
                2.0,
                format!("its controller then made the change {}", change.name),
            );
        }
    }
}
