//! Connections that cannot write, all to one server.

use mysql::Conn;
use mysql::prelude::Queryable;
use skep_config::Server;
use skep_error::{Error, Result};

use super::connect::{connect, error, is_plain};

/// A reader can be queued behind an ALTER that waits for another of our readers, which only a timeout ends.
/// MySQL 8 would otherwise report table sizes that are up to a day old.
const SETTINGS: [&str; 2] = [
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
    "SET sql_notes = 0, lock_wait_timeout = 60 /*!80003 , information_schema_stats_expiry = 0 */",
];

/// The server that a first connection reached. A balancer may send the next one elsewhere, where its snapshot and its
/// connection ids would mean something else.
#[derive(Clone)]
pub(super) struct Origin {
    pub(super) server: Server,
    identity: Option<String>,
    /// No connection to it has TLS.
    pub(super) is_plain: bool,
    /// The longest statement that it takes.
    pub(super) packet_bytes: usize,
}

impl Origin {
    pub(super) fn connect(server: &Server) -> Result<(Self, Conn)> {
        let mut conn = connect(server)?;
        SETTINGS.iter().try_for_each(|setting| conn.query_drop(setting)).map_err(error)?;
        let facts = conn.query_first("SELECT CONCAT_WS(' ', @@hostname, @@port, @@server_id), @@max_allowed_packet");
        let (identity, packet_bytes) = facts.map_err(error)?.unwrap_or_default();
        Ok((Self { server: server.clone(), identity, is_plain: is_plain(server)?, packet_bytes }, conn))
    }

    pub(super) fn reconnect(&self) -> Result<Conn> {
        let (reached, conn) = Self::connect(&self.server)?;
        if reached.identity == self.identity { Ok(conn) } else { Err(Error::external("another server answered")) }
    }

    /// Ends what one of our connections is running, but not its transaction. False if the server could not be told.
    pub(super) fn kill_query(&self, connection_id: u32) -> bool {
        self.reconnect().is_ok_and(|mut conn| conn.query_drop(format!("KILL QUERY {connection_id}")).is_ok())
    }
}
