//! The clients' sessions and their statements, whichever protocol they came by. Every call here may block.

mod budget;
mod client;
mod operation;
mod results;
mod sql;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skep_engine::{Engine, Session};
use skep_error::{Error, Result};
use skep_warehouse::Warehouse;
use uuid::Uuid;

pub(crate) use self::budget::Loan;
pub(crate) use self::client::{Client, HangUp};
pub(crate) use self::operation::{Answer, Need, Operation, State};
use self::results::Room;
pub(crate) use self::sql::{only_statement, use_database};
use crate::Limits;

pub(crate) struct Sessions {
    warehouse: Arc<Warehouse>,
    engine: Arc<Engine>,
    allows_writes: bool,
    limits: Limits,
    room: Arc<Room>,
    clients: Mutex<HashMap<Uuid, Arc<Client>>>,
}

impl Sessions {
    pub(crate) fn new(warehouse: Arc<Warehouse>, allows_writes: bool, limits: Limits) -> Result<Self> {
        let (engine, room) = (Engine::new(warehouse.config())?, Arc::new(Room::new(warehouse.config(), &limits)));
        Ok(Self { warehouse, engine, allows_writes, limits, room, clients: Mutex::default() })
    }

    pub(crate) fn warehouse(&self) -> &Arc<Warehouse> {
        &self.warehouse
    }

    pub(crate) fn allows_writes(&self) -> bool {
        self.allows_writes
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.limits
    }

    pub(crate) fn open(&self) -> Result<Arc<Client>> {
        let mut clients = self.clients.lock();
        if clients.len() >= self.limits.sessions {
            return Err(Error::refused(format!("the server has its limit of {} sessions", self.limits.sessions))
                .hint("close some, or start the server with a higher --max-sessions"));
        }
        let session = Session::new(Arc::clone(&self.warehouse)).with_engine(Arc::clone(&self.engine));
        let session = session.confined(self.allows_writes);
        let client = Arc::new(Client::new(session, Arc::clone(&self.room), self.limits.statements));
        clients.insert(client.id(), Arc::clone(&client));
        Ok(client)
    }

    /// Counts as a use of the session.
    pub(crate) fn find(&self, id: Uuid) -> Result<Arc<Client>> {
        let client = self.clients.lock().get(&id).cloned().inspect(|client| client.touch());
        client.ok_or_else(|| {
            let seconds = self.limits.idle_time.as_secs();
            Error::not_found(format!("the session has been closed, or was idle for {seconds} s")).hint("connect again")
        })
    }

    /// Cancels its statements.
    pub(crate) fn close(&self, id: Uuid) {
        let client = self.clients.lock().remove(&id);
        client.inspect(|client| client.close());
    }

    /// Waits for their statements to clear up after themselves, but no longer than `grace`.
    pub(crate) fn close_all(&self, grace: Duration) {
        let (clients, started) = (self.all(), Instant::now());
        clients.iter().for_each(|client| self.close(client.id()));
        // A running statement holds its client. Dropping the client here lets its session tidy up before we return.
        while clients.iter().any(|client| Arc::strong_count(client) > 1) && started.elapsed() < grace {
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// Ends the statements that are past their time, and closes the idle and the abandoned sessions.
    pub(crate) fn sweep(&self) {
        for client in self.all() {
            if client.sweep() > self.limits.idle_time || client.is_abandoned() {
                self.close(client.id());
            }
        }
    }

    fn all(&self) -> Vec<Arc<Client>> {
        self.clients.lock().values().cloned().collect()
    }
}
