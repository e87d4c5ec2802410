//! Which workloads Prometheus' signals could judge, and why not the others.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::{
    Doctor,
    finding::{Diagnosis, Finding, failed, ok, warning},
};
use crate::{
    api::{Elapsed, Target},
    history::World,
    integrations::prometheus::Coverage,
    objects::Inventory,
    text::counted,
};

/// Each is a query of every signal.
const MOST_WORKLOADS: usize = 50;

impl Doctor<'_> {
    pub(super) async fn signals(&self, world: &World) -> Vec<Finding> {
        if !self.installation.has_signals {
            return Vec::new();
        }
        match self.try_signals(&self.sample(&world.inventory)).await {
            Ok(diagnoses) => diagnoses
                .into_iter()
                .map(|diagnosis| diagnosis.of("signals"))
                .collect(),
            Err(error) => vec![Finding::unchecked("signals", &error)],
        }
    }

    fn sample(&self, inventory: &Inventory) -> Vec<Target> {
        let mut workloads = Vec::new();
        for namespace in inventory.namespaces() {
            if self.is_watched(namespace) {
                workloads.extend(
                    inventory
                        .workloads(namespace)
                        .map(|workload| workload.target()),
                );
            }
        }
        workloads.sort();
        workloads.truncate(MOST_WORKLOADS);
        workloads
    }

    /// Has the operator run each signal for each workload.
    async fn try_signals(&self, workloads: &[Target]) -> Result<Vec<Diagnosis>> {
        let replicas = self.replica_paths().await?;
        let replica = replicas.first().context("no replica is running")?;
        let mut tallies: BTreeMap<String, Tally> = BTreeMap::new();
        for target in workloads {
            let Target {
                namespace,
                kind,
                name,
            } = target;
            let path = format!("{replica}/signals/{namespace}/{}/{name}", kind.short());
            let answers: BTreeMap<String, Result<Coverage, String>> =
                serde_json::from_str(&self.fetch(path, 30).await?)?;
            for (signal, answer) in answers {
                match answer {
                    Ok(coverage) => {
                        let workload = format!("{namespace}/{}", target.reference().shortest());
                        tallies.entry(signal).or_default().add(workload, coverage);
                    }
                    Err(problem) => {
                        let remedy = "Check that the server is up, and that the chart's prometheus values and queries are right.";
                        return Ok(vec![failed(format!("{signal}: {problem}"), remedy)]);
                    }
                }
            }
        }
        Ok(diagnose(&tallies, workloads.len()))
    }
}

/// The workloads for which one signal has series.
#[derive(Default)]
struct Tally {
    covered: Vec<String>,
    sparse: Vec<String>,
    /// By the scrape interval and the soak that it needs.
    too_seldom: BTreeMap<(Elapsed, Elapsed), Vec<String>>,
    /// The last reason that a scrape interval could not be found.
    unfitted: Option<String>,
}

impl Tally {
    fn add(&mut self, workload: String, coverage: Coverage) {
        match coverage {
            Coverage::HasData(true) => self.covered.push(workload),
            Coverage::HasData(false) => {}
            Coverage::Sparse => self.sparse.push(workload),
            Coverage::IntervalUnknown(problem) => self.unfitted = Some(problem),
            Coverage::TooSeldom {
                interval,
                least_soak,
            } => {
                let alike = self.too_seldom.entry((interval, least_soak)).or_default();
                alike.push(workload);
            }
        }
    }

    fn is_empty(&self) -> bool {
        self.covered.is_empty()
            && self.sparse.is_empty()
            && self.too_seldom.is_empty()
            && self.unfitted.is_none()
    }

    fn diagnose(&self, signal: &str, tried: &str) -> Vec<Diagnosis> {
        let (count, covered) = (self.covered.len(), self.covered.join(", "));
        let detail = format!("{signal} covers {count} of {tried}: {covered}");
        let mut diagnoses = vec![ok(detail.trim_end_matches(": "))];
        if !self.sparse.is_empty() {
            diagnoses.push(ok(format!(
                "{signal} has series, but lately too few values to compare, for {}",
                self.sparse.join(", ")
            )));
        }
        for ((interval, least_soak), workloads) in &self.too_seldom {
            let detail = format!(
                "{signal} is scraped every {interval}, too seldom for the soak, for {}",
                workloads.join(", ")
            );
            let remedy = format!("Scrape more often, or set soak to {least_soak} or more.");
            diagnoses.push(warning(detail, remedy));
        }
        if let Some(problem) = &self.unfitted {
            let detail = format!(
                "{signal} may miss series, since their scrape interval could not be found: {problem}"
            );
            let remedy =
                "Let the server run subqueries, or scrape at least twenty times in a soak.";
            diagnoses.push(warning(detail, remedy));
        }
        diagnoses
    }
}

fn diagnose(tallies: &BTreeMap<String, Tally>, tried: usize) -> Vec<Diagnosis> {
    if tried == 0 {
        return vec![ok("there is no workload to try them on")];
    }
    let first = if tried == MOST_WORKLOADS {
        "the first "
    } else {
        ""
    };
    let tried = format!("{first}{}", counted(tried, "workload"));
    if tallies.values().all(Tally::is_empty) {
        let signals = tallies
            .keys()
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(", ");
        let remedy = "docs/metrics.md lists the series that are built in. For others, add a signal to prometheus.signals.";
        let detail = format!("{signals}: Prometheus answers, and has no series for any of {tried}");
        return vec![warning(detail, remedy)];
    }
    tallies
        .iter()
        .flat_map(|(signal, tally)| tally.diagnose(signal, &tried))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lines for one signal, from the operator's answer about each workload.
    fn said(answers: &[(&str, &str)]) -> Vec<String> {
        let mut tally = Tally::default();
        for (workload, answer) in answers {
            tally.add((*workload).into(), serde_json::from_str(answer).unwrap());
        }
        let line = |diagnosis: Diagnosis| {
            let finding = diagnosis.of("signals");
            let remedy = finding.remedy.unwrap_or_default();
            format!("{:?}: {}. {remedy}", finding.status, finding.detail)
        };
        let diagnoses = diagnose(&[("errors".into(), tally)].into(), answers.len());
        diagnoses.into_iter().map(line).collect()
    }

    #[test]
    fn a_slow_scrape_an_idle_workload_and_missing_series_are_told_apart() {
        let seldom = r#"{"TooSeldom": {"interval": "2m", "least_soak": "17m"}}"#;
        let answers = [
            ("a", "true"),
            ("b", "false"),
            ("c", r#""Sparse""#),
            ("d", seldom),
        ];
        assert_eq!(
            said(&answers),
            [
                "Ok: errors covers 1 of 4 workloads: a. ",
                "Ok: errors has series, but lately too few values to compare, for c. ",
                "Warning: errors is scraped every 2m, too seldom for the soak, for d. Scrape more often, or set soak to 17m or more.",
            ]
        );
        assert!(said(&[("b", "false")])[0].contains("has no series for any of 1 workload"));
        let refused = said(&[("e", r#"{"IntervalUnknown": "no subqueries"}"#)]);
        assert!(refused[1].contains("could not be found: no subqueries"));
        assert!(!said(&[("c", r#""Sparse""#)]).concat().contains("Warning"));
    }
}
