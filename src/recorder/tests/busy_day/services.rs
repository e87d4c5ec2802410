//! The services, who calls whom, and the truth of which are failing and why.

use serde_json::{Value as Json, json};

use crate::{
    api::{Kind, Target},
    testing::{Dice, service, workload},
};

pub const SERVICES: usize = 200;
pub const NAMESPACES: usize = 10;

/// One service's use of another.
#[derive(Clone, Copy)]
pub struct Call {
    pub callee: usize,
    /// The caller fails while the callee does not answer. Otherwise it makes do.
    pub is_hard: bool,
    /// Its address is in a Secret.
    pub is_hidden: bool,
}

pub struct Service {
    pub target: Target,
    /// Only to services of lower numbers.
    pub calls: Vec<Call>,
    is_recreated: bool,
    /// It stays ready while what it needs is down, and passes the errors on.
    pub passes_errors_on: bool,
    pub version: Version,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Version {
    /// Each change has a number of its own, which goes in an image's tag or in a variable.
    pub tag: usize,
    pub setting: usize,
    pub crashes: bool,
    /// The number in its Service's port.
    pub port: usize,
}

/// Why a service is failing, or is not answering.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Change(usize),
    Outage,
    /// This service fails for no reason.
    Chance(usize),
}

#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub cause: Cause,
    /// How many calls lie between the service and the cause, and whether an address on the way is hidden.
    pub steps: usize,
    pub is_hidden: bool,
}

impl Fault {
    pub fn own(cause: Cause) -> Self {
        Self {
            cause,
            steps: 0,
            is_hidden: false,
        }
    }
}

pub fn generate(dice: &mut Dice) -> Vec<Service> {
    (0..SERVICES)
        .map(|number| Service::new(number, dice))
        .collect()
}

impl Service {
    fn new(number: usize, dice: &mut Dice) -> Self {
        let mut calls: Vec<Call> = Vec::new();
        for _ in 0..dice.below(4).min(number) {
            // Three calls in four stay within the namespace.
            let callee = match number / NAMESPACES {
                row if row > 0 && !dice.one_in(4) => {
                    dice.below(row) * NAMESPACES + number % NAMESPACES
                }
                _ => dice.below(number),
            };
            if calls.iter().all(|call| call.callee != callee) {
                calls.push(Call {
                    callee,
                    is_hard: dice.one_in(2),
                    is_hidden: dice.one_in(10),
                });
            }
        }
        Self {
            target: target_of(number),
            calls,
            is_recreated: dice.one_in(3),
            passes_errors_on: dice.one_in(5),
            version: Version::default(),
        }
    }

    /// Whether no old pod takes its calls while its new ones crash.
    pub fn is_down_by_own_change(&self) -> bool {
        self.version.crashes && self.is_recreated
    }

    pub fn deployment(&self, version: Version) -> Json {
        let strategy = if self.is_recreated {
            "Recreate"
        } else {
            "RollingUpdate"
        };
        let name = &self.target.name;
        let image = format!(
            "registry.example/{name}:{}{}",
            version.tag,
            if version.crashes { "-bad" } else { "" }
        );
        let mut app = workload(name)
            .within(&self.target.namespace)
            .container(json!({"image": image}))
            .env("PROFILE", format!("profile-{}", version.setting))
            .spec(json!({"replicas": 2, "strategy": {"type": strategy}}));
        for call in self.calls.iter().filter(|call| !call.is_hidden) {
            let Target {
                name, namespace, ..
            } = target_of(call.callee);
            app = app.env(
                &format!("UPSTREAM_{}", call.callee),
                format!("http://{name}.{namespace}"),
            );
        }
        app.json()
    }

    pub fn service(&self, version: Version) -> Json {
        let mut manifest = service(&self.target.name);
        manifest["metadata"]["namespace"] = self.target.namespace.as_str().into();
        manifest["metadata"]["managedFields"] = json!([{"manager": "argocd-controller"}]);
        manifest["spec"]["ports"] =
            json!([{"port": 80, "targetPort": format!("http-{}", version.port)}]);
        manifest
    }
}

fn target_of(number: usize) -> Target {
    let namespace = format!("team-{}", number % NAMESPACES);
    Target::new(Kind::Deployment, namespace, format!("service-{number}"))
}
