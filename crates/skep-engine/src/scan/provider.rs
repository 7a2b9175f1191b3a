//! A table as the leaf of a logical plan.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::tree_node::TreeNode;
use datafusion::datasource::{DefaultTableSource, provider_as_source};
use datafusion::error::Result;
use datafusion::logical_expr::{self, Expr, TableProviderFilterPushDown, TableSource, TableType};
use datafusion::physical_plan::ExecutionPlan;

use super::by_file::ByFile;
use super::narrowed::Narrowing;
use super::{TableScan, occupied};

#[derive(Debug)]
pub(super) struct Provider {
    pub(super) scan: TableScan,
    pub(super) approach: Approach,
}

#[derive(Debug)]
pub(super) enum Approach {
    Plain,
    /// Only the partitions that another query names.
    Narrowed(Box<Narrowing>),
    /// With each row's file as one more column.
    ByFile(ByFile),
    /// One row for each partition that has any.
    Occupied,
}

impl Provider {
    pub(super) fn of(node: &logical_expr::TableScan) -> Option<&Self> {
        node.source.downcast_ref::<DefaultTableSource>()?.table_provider.downcast_ref()
    }
}

impl TableScan {
    /// The node's scan, if no rule has changed its approach yet.
    pub(super) fn plain(node: &logical_expr::TableScan) -> Option<&Self> {
        Provider::of(node).filter(|it| matches!(it.approach, Approach::Plain)).map(|it| &it.scan)
    }

    pub(super) fn source(&self, approach: Approach) -> Arc<dyn TableSource> {
        provider_as_source(Arc::new(Provider { scan: self.clone(), approach }))
    }
}

#[async_trait]
impl TableProvider for Provider {
    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.scan.schema)
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| {
            Ok(if filter.is_volatile() || filter.exists(|part| Ok(needs_another_query(part)))? {
                TableProviderFilterPushDown::Unsupported
            } else if self.scan.needs_only_partition_keys(filter) {
                TableProviderFilterPushDown::Exact
            } else {
                TableProviderFilterPushDown::Inexact
            })
        };
        filters.iter().map(support).collect()
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let scan = &self.scan;
        match &self.approach {
            Approach::Plain => scan.plan(state, projection, filters, limit),
            Approach::Narrowed(narrowing) => {
                let wanted = narrowing.condition(state).await?;
                scan.plan(state, projection, &[filters, &[wanted]].concat(), limit)
            }
            Approach::ByFile(by_file) => by_file.listed(scan, state, filters)?.plan(state, projection, filters, limit),
            Approach::Occupied => occupied::plan(scan, state, projection, filters),
        }
    }
}

fn needs_another_query(expr: &Expr) -> bool {
    matches!(
        expr,
        Expr::ScalarSubquery(_)
            | Expr::InSubquery(_)
            | Expr::Exists(_)
            | Expr::SetComparison(_)
            | Expr::OuterReferenceColumn(..)
    )
}
