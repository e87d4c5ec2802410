//! Finds records by any text that they show.

use super::ask::story;
use crate::{api::Record, history::in_words};

/// Words that a record must all show, in any letter case. Each may be part of a longer one.
#[derive(Clone, Debug, Default)]
pub struct Search(Vec<String>);

/// All that a record shows, in small letters. Keep it to search the same records again.
#[derive(Debug)]
pub struct Shown(String);

impl Search {
    pub fn new(text: &str) -> Self {
        let words = text.split_whitespace();
        let bare = words.map(|word| word.trim_matches(['"', '\'', '`', '“', '”', ',']));
        Self(bare.map(str::to_lowercase).collect())
    }

    pub fn finds(&self, shown: &Shown) -> bool {
        self.0.iter().all(|word| shown.0.contains(word))
    }
}

impl Shown {
    pub fn of(record: &Record) -> Self {
        let parts = [
            identity(record),
            change(record),
            outcome(record),
            judgement(record),
        ];
        Self(parts.concat().join("\n").to_lowercase())
    }
}

fn strings<T: ToString>(texts: impl IntoIterator<Item = T>) -> impl Iterator<Item = String> {
    texts.into_iter().map(|text| text.to_string())
}

/// Each way in which the record and its object are printed.
fn identity(record: &Record) -> Vec<String> {
    let (spec, namespace) = (&record.spec, &record.namespace);
    let mut lines = vec![
        record.id().into(),
        format!("{namespace}/{}", spec.target_ref.name),
        format!("{namespace}/{}", record.target()),
        format!("{}/{}", spec.target_ref.kind.name(), spec.target_ref.name),
        spec.changed_at.strftime("%Y-%m-%d %H:%M").to_string(),
        format!("{:?}", spec.source),
    ];
    lines.extend(strings(
        [&spec.changed_by, &spec.service, &spec.cluster]
            .into_iter()
            .flatten(),
    ));
    lines
}

fn change(record: &Record) -> Vec<String> {
    let spec = &record.spec;
    // A long value is shown by the part that differs, which may lie beyond the part that is kept.
    let mut lines = in_words(&spec.changes, spec.images.len());
    for change in &spec.changes {
        lines.push(change.to_string());
        lines.extend(strings(&change.container));
        lines.extend(
            change
                .config_map
                .iter()
                .map(|name| format!("configmap/{name}")),
        );
    }
    lines.extend(strings(&spec.images));
    lines
}

fn outcome(record: &Record) -> Vec<String> {
    let (spec, namespace) = (&record.spec, &record.namespace);
    let mut lines = vec![story(record), spec.outcome.to_string()];
    let notes = [&spec.root_cause_class, &spec.document, &spec.dismissed_by];
    lines.extend(strings(&spec.summary));
    lines.extend(strings(notes.into_iter().flatten()));
    lines.extend(spec.severity.map(|severity| format!("{severity:?}")));
    lines.extend(strings(spec.outcome.doubt.map(crate::api::Doubt::explain)));
    if let Some(cleared) = &spec.cleared {
        lines.push(format!(
            "cleared {}",
            cleared.reason.as_deref().unwrap_or_default()
        ));
    }
    for concern in &spec.concerns {
        lines.push(format!(
            "concern: {} {}",
            concern.sentence(namespace),
            concern.record
        ));
        lines.extend(strings(&concern.logs));
    }
    lines.extend(
        record
            .possible_causes()
            .map(|cause| format!("{} {}", cause.target, cause.record)),
    );
    lines.extend(
        spec.circumstances
            .iter()
            .map(|circumstance| circumstance.sentence(namespace)),
    );
    lines.extend(
        spec.rollback
            .iter()
            .map(|rollback| format!("rollback: {}", rollback.sentence())),
    );
    lines.extend(strings(&spec.usage));
    lines
}

fn judgement(record: &Record) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(assessment) = &record.spec.assessment {
        lines.push(assessment.verdict.to_string());
        lines.extend(strings(&assessment.reason));
    }
    if let Some(decision) = &record.spec.decision {
        lines.push(format!("{:?}", decision.action));
        lines.extend(strings(
            [&decision.by, &decision.reason].into_iter().flatten(),
        ));
    }
    lines
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::Story;

    #[test]
    fn a_record_is_found_by_all_that_it_shows_and_by_nothing_else() {
        let concern = json!({
            "dependent": {"namespace": "prod", "kind": "Deployment", "name": "basket"}, "record": "basket-1",
            "symptom": "NotReady", "since": "2026-01-05T03:00:00Z", "phase": "Open", "logs": ["upstream refused"],
        });
        let fields = json!({
            "changes": [
                {"setting": "env.FIRST", "from": "1", "to": "2"},
                {"setting": "env.REGION", "from": "eu-west", "to": "Zürich", "configMap": "places"},
            ],
            "images": ["registry.example/pay:2.6.0"],
            "changedBy": "Ann.Lee@example.com",
            "outcome": {"result": "Failed", "symptom": "OutOfMemory", "detail": "Billing stopped.", "logs": ["heap exhausted"]},
            "rootCause": "A leak.", "lesson": "Profile it.", "severity": "Critical",
            "fixes": [{"action": "Double the limit", "effect": "Worked"}],
            "concerns": [concern],
            "cleared": {"at": "2026-01-06T00:00:00Z", "reason": "Patched upstream"},
            "decision": {"action": "Overridden", "reason": "Deadline"},
        });
        let mut story = Story::new().told("prod", &fields);
        let shown = Shown::of(story.history().by_id("prod/told").unwrap());
        let finds = |text: &str| Search::new(text).finds(&shown);
        let wanted = "prod/payments|prod/told|deploy/payments|Deployment|pay:2.6.0|eu-west|ZÜRICH|configmap/places| Billing  |\
            ann.lee|Failed/OutOfMemory|out of memory|\"heap exhausted\"|leak profile|critical|double|basket|refused|patched|\
            overridden deadline|2026-01-05|";
        for text in wanted.split('|') {
            assert!(finds(text), "{text}");
        }
        for text in [
            "staging/payments",
            "2.6.1",
            "billing succeeded",
            "lesson.profile",
        ] {
            assert!(!finds(text), "{text}");
        }
    }
}
