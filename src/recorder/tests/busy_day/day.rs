//! The changes, the faults and the people of one day.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{
    Figures,
    scoring::Evidence,
    services::{self, Cause, Fault, NAMESPACES, SERVICES, Service, Version},
};
use crate::{
    recorder::tests::model::{Cluster, Faults},
    testing::Dice,
};

/// Time passes in ticks of 20 seconds.
pub const MINUTE: usize = 3;
const TICK: i64 = 20;
const CHANGES_FOR: usize = 3 * 60 * MINUTE;
const THE_DAY: usize = CHANGES_FOR + 60 * MINUTE;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Harmless,
    CrashesItself,
    /// Its pods stay ready, and stop answering after this many ticks.
    BreaksCallers(usize),
}

#[derive(Debug)]
pub struct Change {
    pub service: usize,
    pub is_of_service_object: bool,
    before: Version,
    pub after: Version,
    pub effect: Effect,
    /// The changes of one release have the number of its first.
    release: usize,
    made: usize,
    pub made_at: Timestamp,
    pub ended: Option<(usize, Ending)>,
    /// Since when something has been failing because of it, and when people will act on that.
    pub noticed: Option<(Timestamp, usize)>,
    pub evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    UndoneAlone,
    UndoneWithRelease,
    FixedForward,
}

pub struct Day {
    pub seed: u32,
    dice: Dice,
    pub cluster: Cluster,
    pub services: Vec<Service>,
    pub changes: Vec<Change>,
    pub tick: usize,
    /// For each service: what makes it fail by itself and until when, and why its pods are failing now.
    struck: Vec<Option<(Cause, usize)>>,
    pub failing: Vec<Option<Fault>>,
    /// Nobody else changes a service while its last change is being dealt with.
    busy_until: Vec<usize>,
    /// The services that a release has yet to reach, each with its tick and the release's number.
    queued: Vec<(usize, usize, usize)>,
}

impl Day {
    pub fn new(seed: u32) -> Self {
        let mut dice = Dice::new(seed);
        let services = services::generate(&mut dice);
        let mut cluster = Cluster::with_nodes(30);
        for service in &services {
            cluster.list_other(&service.service(service.version));
            cluster.store(service.deployment(service.version));
        }
        // Their creation is old news by the time that the day begins.
        cluster.wait(700).restless = Some(BTreeSet::new());
        cluster.wait(2 * 24 * 3600);
        Self {
            seed,
            dice,
            cluster,
            services,
            changes: Vec::new(),
            tick: 0,
            struck: vec![None; SERVICES],
            failing: vec![None; SERVICES],
            busy_until: vec![0; SERVICES],
            queued: Vec::new(),
        }
    }

    pub fn run(mut self, figures: &mut Figures) {
        for tick in 0..THE_DAY {
            self.tick = tick;
            if tick < CHANGES_FOR {
                self.ship();
                self.strike();
            }
            self.spread_faults();
            self.cluster.wait(TICK);
            self.respond(figures);
            self.try_repeats(figures);
        }
        self.count_concerns(figures);
    }

    fn minutes(&mut self, least: usize, most: usize) -> usize {
        least * MINUTE + self.dice.below((most - least) * MINUTE + 1)
    }

    /// About sixty changes an hour. One in four is a release of a service and those that it calls.
    fn ship(&mut self) {
        if self.dice.one_in(4) {
            let (first, release) = (self.dice.below(SERVICES), self.tick);
            self.queued.push((first, self.tick, release));
            if self.dice.one_in(4) {
                for call in self.services[first].calls.clone() {
                    let at = self.tick + self.dice.below(3);
                    self.queued.push((call.callee, at, release));
                }
            }
        }
        let due: Vec<_> = self
            .queued
            .extract_if(.., |(_, at, _)| *at <= self.tick)
            .collect();
        for (service, _, release) in due {
            if self.busy_until[service] <= self.tick {
                self.change(service, release);
            }
        }
    }

    fn change(&mut self, service: usize, release: usize) {
        let (number, before) = (self.changes.len() + 1, self.services[service].version);
        let effect = match self.dice.below(16) {
            0 => Effect::CrashesItself,
            1 | 2 => Effect::BreaksCallers(self.minutes(0, 4)),
            _ => Effect::Harmless,
        };
        let is_of_service_object = effect != Effect::CrashesItself && self.dice.one_in(8);
        let mut after = before;
        match effect {
            Effect::CrashesItself => (after.tag, after.crashes) = (number, true),
            _ if is_of_service_object => after.port = number,
            _ if self.dice.one_in(3) => after.setting = number,
            _ => after.tag = number,
        }
        // A change that would break callers does no harm where none needs it.
        let is_needed = self.services.iter().any(|other| {
            let mut calls = other.calls.iter();
            calls.any(|call| call.callee == service && call.is_hard)
        });
        let effect = match effect {
            Effect::BreaksCallers(_) if !is_needed => Effect::Harmless,
            effect => effect,
        };
        self.changes.push(Change {
            service,
            is_of_service_object,
            before,
            after,
            effect,
            release,
            made: self.tick,
            made_at: self.cluster.now,
            ended: None,
            noticed: None,
            evidence: Evidence::default(),
        });
        self.busy_until[service] = self.tick + 60 * MINUTE;
        self.deploy(service, after);
    }

    fn deploy(&mut self, number: usize, version: Version) {
        let service = &mut self.services[number];
        let old = std::mem::replace(&mut service.version, version);
        if old.port == version.port {
            self.cluster.store(service.deployment(version));
        } else {
            self.cluster.write_other(&service.service(version), 0);
        }
    }

    /// Two services fail for no reason at any time, and an outage takes a namespace or a sixth of all about every two hours.
    fn strike(&mut self) {
        let by_chance = |struck: &&(Cause, usize)| matches!(struck.0, Cause::Chance(_));
        if self.struck.iter().flatten().filter(by_chance).count() < SERVICES / 100 {
            let (service, lasts) = (self.dice.below(SERVICES), self.minutes(5, 40));
            self.struck[service].get_or_insert((Cause::Chance(service), self.tick + lasts));
        }
        if self.dice.one_in(18) && self.dice.one_in(20) {
            let (until, namespace) = (
                self.tick + self.minutes(5, 15),
                self.dice.below(2 * NAMESPACES),
            );
            for service in 0..SERVICES {
                let is_hit = match namespace {
                    ..NAMESPACES => service % NAMESPACES == namespace && self.dice.one_in(2),
                    _ => self.dice.one_in(6),
                };
                if is_hit {
                    self.struck[service] = Some((Cause::Outage, until));
                }
            }
        }
    }

    /// Works out which services fail, from those that others call upwards, and tells the model's kubelet.
    fn spread_faults(&mut self) {
        let mut unanswering: Vec<Option<Fault>> = vec![None; SERVICES];
        for (number, change) in self
            .changes
            .iter()
            .enumerate()
            .filter(|(_, it)| it.ended.is_none())
        {
            let is_down = match change.effect {
                Effect::BreaksCallers(delay) => self.tick >= change.made + delay,
                Effect::CrashesItself => self.services[change.service].is_down_by_own_change(),
                Effect::Harmless => false,
            };
            if is_down {
                unanswering[change.service] = Some(Fault::own(Cause::Change(number)));
            }
        }
        for number in 0..SERVICES {
            self.struck[number].take_if(|(_, until)| *until <= self.tick);
            let service = &self.services[number];
            let mut needed = service.calls.iter().filter(|call| call.is_hard);
            let upstream = needed.find_map(|call| {
                let fault = unanswering[call.callee]?;
                Some(Fault {
                    steps: fault.steps + 1,
                    is_hidden: fault.is_hidden || call.is_hidden,
                    ..fault
                })
            });
            let own = self.struck[number].map(|(cause, _)| Fault::own(cause));
            let fault = own.or(upstream.filter(|_| !service.passes_errors_on));
            self.set_failing(number, fault);
            unanswering[number] = unanswering[number].or(self.failing[number]).or(upstream);
        }
    }

    /// Pods that have been crashing recover only when they next try to start.
    fn set_failing(&mut self, service: usize, fault: Option<Fault>) {
        let is_over = fault.is_none() && self.failing[service].is_some();
        if is_over
            && self
                .cluster
                .is_backing_off(&self.services[service].target, TICK + 2)
        {
            return;
        }
        // A failure keeps the cause that it began with.
        if self.failing[service].is_some() == fault.is_some() {
            return;
        }
        self.failing[service] = fault;
        let faults = Faults {
            outage: fault.is_some(),
            ..Faults::default()
        };
        let target = self.services[service].target.clone();
        self.cluster.own_faults.insert(target.clone(), faults);
        self.cluster.restless.get_or_insert_default().insert(target);
    }

    /// People look into a failure after 3 to 15 minutes, and most often undo what caused it.
    fn respond(&mut self, figures: &mut Figures) {
        for number in 0..self.changes.len() {
            let Change {
                effect,
                made,
                ended,
                noticed,
                ..
            } = self.changes[number];
            let is_forgotten =
                effect == Effect::Harmless && noticed.is_none() && self.tick >= made + 10 * MINUTE;
            if ended.is_some() || is_forgotten {
                continue;
            }
            let sufferers = self.sufferers(number);
            self.note_evidence(number, &sufferers);
            match self.changes[number].noticed {
                None if !sufferers.is_empty() => {
                    let due = self.tick + self.minutes(3, 15);
                    self.changes[number].noticed = Some((self.cluster.now, due));
                }
                Some((onset, due)) if due <= self.tick => {
                    // A service that was failing already has no new incident.
                    let is_its_doing = |service: &usize| {
                        self.failing[*service]
                            .is_none_or(|fault| fault.cause == Cause::Change(number))
                    };
                    let sufferers: Vec<_> = sufferers.into_iter().filter(is_its_doing).collect();
                    if effect != Effect::Harmless && !sufferers.is_empty() {
                        let asked = self.dice.pick(&sufferers);
                        self.ask_about(asked, number, onset, figures);
                    }
                    self.end(number);
                }
                // A fault that brought nothing down is found in some other way.
                None if self.changes[number].effect != Effect::Harmless
                    && self.tick > self.changes[number].made + 20 * MINUTE =>
                {
                    self.end(number);
                }
                _ => {}
            }
        }
    }

    /// The services that fail because of a change. People also take a fresh, harmless change for the cause of any failure
    /// in its service or in a caller.
    fn sufferers(&self, number: usize) -> Vec<usize> {
        let change = &self.changes[number];
        let is_fresh = self.tick < change.made + 10 * MINUTE;
        let suffers = |service: &usize| match (change.effect, self.failing[*service]) {
            (Effect::CrashesItself, _) if *service == change.service => true,
            (Effect::Harmless, Some(_)) => {
                is_fresh && matches!(self.steps(*service, change.service), Some(..2))
            }
            (_, Some(fault)) => fault.cause == Cause::Change(number),
            (_, None) => false,
        };
        (0..SERVICES).filter(suffers).collect()
    }

    /// How many visible calls lead from one service to another, up to two.
    pub(super) fn steps(&self, from: usize, to: usize) -> Option<usize> {
        let callees = |service: usize| {
            let calls = self.services[service].calls.iter();
            calls.filter(|call| !call.is_hidden).map(|call| call.callee)
        };
        if from == to {
            Some(0)
        } else if callees(from).any(|callee| callee == to) {
            Some(1)
        } else {
            callees(from)
                .flat_map(callees)
                .any(|callee| callee == to)
                .then_some(2)
        }
    }

    fn end(&mut self, number: usize) {
        let Change {
            service,
            before,
            after,
            release,
            effect,
            ..
        } = self.changes[number];
        let ending = match self.dice.below(8) {
            0 if effect != Effect::Harmless => Ending::FixedForward,
            1 | 2 => Ending::UndoneWithRelease,
            _ => Ending::UndoneAlone,
        };
        let is_with_it = |(other, change): &(usize, &Change)| {
            *other == number
                || (ending == Ending::UndoneWithRelease
                    && change.release == release
                    && change.ended.is_none())
        };
        let all: Vec<_> = self
            .changes
            .iter()
            .enumerate()
            .filter(is_with_it)
            .map(|(other, _)| other)
            .collect();
        let ending = if ending == Ending::UndoneWithRelease && all.len() == 1 {
            Ending::UndoneAlone
        } else {
            ending
        };
        if ending == Ending::FixedForward {
            let newer = 1_000_000 + number;
            let fixed = if before.port == after.port {
                Version {
                    tag: newer,
                    crashes: false,
                    ..after
                }
            } else {
                Version {
                    port: newer,
                    ..after
                }
            };
            self.changes[number].ended = Some((self.tick, ending));
            return self.deploy(service, fixed);
        }
        for other in all {
            let change = &mut self.changes[other];
            change.ended = Some((self.tick, ending));
            let (service, before) = (change.service, change.before);
            self.busy_until[service] = self.tick + 16 * MINUTE;
            self.deploy(service, before);
        }
    }
}
