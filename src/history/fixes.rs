//! What is tried on a failed workload becomes that failure's fixes.

use smol_str::format_smolstr;

use super::{Draft, brief, summarise};
use crate::api::{Change, Doubt, Effect, Elapsed, Fix, OutcomeResult, Record, Rollout, Text};

const MOST_FIXES: usize = 20;
const LONGEST_QUOTED: usize = 60;

impl Draft {
    /// Brings the mended failure's entry for `attempt` up to date with the attempt's outcome.
    pub fn note_attempt(&mut self, attempt: &Record) {
        let mends = attempt.rollout().and_then(|rollout| rollout.mends.as_ref());
        let Some(failure) = mends.and_then(|name| self.get(name.text())).cloned() else {
            return;
        };
        // In an outage, nothing that was tried says anything about the change.
        if failure.spec.outcome.doubt.is_some_and(Doubt::is_outage) {
            return;
        }
        self.update(&failure.name, |spec| {
            let fixes = &mut spec.fixes;
            let place = fixes
                .iter()
                .position(|fix| fix.record.as_ref() == Some(&attempt.name));
            let known = place.map(|place| fixes.remove(place));
            if let Some(fix) = fix(attempt, &failure, known)
                && fixes.len() < MOST_FIXES
            {
                fixes.insert(place.unwrap_or(fixes.len()), fix);
            }
        });
    }
}

/// What to say of the attempt now. One that was replaced before it showed anything has no entry.
fn fix(attempt: &Record, failure: &Record, known: Option<Fix>) -> Option<Fix> {
    // Only time vouches for an edit of an object with no pods, and the fault is still in it.
    let keeps_fault = attempt
        .rollout()
        .is_some_and(|rollout| rollout.inherits.is_some());
    if keeps_fault && attempt.spec.target_ref.kind.is_other_object() {
        return None;
    }
    let was_said_to_work = known
        .as_ref()
        .is_some_and(|fix| matches!(fix.effect, Effect::Worked | Effect::Temporary));
    let had_worked = was_said_to_work || attempt.passed_soak();
    let effect = match attempt.result() {
        OutcomeResult::Pending => Effect::Pending,
        OutcomeResult::Failed if had_worked => Effect::Temporary,
        OutcomeResult::Failed => Effect::Failed,
        _ if had_worked => Effect::Worked,
        _ => return None,
    };
    let lasted = match (&effect, attempt.spec.outcome.at) {
        (Effect::Temporary, Some(ended)) => Some(Elapsed::whole_seconds(
            ended.duration_since(attempt.spec.changed_at),
        )),
        _ => None,
    };
    Some(Fix {
        action: known.map_or_else(|| action(attempt, failure), |known| known.action),
        effect,
        lasted,
        record: Some(attempt.name.clone()),
    })
}

/// As in "restoring env.TIMEOUT to 30000".
fn action(attempt: &Record, failure: &Record) -> Text {
    match attempt.spec.changes.as_slice() {
        [] if attempt.rollout().is_some_and(Rollout::respells) => {
            "another order or spelling".into()
        }
        [] => "restarting".into(),
        _ if is_automatic(attempt, failure) => "rolling back automatically".into(),
        [only] if puts_back(only, failure) => match brief(only).to {
            Some(value) if value.text().len() <= LONGEST_QUOTED && !only.item => {
                format_smolstr!("restoring {} to {value}", brief(only).setting)
            }
            Some(_) => format_smolstr!("restoring {}", only.setting),
            None => format_smolstr!("removing {}", only.setting),
        },
        _ if attempt.is_undo() => "rolling back".into(),
        changes => summarise(changes),
    }
}

/// Whether the attempt is the rollback that Precedent itself had just made.
fn is_automatic(attempt: &Record, failure: &Record) -> bool {
    let Some(rollback) = &failure.spec.rollback else {
        return false;
    };
    rollback.has_acted()
        && attempt
            .spec
            .changed_at
            .duration_since(rollback.at)
            .as_mins()
            < 1
        && attempt
            .spec
            .changes
            .iter()
            .all(|change| puts_back(change, failure))
}

pub(super) fn puts_back(change: &Change, failure: &Record) -> bool {
    let mut failed = failure.spec.changes.iter();
    failed.any(|failed| failed.same_setting(change) && failed.began_at(change.to.as_ref()))
}
