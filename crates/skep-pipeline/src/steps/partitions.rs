//! Which write replaces each of a task's dated partitions.

use skep_engine::Session;
use skep_error::{Error, Result};
use skep_hiveql::ast::{self, Branch, PartitionKey, Statement, TableChange, TableSource};
use skep_warehouse::{Slice, TableName, Warehouse};

use crate::plan::{DatedPartition, Task};

fn slice(dated: &DatedPartition) -> Slice {
    Slice { table: dated.table.clone(), values: dated.values.clone() }
}

/// The dated partitions that no earlier task fills.
pub(super) fn own_slices(task: &Task) -> Vec<Slice> {
    task.dated.iter().filter(|dated| dated.is_first_writer).map(slice).collect()
}

/// Those of the task's dated partitions that are there.
pub(crate) fn existing<'a>(task: &'a Task, warehouse: &Warehouse) -> Result<Vec<&'a DatedPartition>> {
    let mut found = Vec::new();
    for dated in &task.dated {
        let Some(table) = warehouse.catalog().table(&dated.table)? else { continue };
        // A table without these keys is not one that the task writes.
        let Ok(fixed) = slice(dated).fixed(&table) else { continue };
        if dated.values.is_empty() || !warehouse.partitions_matching(&table, &fixed)?.is_empty() {
            found.push(dated);
        }
    }
    Ok(found)
}

pub(super) fn holds_files(warehouse: &Warehouse, slice: &Slice) -> Result<bool> {
    let Some(table) = warehouse.catalog().table(&slice.table)? else { return Ok(false) };
    warehouse.holds_files(&table, &slice.fixed(&table)?)
}

/// The cursor of an incremental import has moved on, so it would never load its rows again.
pub(super) fn refuse_increments(warehouse: &Warehouse, slice: &Slice) -> Result<()> {
    if warehouse.cursors(&slice.table)?.is_empty() || !holds_files(warehouse, slice)? {
        return Ok(());
    }
    let table = &slice.table;
    Err(Error::refused(format!(
        "replacing the day's rows in {table} could lose some that an incremental import loaded"
    ))
    .hint("give the incremental import a table of its own")
    .hint(format!("if none feeds the table any more: skep cursor reset {table}")))
}

/// A script's dated partitions that none of its statements has put rows into yet.
pub(super) struct Untouched(Vec<Slice>);

/// A dated partition that a statement is the first to fill.
pub(super) struct Claim {
    pub(super) slice: Slice,
    /// Whether the statement itself only adds rows.
    pub(super) is_append: bool,
}

impl Untouched {
    pub(super) fn new(task: &Task) -> Self {
        Self(own_slices(task))
    }

    pub(super) fn claim(&mut self, session: &Session, statement: &Statement) -> Vec<Claim> {
        let name = |table: &ast::TableName| session.table_name(table);
        let mut claims = Vec::new();
        for (table, spec, is_append) in targets(statement) {
            let table = name(table);
            let given = |key: &str| {
                let key = spec.iter().find(|it| it.column.name.eq_ignore_ascii_case(key))?;
                Some(&key.value.as_ref()?.value)
            };
            let may_touch = |slice: &mut Slice| {
                slice.table == table && slice.values.iter().all(|(key, value)| given(key).is_none_or(|it| it == value))
            };
            let is_named = |slice: &Slice| slice.values.iter().all(|(key, _)| given(key).is_some());
            claims.extend(self.0.extract_if(.., may_touch).filter(is_named).map(|slice| Claim { slice, is_append }));
        }
        let others: Vec<TableName> = filled_otherwise(statement).into_iter().map(name).collect();
        self.0.retain(|slice| !others.contains(&slice.table));
        claims
    }
}

/// The tables that a statement puts rows into, with their partitions, and whether it appends.
pub(crate) fn targets(statement: &Statement) -> Vec<(&ast::TableName, &[PartitionKey], bool)> {
    fn of(insert: &ast::Insert) -> (&ast::TableName, &[PartitionKey], bool) {
        (&insert.table, &insert.partition, !insert.overwrite)
    }
    match statement {
        Statement::Insert(insert) => vec![of(insert)],
        Statement::MultiInsert(insert) => {
            let tables = insert.branches.iter().filter_map(|branch| match branch {
                Branch::Table(insert) => Some(of(insert)),
                Branch::Directory(_) => None,
            });
            tables.collect()
        }
        Statement::LoadData(load) => vec![(&load.table, &load.partition, !load.overwrite)],
        _ => Vec::new(),
    }
}

/// The tables that get rows in some other way, which a later INSERT INTO must not take for an earlier run's.
fn filled_otherwise(statement: &Statement) -> Vec<&ast::TableName> {
    match statement {
        Statement::CreateTable(create) if matches!(create.source, TableSource::Query(_)) => vec![&create.name],
        Statement::Upkeep(upkeep) if matches!(upkeep.task, ast::Task::Exchange(_)) => vec![&upkeep.table],
        Statement::AlterTable(alter) => match &alter.change {
            TableChange::Rename(to) => vec![to],
            TableChange::AddPartitions { partitions, .. } if partitions.iter().any(|it| it.location.is_some()) => {
                vec![&alter.table]
            }
            TableChange::RenamePartition { .. } | TableChange::SetLocation { .. } => vec![&alter.table],
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}
