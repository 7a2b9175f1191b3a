//! DROP TABLE and TRUNCATE.

use itertools::Itertools;
use skep_error::{Error, Reason, Result};
use skep_hiveql::ast::{PartitionKey, TableName};
use skep_warehouse::{Access, Fill, TableKind};

use super::partition_spec;
use crate::Outcome;
use crate::scope::Scope;

/// As in Hive, a missing table is no error even without IF EXISTS, and scripts rely on that.
pub(super) fn drop_table(scope: &Scope, name: &TableName, if_exists: bool) -> Result<Outcome> {
    if !if_exists {
        // The name of a view is an error, though.
        scope.warehouse.find_table(&scope.table_name(name)).map_err(|error| error.at(name.span()))?;
    }
    let writer = scope.warehouse.write([scope.table_name(name)], Access::Exclusive)?;
    if let Some(table) = scope.warehouse.catalog().table(&scope.table_name(name))? {
        writer.publish(|change| change.drop_table(&table)).map_err(|error| error.at(name.span()))?;
    }
    Ok(Outcome::Done)
}

/// Removes the files and keeps the partitions.
pub(super) fn truncate(scope: &Scope, name: &TableName, spec: &[PartitionKey]) -> Result<Outcome> {
    scope.change_table(name, |change, table| {
        if table.kind == TableKind::External {
            return Err(Error::refused(format!("{} is external, so TRUNCATE does not remove its files", table.name))
                .because(Reason::TruncatesExternal)
                .hint("make it managed first, with ALTER TABLE and SET TBLPROPERTIES ('EXTERNAL'='FALSE')"));
        }
        let partitions = if spec.is_empty() {
            change.clear_cursors(&table.name);
            partition_spec::matching(scope, &table, spec)?
        } else {
            let partitions = partition_spec::some_matching(scope, &table, spec)?;
            partition_spec::check_unshared(scope, &table, &partitions)?;
            change.distrust_cursors(&table.name);
            partitions
        };
        let unpartitioned = table.partition_keys.is_empty().then_some(&table.location);
        let mut folders = partitions.iter().map(|partition| &partition.location).chain(unpartitioned).unique();
        folders.try_for_each(|folder| change.fill_folder(folder, Vec::new(), Fill::Overwrite))
    })
}
