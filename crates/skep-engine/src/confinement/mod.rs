//! Sessions for a server's clients, who must not reach the machine that it runs on.
//!
//! [`statements`] decides on each kind of statement. What a query can hold at any depth is refused where it is resolved:
//! paths by the [warehouse](skep_warehouse::Warehouse::confined), programs in `transform`, local files in `in_file`, and
//! the environment in `settings`.

mod constants;
mod definitions;
mod statements;

use std::sync::Arc;

pub(crate) use constants::bounded_constants;
pub(crate) use definitions::Definitions;
use skep_error::{Error, Result};

use crate::Session;

/// A syntax tree and its plan take hundreds of times the size of their text.
const MAX_STATEMENT_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(crate) struct Confinement {
    allows_writes: bool,
}

impl Session {
    /// Keeps the session from this machine's files, environment, programs and passwords, and from other addresses.
    pub fn confined(mut self, allows_writes: bool) -> Self {
        self.warehouse = Arc::new(self.warehouse.confined());
        self.settings.is_confined = true;
        self.confinement = Some(Confinement { allows_writes });
        self
    }

    /// A session that has none of this one's temporary functions, which may be hiding what a stored text really calls.
    pub(crate) fn confined_stranger(&self) -> Option<Self> {
        let mut stranger = Self::new(Arc::clone(&self.warehouse)).confined(self.confinement?.allows_writes);
        (stranger.database, stranger.running) = (self.database.clone(), self.running.clone());
        Some(stranger.with_dialect(self.dialect))
    }

    pub(crate) fn check_length(&self, statement: &str) -> Result<()> {
        if self.confinement.is_some() && statement.len() > MAX_STATEMENT_BYTES {
            let megabytes = MAX_STATEMENT_BYTES >> 20;
            return Err(Error::refused(format!("a client's statement has at most {megabytes} MB, with its variables"))
                .hint("put long lists of values into a table, and join"));
        }
        Ok(())
    }
}

/// For what no flag lets a client do.
pub(crate) fn never(what: impl std::fmt::Display) -> Error {
    Error::refused(format!("a client cannot {what}")).hint("run the statement on the server, with skep sql")
}
