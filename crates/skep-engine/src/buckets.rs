//! Which bucket a row belongs in, and where in it.

use std::sync::Arc;

use arrow::array::{AsArray, Int32Array, RecordBatch};
use arrow::compute::SortOptions;
use arrow::datatypes::Int32Type;
use datafusion::common::DFSchema;
use datafusion::logical_expr::{Expr, bitwise_and, ident, lit};
use datafusion::physical_expr::expressions::Column as Position;
use datafusion::physical_expr::{LexOrdering, PhysicalExpr, PhysicalSortExpr};
use skep_error::{Error, Result};
use skep_functions::{Dialect, Environment, Typed, lookup};
use skep_types::{Column, arrow_schema};
use skep_warehouse::{BucketHash, Buckets, SortKey, Table};

use crate::Session;
use crate::error::from_datafusion;

pub(crate) const VERSION: &str = BucketHash::PROPERTY;

/// As in Hive 3, a table that does not say has version 2.
pub(crate) fn declared_hash(table: &Table) -> Result<BucketHash> {
    match table.properties.get(VERSION).map(|version| version.trim()) {
        Some("1") => Ok(BucketHash::Java),
        Some("2") | None => Ok(BucketHash::Murmur),
        Some(_) => Err(Error::invalid(format!("the property {VERSION} is '1' or '2'"))),
    }
}

/// From 0. The hash is Hive's in Spark's dialect too.
pub(crate) fn bucket_of(keys: Vec<Typed>, hash: BucketHash, count: u32, environment: &Environment) -> Result<Expr> {
    let function = lookup(if hash == BucketHash::Java { "hash" } else { "murmur_hash" })?;
    let code = function.scalar(keys, &Environment { switches: Dialect::Hive.switches(), ..environment.clone() })?;
    Ok(bitwise_and(code.expr, lit(i32::MAX)) % lit(count.cast_signed()))
}

/// [`Buckets`], compiled for batches of a table's columns.
pub(crate) struct Placement {
    bucket: Arc<dyn PhysicalExpr>,
    pub(crate) order: Option<LexOrdering>,
}

impl Placement {
    pub(crate) fn new(session: &Session, buckets: &Buckets, columns: &[Column]) -> Result<Self> {
        let keys = buckets.keys.iter().map(|key| Typed { expr: ident(&key.name), hive_type: key.hive_type.clone() });
        let bucket = bucket_of(keys.collect(), buckets.hash, buckets.count, &session.environment()?)?;
        let schema = arrow_schema(columns);
        let order = buckets.order.iter().map(|SortKey { column, descending }| {
            let position = Position::new_with_schema(&column.name, &schema).map_err(from_datafusion)?;
            let options = SortOptions { descending: *descending, nulls_first: !descending };
            Ok(PhysicalSortExpr::new(Arc::new(position), options))
        });
        let order = LexOrdering::new(order.collect::<Result<Vec<_>>>()?);
        let bucket = session.executor()?.compile(bucket, &DFSchema::try_from(schema).map_err(from_datafusion)?)?;
        Ok(Self { bucket, order })
    }

    pub(crate) fn buckets(&self, batch: &RecordBatch) -> Result<Int32Array> {
        let numbers = self.bucket.evaluate(batch).and_then(|numbers| numbers.into_array(batch.num_rows()));
        Ok(numbers.map_err(from_datafusion)?.as_primitive::<Int32Type>().clone())
    }
}
