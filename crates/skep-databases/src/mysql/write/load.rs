//! Sending rows, and failing on anything that the server only warns of.

use std::io::Write;
use std::iter;
use std::sync::mpsc;

use mysql::prelude::Queryable;
use mysql::{Conn, LocalInfileHandler};
use skep_error::{Error, Result};

use super::chunks::Chunk;
use crate::mysql::connect::{error, error_code, quote_name};
use crate::target::{Chunks, Domain, Mode, Plan, TargetColumn};

/// Deprecated syntax, and a statement that is unsafe for a statement-based binary log. Neither is about the data.
const HARMLESS_WARNINGS: [u16; 2] = [1287, 1592];
/// A bad string, no partition, a failed CHECK and a trigger's SIGNAL, whose SQL state does not say that the data is at fault.
const UNCLASSED_OBJECTIONS: [u16; 4] = [1366, 1526, 3819, 1644];
const DUPLICATE_KEY: u16 = 1062;
const TOO_MANY_PREPARED: u16 = 1461;

/// What the server said against a statement, as an error or as a warning.
pub(super) enum Failure {
    Objection { code: u16, message: String },
    Other(Error),
}

impl Failure {
    pub(super) fn duplicate_key(&self) -> Option<&str> {
        match self {
            Self::Objection { code: DUPLICATE_KEY, message } => Some(message),
            _ => None,
        }
    }

    pub(super) fn without_hint(self) -> Error {
        match self {
            Self::Objection { code, message } => Error::refused(format!("the server said: {message} (error {code})")),
            Self::Other(error) => error,
        }
    }

    /// The server counts rows from the start of each statement.
    fn after(self, rows: u64) -> Self {
        let Self::Objection { code, message } = self else { return self };
        let renumbered = message
            .rsplit_once(" at row ")
            .and_then(|(start, row)| Some(format!("{start} at row {}", row.parse::<u64>().ok()?.saturating_add(rows))));
        Self::Objection { code, message: renumbered.unwrap_or(message) }
    }
}

impl From<mysql::Error> for Failure {
    fn from(cause: mysql::Error) -> Self {
        match cause {
            // Bad data and broken constraints, which `LOAD DATA LOCAL` reports as warnings.
            mysql::Error::MySqlError(said)
                if matches!(said.state.get(..2), Some("01" | "22" | "23"))
                    || UNCLASSED_OBJECTIONS.contains(&said.code) =>
            {
                Self::Objection { code: said.code, message: said.message }
            }
            mysql::Error::MySqlError(ref said) if said.code == TOO_MANY_PREPARED => {
                Self::Other(error(cause).hint("add useServerPrepStmts=false to the URL"))
            }
            other => Self::Other(error(other)),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let hint = match failure {
            Failure::Objection { code: DUPLICATE_KEY, .. } => {
                "export each key once, and for rows that are already there use --upsert or --replace, \
                 Sqoop's --update-key, or DataX's writeMode"
            }
            Failure::Objection { .. } => "change the value in the query, or change the table to accept it",
            Failure::Other(error) => return error,
        };
        failure.without_hint().hint(hint)
    }
}

/// Runs a statement that must draw no warning, and returns the number of rows that it changed.
pub(super) fn execute(conn: &mut Conn, statement: &str) -> Result<u64, Failure> {
    conn.query_drop(statement)?;
    outcome(conn)
}

/// As [`execute`], for the statement that has just run.
pub(super) fn outcome(conn: &mut Conn) -> Result<u64, Failure> {
    outcome_despite(conn, None)
}

fn outcome_despite(conn: &mut Conn, expected: Option<u16>) -> Result<u64, Failure> {
    let (rows, count) = (conn.affected_rows(), conn.warnings());
    if count == 0 {
        return Ok(rows);
    }
    let warnings: Vec<(String, u16, Vec<u8>)> = conn.query("SHOW WARNINGS")?;
    match warnings.iter().find(|(_, code, _)| !HARMLESS_WARNINGS.contains(code) && Some(*code) != expected) {
        Some((_, code, text)) => Err(Failure::Objection { code: *code, message: String::from_utf8_lossy(text).into() }),
        None if warnings.len() < count.into() => {
            Err(Failure::Other(Error::refused(format!("the server gave {count} warnings"))))
        }
        None => Ok(rows),
    }
}

/// How many rows a statement may have, if each can draw a warning that must be looked at.
pub(super) fn room_for_warnings(conn: &mut Conn) -> Result<u64> {
    is_allowed(conn, "SET max_error_count = 65535")?;
    let room: Option<u64> = conn.query_first("SELECT @@max_error_count").map_err(error)?;
    Ok((room.unwrap_or_default() / 2).max(1))
}

#[derive(Default)]
pub(super) struct Loader {
    /// The `LOAD DATA` statement, if the chunks are a stream.
    pub(super) load: Option<String>,
    /// Runs before each statement that adds rows.
    pub(super) numbering: Option<String>,
}

impl Loader {
    /// Returns the rows sent, and the rows that the server says it changed.
    pub(super) fn send(&self, conn: &mut Conn, mode: &Mode, chunks: Chunks<Chunk>) -> Result<(u64, u64), Failure> {
        let expected = (*mode == Mode::InsertIgnore).then_some(DUPLICATE_KEY);
        if let (Some(statement), None) = (&self.load, expected) {
            let mut chunks = chunks.peekable();
            // With no row to take it, the number would wait for an insert into any table.
            if chunks.peek().is_some() {
                self.number(conn)?;
            }
            return Ok((load(conn, statement, Box::new(chunks))?, outcome(conn)?));
        }
        let (mut sent, mut changed) = (0, 0);
        for chunk in chunks {
            let chunk = chunk.map_err(Failure::Other)?;
            let rows = chunk.rows;
            self.number(conn)?;
            let ran = match &self.load {
                Some(statement) => load(conn, statement, Box::new(iter::once(Ok(chunk)))).map(drop),
                None => simdutf8::basic::from_utf8(&chunk.text)
                    .map_err(|cause| Failure::Other(Error::internal(cause)))
                    .and_then(|statement| match chunk.parameters.is_empty() {
                        true => Ok(conn.query_drop(statement)?),
                        false => Ok(conn.exec_drop(statement, chunk.parameters)?),
                    }),
            };
            let met = ran.and_then(|()| outcome_despite(conn, expected)).map_err(|failure| failure.after(sent))?;
            // One row can update several.
            changed += met.min(rows);
            sent += rows;
        }
        Ok((sent, changed))
    }

    fn number(&self, conn: &mut Conn) -> Result<(), Failure> {
        self.numbering.iter().try_for_each(|statement| is_allowed(conn, statement).map(drop)).map_err(Failure::Other)
    }
}

/// The statement that reads our stream into `table`. `on_duplicate` is `IGNORE`, `REPLACE` or nothing.
pub(super) fn load_statement(on_duplicate: &str, table: &str, plan: &Plan) -> String {
    let (mut fields, mut conversions) = (Vec::new(), Vec::new());
    for (index, column) in plan.columns.iter().enumerate() {
        let name = quote_name(&column.name);
        let conversion = match column.domain {
            Domain::Bytes(_) => format!("UNHEX(@v{index})"),
            _ if wants_number(column) => format!("CAST(@v{index} AS UNSIGNED)"),
            _ => {
                fields.push(name);
                continue;
            }
        };
        fields.push(format!("@v{index}"));
        conversions.push(format!("{name} = {conversion}"));
    }
    let set = if conversions.is_empty() { "" } else { " SET " };
    format!(
        "LOAD DATA LOCAL INFILE 'skep' {on_duplicate} INTO TABLE {table} CHARACTER SET utf8mb4 ({}){set}{}",
        fields.join(", "),
        conversions.join(", ")
    )
}

/// The placeholders of one row of a prepared statement.
pub(super) fn placeholders(plan: &Plan) -> String {
    let marks = plan.columns.iter().map(|column| if wants_number(column) { "CAST(? AS UNSIGNED)" } else { "?" });
    marks.collect::<Vec<_>>().join(",")
}

/// As text, 1 would be the bits of the digit, and 0 the year 2000.
fn wants_number(column: &TargetColumn) -> bool {
    !matches!(column.domain, Domain::Bytes(_)) && (column.domain == Domain::Year || column.declared.starts_with("bit"))
}

/// Runs a statement that we can do without. Only a broken connection is an error.
pub(super) fn is_allowed(conn: &mut Conn, statement: &str) -> Result<bool> {
    match conn.query_drop(statement) {
        Err(cause) if error_code(&cause).is_none() => Err(error(cause)),
        outcome => Ok(outcome.is_ok()),
    }
}

/// Streams the chunks as the statement's file, and returns the number of rows sent.
///
/// The name that the server asks for is never looked at, and outside this call any request gets an empty file.
fn load(conn: &mut Conn, statement: &str, mut chunks: Chunks<Chunk>) -> Result<u64, Failure> {
    let (report, reports) = mpsc::channel();
    conn.set_local_infile_handler(Some(LocalInfileHandler::new(move |_, file| {
        for chunk in &mut chunks {
            chunk.iter().try_for_each(|chunk| file.write_all(&chunk.text))?;
            // At an error the file ends after a whole row, so the connection stays fit for the rollback.
            drop(report.send(chunk.map(|chunk| chunk.rows)));
        }
        Ok(())
    })));
    let loaded = conn.query_drop(statement);
    conn.set_local_infile_handler(None);
    let sent = reports.try_iter().sum::<Result<u64>>().map_err(Failure::Other)?;
    Ok(loaded.map(|()| sent)?)
}
