//! Opening a session, quoting for it, and reading its errors.

use std::error::Error as _;
use std::io;
use std::time::Duration;

use skep_config::Server;
use skep_error::{Context, Error, Kind, Result};
use tokio_postgres::Config;
use tokio_postgres::config::ChannelBinding;
use tokio_postgres::error::{DbError, Severity, SqlState};

use super::client::Client;
use super::tls::Tls;
use crate::login::{CONNECT_TIMEOUT, in_time, no_answer};

const VENDOR: &str = "PostgreSQL";
const KEEPALIVE: Duration = Duration::from_secs(60);

/// Fixes how values are spelt, and lets a long copy run. The time zone and the order of a date's parts stay, so that a
/// user's SQL and a column's default mean what they do in any other client.
const SETTINGS: &str = "SET standard_conforming_strings = on; SET array_nulls = on; SET DateStyle = ISO; \
    SET IntervalStyle = postgres; SET extra_float_digits = 3; SET bytea_output = hex; SET jit = off; \
    SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; \
    SELECT set_config(name, '0', false) FROM unnest('{idle_session_timeout,transaction_timeout}'::text[]) name \
    WHERE current_setting(name, true) IS NOT NULL";

/// The connection (08), a conflict or a deadlock (40), too many connections (53), a lock's timeout (55), and a server that
/// is stopping or starting (57).
const PASSING_CODES: [&str; 11] =
    ["08000", "08001", "08003", "08006", "40001", "40P01", "53300", "55P03", "57P01", "57P02", "57P03"];

pub(super) fn connect(server: &Server) -> Result<Client> {
    let connect = || {
        let (config, tls) = (config(server)?, Tls::of(server)?);
        let mut client = in_time(VENDOR, move || log_in(config, &tls))??.map_err(login_error)?;
        for (number, statement) in (1..).zip(&server.session) {
            client.batch_execute(statement).map_err(error).context(|| format!("session setting {number} failed"))?;
        }
        client.batch_execute(SETTINGS).map_err(error)?;
        if let Some(schemas) = server.parameter("currentSchema") {
            client.execute("SELECT set_config('search_path', $1, false)", &[&schemas]).map_err(error)?;
        }
        Ok::<_, Error>(client)
    };
    connect().context(|| format!("cannot connect to {server}"))
}

fn config(server: &Server) -> Result<Config> {
    if server.parameter("socketFactory").is_some() {
        return Err(Error::unsupported("the URL parameter socketFactory is not supported").hint("remove it"));
    }
    let mut config = Config::new();
    config.host(&server.host).port(server.port).connect_timeout(CONNECT_TIMEOUT).keepalives_idle(KEEPALIVE);
    config.application_name(server.parameter("application_name").unwrap_or("skep"));
    config.channel_binding(match server.parameter("channel_binding") {
        Some("disable") => ChannelBinding::Disable,
        Some("prefer") | None => ChannelBinding::Prefer,
        Some("require") => ChannelBinding::Require,
        Some(_) => return Err(Error::usage("this channel_binding is not known").hint("use disable, prefer or require")),
    });
    if let Some(user) = &server.user {
        config.user(user);
    }
    if let Some(password) = &server.password {
        config.password(password.expose());
    }
    if let Some(database) = &server.database {
        config.dbname(database);
    }
    if let Some(options) = server.parameter("options") {
        config.options(options);
    }
    Ok(config)
}

fn log_in(mut config: Config, tls: &Tls) -> io::Result<Result<Client, tokio_postgres::Error>> {
    let mut attempt = |mode| Client::connect(config.ssl_mode(mode), tls.connector.clone());
    let is_about_tls = |cause: &tokio_postgres::Error| {
        cause.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION) || is_handshake(cause)
    };
    Ok(match (attempt(tls.first)?, tls.second) {
        (Err(first), Some(mode)) if is_about_tls(&first) => {
            attempt(mode)?.map_err(|second| if is_about_tls(&second) { first } else { second })
        }
        (outcome, _) => outcome,
    })
}

/// The driver tells the kind of an error only in its words.
fn is_handshake(cause: &tokio_postgres::Error) -> bool {
    cause.to_string().contains("TLS")
}

fn login_error(cause: tokio_postgres::Error) -> Error {
    match cause.source() {
        _ if cause.as_db_error().is_some() => error(cause),
        Some(reason) if is_handshake(&cause) => {
            Error::external(format!("TLS failed: {reason}")).hint("check sslmode and sslrootcert in the URL")
        }
        Some(reason) if reason.is::<io::Error>() => {
            Error::passing(reason).hint("check the host and the port, and that the server is running")
        }
        Some(reason) => Error::external(format!("the login failed: {reason}")),
        None => no_answer(VENDOR),
    }
}

pub(crate) fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A string literal for a session from [`connect`].
pub(super) fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// Whether the connection is still there after this error.
pub(super) fn is_survivable(cause: &tokio_postgres::Error) -> bool {
    cause.as_db_error().and_then(DbError::parsed_severity) == Some(Severity::Error)
}

/// The server's or the network's reason, without the driver's wrapping.
pub(super) fn error(cause: tokio_postgres::Error) -> Error {
    let Some(said) = cause.as_db_error() else {
        return match cause.source() {
            Some(reason) if reason.is::<io::Error>() => Error::passing(format!("the connection was lost: {reason}")),
            Some(reason) => Error::external(format!("{cause}: {reason}")),
            None if cause.is_closed() => Error::passing("the connection was lost"),
            None => Error::external(cause),
        };
    };
    let code = said.code().code();
    let kind = match (code, code.get(..2)) {
        // No such database, schema, table or column.
        ("3D000" | "3F000" | "42P01" | "42703", _) => Kind::NotFound,
        ("42501", _) => Kind::External,
        (_, Some("21" | "22" | "23" | "42")) => Kind::Invalid,
        _ => Kind::External,
    };
    let parts: Vec<_> = [Some(said.message()), said.detail(), said.where_()].into_iter().flatten().collect();
    let error = Error::new(kind, format!("the server said: {} (error {code})", parts.join("; ")));
    said.hint().into_iter().fold(error, Error::hint).passing_if(PASSING_CODES.contains(&code))
}
