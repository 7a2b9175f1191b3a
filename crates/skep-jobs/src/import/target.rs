//! The table that an import writes, and which of the offered columns fills each of its own.

use itertools::Itertools;
use skep_error::{Error, Result};
use skep_formats::Properties;
use skep_types::{Column, HiveType};
use skep_warehouse::{Database, Layout, Table};

use super::sources::Copy;
use super::{Import, follow};
use crate::partitions::fixed_values;

pub(super) struct Target {
    pub(super) table: Table,
    /// The definition that the catalog has now, if any.
    pub(super) before: Option<Table>,
    /// For each partition key, its static value.
    pub(super) fixed: Vec<Option<String>>,
    /// For each data column and then each dynamic key, the offered column that fills it. `None` is NULL.
    pub(super) sources: Vec<Option<usize>>,
    pub(super) left_out: Vec<String>,
    pub(super) notes: Vec<String>,
}

impl Target {
    pub(super) fn plan(
        job: &Import,
        copy: &Copy,
        offered: &[Column],
        database: &Database,
        before: Option<Table>,
    ) -> Result<Self> {
        let mut notes = Vec::new();
        let table = match &before {
            Some(table) => follow::source(table.clone(), offered, &mut notes)?,
            None => create(job, copy, offered, database)?,
        };
        table.validate()?;
        let fixed = fixed_values(&table, &job.partition, &job.partition_by)?;
        let position = |name: &str| offered.iter().position(|column| column.is_named(name));

        let mut sources = table.layout.columns.iter().map(|column| position(&column.name)).collect_vec();
        let unfilled = table.layout.columns.iter().filter(|column| position(&column.name).is_none()).collect_vec();
        if let Some(column) = unfilled.iter().find(|it| job.columns.is_none() && !follow::may_be_missing(&table, it)) {
            return Err(follow::missing(&table, column, offered));
        }
        if !unfilled.is_empty() {
            notes.push(format!("filled with NULL: {}", unfilled.iter().map(|column| &column.name).join(", ")));
        }
        for (Column { name, .. }, _) in table.partition_keys.iter().zip(&fixed).filter(|(_, value)| value.is_none()) {
            sources.push(Some(position(name).ok_or_else(|| {
                Error::usage(format!("the partition key `{name}` has no value"))
                    .hint(format!("add --partition {name}=VALUE or --partition-by {name}=EXPRESSION"))
            })?));
        }

        let unused = offered.iter().enumerate().filter(|(position, _)| !sources.contains(&Some(*position)));
        let left_out = unused.map(|(_, column)| column.name.clone()).collect_vec();
        if let Some((name, _)) = job.add.iter().find(|(name, _)| left_out.contains(&name.to_lowercase())) {
            let error = Error::not_found(format!("--add names `{name}`, which {} does not have", table.name));
            return Err(error.suggest(name, table.layout.columns.iter().map(|column| &column.name)).hint(format!(
                "add it first: ALTER TABLE {} ADD COLUMNS ({})",
                table.name,
                position(name).map_or_else(String::new, |position| follow::declared(&offered[position])),
            )));
        }
        Ok(Self { table, before, fixed, sources, left_out, notes })
    }

    pub(super) fn is_redefined(&self) -> bool {
        self.before.as_ref() != Some(&self.table)
    }
}

/// Static keys come first, as Hive wants them. A key that is named after a source column takes its place.
fn create(job: &Import, copy: &Copy, offered: &[Column], database: &Database) -> Result<Table> {
    if let Some((key, _)) = job.partition.iter().find(|(key, _)| offered.iter().any(|column| column.is_named(key))) {
        return Err(Error::usage(format!("--partition {key} has the name of a source column, which would be lost"))
            .hint(format!("give the key another name, or partition by the column with --partition-by {key}={key}")));
    }
    let fixed = job.partition.iter().map(|(key, _)| Column::new(key.to_lowercase(), HiveType::String));
    let dynamic = job.partition_by.iter().filter_map(|(key, _)| offered.iter().find(|column| column.is_named(key)));
    let partition_keys = fixed.chain(dynamic.cloned()).collect_vec();
    let columns = offered.iter().filter(|column| !partition_keys.contains(column)).cloned().collect();
    let layout = Layout::new(columns, job.stored_as, Properties::new());
    let mut table = Table { partition_keys, ..Table::new(database, &copy.table.table, layout) };
    table.comment = copy.description.comment.clone();
    follow::remember(&mut table, offered);
    Ok(job.with_codec(table))
}
