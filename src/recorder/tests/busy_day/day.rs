//! The changes, the faults and the people of one day, and what Precedent makes of them.

use std::{collections::BTreeSet, sync::Arc};

use jiff::{SignedDuration, Timestamp};

use super::{
    Figures,
    services::{self, Cause, Fault, NAMESPACES, SERVICES, Service, Version},
};
use crate::{
    api::{Kind, Record, Target, Verdict},
    commands::incident::investigate,
    history::prose::Corpus,
    neighbours::Neighbours,
    recorder::tests::model::{Cluster, Faults},
    testing::Dice,
};

/// Time passes in ticks of 20 seconds.
const MINUTE: usize = 3;
const TICK: i64 = 20;
const CHANGES_FOR: usize = 3 * 60 * MINUTE;
const THE_DAY: usize = CHANGES_FOR + 60 * MINUTE;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Effect {
    Harmless,
    CrashesItself,
    /// Its pods stay ready, and stop answering after this many ticks.
    BreaksCallers(usize),
}

#[derive(Debug)]
struct Change {
    service: usize,
    is_of_service_object: bool,
    before: Version,
    after: Version,
    effect: Effect,
    /// The changes of one release have the number of its first.
    release: usize,
    made: usize,
    made_at: Timestamp,
    ended: Option<(usize, Ending)>,
    /// Since when something has been failing because of it, and when people will act on that.
    noticed: Option<(Timestamp, usize)>,
    /// Its own pods failed, or those of a dependent whose address is visible.
    has_shown: bool,
    /// It or a dependent failed by chance or for a hidden reason, while it was in effect.
    is_unlucky: bool,
    /// While it was in effect there was an outage, or something that it calls was failing.
    is_confounded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    UndoneAlone,
    UndoneWithRelease,
    FixedForward,
}

pub struct Day {
    seed: u32,
    dice: Dice,
    cluster: Cluster,
    services: Vec<Service>,
    changes: Vec<Change>,
    tick: usize,
    /// For each service: what makes it fail by itself and until when, and why its pods are failing now.
    struck: Vec<Option<(Cause, usize)>>,
    failing: Vec<Option<Fault>>,
    /// Until when each service's pods wait in their back-off, once the cause has gone.
    backing_off: Vec<Option<usize>>,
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
            backing_off: vec![None; SERVICES],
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
        for change in self
            .changes
            .iter()
            .filter(|change| change.effect == Effect::Harmless)
        {
            let keeps_one = !self.record_of(change).spec.concerns.is_empty();
            self.tell_if(keeps_one, "keeps a concern", change);
            figures.keep_concern.count(keeps_one);
        }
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
            has_shown: false,
            is_unlucky: false,
            is_confounded: false,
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

    /// Pods that have been crashing wait up to four minutes before they next try.
    fn set_failing(&mut self, service: usize, fault: Option<Fault>) {
        if fault.is_some() {
            self.backing_off[service] = None;
        } else if self.failing[service].is_some() {
            let wait = self.minutes(0, 4);
            if *self.backing_off[service].get_or_insert(self.tick + wait) > self.tick {
                return;
            }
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
    fn steps(&self, from: usize, to: usize) -> Option<usize> {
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

    fn note_evidence(&mut self, number: usize, sufferers: &[usize]) {
        let changed = self.changes[number].service;
        let shows = |service: &usize| {
            let fault = self.failing[*service];
            *service == changed || fault.is_some_and(|fault| !fault.is_hidden && fault.steps <= 2)
        };
        // Nothing shows why a service fails by chance, or for want of one that is hidden or far away, and looks well.
        let is_inexplicable = |service: usize| {
            self.failing[service].is_some_and(|fault| {
                let mut near =
                    (0..SERVICES).filter(|other| matches!(self.steps(service, *other), Some(1..)));
                let has_visible_cause = near.any(|other| self.failing[other].is_some())
                    || matches!(fault.cause, Cause::Change(_))
                        && !fault.is_hidden
                        && fault.steps <= 2;
                fault.cause != Cause::Outage && !has_visible_cause
            })
        };
        let has_shown = sufferers.iter().any(shows);
        let is_unlucky = self.changes[number].noticed.is_some()
            && (0..SERVICES)
                .any(|service| self.steps(service, changed).is_some() && is_inexplicable(service));
        let confounds = |other: usize| {
            let is_called = matches!(self.steps(changed, other), Some(1..));
            self.failing[other].is_some_and(|fault| is_called || fault.cause == Cause::Outage)
        };
        self.changes[number].is_confounded |= (0..SERVICES).any(confounds);
        self.changes[number].has_shown |= has_shown;
        self.changes[number].is_unlucky |= is_unlucky;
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

    fn ask_about(&self, service: usize, guilty: usize, onset: Timestamp, figures: &mut Figures) {
        let (world, change) = (&self.cluster.world, &self.changes[guilty]);
        let (target, record) = (&self.services[service].target, self.record_of(change));
        let incident = investigate(
            Neighbours::of(world),
            &Corpus::default(),
            target,
            "",
            &[],
            self.cluster.now,
        );
        let mut suspects = incident.suspects.iter();
        let place = suspects.position(|suspect| suspect.record.id() == record.id());
        self.tell_if(
            place != Some(0),
            &format!(
                "is suspect {place:?} for {target}, {:?}",
                self.failing[service]
            ),
            change,
        );
        figures.first_suspect.count(place == Some(0));
        figures.among_three.count(matches!(place, Some(..3)));
        if self.failing[service].is_none_or(|fault| !fault.is_hidden) {
            figures.first_where_visible.count(place == Some(0));
            figures
                .among_three_where_visible
                .count(matches!(place, Some(..3)));
        }
        if service != change.service {
            figures.first_suspect_of_victim.count(place == Some(0));
        }
        let mut earlier = world.history.newest_first();
        earlier.retain(|record| !record.spec.changes.is_empty() && record.spec.changed_at < onset);
        figures
            .latest_in_cluster
            .count(earlier[0].id() == record.id());
        earlier.retain(|record| record.namespace == target.namespace);
        figures
            .latest_in_namespace
            .count(earlier[0].id() == record.id());
    }

    /// A quarter of an hour after a change is undone, someone tries it again.
    fn try_repeats(&self, figures: &mut Figures) {
        for change in &self.changes {
            let Some((ended, ending)) = change.ended else {
                continue;
            };
            if ending == Ending::FixedForward || self.tick != ended + 15 * MINUTE {
                continue;
            }
            let service = &self.services[change.service];
            let answer = if change.is_of_service_object {
                self.cluster.ask_of_other(&service.service(change.after))
            } else {
                self.cluster.ask(service.deployment(change.after))
            };
            let is_held = answer.0.verdict == Verdict::Hold;
            let is_confirmable =
                change.has_shown && ending == Ending::UndoneAlone && !change.is_of_service_object;
            let (share, is_right) = match change.effect {
                Effect::Harmless if change.is_unlucky => (&mut figures.unlucky_held, !is_held),
                Effect::Harmless => (&mut figures.innocent_held, !is_held),
                Effect::CrashesItself if change.is_confounded => {
                    (&mut figures.confounded_crash_held, true)
                }
                Effect::CrashesItself => (&mut figures.own_crash_held, is_held),
                Effect::BreaksCallers(_) if is_confirmable => {
                    (&mut figures.callers_crash_held, is_held)
                }
                Effect::BreaksCallers(_) => continue,
            };
            share.count(is_held);
            self.tell_if(
                !is_right,
                &format!("is repeated: {}", answer.0.headline()),
                change,
            );
        }
    }

    fn record_of(&self, change: &Change) -> &Arc<Record> {
        let mut target: Target = self.services[change.service].target.clone();
        if change.is_of_service_object {
            target.kind = Kind::Service;
        }
        let since = change.made_at - SignedDuration::from_secs(1);
        let mut records = self.cluster.world.history.timeline(&target).iter();
        let own = records
            .find(|record| record.spec.changed_at >= since && !record.spec.changes.is_empty());
        own.unwrap()
    }

    /// For whoever looks into the figures with `--nocapture`.
    fn tell_if(&self, is_wrong: bool, what: &str, change: &Change) {
        if is_wrong {
            let record = self.record_of(change);
            let (outcome, concerns) = (&record.spec.outcome, record.spec.concerns.iter());
            let concerns: Vec<_> = concerns
                .map(|concern| concern.sentence(&record.namespace))
                .collect();
            println!(
                "seed {}: {} ({:?}, {outcome}) {what} {concerns:?}",
                self.seed, record.name, change.effect
            );
        }
    }
}
