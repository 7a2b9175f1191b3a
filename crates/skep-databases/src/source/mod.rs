//! Reading tables and queries of a database as Arrow batches. Every call blocks.

pub(crate) mod batches;
mod expressions;
mod filter;
pub(crate) mod fragment;
mod ranges;
mod reading;
mod scan;
mod selection;
pub(crate) mod session;
mod snapshot;
pub(crate) mod values;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use skep_config::{Connection, Vendor};
use skep_error::{Context, Error, Result};

pub use batches::{Piece, Unreadable};
pub use filter::{Comparison, Filter};
use fragment::Lexis;
pub use reading::{Reader, Reading};
use scan::Scan;
pub use selection::{Description, Floor, Relation, Selection, Since, SourceType};
use session::{Session, Shape};
pub use snapshot::{Snapshot, SnapshotMethod};

use crate::mysql::MySqlSession;
use crate::postgres::PostgresSession;
use crate::sqlite::SqliteSession;

/// A database to read. It remembers each definition, so that every description and reading of a relation agree.
pub struct Source {
    connection: Connection,
    /// A snapshot takes this session, so that a small job logs in only once.
    idle: Mutex<Option<Box<dyn Session>>>,
    shapes: Arc<Shapes>,
}

impl Source {
    pub fn connect(connection: &Connection) -> Result<Self> {
        Ok(Self { connection: connection.clone(), idle: Mutex::new(Some(open(connection)?)), shapes: Arc::default() })
    }

    /// For a caller that goes by position: a query's columns may share a name, and the later ones are renamed.
    #[must_use]
    pub fn by_position(self) -> Self {
        Self { shapes: Arc::new(Shapes { by_position: true, ..Shapes::default() }), ..self }
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    pub fn is_by_position(&self) -> bool {
        self.shapes.by_position
    }

    /// As [`Snapshot::clock`], but now.
    pub fn clock(&self) -> Result<i64> {
        self.with_session(snapshot::read_clock)
    }

    /// The base tables of the URL's database, in order of name.
    pub fn tables(&self) -> Result<Vec<String>> {
        self.names(|session| session.tables(false))
    }

    pub fn tables_and_views(&self) -> Result<Vec<String>> {
        self.names(|session| session.tables(true))
    }

    /// The databases of the server that this login may see, in order of name.
    pub fn databases(&self) -> Result<Vec<String>> {
        self.names(|session| session.databases())
    }

    fn names(&self, list: impl FnOnce(&mut dyn Session) -> Result<Vec<String>>) -> Result<Vec<String>> {
        let mut names = self.with_session(list)?;
        names.sort();
        Ok(names)
    }

    pub fn describe(&self, selection: &Selection) -> Result<Description> {
        self.with_session(|session| {
            let scan = self.shapes.scan(session, selection)?;
            if selection.condition.is_some() {
                session.first_row(&scan.trial()).context(|| format!("cannot filter {}", scan.shape.name))?;
            }
            Ok(scan.description())
        })
    }

    /// The columns that the server sets to the time whenever their row changes.
    pub fn stamped_columns(&self, relation: &Relation) -> Result<Vec<String>> {
        self.with_session(|session| Ok(self.shapes.scan(session, &relation.clone().into())?.shape.stamped.clone()))
    }

    /// Any one row of a selection, as the source prints it. `None` if there is no row, or if it holds a NULL.
    pub fn any_row(&self, selection: &Selection) -> Result<Option<Vec<String>>> {
        self.with_session(|session| {
            let scan = self.shapes.scan(session, selection)?;
            session.first_row(&scan.any_row()).context(|| scan.failure())
        })
    }

    /// A condition for a [`Selection`] that keeps at least the rows that pass `filter`, if the source can test any of it.
    pub fn condition(&self, relation: &Relation, filter: &Filter) -> Result<Option<String>> {
        self.with_session(|session| {
            let scan = self.shapes.scan(session, &relation.clone().into())?;
            Ok(filter.condition(&scan.shape.fields, session.dialect()))
        })
    }

    /// Fixes the instant at which `selections` are read, on at most `jobs` connections.
    pub fn snapshot(&self, selections: &[Selection], jobs: Option<usize>) -> Result<Snapshot> {
        Snapshot::take(self.take_session()?, Arc::clone(&self.shapes), selections, jobs)
    }

    fn take_session(&self) -> Result<Box<dyn Session>> {
        let idle = self.idle.lock().take().filter(|session| !session.is_lost());
        idle.map_or_else(|| open(&self.connection), Ok)
    }

    fn with_session<T>(&self, work: impl FnOnce(&mut dyn Session) -> Result<T>) -> Result<T> {
        let mut session = self.take_session()?;
        let result = work(session.as_mut());
        *self.idle.lock() = Some(session);
        result
    }
}

fn open(connection: &Connection) -> Result<Box<dyn Session>> {
    Ok(match connection {
        Connection::Server(server) => match server.vendor {
            Vendor::MySql => Box::new(MySqlSession::open(server)?),
            Vendor::Postgres => Box::new(PostgresSession::open(server)?),
        },
        Connection::Sqlite(path) => Box::new(SqliteSession::open(path)?),
    })
}

/// The definitions read so far.
#[derive(Default)]
struct Shapes {
    known: Mutex<HashMap<Relation, Arc<Shape>>>,
    by_position: bool,
}

impl Shapes {
    fn scan(&self, session: &mut dyn Session, selection: &Selection) -> Result<Scan> {
        let known = self.known.lock().get(&selection.relation).cloned();
        let shape = match known {
            Some(shape) => shape,
            None => Arc::new(match &selection.relation {
                Relation::Table(name) => session.table(name)?,
                Relation::Query(sql) => {
                    query_shape(session, sql, self.by_position).context(|| "cannot read the query")?
                }
                Relation::Expressions { table, list } => {
                    let found = session.table(table)?;
                    let condition = selection.condition.as_deref();
                    let condition = condition.map(|it| fragment::trim(it, session.dialect().lexis)).transpose()?;
                    let relation = Relation::Query(expressions::query(&found, list, condition));
                    match expressions::shape(session, found, list).context(|| format!("cannot read {table}"))? {
                        Some(shape) => shape,
                        None => {
                            let columns = selection.columns.clone();
                            return self.scan(session, &Selection { relation, columns, condition: None });
                        }
                    }
                }
            }),
        };
        self.known.lock().insert(selection.relation.clone(), Arc::clone(&shape));
        Scan::new(shape, session.dialect(), selection)
    }
}

fn query_shape(session: &mut dyn Session, sql: &str, by_position: bool) -> Result<Shape> {
    let sql = fragment::trim(sql, session.dialect().lexis)?;
    let mut fields = session.query(sql)?;
    if fields.is_empty() {
        return Err(Error::invalid("it gives no rows").hint("a query is one SELECT statement"));
    }
    if let Some(name) = expressions::rename_repeats(&mut fields) {
        if !by_position {
            return Err(Error::invalid(format!("two columns are named {name}")).hint("rename one with AS"));
        }
        // A conversion must name its column, and so must the search for the type of one of SQLite's.
        if session.dialect().lexis == Lexis::Sqlite || fields.iter().any(|field| field.conversion.is_some()) {
            let names: Vec<_> = (0..fields.len()).map(|place| format!("_c{place}")).collect();
            return query_shape(session, &format!("WITH q ({}) AS ({sql}) SELECT * FROM q", names.join(", ")), false);
        }
    }
    let from = session::subquery(sql);
    Ok(Shape { name: "the query".to_owned(), from, query: Some(sql.to_owned()), fields, ..Shape::default() })
}
