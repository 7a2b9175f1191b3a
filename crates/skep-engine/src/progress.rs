//! How far a job has come, and the way to stop it.

use std::sync::atomic::{AtomicU64, Ordering};

use skep_error::{Error, Kind, Result};
use tokio::sync::watch;

/// Shared between a job and whoever watches it from another thread.
#[derive(Debug, Default)]
pub struct Progress {
    rows: AtomicU64,
    expected_rows: AtomicU64,
    cancelled: watch::Sender<bool>,
}

impl Progress {
    pub fn rows(&self) -> u64 {
        self.rows.load(Ordering::Relaxed)
    }

    /// An estimate, if there is one.
    pub fn expected_rows(&self) -> Option<u64> {
        Some(self.expected_rows.load(Ordering::Relaxed)).filter(|&rows| rows > 0)
    }

    /// Starts counting from zero.
    pub fn start(&self, expected_rows: Option<u64>) {
        self.rows.store(0, Ordering::Relaxed);
        self.expected_rows.store(expected_rows.unwrap_or(0), Ordering::Relaxed);
    }

    pub fn add(&self, rows: usize) {
        self.rows.fetch_add(rows as u64, Ordering::Relaxed);
    }

    /// Makes the job fail at its next batch. A publish that has begun is finished.
    pub fn cancel(&self) {
        self.cancelled.send_replace(true);
    }

    /// Lets the next job run after a cancelled one.
    pub fn resume(&self) {
        self.cancelled.send_replace(false);
    }

    /// Fails if the job has been cancelled.
    pub fn check(&self) -> Result<()> {
        if *self.cancelled.borrow() { Err(interrupted()) } else { Ok(()) }
    }

    /// Waits until the job is cancelled.
    pub async fn cancellation(&self) -> Error {
        // The sender is `self`, so the wait cannot end for any other reason.
        let _ = self.cancelled.subscribe().wait_for(|&cancelled| cancelled).await;
        interrupted()
    }
}

fn interrupted() -> Error {
    Error::new(Kind::Interrupted, "interrupted")
}
