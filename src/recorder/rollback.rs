//! Whether to roll a failure back with no person involved. When in doubt it does nothing, and says why.

use std::sync::Arc;

use jiff::SignedDuration;

use super::{Live, Recording};
use crate::{
    api::{
        Change, Doubt, OutcomeResult, Record, Rollback, RollbackPhase, Symptom, Target, Text,
        Trigger, Verdict,
    },
    history::{Mode, blamed, is_back_where_it_ran, own_changes, summarise},
    judge::weakness_of,
    objects::workload::{Brake, Replacement},
    outcome::Health,
    rollback::{GoodState, RollbackPlan, is_one_release},
    settings::{ReadAs, base_name},
    text,
    time::Saturating,
};

/// More than this many in that time is an outage.
const MOST_ROLLBACKS: usize = 3;
const WITHIN: SignedDuration = SignedDuration::from_mins(10);

/// A sync may bring a failure back once, which confirms it. More often than that, Precedent would be fighting someone.
const MOST_OF_ONE_STATE: usize = 2;
const NOT_FROM_GOOD_STATE: &str = "the state just before it is not a good one";

/// A failure to undo, and the state from before its release.
#[derive(Clone, Debug)]
pub struct Undo {
    pub failure: Arc<Record>,
    pub good: GoodState,
}

impl Undo {
    /// Why going back to the good state would undo more than the release that failed.
    fn overreach(&self) -> Option<String> {
        let Self { failure, good } = self;
        let before = good
            .since
            .iter()
            .take_while(|record| record.name != failure.name);
        let lead_in: Vec<_> = before
            .filter(|record| !good.is_separate_rotation(record))
            .collect();
        let is_untested = |record: &Record| {
            record.result() == OutcomeResult::Superseded
                && failure.rollout().is_some_and(|it| !it.untested.is_empty())
        };
        if !lead_in.iter().all(|record| is_untested(record)) {
            return Some(NOT_FROM_GOOD_STATE.into());
        }
        if let Some(other) = lead_in
            .iter()
            .find(|record| !is_one_release(record, failure))
        {
            let (theirs, ours) = (described(other), described(failure));
            return Some(format!(
                "two separate changes share the blame, {theirs} and {ours}"
            ));
        }
        // A release's ConfigMaps may come a little ahead of its workload. A rollout before it is another release.
        if lead_in
            .iter()
            .any(|record| record.trigger() != Some(Trigger::ConfigEdit))
        {
            return Some(NOT_FROM_GOOD_STATE.into());
        }
        // The record of a state that the first release read has other digests, and then the plan's own check must do.
        let first = good
            .since
            .first()
            .filter(|first| first.reading() == good.record.reading())?;
        match first.rollout().and_then(|rollout| rollout.before.as_ref()) {
            Some(before) if before.settings != good.digests.settings => {
                Some(NOT_FROM_GOOD_STATE.into())
            }
            Some(before) if before.spelling != good.digests.spelling => {
                Some("an earlier edit of order or spelling would be undone with it".into())
            }
            Some(_) => None,
            None => Some(NOT_FROM_GOOD_STATE.into()),
        }
    }

    /// Each object is as it failed or, after a rollback that was cut off, as it was before. Anything else is a person's fix.
    fn is_untouched(&self, plan: &RollbackPlan) -> bool {
        let live = &plan.live_state;
        let has_failed_template = self
            .failure
            .rollout()
            .is_some_and(|rollout| live.has_template_of(&rollout.after));
        let takes_back = |change: &Change| {
            self.failure
                .spec
                .changes
                .iter()
                .any(|failed| failed.same_setting(change) && failed.to == change.from)
        };
        (has_failed_template || live.has_template_of(&self.good.digests))
            && plan.changes.iter().all(takes_back)
    }
}

/// As in "payments-7c1d9e02 (env.MODE a -> b, by admin)".
fn described(record: &Record) -> String {
    let own: Vec<Change> = own_changes(record).cloned().collect();
    let by = record
        .spec
        .changed_by
        .as_ref()
        .map(|user| format!(", by {user}"))
        .unwrap_or_default();
    let change = if own.is_empty() {
        record.title()
    } else {
        summarise(&own)
    };
    format!("{} ({}{by})", record.name, text::line(&change))
}

impl Recording<'_> {
    fn is_asked_for(&self, live: &Live<'_>) -> bool {
        let workload = &live.snapshot.workload;
        let of_namespace = self
            .world
            .history
            .scopes()
            .get(&self.target.namespace)
            .and_then(|scope| scope.rollback.as_ref());
        // A database's data may have moved on, so its owner must say so of that very workload.
        let inherited = of_namespace.filter(|_| workload.kind.replacement != Replacement::InPlace);
        self.recorder.may_roll_back
            && workload
                .meta
                .labels
                .rollback
                .as_ref()
                .or(inherited)
                .is_some_and(|it| it == "auto")
    }

    fn undo_of(&self, failure: &Arc<Record>) -> Result<Undo, String> {
        let mut earlier = self
            .draft
            .rollouts()
            .skip_while(|record| record.name != failure.name)
            .skip(1);
        let good = earlier
            .find(|record| record.is_good())
            .and_then(|good| GoodState::new(good, self.draft.rollouts()));
        let undo = Undo {
            failure: failure.clone(),
            good: good.ok_or(NOT_FROM_GOOD_STATE)?,
        };
        undo.overreach().map_or(Ok(undo), Err)
    }

    /// The latest change, or the failure before it if only part of that has been put back in a ConfigMap.
    ///
    /// That is what the rollback of another workload of the release does, when the two share a ConfigMap.
    fn last_release(&self) -> Option<Arc<Record>> {
        let latest = self.latest()?;
        let is_partly_undone = |failure: &&Arc<Record>| {
            latest
                .rollout()
                .is_some_and(|edit| edit.mends.as_ref() == Some(&failure.name))
                && latest.trigger() == Some(Trigger::ConfigEdit)
                && !is_back_where_it_ran(&latest)
                && own_changes(&latest).all(|edit| {
                    failure
                        .spec
                        .changes
                        .iter()
                        .any(|failed| failed.same_setting(edit) && failed.from == edit.to)
                })
        };
        Some(
            self.draft
                .rollouts()
                .nth(1)
                .filter(is_partly_undone)
                .cloned()
                .unwrap_or(latest),
        )
    }

    /// Asks for the plan of a rollback, or writes down why there is none.
    pub(super) fn consider_rollback(&mut self, live: &Live<'_>) {
        let phase = |record: &Record| record.spec.rollback.as_ref().map(|it| it.phase);
        // Anyone who may write a record could claim that a rollback has started, but could not mark the workload.
        let marked = live
            .snapshot
            .workload
            .meta
            .annotations
            .rolling_back
            .as_ref()
            .and_then(|name| self.draft.get(name));
        if let Some(failure) =
            marked.filter(|it| phase(it) == Some(RollbackPhase::Started) && self.is_asked_for(live))
        {
            self.step.undo = self.undo_of(failure).ok();
            return;
        }
        let is_open = |it: &Arc<Record>| {
            it.result() == OutcomeResult::Failed
                && phase(it).is_none_or(|it| it == RollbackPhase::Started)
        };
        let Some(failure) = self
            .last_release()
            .filter(|it| is_open(it) && self.is_asked_for(live))
        else {
            return;
        };
        let Some(doubt) = self.own_evidence(&failure) else {
            return;
        };
        let objection = doubt
            .map(Doubt::explain)
            .or_else(|| self.objection(live, &failure));
        match objection.map_or_else(|| self.undo_of(&failure), |reason| Err(reason.into())) {
            Ok(undo) => self.step.undo = Some(undo),
            Err(reason) => self.decline(&failure, &reason),
        }
    }

    /// Whether this replica sees the failure itself, whatever the record says, and if so what doubt it has.
    #[expect(
        clippy::option_option,
        reason = "no evidence is not the same as no doubt"
    )]
    fn own_evidence(&self, failure: &Record) -> Option<Option<Doubt>> {
        if failure.symptom() == Some(Symptom::Degraded) {
            let seen = self.step.memory.pods.measuring.degraded;
            return seen
                .filter(|(at, _)| self.now.duration_since(*at).as_mins() < 1)
                .map(|(_, doubt)| doubt);
        }
        let Health::Troubled(trouble) = &self.step.memory.pods.health else {
            return None;
        };
        let is_certain = trouble.certain_at.is_some_and(|at| at <= self.now);
        (is_certain && failure.symptom() == Some(trouble.symptom)).then_some(trouble.doubt)
    }

    fn objection(&self, live: &Live<'_>, failure: &Record) -> Option<&'static str> {
        let workload = &live.snapshot.workload;
        let primary = Target {
            name: smol_str::format_smolstr!("{}-primary", self.target.name),
            ..self.target.clone()
        };
        let mut objects = live
            .snapshot
            .config_maps
            .iter()
            .map(|it| &it.meta)
            .chain([&workload.meta]);
        let was_held = failure
            .spec
            .assessment
            .as_ref()
            .is_some_and(|it| it.verdict == Verdict::Hold);
        Some(match () {
            () if workload.kind.replacement == Replacement::NextJob => {
                "a CronJob is never rolled back automatically"
            }
            () if workload.progress.brake == Some(Brake::Paused) => "someone has paused it",
            () if workload.meta.controller().is_some() => "another controller owns it",
            () if self
                .world
                .inventory
                .workload(&primary)
                .is_some_and(|it| it.flagger_target().is_some()) =>
            {
                "Flagger manages it"
            }
            () if failure.passed_soak()
                || self.step.memory.pods.has_soaked
                || failure.trigger() == Some(Trigger::Restarted) =>
            {
                "its settings had passed their soak"
            }
            () if failure.is_undo() || is_back_where_it_ran(failure) => {
                "the change is itself an undo"
            }
            () if failure.is_overridden()
                || (was_held && objects.any(|it| it.annotations.r#override.is_some())) =>
            {
                "someone overrode the hold on this change"
            }
            () if self.earlier_rollbacks(failure) >= MOST_OF_ONE_STATE => {
                "it has rolled this state back twice already"
            }
            () if blamed(failure).is_empty() => "no setting is to blame",
            () => {
                let mut undone = failure.clone();
                undone.spec.outcome.undone_at = Some(self.now);
                return weakness_of(&undone, self.now);
            }
        })
    }

    /// How often Precedent has rolled back this very state before.
    fn earlier_rollbacks(&self, failure: &Record) -> usize {
        let state = |record: &Record| record.rollout().map(|rollout| rollout.after.settings);
        let same = self
            .draft
            .rollouts()
            .filter(|other| other.name != failure.name && state(other) == state(failure));
        same.filter(|other| {
            other
                .spec
                .rollback
                .as_ref()
                .is_some_and(|rollback| rollback.has_acted())
        })
        .count()
    }

    fn write_rollback(&mut self, failure: &Record, rollback: Rollback) {
        self.draft.update(&failure.name, |spec| {
            spec.rollback = Some(Box::new(rollback));
        });
    }

    fn decline(&mut self, failure: &Record, reason: &str) {
        let started = failure.spec.rollback.as_deref();
        let rollback = started.cloned().unwrap_or(Rollback {
            phase: RollbackPhase::Declined,
            at: self.now,
            to: None,
            reason: None,
            holds_until: None,
            may_return: false,
        });
        let phase = if started.is_some() {
            RollbackPhase::Abandoned
        } else {
            RollbackPhase::Declined
        };
        self.write_rollback(
            failure,
            Rollback {
                phase,
                reason: Some(reason.into()),
                ..rollback
            },
        );
    }

    /// Decides whether the plan is carried out.
    pub(super) fn start_rollback(&mut self, undo: &Undo, plan: &RollbackPlan, mode: Mode) {
        let Some(failure) = self.draft.get(&undo.failure.name).cloned() else {
            return;
        };
        if let Some(reason) = self.fault_of(plan, undo) {
            return self.decline(&failure, &reason);
        }
        // A ConfigMap comes first and alone, so the gate cannot hold one that is only part of the failure.
        let from_config_map: Vec<bool> = blamed(&failure)
            .iter()
            .map(|change| change.config_map.is_some())
            .collect();
        let is_mixed = from_config_map.contains(&true) && from_config_map.contains(&false);
        let is_confirmed =
            failure.symptom() == Some(Symptom::Degraded) && self.earlier_rollbacks(&failure) > 0;
        let at = failure
            .spec
            .rollback
            .as_ref()
            .map_or(self.now, |started| started.at);
        let started = Rollback {
            phase: RollbackPhase::Started,
            at,
            to: Some(undo.good.record.name.clone()),
            reason: None,
            holds_until: (!is_confirmed).then(|| at.plus(self.recorder.timing.rollback_window)),
            may_return: mode != Mode::Enforce || is_mixed,
        };
        self.write_rollback(&failure, started);
        self.step.starts_rollback = true;
    }

    fn fault_of(&self, plan: &RollbackPlan, undo: &Undo) -> Option<String> {
        let failure = &undo.failure;
        if let Some(obstacle) = plan.obstacles.first() {
            return Some(obstacle.to_string());
        }
        if !undo.is_untouched(plan) {
            return Some("someone has changed it since".into());
        }
        for write in &plan.config_maps {
            if let Some(other) = self.taken_up_by(write.name(), &write.edits) {
                return Some(format!(
                    "{other} has taken up configmap/{}, and runs well",
                    write.name()
                ));
            }
        }
        let is_recent = |at| self.now.duration_since(at).unsigned_abs() < WITHIN.unsigned_abs();
        let recorded = self.world.history.records().filter(|it| {
            it.spec.origin.is_none()
                && it
                    .spec
                    .rollback
                    .as_ref()
                    .is_some_and(|it| it.has_acted() && is_recent(it.at))
        });
        let unwritten = self
            .recorder
            .rollbacks
            .iter()
            .filter(|(_, at)| is_recent(*at))
            .map(|(id, _)| id.clone());
        let recent: std::collections::BTreeSet<Text> = recorded
            .map(|it| it.id())
            .chain(unwritten)
            .filter(|id| *id != failure.id())
            .collect();
        (recent.len() >= MOST_ROLLBACKS
            && plan.live.workload.meta.annotations.rolling_back.as_ref() != Some(&failure.name))
        .then(|| {
            "three others were rolled back in the last ten minutes, which points at an outage"
                .into()
        })
    }

    /// Another workload that is not in trouble, and whose pods have the values that would be taken back.
    fn taken_up_by(&self, config_map: &Text, edits: &crate::objects::Edits) -> Option<Target> {
        let consumers = self
            .world
            .inventory
            .consumers(&self.target.namespace, config_map);
        let mut others = consumers.filter(|it| it.target() != *self.target);
        let found = others.find(|other| {
            let reads = |usage: &&ReadAs| match usage {
                ReadAs::Variable { key, .. } => edits.contains_key(key),
                ReadAs::Files { keys, .. } => keys.is_empty() || keys.iter().any(|key| edits.contains_key(key)),
                ReadAs::Variables { .. } => true,
            };
            let references = other.template.references.iter().filter(|it| it.config_map == *config_map);
            let usages: Vec<_> = references.map(|it| &it.usage).filter(reads).collect();
            let is_edit = |record: &Arc<Record>| record.spec.changes.iter().any(|it| it.config_map.as_deref() == Some(base_name(config_map)));
            let is_waiting = self
                .world
                .history
                .latest(&other.target())
                .is_some_and(|it| it.trigger() == Some(Trigger::ConfigEdit) && is_edit(it) && !it.passed_soak());
            let pods = self.recorder.memory(&other.target()).filter(|it| it.is_caught_up).map(|it| &it.pods);
            let is_mounted = usages.iter().any(|it| matches!(it, ReadAs::Files { sub_path: false, .. }));
            let is_troubled = |health: &Health| matches!(health, Health::Troubled(it) if it.symptom != Symptom::NotReady || it.is_outright());
            !usages.is_empty() && pods.is_none_or(|pods| !is_troubled(&pods.health) && (is_mounted || pods.was_ready || !is_waiting))
        });
        found.map(|it| it.target())
    }

    /// Its writes have all arrived, or one was refused for this reason.
    pub(super) fn end_rollback(&mut self, failure: &Text, refusal: Option<&str>) {
        let Some(failure) = self.draft.get(failure).cloned() else {
            return;
        };
        match (refusal, failure.spec.rollback.as_deref()) {
            (Some(reason), _) => self.decline(&failure, reason),
            (None, Some(started)) => {
                self.write_rollback(
                    &failure,
                    Rollback {
                        phase: RollbackPhase::Done,
                        ..started.clone()
                    },
                );
            }
            (None, None) => {}
        }
    }
}
