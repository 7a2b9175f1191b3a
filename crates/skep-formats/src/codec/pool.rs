//! Working on a file's blocks on all cores, and taking the results in order.

use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, LazyLock};
use std::{io, thread};

use parking_lot::Mutex;
use skep_error::Error;

type Job = Box<dyn FnOnce() + Send>;

static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));

/// All files share these threads, so the codecs' working memory does not grow with the number of open files.
static WORKERS: LazyLock<Sender<Job>> = LazyLock::new(|| {
    let (sender, jobs) = mpsc::channel::<Job>();
    let jobs = Arc::new(Mutex::new(jobs));
    for _ in 0..*CORES {
        let jobs = Arc::clone(&jobs);
        let next = move || jobs.lock().recv();
        let work = move || {
            while let Ok(job) = next() {
                // Whoever waits for the result learns that there is none.
                let _ = panic::catch_unwind(AssertUnwindSafe(job));
            }
        };
        // If no thread starts, the channel closes and callers do the work themselves.
        let _ = thread::Builder::new().name("codec".to_owned()).spawn(work);
    }
    sender
});

pub(super) struct InOrder<T> {
    results: VecDeque<Receiver<T>>,
}

impl<T: Send + 'static> InOrder<T> {
    pub(super) fn new() -> Self {
        Self { results: VecDeque::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.results.len()
    }

    /// Whether there is work enough to keep every core busy while the oldest result is awaited.
    pub(super) fn is_full(&self) -> bool {
        self.len() >= 2 * *CORES
    }

    pub(super) fn start(&mut self, work: impl FnOnce() -> T + Send + 'static) {
        let (sender, result) = mpsc::sync_channel(1);
        self.results.push_back(result);
        if let Err(refused) = WORKERS.send(Box::new(move || drop(sender.send(work())))) {
            refused.0();
        }
    }

    /// Waits for the oldest result.
    pub(super) fn take(&mut self) -> io::Result<Option<T>> {
        self.results.pop_front().map(|result| result.recv().map_err(|_| thread_failed())).transpose()
    }
}

pub(super) fn thread_failed() -> io::Error {
    io::Error::other(Error::internal("a codec's thread stopped"))
}
