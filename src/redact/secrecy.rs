//! How strongly a name says that its value is secret, and which values it then covers.

use super::{logins, ordinary, references};

/// From least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    #[default]
    Nothing,
    /// As `PROXY_USER`: a secret only as `user:password`, where the password is no plain word and so no group.
    Account,
    /// As `DB_LOGIN`: a secret only as `user:password`.
    Login,
    /// As `CACHE_KEY`: a secret, unless the value looks like an ordinary setting.
    Possible,
    /// As `PROXY_AUTH`: both of the last two.
    Auth,
    /// As `API_KEY` or `TOKEN`: a secret, unless the value is a measure, a file or a well-known choice.
    Likely,
    /// As `PASSWORD`: a secret, unless the value only says where to find one.
    Certain,
}

impl Secrecy {
    /// Whether a value under such a name is a secret.
    pub fn covers(self, value: &str) -> bool {
        match self {
            Self::Nothing => false,
            Self::Account => logins::has_odd_pair(value),
            Self::Login => logins::has_pair(value),
            Self::Auth => logins::has_pair(value) || Self::Possible.covers(value),
            _ if references::is_reference(value) => false,
            Self::Possible => !ordinary::is_ordinary(references::or_default(value)),
            Self::Likely => !ordinary::is_surely_setting(references::or_default(value)),
            Self::Certain => true,
        }
    }
}
