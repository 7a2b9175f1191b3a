//! Readers, each of which drives one connection on a thread of its own, so the socket drains while a batch is written.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use arrow::array::RecordBatch;
use parking_lot::Mutex;
use skep_error::{Context, Error, Kind, Result};

use super::batches::{Batches, Piece};
use super::ranges::Ranges;
use super::scan::Scan;
use super::session::{Session, lost};

pub type Reader<T = RecordBatch> = Box<dyn Iterator<Item = Result<T>> + Send>;

pub(super) type SharedSession = Arc<Mutex<Box<dyn Session>>>;

/// `None` marks the end, so that a thread that dies cannot pass for one that has finished.
type Message = Option<Result<Piece>>;

/// What becomes of a value that is not of its column's type.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Misfits {
    Refuse,
    Report,
    RoundOrReport,
}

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
        let batches = |pieces: State| Box::new(pieces.map(|piece| Ok(piece?.batch))) as Reader;
        self.states(Misfits::Refuse).map(batches).collect()
    }

    /// Like [`readers`](Self::readers), but they go on past a row that cannot be read, which the caller must deal with.
    pub fn lenient_readers(&self, round: bool) -> Vec<Reader<Piece>> {
        let misfits = if round { Misfits::RoundOrReport } else { Misfits::Report };
        self.states(misfits).map(|pieces| Box::new(pieces) as Reader<Piece>).collect()
    }

    fn states(&self, misfits: Misfits) -> impl Iterator<Item = State> {
        self.sessions.iter().map(move |session| State::Idle(Arc::clone(&self.work), Arc::clone(session), misfits))
    }

    /// How many zero dates the readers have turned into NULL so far.
    pub fn zero_dates(&self) -> u64 {
        self.work.zero_dates.load(Ordering::Relaxed)
    }
}

impl Work {
    fn run(&self, session: &SharedSession, misfits: Misfits, sender: &SyncSender<Message>) {
        let mut deliver = |piece: Piece| {
            if let (Misfits::Refuse, Some(first)) = (misfits, piece.unreadable.first()) {
                return Err(first.refusal.clone());
            }
            self.zero_dates.fetch_add(piece.zero_dates.len() as u64, Ordering::Relaxed);
            sender.send(Some(Ok(piece))).map_err(|_| Error::new(Kind::Interrupted, "the reader was dropped"))
        };
        let batches = Batches::new(self.scan.description(), misfits == Misfits::RoundOrReport, &mut deliver);
        let result = self.read(session.lock().as_mut(), batches);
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
    Idle(Arc<Work>, SharedSession, Misfits),
    Running(Receiver<Message>),
    Ended,
}

impl Iterator for State {
    type Item = Result<Piece>;

    fn next(&mut self) -> Message {
        let receiver = match std::mem::replace(self, Self::Ended) {
            Self::Idle(work, session, misfits) => {
                let (sender, receiver) = mpsc::sync_channel(1);
                let thread = thread::Builder::new().name("reader".to_owned());
                if let Err(cause) = thread.spawn(move || work.run(&session, misfits, &sender)) {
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
