//! Values that go to a task, or come from one, as rows of JSON.

use std::sync::Arc;

use arrow::array::{AsArray, LargeStringArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::physical_plan::ExecutionPlan;
use itertools::Itertools;
use serde::Serialize;
use serde::de::DeserializeOwned;
use skep_error::{Error, Result};

use crate::error::from_datafusion;

pub(super) fn schema() -> SchemaRef {
    Arc::new(Schema::new(vec![Field::new("json", DataType::LargeUtf8, false)]))
}

pub(crate) fn batch(values: &[impl Serialize]) -> Result<RecordBatch> {
    let texts: Vec<_> = values.iter().map(serde_json::to_string).try_collect().map_err(Error::internal)?;
    RecordBatch::try_new(schema(), vec![Arc::new(LargeStringArray::from(texts))]).map_err(Error::internal)
}

/// A leaf with a stream for each share, of the one kind that a scheduler divides between tasks.
pub(crate) fn streams<'a, T: Serialize + 'a>(shares: impl Iterator<Item = &'a [T]>) -> Result<Arc<dyn ExecutionPlan>> {
    let shares: Vec<_> = shares.map(|share| batch(share).map(|rows| vec![rows])).try_collect()?;
    Ok(MemorySourceConfig::try_new_exec(&shares, schema(), None).map_err(from_datafusion)?)
}

pub(crate) fn read<T: DeserializeOwned>(batches: &mut dyn Iterator<Item = Result<RecordBatch>>) -> Result<Vec<T>> {
    let mut values = Vec::new();
    for batch in batches {
        for text in batch?.column(0).as_string::<i64>().iter().flatten() {
            values.push(serde_json::from_str(text).map_err(Error::internal)?);
        }
    }
    Ok(values)
}
