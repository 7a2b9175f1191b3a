//! What each vendor provides. Statements, ranges, threads and batches are built on it, once for all of them.

use skep_error::{Error, Result};
use skep_types::Column;

use super::batches::Batches;
use super::fragment::Lexis;
use super::{Floor, SnapshotMethod, SourceType};

/// One connection, which cannot write.
pub(crate) trait Session: Send {
    fn dialect(&self) -> &'static Dialect;

    fn databases(&mut self) -> Result<Vec<String>>;

    fn tables(&mut self, with_views: bool) -> Result<Vec<String>>;

    fn table(&mut self, name: &str) -> Result<Shape>;

    /// The columns of a query's result.
    fn query(&mut self, sql: &str) -> Result<Vec<Field>>;

    /// Learns all that the coming snapshot will read, each given as [`Shape::from`].
    fn announce(&mut self, _relations: &[&str]) -> Result<()> {
        Ok(())
    }

    /// Starts a snapshot on this session and, if it can, on more, up to `wanted` in all. The others agree with this
    /// one, which comes first, at least on `tables`, which are given as [`Shape::from`].
    fn begin(self: Box<Self>, wanted: usize, tables: &[&str]) -> Result<(Vec<Box<dyn Session>>, SnapshotMethod)>;

    /// How many rows the server expects to look at for a SELECT on one table.
    fn rows_examined(&mut self, _sql: &str) -> Result<Option<u64>> {
        Ok(None)
    }

    /// The first row of a result whose columns are text. `None` if there is no row, or if it holds a NULL.
    fn first_row(&mut self, sql: &str) -> Result<Option<Vec<String>>>;

    /// Pushes every row of a SELECT on `shape`. It stops at the first error, without reading the rest.
    fn scan(&mut self, sql: &str, shape: &Shape, batches: &mut Batches) -> Result<()>;

    /// Whether a failure may have ended the connection or its snapshot.
    fn is_lost(&self) -> bool;
}

/// Where a vendor's SQL differs.
pub(crate) struct Dialect {
    pub(crate) lexis: Lexis,
    /// Selects the current time as text.
    pub(crate) clock: &'static str,
    /// The condition that a field is read as NULL.
    pub(crate) is_null: fn(&Field) -> String,
    /// The condition that a field is at or above a floor, or holds a value that cannot be compared with it.
    pub(crate) reaches: fn(&Field, &Floor) -> String,
}

/// A table, a view or a query.
#[derive(Default)]
pub(crate) struct Shape {
    /// For messages.
    pub(crate) name: String,
    /// What follows FROM.
    pub(crate) from: String,
    pub(crate) query: Option<String>,
    pub(crate) fields: Vec<Field>,
    /// Whether some field is a user's expression on the table.
    pub(crate) is_computed: bool,
    pub(crate) comment: Option<String>,
    /// The places of the fields that identify a row, the primary key first.
    pub(crate) keys: Vec<Vec<usize>>,
    /// The fields that the server sets to the time whenever their row changes.
    pub(crate) stamped: Vec<String>,
    pub(crate) estimated_rows: Option<u64>,
    pub(crate) estimated_bytes: u64,
    /// The leading parts of the key in whose order rows are stored. Empty if ranges cannot be read apart.
    pub(crate) split_key: Vec<KeyPart>,
    /// PostgreSQL's pages, if ranges of them can be read apart. That needs no key.
    pub(crate) pages: Option<u64>,
}

#[derive(Clone)]
pub(crate) struct Field {
    pub(crate) column: Column,
    pub(crate) source_type: SourceType,
    pub(crate) quoted: String,
    /// What to select, where the column itself would not arrive in a usable form.
    pub(crate) conversion: Option<String>,
}

/// A column that holds no NULL, and that the server sorts as it compares.
pub(crate) struct KeyPart {
    pub(crate) quoted: String,
    pub(crate) is_integer: bool,
    /// An expression that spells the column's value as a literal equal to it, or is NULL where there is none.
    pub(crate) literal: String,
}

pub(crate) fn subquery(sql: &str) -> String {
    format!("({sql}) AS q")
}

/// The name spelt exactly as `wanted`, or else the only one that differs from it in case alone.
pub(crate) fn find_name<'a>(wanted: &str, names: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    let lower = wanted.to_lowercase();
    let mut alike = names.clone().filter(|name| name.to_lowercase() == lower);
    names.clone().find(|name| *name == wanted).or_else(|| alike.next().filter(|_| alike.next().is_none()))
}

pub(crate) fn lost() -> Error {
    Error::passing("the connection was lost, and its snapshot with it").hint("run the command again")
}

pub(crate) fn placeholder() -> Error {
    Error::invalid("it holds a placeholder").hint("write the value in its place")
}
