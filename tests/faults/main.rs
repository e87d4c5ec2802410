//! What is done to the operator itself. These run one at a time, and the slow ones only in `make test-long`.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

mod availability;
mod chart;
mod foresight;
mod limits;
mod prometheus;
mod refusals;
mod rollback;
#[path = "../support/mod.rs"]
mod support;
mod upgrade;

use support::{
    Background,
    cluster::{OPERATOR, Space},
};

/// A namespace, under the chart with these options.
fn space(name: &str, options: &str) -> Space {
    let space = Space::existing(name);
    space.install(options);
    Space::new(name)
}

fn leader(space: &Space) -> String {
    space
        .until(&format!(
            "{OPERATOR} get lease precedent -o jsonpath={{.spec.holderIdentity}} | grep ."
        ))
        .out
        .trim()
        .into()
}

/// With no chance to finish anything. An empty name is every replica.
fn kill(space: &Space, pod: &str) {
    let containers = format!(
        "{OPERATOR} get pods {pod} -o json | jq -r '.. | .containerStatuses? // empty | .[0].containerID'"
    );
    space.ok(&format!(
        "for id in $({containers}); do ctr -n k8s.io tasks kill -s KILL ${{id##*/}}; done"
    ));
}

fn stop_operator(space: &Space) {
    space.ok(&format!("{OPERATOR} scale deploy/precedent --replicas=0"));
    space.until(&format!("[ -z \"$({OPERATOR} get pods -o name)\" ]"));
}

fn start_operator(space: &Space) {
    space.ok(&format!("{OPERATOR} scale deploy/precedent --replicas=2"));
    space.until("precedent doctor");
}

/// A steady stream of applies.
struct Stream<'a>(&'a Space, Background);

impl<'a> Stream<'a> {
    fn start(space: &'a Space) -> Self {
        Self(space, space.start("bash -c 'while :; do kubectl create configmap probe --dry-run=server >>calls 2>>failures; done'"))
    }

    #[track_caller]
    fn lost_nothing(self) {
        self.0.until("[ $(wc -l <calls) -gt 20 ]");
        drop(self.1);
        assert_eq!(self.0.ok("cat failures").out, "");
    }
}
