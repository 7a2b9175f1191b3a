//! Staging one table's rows, and publishing them.

use std::sync::Arc;

use skep_databases::{Description, Snapshot};
use skep_engine::{Batches, Destination, Relation, Session, Staged};
use skep_error::{Error, Result};
use skep_functions::Typed;
use skep_warehouse::{Change, Database, Fill, Warehouse, Writer, partition_name};

use super::merge::Merge;
use super::sources::Copy;
use super::target::Target;
use super::{Import, ImportMode, ImportedTable, follow, shape};
use crate::cursor::{Increment, Origin};

pub(super) struct Copier<'a> {
    pub(super) session: &'a Session,
    pub(super) job: &'a Import,
    pub(super) snapshot: &'a Snapshot,
    pub(super) database: &'a Database,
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

impl Copier<'_> {
    pub(super) fn stage(&self, copy: &Copy, writer: &mut Writer) -> Result<StagedCopy> {
        let Self { session, job, snapshot, database } = *self;
        let before = session.warehouse().catalog().table(&copy.table)?;
        let cursor = shape::positions("--incremental", &job.incremental, &copy.description.columns)?;
        let increment = (!cursor.is_empty()).then(|| {
            let source = (Origin::new(&job.connection, &copy.selection), &copy.description);
            Increment::begin(session, before.as_ref(), source, &cursor, (job.lookback, snapshot.clock())).map(Arc::new)
        });
        let increment = increment.transpose()?;

        let reading = snapshot.read(&copy.selection, increment.as_ref().and_then(|it| it.since()).as_ref())?;
        let readers = reading.readers().into_iter().map(|reader| match increment.clone() {
            Some(increment) => Box::new(reader.map(move |batch| increment.new_rows(&batch?))) as Batches,
            None => reader,
        });
        let offer = shape::offer(session, job, copy, readers.collect())?;
        let offered = shape::offered_columns(&offer, &copy.description);
        let mut target = Target::plan(job, copy, &offered, database, before)?;
        target.notes.extend(increment.as_ref().and_then(|increment| increment.note()));

        let mut destination = session.destination(&target.table, target.fixed.clone())?;
        destination.tolerance = job.tolerance.clone().or(destination.tolerance);
        let relation = arrange(offer, copy, &target, &mut destination)?;
        let fill = match &job.mode {
            None if increment.is_none() => None,
            None | Some(ImportMode::Append) => Some(Fill::Append),
            Some(ImportMode::Overwrite | ImportMode::Merge(_)) => Some(Fill::Overwrite),
        };
        if let (None, Some(values)) = (fill, destination.static_partition()) {
            require_empty(session.warehouse(), &target, &values)?;
        }

        let staging = writer.stage(&target.table.location)?;
        let staged = match &job.mode {
            Some(ImportMode::Merge(key)) => {
                let Description { key: source_key, columns, .. } = &copy.description;
                let is_merged_on = |&position: &usize| key.iter().any(|name| columns[position].is_named(name));
                let source_is_current = !source_key.is_empty() && source_key.iter().all(is_merged_on);
                let merge = Merge { session, table: &target.table, key, cursor: &job.incremental, source_is_current };
                merge.stage(&relation, destination, &staging)?
            }
            _ => session.stage(&relation, &destination, &staging)?,
        };
        Ok(StagedCopy { source: copy.name.clone(), target, staged, fill, increment, zero_dates: reading.zero_dates() })
    }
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

fn require_empty(warehouse: &Warehouse, target: &Target, values: &[String]) -> Result<()> {
    let table = &target.table;
    let (mut folder, mut name) = (table.location.clone(), table.name.to_string());
    if !values.is_empty() {
        let partition = partition_name(&table.partition_keys, values);
        let known = warehouse.catalog().partition(&table.name, values)?;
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
    pub(super) fn publish(self, warehouse: &Warehouse, change: &mut Change) -> Result<ImportedTable> {
        let Self { source, target, staged, fill, increment, zero_dates } = self;
        let table = &target.table;
        if fill.is_none() {
            staged.files.keys().try_for_each(|values| require_empty(warehouse, &target, values))?;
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
