//! What only the replica that answered can write down: a denial, who made a change, and who overrode a hold.
//!
//! An admitted change may still be refused, so nothing is said of one until the watch shows it.

use std::{future::Future, sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};
use tokio::sync::Semaphore;

use super::{decide::Action, review::Review};
use crate::{
    api::{
        self, AssessmentSummary, Decision, Digest, ExperienceSpec, Kind, Outcome, OutcomeResult, Record, Target, Text,
    },
    change::{Bundle, ConfigMap, Transition},
    cluster::{
        Cluster, events,
        records::{Write, draft},
    },
    history::{Circumstances, Witness, describe},
    judge::{Assessment, Override},
    replay::World,
};

const MOST_QUEUED: u32 = 1024;
/// Each of these keeps a ConfigMap in memory while it waits.
const MOST_AWAITED_EDITS: usize = 16;
/// Long enough for a new leader to take over and record the rollout.
const RECORD_WAIT: Duration = Duration::from_secs(45);
const STORAGE_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Aftermath {
    cluster: Arc<Cluster>,
    rollback_window: SignedDuration,
    /// Denials have a queue of their own, so that a flood of good changes cannot crowd one out.
    denials: Arc<Semaphore>,
    notes: Arc<Semaphore>,
    edits: Arc<Semaphore>,
}

pub struct Admission<'a> {
    pub review: &'a Review,
    pub assessment: Assessment,
    pub action: Action,
    pub now: Timestamp,
}

/// What a review knows of a change, and its watch does not.
#[derive(Clone)]
struct Note {
    user: Text,
    assessment: AssessmentSummary,
    decision: Option<Decision>,
}

impl Note {
    fn write_on(&self, spec: &mut ExperienceSpec) {
        spec.changed_by.get_or_insert_with(|| self.user.clone());
        if spec
            .assessment
            .as_ref()
            .is_none_or(|known| self.assessment.verdict.is_risky() && self.assessment.verdict > known.verdict)
        {
            spec.assessment = Some(Box::new(self.assessment.clone()));
        }
        if let Some(decision) =
            self.decision.as_ref().filter(|_| spec.decision.as_ref().is_none_or(|known| known.by.is_none()))
        {
            spec.decision = Some(Box::new(decision.clone()));
        }
    }
}

fn held_record(object: &Target, token: &str, spec: ExperienceSpec) -> Record {
    Record::named(object, Digest::of(["held", object.kind.short(), &object.name, token]), spec)
}

fn stored_hold(world: &World, object: &Target, token: &str) -> Option<Arc<Record>> {
    world.history.get(&object.namespace, &held_record(object, token, ExperienceSpec::default()).name).cloned()
}

/// The override is its first writer's, whoever applies the change or copies the annotation afterwards.
fn overriding(held: Option<&Record>, given: &Override, user: &Text) -> Decision {
    let known = held
        .and_then(|held| held.spec.decision.as_deref())
        .filter(|known| known.reason.as_ref() == Some(&given.reason));
    let (by, reason, token) = (Some(user.clone()), Some(given.reason.clone()), Some(given.token.clone()));
    known.cloned().unwrap_or(Decision { action: api::Action::Overridden, by, reason, token })
}

impl Aftermath {
    pub fn new(cluster: Arc<Cluster>, rollback_window: SignedDuration) -> Self {
        let [denials, notes, edits] =
            [MOST_QUEUED as usize, MOST_QUEUED as usize, MOST_AWAITED_EDITS].map(|most| Arc::new(Semaphore::new(most)));
        Self { cluster, rollback_window, denials, notes, edits }
    }

    /// Returns once nothing is queued.
    pub async fn flush(&self) {
        let _ = tokio::join!(self.denials.acquire_many(MOST_QUEUED), self.notes.acquire_many(MOST_QUEUED));
    }

    fn queue<F: Future<Output = kube::Result<()>> + Send + 'static>(
        &self,
        queue: &Arc<Semaphore>,
        work: impl FnOnce(Arc<Cluster>) -> F,
    ) {
        let Ok(place) = queue.clone().try_acquire_owned() else {
            self.cluster.metrics.dropped_writes.inc();
            return;
        };
        let work = work(self.cluster.clone());
        tokio::spawn(async move {
            if let Err(error) = work.await {
                tracing::warn!(%error, "could not record what the gate saw");
            }
            drop(place);
        });
    }

    pub(super) fn follow(&self, world: &World, bundle: &Bundle<'_>, admission: &Admission<'_>) {
        let Admission { review, assessment, action, now } = admission;
        let object = &assessment.object;
        let (live, Some(proposed)) = bundle.meta(object) else { return };
        if *action == Action::Deny {
            return self.record_denial(world, admission, proposed.uid.clone());
        }
        let written = proposed
            .annotations
            .r#override
            .as_ref()
            .filter(|text| live.is_none_or(|live| live.annotations.r#override.as_ref() != Some(text)));
        let used = if let Action::Override(given) = action { Some(given) } else { None };
        if let Some(given) = used.cloned().or_else(|| Override::parse(written?)) {
            self.record_override(object.clone(), given, review.user.clone());
        }
        let mut moved = assessment
            .judgements
            .iter()
            .map(|it| &it.transition)
            .filter(|it| !it.changes.is_empty() && !it.anticipated)
            .peekable();
        if moved.peek().is_none() {
            return;
        }
        let decision =
            used.map(|given| overriding(stored_hold(world, object, &given.token).as_deref(), given, &review.user));
        let note = Note { user: review.user.clone(), assessment: assessment.summary(), decision };
        for transition in moved {
            if transition.target.kind == Kind::Deployment {
                self.annotate_rollout(transition, note.clone(), *now);
            } else if let Some(edit) =
                bundle.config_maps.get(object).filter(|it| it.before.is_some() && !review.is_from_controller())
                && bundle.consumers(object).next().is_none()
                && let Some(edited) = edit.after.clone()
            {
                self.record_lone_edit(transition.clone(), edited, note.clone());
            }
        }
    }

    fn record_denial(&self, world: &World, admission: &Admission<'_>, uid: Option<Text>) {
        let Admission { review, assessment, now, .. } = admission;
        let (object, Some(token), Some(own)) =
            (assessment.object.clone(), &assessment.token, &assessment.own_transition)
        else {
            return;
        };
        if stored_hold(world, &object, token).is_some() || self.cluster.metrics.records_full.get() > 0 {
            return;
        }
        let spec = ExperienceSpec {
            changed_by: Some(review.user.clone()),
            assessment: Some(Box::new(assessment.summary())),
            decision: Some(Box::new(Decision { token: Some(token.clone()), ..Decision::default() })),
            ..describe(own, world.history.scopes(), Outcome::new(OutcomeResult::Held, *now), *now)
        };
        let new = Arc::new(held_record(&object, token, spec));
        let message = super::message::warnings(assessment, "held: ").join("; ").replace("precedent: ", "");
        self.queue(&self.denials, |cluster| async move {
            events::warn(&cluster.client, &object, uid.as_ref(), "ChangeHeld", &new.name, &message).await;
            cluster.commit(vec![Write { old: None, new }]).await
        });
    }

    fn record_override(&self, object: Target, given: Override, user: Text) {
        self.queue(&self.denials, |cluster| async move {
            let find = |world: &World| stored_hold(world, &object, &given.token);
            let edit = |held: &Record, spec: &mut ExperienceSpec| {
                spec.decision = Some(Box::new(overriding(Some(held), &given, &user)));
            };
            amend(&cluster, Duration::from_secs(3), find, edit).await
        });
    }

    fn annotate_rollout(&self, transition: &Transition, note: Note, admitted: Timestamp) {
        let (target, after) = (transition.target.clone(), transition.after.digest());
        let change = transition.changes.first().cloned();
        self.queue(&self.notes, |cluster| async move {
            // A release's ConfigMap and Deployment are two reviews and one record.
            let is_it = |record: &Record| {
                let has_change = record
                    .spec
                    .changes
                    .iter()
                    .any(|it| change.as_ref().is_some_and(|ours| it.same_setting(ours) && it.to == ours.to));
                has_change || record.rollout().is_some_and(|rollout| rollout.after.settings == after)
            };
            let find = |world: &World| {
                let mut since = world
                    .history
                    .rollouts(&target)
                    .take_while(|it| it.spec.changed_at + SignedDuration::from_millis(500) >= admitted);
                since.find(|record| is_it(record)).cloned()
            };
            amend(&cluster, RECORD_WAIT, find, |_, spec| note.write_on(spec)).await
        });
    }

    /// No watch keeps a ConfigMap that nothing reads, so its edit is taken from the review.
    fn record_lone_edit(&self, transition: Transition, edited: Arc<ConfigMap>, note: Note) {
        let (mut stored, rollback_window) = (self.cluster.stored.subscribe(), self.rollback_window);
        self.queue(&self.edits, |cluster| async move {
            let is_it = |it: &ConfigMap| it.target() == edited.target() && it.same_data(&edited);
            let arrival = async { while !stored.recv().await.is_ok_and(|it| is_it(&it)) {} };
            if tokio::time::timeout(STORAGE_WAIT, arrival).await.is_err() || cluster.metrics.records_full.get() > 0 {
                return Ok(());
            }
            drop(stored);
            let circumstances =
                |now| Circumstances { now, rollback_window, already_failing: false, witness: &|_| Witness::Nobody };
            let (writes, _) = draft(&cluster.world.read().history, &transition.target, |history| {
                let is_known = history.latest(&transition.target).is_some_and(|it| {
                    it.age(Timestamp::now()).as_secs() < 5
                        && it.rollout().is_some_and(|it| it.after == transition.after.fingerprint)
                });
                let record = if is_known { None } else { history.begin(&transition, circumstances(Timestamp::now())) };
                record.map(|record| history.update(&record, |spec| note.write_on(spec)))
            });
            cluster.commit(writes).await
        });
    }
}

/// Waits for a record to appear, and writes on it.
async fn amend(
    cluster: &Cluster,
    wait: Duration,
    find: impl Fn(&World) -> Option<Arc<Record>>,
    edit: impl Fn(&Record, &mut ExperienceSpec),
) -> kube::Result<()> {
    let (deadline, mut pause, mut result) = (tokio::time::Instant::now() + wait, Duration::from_millis(50), Ok(()));
    while tokio::time::Instant::now() < deadline {
        let found = find(&cluster.world.read());
        if let Some(old) = found {
            let mut new = Record::clone(&old);
            edit(&old, &mut new.spec);
            result = if new.spec == old.spec {
                Ok(())
            } else {
                cluster.commit(vec![Write { old: Some(old), new: new.into() }]).await
            };
            if result.is_ok() {
                break;
            }
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(1_500));
    }
    result
}
