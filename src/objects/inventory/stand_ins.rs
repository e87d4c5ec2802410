//! Workloads whose template runs under another's name, while they themselves rest at no replicas.

use std::sync::Arc;

use smol_str::format_smolstr;

use super::Inventory;
use crate::{
    api::{Target, Text},
    objects::{
        Workload,
        workload::{KINDS, Replacement},
    },
};

impl Inventory {
    /// The workload's primary, if Flagger manages it.
    pub fn flagger_primary(&self, target: &Target) -> Option<Target> {
        let primary = Target {
            name: format_smolstr!("{}-primary", target.name),
            ..target.clone()
        };
        self.workload(&primary)?.flagger_target()?;
        Some(primary)
    }

    /// The workload that has taken up this one's template, by `workloadRef`.
    pub fn borrower_of(&self, lender: &Target) -> Option<&Arc<Workload>> {
        let workloads = &self.namespaces.get(&lender.namespace)?.workloads;
        let mut kinds = KINDS.iter();
        let kind = kinds.find(|kind| kind.replacement == Replacement::Steps)?;
        for (_, workload) in workloads.range((kind.kind, Text::default())..) {
            let borrowed = workload.borrowed();
            let has_taken_up = borrowed.is_some_and(|template| template.seen_generation.is_some());
            if has_taken_up && workload.lender().as_ref() == Some(lender) {
                return Some(workload);
            }
        }
        None
    }

    /// The workload that runs this one's template, or the one that was last promoted.
    pub fn stand_in_of(&self, workload: &Target) -> Option<&Arc<Workload>> {
        self.borrower_of(workload)
            .or_else(|| self.workload(&self.flagger_primary(workload)?))
    }

    /// One that borrows its template has no settings of its own.
    pub fn judges(&self, workload: &Workload) -> bool {
        !self.unjudged.contains(&workload.kind.kind) && workload.borrowed().is_none()
    }
}
