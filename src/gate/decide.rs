//! The verdict first, then the action, and then the answer.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{
    Gate, PROBE,
    action::Action,
    answer::Answer,
    lookup::Fresh,
    message::{
        OverrideForm, {self},
    },
    notes::Admission,
    review::{Objects, Review},
};
use crate::{
    api::Target,
    change::{Bundle, Intent},
    history::Mode,
    judge::{Assessment, Override, assess},
    neighbours::Neighbours,
    objects::{Meta, NeighbourKey, Tool},
};

pub enum Decided {
    Answer(Answer),
    /// A warning or a hold would rest on these, which the watches may not show as they are now.
    LookUp(Vec<NeighbourKey>),
}

impl Gate {
    pub(super) fn decide(&self, review: &Review, fresh: &Fresh, now: Timestamp) -> Decided {
        let admit = || Answer::admit(review.uid.clone());
        let world = self.cache.world();
        let mut bundle = Bundle::new(&world.inventory);
        if review.is_dry_run {
            bundle.intent = Intent::DryRun;
        }
        let Some(object) = add_edit(&mut bundle, &review.objects) else {
            return Decided::Answer(admit());
        };
        fresh.add_to(&mut bundle);
        if review.is_dry_run && bundle.config_maps.keys().any(|target| target.name == PROBE) {
            let version = env!("CARGO_PKG_VERSION");
            return Decided::Answer(admit().deny(&format!("{PROBE}: reached version {version}")));
        }
        let mode = self.installation.mode(&world, &review.namespace);
        if mode == Mode::Off {
            return Decided::Answer(admit());
        }

        let mut assessments = assess(&bundle, &world.history, now).into_iter();
        let Some(assessment) = assessments.find(|assessment| assessment.object == object) else {
            return Decided::Answer(admit());
        };
        if assessment.verdict.is_risky() {
            let objects = fresh.still_to_look_up(rested_on(&assessment));
            if !objects.is_empty() {
                return Decided::LookUp(objects);
            }
        }

        let admission = Admission {
            review,
            world: &world,
            bundle: &bundle,
            action: self.action(review, &bundle, &assessment, mode),
            assessment,
            now,
        };
        self.report(&admission);
        if !review.is_dry_run {
            admission.leave_notes(&self.notes, &self.cache);
        }
        Decided::Answer(self.answer(&admission))
    }

    /// Counts the review, and logs it unless it was admitted in silence.
    fn report(&self, admission: &Admission<'_>) {
        let Admission {
            review,
            assessment,
            action,
            ..
        } = admission;
        let Assessment {
            object, verdict, ..
        } = assessment;
        self.metrics.count_review(*verdict, action.name());
        if matches!(action, Action::Override(_)) && !review.is_dry_run {
            self.metrics.overrides.inc();
        }
        if *action != Action::Admit {
            tracing::info!(
                namespace = %object.namespace,
                %object,
                %verdict,
                action = action.name(),
                user = %review.user,
                dry_run = review.is_dry_run,
                records = cited_records(assessment),
                "judged"
            );
        }
    }

    fn answer(&self, admission: &Admission<'_>) -> Answer {
        let mut answer = audited_answer(admission);
        if has_unfilled_override(admission) {
            answer = answer.warn(&format!("precedent: {}", message::OF_PLACEHOLDER));
        }
        let lead = match &admission.action {
            Action::Admit => return answer,
            Action::Deny => return answer.deny(&self.denial(admission)),
            Action::Warn => String::new(),
            Action::OnlyWarn => "would be held, but this namespace only warns: ".into(),
            Action::WarnInstead(exemption) => format!("would be held, but {exemption}: "),
            Action::Override(_) => "hold overridden: ".into(),
        };
        for warning in message::warnings(&admission.assessment, &lead) {
            answer = answer.warn(&warning);
        }
        answer
    }

    fn denial(&self, admission: &Admission<'_>) -> String {
        let Admission {
            review,
            assessment,
            bundle,
            world,
            ..
        } = admission;
        let (live, _) = bundle.meta(&assessment.object);
        // `kubectl annotate` needs an object that exists, and a tool would take the annotation off again.
        let form = if review.tool().is_none() && live.is_some() {
            OverrideForm::Command
        } else {
            OverrideForm::Manifest
        };
        let dependents = assessment.dependents(Neighbours::of(world));
        let mut denial = message::denial(
            assessment,
            &dependents,
            form,
            self.installation.help.as_deref(),
        );
        if review.is_dry_run && review.tool() == Some(Tool::Flux) {
            denial.push_str(message::OF_FLUX_DRY_RUN);
        }
        denial
    }
}

/// Adds the review's edit to the bundle and returns its object, unless that is not the gate's to judge.
fn add_edit(bundle: &mut Bundle<'_>, objects: &Objects) -> Option<Target> {
    match objects {
        Objects::Workload(edit) => {
            let workload = edit.either()?;
            let target = workload.target();
            // While the chart's `kinds` is being changed, a replica may be sent a kind that it does not watch.
            if !bundle.inventory.judges(workload) {
                return None;
            }
            bundle.workloads.insert(target, edit.clone());
        }
        Objects::ConfigMap(edit) => {
            let config_map = edit.either()?;
            let target = config_map.target();
            if config_map.is_copy() && bundle.consumers(&target).next().is_none() {
                return None;
            }
            bundle.config_maps.insert(target, edit.clone());
        }
        Objects::Service(edit, listed) => {
            let target = edit.either()?.target();
            bundle
                .others
                .extend(listed.clone().map(|listed| (target.clone(), listed)));
            bundle.services.insert(target, edit.clone());
        }
        Objects::Listed(edit) => {
            bundle
                .others
                .insert(edit.either()?.target.clone(), edit.clone());
        }
        Objects::Other => return None,
    }
    bundle.targets().next().cloned()
}

fn rested_on(assessment: &Assessment) -> BTreeSet<NeighbourKey> {
    let findings = assessment.findings();
    findings
        .iter()
        .flat_map(|finding| finding.rests_on.clone())
        .collect()
}

fn cited_records(assessment: &Assessment) -> String {
    assessment.cited_ids().join(",")
}

/// An answer that admits, with what the API server's audit log should keep.
fn audited_answer(admission: &Admission<'_>) -> Answer {
    let Admission {
        review,
        assessment,
        action,
        ..
    } = admission;
    let mut answer = Answer::admit(review.uid.clone())
        .audit("verdict", assessment.verdict.name().into())
        .audit("score", assessment.score.to_string());
    if *action != Action::Admit {
        answer = answer
            .audit("action", action.name().into())
            .audit("records", cited_records(assessment));
    }
    if let Action::Override(given) = action {
        answer = answer.audit("override-reason", given.reason.to_string());
    }
    answer
}

/// Whether to say that an override still has the placeholder: when it is written, and with each denial.
fn has_unfilled_override(admission: &Admission<'_>) -> bool {
    fn unfilled(meta: Option<&Meta>) -> Option<&str> {
        let annotation = meta?.annotations.r#override.as_deref()?;
        Override::has_placeholder(annotation).then_some(annotation)
    }
    let (live, proposed) = admission.bundle.meta(&admission.assessment.object);
    let (live, proposed) = (unfilled(live), unfilled(proposed));
    if admission.action == Action::Deny {
        live.is_some() || proposed.is_some()
    } else {
        proposed.is_some() && proposed != live
    }
}
