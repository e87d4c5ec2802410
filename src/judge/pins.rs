//! Rule 3, continued: a setting that is known to be the cause gets no benefit of the doubt.

use std::sync::Arc;

use super::{Case, Comparison, comparison::Pin};
use crate::{
    api::{Change, Record},
    blame::{Strength, is_named_by_person, named_in_error, strength},
    model::same_value,
};

/// One error may name a setting by chance.
const FAILURES_NEEDED: usize = 2;

/// A failure that could hold, with a setting that it both blames and names.
type Witness<'a> = (&'a Arc<Record>, &'a Change);

/// Narrows each comparison with the service's own failures to its pinned settings, where the change repeats those.
pub fn apply<'a>(case: Case<'a>, comparisons: &mut [Comparison<'a>]) {
    let witnesses = witnesses(case, comparisons);
    for comparison in comparisons {
        let record = comparison.record;
        if is_named_by_person(record) {
            comparison.pin(Pin::ByPerson, |_| true);
        } else if !witnesses.is_empty() {
            comparison.pin(Pin::ByErrors, |blamed| {
                is_pinned(&witnesses, record, blamed)
            });
        }
    }
}

fn witnesses<'a>(case: Case<'a>, comparisons: &[Comparison<'a>]) -> Vec<Witness<'a>> {
    let mut witnesses = Vec::new();
    if comparisons.len() < FAILURES_NEEDED {
        return witnesses;
    }
    for comparison in comparisons {
        let (record, named) = (comparison.record, named_in_error(comparison.record));
        if !named.is_empty() && strength(record, case.now) == Strength::Holds {
            let both = comparison.blamed().filter(|blamed| named.contains(blamed));
            witnesses.extend(both.map(|blamed| (record, blamed)));
        }
    }
    witnesses
}

/// Whether this failure and enough others name the setting at one value.
fn is_pinned(witnesses: &[Witness<'_>], failure: &Arc<Record>, blamed: &Change) -> bool {
    let is_alike = |named: &Change| {
        named.same_setting(blamed)
            && same_value(&blamed.setting, named.to.as_ref(), blamed.to.as_ref())
    };
    let mut records: Vec<_> = witnesses
        .iter()
        .filter(|(_, named)| is_alike(named))
        .map(|(record, _)| *record)
        .collect();
    records.dedup_by(|one, other| Arc::ptr_eq(one, other));
    records.len() >= FAILURES_NEEDED && records.iter().any(|record| Arc::ptr_eq(record, failure))
}
