//! The server's certificate and key.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use skep_error::{Context, Error, Result};
use tokio_rustls::TlsAcceptor;

use crate::TlsFiles;

pub(super) fn acceptor(files: &TlsFiles) -> Result<TlsAcceptor> {
    let (chain_path, key_path) = (files.certificates.display(), files.key.display());
    let no_certificate = || {
        Error::invalid(format!("{chain_path} holds no certificate that can be read"))
            .hint("--tls-cert takes X.509 version 3 in PEM, which has a line `-----BEGIN CERTIFICATE-----`")
    };
    // The parser's own messages are left out: they can quote a line of the key.
    let no_key = || {
        Error::invalid(format!("{key_path} holds no private key that can be used"))
            .hint("--tls-key takes PEM: RSA of 2,048 to 4,096 bits, ECDSA on P-256 or P-384, or Ed25519")
            .hint("to take a passphrase off: openssl pkey -in KEY -out NEW")
    };
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&read(&files.certificates, "--tls-cert")?).collect();
    let chain = chain.ok().filter(|chain| !chain.is_empty()).ok_or_else(no_certificate)?;
    let key = PrivateKeyDer::from_pem_slice(&read(&files.key, "--tls-key")?).map_err(|_| no_key())?;

    #[allow(deprecated, reason = "rustls prefers aws-lc, and the MySQL driver is built with ring")]
    let builder = ServerConfig::builder_with_provider(Arc::new(ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().map_err(Error::internal)?;
    let config = builder.with_no_client_auth().with_single_cert(chain, key).map_err(|error| match error {
        rustls::Error::InconsistentKeys(_) => {
            Error::invalid(format!("{key_path} is not the key of the first certificate in {chain_path}"))
                .hint("put the server's own certificate first, and give --tls-key the key that it was made for")
        }
        rustls::Error::InvalidCertificate(_) => no_certificate(),
        _ => no_key(),
    })?;
    Ok(Arc::new(config).into())
}

fn read(path: &Path, flag: &str) -> Result<Vec<u8>> {
    fs::read(path).context(|| format!("cannot read {}, given to {flag}", path.display()))
}
