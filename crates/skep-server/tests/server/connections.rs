//! Ports, and who may stay connected to them.

use std::io::{Read, Write};
use std::net::{Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use skep_config::Secret;
use skep_server::Options;

use crate::site::{PASSWORD, Reply, Site, connect, exchange};

pub(crate) const BAD: u8 = 3;
pub(crate) const COMPLETE: u8 = 5;
/// The start of a call with no SASL before it.
pub(crate) const BARE_CALL: &[u8] = b"\x80\x01\0\x01\0\0\0\x0bOpenSession";

/// Gives the status of the server's answer to SASL PLAIN, and its text.
pub(crate) fn log_in(stream: &mut (impl Read + Write), password: &str) -> (u8, String) {
    let step = |status: u8, text: &str| [&[status][..], &(text.len() as u32).to_be_bytes(), text.as_bytes()].concat();
    stream.write_all(&[step(1, "PLAIN"), step(2, &format!("\0anyone\0{password}"))].concat()).unwrap();
    let mut head = [0; 5];
    stream.read_exact(&mut head).unwrap();
    let mut text = vec![0; u32::from_be_bytes(head[1..].try_into().unwrap()) as usize];
    stream.read_exact(&mut text).unwrap();
    (head[0], String::from_utf8(text).unwrap())
}

pub(crate) fn log_in_to_console(stream: &mut (impl Read + Write), address: SocketAddr) -> Reply {
    let body = format!(r#"{{"password":"{PASSWORD}"}}"#);
    exchange(stream, address, "POST /login", &[("Content-Type", "application/json")], body.as_bytes())
}

/// All that comes until the server closes the connection.
pub(crate) fn rest(mut stream: impl Read) -> String {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

pub(crate) fn failure(change: impl FnOnce(&mut Options)) -> String {
    let error = Site::try_with(change).err().expect("the server started");
    format!("{error}; {}", error.hints().join("; "))
}

fn logged_in(site: &Site) -> TcpStream {
    let mut stream = connect(site.server.hive_address());
    assert_eq!(log_in(&mut stream, PASSWORD).0, COMPLETE);
    stream
}

#[test]
fn wrong_options_name_their_way_out() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    assert!(failure(|options| options.hive_port = port).contains("another with --hive-port"));
    assert!(failure(|options| options.web_port = port).contains("another with --web-port"));
    assert!(failure(|options| options.password = Secret::new("")).contains("SKEP_SERVE_PASSWORD"));
    assert!(failure(|options| options.hosts = vec!["localhost:80".into()]).contains("no scheme, port"));
}

#[test]
fn localhost_is_served_on_ipv6_where_the_machine_has_it() {
    let site = Site::start();
    let has_ipv6 = TcpListener::bind((Ipv6Addr::LOCALHOST, 0)).is_ok();
    let stream = TcpStream::connect((Ipv6Addr::LOCALHOST, site.server.hive_address().port()));
    assert_eq!(stream.ok().map(|mut stream| log_in(&mut stream, PASSWORD).0), has_ipv6.then_some(COMPLETE));
}

#[test]
fn the_hive_port_takes_http_too_and_the_web_port_turns_binary_away() {
    let site = Site::start();
    let (hive, web) = (site.server.hive_address(), site.server.web_address());
    assert_eq!(exchange(&mut connect(hive), hive, "POST /cliservice", &[], b"").status, 401);
    let (status, text) = log_in(&mut connect(web), PASSWORD);
    assert!(status == BAD && text.contains("--hive-port"), "{text}");
}

#[test]
fn a_connection_that_does_not_log_in_is_closed_and_one_that_does_stays() {
    let site = Site::with(|options| options.limits.login_time = Duration::from_secs(3));
    let (hive, web) = (site.server.hive_address(), site.server.web_address());
    let (binary, mut browser, mut visitor) = (logged_in(&site), connect(web), connect(web));
    assert_eq!(log_in_to_console(&mut browser, web).status, 204);
    assert_eq!(exchange(&mut visitor, web, "GET /login", &[], b"").status, 200);
    let stalled = [&b""[..], b"\x01\0\0", b"GET / HTTP/1.1\r\nHo"].map(|start| {
        let mut stream = connect(hive);
        stream.write_all(start).unwrap();
        stream
    });
    stalled.into_iter().chain([visitor]).for_each(|stream| drop(rest(stream)));
    assert_eq!(exchange(&mut browser, web, "GET /login", &[], b"").status, 200);
    binary.set_nonblocking(true).unwrap();
    assert_eq!(binary.peek(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[test]
fn a_silent_connection_is_closed_even_after_its_login() {
    let site = Site::with(|options| {
        (options.limits.idle_time, options.limits.body_time) = (Duration::ZERO, Duration::from_secs(3));
    });
    let (binary, mut browser) = (logged_in(&site), connect(site.server.web_address()));
    assert_eq!(log_in_to_console(&mut browser, site.server.web_address()).status, 204);
    assert_eq!([rest(binary), rest(browser)], ["", ""]);
}

#[test]
fn idle_sockets_lock_nobody_out() {
    let site = Site::with(|options| {
        (options.limits.connections, options.limits.login_time) = (2, Duration::from_secs(3600));
    });
    let idle: Vec<_> = (0..260).map(|_| connect(site.server.hive_address())).collect();
    logged_in(&site);
    assert_eq!(rest(&idle[0]), "");
}

#[test]
fn past_the_limit_a_connection_is_told_so_until_another_ends() {
    let site = Site::with(|options| options.limits.connections = 1);
    let (web, hive) = (site.server.web_address(), site.server.hive_address());
    let mut first = connect(web);
    assert_eq!(log_in_to_console(&mut first, web).status, 204);
    let (status, text) = log_in(&mut connect(hive), PASSWORD);
    assert!(status == BAD && text.contains("limit of 1 connections"), "{text}");
    assert_eq!(site.http("GET /", &[], b"").status, 503);
    drop(first);
    let is_served = |_| {
        std::thread::sleep(Duration::from_millis(20));
        site.http("GET /", &[], b"").status == 200
    };
    assert!((0..3000).any(is_served));
}

#[test]
fn many_wrong_passwords_keep_no_right_one_out() {
    let site = Site::start();
    std::thread::scope(|scope| {
        for _ in 0..40 {
            scope.spawn(|| assert_ne!(log_in(&mut connect(site.server.hive_address()), "wrong").0, COMPLETE));
        }
    });
    logged_in(&site);
    assert_eq!(log_in_to_console(&mut connect(site.server.web_address()), site.server.web_address()).status, 204);
}

#[test]
fn broken_and_dropped_connections_leave_the_server_up() {
    let site = Site::start();
    for first in 0..=u8::MAX {
        for address in [site.server.hive_address(), site.server.web_address()] {
            connect(address).write_all(&[first, 0xff, 0, first, b'\n']).unwrap();
        }
    }
    logged_in(&site);
    assert_eq!(site.http("GET /", &[], b"").status, 200);
}

#[test]
fn stopping_closes_every_connection() {
    let site = Site::start();
    let (binary, mut browser) = (logged_in(&site), connect(site.server.web_address()));
    log_in_to_console(&mut browser, site.server.web_address());
    drop(site);
    assert_eq!([rest(binary), rest(browser)], ["", ""]);
}
