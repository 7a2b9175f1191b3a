//! A state that many machines change in turn, each by creating the next numbered record if it is absent.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use serde::Deserialize;
use skep_error::{Context, Error, Result};

use super::folder::{Folder, to_json};
use super::state::{FORMAT, State};
use crate::{Entry, Location};

/// A record is removed only once this many follow it, the oldest first.
const KEPT: u64 = 16;
const TRIES: u32 = 4;
/// A head that was seen this lately is worth building on without another look.
const FRESH: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Head {
    /// Zero before the first record.
    pub(super) number: u64,
    /// By the store's clock, in milliseconds.
    pub(super) time: u64,
    pub(super) state: State,
}

pub(super) struct Log {
    folder: Arc<Folder>,
    pub(super) head: Arc<Head>,
    looked: Option<Instant>,
    /// A put of this number failed. Until some record has the number, ours may still arrive.
    doubt: u64,
}

impl Log {
    pub(super) fn new(folder: Arc<Folder>) -> Self {
        Self { folder, head: Arc::default(), looked: None, doubt: 0 }
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        self.doubt > self.head.number
    }

    pub(super) fn has_looked(&self) -> bool {
        self.looked.is_some()
    }

    /// Moves to the newest record.
    pub(super) fn refresh(&mut self) -> Result<()> {
        let mut tries = 0;
        loop {
            tries += 1;
            let records = self.list()?;
            let newest = records.last().map_or(0, |(number, _)| *number);
            // A slow listing can miss records, and a number that was won twice has none before it.
            let is_whole = newest >= self.head.number && (newest <= 1 || has(&records, newest - 1));
            if !is_whole && tries < TRIES {
                continue;
            }
            let head = match records.last() {
                _ if newest == self.head.number => Ok(Arc::clone(&self.head)),
                Some((number, entry)) => self.read(&entry.location).map(|state| head(*number, entry, state)),
                None => Ok(Arc::default()),
            };
            match head {
                Ok(head) => {
                    (self.head, self.looked) = (head, Some(Instant::now()));
                    return Ok(());
                }
                // It was compacted away meanwhile, or its writer is about to make it readable.
                Err(_) if tries < TRIES => back_off(tries),
                Err(error) => return Err(error),
            }
        }
    }

    /// Has `change` edit the newest state, given the next number, and writes the result if it says so.
    ///
    /// When it is not known whether a record counted, `change` is called again on what the log then holds. So it must
    /// recognise its own work.
    pub(super) fn update(&mut self, mut change: impl FnMut(&Head, &mut State, u64) -> Result<bool>) -> Result<()> {
        if self.looked.is_none_or(|looked| looked.elapsed() > FRESH) {
            self.refresh()?;
        }
        let (mut losses, mut failures) = (0, 0);
        loop {
            let (mut state, number) = (self.head.state.clone(), self.head.number + 1);
            if !change(&self.head, &mut state, number)? {
                return Ok(());
            }
            if number == 1 {
                self.folder.prepare()?;
            }
            state.format = FORMAT;
            match self.append(number, state) {
                Ok(true) => return Ok(()),
                Ok(false) => losses += 1,
                Err(error) => {
                    (self.doubt, failures) = (number, failures + 1);
                    if failures == TRIES {
                        return Err(error.context(format!("cannot write to the ledger {}", self.folder.root)));
                    }
                }
            }
            back_off(losses + failures - 1);
            self.refresh()?;
        }
    }

    /// Whether the record is known to count.
    fn append(&mut self, number: u64, state: State) -> Result<bool> {
        if !self.folder.put(&self.folder.log().join(&format!("{number:020}")), &to_json(&state)?)? {
            return Ok(false);
        }
        // The number may have been free only because its record was compacted away while we were slow.
        let records = self.list()?;
        let is_first = records.last().is_some_and(|(newest, _)| *newest < number + KEPT)
            && (number == 1 || has(&records, number - 1));
        let Some((_, entry)) = records.iter().find(|(it, _)| *it == number && is_first) else { return Ok(false) };
        let is_newest = !has(&records, number + 1);
        (self.head, self.looked) =
            (head(number, entry, state), Instant::now().checked_sub(FRESH * u32::from(!is_newest)));
        self.folder.share_like(entry)?;
        if number.is_multiple_of(KEPT) {
            let mut old = records.iter().take_while(|(old, _)| old + KEPT <= number);
            let _ = old.try_for_each(|(_, entry)| self.folder.storage.remove(&entry.location));
        }
        Ok(true)
    }

    fn list(&self) -> Result<Vec<(u64, Entry)>> {
        let entries = self.folder.storage.list(&self.folder.log()).context(|| "cannot read the ledger")?;
        let number = |entry: &Entry| entry.location.name().parse::<i64>().ok()?.try_into().ok();
        let records = entries.into_iter().filter(|entry| entry.location.name().len() == 20);
        Ok(records.filter_map(|entry| Some((number(&entry)?, entry))).collect())
    }

    fn read(&self, record: &Location) -> Result<State> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let bytes = self.folder.read(record)?;
        if serde_json::from_slice(&bytes).is_ok_and(|Versioned { format }| format > FORMAT) {
            return Err(Error::unsupported(format!("a newer version of skep wrote the ledger {}", self.folder.root))
                .hint("upgrade skep on this machine"));
        }
        serde_json::from_slice(&bytes).map_err(|error| {
            Error::invalid(error)
                .context(format!("the ledger's record {record} is damaged"))
                .hint("stop all skep jobs and move that file away, so that the record before it counts")
        })
    }
}

fn has(records: &[(u64, Entry)], number: u64) -> bool {
    records.iter().any(|(it, _)| *it == number)
}

fn head(number: u64, record: &Entry, mut state: State) -> Arc<Head> {
    let since = record.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let time = u64::try_from(since.as_millis()).unwrap_or_default();
    for holder in state.holders.values_mut() {
        holder.beat_time.get_or_insert(time);
    }
    Arc::new(Head { number, time, state })
}

/// Sleeps for a random time that grows with the round, so that rivals part.
pub(super) fn back_off(round: u32) {
    if round > 0 {
        let longest = 4 << round.min(6);
        thread::sleep(Duration::from_millis(longest / 4 + fastrand::u64(..longest)));
    }
}
