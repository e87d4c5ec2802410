//! The verdict first, then the action, and then the answer.

use jiff::Timestamp;

use super::{
    Gate, PROBE,
    action::Action,
    answer::Answer,
    lookup::Fresh,
    message,
    notes::Admission,
    review::{Objects, Review},
};
use crate::{
    change::Bundle,
    history::Mode,
    judge::{Assessment, Override, assess},
    objects::{NeighbourKey, Tool},
};

pub enum Decided {
    Answer(Answer),
    /// A warning would call these missing.
    LookUp(Vec<NeighbourKey>),
}

impl Gate {
    pub(super) fn decide(&self, review: &Review, fresh: &Fresh, now: Timestamp) -> Decided {
        let answer = Answer::admit(review.uid.clone());
        let world = self.cache.world();
        let mut bundle = Bundle::new(&world.inventory);
        bundle.is_dry_run = review.is_dry_run;
        match &review.objects {
            // While the chart's `kinds` is being changed, a replica may be sent one that it does not watch.
            Objects::Workload(edit)
                if edit
                    .either()
                    .is_some_and(|it| world.inventory.unjudged.contains(&it.kind.kind)) => {}
            Objects::Workload(edit) => bundle
                .workloads
                .extend(edit.either().map(|it| (it.target(), edit.clone()))),
            Objects::ConfigMap(edit)
                if edit.either().is_some_and(|it| {
                    it.is_copy() && bundle.consumers(&it.target()).next().is_none()
                }) => {}
            Objects::ConfigMap(edit) => bundle
                .config_maps
                .extend(edit.either().map(|it| (it.target(), edit.clone()))),
            Objects::Service(edit) => bundle
                .services
                .extend(edit.either().map(|it| (it.target(), edit.clone()))),
            Objects::Other => {}
        }
        let object = bundle.targets().next().cloned();
        fresh.add_to(&mut bundle);
        if review.is_dry_run && bundle.config_maps.keys().any(|target| target.name == PROBE) {
            return Decided::Answer(answer.deny(&format!(
                "{PROBE}: reached version {}",
                env!("CARGO_PKG_VERSION")
            )));
        }
        let mode = self.installation.mode(&world, &review.namespace);
        let assessments = if mode == Mode::Off {
            Vec::new()
        } else {
            assess(&bundle, &world.history, now)
        };
        let Some(assessment) = assessments
            .into_iter()
            .find(|it| Some(&it.object) == object.as_ref())
        else {
            return Decided::Answer(answer);
        };
        if !fresh.is_final && assessment.verdict.is_risky() {
            let lacking: std::collections::BTreeSet<_> = assessment
                .findings()
                .iter()
                .filter_map(|it| it.lacks.clone())
                .collect();
            if !lacking.is_empty() {
                return Decided::LookUp(lacking.into_iter().collect());
            }
        }

        let action = self.action(review, &bundle, &assessment, mode);
        let answer = self.tell(answer, review, &bundle, &assessment, &action);
        if !review.is_dry_run {
            Admission {
                review,
                assessment,
                action,
                now,
            }
            .leave_notes(&self.notes, &self.cache, &world, &bundle);
        }
        Decided::Answer(answer)
    }

    fn tell(
        &self,
        answer: Answer,
        review: &Review,
        bundle: &Bundle<'_>,
        assessment: &Assessment,
        action: &Action,
    ) -> Answer {
        let (verdict, metrics) = (assessment.verdict, &self.metrics);
        metrics.count_review(verdict, action.name());
        let mut answer = answer
            .audit("verdict", verdict.name().into())
            .audit("score", assessment.score.to_string());
        let (live, proposed) = bundle.meta(&assessment.object);
        let [was, is] =
            [live, proposed].map(|meta| meta.and_then(|it| it.annotations.r#override.as_deref()));
        let is_placeholder =
            |annotation: Option<&str>| annotation.is_some_and(Override::has_placeholder);
        if is_placeholder(is) && (is != was || *action == Action::Deny)
            || is_placeholder(was) && *action == Action::Deny
        {
            answer = answer.warn(&format!("precedent: {}", message::OF_PLACEHOLDER));
        }
        if *action == Action::Admit {
            return answer;
        }
        let (object, records) = (&assessment.object, assessment.summary().records.join(","));
        tracing::info!(namespace = %object.namespace, %object, %verdict, action = action.name(), user = %review.user, dry_run = review.is_dry_run, records, "judged");
        answer = answer
            .audit("action", action.name().into())
            .audit("records", records);
        let lead = match action {
            Action::Deny => {
                let is_by_hand = review.tool().is_none() && bundle.meta(object).0.is_some();
                let is_flux_dry_run = review.is_dry_run && review.tool() == Some(Tool::Flux);
                let aside = if is_flux_dry_run {
                    message::OF_FLUX_DRY_RUN
                } else {
                    ""
                };
                return answer.deny(
                    &(message::denial(assessment, is_by_hand, self.installation.help.as_deref())
                        + aside),
                );
            }
            Action::Override(given) => {
                metrics.overrides.inc_by((!review.is_dry_run).into());
                answer = answer.audit("override-reason", given.reason.to_string());
                "hold overridden: ".into()
            }
            Action::OnlyWarn => "would be held, but this namespace only warns: ".into(),
            Action::WarnInstead(why) => format!("would be held, but {why}: "),
            Action::Admit | Action::Warn => String::new(),
        };
        message::warnings(assessment, &lead)
            .iter()
            .fold(answer, |answer, warning| answer.warn(warning))
    }
}
