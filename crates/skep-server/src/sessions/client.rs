//! One session, and the statements that it has open.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use skep_engine::{Outcome, STACK_BYTES, Session};
use skep_error::{Context, Error, Result};
use uuid::Uuid;

use super::results::Room;
use super::{Loan, Operation};

/// How soon a statement that waits for its turn sees that it is cancelled.
const TICK: Duration = Duration::from_millis(50);

/// Tells whether the other end of a connection has gone.
pub(crate) type HangUp = Arc<dyn Fn() -> bool + Send + Sync>;

pub(crate) struct Client {
    /// Random, so only its owner can name it.
    id: Uuid,
    session: Mutex<Session>,
    operations: Mutex<HashMap<Uuid, Arc<Operation>>>,
    most_operations: usize,
    room: Arc<Room>,
    last_used: Mutex<Instant>,
    hang_up: OnceLock<HangUp>,
    is_closed: AtomicBool,
}

impl Client {
    pub(super) fn new(session: Session, room: Arc<Room>, most_operations: usize) -> Self {
        let (session, last_used) = (Mutex::new(session), Mutex::new(Instant::now()));
        Self {
            id: Uuid::new_v4(),
            session,
            operations: Mutex::default(),
            most_operations,
            room,
            last_used,
            hang_up: OnceLock::new(),
            is_closed: AtomicBool::new(false),
        }
    }

    pub(crate) fn id(&self) -> Uuid {
        self.id
    }

    /// Runs `work` on a thread of its own, when the session's other statements have their first rows.
    pub(crate) fn start(
        self: &Arc<Self>,
        timeout: Option<Duration>,
        work: impl FnOnce(&mut Session) -> Result<Outcome> + Send + 'static,
    ) -> Result<Arc<Operation>> {
        let mut operations = self.operations.lock();
        // Nothing could cancel a statement that started after the session was swept away.
        if self.is_closed.load(Ordering::Relaxed) {
            return Err(Error::not_found("the session has been closed").hint("connect again"));
        }
        if operations.len() >= self.most_operations {
            let released = operations.values().filter_map(|operation| Some((operation.released()?, operation.id())));
            let (_, oldest) = released.min().ok_or_else(|| {
                Error::refused(format!("the session has its limit of {} open statements", operations.len()))
                    .hint("close each statement or cursor when its rows have been read")
            })?;
            operations.remove(&oldest);
        }
        let operation = Arc::new(Operation::new(timeout));
        let (client, running) = (Arc::clone(self), Arc::clone(&operation));
        let run = move || {
            let complete = || running.complete(client.in_turn(&running, work), &client.room);
            if catch_unwind(AssertUnwindSafe(complete)).is_err() {
                running.complete(Err(Error::internal("the statement panicked")), &client.room);
            }
        };
        thread::Builder::new().stack_size(STACK_BYTES).spawn(run).context(|| "cannot start the statement")?;
        operations.insert(operation.id(), Arc::clone(&operation));
        Ok(operation)
    }

    fn in_turn(&self, operation: &Operation, work: impl FnOnce(&mut Session) -> Result<Outcome>) -> Result<Outcome> {
        loop {
            operation.progress().check()?;
            if let Some(mut session) = self.session.try_lock_for(TICK) {
                session.report_to(Arc::clone(operation.progress()));
                let outcome = work(&mut session);
                session.report_to(Arc::default());
                operation.leaves_session_in(session.database());
                return outcome;
            }
        }
    }

    /// For brief work, on a thread with a stack of [`STACK_BYTES`]. `None` while a statement is running.
    pub(crate) fn with_session<T>(&self, work: impl FnOnce(&mut Session) -> T) -> Option<T> {
        self.session.try_lock_for(TICK).map(|mut session| work(&mut session))
    }

    /// Counts a scratch file of the caller's against the limit for results.
    pub(crate) fn borrow_disk(&self, bytes: usize) -> Result<Loan> {
        self.room.lend_disk(bytes)
    }

    pub(crate) fn operation(&self, id: Uuid) -> Result<Arc<Operation>> {
        self.operations.lock().get(&id).cloned().ok_or_else(|| Error::not_found("the statement has been closed"))
    }

    /// Cancels it, if it is still running.
    pub(crate) fn close_operation(&self, id: Uuid) {
        let operation = self.operations.lock().remove(&id);
        operation.inspect(|operation| operation.cancel());
    }

    pub(super) fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
        std::mem::take(&mut *self.operations.lock()).values().for_each(|operation| operation.cancel());
    }

    /// Has a sweep close the session when its connection ends, which a thread that waits for rows would not see.
    pub(crate) fn end_with(&self, hang_up: HangUp) {
        self.hang_up.get_or_init(|| hang_up);
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.hang_up.get().is_some_and(|has_hung_up| has_hung_up())
    }

    pub(super) fn touch(&self) {
        *self.last_used.lock() = Instant::now();
    }

    /// Applies the statements' time limits, and says how long the session has been idle.
    pub(super) fn sweep(&self) -> Duration {
        if self.operations.lock().values().filter(|operation| operation.sweep()).count() > 0 {
            self.touch();
        }
        self.last_used.lock().elapsed()
    }
}
