//! Rule 7: taking away what healthy pods needed.

use std::{cmp::Ordering, sync::Arc};

use super::{Case, Finding, Rule};
use crate::{
    api::{Change, Elapsed, Foreseen, Record, Text, Usage, Verdict},
    blame::{GOOD_STATES, direction},
    change::State,
    history::Relation,
    model::{Field, Path, Probe, ProbeTiming},
    objects::Quantity,
};

/// At most one warning about memory, and one about the time to start.
pub fn find(case: Case<'_>) -> impl Iterator<Item = Finding> {
    let changes = || case.transition.changes.iter();
    let memory = changes().find_map(|change| under_peak(case, change));
    let startup = changes().find_map(|change| killed_while_starting(case, change));
    memory.into_iter().chain(startup)
}

fn under_peak(case: Case<'_>, change: &Change) -> Option<Finding> {
    if change.setting != Path::MEMORY_LIMIT || direction(change) != Some(Ordering::Less) {
        return None;
    }
    let (container, written) = (change.container.as_ref()?, change.to.as_ref()?);
    let (record, used) = remembered(case, container, |usage| usage.memory.clone())?;
    let (limit, peak) = (Quantity::parse(written.text())?, Quantity::parse(&used)?);
    if limit >= peak.and_a_tenth() {
        return None;
    }
    let how = if limit < peak {
        "is under"
    } else {
        "is within a tenth of"
    };
    let who = subject(case, container);
    let sentence = format!("the limit of {written} {how} the {used} that {who} used while healthy");
    Some(warning(Foreseen::Memory, record, &sentence))
}

fn killed_while_starting(case: Case<'_>, change: &Change) -> Option<Finding> {
    if !matches!(
        change.setting.field(),
        Field::Probe(Probe::Liveness | Probe::Startup)
    ) {
        return None;
    }
    let (container, before) = (change.container.as_ref()?, case.transition.before.as_ref()?);
    let (probe, kills_at) = case.transition.after.deadline(Some(container))?;
    let (record, Elapsed(startup)) = remembered(case, container, |usage| usage.startup)?;
    // A container that was ready when first asked may have been ready long before.
    let is_known = first_asked(before, container).is_none_or(|asked| startup.as_secs() > asked);
    // One that outlived as short a deadline answers this probe before it is ready.
    let is_new = before
        .deadline(Some(container))
        .is_none_or(|(_, killed_at)| killed_at >= startup);
    if kills_at >= startup || !is_known || !is_new {
        return None;
    }
    let (kills_at, startup, who) = (
        Elapsed(kills_at),
        Elapsed(startup),
        subject(case, container),
    );
    let sentence = format!(
        "the {probe} probe gives up after {kills_at}, and {who} took {startup} to start while healthy"
    );
    Some(warning(Foreseen::Startup, record, &sentence))
}

/// The figure in the newest success that has it.
fn remembered<'a, T>(
    case: Case<'a>,
    container: &Text,
    figure: fn(&Usage) -> Option<T>,
) -> Option<(&'a Arc<Record>, T)> {
    let successes = case
        .history
        .rollouts(&case.transition.target)
        .filter(|record| record.ran_well());
    successes.take(GOOD_STATES).find_map(|record| {
        let usage = record
            .spec
            .usage
            .iter()
            .find(|usage| usage.container == *container)?;
        Some((record, figure(usage)?))
    })
}

/// The seconds after which the probes could first have found the container ready.
fn first_asked(state: &State, container: &Text) -> Option<i64> {
    let asks_at = |probe| {
        let number = |timing| state.probe(Some(container), probe, timing);
        Some(number(ProbeTiming::InitialDelay).unwrap_or_default() + number(ProbeTiming::Period)?)
    };
    asks_at(Probe::Startup).max(asks_at(Probe::Readiness))
}

fn subject(case: Case<'_>, container: &Text) -> String {
    let name = &case.transition.target.name;
    if case.transition.after.containers.len() > 1 {
        format!("container {container} of {name}")
    } else {
        name.to_string()
    }
}

fn warning(kind: Foreseen, record: &Arc<Record>, sentence: &str) -> Finding {
    let finding = Finding::new(
        Rule::Usage,
        Verdict::Canary,
        format!("{sentence} ({})", record.name),
    );
    Finding {
        foreseen: Some(kind),
        ..finding.citing(record, Relation::SameWorkload)
    }
}
