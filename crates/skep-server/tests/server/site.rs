//! A server of a test's own, on free ports and in a temporary home.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use skep_config::{Config, Secret};
use skep_engine::{STACK_BYTES, Session, statements};
use skep_error::Result;
use skep_server::{Options, Server};
use skep_warehouse::Warehouse;
use tempfile::TempDir;

pub(crate) const PASSWORD: &str = "open-sesame";

pub(crate) struct Site {
    pub(crate) server: Server,
    pub(crate) warehouse: Arc<Warehouse>,
    _home: TempDir,
}

impl Site {
    pub(crate) fn start() -> Self {
        Self::with(|_| ())
    }

    pub(crate) fn with(change: impl FnOnce(&mut Options)) -> Self {
        Self::try_with(change).unwrap()
    }

    pub(crate) fn try_with(change: impl FnOnce(&mut Options)) -> Result<Self> {
        let home = TempDir::new()?;
        let warehouse = Arc::new(Warehouse::open(&Config::load_from(home.path())?)?);
        let mut options = Options::new(Secret::new(PASSWORD));
        change(&mut options);
        Ok(Self { server: Server::start(Arc::clone(&warehouse), options)?, warehouse, _home: home })
    }

    /// Runs statements as the warehouse's owner, and not through the server.
    pub(crate) fn sql(&self, script: &str) {
        let (mut session, script) = (Session::new(Arc::clone(&self.warehouse)), script.to_owned());
        let run = move || statements(&script, None).iter().for_each(|it| drop(session.execute(it).unwrap()));
        thread::Builder::new().stack_size(STACK_BYTES).spawn(run).unwrap().join().unwrap();
    }

    /// One request to the web port. `line` is such as `GET /`.
    pub(crate) fn http(&self, line: &str, headers: &[(&str, &str)], body: &[u8]) -> Reply {
        let address = self.server.web_address();
        exchange(&mut connect(address), address, line, headers, body)
    }
}

/// A server that never answers fails the test, and does not hang it.
pub(crate) fn connect(address: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    stream
}

/// `Host` and `Content-Length` are added unless they are given.
pub(crate) fn exchange(
    stream: &mut (impl Read + Write),
    address: SocketAddr,
    line: &str,
    headers: &[(&str, &str)],
    body: &[u8],
) -> Reply {
    let (host, length) = (address.to_string(), body.len().to_string());
    let usual = [("Host", &*host), ("Content-Length", &*length)];
    let has = |name: &str| headers.iter().any(|(given, _)| given.eq_ignore_ascii_case(name));
    let missing =
        usual.iter().filter(|(name, _)| !(has(name) || *name == "Content-Length" && has("Transfer-Encoding")));
    let lines: String = headers.iter().chain(missing).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    stream.write_all(&[format!("{line} HTTP/1.1\r\n{lines}\r\n").as_bytes(), body].concat()).unwrap();
    Reply::read(stream)
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(String, String)>,
    pub(crate) body: Vec<u8>,
}

impl Reply {
    pub(crate) fn read(stream: impl Read) -> Self {
        let mut stream = BufReader::new(stream);
        let status = next_line(&mut stream).split(' ').nth(1).expect("no reply").parse().unwrap();
        let header = || next_line(&mut stream).split_once(": ").map(|(name, it)| (name.to_owned(), it.to_owned()));
        let mut reply = Self { status, headers: std::iter::from_fn(header).collect(), body: Vec::new() };
        if reply.header("transfer-encoding").is_none() {
            reply.body = vec![0; reply.header("content-length").map_or(0, |length| length.parse().unwrap())];
            stream.read_exact(&mut reply.body).unwrap();
            return reply;
        }
        loop {
            let length = u64::from_str_radix(&next_line(&mut stream), 16).unwrap();
            (&mut stream).take(length).read_to_end(&mut reply.body).unwrap();
            next_line(&mut stream);
            if length == 0 {
                return reply;
            }
        }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

fn next_line(stream: &mut impl BufRead) -> String {
    stream.lines().next().transpose().unwrap().unwrap_or_default()
}
