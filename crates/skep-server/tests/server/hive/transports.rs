//! The three ways in, and what happens to a session when its connection ends.

use std::io::{self, Cursor, Read, Write};
use std::thread;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use skep_thrift::transport::frames::{Status, read_step, write_step};
use skep_thrift::{Failure, call};

use super::driver::{Driver, ENDLESS, Execute, MANY, Reply, about, transport};
use crate::site::{PASSWORD, Site, connect};

/// Sends each call as a request, on a connection of its own.
struct Http<'a> {
    site: &'a Site,
    call: Vec<u8>,
    reply: Cursor<Vec<u8>>,
}

impl Write for Http<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.call.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let call = std::mem::take(&mut self.call);
        let reply = self.site.http("POST /cliservice", &[("Authorization", &basic(PASSWORD))], &call);
        assert_eq!((reply.status, reply.header("content-type")), (200, Some("application/x-thrift")));
        self.reply = Cursor::new(reply.body);
        Ok(())
    }
}

impl Read for Http<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.reply.read(buffer)
    }
}

/// Sends a call, and does not wait for its answer.
struct Impatient<S>(S);

impl<S: Write> Write for Impatient<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<S> Read for Impatient<S> {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Ok(0)
    }
}

fn basic(password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("张三:{password}")))
}

#[test]
fn sasl_takes_only_plain_with_the_password() {
    let site = Site::start();
    assert!(transport(&site, Some("guess")).err().unwrap().to_string().contains("the password is wrong"));
    let mut stream = connect(site.server.hive_address());
    write_step(&mut stream, Status::Start, b"GSSAPI").unwrap();
    write_step(&mut stream, Status::Ok, b"ticket").unwrap();
    let (status, reason) = read_step(&mut stream).unwrap();
    assert!(status == Status::Bad && reason.starts_with(b"the server takes only SASL PLAIN"));
}

#[test]
fn without_sasl_nothing_works_before_the_password() {
    let site = Site::start();
    let (owner, bare) = (Driver::connect(&site), || Driver::over(transport(&site, None).unwrap()));
    let refused = call::<Reply>(&mut bare().stream, "ExecuteStatement", 1, &[&owner.request("select 1")]);
    assert!(matches!(refused, Err(Failure::Crashed(message)) if message.contains("must be OpenSession")));
    let mut guesser = bare();
    assert!(guesser.open(9, "guess", &[]).status.message.contains("the password is wrong"));
    let again = call::<Reply>(&mut guesser.stream, "GetInfo", 1, &[&about(&owner.session)]);
    assert!(matches!(again, Err(Failure::Broken(_))));
    let mut driver = bare();
    driver.open(9, PASSWORD, &[]);
    assert_eq!(driver.texts(&format!("select '好' -- {}", "x".repeat(100_000))), ["好"]);
}

#[test]
fn over_http_each_request_needs_the_password_and_a_session_outlives_its_connections() {
    let site = Site::start();
    for headers in [&[][..], &[("Authorization", &*basic("guess"))], &[("Authorization", "Basic ?")]] {
        let reply = site.http("POST /cliservice", headers, b"");
        assert!(reply.status == 401 && reply.header("www-authenticate").unwrap().starts_with("Basic "));
    }
    assert_eq!(site.http("POST /cliservice", &[("Authorization", &basic(PASSWORD))], b"{}").status, 400);
    let mut driver = Driver::over(Http { site: &site, call: Vec::new(), reply: Cursor::default() });
    driver.open(9, "", &[("set:hivevar:x", "好")]);
    assert_eq!(driver.texts("select '${x}'"), ["好"]);
}

#[test]
fn a_dropped_connection_ends_its_session_and_its_statement() {
    let site = Site::with(|options| options.limits.sessions = 1);
    site.sql(MANY);
    let mut driver = Driver::connect(&site);
    for is_async in [true, false] {
        let request = Execute { is_async, ..driver.request(ENDLESS) };
        assert!(call::<Reply>(&mut Impatient(driver.stream), "ExecuteStatement", 1, &[&request]).is_err());
        driver = Driver::over(transport(&site, Some(PASSWORD)).unwrap());
        let mut attempts = (0..1200).inspect(|_| thread::sleep(Duration::from_millis(50)));
        assert!(attempts.any(|_| driver.open(9, "", &[]).status.code == 0));
    }
    // This would wait for a query that still held the table.
    site.sql("drop table many");
}
