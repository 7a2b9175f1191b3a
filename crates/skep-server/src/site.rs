//! What every connection shares.

use skep_error::{Error, Result};

use crate::gate::Gate;
use crate::sessions::Sessions;

pub(crate) struct Site {
    pub(crate) sessions: Sessions,
    pub(crate) gate: Gate,
    pub(crate) is_tls: bool,
}

/// An extension on the answer to a client that has proved itself. Its connection then counts as logged in.
#[derive(Clone, Copy)]
pub(crate) struct LoggedIn;

/// Runs `work` where it may block, on a stack that is deep enough for SQL.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| Err(Error::internal("the request ended abruptly")))
}
