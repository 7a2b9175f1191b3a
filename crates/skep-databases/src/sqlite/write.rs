//! A SQLite table as the target of an export.

mod columns;

use std::fs;
use std::path::Path;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type};
use rusqlite::Connection;
use rusqlite::types::{ToSqlOutput, ValueRef};
use skep_error::{Context, Result};
use skep_types::{Column, Printer};

use super::connect::{Access, error, open, quote_name};
use crate::source::fragment::Lexis;
use crate::target::{Chunks, Encoder, Method, Mode, Plan, Rows, Table, Taken, Target, TargetColumn};

pub(crate) struct SqliteTarget<'a> {
    connection: Connection,
    name: &'a str,
    /// The file, if it was not there before.
    created: Option<&'a Path>,
}

impl<'a> SqliteTarget<'a> {
    /// Starts the transaction, since here it can cover creating the table.
    pub(crate) fn open(path: &'a Path, name: &'a str) -> Result<Self> {
        let created = (!path.try_exists()?).then_some(path);
        let connection = open(path, Access::Write)?;
        connection.execute_batch("BEGIN IMMEDIATE").map_err(error)?;
        Ok(Self { connection, name, created })
    }

    fn table(&self) -> String {
        quote_name(self.name)
    }

    /// `OR ABORT` overrides a table's own `ON CONFLICT`, which could drop or replace rows.
    fn statement(&self, plan: &Plan) -> String {
        let table = self.table();
        let rows =
            format!("{table} ({}) VALUES ({})", list(&plan.columns, |name| name), list(&plan.columns, |_| "?".into()));
        let assignments = list(&plan.columns, |name| format!("{name} = excluded.{name}"));
        let on_conflict = match plan.mode {
            Mode::Append | Mode::Replace { .. } => String::new(),
            Mode::Upsert => format!("ON CONFLICT ({}) DO UPDATE SET {assignments}", list(plan.key(), |name| name)),
            Mode::OnDuplicateKeyUpdate => format!("ON CONFLICT DO UPDATE SET {assignments}"),
            Mode::InsertIgnore => "ON CONFLICT DO NOTHING".to_owned(),
            Mode::ReplaceInto => return format!("INSERT OR REPLACE INTO {rows}"),
            Mode::Update { .. } => {
                let equal = |column: usize| format!("{} = ?{}", quote_name(&plan.columns[column].name), column + 1);
                let values = plan.others().map(equal).collect::<Vec<_>>().join(", ");
                let same_key = plan.key.iter().copied().map(equal).collect::<Vec<_>>().join(" AND ");
                return format!("UPDATE OR ABORT {table} SET {values} WHERE {same_key}");
            }
        };
        format!("INSERT OR ABORT INTO {rows} {on_conflict}")
    }
}

impl Target for SqliteTarget<'_> {
    type Encoder = Whole;
    const LEXIS: Lexis = Lexis::Sqlite;

    fn describe(&mut self) -> Result<Option<Table>> {
        columns::table(&self.connection, self.name).map_err(error)
    }

    fn create(&mut self, columns: &[Column]) -> Result<()> {
        let statement = format!("CREATE TABLE {} {}", self.table(), columns::definition(columns));
        self.connection.execute(&statement, []).map(drop).map_err(error)
    }

    fn run(&mut self, statement: &str) -> Result<()> {
        let mut statement = self.connection.prepare(statement).map_err(error)?;
        statement.query_map([], |_| Ok(())).and_then(Iterator::collect).map_err(error)
    }

    fn begin(&mut self, _: &Plan) -> Result<Whole> {
        Ok(Whole)
    }

    fn holds_rows(&mut self) -> Result<bool> {
        let query = format!("SELECT EXISTS (SELECT 1 FROM {})", self.table());
        self.connection.query_row(&query, [], |row| row.get(0)).map_err(error)
    }

    fn delete(&mut self, condition: Option<&str>) -> Result<u64> {
        let filter = condition.map(|condition| format!(" WHERE (\n{condition}\n)")).unwrap_or_default();
        let deleted = self.connection.execute(&format!("DELETE FROM {}{filter}", self.table()), []);
        deleted.map(|rows| rows as u64).map_err(error).context(|| "the old rows cannot be deleted")
    }

    fn savepoint(&mut self, statement: &str) -> Result<()> {
        self.connection.execute_batch(statement).map_err(error)
    }

    fn write(&mut self, plan: &Plan, chunks: Chunks<Vec<ArrayRef>>) -> Result<Taken> {
        let mut statement = self.connection.prepare(&self.statement(plan)).map_err(error)?;
        let (mut sent, mut taken, mut text) = (0_u64, 0, Vec::new());
        for arrays in chunks {
            let arrays = arrays?;
            let printers = arrays.iter().map(|array| Printer::new(array)).collect::<Result<Vec<_>>>()?;
            for row in 0..arrays.first().map_or(0, |array| array.len()) {
                for (index, (array, printer)) in arrays.iter().zip(&printers).enumerate() {
                    let value = ToSqlOutput::Borrowed(value(array, printer, row, &mut text));
                    statement.raw_bind_parameter(index + 1, value).map_err(error)?;
                }
                sent += 1;
                let met = statement.raw_execute().map_err(error);
                // A lenient export numbers its rows itself.
                let met = if plan.is_lenient { met } else { met.context(|| format!("row {sent}")) };
                taken += u64::from(met? > 0);
            }
        }
        let may_skip = plan.is_update() || plan.mode == Mode::InsertIgnore;
        Ok(if may_skip { Taken::part(taken, sent) } else { Taken::all(taken) })
    }

    fn count(&mut self, condition: &str) -> Result<u64> {
        let query = format!("SELECT count(*) FROM {} WHERE (\n{condition}\n)", self.table());
        self.connection.query_row(&query, [], |row| row.get(0)).map(i64::unsigned_abs).map_err(error)
    }

    fn commit(&mut self) -> Result<()> {
        self.connection.execute_batch("COMMIT").map_err(error)
    }

    fn undo(self) -> Result<()> {
        // Closing rolls back.
        drop(self.connection);
        match self.created {
            Some(path) if fs::metadata(path).is_ok_and(|file| file.len() == 0) => {
                fs::remove_file(path).context(|| format!("remove the empty file {}", path.display()))
            }
            _ => Ok(()),
        }
    }
}

/// Passes each batch on as it is, since SQLite takes its values one by one.
#[derive(Clone)]
pub(crate) struct Whole;

impl Encoder for Whole {
    type Chunk = Vec<ArrayRef>;

    fn method(&self) -> Method {
        Method::Inserts
    }

    fn refuses_repeated_keys(&self) -> bool {
        false
    }

    fn encode(&mut self, rows: &Rows<'_>, send: &mut impl FnMut(Self::Chunk) -> Result<()>) -> Result<()> {
        send(rows.columns.clone())
    }

    fn finish(self) -> Option<Self::Chunk> {
        None
    }
}

/// `item` gets each quoted name.
fn list<'a>(columns: impl IntoIterator<Item = &'a TargetColumn>, item: impl Fn(String) -> String) -> String {
    columns.into_iter().map(|column| item(quote_name(&column.name))).collect::<Vec<_>>().join(", ")
}

fn value<'a>(array: &'a ArrayRef, printer: &Printer<'_>, row: usize, text: &'a mut Vec<u8>) -> ValueRef<'a> {
    match array.data_type() {
        _ if printer.is_null(row) => ValueRef::Null,
        DataType::Boolean => ValueRef::Integer(array.as_boolean().value(row).into()),
        DataType::Int8 => ValueRef::Integer(array.as_primitive::<Int8Type>().value(row).into()),
        DataType::Int16 => ValueRef::Integer(array.as_primitive::<Int16Type>().value(row).into()),
        DataType::Int32 => ValueRef::Integer(array.as_primitive::<Int32Type>().value(row).into()),
        DataType::Int64 => ValueRef::Integer(array.as_primitive::<Int64Type>().value(row)),
        DataType::Float32 => ValueRef::Real(array.as_primitive::<Float32Type>().value(row).into()),
        DataType::Float64 => ValueRef::Real(array.as_primitive::<Float64Type>().value(row)),
        DataType::Binary => ValueRef::Blob(array.as_binary::<i32>().value(row)),
        _ => {
            text.clear();
            printer.write(row, text);
            ValueRef::Text(text)
        }
    }
}
