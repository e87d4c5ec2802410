//! What is tried on a failed workload becomes that failure's fixes.

use super::{Draft, brief, summarise};
use crate::{
    api::{Doubt, Effect, Elapsed, Fix, OutcomeResult, Record, Text},
    settings::same_value,
};

const MOST_FIXES: usize = 20;

impl Draft {
    /// Brings the mended failure's entry for `attempt` up to date with the attempt's outcome.
    pub fn note_attempt(&mut self, attempt: &Record) {
        let mended = attempt
            .rollout()
            .and_then(|rollout| self.get(rollout.mends.as_ref()?));
        // In an outage, nothing that was tried says anything about the change.
        let Some(failure) = mended
            .filter(|it| !it.spec.outcome.doubt.is_some_and(Doubt::is_outage))
            .cloned()
        else {
            return;
        };
        self.update(&failure.name, |spec| {
            let at = spec
                .fixes
                .iter()
                .position(|fix| fix.record.as_ref() == Some(&attempt.name));
            let known = at.map(|at| spec.fixes.remove(at));
            let had_worked = known
                .as_ref()
                .is_some_and(|fix| matches!(fix.effect, Effect::Worked | Effect::Temporary));
            let effect = match attempt.result() {
                OutcomeResult::Pending => Effect::Pending,
                OutcomeResult::Failed if had_worked || attempt.passed_soak() => Effect::Temporary,
                OutcomeResult::Failed => Effect::Failed,
                OutcomeResult::Succeeded => Effect::Worked,
                _ if had_worked || attempt.passed_soak() => Effect::Worked,
                _ => return,
            };
            let ended = attempt
                .spec
                .outcome
                .at
                .filter(|_| effect == Effect::Temporary);
            let lasted = ended
                .map(|ended| Elapsed::whole_seconds(ended.duration_since(attempt.spec.changed_at)));
            if spec.fixes.len() < MOST_FIXES {
                let action = known.map_or_else(|| action(attempt, &failure), |known| known.action);
                spec.fixes.insert(
                    at.unwrap_or(spec.fixes.len()),
                    Fix {
                        action,
                        effect,
                        lasted,
                        record: Some(attempt.name.clone()),
                    },
                );
            }
        });
    }
}

fn action(attempt: &Record, failure: &Record) -> Text {
    let puts_back = |change: &crate::api::Change| {
        let mut failed = failure
            .spec
            .changes
            .iter()
            .filter(|failed| failed.same_setting(change));
        failed.any(|failed| {
            same_value(
                &change.setting,
                failed.from.as_deref(),
                change.to.as_deref(),
            )
        })
    };
    let is_automatic = failure.spec.rollback.as_ref().is_some_and(|it| {
        it.has_acted()
            && attempt.spec.changed_at.duration_since(it.at).as_mins() < 1
            && attempt.spec.changes.iter().all(puts_back)
    });
    match attempt.spec.changes.as_slice() {
        [] if attempt.spec.summary.as_deref() == Some(super::begin::RESPELT) => {
            "another order or spelling".into()
        }
        [] => "restarting".into(),
        _ if is_automatic => "rolling back automatically".into(),
        [only] if puts_back(only) => match brief(only).to {
            Some(value) if value.len() <= 60 && failure.spec.changes.len() == 1 => {
                smol_str::format_smolstr!("restoring {value}")
            }
            Some(_) => smol_str::format_smolstr!("restoring {}", only.setting),
            None => smol_str::format_smolstr!("removing {}", only.setting),
        },
        _ if attempt.is_undo() => "rolling back".into(),
        changes => summarise(changes),
    }
}
