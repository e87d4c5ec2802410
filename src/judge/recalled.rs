//! Rule 7 after the fact: a change that was admitted reads like records that a search by meaning finds later.

use std::sync::Arc;

use jiff::Timestamp;

use super::prose::{READS_LIKE, warns_in_prose};
use crate::api::{AssessmentSummary, Record, Verdict};

const MOST_CITED: usize = 3;
const SCORE: u8 = 50;

/// The warning that a recorded change gets, if any of the recalled records is a reason for one.
pub fn assess_recalled(
    change: &Record,
    recalled: &[Arc<Record>],
    now: Timestamp,
) -> Option<AssessmentSummary> {
    let warns = |record: &&Arc<Record>| {
        record.id() != change.id() && warns_in_prose(record, &change.spec.changes, now)
    };
    let cited = recalled.iter().filter(warns).take(MOST_CITED);
    let records: Vec<_> = cited.map(|record| record.id()).collect();
    if records.is_empty() {
        return None;
    }
    Some(AssessmentSummary {
        verdict: Verdict::Canary,
        score: SCORE,
        reason: Some(READS_LIKE.into()),
        records: records.into(),
        ..AssessmentSummary::default()
    })
}
