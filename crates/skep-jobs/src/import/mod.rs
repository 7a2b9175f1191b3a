//! From a database to the warehouse. All the tables of one import are read at one instant and published together.

mod copy;
mod follow;
mod merge;
mod shape;
mod sieve;
mod sources;
mod target;

use skep_config::{Connection, Tolerance};
use skep_databases::{SnapshotMethod, Source};
use skep_engine::{Session, Written};
use skep_error::{Context, Error, Result};
use skep_formats::StoredAs;
use skep_warehouse::{Access, Database, TableName};

use self::copy::Copier;
use crate::cursor::Lookback;

pub struct Import {
    pub connection: Connection,
    pub sources: Sources,
    /// `database.table`, or a database in which each table keeps its name.
    pub into: String,
    pub columns: Option<Vec<String>>,
    /// In the source's SQL.
    pub condition: Option<String>,
    /// Keys with their values.
    pub partition: Vec<(String, String)>,
    /// Keys with HiveQL expressions.
    pub partition_by: Vec<(String, String)>,
    /// Columns with HiveQL expressions.
    pub add: Vec<(String, String)>,
    /// The cursor columns. A full load has none.
    pub incremental: Vec<String>,
    pub lookback: Option<Lookback>,
    /// A full load needs one if there are rows where it writes.
    pub mode: Option<ImportMode>,
    /// For a table that has to be created.
    pub stored_as: StoredAs,
    pub jobs: Option<usize>,
    pub tolerance: Tolerance,
}

pub enum Sources {
    AllTables,
    Tables(Vec<String>),
    Query(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ImportMode {
    Append,
    /// Replaces the table, the static partition, or the dynamic partitions that get rows.
    Overwrite,
    /// Keeps the newest row for each value of these columns.
    Merge(Vec<String>),
}

pub struct Imported {
    pub tables: Vec<ImportedTable>,
    pub created_database: Option<String>,
    pub snapshot: SnapshotMethod,
    pub connections: usize,
}

pub struct ImportedTable {
    pub source: String,
    pub table: TableName,
    pub written: Written,
    pub created: bool,
    /// Source columns that the table does not have.
    pub columns_left_out: Vec<String>,
    /// Zero dates, which became NULL.
    pub zero_dates: u64,
    pub cursor: Option<String>,
    /// What else the user should know, such as a column that was added.
    pub notes: Vec<String>,
}

pub fn import(session: &Session, job: &Import) -> Result<Imported> {
    if !job.incremental.is_empty() && job.mode == Some(ImportMode::Overwrite) {
        return Err(Error::usage("--incremental with --overwrite would replace loaded rows with only the new ones")
            .hint("leave out --overwrite, or use --merge-key to keep one row for each key"));
    }
    let warehouse = session.warehouse();
    let into = sources::Target::parse(job)?;
    let source = Source::connect(&job.connection)?;
    let copies = sources::list(job, &source, &into)?;

    let names = || copies.iter().map(|copy| copy.table.clone());
    let mut is_alone =
        !job.incremental.is_empty() || !matches!(job.mode, Some(ImportMode::Append | ImportMode::Overwrite));
    let mut writer = loop {
        let writer = warehouse.write(names(), if is_alone { Access::Exclusive } else { Access::Shared })?;
        // Whether the import would create or alter a table can only be known under a lock, and none is ever upgraded.
        if is_alone || !copies.iter().any(|copy| copy::may_redefine(session, job, copy)) {
            break writer;
        }
        is_alone = true;
    };
    let existing = warehouse.catalog().database(&into.database)?;
    let database = existing.clone().unwrap_or_else(|| Database::new(&into.database));

    let selections: Vec<_> = copies.iter().map(|copy| copy.selection.clone()).collect();
    let snapshot = source.snapshot(&selections, job.jobs)?;
    let is_whole = job.condition.is_none() && job.incremental.is_empty();
    session.progress().start(copies.iter().map(|copy| copy.description.estimated_rows.filter(|_| is_whole)).sum());
    let copier = Copier { session, job, snapshot: &snapshot, database: &database };
    let staged = copies.iter().map(|copy| copier.stage(copy, &mut writer).context(|| copy.failure()));
    let staged = staged.collect::<Result<Vec<_>>>()?;
    let (method, connections) = (snapshot.method().clone(), snapshot.connections());
    // The publish may wait for readers, and an open snapshot holds back the source's clean-up and its ALTERs.
    drop((snapshot, source));

    let tables = writer.publish(|change| {
        if warehouse.catalog().database(&database.name)?.is_none() {
            change.put_database(database.clone());
        }
        let published = staged.into_iter().zip(&copies);
        published.map(|(staged, copy)| staged.publish(warehouse, change).context(|| copy.failure())).collect()
    })?;
    Ok(Imported {
        tables,
        created_database: existing.is_none().then_some(database.name),
        snapshot: method,
        connections,
    })
}
