//! A TCP connection whose failures say what happened.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use skep_error::{Error, Result};

/// A client reads only when an answer is due, so the end of the stream is an error.
pub(super) struct Socket {
    stream: TcpStream,
    timeout: Duration,
}

impl Socket {
    /// Tries each of the host's addresses. `timeout` also holds for reads and writes until another is set.
    pub(super) fn connect(host: &str, port: u16, timeout: Duration) -> Result<Self> {
        let addresses = (host.trim_matches(['[', ']']), port).to_socket_addrs().map_err(|error| {
            Error::external(format!("cannot find the host {host}: {error}"))
                .hint("check its spelling, DNS and /etc/hosts")
        })?;
        let mut failure = io::Error::other("it has no address");
        for address in addresses {
            match TcpStream::connect_timeout(&address, timeout) {
                Ok(stream) => {
                    stream.set_nodelay(true)?;
                    let mut socket = Self { stream, timeout };
                    return socket.set_timeout(timeout).map(|()| socket);
                }
                Err(error) => failure = error,
            }
        }
        Err(Error::passing(format!("cannot connect to {host}:{port}: {failure}")))
    }

    pub(super) fn set_timeout(&mut self, timeout: Duration) -> Result<()> {
        self.timeout = timeout;
        self.stream.set_read_timeout(Some(timeout))?;
        Ok(self.stream.set_write_timeout(Some(timeout))?)
    }

    /// What the server may call itself, in lower case: the name that its address has, then the one that was given.
    pub(super) fn names(&self, given: &str) -> Vec<String> {
        let canonical = self.stream.peer_addr().ok().and_then(|peer| dns_lookup::lookup_addr(&peer.ip()).ok());
        let canonical = canonical.filter(|name| name.parse::<IpAddr>().is_err());
        let mut names: Vec<_> = canonical.as_deref().into_iter().chain([given]).map(str::to_lowercase).collect();
        names.dedup();
        names
    }

    fn explain(&self, error: io::Error) -> io::Error {
        match error.kind() {
            ErrorKind::WouldBlock | ErrorKind::TimedOut => {
                io::Error::new(ErrorKind::TimedOut, format!("the server did not answer within {:?}", self.timeout))
            }
            _ => error,
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            return match self.stream.read(buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Ok(0) if !buffer.is_empty() => {
                    Err(io::Error::new(ErrorKind::ConnectionAborted, "the server closed the connection"))
                }
                read => read.map_err(|error| self.explain(error)),
            };
        }
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.write(bytes).map_err(|error| self.explain(error))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
