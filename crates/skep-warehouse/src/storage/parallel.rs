//! Waiting for many calls at once.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use skep_error::{Error, Result};

use crate::Location;

const MAX_THREADS: usize = 32;

/// Does work at each item's place: side by side if a server is involved, and else in turn, which is then quicker.
pub fn for_each_place<T: Sync, R: Send>(
    items: &[T],
    place: impl Fn(&T) -> &Location + Sync,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    match items.iter().any(|item| place(item).is_shared()) {
        true => side_by_side(items, work),
        false => items.iter().map(work).collect(),
    }
}

/// Does work that mostly waits, and returns its results in order. After a failure no more is started.
pub fn side_by_side<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let indexes =
            std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|it| *it < items.len());
        let stop = |_: &Error| next.store(items.len(), Ordering::Relaxed);
        indexes.map(|index| (index, work(&items[index]).inspect_err(stop))).collect::<Vec<_>>()
    };
    let mut outcomes = thread::scope(|scope| {
        // If a thread cannot be started, the others do its share.
        let start = |_| thread::Builder::new().spawn_scoped(scope, take_turns).ok();
        let threads: Vec<_> = (1..items.len().min(MAX_THREADS)).filter_map(start).collect();
        let mut outcomes = take_turns();
        for thread in threads {
            outcomes.extend(thread.join().map_err(|_| Error::internal("a call to the storage panicked"))?);
        }
        Ok::<_, Error>(outcomes)
    })?;
    outcomes.sort_unstable_by_key(|(index, _)| *index);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}
