//! A MySQL table as the target of an export.

mod chunks;
mod columns;
mod encode;
mod load;
mod upsert;

use std::mem;

use mysql::Conn;
use mysql::prelude::Queryable;
use skep_config::Server;
use skep_error::{Context, Error, Result};
use skep_types::Column;

use self::chunks::{Chunk, Chunker, Insert};
use self::load::Failure;
use super::connect::{connect, error, error_code, quote_name};
use super::draft::Draft;
use super::schema::TableSchema;
use crate::target::{Chunks, Plan, Table, Target, repeated_key, unknown_result};

/// Strict, with notes counted as warnings, and 0 an ordinary value for an auto-increment column.
/// The modes that say how to read the user's condition stay.
const SETTINGS: &str = "SET sql_notes = 1, sql_safe_updates = 0, \
                        sql_mode = CONCAT(@@sql_mode, ',STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO')";

pub(crate) struct MySqlTarget<'a> {
    server: &'a Server,
    conn: Conn,
    database: String,
    /// Of the table that takes the rows, which may be a draft.
    name: String,
    /// The same, quoted, with its database.
    table: String,
    /// Reserved if the table was found missing.
    draft: Option<Draft>,
    /// The names that a draft takes once it is full: bare, and with its database. Both are quoted.
    final_names: Option<(String, String)>,
    /// Whether a failure should drop the table.
    created: bool,
    /// The temporary table that an upsert's rows pass through.
    stage: Option<String>,
    /// The `LOAD DATA` statement, if the server takes it.
    load: Option<String>,
}

impl<'a> MySqlTarget<'a> {
    pub(crate) fn open(server: &'a Server, table: &str) -> Result<Self> {
        let mut conn = connect(server)?;
        conn.query_drop(SETTINGS).map_err(error)?;
        let (database, name) = match (table.split_once('.'), &server.database) {
            // A dot may be part of a table's own name.
            (Some(_), Some(database)) if TableSchema::find(&mut conn, database, table)?.is_some() => {
                (database.as_str(), table)
            }
            (Some(qualified), _) => qualified,
            (None, Some(database)) => (database.as_str(), table),
            (None, None) => {
                return Err(
                    Error::usage("no database is named").hint("end the URL in /DATABASE, or write DATABASE.TABLE")
                );
            }
        };
        let table = format!("{}.{}", quote_name(database), quote_name(name));
        Ok(Self {
            server,
            conn,
            database: database.into(),
            name: name.into(),
            table,
            draft: None,
            final_names: None,
            created: false,
            stage: None,
            load: None,
        })
    }

    /// Runs the statement that makes the rows visible.
    fn publish(&mut self, statement: &str) -> Result<()> {
        let Err(cause) = self.conn.query_drop(statement) else { return Ok(()) };
        if error_code(&cause).is_some() && self.conn.ping().is_ok() {
            return Err(error(cause));
        }
        // The table may hold the rows now.
        self.created = false;
        Err(unknown_result(error(cause)))
    }

    fn send(&mut self, plan: &Plan, chunks: Chunks<Chunk>) -> Result<u64, Failure> {
        if let Some(statement) = &self.load {
            return load::load(&mut self.conn, statement, chunks);
        }
        let (sent, changed) = load::insert(&mut self.conn, chunks)?;
        // An updated row counts twice, and one that stays the same does not count.
        Ok(if plan.upsert && self.stage.is_none() { sent } else { changed })
    }
}

impl Target for MySqlTarget<'_> {
    type Encoder = Chunker;

    fn describe(&mut self) -> Result<Option<Table>> {
        let find = |conn: &mut Conn| TableSchema::find(conn, &self.database, &self.name);
        let mut schema = find(&mut self.conn)?;
        if schema.is_none() {
            self.draft = Draft::reserve(&mut self.conn, &self.database, &self.name)?;
            // The export that held the name may have created the table.
            schema = find(&mut self.conn)?;
        }
        Ok(schema.map(columns::table))
    }

    /// Before the transaction, which it would commit.
    fn create(&mut self, columns: &[Column]) -> Result<()> {
        if let Some(draft) = self.draft.take().filter(|draft| draft.prepare(&mut self.conn, &self.table)) {
            let name = quote_name(&mem::replace(&mut self.name, draft.name));
            self.final_names = Some((name, mem::replace(&mut self.table, draft.table)));
        }
        let statement = format!("CREATE TABLE {} {}", self.table, columns::definition(columns));
        self.conn.query_drop(statement).map_err(error).context(|| "the table does not exist, and cannot be created")?;
        self.created = true;
        Ok(())
    }

    fn begin(&mut self, plan: &Plan) -> Result<Chunker> {
        if plan.upsert {
            let stage = format!("{}.skep_stage_{}", quote_name(&self.database), self.conn.connection_id());
            self.stage = upsert::create_stage(&mut self.conn, &stage, &self.table, plan)?.then_some(stage);
        }
        let packet = self.conn.query_first("SELECT @@max_allowed_packet").map_err(error)?.unwrap_or_default();
        self.conn.query_drop("START TRANSACTION").map_err(error)?;
        let destination = self.stage.as_ref().unwrap_or(&self.table);
        let tail = if plan.upsert && self.stage.is_none() {
            upsert::clause(&self.table, plan, |name| format!("VALUES({name})"))
        } else {
            let statement = load::load_statement(destination, plan);
            // Tried with no rows, since a proxy can refuse it whatever `local_infile` says.
            self.load = load::is_allowed(&mut self.conn, &statement)?.then_some(statement);
            String::new()
        };
        let head = format!("INSERT INTO {destination} ({}) VALUES ", upsert::names(&plan.columns));
        let names = plan.columns.iter().map(|column| column.name.clone()).collect();
        Ok(Chunker::new(self.load.is_none().then_some(Insert { head, tail }), packet, names, self.stage.is_some()))
    }

    /// The lock keeps two exports from both finding the table empty and both filling it.
    fn holds_rows(&mut self) -> Result<bool> {
        let query = format!("SELECT 1 FROM {} LIMIT 1 LOCK IN SHARE MODE", self.table);
        Ok(self.conn.query_first::<u8, _>(query).map_err(error)?.is_some())
    }

    /// TRUNCATE would commit. Preparing the statement keeps the condition from being more than one.
    fn delete(&mut self, condition: Option<&str>) -> Result<u64> {
        if self.final_names.is_some() {
            return Ok(0);
        }
        let statement = format!("DELETE FROM {} WHERE (\n{}\n)", self.table, condition.unwrap_or("TRUE"));
        let deleted =
            self.conn.exec_drop(statement, ()).map_err(Failure::from).and_then(|()| load::outcome(&mut self.conn));
        deleted.map_err(Failure::without_hint).context(|| "the old rows cannot be deleted")
    }

    fn write(&mut self, plan: &Plan, chunks: Chunks<Chunk>) -> Result<u64> {
        match (self.send(plan, chunks), &self.stage) {
            (Ok(rows), Some(stage)) => {
                let merged = load::execute(&mut self.conn, &upsert::merge(stage, &self.table, plan));
                merged.map(|_| rows).map_err(|failure| upsert::explain(failure, plan))
            }
            (Err(failure), Some(_)) => Err(failure.duplicate_key().map(repeated_key).unwrap_or_else(|| failure.into())),
            (Err(failure), None) if plan.upsert => Err(upsert::explain(failure, plan)),
            (outcome, None) => Ok(outcome?),
        }
    }

    fn count(&mut self, condition: &str) -> Result<u64> {
        // The condition may name the table.
        let alias = self.final_names.as_ref().map_or("", |(name, _)| name);
        let query = format!("SELECT COUNT(*) FROM {} {alias} WHERE (\n{condition}\n)", self.table);
        Ok(self.conn.exec_first(query, ()).map_err(error)?.unwrap_or_default())
    }

    fn commit(&mut self) -> Result<()> {
        let Some((_, table)) = &self.final_names else { return self.publish("COMMIT") };
        self.conn.query_drop("COMMIT").map_err(error)?;
        self.publish(&format!("RENAME TABLE {} TO {table}", self.table))
    }

    fn undo(mut self) -> Result<()> {
        // A server that has lost us rolls back by itself.
        let is_connected = self.conn.query_drop("ROLLBACK").is_ok();
        if !self.created {
            return Ok(());
        }
        let conn = if is_connected {
            Ok(self.conn)
        } else {
            drop(self.conn);
            connect(self.server)
        };
        conn.and_then(|mut conn| conn.query_drop(format!("DROP TABLE IF EXISTS {}", self.table)).map_err(error))
            .context(|| format!("drop the table {}, which skep created and could not remove", self.table))
    }
}
