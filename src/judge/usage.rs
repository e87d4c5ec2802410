//! Rule 10: taking away what healthy pods needed.

use std::sync::Arc;

use jiff::SignedDuration;

use super::{Case, Finding, Rule};
use crate::{
    api::{Change, Elapsed, Foreseen, Record, Text, Usage, Verdict},
    change::State,
    history::{GOOD_STATES, Relation, direction},
    objects::Quantity,
};

pub fn find(case: Case<'_>) -> impl Iterator<Item = Finding> {
    let changes = || case.transition.changes.iter();
    let is_lowered = |it: &&Change| {
        it.setting == "resources.limits.memory" && direction(it) == Some(std::cmp::Ordering::Less)
    };
    let memory = changes()
        .filter(is_lowered)
        .find_map(|change| under_peak(case, change));
    let probed = changes().filter(|it| {
        it.setting.starts_with("livenessProbe") || it.setting.starts_with("startupProbe")
    });
    memory.into_iter().chain(
        probed
            .filter_map(|it| it.container.as_ref())
            .find_map(|it| killed_while_starting(case, it)),
    )
}

/// The figure in the newest good state that has it.
fn remembered<'a, T>(
    case: Case<'a>,
    container: &Text,
    figure: fn(&Usage) -> Option<T>,
) -> Option<(&'a Arc<Record>, T)> {
    let good = case
        .history
        .rollouts(&case.transition.target)
        .filter(|it| it.is_good());
    good.take(GOOD_STATES).find_map(|it| {
        Some((
            it,
            figure(it.spec.usage.iter().find(|it| it.container == *container)?)?,
        ))
    })
}

fn warning(
    case: Case<'_>,
    kind: Foreseen,
    container: &Text,
    record: &Arc<Record>,
    sentence: impl Fn(&str) -> String,
) -> Finding {
    let name = &case.transition.target.name;
    let who = if case.transition.after.containers.len() > 1 {
        format!("container {container} of {name}")
    } else {
        name.to_string()
    };
    let finding = Finding::new(
        Rule::Usage,
        Verdict::Canary,
        format!("{} ({})", sentence(&who), record.name),
    );
    Finding {
        foreseen: Some(kind),
        ..finding.citing(record, Relation::SameWorkload)
    }
}

fn under_peak(case: Case<'_>, change: &Change) -> Option<Finding> {
    let (container, written) = (change.container.as_ref()?, change.to.as_ref()?);
    let (record, used) = remembered(case, container, |usage| usage.memory.clone())?;
    let (limit, peak) = (Quantity::parse(written)?, Quantity::parse(&used)?);
    let how = if limit < peak {
        "is under"
    } else {
        "is within a tenth of"
    };
    let sentence = |who: &str| {
        format!("the limit of {written} {how} the {used} that {who} used while healthy")
    };
    (limit < peak.and_a_tenth())
        .then(|| warning(case, Foreseen::Memory, container, record, sentence))
}

fn seconds(state: &State, container: &Text, probe: &str, field: &str) -> Option<i64> {
    state
        .values(&format!("{probe}Probe.{field}").into(), Some(container))
        .next()?
        .parse::<i32>()
        .ok()
        .map(i64::from)
}

/// The probe that kills a container that has not started, and when. A startup probe holds the liveness probe back.
fn deadline(state: &State, container: &Text) -> Option<(&'static str, SignedDuration)> {
    ["startup", "liveness"].into_iter().find_map(|probe| {
        let number = |field| seconds(state, container, probe, field);
        let tries = number("periodSeconds")? * number("failureThreshold")?;
        Some((
            probe,
            SignedDuration::from_secs(number("initialDelaySeconds").unwrap_or_default() + tries),
        ))
    })
}

fn killed_while_starting(case: Case<'_>, container: &Text) -> Option<Finding> {
    let (before, (probe, kills)) = (
        case.transition.before.as_ref()?,
        deadline(&case.transition.after, container)?,
    );
    let (record, Elapsed(startup)) = remembered(case, container, |usage| usage.startup)?;
    // A container that was ready when first asked may have been ready long before.
    let first_asked = ["startup", "readiness"].into_iter().filter_map(|probe| {
        Some(
            seconds(before, container, probe, "initialDelaySeconds").unwrap_or_default()
                + seconds(before, container, probe, "periodSeconds")?,
        )
    });
    let is_known = first_asked
        .max()
        .is_none_or(|asked| startup.as_secs() > asked);
    // One that outlived as short a deadline answers this probe before it is ready.
    let is_new = deadline(before, container).is_none_or(|(_, killed)| killed >= startup);
    let sentence = |who: &str| {
        format!(
            "the {probe} probe gives up after {}, and {who} took {} to start while healthy",
            Elapsed(kills),
            Elapsed(startup)
        )
    };
    (kills < startup && is_known && is_new)
        .then(|| warning(case, Foreseen::Startup, container, record, sentence))
}
