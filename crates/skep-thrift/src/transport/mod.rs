//! The connection under Thrift's protocol: a socket with time limits, and frames and SASL where the server wants them.

mod accept;
pub mod frames;
mod gssapi;
mod kerberos;
mod options;
mod sasl;
mod socket;

use std::io::{self, BufRead, BufReader, Cursor, Read, Write};

use skep_error::{Error, Result};

pub use self::accept::accept_plain;
use self::kerberos::Layer;
pub use self::options::{Options, Protection, Security};
use self::socket::Socket;

/// What is written goes out as one message at each `flush`. After any failure, drop it and connect again.
pub struct Transport {
    socket: BufReader<Socket>,
    is_framed: bool,
    /// Signs or encrypts each frame.
    layer: Option<Layer>,
    incoming: Cursor<Vec<u8>>,
    outgoing: Vec<u8>,
    has_answered: bool,
    failure: Option<Error>,
}

impl Transport {
    /// Connects and logs in. Only errors of the kind `External` are worth another try, or another server.
    pub fn connect(host: &str, port: u16, options: &Options) -> Result<Self> {
        let mut socket = BufReader::with_capacity(64 << 10, Socket::connect(host, port, options.connect_timeout)?);
        let layer = match &options.security {
            Security::None => None,
            Security::Plain { user, password } => {
                sasl::log_in(&mut socket, &mut sasl::Plain { user, password }).map(|()| None)?
            }
            Security::Kerberos { service, client, protections } => {
                let hosts = || socket.get_ref().names(host);
                let mut login = kerberos::Login::start(service, hosts, client, protections)?;
                sasl::log_in(&mut socket, &mut login)?;
                login.into_layer()
            }
        };
        socket.get_mut().set_timeout(options.timeout)?;
        let uses_sasl = !matches!(options.security, Security::None);
        Ok(Self {
            socket,
            is_framed: options.is_framed || uses_sasl,
            layer,
            incoming: Cursor::default(),
            outgoing: Vec::new(),
            has_answered: uses_sasl,
            failure: None,
        })
    }

    /// Why the last read or write failed, with its hints, which the `thrift` crate's errors have no room for.
    pub fn take_failure(&mut self) -> Option<Error> {
        self.failure.take()
    }

    /// Replaces [`Options::timeout`].
    pub fn set_timeout(&mut self, timeout: std::time::Duration) -> Result<()> {
        self.socket.get_mut().set_timeout(timeout)
    }

    pub fn protection(&self) -> Protection {
        self.layer.as_ref().map_or(Protection::Authentication, Layer::protection)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize> {
        if !self.has_answered {
            self.check_first_answer()?;
        }
        if !self.is_framed {
            return Ok(self.socket.read(buffer)?);
        }
        if self.incoming.fill_buf()?.is_empty() {
            let frame = frames::read_frame(&mut self.socket)?;
            self.incoming = Cursor::new(match &mut self.layer {
                Some(layer) => layer.unwrap(&frame)?,
                None => frame,
            });
        }
        Ok(self.incoming.read(buffer)?)
    }

    /// A server that expects another kind of transport shows it in how it takes the first call.
    fn check_first_answer(&mut self) -> Result<()> {
        let hint = "check that the port is the metastore's, and that hive.metastore.sasl.enabled and \
                    hive.metastore.thrift.framed.transport.enabled in hive-site.xml are as on the server";
        let first = self.socket.fill_buf().map_err(|error| Error::from(error).hint(hint))?;
        if sasl::is_refusal(first) {
            return Err(Error::invalid("the server wants a SASL login, and none is configured").hint(
                "set HIVE_CONF_DIR to the folder with the cluster's hive-site.xml, which has \
                 hive.metastore.sasl.enabled and hive.metastore.kerberos.principal",
            ));
        }
        self.has_answered = true;
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        let message = std::mem::take(&mut self.outgoing);
        match &mut self.layer {
            _ if message.is_empty() => Ok(()),
            Some(layer) => frames::write_frame(self.socket.get_mut(), &layer.wrap(&message)?),
            None if self.is_framed => frames::write_frame(self.socket.get_mut(), &message),
            None => Ok(self.socket.get_mut().write_all(&message)?),
        }
    }

    fn fail(&mut self, error: Error) -> io::Error {
        self.failure = Some(error.clone());
        io::Error::other(error)
    }
}

impl Read for Transport {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        self.receive(buffer).map_err(|error| self.fail(error))
    }
}

impl Write for Transport {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.outgoing.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.send().map_err(|error| self.fail(error))
    }
}
