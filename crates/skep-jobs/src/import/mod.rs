//! From a database or a file to the warehouse. All the tables of one import are read at one instant and published together.

mod copy;
mod follow;
mod load;
mod shape;
mod sources;
mod target;

use std::thread::available_parallelism;

use skep_config::{Connection, Tolerance};
use skep_databases::{Description, SnapshotMethod, Source};
use skep_engine::{Session, Written};
use skep_error::{Context, Result};
use skep_formats::local::{Fitting, LocalFile, Opened, Request};
use skep_formats::{Codec, StoredAs};
use skep_warehouse::{Access, Table, TableName};

use self::copy::Copier;
pub(crate) use self::load::Fetch;
use self::load::Fetched;
use self::sources::Copy;
use crate::cursor::Lookback;
use crate::described::Described;

/// The most threads that read one file, unless the user says otherwise.
const MAX_READERS: usize = 8;

pub struct Import {
    pub source: ImportSource,
    /// `database.table`, or a database in which each table keeps its name.
    pub into: String,
    /// Of a database's tables, those that would go into these are left out.
    pub except: Vec<TableName>,
    pub columns: Option<Vec<String>>,
    /// In the database's SQL, or in HiveQL for a file.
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
    /// A table that has to be created keeps it. For another, it holds for this import.
    pub compress: Option<Codec>,
    pub jobs: Option<usize>,
    pub tolerance: Tolerance,
    pub approve: Option<Approve>,
}

/// Is shown each table and the values of its staged partitions, and can stop the publish. It may read the table.
pub type Approve = Box<dyn Fn(&Session, &Table, &[&Vec<String>]) -> Result<()> + Send + Sync>;

impl Import {
    fn with_codec(&self, mut table: Table) -> Table {
        table.properties.extend(self.compress.map(|codec| (Codec::PROPERTY.to_owned(), codec.to_string())));
        table
    }
}

pub enum ImportSource {
    Database(Connection, Sources),
    File(LocalFile),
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
    /// A file has none.
    pub snapshot: Option<SnapshotMethod>,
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
    let into = sources::Target::parse(job)?;
    match &job.source {
        ImportSource::Database(connection, sources) => from_database(session, job, connection, sources, &into),
        ImportSource::File(file) => from_file(session, job, file, &into),
    }
}

fn from_database(
    session: &Session,
    job: &Import,
    connection: &Connection,
    sources: &Sources,
    into: &sources::Target,
) -> Result<Imported> {
    into.check(sources)?;
    let source = Source::connect(connection)?;
    let (copies, selections) = sources::list(job, connection, sources, &source, into)?;
    let wanted = copies.into_iter().zip(selections).filter(|(copy, _)| !job.except.contains(&copy.table));
    let (copies, selections): (Vec<_>, Vec<_>) = wanted.unzip();

    let names = || copies.iter().map(|copy| copy.table.clone());
    let mut is_alone =
        !job.incremental.is_empty() || !matches!(job.mode, Some(ImportMode::Append | ImportMode::Overwrite));
    let mut writer = loop {
        let writer = session.warehouse().write(names(), if is_alone { Access::Exclusive } else { Access::Shared })?;
        // Whether the import would create or alter a table can only be known under a lock, and none is ever upgraded.
        if is_alone || !copies.iter().any(|copy| copy::may_redefine(session, job, copy)) {
            break writer;
        }
        is_alone = true;
    };
    let copier = Copier::new(session, job, &into.database)?;

    let planned = copies
        .iter()
        .zip(&selections)
        .map(|(copy, selection)| copier.plan(copy, Some((&source, selection)), &mut writer).context(|| copy.failure()));
    let (plans, loads): (Vec<_>, Vec<_>) = planned.collect::<Result<_>>()?;
    let Some(staging) = plans.first().map(|plan| &plan.staging) else {
        return copier.publish(plans, Vec::new(), writer);
    };

    let is_whole = job.condition.is_none() && job.incremental.is_empty();
    session.progress().start(copies.iter().map(|copy| copy.description.estimated_rows.filter(|_| is_whole)).sum());
    let database = Described::new(source, selections.into_iter().zip(copies.iter().map(|it| it.description.clone())));
    let stays = database.is_only_here();
    let Fetched { loaded, method, connections } =
        session.carry_out(Fetch { database, jobs: job.jobs, loads }, staging, stays)??;
    Ok(Imported { snapshot: Some(method), connections, ..copier.publish(plans, loaded, writer)? })
}

fn from_file(session: &Session, job: &Import, file: &LocalFile, into: &sources::Target) -> Result<Imported> {
    let (name, table) = (file.path().display().to_string(), into.table_for(&LocalFile::table_name_of(file.path())));
    // The file is read in the table's types, so those must stay as they are.
    let mut writer = session.warehouse().write([table.clone()], Access::Exclusive)?;
    let copier = Copier::new(session, job, &into.database)?;
    let before = session.warehouse().find_table(&table)?;
    let keeps_codes = before.as_ref().is_some_and(follow::is_made_by_import);
    let request = Request {
        table: &before.map(|table| table.all_columns()).unwrap_or_default(),
        computed: &shape::computed(job),
        columns: job.columns.as_deref(),
        fitting: Fitting { round: copier.tolerance(&table).round, keeps_codes },
        max_threads: job
            .jobs
            .unwrap_or_else(|| available_parallelism().map_or(1, |cores| cores.get().min(MAX_READERS))),
        check: &|| session.progress().check(),
    };
    let Opened { columns, rows, readers } = file.open(&request).context(|| sources::failure(&name, &table))?;
    session.progress().start(rows.filter(|_| job.condition.is_none()));
    let description =
        Description { columns, source_types: Vec::new(), comment: None, key: Vec::new(), estimated_rows: rows };
    let copy = Copy { name, description, table };
    let (plan, load) = copier.plan(&copy, None, &mut writer).context(|| copy.failure())?;
    let loaded = session.here(|here| load.read_file(here, readers, &plan.staging).context(|| copy.failure()))?;
    copier.publish(vec![plan], vec![loaded], writer)
}
