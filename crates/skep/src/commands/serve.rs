//! `skep serve`.

use std::env::{self, VarError};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use serde_json::json;
use skep_config::{Config, Secret};
use skep_error::{Error, Result};
use skep_jobs::cursor::Lookback;
use skep_server::{Limits, Options, Server, TlsFiles, random_password};
use skep_terminal::{StopSignal, open_warehouse, print, say};

/// Serve the warehouse to Hive's clients and BI tools, and to a browser
///
/// Clients give any user name, and the password in SKEP_SERVE_PASSWORD. If that is unset, a random password is printed.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The port for HiveServer2's protocol, binary and HTTP. 0 picks a free one
    #[arg(long, value_name = "PORT", default_value_t = 10000)]
    hive_port: u16,
    /// The port for the web console. 0 picks a free one
    #[arg(long, value_name = "PORT", default_value_t = 10002)]
    web_port: u16,
    /// The IP address to listen on. Any but loopback needs TLS or --allow-plaintext
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    listen: IpAddr,
    /// Use TLS on both ports, with the certificate chain in this PEM file
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM with no passphrase
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Let the password and the data cross the network unencrypted
    #[arg(long, conflicts_with = "tls_cert")]
    allow_plaintext: bool,
    /// A name that browsers and HTTP clients call this machine by. May be repeated
    #[arg(long, value_name = "NAME")]
    host: Vec<String>,
    /// Let clients create, change and drop tables
    #[arg(long)]
    allow_writes: bool,
    /// The most sessions that may be open at once
    #[arg(long, value_name = "N", default_value_t = Limits::default().sessions)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=100_000))]
    max_sessions: usize,
    /// Close a session that is unused for this long, such as 90s, 30m or 8h [default: 1h]
    #[arg(long, value_name = "TIME", value_parser = idle_time)]
    idle_timeout: Option<Duration>,
}

const EXAMPLES: &str = "\
Examples:
  skep serve
  skep serve --allow-writes --idle-timeout 8h
  skep serve --listen 0.0.0.0 --tls-cert chain.pem --tls-key key.pem --host \"$(hostname)\"";

const PASSWORD_VARIABLE: &str = "SKEP_SERVE_PASSWORD";

impl Args {
    pub(super) fn run(self, config: &Config, json: bool) -> Result<()> {
        let (password, is_random) = match env::var(PASSWORD_VARIABLE) {
            Ok(text) => (Secret::new(text), false),
            Err(VarError::NotPresent) => (random_password()?, true),
            Err(VarError::NotUnicode(_)) => return Err(Error::usage(format!("{PASSWORD_VARIABLE} is not UTF-8 text"))),
        };
        let options = self.options(password);
        let warehouse = open_warehouse(config)?;
        let stop = StopSignal::listen()?;
        let server = Server::start(warehouse, options.clone())?;

        let (scheme, ssl) = if options.tls.is_some() { ("https", ";ssl=true") } else { ("http", "") };
        let jdbc = format!("jdbc:hive2://{}/default{ssl}", authority(server.hive_address(), &options.hosts));
        let console = format!("{scheme}://{}/", authority(server.web_address(), &options.hosts));
        let access = if options.allows_writes { "for reading and writing" } else { "read-only" };
        let mut lines = vec![format!("Serving the warehouse, {access}. Ctrl-C stops it.")];
        lines.extend(is_random.then(|| format!("  Password:  {}", options.password.expose())));
        lines.extend([format!("  JDBC:      {jdbc}"), format!("  Console:   {console}")]);
        say(lines.join("\n"));
        if json {
            print(json!({ "status": "serving", "jdbc": jdbc, "console": console }))?;
        }
        stop.wait();
        Ok(())
    }

    fn options(self, password: Secret) -> Options {
        let limits = Limits::default();
        let idle_time = self.idle_timeout.unwrap_or(limits.idle_time);
        let connections = limits.connections.max(self.max_sessions * (limits.connections / limits.sessions));
        Options {
            address: self.listen,
            hive_port: self.hive_port,
            web_port: self.web_port,
            password,
            tls: self.tls_cert.zip(self.tls_key).map(|(certificates, key)| TlsFiles { certificates, key }),
            allows_plaintext: self.allow_plaintext,
            hosts: self.host,
            allows_writes: self.allow_writes,
            limits: Limits { sessions: self.max_sessions, connections, idle_time, ..limits },
        }
    }
}

/// The host and the port, as a client would write them.
fn authority(address: SocketAddr, hosts: &[String]) -> String {
    match hosts.first() {
        Some(host) if !address.ip().is_loopback() => format!("{host}:{}", address.port()),
        _ if address.ip().is_unspecified() => format!("{}:{}", Ipv4Addr::LOCALHOST, address.port()),
        _ => address.to_string(),
    }
}

/// A time is written as for `--lookback`, but a bare number is of seconds.
fn idle_time(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(Lookback::Time(micros @ 1..)) => Ok(Duration::from_micros(micros.unsigned_abs())),
        Ok(Lookback::Rows(seconds @ 1..)) => Ok(Duration::from_secs(seconds as u64)),
        _ => Err("expected a time such as 90s, 30m, 8h or 2d"),
    }
}
