//! A shared secret that is compared in constant time, and never printed.

use axum::http::{HeaderMap, HeaderValue, header};
use headers::{
    Authorization, HeaderMapExt,
    authorization::{Basic, Bearer},
};
use sha2::{Digest, Sha256};

#[derive(Clone)]
pub struct Token(String);

impl std::str::FromStr for Token {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim() {
            "" => Err("it is empty"),
            token => Ok(Self(token.into())),
        }
    }
}

impl std::fmt::Debug for Token {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(crate::redact::REDACTED)
    }
}

impl Token {
    /// Digests are compared, so the time taken says nothing of the token.
    fn is(&self, given: &str) -> bool {
        Sha256::digest(given) == Sha256::digest(&self.0)
    }

    pub fn bearer(&self) -> Result<HeaderValue, header::InvalidHeaderValue> {
        let mut value = HeaderValue::try_from(format!("Bearer {}", self.0))?;
        value.set_sensitive(true);
        Ok(value)
    }

    /// As a bearer token, or from a browser as the password.
    pub fn authorizes(&self, headers: &HeaderMap) -> bool {
        headers
            .typed_get::<Authorization<Bearer>>()
            .is_some_and(|given| self.is(given.token()))
            || headers
                .typed_get::<Authorization<Basic>>()
                .is_some_and(|given| self.is(given.password()))
    }
}
