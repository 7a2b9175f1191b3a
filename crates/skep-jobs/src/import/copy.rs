//! Planning one table's load, and publishing what it staged.

use itertools::Itertools;
use skep_config::Tolerance;
use skep_databases::{Description, Selection, Source};
use skep_engine::{Destination, Session};
use skep_error::{Context, Error, Result};
use skep_types::Column;
use skep_warehouse::{
    Change, Cursor, Database, Fill, Partition, Staging, TableName, Warehouse, Writer, partition_name,
};

use super::load::{Load, Loaded};
use super::shape::Shape;
use super::sources::Copy;
use super::target::Target;
use super::{Import, ImportMode, Imported, ImportedTable, follow, shape};
use crate::columns::{Arrangement, positions};
use crate::cursor::{Caveats, Origin, Outset};
use crate::merge::{Merge, waiting_room};
use crate::rejects::PendingRejects;

pub(super) struct Copier<'a> {
    session: &'a Session,
    job: &'a Import,
    database: Database,
}

/// What becomes of a [`Load`]'s files.
pub(super) struct Plan<'a> {
    copy: &'a Copy,
    target: Target,
    destination: Destination,
    /// `None` if there must be no rows where the files go.
    fill: Option<Fill>,
    /// Those of the table's other imports.
    other_cursors: Vec<Cursor>,
    pub(super) staging: Staging,
}

/// False only if the table is sure to stay as it is defined. Whatever is wrong shows again when it is planned.
pub(super) fn may_redefine(session: &Session, job: &Import, copy: &Copy) -> bool {
    let plan = || {
        let before = session.warehouse().table(&copy.table)?;
        let offered = Shape::new(session, job)?.offered_columns(copy)?;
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

    /// A file has no `source`.
    pub(super) fn plan<'c>(
        &self,
        copy: &'c Copy,
        source: Option<(&Source, &Selection)>,
        writer: &mut Writer,
    ) -> Result<(Plan<'c>, Load)> {
        let Self { session, job, ref database, .. } = *self;
        let before = session.warehouse().find_table(&copy.table)?;
        let (mut outset, mut other_cursors) = (None, Vec::new());
        if let Some((source, selection)) = source.filter(|_| !job.incremental.is_empty()) {
            let cursor = positions("--incremental", &job.incremental, &copy.description.columns)?;
            self.refuse_unknown_files(copy, before.as_ref())?;
            let added = before.as_ref().map(follow::added).unwrap_or_default();
            let caveats = Caveats { computed: &shape::computed(job), added };
            let origin = (Origin::new(source.connection(), selection), &copy.description);
            let window = (job.lookback, source.clock()?);
            let (begun, others) = Outset::begin(session, before.as_ref(), origin, &cursor, &caveats, window)?;
            (outset, other_cursors) = (Some(begun), others);
        }
        let shape = Shape::new(session, job)?;
        let offered = shape.offered_columns(copy)?;
        let mut target = Target::plan(job, copy, &offered, database, before)?;
        target.notes.extend(outset.as_ref().and_then(Outset::note));
        if source.is_none() && target.before.is_none() {
            target.notes.push(list_types(&target.table.layout.columns));
        }

        let mut destination = session.destination(&job.with_codec(target.table.clone()), target.fixed.clone())?;
        destination.tolerance = self.tolerance(&copy.table);
        let arrangement = arrange(&offered, copy, &target, &mut destination);
        let fill = match &job.mode {
            None if outset.is_none() => None,
            None | Some(ImportMode::Append) => Some(Fill::Append),
            Some(ImportMode::Overwrite | ImportMode::Merge(_)) => Some(Fill::Overwrite),
        };
        if let (None, Some(values)) = (fill, destination.static_partition()) {
            let known = session.warehouse().partitions_among(&target.table, std::slice::from_ref(&values))?.pop();
            require_empty(session.warehouse(), &target, &values, known)?;
        }
        let first = match &job.mode {
            Some(ImportMode::Merge(key)) => waiting_room(&target.table, key, &destination)?,
            _ => destination.clone(),
        };
        let load = Load { copy: copy.clone(), outset, shape, arrangement, destination: first };
        let staging = writer.stage(&target.table.location)?;
        Ok((Plan { copy, target, destination, fill, other_cursors, staging }, load))
    }

    /// Makes the files that are published from those that were loaded.
    fn complete(&self, Plan { copy, target, destination, staging, .. }: &Plan, mut loaded: Loaded) -> Result<Loaded> {
        let Self { session, job, .. } = *self;
        if let Some(ImportMode::Merge(key)) = &job.mode {
            let (Description { key: source_key, columns, .. }, computed) = (&copy.description, shape::computed(job));
            let is_merged_on = |&position: &usize| {
                let is_named = |name: &str| columns[position].is_named(name);
                key.iter().any(|name| is_named(name)) && !computed.iter().copied().any(is_named)
            };
            let source_is_current = !source_key.is_empty() && source_key.iter().all(is_merged_on);
            let (table, cursor) = (&target.table, &job.incremental);
            let merge = Merge { session, table, held: None, key, cursor, source_is_current, in_key_order: false };
            loaded.staged = merge.stage(loaded.staged, destination.clone(), staging)?;
        }
        if let (Some(approve), Some(before)) = (&job.approve, &target.before) {
            approve(session, before, &loaded.staged.files.keys().collect_vec())?;
        }
        Ok(loaded)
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
    pub(super) fn publish(self, plans: Vec<Plan>, loaded: Vec<Loaded>, writer: Writer) -> Result<Imported> {
        let rejects = PendingRejects::of(loaded.iter().map(|loaded| &loaded.staged.written));
        let complete = |(plan, loaded): (&Plan, _)| self.complete(plan, loaded).context(|| plan.copy.failure());
        let loaded: Vec<_> = plans.iter().zip(loaded).map(complete).try_collect()?;
        let (warehouse, database) = (self.session.warehouse(), self.database);
        let mut created_database = None;
        let tables = rejects.publish(writer, |change| {
            if warehouse.catalog().database(&database.name)?.is_none() {
                change.put_database(database.clone());
                created_database = Some(database.name.clone());
            }
            let publish = |(plan, loaded): (Plan, _)| {
                let copy = plan.copy;
                plan.publish(loaded, warehouse, change).context(|| copy.failure())
            };
            plans.into_iter().zip(loaded).map(publish).collect()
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
fn arrange(offered: &[Column], copy: &Copy, target: &Target, destination: &mut Destination) -> Arrangement {
    let mut order = target.sources.clone();
    order.extend((0..offered.len()).map(Some).filter(|position| !target.sources.contains(position)));
    let key = if copy.description.key.is_empty() { &[0][..] } else { &copy.description.key };
    destination.row_key = key.iter().filter_map(|&key| order.iter().position(|&it| it == Some(key))).collect();
    let name =
        |place: usize, position: Option<usize>| position.map_or_else(|| &destination.columns[place], |it| &offered[it]);
    order.into_iter().enumerate().map(|(place, position)| (name(place, position).name.clone(), position)).collect()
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

impl Plan<'_> {
    fn publish(self, loaded: Loaded, warehouse: &Warehouse, change: &mut Change) -> Result<ImportedTable> {
        let Self { copy, target, fill, other_cursors, .. } = self;
        let Loaded { staged, advance, zero_dates, empty_rows } = loaded;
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
        let cursor = match advance {
            Some(advance) => advance.commit(change, &table.name, other_cursors),
            None => {
                // An incremental import that follows must not load these rows again.
                change.distrust_cursors(&table.name);
                None
            }
        };
        let Target { table, before, left_out: columns_left_out, mut notes, .. } = target;
        match empty_rows {
            0 => {}
            1 => notes.push("skipped an empty row at the end".to_owned()),
            rows => notes.push(format!("skipped {rows} empty rows at the end")),
        }
        let (source, created) = (copy.name.clone(), before.is_none());
        Ok(ImportedTable { source, table: table.name, written, created, columns_left_out, zero_dates, cursor, notes })
    }
}
