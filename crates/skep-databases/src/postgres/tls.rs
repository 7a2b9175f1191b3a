//! libpq's `sslmode` and `sslrootcert`.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use skep_config::Server;
use skep_error::{Error, Result};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

/// Ignoring one of these would give less safety than the URL asks for.
const UNSUPPORTED: [&str; 4] = ["sslcert", "sslkey", "sslcrl", "sslcrldir"];

pub(super) struct Tls {
    pub(super) first: SslMode,
    /// What to try if the server will not have the first.
    pub(super) second: Option<SslMode>,
    pub(super) connector: MakeRustlsConnect,
}

impl Tls {
    pub(super) fn of(server: &Server) -> Result<Self> {
        if let Some(name) = UNSUPPORTED.iter().find(|name| server.parameter(name).is_some()) {
            return Err(Error::unsupported(format!("{name} is not supported")).hint("take it out of the URL"));
        }
        let root_file = server.parameter("sslrootcert");
        // `ssl` and `sslfactory` are JDBC's.
        let trusts_any = server.parameter("sslfactory") == Some("org.postgresql.ssl.NonValidatingFactory");
        let mode = server.parameter("sslmode").unwrap_or(match (server.parameter("ssl"), root_file) {
            (Some("true"), None) if trusts_any => "require",
            (Some("true"), _) | (_, Some("system")) => "verify-full",
            _ => "prefer",
        });
        let (first, second) = match mode {
            "disable" => (SslMode::Disable, None),
            "allow" => (SslMode::Disable, Some(SslMode::Require)),
            "prefer" => (SslMode::Prefer, Some(SslMode::Disable)),
            "require" | "verify-ca" | "verify-full" => (SslMode::Require, None),
            _ => {
                return Err(Error::usage("this sslmode is not known")
                    .hint("use disable, allow, prefer, require, verify-ca or verify-full"));
            }
        };
        let connector = match (mode, root_file) {
            ("verify-full", None | Some("system")) => MakeRustlsConnect::with_webpki_roots(),
            // Anyone can get a certificate from a public authority, so only its name proves anything.
            ("verify-ca", None) | (_, Some("system")) => {
                return Err(Error::usage(format!("sslmode={mode} cannot use the public authorities"))
                    .hint("name your own with sslrootcert=FILE, or use sslmode=verify-full"));
            }
            ("disable", _) | (_, None) => connector(None, false),
            (_, Some(file)) => connector(Some(Roots::read(file)?), mode == "verify-full"),
        };
        Ok(Self { first, second, connector })
    }
}

fn connector(roots: Option<Roots>, checks_name: bool) -> MakeRustlsConnect {
    #[allow(deprecated, reason = "rustls prefers aws-lc, and the MySQL driver is built with ring")]
    let config = ClientConfig::builder();
    let algorithms = config.crypto_provider().signature_verification_algorithms;
    let verifier = Arc::new(Verifier { roots, checks_name, algorithms });
    MakeRustlsConnect::new(config.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
}

#[derive(Debug)]
struct Roots {
    certificates: Vec<CertificateDer<'static>>,
    store: RootCertStore,
}

impl Roots {
    fn read(file: &str) -> Result<Self> {
        let unusable = |cause: String| {
            Error::invalid(format!("cannot use sslrootcert {file}: {cause}")).hint("name a file of PEM certificates")
        };
        let certificates = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let certificates = certificates.map_err(|cause| unusable(cause.to_string()))?;
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        if store.is_empty() {
            Err(unusable("it holds no certificate".into()))
        } else {
            Ok(Self { certificates, store })
        }
    }
}

#[derive(Debug)]
struct Verifier {
    /// With none, the link is encrypted but any server is believed.
    roots: Option<Roots>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

type Verdict<T> = Result<T, rustls::Error>;

impl Verifier {
    /// rustls cannot parse a version 1 certificate, which `openssl x509 -req` makes, even to find its key.
    fn excuse(&self, certificate: &CertificateDer<'_>, cause: rustls::Error) -> Verdict<HandshakeSignatureValid> {
        let is_excused = self.roots.is_none() && ParsedCertificate::try_from(certificate).is_err();
        if is_excused { Ok(HandshakeSignatureValid::assertion()) } else { Err(cause) }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        if let Some(Roots { certificates, store }) = &self.roots {
            let parsed = ParsedCertificate::try_from(certificate)?;
            // A self-signed certificate is its own authority, which rustls would not take from a server.
            if !certificates.contains(certificate) {
                verify_server_cert_signed_by_trust_anchor(&parsed, store, intermediates, now, self.algorithms.all)?;
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
            .or_else(|cause| self.excuse(certificate, cause))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
            .or_else(|cause| self.excuse(certificate, cause))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
