//! What a workload's pods show together.

use jiff::{SignedDuration, Timestamp};

use super::{
    Observation, Pod, Trouble,
    symptoms::{
        GRACE, {self},
    },
    trouble::Spread,
};
use crate::api::Doubt;

/// A pod that has been ready for longer than this is in no crash loop, whatever happened to it before.
const LONGEST_BACK_OFF: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Health {
    /// Rolling out, scaled to nothing, or not yet started with the change.
    #[default]
    Unproven,
    Healthy {
        since: Timestamp,
    },
    Troubled(Trouble),
}

impl Observation<'_> {
    pub fn health(&self) -> Health {
        if let Some(trouble) = self.surest_trouble() {
            return Health::Troubled(trouble);
        }
        match self.healthy_since() {
            Some(since) => Health::Healthy { since },
            None => Health::Unproven,
        }
    }

    /// The trouble that is certain soonest, with how far it has spread and what else could explain it.
    fn surest_trouble(&self) -> Option<Trouble> {
        let troubled: Vec<_> = self
            .exposed()
            .filter_map(|pod| Some((pod, symptoms::of_pod(self, pod)?)))
            .collect();
        let refusal = symptoms::of_refusal(self);
        let all = troubled.iter().map(|(_, trouble)| trouble).chain(&refusal);
        let mut surest = all
            .min_by_key(|trouble| (trouble.certain_at.is_none(), trouble.certain_at))?
            .clone();
        surest.spread = self.spread(&surest, &troubled);
        surest.doubt = self.doubt(&surest);
        Some(surest)
    }

    fn healthy_since(&self) -> Option<Timestamp> {
        let ready_pods = self.counted().filter_map(Pod::ready_since).count();
        if self.replicas == 0 || ready_pods < self.replicas {
            return None;
        }
        let first_ready = self.ready().filter_map(Pod::ready_since).min()?;
        let crashes = self.counted().filter_map(Pod::last_crash);
        Some(crashes.fold(first_ready.max(self.changed_at), Timestamp::max))
    }

    fn spread(&self, surest: &Trouble, troubled: &[(&Pod, Trouble)]) -> Spread {
        let mut spread = Spread::default();
        for pod in self.counted() {
            let own = troubled.iter().find(|(other, _)| std::ptr::eq(*other, pod));
            let trouble = own.map(|(_, trouble)| trouble);
            let of_containers = trouble.filter(|trouble| trouble.symptom.is_from_containers());
            let is_due = of_containers.is_some_and(|trouble| trouble.is_certain(self.now));
            let is_certain = is_due || symptoms::has_looped(self, pod);
            let ran_through_soak = self.soaked_at.is_none_or(|at| pod.created() <= at);

            spread.pods += 1;
            spread.troubled += usize::from(of_containers.is_some());
            spread.certain += usize::from(is_certain);
            spread.certain_in_soak += usize::from(is_certain && ran_through_soak);
            if trouble.is_some_and(|trouble| trouble.symptom == surest.symptom) {
                spread.nodes.extend(pod.node().cloned());
            }
        }
        spread
    }

    /// What else could explain the trouble, the strongest explanation first.
    fn doubt(&self, trouble: &Trouble) -> Option<Doubt> {
        let well: Vec<_> = self
            .ready()
            .filter(|pod| self.has_outlasted(pod, trouble))
            .collect();
        if let Some(node) = trouble.spread.only_node()
            && (self.suspect_nodes.contains(node)
                || well.iter().any(|pod| pod.node() != Some(node)))
        {
            return Some(Doubt::NodeFailed);
        }
        if trouble.doubt.is_some() {
            return trouble.doubt;
        }
        if self
            .unchanged()
            .any(|pod| pod.is_failing_since(self.changed_at))
        {
            return Some(Doubt::OldPodsFailed);
        }
        if self.others_fail {
            return Some(Doubt::OthersFailed);
        }
        let are_few = trouble.symptom.is_from_containers() && well.len() > trouble.spread.troubled;
        are_few.then_some(Doubt::FewPodsFailed)
    }

    /// A ready pod has shown nothing until it has lasted longer than the ones that failed.
    fn has_outlasted(&self, pod: &Pod, trouble: &Trouble) -> bool {
        let Some(since) = pod.ready_since() else {
            return false;
        };
        let ready_for = self.now.duration_since(since);
        let is_settled = self.soaked_at.is_some() && ready_for > LONGEST_BACK_OFF;
        is_settled || (pod.last_crash().is_none() && ready_for > trouble.after.max(GRACE))
    }
}
