//! Rule 7: a match in prose alone is at most `Canary`.

use std::{cmp::Reverse, collections::BTreeSet, sync::Arc};

use jiff::Timestamp;

use super::{Case, Finding, Rule, described};
use crate::{
    Map,
    api::{Change, OutcomeResult, Record, Text, Verdict},
    blame::ROLLBACKS_WARN_FOR,
    change::Intent,
    history::{Relation, prose::stems},
};

const MOST_CITED: usize = 3;
const MOST_SETTINGS: usize = 20;
const MOST_WORDS: usize = 64;
/// A word in this many records tells none of them apart.
const COMMONPLACE: usize = 64;

pub const READS_LIKE: &str = "this reads like a change that went wrong";

/// A record that reads like the change.
struct Lookalike<'a> {
    record: &'a Arc<Record>,
    relation: Relation,
    /// A search by meaning counts none, and a blamed setting that is named counts most.
    shared_words: usize,
}

impl Lookalike<'_> {
    fn finding(&self, verdict: Verdict, headline: &str) -> Finding {
        Finding::new(Rule::Prose, verdict, headline).citing(self.record, self.relation)
    }
}

/// Warns of the records that read like the change and went badly, but for those that `found` cites already.
pub fn find(case: Case<'_>, found: &[Finding]) -> Vec<Finding> {
    if case.transition.recalled.is_empty()
        && case.transition.intent != Intent::Describe
        && !case.history.has_prose(&case.transition.target.namespace)
    {
        return Vec::new();
    }
    let mut lookalikes = lookalikes(case);
    let mut cited: BTreeSet<Text> = found
        .iter()
        .filter_map(Finding::cited)
        .map(|record| record.id())
        .collect();
    lookalikes.retain(|lookalike| cited.insert(lookalike.record.id()));

    let bad = lookalikes
        .iter()
        .filter(|lookalike| is_warning(lookalike.record, case.now));
    let mut findings: Vec<_> = bad
        .take(MOST_CITED)
        .map(|bad| bad.finding(Verdict::Canary, READS_LIKE))
        .collect();
    // A success is worth showing only beside a warning, as the way to do it.
    if !findings.is_empty() {
        let good = lookalikes
            .iter()
            .filter(|lookalike| lookalike.record.result() == OutcomeResult::Succeeded);
        findings.extend(
            good.take(MOST_CITED).map(|good| {
                good.finding(Verdict::Unknown, "a change that reads like this went well")
            }),
        );
    }
    findings
}

/// Whether a record that reads like a change is a reason to warn of it.
pub fn warns_in_prose(record: &Record, changes: &[Change], now: Timestamp) -> bool {
    is_beyond_settings(record, changes) && is_warning(record, now)
}

/// The nearest and likest first.
fn lookalikes(case: Case<'_>) -> Vec<Lookalike<'_>> {
    let transition = case.transition;
    let mut found = transition
        .description
        .as_ref()
        .map(|text| sharing_words(case, text))
        .unwrap_or_default();
    for record in described::failures(case) {
        found.push(Lookalike {
            record,
            relation: case.relation(record),
            shared_words: MOST_WORDS,
        });
    }
    for record in &transition.recalled {
        found.push(Lookalike {
            record,
            relation: case.relation(record),
            shared_words: 0,
        });
    }
    found.retain(|lookalike| is_beyond_settings(lookalike.record, &transition.changes));

    // An incident that is known only in words may name a setting. A new workload sets too many for that to tell.
    if transition.before.is_some() {
        for change in transition.changes.iter().take(MOST_SETTINGS) {
            let naming = sharing_words(case, change.setting.as_str()).into_iter();
            found.extend(naming.filter(|lookalike| lookalike.record.spec.changes.is_empty()));
        }
    }
    found.sort_by_key(
        |Lookalike {
             record,
             relation,
             shared_words,
         }| {
            (
                *relation,
                Reverse((*shared_words, record.spec.changed_at)),
                record.id(),
            )
        },
    );
    found
}

/// Settings are compared exactly where both sides have them, and words must not overrule that.
fn is_beyond_settings(record: &Record, changes: &[Change]) -> bool {
    let recorded = &record.spec.changes;
    let shares_setting = recorded
        .iter()
        .any(|then| changes.iter().any(|now| now.setting == then.setting));
    !shares_setting && (recorded.is_empty() || changes.is_empty() || is_explained(record))
}

fn is_explained(record: &Record) -> bool {
    record.spec.root_cause.is_some() || record.spec.lesson.is_some()
}

fn is_warning(record: &Record, now: Timestamp) -> bool {
    let is_bad = match record.result() {
        OutcomeResult::Failed => true,
        OutcomeResult::RolledBack => is_explained(record) || record.age(now) <= ROLLBACKS_WARN_FOR,
        _ => false,
    };
    is_bad && record.spec.dismissed.is_none() && record.spec.cleared.is_none()
}

/// The records that share enough of the text's words: two within the service, and three or half of them beyond it.
fn sharing_words<'a>(case: Case<'a>, text: &str) -> Vec<Lookalike<'a>> {
    let target = &case.transition.target;
    let own_name = stems(&target.name);
    let words: BTreeSet<Text> = stems(text)
        .into_iter()
        .filter(|stem| !own_name.contains(stem))
        .take(MOST_WORDS)
        .collect();

    let mut by_record: Map<*const Record, Lookalike<'a>> = Map::default();
    for word in &words {
        let records: Vec<_> = case
            .history
            .mentioning(&target.namespace, word)
            .take(COMMONPLACE)
            .collect();
        if records.len() == COMMONPLACE {
            continue;
        }
        for record in records {
            let new = || Lookalike {
                record,
                relation: case.relation(record),
                shared_words: 0,
            };
            by_record
                .entry(Arc::as_ptr(record))
                .or_insert_with(new)
                .shared_words += 1;
        }
    }
    // One word is enough where it is all that a person asked.
    let is_lone_word = words.len() == 1 && case.transition.intent == Intent::Describe;
    let needed = |relation| match relation {
        Relation::OtherService => 3.max(words.len() / 2),
        _ if is_lone_word => 1,
        _ => 2,
    };
    by_record
        .into_values()
        .filter(|lookalike| lookalike.shared_words >= needed(lookalike.relation))
        .collect()
}
