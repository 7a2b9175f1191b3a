//! `sslmode`, on servers with and without TLS.

use std::fs;

use skep_config::Connection;
use skep_databases::Source;
use skep_testkit::{Certificates, MariaDb, Postgres};

use crate::import::{assert_holds, explain, query, read};

/// `rule` is the kind of line in `pg_hba.conf`, and `holder` the certificate that the server shows.
fn server_with_tls(files: &Certificates, holder: &str, rule: &str) -> Postgres {
    let [certificate, key] =
        ["pem", "key"].map(|kind| fs::read_to_string(files.path(&format!("{holder}.{kind}"))).unwrap());
    let rules = format!("local all all trust\n{rule} all all 127.0.0.1/32 scram-sha-256\n");
    Postgres::start(&["ssl=on"], &[("server.crt", &certificate), ("server.key", &key), ("pg_hba.conf", &rules)])
}

/// Whether the session is encrypted, or else the error and its hints.
fn log_in(url: &str, parameters: &str) -> Result<bool, String> {
    let source = Source::connect(&Connection::parse(&format!("{url}?{parameters}")).unwrap());
    let source = source.map_err(|error| explain(&error))?;
    Ok(read(&source, &query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")) == ["true"])
}

#[track_caller]
fn assert_refused(url: &str, parameters: &str, reason: &str) {
    let message = log_in(url, parameters).unwrap_err();
    assert_holds(&message, reason);
    assert!(!message.contains(MariaDb::PASSWORD), "{message}");
}

#[test]
fn each_mode_encrypts_and_checks_what_it_says() {
    let (files, strangers) = (Certificates::generate(), Certificates::generate());
    let server = server_with_tls(&files, "server", "host");
    let by_address = server.database().url();
    let by_name = by_address.replace("127.0.0.1", "localhost");
    let [ours, theirs] = [&files, &strangers].map(|files| format!("sslrootcert={}", files.path("ca.pem")));
    for (mode, is_encrypted) in [("disable", false), ("allow", false), ("prefer", true), ("require", true)] {
        assert_eq!(log_in(&by_address, &format!("sslmode={mode}")), Ok(is_encrypted), "{mode}");
    }
    assert_eq!(log_in(&by_address, "ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory"), Ok(true));
    assert_eq!(log_in(&by_address, "channel_binding=require"), Ok(true));
    assert_eq!(log_in(&by_address, &format!("sslmode=verify-ca&{ours}")), Ok(true));
    assert_eq!(log_in(&by_name, &format!("sslmode=verify-full&{ours}")), Ok(true));
    assert_refused(&by_address, &format!("sslmode=verify-full&{ours}"), "not valid for name");
    for mode in ["require", "verify-ca", "verify-full"] {
        assert_refused(&by_name, &format!("sslmode={mode}&{theirs}"), "invalid peer certificate");
    }
    for public in ["sslmode=verify-full", "sslrootcert=system", "ssl=true"] {
        assert_refused(&by_name, public, "invalid peer certificate");
    }
}

#[test]
fn allow_and_prefer_take_what_the_server_insists_on() {
    let files = Certificates::generate();
    for (rule, is_encrypted, refused) in [("hostssl", true, "sslmode=disable"), ("hostnossl", false, "sslmode=require")]
    {
        let server = server_with_tls(&files, "server", rule);
        let url = server.database().url();
        for mode in ["", "sslmode=allow"] {
            assert_eq!(log_in(&url, mode), Ok(is_encrypted), "{rule}, {mode}");
            assert_refused(&url.replace(MariaDb::PASSWORD, "wrong"), mode, "password authentication failed");
        }
        assert_refused(&url, refused, "no pg_hba.conf entry");
    }
}

#[test]
fn a_self_signed_certificate_is_its_own_authority() {
    let files = Certificates::generate();
    let server = server_with_tls(&files, "ca", "hostssl");
    let parameters = format!("sslmode=verify-ca&sslrootcert={}", files.path("ca.pem"));
    assert_eq!(log_in(&server.database().url(), &parameters), Ok(true));
}

#[test]
fn a_server_without_tls_and_mistakes_are_named() {
    let url = Postgres::shared().database().url();
    assert_eq!(log_in(&url, ""), Ok(false));
    for (parameters, reason) in [
        ("sslmode=require", "server does not support TLS"),
        ("sslmode=requrie", "sslmode is not known"),
        ("sslmode=verify-ca", "sslrootcert=FILE"),
        ("sslrootcert=missing.pem", "cannot use sslrootcert missing.pem"),
        ("sslcert=client.pem", "sslcert is not supported"),
    ] {
        assert_refused(&url, parameters, reason);
    }
    assert_refused(&url.replace(&format!(":{}", MariaDb::PASSWORD), ""), "", "password missing");
    assert_refused(&format!("{url}x"), "", "does not exist");
}
