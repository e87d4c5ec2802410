//! Whether a request that failed would fail again.

use super::kinds::status;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permanence {
    /// Such as a conflict, a rate limit, or an API server that is away.
    Passing,
    /// A webhook that is down gives 500, and so may a policy that will never allow the request.
    Unknown,
    /// The request itself was refused.
    Lasting,
}

impl Permanence {
    pub fn of(error: &kube::Error) -> Self {
        match status(error) {
            None | Some(401 | 409 | 429 | 502..=504) => Self::Passing,
            Some(400..=407 | 410..=428) => Self::Lasting,
            Some(_) => Self::Unknown,
        }
    }
}
