//! Binding a port, and accepting on it for as long as the server runs.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use skep_error::{Error, Result};
use tokio::net::{TcpListener, TcpSocket};

use super::{Front, connection};

const BACKLOG: u32 = 1024;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(50);
/// A port that is free on 127.0.0.1 may be taken on ::1.
const TRIES_FOR_A_FREE_PORT: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Port {
    Hive,
    Web,
}

pub(super) struct Bound {
    port: Port,
    address: SocketAddr,
    listeners: Vec<TcpListener>,
}

pub(super) fn bind(port: Port, address: SocketAddr) -> Result<Bound> {
    let mut bound = bind_with_twin(port, address);
    for _ in 1..if address.port() == 0 { TRIES_FOR_A_FREE_PORT } else { 1 } {
        bound = bound.or_else(|_| bind_with_twin(port, address));
    }
    bound.map_err(|error| {
        let flag = if port == Port::Hive { "--hive-port" } else { "--web-port" };
        let hint = match error.kind() {
            ErrorKind::AddrInUse => format!("stop the program that has the port, or choose another with {flag}"),
            ErrorKind::PermissionDenied => format!("choose a port above 1023 with {flag}"),
            _ => "give --listen an address of this machine".to_owned(),
        };
        Error::from(error).context(format!("cannot listen on {address}")).hint(hint)
    })
}

/// Many clients take `localhost` for ::1. They would miss the server, or give its password to whoever had that port.
fn bind_with_twin(port: Port, address: SocketAddr) -> io::Result<Bound> {
    let first = listener(address)?;
    let address = first.local_addr()?;
    let mut listeners = vec![first];
    if address.ip() == Ipv4Addr::LOCALHOST || address.ip() == Ipv4Addr::UNSPECIFIED {
        match listener((Ipv6Addr::LOCALHOST, address.port()).into()) {
            Ok(twin) => listeners.push(twin),
            Err(error) if error.kind() == ErrorKind::AddrInUse => return Err(error),
            // The machine has no IPv6.
            Err(_) => {}
        }
    }
    Ok(Bound { port, address, listeners })
}

fn listener(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

impl Bound {
    pub(super) fn start(self, front: &Arc<Front>) -> SocketAddr {
        for listener in self.listeners {
            tokio::spawn(accept(listener, self.port, Arc::clone(front)));
        }
        self.address
    }
}

async fn accept(listener: TcpListener, port: Port, front: Arc<Front>) {
    loop {
        let (stream, peer) = persist(&front, || listener.accept()).await;
        let place = persist(&front, || async { front.places.admit(&stream, peer.ip()) }).await;
        tokio::spawn(connection::serve(Arc::clone(&front), port, stream, place));
    }
}

/// Most likely an error means that the process is out of file descriptors, and none lasts.
async fn persist<T, F: Future<Output = io::Result<T>>>(front: &Front, attempt: impl Fn() -> F) -> T {
    loop {
        if let Ok(value) = attempt().await {
            return value;
        }
        front.places.evict_a_stranger();
        tokio::time::sleep(PAUSE_AFTER_ERROR).await;
    }
}
