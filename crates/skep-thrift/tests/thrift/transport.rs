//! The transport, against small servers on loopback, and against a real KDC and metastore.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use skep_config::Secret;
use skep_error::{Error, Kind, Result};
use skep_thrift::transport::frames::{Status, read_frame, read_step, write_frame, write_step};
use skep_thrift::transport::{Options, Security, Transport};

/// Sends one message to a server that behaves as given, and reads four bytes of answer.
fn ask(options: &Options, server: impl FnOnce(&mut TcpStream) + Send) -> Result<[u8; 4]> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::scope(|scope| {
        scope.spawn(|| server(&mut listener.accept().unwrap().0));
        let (mut transport, mut answer) = (Transport::connect("127.0.0.1", port, options)?, [0; 4]);
        transport.write_all(b"pi")?;
        transport.write_all(b"ng")?;
        transport.flush()?;
        transport.read_exact(&mut answer).map_err(|_| transport.take_failure().unwrap())?;
        Ok(answer)
    })
}

fn plain() -> Options {
    Options {
        security: Security::Plain { user: "张三".into(), password: Secret::new("s3cret") }, ..Options::default()
    }
}

fn hasty(options: Options) -> Options {
    Options { connect_timeout: Duration::from_millis(200), timeout: Duration::from_millis(200), ..options }
}

fn take_login(stream: &mut TcpStream) {
    assert_eq!(read_step(stream).unwrap(), (Status::Start, b"PLAIN".to_vec()));
    assert_eq!(read_step(stream).unwrap(), (Status::Complete, "\0张三\0s3cret".into()));
}

fn answer_in_two_frames(stream: &mut TcpStream) {
    assert_eq!(read_frame(stream).unwrap(), b"ping");
    [b"po", b"ng"].iter().for_each(|part| write_frame(stream, *part).unwrap());
}

fn say_nothing(stream: &mut TcpStream) {
    let _ = stream.read_to_end(&mut Vec::new());
}

#[track_caller]
fn assert_says(error: &Error, message: &str, hint: &str) {
    assert!(error.to_string().contains(message) && error.hints().concat().contains(hint), "{error:?}");
}

#[test]
fn messages_go_bare_in_frames_or_after_a_login() {
    let echo = |stream: &mut TcpStream| {
        let mut message = [0; 4];
        stream.read_exact(&mut message).and_then(|()| stream.write_all(&message)).unwrap();
    };
    assert_eq!(&ask(&Options::default(), echo).unwrap(), b"ping");
    assert_eq!(&ask(&Options { is_framed: true, ..Options::default() }, answer_in_two_frames).unwrap(), b"pong");
    let after_login = ask(&plain(), |stream| {
        take_login(stream);
        write_step(stream, Status::Complete, b"").unwrap();
        answer_in_two_frames(stream);
    });
    assert_eq!(&after_login.unwrap(), b"pong");
}

#[test]
fn a_refused_login_gives_the_servers_reason_and_no_password() {
    let refused = ask(&plain(), |stream| {
        take_login(stream);
        write_step(stream, Status::Bad, b"Error validating the login").unwrap();
    });
    let error = refused.unwrap_err();
    assert_says(&error, "Error validating the login", "password of 张三");
    assert!(error.kind() == Kind::Invalid && !format!("{error:?}{:?}", plain()).contains("s3cret"));
}

#[test]
fn a_mismatch_about_sasl_is_named_either_way() {
    assert_says(&ask(&hasty(plain()), say_nothing).unwrap_err(), "does not take up a SASL login", "to false");
    let unexpected = ask(&Options::default(), |stream| {
        stream.read_exact(&mut [0; 4]).unwrap();
        write_step(stream, Status::Error, b"Invalid status -128").unwrap();
    });
    assert_says(&unexpected.unwrap_err(), "wants a SASL login", "HIVE_CONF_DIR");
}

#[test]
fn a_server_that_is_absent_silent_or_gone_is_an_external_failure() {
    let hang_up = |stream: &mut TcpStream| stream.read_exact(&mut [0; 4]).unwrap();
    for (error, message) in [
        (Transport::connect("127.0.0.1", 1, &Options::default()).err(), "cannot connect to 127.0.0.1:1"),
        (ask(&hasty(Options::default()), say_nothing).err(), "did not answer within 200ms"),
        (ask(&Options::default(), hang_up).err(), "closed the connection"),
    ] {
        let error = error.unwrap();
        assert!(error.kind() == Kind::External && error.to_string().contains(message), "{error}");
    }
}

mod cluster {
    use std::path::{Path, PathBuf};
    use std::process::Command;
    use std::{env, fs};

    use skep_config::KerberosSettings;
    use skep_thrift::transport::Protection::{self, Authentication, Integrity, Privacy};
    use thrift::protocol::*;

    use super::*;

    fn hive_setting(name: &str) -> String {
        let site = Path::new(&env::var("SKEP_TEST_SECURE_HIVE_CONF").unwrap()).join("hive-site.xml");
        let site = fs::read_to_string(site).unwrap();
        let after = |text: &str, mark: &str| text.split_once(mark).unwrap().1.to_owned();
        after(&after(&site, &format!(">{name}<")), "<value>").split('<').next().unwrap().to_owned()
    }

    fn keytab() -> KerberosSettings {
        let (principal, keytab) = (env::var("SKEP_TEST_PRINCIPAL").unwrap(), env::var("SKEP_TEST_KEYTAB").unwrap());
        KerberosSettings { principal: Some(principal), keytab: Some(keytab.into()), cache: None }
    }

    /// A ticket cache that `kinit` has filled.
    fn cache(file: PathBuf, flags: &[&str]) -> KerberosSettings {
        let KerberosSettings { principal, keytab, .. } = keytab();
        let mut kinit = Command::new("kinit");
        kinit.args(flags).arg("-c").arg(&file).arg("-kt").arg(keytab.unwrap()).arg(principal.unwrap());
        assert!(kinit.status().unwrap().success());
        KerberosSettings { cache: Some(file.display().to_string()), ..KerberosSettings::default() }
    }

    fn connect(security: Security) -> Result<Transport> {
        let uri = hive_setting("hive.metastore.uris");
        let (host, port) = uri.trim_start_matches("thrift://").split_once(':').unwrap();
        let options = Options { security, connect_timeout: Duration::from_secs(60), ..Options::default() };
        Transport::connect(host, port.parse().unwrap(), &options)
    }

    fn kerberos(client: KerberosSettings, protection: Protection) -> Security {
        let service = hive_setting("hive.metastore.kerberos.principal");
        Security::Kerberos { service, client, protections: vec![protection] }
    }

    /// Calls a method that the server lacks. It repeats the name, so a long one makes both messages long.
    fn echo(transport: &mut Transport, method: &str) -> thrift::Result<String> {
        let mut output = TBinaryOutputProtocol::new(&mut *transport, true);
        output.write_message_begin(&TMessageIdentifier::new(method, TMessageType::Call, 1))?;
        output.write_field_stop()?;
        output.flush()?;
        let mut input = TBinaryInputProtocol::new(transport, true);
        let name = input.read_message_begin()?.name;
        input.skip(TType::Struct).map(|()| name)
    }

    #[test]
    #[ignore = "run by scripts/interop cluster"]
    fn each_protection_works_by_keytab_and_by_ticket_cache() {
        let folder = tempfile::tempdir().unwrap();
        for client in [keytab(), KerberosSettings { principal: None, ..keytab() }, cache(folder.path().join("c"), &[])]
        {
            for protection in [Authentication, Integrity, Privacy] {
                let mut transport = connect(kerberos(client.clone(), protection)).unwrap();
                assert_eq!(transport.protection(), protection);
                for method in ["short".to_owned(), "长".repeat(100_000), "short_again".to_owned()] {
                    assert!(echo(&mut transport, &method).unwrap() == method);
                }
            }
        }
    }

    #[test]
    #[ignore = "run by scripts/interop cluster"]
    fn each_failure_to_log_in_names_its_way_out() {
        let folder = tempfile::tempdir().unwrap();
        let expired = cache(folder.path().join("brief"), &["-l", "1s"]);
        thread::sleep(Duration::from_secs(2));
        let empty =
            KerberosSettings { cache: Some(folder.path().join("none").display().to_string()), ..expired.clone() };
        for (client, message, hint) in [
            (empty, "cannot get a Kerberos ticket", "run kinit"),
            (expired, "cannot get a Kerberos ticket", "has expired"),
            (KerberosSettings { principal: Some("nobody".into()), ..keytab() }, "nobody", "klist -k"),
            (KerberosSettings { keytab: Some(folder.path().join("no.keytab")), ..keytab() }, "no.keytab", ""),
        ] {
            assert_says(&connect(kerberos(client, Privacy)).err().unwrap(), message, hint);
        }
        let serving = |service: String| Security::Kerberos { service, client: keytab(), protections: vec![Privacy] };
        assert_says(
            &connect(serving("nothing/_HOST".into())).err().unwrap(),
            "nothing/localhost",
            "kerberos.principal",
        );
        assert_says(&connect(serving(keytab().principal.unwrap())).err().unwrap(), "refused", "runs as");
        assert_says(&connect(plain().security).err().unwrap(), "refused the PLAIN login", "rather than Kerberos");

        let mut bare = connect(Security::None).unwrap();
        assert!(echo(&mut bare, "anything").is_err());
        assert_says(&bare.take_failure().unwrap(), "wants a SASL login", "hive-site.xml");
    }
}
