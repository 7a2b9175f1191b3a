use std::io::Write;
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use skep_server::TlsFiles;
use skep_testkit::Certificates;

use crate::connections::{BAD, BARE_CALL, COMPLETE, failure, log_in, log_in_to_console, rest};
use crate::site::{PASSWORD, Site, connect, exchange};

fn files(folder: &Certificates, chain: &str, key: &str) -> Option<TlsFiles> {
    Some(TlsFiles { certificates: folder.path(chain).into(), key: folder.path(key).into() })
}

fn secure(folder: &Certificates, address: SocketAddr) -> StreamOwned<ClientConnection, TcpStream> {
    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(folder.path("ca.pem")).unwrap()).unwrap();
    #[allow(deprecated, reason = "rustls prefers aws-lc, and the MySQL driver is built with ring")]
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let config = builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
    let session = ClientConnection::new(Arc::new(config.with_no_client_auth()), "localhost".try_into().unwrap());
    StreamOwned::new(session.unwrap(), connect(address))
}

#[test]
fn both_protocols_work_inside_tls_and_are_told_to_use_it() {
    let folder = Certificates::generate();
    let site = Site::with(|options| options.tls = files(&folder, "server.pem", "server.key"));
    let (hive, web) = (site.server.hive_address(), site.server.web_address());
    assert_eq!(log_in(&mut secure(&folder, hive), PASSWORD).0, COMPLETE);
    assert_eq!(exchange(&mut secure(&folder, hive), hive, "POST /cliservice", &[], b"").status, 401);
    assert!(log_in_to_console(&mut secure(&folder, web), web).header("skep-token").is_some());
    let plain_origin = format!("http://{web}");
    assert_eq!(exchange(&mut secure(&folder, web), web, "GET /", &[("Origin", &plain_origin)], b"").status, 403);

    let (status, text) = log_in(&mut connect(hive), PASSWORD);
    assert!(status == BAD && text.contains("ssl=true"), "{text}");
    let reply = site.http("GET /", &[], b"");
    assert!(reply.status == 400 && reply.text().contains("https://"), "{reply:?}");
    let mut bare = connect(hive);
    bare.write_all(BARE_CALL).unwrap();
    assert!(rest(bare).contains("needs TLS"));
}

#[test]
fn a_tls_client_of_a_plain_server_fails_at_once() {
    let (folder, site) = (Certificates::generate(), Site::start());
    let mut stream = secure(&folder, site.server.hive_address());
    assert_eq!(stream.conn.complete_io(&mut stream.sock).unwrap_err().kind(), std::io::ErrorKind::InvalidData);
}

#[test]
fn wrong_files_are_named() {
    let folder = Certificates::generate();
    for (chain, key, expected) in [
        ("missing.pem", "server.key", "missing.pem, given to --tls-cert"),
        ("server.pem", "missing.key", "missing.key, given to --tls-key"),
        ("server.key", "server.pem", "server.key holds no certificate"),
        ("server.pem", "server.pem", "server.pem holds no private key"),
        ("server.pem", "client.key", "client.key is not the key of the first certificate"),
    ] {
        let message = failure(|options| options.tls = files(&folder, chain, key));
        assert!(message.contains(expected), "{message}");
    }
}
