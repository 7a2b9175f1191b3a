//! Locks as leases. They are part of the log's state, so a commit can depend on still having them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use skep_error::{Error, Result};

use super::folder::Folder;
use super::home::{Alive, Home};
use super::log::{Head, Log, back_off};
use super::state::{Claims, Holder, State};
use crate::ledger::{Lock, LockMode};
use crate::stamps::new_id;

/// A silent process that is in nobody's way is given this many leases before its work is cleared.
const PATIENCE: u32 = 60;
/// After this long, a waiter writes a record to learn the store's time: the holder may have been silent for hours.
const ASK_TIME_AFTER: Duration = Duration::from_secs(1);

pub(super) struct Leases {
    pub(super) process: String,
    pub(super) home: Home,
    seconds: u32,
    log: Mutex<Log>,
    /// Never held during a call to the store, and never while waiting for `log`.
    own: Mutex<Own>,
}

#[derive(Default)]
struct Own {
    /// The locks that have not been dropped. The log says which of them still count.
    locks: BTreeMap<String, Claims>,
    /// Removed staging folders, to be forgotten with the next record.
    cleared: BTreeSet<String>,
    /// While there are locks: the sign of life for this machine, and what keeps the renewing thread going.
    alive: Option<(Alive, Sender<()>)>,
    /// When our last record was begun. One clock stops while the machine sleeps, and the other can be set.
    renewed: Option<(Instant, SystemTime)>,
    is_commit_in_doubt: bool,
    /// Each other holder's last beat, and when we first saw it.
    watched: HashMap<String, (u64, Instant)>,
}

struct Lease {
    leases: Arc<Leases>,
    id: String,
}

impl Leases {
    pub(super) fn new(folder: Arc<Folder>, home: Home, seconds: u32) -> Self {
        let log = Mutex::new(Log::new(folder));
        Self { process: new_id(), home, seconds: seconds.max(1), log, own: Mutex::default() }
    }

    /// The newest record.
    pub(super) fn look(&self) -> Result<Arc<Head>> {
        let mut log = self.log.lock();
        log.refresh().map(|()| Arc::clone(&log.head))
    }

    /// The last record that we saw, with no commit of ours left that could still follow it.
    pub(super) fn known(&self) -> Result<Arc<Head>> {
        if self.own.lock().is_commit_in_doubt {
            self.renew()?;
        }
        let mut log = self.log.lock();
        if !log.has_looked() {
            log.refresh()?;
        }
        Ok(Arc::clone(&log.head))
    }

    /// Our next record settles it, as that either follows the commit or takes its number.
    pub(super) fn doubt_commit(&self) {
        self.own.lock().is_commit_in_doubt = true;
    }

    /// [`Log::update`]. Each record also renews our lease, and drops what we are done with.
    pub(super) fn update(&self, mut change: impl FnMut(&Head, &mut State, u64) -> Result<bool>) -> Result<()> {
        let (mut log, mut written) = (self.log.lock(), None);
        log.update(|head, state, number| {
            let began = (Instant::now(), SystemTime::now());
            let is_changed = change(head, state, number)?;
            written = is_changed.then_some(began);
            self.sign(state, number);
            Ok(is_changed)
        })?;
        let mut own = self.own.lock();
        own.renewed = written.or(own.renewed);
        own.is_commit_in_doubt &= written.is_none();
        own.cleared.retain(|id| log.head.state.stagings.contains_key(id));
        Ok(())
    }

    fn sign(&self, state: &mut State, number: u64) {
        let own = self.own.lock();
        state.stagings.retain(|id, _| !own.cleared.contains(id));
        let mut locks = state.holders.remove(&self.process).unwrap_or_default().locks;
        locks.retain(|id, _| own.locks.contains_key(id));
        if !locks.is_empty() {
            let holder = Holder { lease_seconds: self.seconds, beat: number, beat_time: None, locks };
            state.holders.insert(self.process.clone(), holder);
        }
    }

    pub(super) fn renew(&self) -> Result<()> {
        self.update(|_, _, _| Ok(true))
    }

    /// The last record that we saw, while no one can have taken our locks since.
    pub(super) fn secure(&self) -> Result<Arc<Head>> {
        let half = Duration::from_secs(self.seconds.into()) / 2;
        let renewed = self.own.lock().renewed;
        if !renewed.is_some_and(|(steady, wall)| steady.elapsed() < half && wall.elapsed().is_ok_and(|it| it < half)) {
            self.renew()?;
        }
        self.known()
    }

    pub(super) fn forget_staging(&self, id: &str) {
        self.own.lock().cleared.insert(id.to_owned());
    }

    /// Writes a record now if one is owed, and no release of a lock is to come that would carry it.
    pub(super) fn flush(&self) -> Result<()> {
        let own = self.own.lock();
        let is_owed = own.locks.is_empty() && !own.cleared.is_empty();
        drop(own);
        if is_owed { self.renew() } else { Ok(()) }
    }

    /// The ids of the locks that we believe to hold, and that claim any of these names.
    pub(super) fn locks_on(&self, names: &BTreeSet<String>) -> Vec<String> {
        let own = self.own.lock();
        let locks = own.locks.iter().filter(|(_, claims)| claims.keys().any(|name| names.contains(name)));
        locks.map(|(id, _)| id.clone()).collect()
    }

    pub(super) fn holds_alone(&self, name: &str) -> bool {
        self.own.lock().locks.values().any(|claims| claims.get(name) == Some(&LockMode::Exclusive))
    }

    /// This goes by our clock against the store's, so it is never a ground for taking a lock.
    pub(super) fn is_held(&self, name: &str) -> Result<bool> {
        let head = self.look()?;
        Ok(head.state.holders.iter().any(|(process, holder)| {
            let beat = SystemTime::UNIX_EPOCH + Duration::from_millis(holder.beat_time.unwrap_or(head.time));
            holder.locks.values().any(|claims| claims.get(name) == Some(&LockMode::Exclusive))
                && beat.elapsed().unwrap_or_default() <= Duration::from_secs(holder.lease_seconds.into())
                && !self.is_dead(&head, process, 1)
        }))
    }

    pub(super) fn holds_any(&self) -> bool {
        !self.own.lock().locks.is_empty()
    }

    /// A lock that claims nothing yet. Dropping it releases whatever the log has under its id.
    pub(super) fn open(self: &Arc<Self>, id: &str) -> Result<Lock> {
        let mut own = self.own.lock();
        if own.alive.is_none() {
            let (keep, stop) = mpsc::channel();
            let (leases, period) = (Arc::downgrade(self), Duration::from_secs(self.seconds.into()) / 4);
            thread::Builder::new().name("lease".to_owned()).spawn(move || {
                while stop.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                    let Some(leases) = leases.upgrade() else { return };
                    // A failure shows at the commit, if it cost the lease.
                    let _ = leases.update(|_, state, _| Ok(state.holders.contains_key(&leases.process)));
                }
            })?;
            own.alive = Some((self.home.announce(&self.process)?, keep));
        }
        own.locks.insert(id.to_owned(), Claims::new());
        Ok(Box::new(Lease { leases: Arc::clone(self), id: id.to_owned() }))
    }

    /// Takes all the claims at once. `wait` is told a name that is in the way, and says whether to try again. `prepare`
    /// edits the same record, and says whether the lock is still wanted.
    pub(super) fn acquire(
        self: &Arc<Self>,
        id: &str,
        claims: &Claims,
        mut wait: impl FnMut(&str) -> bool,
        prepare: impl Fn(&mut State) -> bool,
    ) -> Result<Option<Lock>> {
        let (lock, began, mut has_asked_time) = (self.open(id)?, Instant::now(), false);
        for round in 1.. {
            let (mut obstacle, mut is_wanted) = (None, true);
            self.update(|head, state, number| {
                obstacle = None;
                is_wanted = state.has_lock(id) || prepare(state);
                if state.has_lock(id) || !is_wanted {
                    return Ok(false);
                }
                obstacle = self.clear_way(head, state, number, claims);
                state.holders.entry(self.process.clone()).or_default().locks.insert(id.to_owned(), claims.clone());
                Ok(obstacle.is_none())
            })?;
            match obstacle {
                None if is_wanted => break,
                Some(name) if wait(&name) => back_off(round),
                _ => return Ok(None),
            }
            if !has_asked_time && began.elapsed() > ASK_TIME_AFTER {
                // One who may only read waits by its own clock.
                has_asked_time = true;
                let _ = self.renew();
            }
            self.look()?;
        }
        self.own.lock().locks.insert(id.to_owned(), claims.clone());
        Ok(Some(lock))
    }

    /// Evicts the dead that hold any of the claims, and gives a name that the living hold.
    fn clear_way(&self, head: &Head, state: &mut State, number: u64, claims: &Claims) -> Option<String> {
        for (process, lock, held) in head.state.locks() {
            let clashes = |(name, mode): &(&String, &LockMode)| {
                held.get(*name).is_some_and(|other| [*other, **mode].contains(&LockMode::Exclusive))
            };
            match claims.iter().find(clashes) {
                None => {}
                Some(_) if process == self.process && !self.own.lock().locks.contains_key(lock) => {}
                Some(_) if self.is_dead(head, process, 1) => state.evict(process, number),
                Some((name, _)) => return Some(name.clone()),
            }
        }
        None
    }

    /// Evicts the processes that are known to be dead, or have been silent for very long.
    pub(super) fn evict_the_dead(&self) -> Result<()> {
        let dead = |head: &Head| -> Vec<String> {
            head.state.holders.keys().filter(|process| self.is_dead(head, process, PATIENCE)).cloned().collect()
        };
        if dead(&*self.known()?).is_empty() {
            return Ok(());
        }
        self.update(|head, state, number| {
            let dead = dead(head);
            dead.iter().for_each(|process| state.evict(process, number));
            Ok(!dead.is_empty())
        })
    }

    /// Silence is measured on one clock at a time: the store's between two records, or ours while we watch.
    fn is_dead(&self, head: &Head, process: &str, leases: u32) -> bool {
        let Some(holder) = head.state.holders.get(process).filter(|_| process != self.process) else { return false };
        let mut own = self.own.lock();
        own.watched.retain(|process, (beat, _)| head.state.holders.get(process).is_some_and(|it| it.beat == *beat));
        let watched = own.watched.entry(process.to_owned()).or_insert((holder.beat, Instant::now())).1.elapsed();
        let stored = Duration::from_millis(head.time.saturating_sub(holder.beat_time.unwrap_or(head.time)));
        // Some stores give times in whole seconds.
        let silence = watched.max(stored.saturating_sub(Duration::from_secs(1)));
        silence > Duration::from_secs(holder.lease_seconds.into()) * leases || self.home.has_seen_die(process)
    }

    pub(super) fn lost(&self) -> Error {
        Error::external(format!("this job was silent for over {} seconds, and another took its locks", self.seconds))
            .hint("run it again; if jobs here pause for that long, raise lease_seconds under [storage] in config.toml")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Self { leases, id } = self;
        leases.own.lock().locks.remove(id);
        let log = leases.log.lock();
        let is_recorded = log.head.state.has_lock(id) || log.is_in_doubt();
        drop(log);
        // If this fails, our next record releases it, or else it lapses.
        let is_released = !is_recorded || leases.renew().is_ok();
        let mut own = leases.own.lock();
        if own.locks.is_empty()
            && let Some((alive, _)) = own.alive.take()
        {
            alive.end(is_released);
        }
    }
}
