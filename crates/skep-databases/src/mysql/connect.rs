//! Opening a session, quoting for it, and reading its errors.

use mysql::consts::CapabilityFlags;
use mysql::prelude::Queryable;
use mysql::{Conn, DriverError, OptsBuilder, SslOpts};
use parking_lot::Mutex;
use skep_config::Server;
use skep_error::{Context, Error, Kind, Result};

use super::parameters::opening_statements;
use super::tls::{self, Tls};
use crate::login::{CONNECT_TIMEOUT, in_time, no_answer};

const VENDOR: &str = "MySQL";
const KEEPALIVE_MILLIS: u32 = 60_000;
/// The protocol's own limit on a row.
const MAX_PACKET_BYTES: usize = 1 << 30;

/// Modes that would break our quoting or alter values. The others stay, so a user's SQL means what it does in their
/// own client. So does the time zone: a TIMESTAMP reads as the server's default session shows it.
const HARMFUL_MODES: [&str; 3] = ["NO_BACKSLASH_ESCAPES", "EMPTY_STRING_IS_NULL", "PAD_CHAR_TO_FULL_LENGTH"];

/// The timeouts let a consumer stall, or a connection wait for its turn, for a day.
/// A global `sql_select_limit` would cut results short without an error.
const SETTINGS: &str = "SET NAMES utf8mb4, net_write_timeout = 86400, net_read_timeout = 86400, \
                        wait_timeout = 86400, sql_select_limit = 18446744073709551615, sql_auto_is_null = 0";

/// Too many connections (1040, 1203), a shutdown (1053), the network (1152 to 1161), a lock's timeout (1205), a deadlock
/// (1213), a table altered under a snapshot (1412), and a connection that was killed or timed out (1927, 4031).
const PASSING_CODES: [u16; 13] = [1040, 1053, 1152, 1158, 1159, 1160, 1161, 1203, 1205, 1213, 1412, 1927, 4031];

/// The servers that were found to have no TLS that we can use. Finding that out breaks off a handshake, and a server
/// blocks a host that does so many times in a row.
static WITHOUT_TLS: Mutex<Vec<(String, u16)>> = Mutex::new(Vec::new());

/// Which rows the server counts for an `UPDATE`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Counting {
    Changed,
    Matched,
}

pub(crate) fn connect(server: &Server) -> Result<Conn> {
    connect_counting(server, Counting::Changed)
}

pub(super) fn connect_counting(server: &Server, counting: Counting) -> Result<Conn> {
    let connect = || {
        let statements = opening_statements(server)?;
        let conn = match (log_in(server, counting), &server.database) {
            (Err(cause), Some(name)) if cause.kind() == Kind::NotFound && server.is_set("createDatabaseIfNotExist") => {
                let mut without_database = server.clone();
                without_database.database = None;
                let creation = format!("CREATE DATABASE IF NOT EXISTS {}", quote_name(name));
                log_in(&without_database, counting)?.query_drop(creation).map_err(error)?;
                log_in(server, counting)
            }
            (outcome, _) => outcome,
        };
        configure(conn?, &statements)
    };
    connect().context(|| format!("cannot connect to {server}"))
}

fn log_in(server: &Server, counting: Counting) -> Result<Conn> {
    let attempt = |server, tls| attempt(server, tls, counting);
    let address = (server.host.clone(), server.port);
    let outcome = match Tls::of(server)? {
        Tls::Required(options) => attempt(server, Some(options))?,
        Tls::Preferred(options) if !WITHOUT_TLS.lock().contains(&address) => match attempt(server, Some(options))? {
            Err(cause) if tls::refusal(&cause).is_some() => {
                attempt(server, None)?.inspect(|_| WITHOUT_TLS.lock().push(address))
            }
            outcome => outcome,
        },
        Tls::Preferred(_) | Tls::Disabled => attempt(server, None)?,
    };
    outcome.map_err(|cause| {
        tls::refusal(&cause).unwrap_or_else(|| match cause {
            mysql::Error::IoError(_) | mysql::Error::CodecError(_) => no_answer(VENDOR),
            cause => error(cause),
        })
    })
}

/// The driver's outcome, if there is one in time.
fn attempt(server: &Server, tls: Option<SslOpts>, counting: Counting) -> Result<mysql::Result<Conn>> {
    let mut capabilities = CapabilityFlags::empty();
    capabilities.set(CapabilityFlags::CLIENT_FOUND_ROWS, counting == Counting::Matched);
    let options = OptsBuilder::new()
        .ip_or_hostname(Some(&server.host))
        .tcp_port(server.port)
        .prefer_socket(false)
        .user(server.user.as_ref())
        .pass(server.password.as_ref().map(|password| password.expose()))
        .db_name(server.database.as_ref())
        .ssl_opts(tls)
        .additional_capabilities(capabilities)
        .tcp_connect_timeout(Some(CONNECT_TIMEOUT))
        .tcp_keepalive_time_ms(Some(KEEPALIVE_MILLIS))
        .max_allowed_packet(Some(MAX_PACKET_BYTES));
    in_time(VENDOR, || Conn::new(options))
}

/// The user's statements come first, so that none undoes what keeps the data intact.
fn configure(mut connection: Conn, statements: &[String]) -> Result<Conn> {
    for (number, statement) in (1..).zip(statements) {
        connection.query_drop(statement).map_err(error).context(|| format!("session setting {number} failed"))?;
    }
    apply_settings(&mut connection, ", autocommit = 1")?;
    Ok(connection)
}

/// Sets what keeps the data intact, and `more`.
pub(super) fn apply_settings(connection: &mut Conn, more: &str) -> Result<()> {
    let modes: String = connection.query_first("SELECT @@sql_mode").map_err(error)?.unwrap_or_default();
    let modes: Vec<_> = modes.split(',').filter(|mode| !HARMFUL_MODES.contains(mode)).collect();
    connection.query_drop(format!("{SETTINGS}{more}, sql_mode = {}", quote_text(&modes.join(",")))).map_err(error)
}

/// Whether the connection just made, and every later one, goes without TLS.
pub(super) fn is_plain(server: &Server) -> Result<bool> {
    Ok(match Tls::of(server)? {
        Tls::Required(_) => false,
        Tls::Preferred(_) => WITHOUT_TLS.lock().contains(&(server.host.clone(), server.port)),
        Tls::Disabled => true,
    })
}

pub(crate) fn quote_name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// A string literal for a session from [`connect`].
pub(crate) fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "''").replace('\0', "\\0"))
}

/// The server's error number, if the server sent the error.
pub(crate) fn error_code(error: &mysql::Error) -> Option<u16> {
    match error {
        mysql::Error::MySqlError(error) => Some(error.code),
        _ => None,
    }
}

/// The server's or the network's reason, without the driver's wrapping.
pub(crate) fn error(error: mysql::Error) -> Error {
    match error {
        mysql::Error::MySqlError(error) => {
            let kind = match (error.code, error.state.get(..2)) {
                // No such database, column or table.
                (1049 | 1054 | 1146, _) => Kind::NotFound,
                (1064, _) | (_, Some("21" | "22" | "23")) => Kind::Invalid,
                _ => Kind::External,
            };
            Error::new(kind, format!("the server said: {} (error {})", error.message, error.code))
                .passing_if(PASSING_CODES.contains(&error.code))
        }
        mysql::Error::DriverError(DriverError::CouldNotConnect(Some((_, cause, _)))) => {
            Error::passing(cause).hint("check the host and the port, and that the server is running")
        }
        mysql::Error::DriverError(cause @ (DriverError::ConnectTimeout | DriverError::Timeout)) => {
            Error::passing(cause)
        }
        mysql::Error::DriverError(cause) => Error::external(cause),
        mysql::Error::IoError(cause) => Error::passing(format!("the connection was lost: {cause}")),
        mysql::Error::CodecError(cause) => Error::passing(format!("the connection was lost: {cause}")),
        other => Error::external(other),
    }
}
