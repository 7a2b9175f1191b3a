//! Scans that care which file a row is in: for `INPUT__FILE__NAME`, and for samples by size.

use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::Expr;
use skep_error::Result;
use skep_types::{Column, HiveType, arrow_schema};
use skep_warehouse::{Partition, Table, Warehouse};

use super::{Approach, Provider, TableScan, folders, unreadable};
use crate::Relation;

pub(crate) const FILE_NAME: &str = "input__file__name";

/// How much of a table to read. As in Hive, it is rounded up, here to whole files.
#[derive(Debug, Clone, Copy)]
pub enum Portion {
    Percent(f64),
    Bytes(u64),
}

/// The table's columns, and then the file's name.
pub(crate) fn by_file(warehouse: &Arc<Warehouse>, table: Table, portion: Option<Portion>) -> Result<Relation> {
    let mut named = table.clone();
    named.partition_keys.push(Column::new(FILE_NAME, HiveType::String));
    let columns = named.all_columns();
    let scan = TableScan { schema: arrow_schema(&columns), ..TableScan::new(Arc::clone(warehouse), table, None) };
    let (name, approach) = (named.name.table.clone(), Approach::ByFile(ByFile { named: Arc::new(named), portion }));
    Relation::scan(&name, Arc::new(Provider { scan, approach }), &columns)
}

#[derive(Debug)]
pub(super) struct ByFile {
    /// The table with the name as one more partition key.
    named: Arc<Table>,
    portion: Option<Portion>,
}

impl ByFile {
    /// A scan of the wanted files, each as a partition of its own.
    pub(super) fn listed(
        &self,
        scan: &TableScan,
        state: &dyn Session,
        filters: &[Expr],
    ) -> DataFusionResult<TableScan> {
        let kept = folders::partitions(&scan.warehouse, &scan.table, None, state, &scan.on_keys(filters))?;
        let files = self.files(&scan.warehouse, kept).map_err(|error| unreadable(&scan.table, error))?;
        Ok(TableScan { table: Arc::clone(&self.named), files: Some(files), ..scan.clone() })
    }

    fn files(&self, warehouse: &Warehouse, kept: Vec<Partition>) -> Result<Vec<Partition>> {
        let mut files = Vec::new();
        let listings =
            skep_warehouse::for_each_place(&kept, |it| &it.location, |it| warehouse.data_files(&it.location))?;
        for (partition, listing) in kept.into_iter().zip(listings) {
            for file in listing {
                let values = [&partition.values[..], &[file.location.to_string()]].concat();
                files.push((file.bytes, Partition { values, location: file.location, ..partition.clone() }));
            }
        }
        let mut wanted = match self.portion {
            None => u64::MAX,
            Some(Portion::Bytes(bytes)) => bytes,
            Some(Portion::Percent(percent)) => {
                (files.iter().map(|file| file.0 as f64).sum::<f64>() * percent / 100.0).ceil() as u64
            }
        };
        let take = |(bytes, file)| {
            let is_wanted = wanted > 0;
            wanted = wanted.saturating_sub(bytes);
            is_wanted.then_some(file)
        };
        Ok(files.into_iter().map_while(take).collect())
    }
}
