//! What a record does to later changes, in words.

use std::{cmp::Ordering, collections::BTreeSet, sync::Arc};

use jiff::Timestamp;

use crate::{
    api::{Change, Record, Target, Trigger, Verdict},
    blame::{
        Strength, blamed, circumstances, dependencies_in_doubt, direction, is_named_by_person,
        newer_image_may_fix, standing_concern, strength,
    },
    change::{State, Transition},
    history::{History, Relation, brief},
    judge::judge,
    objects::Meta,
};

/// What the gate would say today to a repeat of one failure.
pub struct Standing {
    pub failure: Arc<Record>,
    pub verdict: Verdict,
    pub reason: String,
}

/// Puts each failure of the service to the judge, as a change to the workload as it is now. Holds come first.
pub fn today(
    history: &History,
    inventory: &crate::objects::Inventory,
    target: &Target,
    now: Timestamp,
) -> Vec<Standing> {
    let live = State::of_live(inventory, target);
    let workload = inventory.workload(target);
    let newest = history.timeline(target).last().map(|newest| &newest.spec);
    let transition = |before: Arc<State>, after: Arc<State>| {
        if let Some(workload) = workload {
            return Transition::of_workload(Some((workload, before)), workload, after);
        }
        // With no live object, its newest record says which service it is.
        let mut transition = Transition::new(target.clone(), &Meta::default(), Some(before), after);
        if let Some(spec) = newest {
            let identity = &mut transition.identity;
            (identity.service, identity.app, identity.images) =
                (spec.service.clone(), spec.app.clone(), spec.images.clone());
        }
        transition
    };
    let present: Arc<State> = live.map(Into::into).unwrap_or_default();
    let identity = transition(present.clone(), present.clone()).identity;
    let is_related = |record: &&Arc<Record>| {
        History::relation(target, &identity, record) != Relation::OtherService
            && history.scopes().shares(&target.namespace, record)
    };
    let standing = |failure: &Arc<Record>| {
        let changes: Vec<Change> = blamed(failure).into_iter().cloned().collect();
        let is_known = present.template.is_some() || !present.config_maps.is_empty();
        let before = if is_known {
            present.clone()
        } else {
            present
                .supposing(&changes.iter().map(Change::reversed).collect::<Vec<_>>())
                .into()
        };
        let after = before.supposing(&changes).into();
        let judgement = judge(transition(before, after), None, history, now);
        if !judgement.verdict.is_risky() {
            return None;
        }
        let finding = judgement.findings.first()?;
        Some(Standing {
            failure: failure.clone(),
            verdict: judgement.verdict,
            reason: finding.sentence(),
        })
    };
    let mut seen = BTreeSet::new();
    let failures = history
        .newest_first()
        .into_iter()
        .filter(|record| !blamed(record).is_empty())
        .filter(is_related);
    let mut all: Vec<_> = failures
        .filter(|failure| seen.insert(blamed_values(failure)))
        .filter_map(standing)
        .collect();
    all.sort_by_key(|standing| std::cmp::Reverse(standing.verdict));
    all
}

/// As in "env.TIMEOUT at 8 or less".
pub fn blamed_values(record: &Record) -> String {
    const MOST: usize = 4;
    let value = |change: &&Change| {
        let way = direction(change).map_or("", |way| {
            if way == Ordering::Less {
                " or less"
            } else {
                " or more"
            }
        });
        let (setting, change) = (&change.setting, brief(change));
        match (change.from, change.to) {
            (_, Some(gained)) if change.item => format!("{setting} with {gained}"),
            (Some(lost), None) if change.item => format!("{setting} without {lost}"),
            (_, Some(to)) => format!("{setting} at {to}{way}"),
            (_, None) => format!("{setting} removed"),
        }
    };
    let settings = blamed(record);
    let more = (settings.len() > MOST).then(|| format!("{} more", settings.len() - MOST));
    settings
        .iter()
        .take(MOST)
        .map(value)
        .chain(more)
        .collect::<Vec<_>>()
        .join(" together with ")
}

pub fn of(record: &Record, now: Timestamp) -> String {
    let (values, target) = (blamed_values(record), record.target());
    let subject = format!("A change to {target} that brings {values}");
    match strength(record, now) {
        Strength::Nothing if standing_concern(record, now).is_some() => {
            format!("A repeat of this change to {target} gets a warning, for its concern.")
        }
        Strength::Nothing => "This record holds nothing.".into(),
        Strength::Warns(weakness) => format!("{subject} gets only a warning, because {weakness}."),
        _ if record.trigger() == Some(Trigger::Deleted) => {
            format!("Deleting {target} again gets a warning. A deletion is never denied.")
        }
        Strength::HoldsElsewhere => format!(
            "This record holds nothing here. Elsewhere, a change that brings {values} without its fix may be held."
        ),
        Strength::Holds if is_named_by_person(record) => {
            format!("{subject} is now held, whatever comes with it.")
        }
        Strength::Holds if let [checksum, ..] = circumstances(record).as_slice() => format!(
            "{subject} is held only while {} is as it was then. If the change was the cause, name the setting with --blame.",
            checksum.name
        ),
        Strength::Holds if let [first, ..] = dependencies_in_doubt(record) => format!(
            "{subject} may get only a warning, because {} at the time. If the change was the cause, name the setting with --blame.",
            first.sentence(&record.namespace)
        ),
        Strength::Holds if blamed(record).len() > 1 => {
            format!(
                "{subject} is now held. If only one of those is the cause, name it with --blame."
            )
        }
        Strength::Holds if newer_image_may_fix(record) => {
            format!(
                "{subject} is now held. With a new image it gets a warning, since newer code may accept it."
            )
        }
        Strength::Holds => format!("{subject} is now held."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::{Kind, Symptom::CrashLoop},
        testing::{App, Story, app},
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
}
