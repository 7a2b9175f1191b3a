//! Logging in to MySQL and MariaDB, with and without TLS.

use arrow::array::AsArray;
use skep_config::Connection;
use skep_databases::{Relation, Source};
use skep_testkit::{Certificates, Database, Flavor, MariaDb};

/// A server whose certificate names `localhost`.
fn server_with_tls(more: &[&str]) -> (MariaDb, Certificates) {
    let files = Certificates::generate();
    let options = [("ca", "ca.pem"), ("cert", "server.pem"), ("key", "server.key")]
        .map(|(option, file)| format!("--ssl-{option}={}", files.path(file)));
    (MariaDb::start(&[&options.each_ref().map(String::as_str), more].concat()), files)
}

/// Whether the session is encrypted, or else the error and its hints.
fn log_in(url: &str, parameters: &str) -> Result<bool, String> {
    let source = Source::connect(&Connection::parse(&format!("{url}?{parameters}")).unwrap())
        .map_err(|error| format!("{error}; {}", error.hints().join("; ")))?;
    let status = Flavor::pick("information_schema.SESSION_STATUS", "performance_schema.session_status");
    let cipher = Relation::Query(format!("SELECT VARIABLE_VALUE FROM {status} WHERE VARIABLE_NAME = 'Ssl_cipher'"));
    let reading = source.snapshot(&[], None).unwrap().read(&cipher.into(), None).unwrap();
    let batch = reading.readers()[0].next().unwrap().unwrap();
    Ok(!batch.column(0).as_string::<i32>().value(0).is_empty())
}

#[track_caller]
fn assert_refused(url: &str, parameters: &str, reason: &str) {
    let message = log_in(url, parameters).unwrap_err();
    assert!(message.contains(reason) && !message.contains(MariaDb::PASSWORD), "{parameters}: {message}");
}

/// The URL of a new login, which `ALTER USER` has given `clause`.
fn login_with(database: &Database<'_>, clause: &str) -> String {
    let url = database.url_with("SELECT");
    let user = url.trim_start_matches("mysql://").split(':').next().unwrap();
    database.run(&format!("ALTER USER {user}@'127.0.0.1' {clause}"));
    url
}

#[test]
fn tls_is_used_when_offered_unless_it_is_turned_off() {
    let (server, _files) = server_with_tls(&[]);
    let url = server.database().url();
    for parameters in ["", "ssl-mode=PREFERRED", "ssl-mode=required", "useSSL=true", "requireSSL=true"] {
        assert_eq!(log_in(&url, parameters), Ok(true), "{parameters}");
    }
    for parameters in ["ssl-mode=DISABLED", "useSSL=false"] {
        assert_eq!(log_in(&url, parameters), Ok(false), "{parameters}");
    }
}

#[test]
fn the_authority_and_the_name_are_checked_when_asked() {
    let (server, files) = server_with_tls(&[]);
    let by_address = server.database().url();
    let by_name = by_address.replace("127.0.0.1", "localhost");
    let strangers = Certificates::generate();
    let (ours, theirs) = (files.path("ca.pem"), strangers.path("ca.pem"));
    assert_eq!(log_in(&by_address, &format!("ssl-mode=VERIFY_CA&ssl-ca={ours}")), Ok(true));
    assert_eq!(log_in(&by_name, &format!("sslMode=VERIFY_IDENTITY&ssl-ca={ours}")), Ok(true));
    assert_refused(&by_address, &format!("ssl-mode=VERIFY_IDENTITY&ssl-ca={ours}"), "not valid for name");
    assert_refused(&by_name, "ssl-mode=VERIFY_IDENTITY", "ssl-ca=FILE");
    for mode in ["", "ssl-mode=VERIFY_CA", "ssl-mode=VERIFY_IDENTITY", "verifyServerCertificate=true"] {
        assert_refused(&by_name, &format!("ssl-ca={theirs}&{mode}"), "invalid peer certificate");
    }
}

/// MySQL makes an authority and a certificate when it is installed. MariaDB does not leave one to name.
#[test]
fn a_servers_own_authority_can_be_named() {
    let database = MariaDb::shared().database();
    let parameters = format!("ssl-ca={}ca.pem", database.value("SELECT @@datadir"));
    match Flavor::current() {
        Flavor::MySql => assert_eq!(log_in(&database.url(), &parameters), Ok(true)),
        Flavor::MariaDb => assert_refused(&database.url(), &parameters, "cannot read"),
    }
}

#[test]
fn a_client_certificate_is_presented() {
    let (server, files) = server_with_tls(&[]);
    let url = login_with(&server.database(), "REQUIRE SUBJECT '/CN=client'");
    let identity =
        |files: &Certificates| format!("ssl-cert={}&ssl-key={}", files.path("client.pem"), files.path("client.key"));
    assert_eq!(log_in(&url, &identity(&files)), Ok(true));
    assert_refused(&url, "ssl-mode=REQUIRED", "Access denied");
    assert!(log_in(&url, &identity(&Certificates::generate())).is_err());
    assert_refused(&url, &format!("ssl-cert={}", files.path("client.pem")), "cannot set up TLS");
}

#[test]
fn only_the_preferred_mode_does_without_tls() {
    let server = MariaDb::start(&[Flavor::pick("--skip-ssl", "--tls-version=")]);
    let (database, files) = (server.database(), Certificates::generate());
    let authority = format!("ssl-ca={}", files.path("ca.pem"));
    for parameters in ["", "ssl-mode=PREFERRED", "useSSL=true"] {
        assert_eq!(log_in(&database.url(), parameters), Ok(false));
    }
    let broken_off = database.rows("SHOW GLOBAL STATUS LIKE 'Aborted_connects'");
    assert!(broken_off[0][1].parse::<u32>().unwrap() <= 1, "{broken_off:?}");
    for parameters in ["ssl-mode=REQUIRED", "ssl-mode=VERIFY_IDENTITY", "requireSSL=true", &authority] {
        assert_refused(&database.url(), parameters, "the server does not offer it");
    }
}

#[test]
fn a_server_whose_tls_is_too_old_counts_as_having_none() {
    // MariaDB wants a cipher for TLS 1.3 in the list, even with that version off.
    let ciphers = format!("--ssl-cipher=DHE-RSA-AES128-GCM-SHA256{}", Flavor::pick(":TLS_AES_128_GCM_SHA256", ""));
    let (server, _files) = server_with_tls(&["--tls-version=TLSv1.2", &ciphers]);
    assert_eq!(log_in(&server.database().url(), ""), Ok(false));
    assert_refused(&server.database().url(), "ssl-mode=REQUIRED", "TLS failed");
}

#[test]
fn a_mistake_in_the_parameters_is_refused() {
    let url = MariaDb::shared().database().url();
    for (parameters, reason) in [
        ("ssl-mode=requried", "ssl-mode is unknown"),
        ("ssl-mode=", "ssl-mode is unknown"),
        ("requireSSL=ture", "neither true nor false"),
        ("ssl-mode=VERIFY_CA", "add ssl-ca=FILE"),
        ("ssl-ca=missing.pem", "cannot read missing.pem"),
        ("ssl-key=client.key", "no ssl-cert"),
        ("trustCertificateKeyStoreUrl=file:store.jks", "is not supported"),
    ] {
        assert_refused(&url, parameters, reason);
    }
}

/// MySQL wants the whole password, by TLS or by RSA, until it has cached the login.
#[test]
fn a_logins_first_and_later_connections_work_with_and_without_tls() {
    let (server, _files) = server_with_tls(&[]);
    let database = server.database();
    let password = "longer-than-the-20-bytes-of-a-nonce-密码";
    for (parameters, is_encrypted) in [("", true), ("useSSL=false", false)] {
        let wrong = login_with(&database, &format!("IDENTIFIED BY '{password}'"));
        assert_refused(&wrong, parameters, "Access denied");
        for _ in 0..2 {
            assert_eq!(log_in(&wrong.replace(MariaDb::PASSWORD, password), parameters), Ok(is_encrypted));
        }
    }
}
