//! A failed container's last words. They are fetched after the failure is written, so that they never delay it.

use std::sync::Arc;

use super::Recording;
use crate::{
    api::{Change, Doubt, Record, Symptom, Text},
    blame::{blamed, note_spoken_of},
    change::{State, Transition},
    outcome::{Health, was_turned_away},
};

/// The container whose log a failure's record lacks.
#[derive(Clone, Debug)]
pub struct LogSource {
    pub record: Text,
    pub symptom: Symptom,
    pub pod: Text,
    pub container: Text,
    /// The states that the pod may have been started in. Their secrets must be taken out of the lines.
    pub states: Vec<Arc<State>>,
}

impl LogSource {
    /// What the program may have read, as changes with no values.
    fn settings(&self) -> Vec<Change> {
        let all = self
            .states
            .iter()
            .flat_map(|state| state.program_settings());
        all.map(|(setting, _)| Change {
            setting: setting.clone(),
            ..Change::default()
        })
        .collect()
    }
}

impl Recording<'_> {
    /// Asks for the log of the troubled container, once for each record and symptom.
    pub(super) fn ask_for_logs(&mut self, name: &Text, transition: &Transition) {
        let (Some(record), Health::Troubled(trouble)) =
            (self.draft.get(name), &self.memory.pods.health)
        else {
            return;
        };
        let (Some(pod), Some(container)) = (&trouble.pod, &trouble.container) else {
            return;
        };
        let lacks_logs = trouble.symptom.is_from_containers()
            && record.symptom() == Some(trouble.symptom)
            && record.spec.outcome.logs.is_empty();
        let request = Some((name.clone(), trouble.symptom));
        if !self.recorder.reads_logs || !lacks_logs || self.memory.logs_asked == request {
            return;
        }
        self.memory.logs_asked = request;
        self.output.logs = Some(LogSource {
            record: name.clone(),
            symptom: trouble.symptom,
            pod: pod.clone(),
            container: container.clone(),
            states: transition.states(),
        });
    }

    /// Writes the lines on their record, unless its symptom has changed since they were asked for.
    pub(super) fn keep_logs(&mut self, source: &LogSource, lines: &[Text]) {
        let Some(record) = self
            .draft
            .get(&source.record)
            .filter(|record| record.symptom() == Some(source.symptom))
        else {
            return;
        };
        let doubt = doubt_from(record, lines);
        let mut record = Record::clone(record);
        let outcome = &mut record.spec.outcome;
        (outcome.logs, outcome.doubt) = (lines.into(), outcome.doubt.or(doubt));
        note_spoken_of(&mut record, &source.settings());
        self.draft
            .update(&source.record, |spec| *spec = record.spec);
    }
}

/// A setting can have the wrong address or login in it. New code with the old ones seldom has.
pub(super) fn doubt_from(failure: &Record, lines: &[Text]) -> Option<Doubt> {
    let blamed = blamed(failure);
    let is_only_images =
        !blamed.is_empty() && blamed.iter().all(|change| change.setting.is_image());
    (is_only_images && was_turned_away(lines)).then_some(Doubt::DependencyRefused)
}
