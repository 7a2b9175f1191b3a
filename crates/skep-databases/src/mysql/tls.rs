//! What a URL asks of TLS, in the words of the `mysql` and `mariadb` clients and of their JDBC drivers.

use std::fs::File;
use std::path::PathBuf;
use std::{error, iter};

use mysql::{ClientIdentity, DriverError, SslOpts};
use skep_config::Server;
use skep_error::{Context, Error, Result};

/// Each says whom to trust or who we are, so none may be ignored.
const UNSUPPORTED: [&str; 7] = [
    "trustCertificateKeyStoreUrl",
    "clientCertificateKeyStoreUrl",
    "trustStore",
    "keyStore",
    "ssl-capath",
    "ssl-crl",
    "ssl-crlpath",
];

pub(super) enum Tls {
    Disabled,
    /// Done without if the server has none that we can use.
    Preferred(SslOpts),
    Required(SslOpts),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Mode {
    Disabled,
    Preferred,
    Required,
    VerifyCa,
    VerifyIdentity,
}

impl Tls {
    pub(super) fn of(server: &Server) -> Result<Self> {
        let mode = Mode::of(server)?;
        if mode == Mode::Disabled {
            return Ok(Self::Disabled);
        }
        if let Some(name) = UNSUPPORTED.iter().find(|name| server.parameter(name).is_some()) {
            return Err(Error::unsupported(format!("the URL's parameter {name} is not supported"))
                .hint("name PEM files with ssl-ca, ssl-cert and ssl-key"));
        }
        let authority = authority(server).map(readable).transpose()?;
        if mode == Mode::VerifyCa && authority.is_none() {
            return Err(Error::usage("VERIFY_CA needs the certificate of the server's authority")
                .hint("add ssl-ca=FILE to the URL, or use ssl-mode=VERIFY_IDENTITY for a public authority"));
        }
        let options = SslOpts::default()
            .with_root_cert_path(authority)
            .with_client_identity(identity(server)?)
            .with_danger_accept_invalid_certs(matches!(mode, Mode::Preferred | Mode::Required))
            .with_danger_skip_domain_validation(mode == Mode::VerifyCa);
        Ok(if mode == Mode::Preferred { Self::Preferred(options) } else { Self::Required(options) })
    }
}

impl Mode {
    fn of(server: &Server) -> Result<Self> {
        let Some(name) = server.parameter("ssl-mode") else { return Self::implied(server) };
        match name.to_ascii_lowercase().replace('-', "_").as_str() {
            "disabled" | "disable" => Ok(Self::Disabled),
            "preferred" => Ok(Self::Preferred),
            "required" | "trust" => Ok(Self::Required),
            "verify_ca" => Ok(Self::VerifyCa),
            "verify_identity" | "verify_full" => Ok(Self::VerifyIdentity),
            _ => Err(Error::usage("the URL's ssl-mode is unknown")
                .hint("use DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")),
        }
    }

    /// What the switches that are older than `ssl-mode` add up to.
    fn implied(server: &Server) -> Result<Self> {
        let (ssl, verify) = (switch(server, "ssl")?, switch(server, "verifyServerCertificate")?);
        let is_required = ssl == Some(true) || switch(server, "requireSSL")? == Some(true);
        let is_off = ssl == Some(false) || switch(server, "useSSL")? == Some(false);
        Ok(if switch(server, "ssl-verify-server-cert")? == Some(true) {
            Self::VerifyIdentity
        } else if is_off && !is_required {
            Self::Disabled
        } else if verify.unwrap_or(authority(server).is_some()) {
            Self::VerifyCa
        } else if is_required || server.parameter("ssl-cert").is_some() {
            Self::Required
        } else {
            Self::Preferred
        })
    }
}

fn switch(server: &Server, name: &str) -> Result<Option<bool>> {
    let parse = |value: &str| match value.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(Error::usage(format!("the URL's {name} is neither true nor false"))),
    };
    server.parameter(name).map(parse).transpose()
}

fn authority(server: &Server) -> Option<&str> {
    server.parameter("ssl-ca").or_else(|| server.parameter("serverSslCert"))
}

fn identity(server: &Server) -> Result<Option<ClientIdentity>> {
    match (server.parameter("ssl-cert"), server.parameter("ssl-key")) {
        (None, None) => Ok(None),
        (None, Some(_)) => Err(Error::usage("the URL has ssl-key and no ssl-cert")),
        // One file may hold both.
        (Some(certificate), key) => {
            Ok(Some(ClientIdentity::new(readable(certificate)?, readable(key.unwrap_or(certificate))?)))
        }
    }
}

/// The driver would report a missing file as it does a broken connection.
fn readable(path: &str) -> Result<PathBuf> {
    File::open(path).map(|_| path.into()).context(|| format!("cannot read {path}"))
}

/// The reason, if it is TLS that made a login fail.
pub(super) fn refusal(cause: &mysql::Error) -> Option<Error> {
    let cause: &(dyn error::Error + 'static) = match cause {
        mysql::Error::DriverError(DriverError::TlsNotSupported) => {
            return Some(
                Error::external("the URL asks for TLS, and the server does not offer it")
                    .hint("give the server a certificate, or use ssl-mode=PREFERRED"),
            );
        }
        mysql::Error::TlsError(cause) => {
            return Some(Error::invalid(format!("cannot set up TLS: {cause}")).hint(
                "ssl-ca and ssl-cert must hold X.509 version 3 certificates, and ssl-key a key with no password",
            ));
        }
        mysql::Error::IoError(cause) => cause,
        mysql::Error::CodecError(cause) => cause,
        _ => return None,
    };
    let cause = iter::successors(Some(cause), |cause| cause.source())
        .find_map(|cause| cause.downcast_ref::<std::io::Error>()?.get_ref()?.downcast_ref::<rustls::Error>())?;
    let hint = match cause {
        rustls::Error::InvalidCertificate(_) => {
            "name the server's authority with ssl-ca=FILE, and for VERIFY_IDENTITY use a host that its certificate names"
        }
        _ => "the server must have TLS 1.2 or later, and trust the authority behind any ssl-cert",
    };
    Some(Error::external(format!("TLS failed: {cause}")).hint(hint))
}

#[cfg(test)]
mod tests {
    use skep_config::Connection;

    use super::*;

    #[test]
    fn every_spelling_has_its_mode() {
        for (parameters, expected) in [
            ("", Mode::Preferred),
            ("useSSL=true", Mode::Preferred),
            ("useSSL=false", Mode::Disabled),
            ("useSSL=false&verifyServerCertificate=true", Mode::Disabled),
            ("useSSL=false&requireSSL=true", Mode::Required),
            ("useSSL=false&sslMode=REQUIRED", Mode::Required),
            ("useSSL=true&requireSSL=YES&verifyServerCertificate=false", Mode::Required),
            ("useSSL=true&verifyServerCertificate=true", Mode::VerifyCa),
            ("ssl=1", Mode::Required),
            ("ssl-cert=a.pem", Mode::Required),
            ("ssl-ca=a.pem", Mode::VerifyCa),
            ("ssl-ca=a.pem&ssl-verify-server-cert=on", Mode::VerifyIdentity),
            ("sslMode=verify-full", Mode::VerifyIdentity),
        ] {
            let Ok(Connection::Server(server)) = Connection::parse(&format!("mysql://db/shop?{parameters}")) else {
                panic!("not a server")
            };
            assert_eq!(Mode::of(&server).unwrap(), expected, "{parameters}");
        }
    }
}
