//! Scans that care which file a row is in: for `INPUT__FILE__NAME`, and for samples by size.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use skep_error::Result;
use skep_types::{Column, HiveType, arrow_schema};
use skep_warehouse::{Partition, Table, Warehouse};

use super::{TableScan, folders, unreadable};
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
    let whole = TableScan {
        warehouse: Arc::clone(warehouse),
        schema: arrow_schema(&columns),
        table: Arc::new(table.clone()),
        files: None,
    };
    Relation::scan(&table.name.table, Arc::new(ByFile { whole, named: Arc::new(named), portion }), &columns)
}

#[derive(Debug)]
struct ByFile {
    whole: TableScan,
    /// The table with the name as one more partition key.
    named: Arc<Table>,
    portion: Option<Portion>,
}

impl ByFile {
    fn files(&self, kept: Vec<Partition>) -> Result<Vec<Partition>> {
        let (warehouse, mut files) = (&self.whole.warehouse, Vec::new());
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

#[async_trait]
impl TableProvider for ByFile {
    fn schema(&self) -> SchemaRef {
        self.whole.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> DataFusionResult<Vec<TableProviderFilterPushDown>> {
        self.whole.supports_filters_pushdown(filters)
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        let TableScan { warehouse, table, .. } = &self.whole;
        let on_keys: Vec<_> =
            filters.iter().filter(|filter| self.whole.needs_only_partition_keys(filter)).cloned().collect();
        let files = self.files(folders::partitions(warehouse, table, None, state, &on_keys)?);
        let files = Some(files.map_err(|error| unreadable(table, error))?);
        let scan = TableScan {
            warehouse: Arc::clone(warehouse),
            table: Arc::clone(&self.named),
            schema: self.schema(),
            files,
        };
        scan.scan(state, projection, filters, limit).await
    }
}
