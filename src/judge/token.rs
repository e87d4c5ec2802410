//! The token that overrides one hold. People keep these in their manifests, so how one is made must never change.

use std::{collections::BTreeSet, sync::Arc};

use super::{Finding, Judgement, Match, Rule, consumers::Consumer};
use crate::{
    api::{Digest, Target, Text, Verdict},
    blame::RECENT,
    history::History,
    settings::base_name,
};

/// Made of the held settings and the newest failure, so it survives an unrelated hotfix and admits nothing else.
pub fn of(
    object: &Target,
    findings: Vec<&Finding>,
    consumers: &[Consumer],
    spent: &BTreeSet<&Text>,
) -> Text {
    let mut holds = findings;
    holds.retain(|finding| finding.verdict == Verdict::Hold);

    let mut held: BTreeSet<Digest> = holds
        .iter()
        .flat_map(|hold| held_settings(hold))
        .map(|held| held.digest)
        .collect();
    if holds.iter().any(|hold| hold.rule == Rule::Consumer) {
        let holding = consumers.iter().filter(|consumer| consumer.holds);
        held.extend(holding.map(|consumer| Digest::of([&consumer.name, &consumer.needs])));
    }
    let subject = Digest::of([
        &object.namespace,
        object.kind.short(),
        base_name(&object.name),
        &newest_failure(&holds),
    ]);

    let mut digest = Digest::of_set(held.into_iter().chain([subject]));
    while spent.contains(&digest.short()) {
        digest = Digest::of([digest.bytes()]);
    }
    digest.short()
}

/// Where the object itself brings nothing in, what is held is the stored edit.
fn held_settings(hold: &Finding) -> &[Match] {
    if hold.matches.is_empty() {
        &hold.stored
    } else {
        &hold.matches
    }
}

/// Its id, or nothing for a hold that cites no record.
fn newest_failure(holds: &[&Finding]) -> Text {
    let cited = holds.iter().filter_map(|hold| hold.cited());
    let newest = cited.max_by_key(|record| (record.spec.changed_at, record.id()));
    newest.map(|record| record.id()).unwrap_or_default()
}

/// A token lapses when the change that it admitted fails, even where that failure blames nothing.
pub fn spent<'a>(judgements: &[Arc<Judgement>], history: &'a History) -> BTreeSet<&'a Text> {
    let mut spent = BTreeSet::new();
    for judgement in judgements {
        for record in history.rollouts(&judgement.transition.target).take(RECENT) {
            if record.symptom().is_some()
                && let Some(decision) = &record.spec.decision
            {
                spent.extend(&decision.token);
            }
        }
    }
    spent
}
