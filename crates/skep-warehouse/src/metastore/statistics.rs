//! Clearing statistics. Hive answers `count(*)`, `min` and `max` from them, and Spark chooses its joins by them.

use std::collections::HashSet;

use skep_error::Result;
use skep_formats::Properties;

use super::{Metastore, partitions, wire};
use crate::{Location, TableName};

pub(super) const DDL_TIME: &str = "transient_lastDdlTime";
const ACCURATE: &str = "COLUMN_STATS_ACCURATE";
const COUNTS: [&str; 5] = ["numRows", "rawDataSize", "totalSize", "numFiles", "numFilesErasureCoded"];
const PREFIXES: [&str; 3] = ["spark.sql.statistics.", "impala_intermediate_stats", "impala.lastComputeStatsTime"];

pub(super) fn is_statistic(key: &str) -> bool {
    key == ACCURATE || COUNTS.contains(&key) || PREFIXES.iter().any(|prefix| key.starts_with(prefix))
}

/// Whether rows were ever counted. The server adds up files and sizes by itself.
fn was_analysed(parameters: &Properties) -> bool {
    parameters.contains_key(ACCURATE) || parameters.contains_key("numRows")
}

/// Takes back the claim that there are statistics of columns. Returns whether it was made.
pub(super) fn disclaim_columns(parameters: &mut Properties) -> bool {
    let claim = parameters.get(ACCURATE).and_then(|claim| serde_json::from_str(claim).ok());
    let Some(serde_json::Value::Object(mut claim)) = claim else { return false };
    let was_made = claim.remove("COLUMN_STATS").is_some();
    parameters.insert(ACCURATE.to_owned(), serde_json::Value::Object(claim).to_string());
    was_made
}

impl Metastore {
    /// Deletes the statistics of its columns, and takes the others out of `table`, which the caller then sends.
    pub(super) fn clear_table_statistics(&self, table: &mut wire::Table) -> Result<()> {
        if was_analysed(&table.parameters) && table.partition_keys.is_empty() {
            self.client.run("delete_table_column_statistics", &[&table.database, &table.name], &[1])?;
        }
        table.parameters.retain(|key, _| !is_statistic(key));
        Ok(())
    }

    /// The same for a partition.
    pub(super) fn clear_partition_statistics(
        &self,
        table: &wire::Table,
        partition: &mut wire::Partition,
    ) -> Result<()> {
        if was_analysed(&partition.parameters) {
            self.delete_column_statistics(table, partition)?;
        }
        partition.parameters.retain(|key, _| !is_statistic(key));
        Ok(())
    }

    pub(super) fn delete_column_statistics(&self, table: &wire::Table, partition: &wire::Partition) -> Result<()> {
        let name = partitions::name_of(table, &partition.values);
        self.client.run("delete_partition_column_statistics", &[&table.database, &table.name, &name], &[1])
    }

    /// Clears what a partitioned table says of all of its partitions together, if it says anything.
    pub(super) fn clear_totals(&self, mut table: wire::Table) -> Result<()> {
        if !table.parameters.keys().any(|key| is_statistic(key)) {
            return Ok(());
        }
        self.clear_table_statistics(&mut table)?;
        self.client.alter_table(&table.name(), table)
    }

    /// The partitions that were just `added` have no statistics from before.
    pub(super) fn files_changed(
        &self,
        name: &TableName,
        folders: &[Location],
        added: &HashSet<(TableName, Vec<String>)>,
    ) -> Result<()> {
        let Some(mut table) = self.stored_table(name)? else { return Ok(()) };
        if table.partition_keys.is_empty() {
            // Even with none to clear, this renews the time by which schedulers see that a table was loaded.
            self.clear_table_statistics(&mut table)?;
            return self.client.alter_table(name, table);
        }
        let root = self.folder_of(&table)?;
        let folders: Vec<_> = folders.iter().filter(|folder| **folder != root).cloned().collect();
        let mut stale = Vec::new();
        for (mut partition, _) in self.partitions_at(&table, &folders, true)? {
            if !added.contains(&(name.clone(), partition.values.clone())) {
                self.clear_partition_statistics(&table, &mut partition)?;
                stale.push(partition);
            }
        }
        self.client.alter_partitions(name, &stale)?;
        self.clear_totals(table)
    }
}
