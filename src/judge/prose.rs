//! Rule 8: a match in prose alone is at most `Canary`.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;

use super::{Case, Finding, Rule};
use crate::{
    Map,
    api::{Change, OutcomeResult, Record, Text, Verdict},
    history::{History, ROLLBACKS_WARN_FOR, Relation, prose::stems},
};

const MOST_CITED: usize = 3;
const MOST_SETTINGS: usize = 20;
/// A word in this many records tells none of them apart.
const COMMONPLACE: usize = 64;

pub const READS_LIKE: &str = "this reads like a change that went wrong";

/// Settings are compared exactly where both sides have them, and words must not overrule that.
fn is_beyond_settings(record: &Record, changes: &[Change]) -> bool {
    let spec = &record.spec;
    let is_told = spec.changes.is_empty()
        || changes.is_empty()
        || spec.root_cause.is_some()
        || spec.lesson.is_some();
    is_told
        && !spec
            .changes
            .iter()
            .any(|then| changes.iter().any(|now| now.setting == then.setting))
}

/// Whether a record that reads like a change is a reason to warn of it.
pub fn warns_in_prose(record: &Record, changes: &[Change], now: Timestamp) -> bool {
    is_beyond_settings(record, changes) && went_badly(record, now)
}

pub fn matches(case: Case<'_>, found: &[Finding]) -> Vec<Finding> {
    let Case {
        transition,
        history,
        ..
    } = case;
    if transition.recalled.is_empty()
        && history
            .mentioning(&transition.target.namespace, None)
            .next()
            .is_none()
    {
        return Vec::new();
    }
    let by_meaning = transition.recalled.iter().map(|record| {
        (
            record,
            History::relation(&transition.target, &transition.identity, record),
            0,
        )
    });
    let by_words = transition
        .description
        .iter()
        .flat_map(|text| sharing_words(case, text));
    let by_description = by_words
        .chain(by_meaning)
        .filter(|(record, ..)| is_beyond_settings(record, &transition.changes));
    let settings = transition
        .changes
        .iter()
        .take(if transition.before.is_some() {
            MOST_SETTINGS
        } else {
            0
        });
    let by_setting = settings
        .flat_map(|change| sharing_words(case, &change.setting))
        .filter(|(record, ..)| record.spec.changes.is_empty());
    let mut hits: Vec<_> = by_description.chain(by_setting).collect();
    hits.sort_by_key(|(record, relation, shared)| {
        (
            *relation,
            std::cmp::Reverse((*shared, record.spec.changed_at)),
            record.id(),
        )
    });

    let mut cited: BTreeSet<Text> = found
        .iter()
        .filter_map(|finding| Some(finding.record.as_ref()?.0.id()))
        .collect();
    hits.retain(|(record, ..)| cited.insert(record.id()));
    let (bad, rest): (Vec<_>, Vec<_>) = hits
        .into_iter()
        .partition(|(record, ..)| went_badly(record, case.now));
    let good = rest
        .into_iter()
        .filter(|(record, ..)| !bad.is_empty() && record.result() == OutcomeResult::Succeeded);
    let finding = |verdict, headline: &'static str| {
        move |(record, relation, _)| {
            Finding::new(Rule::Prose, verdict, headline).citing(record, relation)
        }
    };
    let warnings = bad
        .iter()
        .copied()
        .take(MOST_CITED)
        .map(finding(Verdict::Canary, READS_LIKE));
    warnings
        .chain(good.take(MOST_CITED).map(finding(
            Verdict::Unknown,
            "a change that reads like this went well",
        )))
        .collect()
}

fn went_badly(record: &Record, now: Timestamp) -> bool {
    let spec = &record.spec;
    let is_explained = spec.root_cause.is_some() || spec.lesson.is_some();
    let is_bad = match record.result() {
        OutcomeResult::Failed => true,
        OutcomeResult::RolledBack => is_explained || record.age(now) <= ROLLBACKS_WARN_FOR,
        _ => false,
    };
    is_bad && spec.dismissed.is_none() && spec.cleared.is_none()
}

/// The records that share enough of the text's words, and how many: two within the service, three beyond it.
fn sharing_words<'a>(case: Case<'a>, text: &str) -> Vec<(&'a Arc<Record>, Relation, usize)> {
    let Case {
        transition,
        history,
        ..
    } = case;
    let own_name = stems(&transition.target.name);
    let words: BTreeSet<Text> = stems(text)
        .into_iter()
        .filter(|stem| !own_name.contains(stem))
        .take(64)
        .collect();
    let mut shared: Map<*const Record, (&Arc<Record>, usize)> = Map::default();
    for word in &words {
        let records: Vec<_> = history
            .mentioning(&transition.target.namespace, Some(word))
            .take(COMMONPLACE)
            .collect();
        for record in records.iter().filter(|_| records.len() < COMMONPLACE) {
            shared.entry(Arc::as_ptr(record)).or_insert((record, 0)).1 += 1;
        }
    }
    let related = shared.into_values().map(|(record, count)| {
        (
            record,
            History::relation(&transition.target, &transition.identity, record),
            count,
        )
    });
    let is_lone_word = words.len() == 1 && transition.is_only_described;
    let needed = |relation| {
        if relation == Relation::OtherService {
            3.max(words.len() / 2)
        } else {
            2 - usize::from(is_lone_word)
        }
    };
    related
        .filter(|(_, relation, count)| *count >= needed(*relation))
        .collect()
}
