//! The verdict first, and then what the mode, an override and the circumstances make of it.

use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Gate, PROBE,
    aftermath::Admission,
    answer::Answer,
    message,
    review::{Objects, Review},
};
use crate::{
    api::{Kind, Target, Verdict},
    change::{Bundle, ConfigMap},
    history::Mode,
    judge::{Assessment, Override, assess},
};

/// What the gate does with a change.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Admit,
    Warn,
    /// A hold that is only a warning, and why.
    Spare(&'static str),
    Override(Override),
    Deny,
}

impl Action {
    fn name(&self) -> &'static str {
        match self {
            Self::Admit => "admitted",
            Self::Warn | Self::Spare(_) => "warned",
            Self::Override(_) => "overridden",
            Self::Deny => "denied",
        }
    }
}

impl Gate {
    pub(super) fn decide(&self, review: &Review, fresh: Vec<Arc<ConfigMap>>, now: Timestamp) -> Answer {
        let answer = Answer::admit(review.uid.clone());
        let world = self.cluster.world.read();
        let mut bundle = Bundle::new(&world.inventory);
        bundle.fresh = fresh;
        match &review.objects {
            Objects::Deployment(edit) => bundle.deployments.extend(edit.either().map(|it| (it.target(), edit.clone()))),
            Objects::ConfigMap(edit) => bundle.config_maps.extend(edit.either().map(|it| (it.target(), edit.clone()))),
            Objects::Other => {}
        }
        if review.is_dry_run && bundle.config_maps.keys().any(|target| target.name == PROBE) {
            return answer.deny(format!("{PROBE}: reached version {}", env!("CARGO_PKG_VERSION")));
        }
        let mode = self.cluster.mode(&world, &review.namespace);
        let assessment = if mode == Mode::Off { None } else { assess(&bundle, &world.history, now).pop() };
        let Some(assessment) = assessment else { return answer };

        let action = self.action(review, &bundle, &assessment, mode, now);
        let answer = self.tell(answer, review, &bundle, &assessment, &action);
        if !review.is_dry_run {
            self.aftermath.follow(&world, &bundle, &Admission { review, assessment, action, now });
        }
        answer
    }

    fn action(
        &self,
        review: &Review,
        bundle: &Bundle<'_>,
        assessment: &Assessment,
        mode: Mode,
        now: Timestamp,
    ) -> Action {
        match assessment.verdict {
            Verdict::Hold => {}
            Verdict::Canary => return Action::Warn,
            _ => return Action::Admit,
        }
        if let Some(given) = assessment.overridden_in(bundle) {
            Action::Override(given)
        } else if mode == Mode::Warn {
            Action::Spare("this namespace only warns")
        } else if review.is_dry_run && self.lenient_dry_runs.contains(&review.user) {
            Action::Spare("this is a dry run")
        } else {
            self.denial_would_harm(bundle, &assessment.object, now).map_or(Action::Deny, Action::Spare)
        }
    }

    /// A denial must leave things no worse.
    fn denial_would_harm(&self, bundle: &Bundle<'_>, object: &Target, now: Timestamp) -> Option<&'static str> {
        let (None, Some(created)) = bundle.meta(object) else {
            let live = &bundle.deployments.get(object)?.before.as_ref()?.template;
            let mut needed = live.references.iter().filter(|reference| !reference.optional);
            let is_gone = needed.any(|it| bundle.config_map(&object.namespace, &it.config_map, false).is_none());
            return is_gone.then_some("the running version's ConfigMap is gone");
        };
        // The watch has shown the deletion, or still shows the object.
        let is_replaced = self.cluster.was_just_deleted(object, now)
            || bundle.inventory.deployment(&object.namespace, &object.name).is_some();
        if object.kind == Kind::ConfigMap {
            Some("a Deployment may already need it")
        } else if created.labels.velero_restore.is_some() {
            Some("this is a restore")
        } else {
            is_replaced.then_some("it replaces one that was just deleted")
        }
    }

    fn tell(
        &self,
        answer: Answer,
        review: &Review,
        bundle: &Bundle<'_>,
        assessment: &Assessment,
        action: &Action,
    ) -> Answer {
        let (verdict, metrics) = (assessment.verdict, &self.cluster.metrics);
        metrics.count_review(verdict, action.name());
        let mut answer = answer.audit("verdict", verdict.name().into()).audit("score", assessment.score.to_string());
        if *action == Action::Admit {
            return answer;
        }
        let (object, records) = (&assessment.object, assessment.summary().records.join(","));
        tracing::info!(namespace = %object.namespace, %object, %verdict, action = action.name(), user = %review.user, dry_run = review.is_dry_run, records, "judged");
        answer = answer.audit("action", action.name().into()).audit("records", records);
        let lead = match action {
            Action::Deny => {
                let is_by_hand = review.tool().is_none() && bundle.meta(object).0.is_some();
                return answer.deny(message::denial(assessment, is_by_hand));
            }
            Action::Override(given) => {
                metrics.overrides.inc_by((!review.is_dry_run).into());
                answer = answer.audit("override-reason", given.reason.to_string());
                "hold overridden: ".into()
            }
            Action::Spare(why) => format!("would be held, but {why}: "),
            Action::Admit | Action::Warn => String::new(),
        };
        message::warnings(assessment, &lead).iter().fold(answer, |answer, warning| answer.warn(warning))
    }
}
