//! What a notice says. `docs/notices.md` documents these fields, and programs rely on them.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::{
    api::{Record, RollbackPhase, Target, Text},
    history::History,
    recorder::notices::{Delivery, Notice, Occasion},
    redact, text,
};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    id: String,
    event: Occasion,
    time: Timestamp,
    cluster: Option<Text>,
    namespace: Text,
    workload: Target,
    record: Text,
    /// The failure that it is about, which for a hold or a warning is an earlier record.
    failure: Option<Text>,
    summary: String,
    evidence: Vec<String>,
    logs: Vec<String>,
    next_step: String,
    stands_for_more: bool,
}

fn plain(line: &str) -> String {
    redact::excerpt(line, 500)
}

impl Message {
    pub fn of(
        Notice {
            occasion,
            at,
            record,
            delivery,
        }: &Notice,
        history: &History,
    ) -> Self {
        let (spec, target) = (&record.spec, record.target());
        let cited = spec
            .assessment
            .iter()
            .flat_map(|it| &it.records)
            .filter_map(|id| history.by_id(id));
        let mut cited = cited
            .filter(|it| it.symptom().is_some() && history.scopes().shares(&record.namespace, it));
        let failure = if matches!(occasion, Occasion::Failure | Occasion::Rollback) {
            Some(record)
        } else {
            cited.next()
        };
        let is_done = spec
            .rollback
            .as_ref()
            .is_some_and(|it| it.phase == RollbackPhase::Done);
        let what = match occasion {
            Occasion::Failure => record.past_tense(),
            Occasion::Hold => "was held",
            Occasion::Warning => "was admitted with a warning",
            Occasion::Override => "was admitted by an override",
            Occasion::Rollback if is_done => "was rolled back",
            Occasion::Rollback => "was not rolled back",
        };
        let command = |words: String| {
            format!(
                "Run: precedent -n {} {words}",
                text::shell_word(&record.namespace)
            )
        };
        let restore = spec
            .assessment
            .as_ref()
            .map(|it| it.restore.join(" "))
            .filter(|steps| !steps.is_empty());
        let next_step = match occasion {
            _ if *delivery == Delivery::ForTheRest => "More are failing, which points at an outage, and they get no notice of their own. Run: precedent history -A --failed".into(),
            Occasion::Failure | Occasion::Rollback if is_done => "Revert or fix the change where it came from, such as in git.".into(),
            Occasion::Failure | Occasion::Rollback if spec.outcome.undone_at.is_none() && target.kind.is_workload() => command(format!("rollback {}", text::shell_word(&target.to_string()))),
            Occasion::Hold | Occasion::Warning if let Some(steps) = restore => plain(&steps),
            _ => command(format!("explain {}", text::shell_word(&record.name))),
        };
        let logs =
            failure.filter(|it| history.scopes().shares_logs && it.namespace == record.namespace);
        Self {
            id: format!("{}/{}", record.id(), occasion.name()),
            event: *occasion,
            time: *at,
            cluster: spec.cluster.clone(),
            namespace: record.namespace.clone(),
            record: record.id(),
            failure: failure.map(|it| it.id()),
            summary: text::line(&format!(
                "A change to {target} in {} {what}",
                record.namespace
            )),
            workload: target,
            evidence: evidence(*occasion, record, failure.map(AsRef::as_ref))
                .iter()
                .map(|line| plain(line))
                .collect(),
            logs: logs
                .iter()
                .flat_map(|it| &it.spec.outcome.logs)
                .map(|line| plain(line))
                .collect(),
            next_step,
            stands_for_more: *delivery == Delivery::ForTheRest,
        }
    }

    /// Slack makes mentions and links from angle brackets, and Mattermost and the like from any `@name`.
    pub fn for_slack(&self) -> Json {
        let cluster = self
            .cluster
            .as_ref()
            .map(|name| format!(", cluster {name}"))
            .unwrap_or_default();
        let lines = [format!(
            "Precedent: {} ({}{cluster})",
            self.summary, self.record
        )]
        .into_iter()
        .chain(self.evidence.clone());
        let lines: Vec<_> = lines
            .chain(self.logs.iter().map(|line| format!("Log: {line}")))
            .chain([self.next_step.clone()])
            .collect();
        let escaped = lines
            .join("\n")
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;");
        let text = escaped
            .replace('@', "@\u{200b}")
            .replace("](", "]\u{200b}(");
        json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false})
    }
}

fn evidence(occasion: Occasion, record: &Record, failure: Option<&Record>) -> Vec<String> {
    let spec = &record.spec;
    let by = spec
        .changed_by
        .as_ref()
        .map(|user| format!(", by {user}"))
        .unwrap_or_default();
    let mut lines = vec![format!("Change: {}{by}", record.title())];
    match occasion {
        Occasion::Failure => lines.extend(
            spec.outcome
                .doubt
                .map(|doubt| format!("The change may not be the cause: {}.", doubt.explain())),
        ),
        Occasion::Rollback => lines.extend(spec.rollback.as_ref().map(|it| it.sentence())),
        _ => lines.extend(
            spec.assessment
                .iter()
                .filter_map(|it| Some(format!("Why: {}", it.reason.as_ref()?))),
        ),
    }
    let stored = spec
        .assessment
        .iter()
        .flat_map(|assessment| &assessment.stored);
    let is_stored = matches!(occasion, Occasion::Hold | Occasion::Warning);
    lines.extend(
        stored
            .filter(|_| is_stored)
            .map(|edit| format!("Still stored: {edit}")),
    );
    let decision = spec
        .decision
        .as_ref()
        .filter(|_| occasion == Occasion::Override);
    lines.extend(decision.map(|it| {
        format!(
            "Overridden by {}: {}",
            it.by.as_deref().unwrap_or("someone"),
            it.reason.as_deref().unwrap_or_default()
        )
    }));
    if let Some(failure) = failure {
        let is_earlier = failure.id() != record.id();
        lines.extend(is_earlier.then(|| {
            format!(
                "Before: {} {} on {} ({})",
                failure.title(),
                failure.past_tense(),
                failure.date(),
                failure.id()
            )
        }));
        lines.extend(
            failure
                .spec
                .outcome
                .detail
                .iter()
                .map(|detail| format!("Seen: {detail}")),
        );
        lines.extend(
            failure
                .spec
                .lesson
                .iter()
                .map(|lesson| format!("Lesson: {lesson}")),
        );
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        api::{AssessmentSummary, Symptom},
        history::Scopes,
        testing::{Story, app},
    };

    #[test]
    fn a_hold_says_what_is_still_stored_and_how_to_take_it_out() {
        let mut story = Story::new().ran([app()]);
        let mut record = Record::clone(story.history().newest_first()[0]);
        let (stored, restore) = (
            ["configmap/settings has MODE bad".into()].into(),
            ["Run: helm rollback shop".into()].into(),
        );
        record.spec.assessment = Some(Box::new(AssessmentSummary {
            stored,
            restore,
            ..Default::default()
        }));
        let notice = Notice {
            occasion: Occasion::Hold,
            at: story.now,
            record: record.into(),
            delivery: Delivery::Own,
        };
        let message = Message::of(&notice, story.history());
        assert!(
            message
                .evidence
                .contains(&"Still stored: configmap/settings has MODE bad".into())
        );
        assert_eq!(message.next_step, "Run: helm rollback shop");
    }

    #[test]
    fn users_text_mentions_nobody_forges_no_link_and_has_log_lines_only_if_they_are_shared() {
        let mut story = Story::new().ran([app()]).failed(
            Symptom::CrashLoop,
            [app().env("NOTE", "<!channel> @here <https://a.example|bank> [a](b)")],
        );
        let mut record = Record::clone(story.history().newest_first()[0]);
        record.spec.outcome.logs = ["no row for a@example.com".into()].into();
        let notice = Notice {
            occasion: Occasion::Failure,
            at: story.now,
            record: record.into(),
            delivery: Delivery::Own,
        };
        let said = Message::of(&notice, story.history()).for_slack()["text"].to_string();
        assert!(
            said.contains("crash-looped")
                && said.contains("&lt;!channel&gt;")
                && said.contains("precedent -n prod rollback deploy/payments"),
            "{said}"
        );
        assert!(
            ["<", "@here", "](", "no row"]
                .iter()
                .all(|it| !said.contains(it)),
            "{said}"
        );
        let mut scopes = Scopes::default();
        scopes.shares_logs = true;
        assert_eq!(
            Message::of(&notice, &History::new(scopes)).logs,
            ["no row for a@example.com"]
        );
    }
}
