use crate::api::Text;

/// The annotation's value: `TOKEN: reason`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    pub token: Text,
    pub reason: Text,
}

impl Override {
    /// An override with no reason is none.
    pub fn parse(annotation: &str) -> Option<Self> {
        let (token, reason) = annotation.split_once(':')?;
        let (token, reason) = (token.trim().to_ascii_lowercase(), reason.trim());
        let reason = crate::change::secret::scrub(&reason[..reason.floor_char_boundary(512)]);
        (!reason.is_empty() && !token.is_empty()).then(|| Self { token: token.into(), reason: reason.into() })
    }
}
