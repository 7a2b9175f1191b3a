//! Readers, each of which drives one connection on a thread of its own, so the socket drains while a batch is written.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use arrow::array::RecordBatch;
use parking_lot::Mutex;
use skep_error::{Context, Error, Kind, Result};

use super::batches::Batches;
use super::ranges::Ranges;
use super::scan::Scan;
use super::session::{Session, lost};

pub type Reader = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

pub(super) type SharedSession = Arc<Mutex<Box<dyn Session>>>;

/// `None` marks the end, so that a thread that dies cannot pass for one that has finished.
type Message = Option<Result<RecordBatch>>;

/// One pass over a selection.
pub struct Reading {
    work: Arc<Work>,
    sessions: Vec<SharedSession>,
}

struct Work {
    scan: Scan,
    ranges: Mutex<Ranges>,
    zero_dates: AtomicU64,
}

impl Reading {
    pub(super) fn new(scan: Scan, ranges: Ranges, sessions: Vec<SharedSession>) -> Self {
        Self { work: Arc::new(Work { scan, ranges: Mutex::new(ranges), zero_dates: AtomicU64::new(0) }), sessions }
    }

    /// One for each connection that the selection can use. Together they give each row once, in no order.
    ///
    /// A reader starts when it is first asked for a batch. Dropping it never waits.
    pub fn readers(&self) -> Vec<Reader> {
        let reader = |session| Box::new(State::Idle(Arc::clone(&self.work), Arc::clone(session))) as Reader;
        self.sessions.iter().map(reader).collect()
    }

    /// How many zero dates the readers have turned into NULL so far.
    pub fn zero_dates(&self) -> u64 {
        self.work.zero_dates.load(Ordering::Relaxed)
    }
}

impl Work {
    fn run(&self, session: &SharedSession, sender: &SyncSender<Message>) {
        let mut deliver = |batch, zero_dates| {
            self.zero_dates.fetch_add(zero_dates, Ordering::Relaxed);
            sender.send(Some(Ok(batch))).map_err(|_| Error::new(Kind::Interrupted, "the reader was dropped"))
        };
        let result = self.read(session.lock().as_mut(), Batches::new(self.scan.description(), &mut deliver));
        let failure = result.context(|| self.scan.failure()).err();
        // If the reader was dropped, nobody is left to tell.
        drop(sender.send(failure.map(Err)));
    }

    fn read(&self, session: &mut dyn Session, mut batches: Batches) -> Result<()> {
        if session.is_lost() {
            return Err(lost());
        }
        loop {
            let Some(range) = self.ranges.lock().take(session, &self.scan.shape)? else {
                return batches.flush();
            };
            session.scan(&self.scan.statement(&range), &self.scan.shape, &mut batches)?;
        }
    }
}

enum State {
    Idle(Arc<Work>, SharedSession),
    Running(Receiver<Message>),
    Ended,
}

impl Iterator for State {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Message {
        let receiver = match std::mem::replace(self, Self::Ended) {
            Self::Idle(work, session) => {
                let (sender, receiver) = mpsc::sync_channel(1);
                let thread = thread::Builder::new().name("reader".to_owned());
                if let Err(cause) = thread.spawn(move || work.run(&session, &sender)) {
                    return Some(Err(cause.into()));
                }
                receiver
            }
            Self::Running(receiver) => receiver,
            Self::Ended => return None,
        };
        let message = receiver.recv().unwrap_or_else(|_| Some(Err(Error::internal("a reader stopped unexpectedly"))));
        if let Some(Ok(_)) = message {
            *self = Self::Running(receiver);
        }
        message
    }
}
