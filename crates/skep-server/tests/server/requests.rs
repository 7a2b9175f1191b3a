//! What every HTTP request must pass. The names here are only ever the text of a header.

use std::time::Duration;

use crate::site::{Site, connect, exchange};

#[test]
fn only_known_names_and_addresses_pass_as_the_host() {
    let site = Site::with(|options| options.hosts = vec!["Known".into()]);
    for host in ["localhost", "LOCALHOST.:1", "127.0.0.1:8080", "[::1]", "[::1]:1", "known:443"] {
        assert_eq!(site.http("GET /", &[("Host", host)], b"").status, 200, "{host}");
    }
    for host in ["", "other", "other:80", "localhost.other", "127.0.0.1.other", "localhost:1@other", "[other]"] {
        let reply = site.http("GET /", &[("Host", host)], b"");
        assert!(reply.status == 403 && reply.text().contains("--host"), "{host}");
    }
    assert_eq!(site.http("GET /", &[("Host", "localhost"), ("Host", "other")], b"").status, 403);
    let hive = site.server.hive_address();
    assert_eq!(exchange(&mut connect(hive), hive, "POST /cliservice", &[("Host", "other")], b"").status, 403);
}

#[test]
fn only_the_servers_own_origin_passes() {
    let site = Site::start();
    let status = |origin| site.http("POST /cliservice", &[("Host", "localhost:1"), ("Origin", origin)], b"").status;
    assert_eq!(["http://localhost:1", "https://localhost:1"].map(status), [401; 2]);
    assert_eq!(["http://localhost:2", "http://localhost", "http://other:1", "null", ""].map(status), [403; 5]);
}

#[test]
fn a_body_past_the_limit_is_refused_however_it_is_sent() {
    let site = Site::with(|options| options.limits.message_bytes = 1 << 20);
    assert_eq!(site.http("POST /cliservice", &[], &vec![0; 1 << 20]).status, 401);
    let body = vec![0; 4 << 20];
    let chunked = [b"400000\r\n", &*body, b"\r\n0\r\n\r\n"].concat();
    for (headers, body) in [(&[][..], body), (&[("Transfer-Encoding", "chunked")], chunked)] {
        let reply = site.http("POST /cliservice", headers, &body);
        assert!(reply.status == 413 && reply.text().contains("limit of 1048576 bytes"), "{}", reply.text());
    }
}

#[test]
fn a_body_that_never_comes_is_given_up() {
    let site = Site::with(|options| {
        (options.limits.body_time, options.limits.login_time) = (Duration::from_millis(50), Duration::from_secs(3600));
    });
    assert_eq!(site.http("POST /cliservice", &[("Content-Length", "9")], b"half").status, 408);
}
