//! A MySQL session that reads.

use std::ops::ControlFlow;

use mysql::prelude::Queryable;
use mysql::{Conn, Row, Statement, Value};
use skep_config::Server;
use skep_error::{Error, Kind, Result};
use skep_types::calendar::Civil;

use super::connect::{error, error_code};
use super::dialect::DIALECT;
use super::draft::is_draft;
use super::origin::Origin;
use super::schema::TableSchema;
use super::{fields, snapshot, wire};
use crate::source::SnapshotMethod;
use crate::source::batches::Batches;
use crate::source::session::{Dialect, Field, Session, Shape, find_name, lost, placeholder};
use crate::source::values::Cell;

/// The warnings by which a server says that it left out part of a result: a GROUP_CONCAT that was cut, a value too
/// large to send, and a limit on rows examined.
const LOSSES: [u16; 3] = [1260, 1301, 1931];
/// The warnings for a character with no Unicode equivalent.
const LOST_CHARACTERS: [u16; 2] = [1977, 3854];
/// A deadlock and a lock timeout, which can roll back the transaction.
const ROLLBACKS: [u16; 2] = [1213, 1205];
/// The server sends rows from the buffer in which it reads statements. That has 16 KB until a longer statement grows it,
/// and fewer, larger writes spare both sides a tenth of their work.
const SERVER_BUFFER_BYTES: usize = 128 << 10;
const LARGE_TABLE_BYTES: u64 = 32 << 20;

pub(crate) struct MySqlSession {
    origin: Origin,
    /// `None` once it is lost.
    conn: Option<Conn>,
    /// The `character_set_results` that was last asked for.
    text_as: Option<&'static str>,
}

impl MySqlSession {
    pub(crate) fn open(server: &Server) -> Result<Self> {
        let (origin, conn) = Origin::connect(server)?;
        Ok(Self { origin, conn: Some(conn), text_as: None })
    }

    /// Gives the connection up after any failure that may have ended its snapshot.
    fn run<T>(&mut self, work: impl FnOnce(&mut Conn) -> mysql::Result<T>) -> Result<T> {
        work(self.conn.as_mut().ok_or_else(lost)?).map_err(|cause| {
            if error_code(&cause).is_none_or(|code| ROLLBACKS.contains(&code)) {
                self.conn = None;
            }
            error(cause)
        })
    }

    /// The server drops the blanks of `padding` before it logs the statement.
    fn send_text_as(&mut self, charset: &'static str, padding: usize) -> Result<()> {
        if self.text_as != Some(charset) {
            self.run(|conn| conn.query_drop(format!("SET character_set_results = {charset}{}", " ".repeat(padding))))?;
            self.text_as = Some(charset);
        }
        Ok(())
    }

    fn database(&self) -> Result<String> {
        let missing = || Error::usage("the URL names no database").hint("end it with one, as in mysql://host/shop");
        self.origin.server.database.clone().ok_or_else(missing)
    }

    /// The tables and views of a database, and whether each is a base table.
    fn relations(&mut self, database: &str) -> Result<Vec<(String, bool)>> {
        let sql = "SELECT TABLE_NAME, TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED') \
                   FROM information_schema.TABLES WHERE TABLE_SCHEMA = ?";
        self.run(|conn| conn.exec(sql, (database,)))
    }

    fn find_table(&mut self, database: &str, table: &str) -> Result<Shape> {
        if let Some(shape) = self.exact_table(database, table)? {
            return Ok(shape);
        }
        let relations = self.relations(database)?;
        let names = relations.iter().map(|(name, _)| name.as_str());
        let alike = find_name(table, names.clone()).map(|name| self.exact_table(database, name));
        alike.transpose()?.flatten().ok_or_else(|| {
            Error::not_found(format!("table {database}.{table} does not exist, or this login may not see it"))
                .suggest(table, names)
        })
    }

    fn exact_table(&mut self, database: &str, table: &str) -> Result<Option<Shape>> {
        let schema = TableSchema::find(self.conn.as_mut().ok_or_else(lost)?, database, table)?;
        Ok(schema.map(|schema| fields::table_shape(database, table, &schema)))
    }

    fn refuse_losses(&mut self, knows_lost_characters: bool) -> Result<()> {
        let warnings: Vec<(String, u16, Vec<u8>)> = self.run(|conn| conn.query("SHOW WARNINGS"))?;
        let is_loss = |code| LOSSES.contains(code) || (LOST_CHARACTERS.contains(code) && !knows_lost_characters);
        match warnings.iter().find(|(_, code, _)| is_loss(code)) {
            None => Ok(()),
            Some((_, code, message)) => {
                let message = String::from_utf8_lossy(message);
                Err(Error::refused(format!("the server altered the result: {message} (warning {code})"))
                    .hint("raise the limit that the server names, or import a --query that selects the value's hex()"))
            }
        }
    }
}

impl Session for MySqlSession {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn databases(&mut self) -> Result<Vec<String>> {
        self.run(|conn| conn.query("SELECT SCHEMA_NAME FROM information_schema.SCHEMATA"))
    }

    fn tables(&mut self, with_views: bool) -> Result<Vec<String>> {
        let relations = self.relations(&self.database()?)?;
        Ok(relations
            .into_iter()
            .filter_map(|(name, is_table)| ((is_table || with_views) && !is_draft(&name)).then_some(name))
            .collect())
    }

    fn table(&mut self, name: &str) -> Result<Shape> {
        let here = self.database().and_then(|database| self.find_table(&database, name));
        // A name that holds a dot may still be that of a table in the URL's database.
        match (here, name.split_once('.')) {
            (Err(cause), Some((database, table))) if matches!(cause.kind(), Kind::NotFound | Kind::Usage) => {
                self.find_table(database, table)
            }
            (here, _) => here,
        }
    }

    fn query(&mut self, sql: &str) -> Result<Vec<Field>> {
        self.send_text_as("NULL", 0)?;
        let statement = self.run(|conn| conn.prep(sql))?;
        if statement.num_params() > 0 {
            return Err(placeholder());
        }
        Ok(statement.columns().iter().map(fields::result_field).collect())
    }

    fn begin(self: Box<Self>, wanted: usize, tables: &[&str]) -> Result<(Vec<Box<dyn Session>>, SnapshotMethod)> {
        let Self { origin, conn, .. } = *self;
        let (conns, method) = snapshot::begin(&origin, conn.ok_or_else(lost)?, wanted, tables)?;
        let session =
            |conn| Box::new(Self { origin: origin.clone(), conn: Some(conn), text_as: None }) as Box<dyn Session>;
        Ok((conns.into_iter().map(session).collect(), method))
    }

    fn rows_examined(&mut self, sql: &str) -> Result<Option<u64>> {
        let plan: Option<Row> = self.run(|conn| conn.query_first(format!("EXPLAIN {sql}")))?;
        // NULL stands for a condition that no row can meet.
        Ok(plan.and_then(|plan| plan.get_opt::<Option<u64>, _>("rows")?.ok()).map(Option::unwrap_or_default))
    }

    fn first_row(&mut self, sql: &str) -> Result<Option<Vec<String>>> {
        self.send_text_as("utf8mb4", 0)?;
        let row: Option<Row> = self.run(|conn| conn.query_first(sql))?;
        Ok(row.and_then(|row| (0..row.len()).map(|place| row.get_opt(place)?.ok()).collect()))
    }

    /// Uses the binary protocol, which costs the server less, and does not round FLOAT.
    fn scan(&mut self, sql: &str, shape: &Shape, batches: &mut Batches) -> Result<()> {
        let charset = if shape.query.is_some() || shape.is_computed { "utf8mb4" } else { "binary" };
        let is_large =
            shape.estimated_bytes >= LARGE_TABLE_BYTES && self.origin.packet_bytes >= 2 * SERVER_BUFFER_BYTES;
        self.send_text_as(charset, if is_large { SERVER_BUFFER_BYTES } else { 0 })?;
        let origin = self.origin.clone();
        let mut taker = Taker { batches, origin: &origin, connection_id: 0, stopped: None };
        let warnings = self.run(|conn| {
            let statement = conn.prep(sql)?;
            taker.connection_id = conn.connection_id();
            let warnings = match origin.is_plain {
                true => wire::read_rows(conn, &statement, |row| taker.take(|batches| row.push_into(batches)))?,
                false => read_through_driver(conn, &statement, |values| {
                    taker.take(|batches| batches.push_row(values.iter().map(cell)))
                })?,
            };
            conn.close(statement).map(|()| warnings)
        });
        if let Some((reason, flow)) = taker.stopped {
            // A kill that came after the query had ended may hit the next statement.
            let is_usable = |conn: &mut Conn| conn.query_drop("DO 0").or_else(|_| conn.query_drop("DO 0")).is_ok();
            self.conn.take_if(|conn| flow.is_break() || !is_usable(conn));
            return Err(reason);
        }
        if warnings? == 0 {
            return Ok(());
        }
        // A table's text arrives as bytes that are not UTF-8 where it has lost a character, so its row can be named.
        batches.flush()?;
        self.refuse_losses(shape.query.is_none() && batches.has_met_misfit())
    }

    fn is_lost(&self) -> bool {
        self.conn.is_none()
    }
}

/// Passes rows on until one is refused, or nobody wants more.
struct Taker<'a, 'b> {
    batches: &'a mut Batches<'b>,
    origin: &'a Origin,
    connection_id: u32,
    /// Why, and whether to read the rest of the result, which is little if its query could be killed.
    stopped: Option<(Error, ControlFlow<()>)>,
}

impl Taker<'_, '_> {
    #[inline(always)]
    fn take(&mut self, push_row: impl FnOnce(&mut Batches) -> Result<()>) -> ControlFlow<()> {
        if self.stopped.is_none()
            && let Err(reason) = push_row(self.batches)
        {
            let is_killed = self.origin.kill_query(self.connection_id);
            self.stopped = Some((reason, if is_killed { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }));
        }
        self.stopped.as_ref().map_or(ControlFlow::Continue(()), |(_, flow)| *flow)
    }
}

/// What [`wire::read_rows`] does, for a connection with TLS.
fn read_through_driver(
    conn: &mut Conn,
    statement: &Statement,
    mut take: impl FnMut(&[Option<Value>]) -> ControlFlow<()>,
) -> mysql::Result<u16> {
    let mut rows = conn.exec_iter(statement, ())?;
    while let Some(row) = rows.next() {
        if take(&row?.unwrap_raw()).is_break() {
            // Dropping a result would read the rest of it.
            std::mem::forget(rows);
            return Ok(0);
        }
    }
    drop(rows);
    Ok(conn.warnings())
}

#[inline(always)]
fn cell(value: &Option<Value>) -> Cell<'_> {
    match *value {
        None | Some(Value::NULL) => Cell::Null,
        Some(Value::Bytes(ref bytes)) => Cell::Bytes(bytes),
        Some(Value::Int(value)) => Cell::Integer(value),
        Some(Value::UInt(value)) => value.try_into().map_or(Cell::Unsigned(value), Cell::Integer),
        Some(Value::Float(value)) => Cell::Float(value),
        Some(Value::Double(value)) => Cell::Double(value),
        Some(Value::Date(0, 0, 0, 0, 0, 0, 0)) => Cell::ZeroDate,
        Some(Value::Date(year, month, day, hour, minute, second, micro)) => {
            Cell::Time(Civil { year: year.into(), month, day, hour, minute, second, micro })
        }
        // TIME is selected as text, so this column has changed its type. No type takes a time with no date.
        Some(Value::Time(_, _, hour, minute, second, micro)) => {
            Cell::Time(Civil { hour, minute, second, micro, ..Civil::default() })
        }
    }
}
