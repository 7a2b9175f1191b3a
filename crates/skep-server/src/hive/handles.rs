//! How clients name their sessions and statements. A handle holds all that is needed, so any connection can use it.

use std::sync::Arc;

use skep_error::{Error, Reason, Result};
use uuid::Uuid;

use super::messages::{Identifier, OperationHandle, SessionHandle};
use crate::sessions::{Client, Operation, Sessions};

impl Identifier {
    /// The guid is what drivers log, and the session's id is what gives access.
    fn new(guid: Uuid, client: &Client) -> Self {
        Self { guid: Box::new(guid.into_bytes()), secret: Box::new(client.id().into_bytes()), ..Self::default() }
    }

    /// To a driver, a session that has gone is a lost connection, which its pool replaces.
    fn client(&self, sessions: &Sessions) -> Result<Arc<Client>> {
        sessions.find(uuid(&self.secret)?).map_err(|error| error.because(Reason::Passing))
    }
}

impl SessionHandle {
    pub(super) fn new(client: &Client) -> Self {
        Self { id: Identifier::new(Uuid::new_v4(), client), ..Self::default() }
    }

    pub(super) fn client_id(&self) -> Result<Uuid> {
        uuid(&self.id.secret)
    }

    pub(super) fn find(&self, sessions: &Sessions) -> Result<Arc<Client>> {
        self.id.client(sessions)
    }
}

impl OperationHandle {
    pub(super) fn new(client: &Client, operation: &Operation, kind: i32, has_result_set: bool) -> Self {
        Self { id: Identifier::new(operation.id(), client), kind, has_result_set, ..Self::default() }
    }

    pub(super) fn find(&self, sessions: &Sessions) -> Result<Arc<Operation>> {
        self.id.client(sessions)?.operation(uuid(&self.id.guid)?)
    }

    pub(super) fn close(&self, sessions: &Sessions) -> Result<()> {
        self.id.client(sessions)?.close_operation(uuid(&self.id.guid)?);
        Ok(())
    }
}

fn uuid(bytes: &[u8]) -> Result<Uuid> {
    Uuid::from_slice(bytes).map_err(|_| Error::invalid("the handle is not one that this server gave out"))
}
