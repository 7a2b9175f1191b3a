//! The tables that a statement reads and writes, by the names that it gives them.

mod bounds;
mod reads;

pub use self::bounds::Bound;
use self::reads::Reads;
use crate::ast::{
    Branch, Insert, PartitionKey, Statement, TableChange, TableName, TableSource, Task, ViewChange, ViewSource,
};
use crate::ast::{Describe, Query, Show};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Access {
    /// No row outside the bounds makes a difference.
    Read(Vec<Bound>),
    /// Needs the table to exist, whatever its rows.
    Describe,
    Create,
    /// Puts rows into the partitions that have these values.
    Fill {
        partition: Vec<(String, String)>,
        overwrite: bool,
    },
    /// Makes rows that lie elsewhere the table's own.
    Attach,
    /// Changes the definition, or takes rows away.
    Alter,
    Drop,
}

pub type Accesses<'a> = Vec<(&'a TableName, Access)>;

/// In the order in which they happen. The names of WITH clauses are left out; views and temporary tables are not.
pub fn accesses(statement: &Statement) -> Accesses<'_> {
    let described = |query| reads(query).into_iter().map(|(name, _)| (name, Access::Describe));
    match statement {
        Statement::Query(query) => reads(query),
        Statement::Explain(inner) => accesses(inner).into_iter().map(|(name, _)| (name, Access::Describe)).collect(),
        Statement::Insert(insert) => reads(&insert.query).into_iter().chain([inserted(insert)]).collect(),
        Statement::InsertDirectory(insert) => reads(&insert.query),
        Statement::MultiInsert(multi) => {
            let targets = multi.branches.iter().filter_map(|branch| match branch {
                Branch::Table(insert) => Some(inserted(insert)),
                Branch::Directory(_) => None,
            });
            Reads::of_branches(multi).into_iter().chain(targets).collect()
        }
        Statement::LoadData(load) => vec![(&load.table, fill(&load.partition, load.overwrite))],
        Statement::CreateTable(create) => {
            let made = (&create.name, Access::Create);
            match &create.source {
                TableSource::Columns(_) => vec![made],
                TableSource::Like(model) => vec![(model, Access::Describe), made],
                TableSource::Query(query) => {
                    reads(query).into_iter().chain([made, (&create.name, fill(&[], true))]).collect()
                }
            }
        }
        Statement::AlterTable(alter) => altered(&alter.table, &alter.change),
        Statement::DropTable { name, .. } | Statement::DropView { name, .. } => vec![(name, Access::Drop)],
        Statement::CreateView(view) => match &view.source {
            ViewSource::Query { query, .. } => reads(query),
            ViewSource::Provider { .. } => Vec::new(),
        },
        Statement::CreateStoredView(view) => {
            described(&view.query.query).chain([(&view.name, Access::Create)]).collect()
        }
        Statement::AlterView(alter) => match &alter.change {
            ViewChange::Query(written) => described(&written.query).chain([(&alter.name, Access::Alter)]).collect(),
            ViewChange::AsTable(change) => altered(&alter.name, change),
        },
        Statement::Truncate { table, .. } => vec![(table, Access::Alter)],
        Statement::Repair { table, .. } => vec![(table, Access::Attach)],
        Statement::Upkeep(upkeep) => match &upkeep.task {
            Task::Statistics(_) | Task::Check => vec![(&upkeep.table, Access::Describe)],
            Task::Exchange(source) => vec![(source, Access::Read(Vec::new())), (&upkeep.table, Access::Attach)],
            _ => vec![(&upkeep.table, Access::Alter)],
        },
        Statement::Cache(Some(table))
        | Statement::Describe(Describe::Table { table, .. })
        | Statement::Show(
            Show::Partitions { table, .. }
            | Show::Columns { table, .. }
            | Show::TableProperties { table, .. }
            | Show::CreateTable(table),
        ) => vec![(table, Access::Describe)],
        Statement::CreateDatabase(_)
        | Statement::AlterDatabase { .. }
        | Statement::DropDatabase { .. }
        | Statement::Use(_)
        | Statement::Function(_)
        | Statement::Resource(_)
        | Statement::Cache(None)
        | Statement::Show(_)
        | Statement::Describe(_)
        | Statement::Set(_)
        | Statement::Reset(_) => Vec::new(),
    }
}

pub fn reads(query: &Query) -> Accesses<'_> {
    Reads::of_query(query)
}

fn inserted(insert: &Insert) -> (&TableName, Access) {
    (&insert.table, fill(&insert.partition, insert.overwrite))
}

fn fill(keys: &[PartitionKey], overwrite: bool) -> Access {
    let fixed = |key: &PartitionKey| Some((key.column.name.clone(), key.value.as_ref()?.value.clone()));
    Access::Fill { partition: keys.iter().filter_map(fixed).collect(), overwrite }
}

fn altered<'a>(table: &'a TableName, change: &'a TableChange) -> Accesses<'a> {
    match change {
        TableChange::Rename(to) => vec![(table, Access::Read(Vec::new())), (table, Access::Drop), (to, Access::Attach)],
        TableChange::AddPartitions { partitions, .. } if partitions.iter().any(|it| it.location.is_some()) => {
            vec![(table, Access::Attach)]
        }
        TableChange::RenamePartition { .. } | TableChange::SetLocation { .. } => vec![(table, Access::Attach)],
        _ => vec![(table, Access::Alter)],
    }
}
