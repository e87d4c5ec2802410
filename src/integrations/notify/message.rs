//! What a notice says. `docs/integrations.md` documents these fields, and programs rely on them.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::{
    api::{Record, RollbackPhase, Target, Text, Trigger},
    history::{History, citable},
    objects::workload::has_own_undo,
    recorder::notices::{Delivery, Notice, Occasion},
    redact, text,
};

const OF_AN_OUTAGE: &str = "More are failing, which points at an outage, and they get no notice of their own. \
    Run: precedent history -A --failed";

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
    pub fn of(notice: &Notice, history: &History) -> Self {
        let Notice {
            occasion, record, ..
        } = notice;
        let target = record.target();
        let failure = failure_behind(notice, history);
        let (place, happened) = (&record.namespace, what_happened(notice));
        let summary = match record.trigger() {
            Some(Trigger::Restarted) => {
                format!("With no change of its own, {target} in {place} {happened}")
            }
            _ => format!("A change to {target} in {place} {happened}"),
        };
        let mut evidence = evidence_of_change(notice);
        let mut logs = Vec::new();
        if let Some(failure) = failure {
            evidence.extend(evidence_of_failure(&citable(failure), record));
        }
        let source = failure.unwrap_or(record);
        if history.scopes().shares_logs && source.namespace == record.namespace {
            logs.extend(source.spec.last_words().iter().map(|line| plain(line)));
        }
        Self {
            id: format!("{}/{}", record.id(), occasion.name()),
            event: *occasion,
            time: notice.at,
            cluster: record.spec.cluster.clone().map(Into::into),
            namespace: record.namespace.clone(),
            workload: target,
            record: record.id(),
            failure: failure.map(|failure| failure.id()),
            summary: text::line(&summary),
            evidence: evidence.iter().map(|line| plain(line)).collect(),
            logs,
            next_step: next_step(notice),
            stands_for_more: notice.delivery == Delivery::ForTheRest,
        }
    }

    pub fn for_slack(&self) -> Json {
        let place = match &self.cluster {
            Some(cluster) => format!("{}, cluster {cluster}", self.record),
            None => self.record.to_string(),
        };
        let mut lines = vec![format!("Precedent: {} ({place})", self.summary)];
        lines.extend_from_slice(&self.evidence);
        lines.extend(self.logs.iter().map(|line| format!("Log: {line}")));
        lines.push(self.next_step.clone());
        let text = without_mentions_or_links(&lines.join("\n"));
        json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false})
    }
}

/// Slack makes mentions and links from angle brackets, and Mattermost and the like from any `@name`.
fn without_mentions_or_links(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('@', "@\u{200b}")
        .replace("](", "]\u{200b}(")
}

/// The notice's own record if that failed, or else the first failure that it cites and its namespace may see.
fn failure_behind<'a>(notice: &'a Notice, history: &'a History) -> Option<&'a Arc<Record>> {
    let record = &notice.record;
    match notice.occasion {
        Occasion::Failure | Occasion::Rollback => return Some(record),
        Occasion::Concern => return None,
        Occasion::Warning | Occasion::Hold | Occasion::Override => {}
    }
    for id in &record.spec.assessment.as_ref()?.records {
        if let Some(cited) = history.by_id(id)
            && cited.symptom().is_some()
            && history.scopes().shares(&record.namespace, cited)
        {
            return Some(cited);
        }
    }
    None
}

fn is_rolled_back(record: &Record) -> bool {
    let rollback = record.spec.rollback.as_ref();
    rollback.is_some_and(|rollback| rollback.phase == RollbackPhase::Done)
}

fn what_happened(notice: &Notice) -> &'static str {
    match notice.occasion {
        Occasion::Failure => notice.record.past_tense(),
        Occasion::Concern => "raised a concern",
        Occasion::Hold => "was held",
        Occasion::Warning => "was admitted with a warning",
        Occasion::Override => "was admitted by an override",
        Occasion::Rollback if is_rolled_back(&notice.record) => "was rolled back",
        Occasion::Rollback => "was not rolled back",
    }
}

fn next_step(notice: &Notice) -> String {
    if notice.delivery == Delivery::ForTheRest {
        return OF_AN_OUTAGE.into();
    }
    let record = &notice.record;
    let target = record.target();
    let can_roll_back = record.spec.outcome.undone_at.is_none() && target.kind.is_workload();
    let restore = match &record.spec.assessment {
        Some(assessment) => assessment.restore.join(" "),
        None => String::new(),
    };
    let command = |verb: &str, argument: &str| {
        let namespace = text::shell_word(&record.namespace);
        format!(
            "Run: precedent -n {namespace} {verb} {}",
            text::shell_word(argument)
        )
    };
    match notice.occasion {
        Occasion::Concern if let Some(concern) = record.spec.concerns.first() => {
            let dependent = &concern.dependent;
            let [namespace, name] =
                [dependent.namespace.as_str(), &dependent.to_string()].map(text::shell_word);
            format!("Run: precedent -n {namespace} incident {name}")
        }
        Occasion::Failure if record.spec.harm.is_some() => command("incident", &target.to_string()),
        Occasion::Failure | Occasion::Rollback if is_rolled_back(record) => {
            "Revert or fix the change where it came from, such as in git.".into()
        }
        Occasion::Failure | Occasion::Rollback if can_roll_back && !has_own_undo(target.kind) => {
            command("rollback", &target.to_string())
        }
        Occasion::Hold | Occasion::Warning if !restore.is_empty() => plain(&restore),
        _ => command("explain", &record.name),
    }
}

fn evidence_of_change(notice: &Notice) -> Vec<String> {
    let spec = &notice.record.spec;
    let title = citable(&notice.record).title();
    let mut lines = vec![match &spec.changed_by {
        Some(user) => format!("Change: {title}, by {user}"),
        None => format!("Change: {title}"),
    }];
    let assessment = spec.assessment.as_ref();
    let reason = assessment.and_then(|assessment| assessment.reason.as_ref());
    let why = reason.map(|reason| format!("Why: {reason}"));
    match notice.occasion {
        Occasion::Failure => {
            if let Some(cause) = notice.record.possible_causes().next() {
                let changed = cause.target.as_seen_from(&notice.record.namespace);
                lines.push(format!(
                    "It began after a change to {changed} ({}).",
                    cause.record
                ));
            }
            if let Some(doubt) = spec.outcome.doubt {
                lines.push(format!(
                    "The change may not be the cause: {}.",
                    doubt.explain()
                ));
            }
        }
        Occasion::Concern => {
            for concern in &spec.concerns {
                lines.push(format!(
                    "Seen: {}.",
                    concern.sentence(&notice.record.namespace)
                ));
            }
        }
        Occasion::Rollback => {
            if let Some(rollback) = &spec.rollback {
                lines.push(rollback.sentence());
            }
        }
        Occasion::Hold | Occasion::Warning => {
            lines.extend(why);
            for edit in assessment.iter().flat_map(|assessment| &assessment.stored) {
                lines.push(format!("Still stored: {edit}"));
            }
        }
        Occasion::Override => {
            lines.extend(why);
            if let Some(decision) = &spec.decision {
                let by = decision.by.as_deref().unwrap_or("someone");
                let reason = decision.reason.as_deref().unwrap_or_default();
                lines.push(format!("Overridden by {by}: {reason}"));
            }
        }
    }
    lines
}

fn evidence_of_failure(failure: &Record, change: &Record) -> Vec<String> {
    let mut lines = Vec::new();
    let id = failure.id();
    if id != change.id() {
        let (title, failed, date) = (failure.title(), failure.past_tense(), failure.date());
        lines.push(format!("Before: {title} {failed} on {date} ({id})"));
    }
    if let Some(detail) = &failure.spec.outcome.detail {
        lines.push(format!("Seen: {detail}"));
    }
    if let Some(lesson) = &failure.spec.lesson {
        lines.push(format!("Lesson: {lesson}"));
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
                .all(|unwanted| !said.contains(unwanted)),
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
