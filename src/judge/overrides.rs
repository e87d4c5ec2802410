//! The annotation with which a person overrides a hold.

use crate::{api::Text, text::first_bytes};

/// The annotation's value: `TOKEN: reason`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    pub token: Text,
    pub reason: Text,
}

impl Override {
    /// What a denial has in the reason's place.
    pub const PLACEHOLDER: &str = "YOUR REASON";

    pub fn has_placeholder(annotation: &str) -> bool {
        let reason = annotation.split_once(':').unwrap_or_default().1;
        reason
            .trim_matches(|c: char| !c.is_alphanumeric())
            .eq_ignore_ascii_case(Self::PLACEHOLDER)
    }

    /// An override with no reason is none, and the placeholder is no reason.
    pub fn parse(annotation: &str) -> Option<Self> {
        if Self::has_placeholder(annotation) {
            return None;
        }
        let (token, reason) = annotation.split_once(':')?;
        let (token, reason) = (token.trim().to_ascii_lowercase(), reason.trim());
        let reason = crate::redact::scrub(first_bytes(reason, 512));
        (!reason.is_empty() && !token.is_empty()).then(|| Self {
            token: token.into(),
            reason: reason.into(),
        })
    }
}
