//! A SQLite session that reads.

use std::path::Path;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension};
use skep_error::{Error, Result};
use skep_types::calendar::{Civil, MICROS_PER_SECOND};
use skep_types::{HiveType, parse};

use super::connect::{Access, error, open, quote_name};
use super::dialect::DIALECT;
use super::fields;
use crate::source::SnapshotMethod;
use crate::source::batches::Batches;
use crate::source::session::{Dialect, Field, Session, Shape, find_name, placeholder};
use crate::source::values::Cell;

pub(crate) struct SqliteSession(Connection);

impl SqliteSession {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        open(path, Access::Read).map(Self)
    }

    /// The names of the user's tables of some kinds, such as `'table', 'view'`.
    fn names(&self, kinds: &str) -> Result<Vec<String>> {
        let sql = format!("SELECT name FROM pragma_table_list WHERE type IN ({kinds}) AND name NOT GLOB 'sqlite_*'");
        let mut statement = self.0.prepare(&sql).map_err(error)?;
        statement.query_map([], |row| row.get(0)).and_then(Iterator::collect).map_err(error)
    }
}

impl Session for SqliteSession {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn databases(&mut self) -> Result<Vec<String>> {
        Ok(vec!["main".to_owned()])
    }

    fn tables(&mut self, with_views: bool) -> Result<Vec<String>> {
        self.names(if with_views { "'table', 'view'" } else { "'table'" })
    }

    fn table(&mut self, name: &str) -> Result<Shape> {
        let names = self.names("'table', 'view', 'virtual'")?;
        let name = find_name(name, names.iter().map(String::as_str))
            .ok_or_else(|| Error::not_found(format!("table {name} does not exist")).suggest(name, &names))?;
        let from = quote_name(name);
        let fields = fields::describe(&self.0, &format!("SELECT * FROM {from}"))?;
        let keys = fields::keys(&self.0, name, &fields)?;
        let count = || self.0.query_row(&format!("SELECT count(*) FROM {from}"), [], |row| row.get(0)).map_err(error);
        let rows = self.names("'table'")?.iter().any(|table| table == name).then(count).transpose()?;
        let estimated_rows = rows.map(i64::unsigned_abs);
        Ok(Shape { name: name.to_owned(), from, fields, keys, estimated_rows, ..Shape::default() })
    }

    fn query(&mut self, sql: &str) -> Result<Vec<Field>> {
        let statement = self.0.prepare(sql).map_err(error)?;
        if statement.parameter_count() > 0 {
            return Err(placeholder());
        }
        if !statement.readonly() {
            return Err(Error::invalid("it would change the database").hint("a query is one SELECT statement"));
        }
        fields::describe(&self.0, sql)
    }

    fn begin(self: Box<Self>, _: usize, _: &[&str]) -> Result<(Vec<Box<dyn Session>>, SnapshotMethod)> {
        // The snapshot starts at the first read.
        self.0.execute_batch("BEGIN").map_err(error)?;
        self.0.query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(())).map_err(error)?;
        Ok((vec![self], SnapshotMethod::OneConnection))
    }

    fn first_row(&mut self, sql: &str) -> Result<Option<Vec<String>>> {
        let texts = |row: &rusqlite::Row| (0..row.as_ref().column_count()).map(|place| row.get(place)).collect();
        let row: Option<Vec<Option<String>>> = self.0.query_row(sql, [], texts).optional().map_err(error)?;
        Ok(row.and_then(|row| row.into_iter().collect()))
    }

    fn scan(&mut self, sql: &str, _: &Shape, batches: &mut Batches) -> Result<()> {
        let types = batches.types();
        let mut statement = self.0.prepare(sql).map_err(error)?;
        let mut rows = statement.query([]).map_err(error)?;
        while let Some(row) = rows.next().map_err(error)? {
            let cells = types.iter().enumerate().map_while(|(place, to)| Some(cell(row.get_ref(place).ok()?, to)));
            batches.push_row(cells)?;
        }
        Ok(())
    }

    fn is_lost(&self) -> bool {
        false
    }
}

fn cell<'a>(value: ValueRef<'a>, hive_type: &HiveType) -> Cell<'a> {
    match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(value) => Cell::Integer(value),
        ValueRef::Real(value) => Cell::Double(value),
        ValueRef::Text(b"0000-00-00" | b"0000-00-00 00:00:00") if hive_type.is_temporal() => Cell::ZeroDate,
        ValueRef::Text(text) if hive_type.is_temporal() => {
            time(text).map_or(Cell::Bytes(text), |micros| Cell::Time(Civil::from_micros(micros)))
        }
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Cell::Bytes(bytes),
    }
}

/// A time in one of SQLite's spellings. One that names its zone is moved to UTC, as SQLite's own functions do.
fn time(text: &[u8]) -> Option<i64> {
    let (local, minutes_east) = match text {
        [local @ .., b'Z' | b'z'] => (local, 0),
        [local @ .., sign @ (b'+' | b'-'), h1, h2, b':', m1, m2] => {
            let number = |digits: [u8; 2]| parse::integer::<u8>(&digits)?.if_exact().map(i64::from);
            let minutes = number([*h1, *h2])? * 60 + number([*m1, *m2])?;
            (local.trim_ascii_end(), if *sign == b'-' { -minutes } else { minutes })
        }
        _ => (text, 0),
    };
    let parsed = parse::timestamp(local).or_else(|| parse::timestamp(&[local, b":00"].concat()))?;
    Some(parsed.if_exact()? - minutes_east * 60 * MICROS_PER_SECOND)
}
