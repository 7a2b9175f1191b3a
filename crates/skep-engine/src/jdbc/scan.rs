//! A JDBC view as the leaf of a plan, which asks its source for only the columns and rows that it may need.

use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::error::Result as DataFusionResult;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::streaming::StreamingTableExec;
use skep_databases::{Filter, Selection};
use skep_error::{Error, Result};
use skep_functions::Zone;
use skep_types::{Column, arrow_schema, batch_of};
use tokio::task::block_in_place;

use super::reading::Readings;
use super::values::{self, Field};
use super::{JdbcView, filters};
use crate::error::to_datafusion;
use crate::source::stream_of;

pub(super) struct JdbcScan {
    view: Arc<JdbcView>,
    fields: Vec<Field>,
    readings: Arc<Readings>,
}

impl JdbcScan {
    pub(super) fn new(view: &Arc<JdbcView>, session: &crate::Session, zone: Zone) -> Self {
        let scratch = session.warehouse().config().home.clone();
        let readings = Readings::new(Arc::clone(view), scratch, Arc::clone(session.progress()));
        Self { view: Arc::clone(view), fields: values::fields(view, zone), readings: Arc::new(readings) }
    }

    pub(super) fn columns(&self) -> Vec<Column> {
        self.fields.iter().map(|field| field.column.clone()).collect()
    }

    fn selection(&self, places: &[usize], conditions: &[Expr]) -> Result<Selection> {
        let JdbcView { relation, description, source, .. } = &*self.view;
        // Counting rows needs no column, but a SELECT does.
        let any = [description.key.first().copied().unwrap_or(0)];
        let places = if places.is_empty() { &any } else { places };
        let columns = places.iter().map(|&place| description.columns[place].name.clone()).collect();
        let condition = match filters::of(conditions, &self.fields) {
            Filter::All(terms) if terms.is_empty() => None,
            filter => source.condition(relation, &filter)?,
        };
        Ok(Selection { relation: relation.clone(), columns: Some(columns), condition })
    }
}

#[async_trait]
impl TableProvider for JdbcScan {
    fn schema(&self) -> SchemaRef {
        arrow_schema(&self.columns())
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> DataFusionResult<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| match filters::of(std::slice::from_ref(*filter), &self.fields) {
            Filter::All(terms) if terms.is_empty() || !self.view.pushes_filters => {
                TableProviderFilterPushDown::Unsupported
            }
            _ => TableProviderFilterPushDown::Inexact,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _limit: Option<usize>,
    ) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
        let places = projection.cloned().unwrap_or_else(|| (0..self.fields.len()).collect());
        let number = self.readings.add(block_in_place(|| self.selection(&places, filters)).map_err(to_datafusion)?);
        let fields: Arc<[Field]> = places.iter().map(|&place| self.fields[place].clone()).collect();
        let schema = arrow_schema(fields.iter().map(|field| &field.column));
        let stream = |_| {
            let (readings, fields, own) = (Arc::clone(&self.readings), Arc::clone(&fields), Arc::clone(&schema));
            let batches = std::iter::from_fn(move || readings.take(number)).flatten();
            stream_of(&schema, Box::new(batches.map(move |batch| convert(&batch?, &fields, &own))))
        };
        // One stream keeps the order of a query's rows.
        let is_query = matches!(self.view.relation, skep_databases::Relation::Query(_));
        let streams = (0..if is_query { 1 } else { state.config().target_partitions() }).map(stream).collect();
        Ok(Arc::new(StreamingTableExec::try_new(Arc::clone(&schema), streams, None, [], false, None)?))
    }
}

fn convert(batch: &RecordBatch, fields: &[Field], schema: &SchemaRef) -> Result<RecordBatch> {
    let arrays = fields.iter().zip(batch.columns()).map(|(field, array)| field.convert(array));
    batch_of(schema, arrays.collect::<Result<_>>()?, batch.num_rows()).map_err(Error::internal)
}

impl fmt::Debug for JdbcScan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "JdbcScan({})", self.view.connection)
    }
}
