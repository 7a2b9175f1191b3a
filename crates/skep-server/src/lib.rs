//! HiveServer2's protocol and the web console, over one set of confined sessions.

mod console;
mod gate;
mod hive;
mod limits;
mod net;
mod sessions;
mod site;

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

pub use gate::random_password;
pub use limits::Limits;
pub use net::Server;
use skep_config::Secret;

#[derive(Debug, Clone)]
pub struct Options {
    pub address: IpAddr,
    /// 0 picks a free port, here and in `web_port`.
    pub hive_port: u16,
    pub web_port: u16,
    pub password: Secret,
    pub tls: Option<TlsFiles>,
    /// Whether an address other than loopback may go without TLS.
    pub allows_plaintext: bool,
    /// The names that HTTP clients may call the server by, besides `localhost` and its addresses.
    pub hosts: Vec<String>,
    pub allows_writes: bool,
    pub limits: Limits,
}

/// Both are PEM.
#[derive(Debug, Clone)]
pub struct TlsFiles {
    /// The server's own first, then those that sign it.
    pub certificates: PathBuf,
    pub key: PathBuf,
}

impl Options {
    /// Read-only, on free ports of the loopback address.
    pub fn new(password: Secret) -> Self {
        Self {
            address: Ipv4Addr::LOCALHOST.into(),
            hive_port: 0,
            web_port: 0,
            password,
            tls: None,
            allows_plaintext: false,
            hosts: Vec::new(),
            allows_writes: false,
            limits: Limits::default(),
        }
    }
}
