//! Opening a file, quoting for it, and reading its errors.

use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};
use skep_error::{Context, Error, Kind, Result};

/// How long to wait for another program's lock.
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    /// The file must exist, and cannot be changed.
    Read,
    /// A missing file is created.
    Write,
}

pub(super) fn open(path: &Path, access: Access) -> Result<Connection> {
    let open = || {
        let flags = match access {
            Access::Read if !path.try_exists()? => return Err(Error::not_found("there is no such file")),
            Access::Read => OpenFlags::SQLITE_OPEN_READ_ONLY,
            Access::Write => OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE,
        };
        // An absolute path is never taken for `:memory:` or a `file:` URI.
        let path = std::path::absolute(path)?;
        let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX).map_err(error)?;
        connection.busy_timeout(BUSY_TIMEOUT).map_err(error)?;
        // Opening reads nothing, so a file that is no database would only fail later.
        connection.query_row("PRAGMA schema_version", [], |_| Ok(())).map_err(error)?;
        Ok(connection)
    };
    open().context(|| format!("cannot open sqlite://{}", path.display()))
}

/// Backticks, because SQLite takes a misspelt name in double quotes for a string.
pub(crate) fn quote_name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub(crate) fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// SQLite's reason, without our statement.
pub(super) fn error(error: rusqlite::Error) -> Error {
    let (code, message) = match error {
        rusqlite::Error::SqlInputError { error, msg, .. } | rusqlite::Error::SqliteFailure(error, Some(msg)) => {
            (error.code, msg)
        }
        rusqlite::Error::MultipleStatement => return Error::invalid("only one statement is allowed"),
        other => return Error::external(other),
    };
    let kind = match code {
        ErrorCode::Unknown if message.starts_with("no such") => Kind::NotFound,
        ErrorCode::Unknown | ErrorCode::NotADatabase | ErrorCode::ConstraintViolation => Kind::Invalid,
        _ => Kind::External,
    };
    Error::new(kind, format!("SQLite said: {message}")).passing_if(code == ErrorCode::DatabaseBusy)
}
