//! `max(dt)` and `DISTINCT dt`: one row stands for each partition that has any.

use std::sync::Arc;

use datafusion::catalog::Session;
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::{self, Expr, LogicalPlan};
use datafusion::optimizer::{ApplyOrder, OptimizerConfig, OptimizerRule};
use datafusion::physical_plan::ExecutionPlan;
use skep_error::{Context, Result};
use skep_formats::Selection;
use skep_types::batch_of;
use skep_warehouse::{Warehouse, for_each_place};

use super::folders::{self, Folder};
use super::{Approach, TableScan, unreadable, whole_file};

/// For aggregates that do not mind how often a row comes, over nothing but partition keys.
#[derive(Debug)]
pub(crate) struct OneRowForEachPartition;

impl OptimizerRule for OneRowForEachPartition {
    fn name(&self) -> &str {
        "one_row_for_each_partition"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::BottomUp)
    }

    fn rewrite(&self, plan: LogicalPlan, _: &dyn OptimizerConfig) -> DataFusionResult<Transformed<LogicalPlan>> {
        let found = match &plan {
            LogicalPlan::Aggregate(aggregate)
                if aggregate.aggr_expr.iter().all(ignores_repeats) && is_steady(&plan) =>
            {
                scan_of_keys(&aggregate.input)
            }
            _ => None,
        };
        let Some(source) = found.map(|scan| scan.source(Approach::Occupied)) else { return Ok(Transformed::no(plan)) };
        plan.transform_up(|node| match node {
            LogicalPlan::TableScan(scan) => Ok(Transformed::yes(LogicalPlan::TableScan(logical_expr::TableScan {
                source: Arc::clone(&source),
                ..scan
            }))),
            other => Ok(Transformed::no(other)),
        })
    }
}

fn ignores_repeats(aggregate: &Expr) -> bool {
    match aggregate {
        Expr::Alias(alias) => ignores_repeats(&alias.expr),
        Expr::AggregateFunction(call) => call.params.distinct || ["min", "max"].contains(&call.func.name()),
        _ => false,
    }
}

pub(super) fn is_steady(node: &LogicalPlan) -> bool {
    !node.expressions().iter().any(Expr::is_volatile)
}

fn scan_of_keys(mut plan: &LogicalPlan) -> Option<&TableScan> {
    while is_steady(plan) {
        plan = match plan {
            LogicalPlan::Projection(projection) => &projection.input,
            LogicalPlan::Filter(filter) => &filter.input,
            LogicalPlan::TableScan(node) => {
                let (scan, read) = (TableScan::plain(node)?, node.projection.as_ref()?);
                let is_of_keys = !read.is_empty()
                    && read.iter().all(|&index| index >= scan.table.layout.columns.len())
                    && node.filters.iter().all(|filter| scan.needs_only_partition_keys(filter));
                return (is_of_keys && node.fetch.is_none() && scan.files.is_none()).then_some(scan);
            }
            _ => break,
        };
    }
    None
}

/// `projection` and `filters` name no column but partition keys.
pub(super) fn plan(
    TableScan { warehouse, table, schema, .. }: &TableScan,
    state: &dyn Session,
    projection: Option<&Vec<usize>>,
    filters: &[Expr],
) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
    let folders = folders::matching(warehouse, table, None, state, filters)?;
    let verdicts = for_each_place(&folders, |folder| &folder.location, |folder| has_a_row(warehouse, folder));
    let verdicts = verdicts.map_err(|error| unreadable(table, error))?;
    let occupied: Vec<_> = folders.into_iter().zip(verdicts).filter(|it| it.1).map(|it| it.0.values).collect();
    let read = projection.map_or(&[][..], Vec::as_slice);
    let schema = Arc::new(schema.project(read)?);
    let mut batches = Vec::new();
    if !occupied.is_empty() {
        let key = |index: &usize| {
            ScalarValue::iter_to_array(occupied.iter().map(|values| values[index - table.layout.columns.len()].clone()))
        };
        batches.push(batch_of(&schema, read.iter().map(key).collect::<DataFusionResult<_>>()?, occupied.len())?);
    }
    Ok(MemorySourceConfig::try_new_exec(&[batches], schema, None)?)
}

/// A file may be there and hold no row, or only a header.
fn has_a_row(warehouse: &Warehouse, folder: &Folder) -> Result<bool> {
    for file in warehouse.data_files(&folder.location)?.into_iter().filter(|file| file.bytes > 0) {
        let split = whole_file(&**warehouse.storage(), &file)?;
        let (selection, place) = (Selection::new(Vec::new(), 1), || file.location.to_string());
        for batch in folder.format.read(split, &folder.layout.columns, &selection, &|_| None).context(place)? {
            if batch.context(place)?.num_rows() > 0 {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
