use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use serde_json::json;

use super::{JSON, Visitor, log_in};
use crate::site::{PASSWORD, Site};

#[test]
fn every_call_needs_a_token_that_the_server_gave() {
    let site = Site::start();
    let made_up = "Bearer 6f1c2b0e-8a54-4d0b-9d43-0c5a3f7e2b11";
    for call in "databases database names table preview partitions files pipelines days lineage".split(' ') {
        for headers in [&[][..], &[("Authorization", made_up)]] {
            assert_eq!(site.http(&format!("GET /api/{call}"), headers, b"").status, 401, "{call}");
        }
    }
}

#[test]
fn only_the_password_earns_a_token_and_it_is_no_cookie() {
    let site = Site::start();
    let wrong = log_in(&site, "guess");
    assert_eq!((wrong.status, wrong.header("skep-token")), (403, None));
    let right = log_in(&site, PASSWORD);
    assert!(right.header("skep-token").is_some() && right.header("set-cookie").is_none());
}

#[test]
fn logging_out_ends_that_login_alone() {
    let site = Site::start();
    let (leaving, staying) = (Visitor::new(&site), Visitor::new(&site));
    assert_eq!(site.http("POST /logout", &[JSON, ("Authorization", &leaving.bearer)], b"{}").status, 204);
    assert_eq!(leaving.ask("/api/databases").status, 401);
    assert_eq!(leaving.get("/login"), json!({ "loggedIn": false }));
    assert_eq!(staying.get("/api/databases"), json!(["default"]));
}

#[test]
fn an_idle_login_expires() {
    let idle_time = Duration::from_millis(20);
    let site = Site::with(|options| options.limits.idle_time = idle_time);
    let visitor = Visitor::new(&site);
    thread::sleep(idle_time * 2);
    assert_eq!(visitor.ask("/api/databases").status, 401);
}

#[test]
fn another_page_cannot_call_even_with_a_token() {
    let site = Site::start();
    let visitor = Visitor::new(&site);
    let bearer = ("Authorization", &*visitor.bearer);
    assert_eq!(site.http("POST /logout", &[bearer, ("Content-Type", "text/plain")], b"").status, 403);
    assert_eq!(site.http("GET /api/databases", &[bearer, ("Sec-Fetch-Site", "same-site")], b"").status, 403);
    assert_eq!(visitor.get("/login")["loggedIn"], true);
}

#[test]
fn every_file_of_the_console_is_served_under_the_policy() {
    let (site, root) = (Site::start(), Path::new(env!("CARGO_MANIFEST_DIR")).join("console"));
    let mut paths = vec![root.clone()];
    while let Some(path) = paths.pop() {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace("index.html", "");
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if name != "tsconfig.json" {
            let reply = site.http(&format!("GET /{name}"), &[], b"");
            assert_eq!((reply.status, reply.text()), (200, fs::read_to_string(path).unwrap()), "{name}");
            assert!(reply.header("content-security-policy").unwrap().starts_with("default-src 'none';"));
        }
    }
}
