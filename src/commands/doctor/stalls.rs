//! The objects that the operator has set aside, and the writes that the API server refuses it.

use std::collections::BTreeSet;

use super::{
    Doctor, REPORT_IT,
    finding::{Finding, warning},
};
use crate::cluster::stalls::StallReport;

/// Of each of the two checks.
const MOST_LINES: usize = 10;

impl Doctor<'_> {
    /// Every replica reads objects and writes its own notes, so each is asked. The other checks tell of one that does
    /// not answer.
    pub(super) async fn stalls(&self) -> Vec<Finding> {
        let mut reports = BTreeSet::new();
        for path in self.replica_paths().await.unwrap_or_default() {
            if let Ok(answer) = self.fetch(format!("{path}/stalls"), 5).await {
                reports
                    .extend(serde_json::from_str::<Vec<StallReport>>(&answer).unwrap_or_default());
            }
        }
        findings(reports, &self.logs())
    }
}

fn findings(reports: BTreeSet<StallReport>, logs: &str) -> Vec<Finding> {
    let (set_aside, refused): (Vec<_>, Vec<_>) =
        reports.into_iter().partition(|report| report.is_set_aside);
    let report_it = &*format!("{REPORT_IT} It tries again when the object changes.");
    let allow_it =
        "Let Precedent's service account make this write. It is tried again every minute.";
    let mut findings = Vec::new();
    for (check, reports, remedy) in [
        ("set-aside", set_aside, report_it),
        ("writes", refused, allow_it),
    ] {
        for StallReport {
            object,
            could_not,
            reason,
            ..
        } in reports.iter().take(MOST_LINES)
        {
            let detail = format!("{object}: could not {could_not}: {reason}");
            findings.push(warning(detail, remedy).of(check));
        }
        if reports.len() > MOST_LINES {
            let rest = format!("at least {} more", reports.len() - MOST_LINES);
            findings.push(warning(rest, format!("See them all: {logs}")).of(check));
        }
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_refusals_are_cut_short_and_hide_no_object_that_is_set_aside() {
        let report = |number: usize| StallReport {
            object: format!("ConfigMap prod/map-{number:02}"),
            could_not: "read it".into(),
            reason: "why".into(),
            is_set_aside: number == 12,
        };
        let findings = findings((0..=12).map(report).collect(), "kubectl logs");
        let lines: Vec<_> = findings
            .iter()
            .map(|finding| format!("{} {}", finding.check, finding.detail))
            .collect();
        assert_eq!(
            lines[0],
            "set-aside ConfigMap prod/map-12: could not read it: why"
        );
        assert_eq!(
            lines[10..],
            [
                "writes ConfigMap prod/map-09: could not read it: why",
                "writes at least 2 more"
            ]
        );
    }
}
