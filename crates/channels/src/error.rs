//! Failures, sorted by what the caller should do next. None holds a token.

use std::time::Duration;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The account's settings cannot work.
    #[error("{0}")]
    Settings(String),
    #[error("the app refused the credentials: {0}")]
    Credentials(String),
    /// Nothing was done. With `whole_account`, every chat must wait.
    #[error("the app asked for a pause of {} s", wait.as_secs())]
    RateLimited { wait: Duration, whole_account: bool },
    /// Another program is listening with the same credentials.
    #[error("another program is using this account: {reason}")]
    Conflict { reason: String, wait: Duration },
    /// Nothing was done, and plain text may work.
    #[error("the app refused the formatting: {0}")]
    Markup(String),
    /// Nothing was done, and another attempt would end alike.
    #[error("{0}")]
    Refused(String),
    /// Nothing was done, and a later attempt may work.
    #[error("{0}")]
    Unavailable(String),
    /// The request left, and no answer says what became of it.
    #[error("the outcome is unknown: {0}")]
    Unknown(String),
}
