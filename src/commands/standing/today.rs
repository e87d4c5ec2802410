//! What the gate would say today to a repeat of each failure.

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use jiff::Timestamp;

use super::blamed_values;
use crate::{
    api::{Change, Kind, Record, Target, Verdict},
    blame::{Position, Strength, blamed, strength},
    change::{Edited, State, Transition},
    commands::trail::readers_of,
    history::{History, Relation},
    judge::judge,
    objects::{Inventory, Meta},
    settings::base_name,
};

pub struct Standing {
    pub failure: Arc<Record>,
    pub verdict: Verdict,
    pub reason: String,
}

impl Standing {
    /// Whether every repeat of `other` is a repeat of this one too, and fares no better.
    fn covers(&self, other: &Self) -> bool {
        let theirs = blamed(&other.failure);
        let is_reached = |ours: &Change| {
            let mut same = theirs.iter().filter(|change| change.same_setting(ours));
            same.any(|change| Position::of(&self.failure, ours, change.to.as_ref()).is_reached())
        };
        self.verdict >= other.verdict && blamed(&self.failure).into_iter().all(is_reached)
    }
}

/// The failures that stand against a change to an object, without those that a wider one covers. Holds come first.
pub fn today(
    history: &History,
    inventory: &Inventory,
    target: &Target,
    now: Timestamp,
) -> Vec<Standing> {
    let repeats = |object: &Target, through| {
        let present = State::of_live(inventory, object).map(Arc::new);
        let supposed = Supposed {
            history,
            inventory,
            object,
            present,
            through,
            now,
        };
        supposed.repeats()
    };
    let mut all = repeats(target, None);
    if target.kind == Kind::ConfigMap {
        for reader in readers_of(history, target) {
            all.extend(repeats(&reader, Some(base_name(&target.name))));
        }
    }
    all.sort_by_key(|standing| Reverse(standing.verdict));

    let mut widest: Vec<Standing> = Vec::new();
    for standing in all {
        if !widest.iter().any(|known| known.covers(&standing)) {
            widest.retain(|known| !standing.covers(known));
            widest.push(standing);
        }
    }
    widest
}

/// Changes that nobody has written, to one object as it is now.
struct Supposed<'a> {
    history: &'a History,
    inventory: &'a Inventory,
    object: &'a Target,
    /// There is none if the live object could not be read.
    present: Option<Arc<State>>,
    /// The ConfigMap that alone is edited.
    through: Option<&'a str>,
    now: Timestamp,
}

impl Supposed<'_> {
    /// One for each failure of the object's service.
    fn repeats(&self) -> Vec<Standing> {
        let (history, present) = (self.history, self.present.clone().unwrap_or_default());
        let identity = self.transition(present.clone(), present).identity;
        let mut failures = history.newest_first();
        let mut seen = BTreeSet::new();
        failures.retain(|record| {
            !blamed(record).is_empty()
                && History::relation(self.object, &identity, record) != Relation::OtherService
                && history.scopes().shares(&self.object.namespace, record)
                && seen.insert(blamed_values(record))
        });
        let failures = failures.into_iter();
        failures
            .filter_map(|failure| self.repeat_of(failure))
            .collect()
    }

    fn repeat_of(&self, failure: &Arc<Record>) -> Option<Standing> {
        let mut changes: Vec<Change> = blamed(failure).into_iter().cloned().collect();
        if let Some(edited) = self.through {
            changes.retain(|change| change.config_map.as_deref().map(base_name) == Some(edited));
        }
        if changes.is_empty() {
            return None;
        }
        let is_in_force = |state: &Arc<State>| {
            let mut all = changes.iter();
            all.all(|change| Position::in_state(failure, change, state).is_reached())
        };
        let is_unmended = self.history.open_failure(self.object).is_some()
            || self.present.as_ref().is_some_and(is_in_force);
        let (verdict, reason) = if is_unmended && failure.target() == *self.object {
            self.once_mended(failure)?
        } else {
            self.judged(&changes)?
        };
        Some(Standing {
            failure: failure.clone(),
            verdict,
            reason,
        })
    }

    fn judged(&self, changes: &[Change]) -> Option<(Verdict, String)> {
        let before = self.present.clone().unwrap_or_else(|| {
            let undone: Vec<_> = changes.iter().map(Change::reversed).collect();
            State::default().supposing(&undone).into()
        });
        let after = before.supposing(changes).into();
        let judgement = judge(self.transition(before, after), None, self.history, self.now);
        let finding = judgement.findings.first()?;
        let verdict = judgement.verdict;
        verdict.is_risky().then(|| (verdict, finding.sentence()))
    }

    /// The judge cannot be asked of a workload that is failing: it has the failed values, and any way out is let through.
    fn once_mended(&self, failure: &Record) -> Option<(Verdict, String)> {
        let failed = "this change failed here";
        match strength(failure, self.now) {
            Strength::Holds => Some((Verdict::Hold, failed.into())),
            Strength::Warns(weakness) => {
                Some((Verdict::Canary, format!("{failed}, but {weakness}")))
            }
            Strength::Nothing | Strength::HoldsElsewhere => None,
        }
    }

    fn transition(&self, before: Arc<State>, after: Arc<State>) -> Transition {
        let mut transition = if let Some(workload) = self.inventory.workload(self.object) {
            Transition::of_workload(Some((workload, before)), workload, after)
        } else {
            self.transition_from_records(before, after)
        };
        if self.through.is_some() {
            transition.edited = Edited::ConfigMap;
        }
        transition
    }

    /// With no live object, its newest record says which service it is.
    fn transition_from_records(&self, before: Arc<State>, after: Arc<State>) -> Transition {
        let mut transition =
            Transition::new(self.object.clone(), &Meta::default(), Some(before), after);
        if let Some(newest) = self.history.timeline(self.object).last() {
            let (identity, spec) = (&mut transition.identity, &newest.spec);
            identity.service = spec.service.clone().map(Into::into);
            identity.app = spec.app.clone().map(Into::into);
            identity.images = spec.images.to_vec();
        }
        transition
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::{Kind, Symptom::CrashLoop},
        testing::{App, Story, app, config_map},
    };

    fn with(name: &str, value: u32) -> App {
        app().env("CLEARED", 1).env(name, value)
    }

    #[test]
    fn what_would_be_held_is_what_the_judge_holds() {
        let plain = || with("CLEARED", 1);
        let mut story = Story::new()
            .broke(CrashLoop, app().env("CLEARED", 9), plain())
            .ran([plain()]);
        story = story.broke(
            CrashLoop,
            plain().within("staging"),
            with("ELSEWHERE", 1).within("staging"),
        );
        story = story
            .applied([with("UNDONE", 1)])
            .applied([plain()])
            .later(8);
        let names: Vec<_> = (0..12).map(|count| format!("OWN_{count}")).collect();
        for name in &names {
            story = story.broke(CrashLoop, plain(), with(name, 1));
        }
        let now = story.history().newest_first()[0].spec.changed_at;
        let all = today(
            &story.world().history,
            &story.world().inventory,
            &Target::new(Kind::Deployment, "prod", "payments"),
            now,
        );
        for name in names
            .iter()
            .map(String::as_str)
            .chain(["ELSEWHERE", "UNDONE", "CLEARED"])
        {
            let shown = all.iter().find(|standing| {
                blamed_values(&standing.failure).starts_with(&format!("env.{name} "))
            });
            let asked = story.ask([with(name, 1)]).0.verdict;
            assert_eq!(
                shown.map(|standing| standing.verdict),
                asked.is_risky().then_some(asked),
                "{name}"
            );
        }
        assert_eq!(
            all.iter()
                .filter(|standing| standing.verdict == Verdict::Hold)
                .count(),
            13
        );
    }

    fn held_today(story: &Story, kind: Kind, name: &str) -> Vec<String> {
        let (world, target) = (story.world(), Target::new(kind, "prod", name));
        let mut all = today(&world.history, &world.inventory, &target, story.now);
        all.retain(|standing| standing.verdict == Verdict::Hold);
        let values = all.iter().map(|standing| blamed_values(&standing.failure));
        values.collect()
    }

    #[test]
    fn a_failure_stands_while_the_workload_is_still_in_it() {
        let story = Story::new().ran([with("POOL", 20)]);
        let story = story.failed(CrashLoop, [with("POOL", 90)]);
        assert_eq!(
            held_today(&story, Kind::Deployment, "payments"),
            ["env.POOL at 90 or more"]
        );
    }

    #[test]
    fn of_thresholds_that_overlap_only_the_widest_is_listed() {
        let mut story = Story::new();
        for size in [90, 60, 70] {
            story = story.broke(CrashLoop, with("POOL", 20), with("POOL", size));
        }
        story = story.broke(CrashLoop, with("POOL", 20), with("POOL", 2));
        assert_eq!(
            held_today(&story, Kind::Deployment, "payments"),
            ["env.POOL at 2 or less", "env.POOL at 60 or more"]
        );
    }

    #[test]
    fn a_failure_that_came_through_a_config_map_stands_against_both() {
        let release = |size: &str| {
            let settings = config_map("settings", serde_json::json!({"POOL": size}));
            [settings, app().env_from("settings").json()]
        };
        let story = Story::new().ran(release("20"));
        let story = story.failed(CrashLoop, release("90")).ran(release("20"));
        for (kind, name) in [
            (Kind::Deployment, "payments"),
            (Kind::ConfigMap, "settings"),
        ] {
            assert_eq!(held_today(&story, kind, name), ["env.POOL at 90 or more"]);
        }
    }
}
