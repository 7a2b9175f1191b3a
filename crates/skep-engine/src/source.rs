//! Rows from outside the warehouse, as the leaf of a plan.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::streaming::StreamingTable;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::PartitionStream;
use futures::stream;
use parking_lot::Mutex;
use skep_error::{Error, Result};
use skep_types::{Column, arrow_schema, batch_of};
use tokio::task::block_in_place;

use crate::error::{from_datafusion, to_datafusion};
use crate::{Batches, Relation};

impl Relation {
    /// Rows that blocking readers give, each in a stream of its own. They can be read once.
    pub fn from_readers(name: &str, columns: &[Column], readers: Vec<Batches>) -> Result<Self> {
        let schema = arrow_schema(columns);
        let streams = readers.into_iter().map(|batches| stream_of(&schema, batches));
        let table = StreamingTable::try_new(Arc::clone(&schema), streams.collect()).map_err(from_datafusion)?;
        Self::scan(name, Arc::new(table), columns)
    }
}

pub(crate) fn stream_of(schema: &SchemaRef, batches: Batches) -> Arc<dyn PartitionStream> {
    Arc::new(Reader { schema: Arc::clone(schema), batches: Mutex::new(Some(batches)) })
}

struct Reader {
    schema: SchemaRef,
    batches: Mutex<Option<Batches>>,
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Reader")
    }
}

impl PartitionStream for Reader {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let twice = || Box::new([Err(Error::internal("a source was read twice"))].into_iter()) as Batches;
        let (mut batches, schema) = (self.batches.lock().take().unwrap_or_else(twice), Arc::clone(&self.schema));
        let next = move || {
            let batch = block_in_place(|| batches.next())?.map_err(to_datafusion);
            Some(batch.and_then(|batch| Ok(batch_of(&schema, batch.columns().to_vec(), batch.num_rows())?)))
        };
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), stream::iter(std::iter::from_fn(next))))
    }
}
