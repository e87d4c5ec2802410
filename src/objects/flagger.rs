//! Flagger's `Canary`, and the Events in which it says why a check failed.
//!
//! Its status is the same after a failed analysis, a metric with no values, a missed deadline and a person's abort.
//! Only the Events tell those apart.

use jiff::Timestamp;
use serde::Deserialize;

use super::{
    Abort, AbortCause, CommonStatus, Trial, WorkloadKind, status::StatusCondition, trial::quoting,
    workload::Resource,
};
use crate::{
    api::{Target, Text},
    json::or_default,
};

pub const RESOURCE: Resource = Resource {
    group: "flagger.app",
    version: "v1beta1",
    kind: "Canary",
    plural: "canaries",
};
pub const EVENTS: &str = "involvedObject.kind=Canary,type=Warning";

/// Flagger's words for a check that could not measure, and for a rollback that no check called for.
const NO_EVIDENCE: [&str; 15] = [
    "no values found",
    "query failed",
    "Metric template",
    "Error building",
    "Error fetching",
    // Go begins any error of a request that got no answer in this way.
    "Post \"",
    "dial tcp",
    // A mesh answered in the webhook's place.
    "RBAC: access denied",
    "upstream connect error",
    "no healthy upstream",
    "context deadline exceeded",
    "Client.Timeout",
    "manual webhook invoked",
    "progress deadline",
    "progressDeadlineSeconds",
];

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct CanaryManifest {
    #[serde(deserialize_with = "or_default")]
    spec: Spec,
    #[serde(deserialize_with = "or_default")]
    status: Status,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    target_ref: Reference,
    #[serde(deserialize_with = "or_default")]
    analysis: Analysis,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Reference {
    kind: Text,
    name: Text,
}

/// The schema has every count as a number that may have a fraction.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Analysis {
    threshold: f64,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Text,
    failed_checks: f64,
    last_transition_time: Option<Timestamp>,
    #[serde(deserialize_with = "or_default")]
    conditions: Vec<StatusCondition>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Canary {
    /// The workload that people edit.
    pub target: Target,
    /// When its latest run was rolled back, if it was.
    failed_at: Option<Timestamp>,
    /// As many checks failed in its latest run as it allows.
    has_used_up_checks: bool,
    pub last_remark: Option<Remark>,
}

/// An Event that says why a check failed, or why the canary is rolled back.
#[derive(Clone, Debug, PartialEq)]
pub struct Remark {
    pub at: Timestamp,
    cause: AbortCause,
    detail: Text,
}

impl Canary {
    /// There is none if its target is no workload. `earlier` is the version that this one replaces.
    pub fn read(
        namespace: &Text,
        CanaryManifest { spec, status }: CanaryManifest,
        earlier: Option<&Self>,
    ) -> Option<Self> {
        let kind = WorkloadKind::named(&spec.target_ref.kind)?.kind;
        // While a canary is failed, Flagger moves the status' own time at every interval.
        let condition = CommonStatus::find(&status.conditions, "Promoted", "False");
        let since = condition.and_then(|condition| condition.last_transition_time);
        let since = since.or(status.last_transition_time).unwrap_or_default();
        let failed_at = (status.phase == "Failed").then_some(since);
        // Flagger sets the count back to zero as it rolls back.
        let had_used_up_checks =
            failed_at.is_some() && earlier.is_some_and(|earlier| earlier.has_used_up_checks);
        Some(Self {
            target: Target::new(kind, namespace.clone(), spec.target_ref.name),
            failed_at,
            has_used_up_checks: had_used_up_checks
                || status.failed_checks >= spec.analysis.threshold.max(1.0),
            last_remark: None,
        })
    }

    /// How a change that was made at this time stands, as long as it is not promoted.
    pub fn trial_of_change(&self, changed_at: Timestamp) -> Trial {
        let Some(at) = self.failed_at.filter(|at| *at > changed_at) else {
            return Trial::Running;
        };
        let (cause, detail) = match &self.last_remark {
            Some(remark) if remark.at.as_second() >= changed_at.as_second() => {
                (remark.cause, remark.detail.clone())
            }
            _ if self.has_used_up_checks => (
                AbortCause::FailedAnalysis,
                "Flagger rolled it back, because too many checks of its analysis failed.".into(),
            ),
            _ => (
                AbortCause::Other,
                "Flagger rolled it back, and no Event says why.".into(),
            ),
        };
        Trial::Aborted(Abort {
            at: Some(at),
            cause,
            detail,
        })
    }
}

impl Remark {
    /// There is none for an Event about anything else, such as a wait for approval.
    pub fn read(message: &str, at: Timestamp) -> Option<Self> {
        let message = message.trim_start_matches("(combined from similar events): ");
        let check = message
            .strip_prefix("Halt ")
            .and_then(|halt| halt.split_once("advancement "))
            .map(|(_, check)| without_answer(check));
        if NO_EVIDENCE.iter().any(|words| message.contains(words)) {
            let lead = "Flagger rolled it back with no failed measurement";
            return Some(Self {
                at,
                cause: AbortCause::Other,
                detail: quoting(lead, check.unwrap_or(message)),
            });
        }
        let check = check.filter(|check| is_failed_check(check))?;
        Some(Self {
            at,
            cause: AbortCause::FailedAnalysis,
            detail: quoting("Flagger rolled it back, because its analysis failed", check),
        })
    }

    /// Events are dated to the second. Within one, a doubt outweighs a failure.
    pub fn replaces(&self, known: &Self) -> bool {
        self.at > known.at || (self.at == known.at && self.cause == AbortCause::Other)
    }
}

fn is_webhooks(check: &str) -> bool {
    check.starts_with("external check ") || check.starts_with("pre-rollout check ")
}

/// A webhook's answer may have a test's command and output, which every namespace of the tenant would get to see.
fn without_answer(check: &str) -> &str {
    let name = check.split_inclusive(" failed").next();
    name.filter(|_| is_webhooks(check)).unwrap_or(check)
}

/// A metric beyond its threshold, or a test that a webhook ran.
fn is_failed_check(check: &str) -> bool {
    is_webhooks(check) || check.contains(" < ") || check.contains(" > ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_webhook_is_named_and_its_answer_is_not_kept() {
        let message = "Halt shop.prod advancement pre-rollout check smoke failed command curl -H 'Cookie: a=b' failed";
        let remark = Remark::read(message, Timestamp::UNIX_EPOCH).unwrap();
        assert!(remark.detail.ends_with(": pre-rollout check smoke failed."));
    }

    #[test]
    fn only_a_check_that_measured_is_evidence() {
        let (failed, other) = (Some(AbortCause::FailedAnalysis), Some(AbortCause::Other));
        for (cause, message) in [
            (
                failed,
                "Halt shop.prod advancement success rate 71.20% < 99%",
            ),
            (
                failed,
                "Halt shop.prod advancement request duration 1.2s > 500ms",
            ),
            (
                failed,
                "(combined from similar events): Halt shop.prod advancement not-found 9.00 > 5",
            ),
            (
                failed,
                "Halt shop.prod advancement pre-rollout check smoke failed command exited 1",
            ),
            (
                other,
                "Halt shop.prod advancement external check load failed dial tcp: no such host",
            ),
            (
                other,
                "Halt advancement no values found for custom metric: not-found: no values found",
            ),
            (
                other,
                "Prometheus query failed: running query failed: rate(a[1m]) > 0",
            ),
            (
                other,
                "Halt shop.prod advancement external check load failed POST u giving up after 1 attempt(s): Post \"u\": EOF",
            ),
            (
                other,
                "Halt shop.prod advancement external check load failed RBAC: access denied",
            ),
            (other, "Metric template not-found.prod error: not found"),
            (other, "Rolling back shop.prod manual webhook invoked"),
            (
                other,
                "canary deployment shop.prod not ready: deployment \"shop\" exceeded its progress deadline",
            ),
            (
                None,
                "Halt shop.prod advancement waiting for promotion approval gate",
            ),
            (
                None,
                "Rolling back shop.prod failed checks threshold reached 5",
            ),
            (None, "Canary failed! Scaling down shop.prod"),
        ] {
            let remark = Remark::read(message, Timestamp::UNIX_EPOCH);
            assert_eq!(remark.map(|remark| remark.cause), cause, "{message}");
        }
    }
}
