//! A MySQL table as the target of an export.

mod chunks;
mod columns;
mod encode;
mod load;
mod script;
mod update;
mod upsert;

use std::mem;
use std::time::{Duration, Instant};

use mysql::Conn;
use mysql::prelude::Queryable;
use skep_config::Server;
use skep_error::{Context, Error, Result};
use skep_types::Column;

use self::chunks::{Chunk, Chunker, Form, Values};
use self::load::{Failure, Loader};
use self::script::Script;
use super::connect::{Counting, connect, connect_counting, error, error_code, quote_name};
use super::draft::Draft;
use super::schema::TableSchema;
use crate::source::fragment::Lexis;
use crate::target::{Chunks, Export, Mode, Plan, Table, Taken, Target, repeated_key, unknown_result};

/// Strict, with notes counted as warnings, and 0 an ordinary value for an auto-increment column.
/// The modes that say how to read the user's condition stay.
const SETTINGS: &str = "SET @skep_mode = @@sql_mode, sql_notes = 1, sql_safe_updates = 0, \
                        sql_mode = CONCAT(@@sql_mode, ',STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO')";
/// With a longer round trip, a few large statements of literals beat many small prepared ones.
const NEAR: Duration = Duration::from_millis(1);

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
    /// The temporary table that the rows of an upsert or an update pass through.
    stage: Option<String>,
    script: Script,
    loader: Loader,
}

impl<'a> MySqlTarget<'a> {
    pub(crate) fn open(server: &'a Server, export: &Export) -> Result<Self> {
        let table = export.table.as_str();
        let counting = if let Some(Mode::Update { .. }) = export.mode { Counting::Matched } else { Counting::Changed };
        let mut conn = connect_counting(server, counting)?;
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
            script: Script::default(),
            loader: Loader::default(),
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

    /// Makes a stage if the mode can use one. Emptying it between the pieces of a lenient export would be slow.
    fn prepare_stage(&mut self, plan: &Plan) -> Result<()> {
        if (plan.is_upsert() || plan.is_update()) && !plan.is_lenient {
            let stage = format!("{}.skep_stage_{}", quote_name(&self.database), self.conn.connection_id());
            self.stage = upsert::create_stage(&mut self.conn, &stage, &self.table, plan)?.then_some(stage);
        }
        Ok(())
    }

    /// `LOAD DATA` wherever it can do the job, and the server takes it.
    fn choose_form(&mut self, plan: &Plan) -> Result<Form> {
        let destination = self.stage.as_ref().unwrap_or(&self.table);
        let exported = |name: &str| format!("VALUES({name})");
        let (verb, tail) = match (&plan.mode, &self.stage) {
            (Mode::Update { .. }, None) => return Ok(Form::Update(update::statement(&self.table, plan))),
            (Mode::Upsert, None) => ("INSERT", upsert::clause(&self.table, plan, exported)),
            (Mode::OnDuplicateKeyUpdate, _) => ("INSERT", upsert::clause_for_any_key(plan)),
            // Of two rows with one key, the later updates last.
            (Mode::ReplaceInto | Mode::Update { .. }, _) => ("REPLACE", String::new()),
            (Mode::InsertIgnore, _) => ("INSERT IGNORE", String::new()),
            _ => ("INSERT", String::new()),
        };
        let statement = load::load_statement(verb.trim_start_matches("INSERT"), destination, plan);
        // Tried with no rows, since a proxy can refuse it whatever `local_infile` says.
        if tail.is_empty() && load::is_allowed(&mut self.conn, &statement)? {
            self.loader.load = Some(statement);
            return Ok(Form::Stream);
        }
        let head = format!("{verb} INTO {destination} ({}) VALUES ", upsert::names(&plan.columns));
        let (round_trip, marks) = (self.round_trip()?, load::placeholders(plan));
        // A proxy, or a server at its limit, may refuse to prepare.
        let binds = round_trip < NEAR
            && (self.server.parameter("useServerPrepStmts").is_none() || self.server.is_set("useServerPrepStmts"))
            && self.keeps_parameters_as_text()?
            && self.conn.prep(format!("{head}({marks}){tail}")).is_ok();
        Ok(Form::Insert {
            head,
            tail,
            values: if binds { Values::Parameters(marks) } else { Values::literals(round_trip) },
        })
    }

    /// MySQL 8 converts a parameter by rules of its own, and then refuses values that it takes as literals.
    fn keeps_parameters_as_text(&mut self) -> Result<bool> {
        Ok(self.conn.query_first("SELECT VERSION() LIKE '%MariaDB%'").map_err(error)? == Some(true))
    }

    fn round_trip(&mut self) -> Result<Duration> {
        let mut ping = || {
            let sent = Instant::now();
            self.conn.ping().map(|()| sent.elapsed()).map_err(error)
        };
        Ok(ping()?.min(ping()?).min(ping()?))
    }
}

impl Target for MySqlTarget<'_> {
    type Encoder = Chunker;
    const LEXIS: Lexis = Lexis::MySql;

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

    fn run(&mut self, statement: &str) -> Result<()> {
        self.script.run(&mut self.conn, &self.database, &self.name, statement)?;
        self.conn.query_drop(SETTINGS).map_err(error)
    }

    fn begin(&mut self, plan: &Plan) -> Result<Chunker> {
        self.prepare_stage(plan)?;
        let packet = self.conn.query_first("SELECT @@max_allowed_packet").map_err(error)?.unwrap_or_default();
        let most_rows =
            if plan.mode == Mode::InsertIgnore { load::room_for_warnings(&mut self.conn)? } else { u64::MAX };
        // It would commit what has been done.
        if !self.script.has_started {
            self.conn.query_drop("START TRANSACTION").map_err(error)?;
        }
        self.script.is_after_rows = true;
        self.loader.numbering = self.script.numbering(&self.table, plan);
        let names = plan.columns.iter().map(|column| column.name.clone()).collect();
        Ok(Chunker::new(self.choose_form(plan)?, packet, most_rows, names, self.stage.is_some()))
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

    fn savepoint(&mut self, statement: &str) -> Result<()> {
        self.conn.query_drop(statement).map_err(error)
    }

    fn write(&mut self, plan: &Plan, chunks: Chunks<Chunk>) -> Result<Taken> {
        let (sent, changed) = match (self.loader.send(&mut self.conn, &plan.mode, chunks), &self.stage) {
            (Ok(counts), _) => counts,
            (Err(failure), Some(_)) => {
                return Err(failure.duplicate_key().map(repeated_key).unwrap_or_else(|| failure.into()));
            }
            (Err(failure), None) if plan.is_upsert() => return Err(upsert::explain(failure, plan)),
            (Err(failure), None) => return Err(failure.into()),
        };
        match (&plan.mode, &self.stage) {
            (Mode::Update { .. }, Some(stage)) => {
                let skipped = update::merge(&mut self.conn, stage, &self.table, plan)?;
                Ok(Taken { written: sent.saturating_sub(skipped), skipped })
            }
            (_, Some(stage)) => {
                let merged = load::execute(&mut self.conn, &upsert::merge(stage, &self.table, plan));
                merged.map(|_| Taken::all(changed)).map_err(|failure| upsert::explain(failure, plan))
            }
            (Mode::Update { .. } | Mode::InsertIgnore, None) => Ok(Taken::part(changed, sent)),
            // A row that meets another counts twice, or not at all.
            (Mode::Upsert | Mode::ReplaceInto | Mode::OnDuplicateKeyUpdate, None) => Ok(Taken::all(sent)),
            (Mode::Append | Mode::Replace { .. }, None) => Ok(Taken::all(changed)),
        }
    }

    fn has_committed(&self) -> bool {
        self.script.has_committed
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
