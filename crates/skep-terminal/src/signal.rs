//! Ctrl-C and `kill` cancel the job, so that it clears up after itself.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;
use std::{io, process, thread};

use skep_engine::Progress;
use tokio::runtime::{self, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::error::INTERRUPTED;
use super::say;

/// A job that is waiting for a lock or a server does not see that it is cancelled. Ending it there is always safe.
const GRACE: Duration = Duration::from_secs(2);

static STAYS: AtomicBool = AtomicBool::new(false);
static EXIT_CODE: AtomicU8 = AtomicU8::new(INTERRUPTED);

pub(crate) fn cancel_on_signal(progress: &Arc<Progress>) {
    let progress = Arc::downgrade(progress);
    // If this fails, a signal simply ends the process, and the next command clears up.
    thread::spawn(move || runtime::Builder::new_current_thread().enable_all().build()?.block_on(watch(progress)));
}

/// Keeps a prompt alive after Ctrl-C, unless it is pressed again before the statement has ended.
pub(crate) fn stay_after_signal() {
    STAYS.store(true, Ordering::Relaxed);
}

/// For a drop-in command whose original has a code of its own for that.
pub fn exit_on_signal_with(code: u8) {
    EXIT_CODE.store(code, Ordering::Relaxed);
}

/// Ctrl-C or `kill`, for a command that runs until it is told to stop.
pub struct StopSignal {
    signals: [Signal; 2],
    runtime: Runtime,
}

impl StopSignal {
    /// From now on, neither ends the process.
    pub fn listen() -> io::Result<Self> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let _inside = runtime.enter();
        Ok(Self { signals: [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?], runtime })
    }

    pub fn wait(self) {
        let [mut interrupt, mut terminate] = self.signals;
        self.runtime.block_on(async {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        });
    }
}

async fn watch(progress: Weak<Progress>) -> io::Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    loop {
        let mut stays = tokio::select! {
            _ = interrupt.recv() => STAYS.load(Ordering::Relaxed),
            _ = terminate.recv() => false,
        };
        if let Some(progress) = progress.upgrade() {
            stays &= progress.check().is_ok();
            progress.cancel();
        }
        if !stays {
            tokio::time::sleep(GRACE).await;
            say("Error: interrupted while waiting. The write in hand, if any, is either whole or not made at all.");
            process::exit(EXIT_CODE.load(Ordering::Relaxed).into());
        }
    }
}
