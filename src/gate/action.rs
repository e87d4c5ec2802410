//! What the mode, an override and the circumstances make of a verdict.

use super::{Gate, review::Review};
use crate::{
    api::{Kind, Target, Verdict},
    change::Bundle,
    history::Mode,
    judge::{Assessment, Override},
};

/// What the gate does with a change.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Admit,
    Warn,
    /// A hold in a namespace that only warns.
    OnlyWarn,
    /// A hold that no namespace would deny, and why.
    WarnInstead(&'static str),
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
        } else if review.is_dry_run && self.lenient_dry_runs.contains(&review.user) {
            Action::WarnInstead("this is a dry run")
        } else {
            self.denial_would_harm(bundle, &assessment.object)
                .map_or(Action::Deny, Action::WarnInstead)
        }
    }

    /// A denial must leave things no worse.
    fn denial_would_harm(&self, bundle: &Bundle<'_>, object: &Target) -> Option<&'static str> {
        let (live, proposed) = bundle.meta(object);
        // Velero also updates what exists, and its label stays on the object afterwards.
        let [was, is] =
            [live, proposed].map(|meta| meta.and_then(|it| it.labels.velero_restore.as_ref()));
        if is.is_some() && is != was {
            return Some("this is a restore");
        }
        if live.is_some() {
            let live = &bundle.workloads.get(object)?.before.as_ref()?.template;
            let mut needed = live
                .references
                .iter()
                .filter(|reference| !reference.optional);
            let is_gone = needed.any(|it| {
                bundle
                    .config_map(&object.namespace, &it.config_map, false)
                    .is_none()
            });
            return is_gone.then_some("the running version's ConfigMap is gone");
        }
        // The watch has shown the deletion, or still shows the object.
        let is_replaced =
            self.cache.deleted_at(object).is_some() || bundle.inventory.workload(object).is_some();
        if object.kind == Kind::ConfigMap {
            Some("a workload may already need it")
        } else {
            is_replaced.then_some("it replaces one that was just deleted")
        }
    }
}
