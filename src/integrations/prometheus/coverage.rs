//! Whether a signal could judge a change to a workload. The operator tells `doctor`, and gives no value away.

use serde::{Deserialize, Serialize};

use super::reading::Reading;
use crate::{api::Elapsed, outcome::signal::Windows, text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Coverage {
    /// It has series, which gave too few values lately, as an idle or a new workload's do.
    Sparse,
    /// A soak holds too few of its scrapes.
    TooSeldom {
        interval: Elapsed,
        least_soak: Elapsed,
    },
    /// It gave too few values, and for this reason the server did not say whether it has series, or how often.
    IntervalUnknown(String),
    /// Enough data, or no series at all. It is a bare boolean, which every version of `doctor` reads.
    #[serde(untagged)]
    HasData(bool),
}

impl Coverage {
    pub(super) fn of(Reading { series, unfitted }: &Reading) -> Self {
        let windows = series.windows;
        if windows.is_scraped_too_seldom() {
            Self::TooSeldom {
                interval: Elapsed(windows.interval),
                least_soak: Elapsed(Windows::least_soak(windows.interval)),
            }
        } else if series.after.len() >= windows.least_points() {
            Self::HasData(true)
        } else if let Some(error) = unfitted {
            Self::IntervalUnknown(text::causes(error))
        } else if series.after.is_empty() && windows.interval.is_zero() {
            Self::HasData(false)
        } else {
            Self::Sparse
        }
    }
}
