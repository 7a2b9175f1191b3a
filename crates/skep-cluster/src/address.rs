//! A host and a port. The host stays as it was written, since certificates are checked against it.

use std::fmt;
use std::net::IpAddr;

use skep_error::{Error, Result};

pub(crate) const SCHEDULER_PORT: u16 = 50050;

#[derive(Debug, Clone)]
pub(crate) struct Address {
    /// An IPv6 address has its brackets.
    pub(crate) host: String,
    pub(crate) port: u16,
}

impl Address {
    pub(crate) fn parse(text: &str, usual_port: u16) -> Result<Self> {
        // The text is not quoted: it may be a database's URL, with its password.
        let malformed = |_| Error::usage("a cluster's address is HOST or HOST:PORT, such as 127.0.0.1:50050");
        let (host, port) = skep_config::split_address(text).map_err(malformed)?;
        let host = if host.contains(':') { format!("[{host}]") } else { host.to_owned() };
        Ok(Self { host, port: port.unwrap_or(usual_port) })
    }

    pub(crate) fn ip(&self) -> Option<IpAddr> {
        self.host.trim_matches(['[', ']']).parse().ok()
    }

    pub(crate) fn is_loopback(&self) -> bool {
        self.ip().map_or(self.host == "localhost", |ip| ip.is_loopback())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}
