//! Why it died. The lines are fetched after the failure is written, so that they never delay it.

use std::sync::Arc;

use super::Recording;
use crate::{
    api::{Symptom, Text},
    change::{State, Transition},
    outcome::Health,
};

/// Whose last words a failure's record lacks.
#[derive(Clone, Debug)]
pub struct LogSource {
    pub record: Text,
    pub symptom: Symptom,
    pub pod: Text,
    pub container: Text,
    /// Those that the pod may have been started in. Their secrets must be taken out of the lines.
    pub states: Vec<Arc<State>>,
}

impl Recording<'_> {
    /// Each is asked for once. `health` is what the record was concluded from.
    pub(super) fn ask_for_logs(&mut self, record: &Text, health: &Health, transition: &Transition) {
        let (Some(record), Health::Troubled(trouble)) = (self.draft.get(record), health) else {
            return;
        };
        let Some((pod, container)) = trouble.pod.clone().zip(trouble.container.clone()) else {
            return;
        };
        let asked = (record.name.clone(), trouble.symptom);
        let is_lacking =
            record.symptom() == Some(trouble.symptom) && record.spec.outcome.logs.is_empty();
        if is_lacking
            && trouble.symptom.is_from_containers()
            && self.step.memory.logs_asked.replace(asked.clone()) != Some(asked)
        {
            let states = transition
                .before
                .iter()
                .chain([&transition.after])
                .cloned()
                .collect();
            self.step.logs = Some(LogSource {
                record: record.name.clone(),
                symptom: trouble.symptom,
                pod,
                container,
                states,
            });
        }
    }

    pub(super) fn keep_logs(&mut self, source: &LogSource, lines: &[Text]) {
        if self
            .draft
            .get(&source.record)
            .is_some_and(|it| it.symptom() == Some(source.symptom))
        {
            self.draft
                .update(&source.record, |spec| spec.outcome.logs = lines.into());
        }
    }
}
