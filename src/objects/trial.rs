//! How a template stands with a controller that tries it on a share of the traffic first.

use jiff::Timestamp;

use crate::{api::Text, redact};

/// Of a controller's own words, which may quote a whole query or a test's output.
const LONGEST_QUOTE: usize = 300;

#[derive(Clone, Debug, PartialEq)]
pub enum Trial {
    /// It is being tried, is paused, or has not been taken up yet.
    Running,
    Promoted,
    Aborted(Abort),
}

/// The last promoted template serves again, while the spec keeps the one that was tried.
#[derive(Clone, Debug, PartialEq)]
pub struct Abort {
    pub at: Option<Timestamp>,
    pub cause: AbortCause,
    /// A sentence that names the controller and its reason, with secrets masked.
    pub detail: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AbortCause {
    /// An analysis measured the new pods, and found them wanting.
    FailedAnalysis,
    /// A person, a deadline, or an analysis that could not measure. None says anything of the change.
    Other,
}

/// Ends `lead` with what a controller wrote, if it wrote anything.
pub(super) fn quoting(lead: &str, words: &str) -> Text {
    let words = redact::excerpt(words, LONGEST_QUOTE);
    match words.trim().trim_end_matches('.') {
        "" => smol_str::format_smolstr!("{lead}."),
        words => smol_str::format_smolstr!("{lead}: {words}."),
    }
}
