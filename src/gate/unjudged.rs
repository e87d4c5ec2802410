//! Why a review got no verdict. Its change is admitted, with these words as a warning.

use crate::redact;

#[derive(Debug, thiserror::Error)]
pub enum Unjudged {
    #[error("it was cut short")]
    CutShort,
    #[error("it arrived too slowly")]
    ArrivedSlowly,
    #[error("it is larger than 7 MiB")]
    TooLarge,
    #[error("too many large reviews came at once")]
    Crowded,
    #[error("it is not UTF-8")]
    NotUtf8,
    /// The parser's message, which must have gone through [`Unjudged::malformed`].
    #[error("{0}")]
    Malformed(String),
    #[error("it has no object")]
    NoObject,
    #[error("the {kind} is larger than 1 MiB")]
    LargeObject { kind: &'static str },
    #[error("its old and new keys make over 200,000 variables in the workloads that read it")]
    ManyVariables,
    #[error("its ConfigMaps could not be read")]
    ConfigMapsUnread,
    #[error("it took too long")]
    TookTooLong,
    #[error("{0}")]
    Panicked(String),
    #[error("an internal error")]
    Internal,
}

impl Unjudged {
    /// A parser quotes what it could not read, and that may be a secret.
    pub fn malformed(error: &impl std::fmt::Display) -> Self {
        Self::Malformed(redact::without_quoted(&error.to_string()))
    }
}
