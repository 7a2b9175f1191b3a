//! Staging one table's rows, and publishing them.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use itertools::Itertools;
use skep_config::{Connection, Tolerance};
use skep_databases::{Description, Selection, Snapshot};
use skep_engine::{Destination, Rejects, Relation, Session, Staged};
use skep_error::{Context, Error, Result};
use skep_formats::local::RowReader;
use skep_functions::Typed;
use skep_types::Column;
use skep_warehouse::{Change, Database, Fill, Partition, TableName, Warehouse, Writer, partition_name};

use super::sources::Copy;
use super::target::Target;
use super::{Import, ImportMode, Imported, ImportedTable, follow, shape};
use crate::cursor::{Caveats, Increment, Origin};
use crate::merge::Merge;
use crate::sieve::Sieve;

pub(super) struct Copier<'a> {
    session: &'a Session,
    job: &'a Import,
    database: Database,
}

/// Where a copy's rows come from.
pub(super) enum Feed<'a> {
    Database { connection: &'a Connection, snapshot: &'a Snapshot, selection: &'a Selection },
    File(Vec<RowReader>),
}

pub(super) struct StagedCopy {
    source: String,
    target: Target,
    staged: Staged,
    /// `None` if there must be no rows where the files go.
    fill: Option<Fill>,
    increment: Option<Arc<Increment>>,
    zero_dates: u64,
}

/// False only if the table is sure to stay as it is defined. Whatever is wrong shows again when it is staged.
pub(super) fn may_redefine(session: &Session, job: &Import, copy: &Copy) -> bool {
    let plan = || {
        let before = session.warehouse().table(&copy.table)?;
        let offered = shape::offered_columns(&shape::offer(session, job, copy, Vec::new())?, &copy.description);
        Target::plan(job, copy, &offered, &Database::new(&copy.table.database), Some(before))
    };
    plan().map_or(true, |target| target.is_redefined())
}

impl<'a> Copier<'a> {
    pub(super) fn new(session: &'a Session, job: &'a Import, database: &str) -> Result<Self> {
        let existing = session.warehouse().catalog().database(database)?;
        let database = existing.map_or_else(|| session.warehouse().new_database(database), Ok)?;
        Ok(Self { session, job, database })
    }

    pub(super) fn tolerance(&self, table: &TableName) -> Tolerance {
        self.job.tolerance.clone().or(self.session.warehouse().config().tolerance(&table.to_string()))
    }

    pub(super) fn stage(&self, copy: &Copy, feed: Feed, writer: &mut Writer) -> Result<StagedCopy> {
        let Self { session, job, ref database, .. } = *self;
        let before = session.warehouse().find_table(&copy.table)?;
        let (computed, tolerance) = (shape::computed(job), self.tolerance(&copy.table));
        let rejects = Rejects::new(&session.warehouse().config().home, &copy.table.to_string(), &tolerance);
        let mut sieve = Sieve::new(copy.description.columns.clone(), Arc::new(rejects));
        let is_file = matches!(feed, Feed::File(_));
        let (sieve, readers) = match feed {
            Feed::Database { connection, snapshot, selection } => {
                let cursor = shape::positions("--incremental", &job.incremental, &copy.description.columns)?;
                if !cursor.is_empty() {
                    self.refuse_unknown_files(copy, before.as_ref())?;
                    let added = before.as_ref().map(follow::added).unwrap_or_default();
                    let caveats = Caveats { computed: &computed, added };
                    let source = (Origin::new(connection, selection), &copy.description);
                    let window = (job.lookback, snapshot.clock());
                    let increment = Increment::begin(session, before.as_ref(), source, &cursor, &caveats, window)?;
                    sieve.increment = Some(Arc::new(increment));
                }
                let reading = snapshot.read(selection, sieve.increment.as_ref().and_then(|it| it.since()).as_ref())?;
                sieve.over(reading.lenient_readers(tolerance.round), Sieve::pass)
            }
            Feed::File(readers) => sieve.over(readers, Sieve::pass_rows),
        };
        let increment = sieve.increment.clone();
        let offer = shape::offer(session, job, copy, readers)?;
        let offered = shape::offered_columns(&offer, &copy.description);
        let mut target = Target::plan(job, copy, &offered, database, before)?;
        target.notes.extend(increment.as_ref().and_then(|increment| increment.note()));

        if is_file && target.before.is_none() {
            target.notes.push(list_types(&target.table.layout.columns));
        }

        let mut destination = session.destination(&job.with_codec(target.table.clone()), target.fixed.clone())?;
        destination.tolerance = tolerance;
        let relation = arrange(offer, copy, &target, &mut destination)?;
        let fill = match &job.mode {
            None if increment.is_none() => None,
            None | Some(ImportMode::Append) => Some(Fill::Append),
            Some(ImportMode::Overwrite | ImportMode::Merge(_)) => Some(Fill::Overwrite),
        };
        if let (None, Some(values)) = (fill, destination.static_partition()) {
            let known = session.warehouse().partitions_among(&target.table, std::slice::from_ref(&values))?.pop();
            require_empty(session.warehouse(), &target, &values, known)?;
        }

        let staging = writer.stage(&target.table.location)?;
        let mut staged = match &job.mode {
            Some(ImportMode::Merge(key)) => {
                let Description { key: source_key, columns, .. } = &copy.description;
                let is_merged_on = |&position: &usize| {
                    let is_named = |name: &str| columns[position].is_named(name);
                    key.iter().any(|name| is_named(name)) && !computed.iter().copied().any(is_named)
                };
                let source_is_current = !source_key.is_empty() && source_key.iter().all(is_merged_on);
                let (table, cursor) = (&target.table, &job.incremental);
                let merge = Merge { session, table, held: None, key, cursor, source_is_current, in_key_order: false };
                merge.stage(&relation, destination, &staging, &sieve.rejects)?
            }
            _ => session.stage_with(&relation, &destination, &staging, &sieve.rejects)?,
        };
        staged.written.rounded_values += sieve.rounded_values.load(Ordering::Relaxed);
        if let (Some(approve), Some(before)) = (&job.approve, &target.before) {
            approve(session, before, &staged.files.keys().collect_vec())?;
        }
        let zero_dates = sieve.zero_dates.load(Ordering::Relaxed);
        match sieve.empty_rows.load(Ordering::Relaxed) {
            0 => {}
            1 => target.notes.push("skipped an empty row at the end".to_owned()),
            rows => target.notes.push(format!("skipped {rows} empty rows at the end")),
        }
        Ok(StagedCopy { source: copy.name.clone(), target, staged, fill, increment, zero_dates })
    }

    /// A machine with another catalog may have loaded the folder, and a cursor that starts anew would double its rows.
    fn refuse_unknown_files(&self, copy: &Copy, table: Option<&skep_warehouse::Table>) -> Result<()> {
        let warehouse = self.session.warehouse();
        if warehouse.shared_ledger()?.is_none() || table.map_or(Ok(false), |it| warehouse.holds_files(it, &[]))? {
            return Ok(());
        }
        let folder = table.map_or_else(|| self.database.table_location(&copy.table.table), |it| it.location.clone());
        if warehouse.data_files(&folder)?.is_empty() {
            return Ok(());
        }
        Err(Error::refused(format!("{folder} holds files that the catalog does not know as {}", copy.table))
            .hint("if they are its rows, create the table, and add any partitions with MSCK REPAIR TABLE")
            .hint("if they are not, move them away"))
    }

    /// Publishes all the copies together.
    pub(super) fn publish(self, copies: &[Copy], staged: Vec<StagedCopy>, writer: Writer) -> Result<Imported> {
        let (warehouse, database) = (self.session.warehouse(), self.database);
        let mut created_database = None;
        let tables = writer.publish(|change| {
            if warehouse.catalog().database(&database.name)?.is_none() {
                change.put_database(database.clone());
                created_database = Some(database.name.clone());
            }
            let published = staged.into_iter().zip(copies);
            published.map(|(staged, copy)| staged.publish(warehouse, change).context(|| copy.failure())).collect()
        })?;
        Ok(Imported { tables, created_database, snapshot: None, connections: 0 })
    }
}

/// Shows what was guessed, since a column of numbers with one stray word in it becomes text.
fn list_types(columns: &[Column]) -> String {
    const SHOWN: usize = 12;
    let more = if columns.len() > SHOWN { ", ..." } else { "" };
    format!("its columns are {}{more}", columns.iter().take(SHOWN).map(follow::declared).join(", "))
}

/// The offered columns in the destination's order. Those left out follow, so that a refusal can name its row by them.
fn arrange(offer: Relation, copy: &Copy, target: &Target, destination: &mut Destination) -> Result<Relation> {
    let offered = offer.columns();
    let mut order = target.sources.clone();
    order.extend((0..offered.len()).map(Some).filter(|position| !target.sources.contains(position)));
    let key = if copy.description.key.is_empty() { &[0][..] } else { &copy.description.key };
    destination.row_key = key.iter().filter_map(|&key| order.iter().position(|&it| it == Some(key))).collect();
    let columns = order.iter().enumerate().map(|(place, position)| match *position {
        Some(position) => (offered[position].name.clone(), offer.column(position)),
        None => (destination.columns[place].name.clone(), Typed::null()),
    });
    let columns = columns.collect();
    offer.project(columns)
}

fn require_empty(warehouse: &Warehouse, target: &Target, values: &[String], known: Option<Partition>) -> Result<()> {
    let table = &target.table;
    let (mut folder, mut name) = (table.location.clone(), table.name.to_string());
    if !values.is_empty() {
        let partition = partition_name(&table.partition_keys, values);
        (folder, name) =
            (known.map_or_else(|| folder.join(&partition), |it| it.location), format!("the partition {partition}"));
    }
    if warehouse.data_files(&folder)?.is_empty() {
        return Ok(());
    }
    Err(Error::refused(format!("{name} already holds rows"))
        .hint("say what becomes of them: --append, --overwrite or --merge-key COLUMNS")
        .hint("or load only what is new: --incremental COLUMN"))
}

impl StagedCopy {
    fn publish(self, warehouse: &Warehouse, change: &mut Change) -> Result<ImportedTable> {
        let Self { source, target, staged, fill, increment, zero_dates } = self;
        let table = &target.table;
        if fill.is_none() {
            change.look_up(table, staged.files.keys())?;
            for values in staged.files.keys() {
                require_empty(warehouse, &target, values, change.partition(&table.name, values)?)?;
            }
        }
        if target.is_redefined() {
            change.put_table(table.clone())?;
        }
        if let Some(before) = target.before.as_ref().filter(|before| before.layout != table.layout) {
            follow::in_partitions(warehouse, change, before, table)?;
        }
        let written = staged.fill(change, table, fill.unwrap_or(Fill::Append))?;
        let cursor = match increment {
            Some(increment) => increment.commit(change, &table.name, written.rows)?,
            None => {
                // An incremental import that follows must not load these rows again.
                change.distrust_cursors(&table.name);
                None
            }
        };
        let Target { table, before, left_out: columns_left_out, notes, .. } = target;
        let created = before.is_none();
        Ok(ImportedTable { source, table: table.name, written, created, columns_left_out, zero_dates, cursor, notes })
    }
}
