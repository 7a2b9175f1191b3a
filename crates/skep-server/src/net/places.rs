//! Which connections may stay.
//!
//! One that has not logged in is a stranger. Strangers have little time, and a newcomer pushes one out rather than
//! being turned away, so idle sockets lock nobody out.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io;
use std::mem::MaybeUninit;
use std::net::{IpAddr, Shutdown};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::event::Event;
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};
use parking_lot::Mutex;
use skep_error::{Error, Result};
use socket2::{SockRef, Socket};

use crate::Limits;
use crate::gate::Gate;
use crate::sessions::HangUp;

pub(super) const MOST_STRANGERS: usize = 256;

pub(super) struct Places {
    most_known: usize,
    login_time: Duration,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    entries: HashMap<u64, Entry>,
    next_id: u64,
    is_stopping: bool,
}

/// Dropping it ends the connection, whichever task or thread is waiting on it.
struct Entry {
    socket: Socket,
    peer: IpAddr,
    stage: Stage,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Stranger {
        since: Instant,
    },
    /// A stranger's HTTP request is being answered. It may hold the password and a long query.
    Heard,
    Known,
}

/// One connection's place, which it gives up by dropping this.
pub(super) struct Place {
    places: Arc<Places>,
    id: u64,
}

impl Places {
    pub(super) fn new(limits: &Limits) -> Self {
        Self { most_known: limits.connections, login_time: limits.login_time, table: Mutex::default() }
    }

    pub(super) fn admit(self: &Arc<Self>, stream: &impl AsFd, peer: IpAddr) -> io::Result<Place> {
        let entry = Entry { socket: SockRef::from(stream).try_clone()?, peer, stage: Stage::stranger() };
        let mut table = self.table.lock();
        if table.is_stopping {
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        if table.strangers().count() >= MOST_STRANGERS {
            table.evict_a_stranger();
        }
        let id = table.next_id;
        table.next_id += 1;
        table.entries.insert(id, entry);
        Ok(Place { places: Arc::clone(self), id })
    }

    pub(super) fn require_room(&self) -> Result<()> {
        if self.table.lock().entries.values().filter(|entry| entry.stage == Stage::Known).count() < self.most_known {
            return Ok(());
        }
        Err(Error::refused(format!("the server has its limit of {} connections", self.most_known))
            .hint("close some, or start the server with a higher --max-sessions"))
    }

    pub(super) fn evict_a_stranger(&self) {
        self.table.lock().evict_a_stranger();
    }

    /// Closes the strangers whose time is up.
    pub(super) fn sweep(&self, now: Instant) {
        let is_late = |stage| matches!(stage, Stage::Stranger { since } if now > since + self.login_time);
        self.table.lock().entries.retain(|_, entry| !is_late(entry.stage));
    }

    pub(super) fn stop_admitting(&self) {
        self.table.lock().is_stopping = true;
    }

    pub(super) fn close_all(&self) {
        self.table.lock().entries.clear();
    }
}

impl Table {
    fn strangers(&self) -> impl Iterator<Item = (u64, IpAddr, Instant)> {
        self.entries.iter().filter_map(|(id, entry)| match entry.stage {
            Stage::Stranger { since } => Some((*id, entry.peer, since)),
            Stage::Heard | Stage::Known => None,
        })
    }

    /// The oldest from the address that has the most, so that a flood pushes out only itself.
    fn evict_a_stranger(&mut self) {
        let mut counts = HashMap::<IpAddr, usize>::new();
        self.strangers().for_each(|(_, peer, _)| *counts.entry(peer).or_default() += 1);
        if let Some((id, ..)) = self.strangers().max_by_key(|(_, peer, since)| (counts.get(peer), Reverse(*since))) {
            self.entries.remove(&id);
        }
    }
}

impl Entry {
    fn has_hung_up(&self) -> bool {
        match self.socket.recv_with_flags(&mut [MaybeUninit::uninit()], libc::MSG_PEEK | libc::MSG_DONTWAIT) {
            Ok(waiting) => waiting == 0 || self.ends_after_unread_bytes().unwrap_or(false),
            Err(error) => !matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted),
        }
    }

    /// A client that leaves may first send TLS's goodbye, or one more call. Peeking cannot see past those.
    fn ends_after_unread_bytes(&self) -> io::Result<bool> {
        let (mut poll, mut events) = (Poll::new()?, Events::with_capacity(1));
        poll.registry().register(&mut SourceFd(&self.socket.as_raw_fd()), Token(0), Interest::READABLE)?;
        poll.poll(&mut events, Some(Duration::ZERO))?;
        Ok(events.iter().any(Event::is_read_closed))
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

impl Stage {
    pub(super) fn stranger() -> Self {
        Self::Stranger { since: Instant::now() }
    }
}

impl Place {
    pub(super) fn is_known(&self) -> bool {
        self.stage() == Some(Stage::Known)
    }

    pub(super) fn enter(&self, stage: Stage) {
        if let Some(entry) = self.places.table.lock().entries.get_mut(&self.id) {
            entry.stage = stage;
        }
    }

    /// Holds a stranger back while passwords are being guessed, and fails if it loses its place meanwhile.
    pub(super) async fn wait_at(&self, gate: &Gate) -> Result<()> {
        if let Some(pause) = gate.pause(Instant::now()) {
            tokio::time::sleep(pause).await;
        }
        self.stage().map(drop).ok_or_else(|| Error::refused("the connection did not log in in time"))
    }

    pub(super) fn hang_up(&self) -> HangUp {
        let (places, id) = (Arc::clone(&self.places), self.id);
        Arc::new(move || places.table.lock().entries.get(&id).is_none_or(Entry::has_hung_up))
    }

    fn stage(&self) -> Option<Stage> {
        self.places.table.lock().entries.get(&self.id).map(|entry| entry.stage)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.places.table.lock().entries.remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::{TcpListener, TcpStream};
    use std::os::unix::net::UnixStream;

    use super::*;

    fn admit(places: &Arc<Places>, peer: u8) -> Place {
        places.admit(&UnixStream::pair().unwrap().0, [127, 0, 0, peer].into()).unwrap()
    }

    #[test]
    fn a_flood_pushes_out_only_its_own_oldest() {
        let places = Arc::new(Places::new(&Limits::default()));
        let (neighbour, known) = (admit(&places, 1), admit(&places, 2));
        known.enter(Stage::Known);
        let flood: Vec<_> = (0..MOST_STRANGERS + 9).map(|_| admit(&places, 2)).collect();
        assert!(neighbour.stage().is_some() && known.is_known());
        assert!(flood[..10].iter().all(|it| it.stage().is_none()) && flood[10..].iter().all(|it| it.stage().is_some()));
    }

    #[test]
    fn a_hang_up_is_seen_behind_unread_bytes() {
        let (places, listener) = (Arc::new(Places::new(&Limits::default())), TcpListener::bind("127.0.0.1:0").unwrap());
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (stream, peer) = listener.accept().unwrap();
        let place = places.admit(&stream, peer.ip()).unwrap();
        let has_hung_up = place.hang_up();
        client.write_all(b"goodbye").unwrap();
        stream.peek(&mut [0]).unwrap();
        assert!(!has_hung_up());
        drop(client);
        assert!((0..1000).inspect(|_| std::thread::sleep(Duration::from_millis(10))).any(|_| has_hung_up()));
    }

    #[test]
    fn only_strangers_run_out_of_time() {
        let places = Arc::new(Places::new(&Limits::default()));
        let all = [Stage::stranger(), Stage::Heard, Stage::Known].map(|stage| {
            let place = admit(&places, 1);
            place.enter(stage);
            place
        });
        places.sweep(Instant::now() + places.login_time * 2);
        assert_eq!(all.map(|place| place.stage().is_some()), [false, true, true]);
    }
}
