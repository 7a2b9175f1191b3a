//! The threads that serve remote stores, and the bridge from [`Storage`](super::Storage), which blocks, to their
//! clients, which do not.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use futures::FutureExt;
use skep_error::{Error, Result};
use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};

/// They only move bytes and check them.
const MAX_THREADS: usize = 4;

static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(|| {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    let runtime = Builder::new_multi_thread().worker_threads(threads).thread_name("skep-io").enable_all().build();
    runtime.map_err(|error| Error::from(error).context("cannot start the threads for remote storage"))
});

/// For tasks that go on while their caller does other work. The first call starts the threads.
pub(super) fn handle() -> Result<&'static Handle> {
    RUNTIME.as_ref().map(Runtime::handle).map_err(Error::clone)
}

/// Runs a future on this thread, with its sockets, timers and tasks on the I/O threads. A panic becomes an error.
///
/// Unlike `block_on`, it may be called inside another runtime, such as the engine's. Never call it from a task that
/// was spawned on [`handle`].
pub(super) fn wait<T>(future: impl Future<Output = Result<T>>) -> Result<T> {
    let has_workers = Handle::try_current().is_ok_and(|caller| caller.runtime_flavor() == RuntimeFlavor::MultiThread);
    let _inside = handle()?.enter();
    // A future that used up the budget of the task around it would be woken only after that task had returned.
    let mut future = pin!(tokio::task::unconstrained(AssertUnwindSafe(future).catch_unwind()));
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(done) => return done.unwrap_or_else(|_| Err(Error::internal("the store's client panicked"))),
            // The tasks that are queued behind the caller's go to another thread.
            Poll::Pending if has_workers => tokio::task::block_in_place(thread::park),
            Poll::Pending => thread::park(),
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_task_that_waits_does_not_hold_up_the_next() {
        let engine = Builder::new_multi_thread().worker_threads(1).build().unwrap();
        let waiting = engine.spawn(async {
            let next = tokio::spawn(async {});
            wait(async { Ok(tokio::time::timeout(Duration::from_secs(20), next).await.is_ok()) })
        });
        assert!(engine.block_on(waiting).unwrap().unwrap());
    }

    #[test]
    fn a_task_of_another_runtime_can_wait_for_longer_than_its_budget() {
        let count = || {
            wait(async {
                let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
                (0..1000).for_each(|number| sender.send(number).unwrap());
                drop(sender);
                tokio::time::sleep(Duration::from_millis(1)).await;
                Ok(futures::StreamExt::count(futures::stream::poll_fn(|cx| receiver.poll_recv(cx))).await)
            })
        };
        let engine = Builder::new_multi_thread().worker_threads(1).build().unwrap();
        assert_eq!(engine.block_on(engine.spawn(async move { count() })).unwrap().unwrap(), 1000);
    }
}
