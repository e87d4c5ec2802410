//! What the mode, an override and the circumstances make of a verdict.

use std::fmt;

use super::{Gate, review::Review};
use crate::{
    api::{Kind, Target, Text, Verdict},
    change::Bundle,
    history::Mode,
    judge::{Assessment, Override},
    objects::Meta,
};

/// What the gate does with a change.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Admit,
    Warn,
    /// A hold in a namespace that only warns.
    OnlyWarn,
    /// A hold that no namespace would deny.
    WarnInstead(Exemption),
    Override(Override),
    Deny,
}

impl Action {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Admit => "admitted",
            Self::Warn | Self::OnlyWarn | Self::WarnInstead(_) => "warned",
            Self::Override(_) => "overridden",
            Self::Deny => "denied",
        }
    }
}

/// Why denying a held change would leave things worse than admitting it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exemption {
    LenientDryRun,
    Restore,
    RunningConfigMapGone,
    NewConfigMap,
    Replacement,
}

/// The words follow "would be held, but".
impl fmt::Display for Exemption {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::LenientDryRun => "this is a dry run",
            Self::Restore => "this is a restore",
            Self::RunningConfigMapGone => "the running version's ConfigMap is gone",
            Self::NewConfigMap => "a workload may already need it",
            Self::Replacement => "it replaces one that was just deleted",
        })
    }
}

impl Gate {
    pub(super) fn action(
        &self,
        review: &Review,
        bundle: &Bundle<'_>,
        assessment: &Assessment,
        mode: Mode,
    ) -> Action {
        match assessment.verdict {
            Verdict::Hold => {}
            Verdict::Canary => return Action::Warn,
            _ => return Action::Admit,
        }
        if let Some(given) = assessment.overridden_in(bundle) {
            Action::Override(given)
        } else if mode == Mode::Warn {
            Action::OnlyWarn
        } else if let Some(exemption) = self.exemption(review, bundle, &assessment.object) {
            Action::WarnInstead(exemption)
        } else {
            Action::Deny
        }
    }

    fn exemption(
        &self,
        review: &Review,
        bundle: &Bundle<'_>,
        object: &Target,
    ) -> Option<Exemption> {
        if review.is_dry_run && self.lenient_dry_runs.contains(&review.user) {
            return Some(Exemption::LenientDryRun);
        }
        let (live, proposed) = bundle.meta(object);
        // Velero also updates what exists, and its label stays on the object afterwards.
        if restore_name(proposed).is_some() && restore_name(proposed) != restore_name(live) {
            return Some(Exemption::Restore);
        }
        if live.is_some() {
            return lacks_running_config_map(bundle, object)
                .then_some(Exemption::RunningConfigMapGone);
        }
        if object.kind == Kind::ConfigMap {
            return Some(Exemption::NewConfigMap);
        }
        // The watch has shown the deletion, or has yet to and still shows the object.
        let was_just_deleted =
            self.cache.deleted_at(object).is_some() || bundle.inventory.workload(object).is_some();
        was_just_deleted.then_some(Exemption::Replacement)
    }
}

fn restore_name(meta: Option<&Meta>) -> Option<&Text> {
    meta?.labels.velero_restore.as_ref()
}

/// Whether the workload, as it is stored, needs a ConfigMap that is gone. It could then start no more pods.
fn lacks_running_config_map(bundle: &Bundle<'_>, workload: &Target) -> bool {
    let Some(running) = bundle
        .workloads
        .get(workload)
        .and_then(|edit| edit.before.as_ref())
    else {
        return false;
    };
    running.template.references.iter().any(|reference| {
        !reference.optional
            && bundle
                .config_map(&workload.namespace, &reference.config_map, false)
                .is_none()
    })
}
