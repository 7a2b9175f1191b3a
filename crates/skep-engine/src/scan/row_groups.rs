//! Skipping the row groups of a Parquet file, or the stripes of an ORC file, whose statistics rule out every row.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray};
use arrow::datatypes::SchemaRef;
use datafusion::catalog::Session;
use datafusion::common::pruning::PruningStatistics;
use datafusion::common::{Column, DFSchema, ScalarValue};
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::Expr;
use datafusion::logical_expr::utils::conjunction;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_optimizer::pruning::{PruningPredicate, PruningPredicateBuilder};
use skep_formats::{Bounds, RowGroups};
use skep_warehouse::Table;

#[derive(Clone)]
pub(super) struct Pruner {
    table: Arc<Table>,
    predicate: Arc<PruningPredicate>,
}

impl Pruner {
    /// `None` if statistics can say nothing about the filters.
    pub(super) fn new(
        table: &Arc<Table>,
        schema: &SchemaRef,
        state: &dyn Session,
        filters: Vec<Expr>,
    ) -> DataFusionResult<Option<Self>> {
        let Some(filter) = conjunction(filters) else { return Ok(None) };
        let filter = state.create_physical_expr(filter, &DFSchema::try_from(Arc::clone(schema))?)?;
        Ok(Self::of_compiled(table, schema, filter))
    }

    pub(super) fn of_compiled(table: &Arc<Table>, schema: &SchemaRef, filter: Arc<dyn PhysicalExpr>) -> Option<Self> {
        let predicate = PruningPredicateBuilder::new().with_file_schema(Arc::clone(schema)).build(filter)?;
        Some(Self { table: Arc::clone(table), predicate })
    }

    #[cfg(feature = "cluster")]
    pub(super) fn filter(&self) -> &Arc<dyn PhysicalExpr> {
        self.predicate.orig_expr()
    }

    /// The filters are applied to the rows as well, so a failure here only costs time.
    pub(super) fn keep(&self, groups: &dyn RowGroups) -> Option<Vec<bool>> {
        self.predicate.prune(&Footer { table: &self.table, groups }).ok()
    }
}

struct Footer<'a> {
    table: &'a Table,
    groups: &'a dyn RowGroups,
}

impl Footer<'_> {
    fn bounds(&self, column: &Column) -> Option<Bounds> {
        self.groups.bounds(self.table.layout.columns.iter().find(|stored| stored.name == column.name)?)
    }
}

impl PruningStatistics for Footer<'_> {
    fn min_values(&self, column: &Column) -> Option<ArrayRef> {
        Some(self.bounds(column)?.least)
    }

    fn max_values(&self, column: &Column) -> Option<ArrayRef> {
        Some(self.bounds(column)?.greatest)
    }

    fn null_counts(&self, column: &Column) -> Option<ArrayRef> {
        Some(Arc::new(self.bounds(column)?.null_counts))
    }

    fn row_counts(&self) -> Option<ArrayRef> {
        Some(Arc::new(self.groups.row_counts()))
    }

    fn num_containers(&self) -> usize {
        self.groups.row_counts().len()
    }

    fn contained(&self, _column: &Column, _values: &HashSet<ScalarValue>) -> Option<BooleanArray> {
        None
    }
}
