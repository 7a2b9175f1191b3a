//! Rows that only the submitter can read, packed for a cluster: a few in the plan itself, more in scratch files.

use std::io::{BufReader, BufWriter, Read, Write};
use std::iter;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arrow::array::{ArrayRef, AsArray, BinaryArray, BooleanArray, RecordBatch};
use arrow::datatypes::{Schema, SchemaRef};
use arrow::error::ArrowError;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::limit::{GlobalLimitExec, LocalLimitExec};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::streaming::StreamingTableExec;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_warehouse::{Scratch, Staging, Storage, Warehouse};

use super::{Submitter, Task, TaskExec, Work};
use crate::error::{from_datafusion, to_datafusion};
use crate::executor::{Executor, side_by_side};
use crate::scan;

type Plan = Arc<dyn ExecutionPlan>;
type Input<'a> = &'a mut dyn Iterator<Item = Result<RecordBatch>>;

/// How much of such rows one plan may hold.
const INLINE_BYTES: usize = 256 << 10;
const BUFFER_BYTES: usize = 256 << 10;

/// The parcels of one plan, which must outlive its job.
pub(crate) struct Parcels {
    warehouse: Arc<Warehouse>,
    inline_bytes: AtomicUsize,
    scratch: Mutex<Option<Scratch>>,
}

/// Turns a row that holds a parcel into the rows of that parcel.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Unpacking {
    /// A parcel of no rows, for its schema.
    empty: Vec<u8>,
    rows: usize,
    bytes: usize,
}

impl Parcels {
    pub(crate) fn new(warehouse: Arc<Warehouse>) -> Self {
        Self { warehouse, inline_bytes: AtomicUsize::new(0), scratch: Mutex::default() }
    }

    /// Runs the parts of a plan that no executor could, and puts their rows in their place, stream for stream.
    pub(crate) fn pack(&self, plan: Plan, executor: &Arc<Executor>) -> Result<Plan> {
        let replace = |node: Plan| {
            // A LIMIT must be able to stop a source that has no end.
            let stays = (node.children().is_empty() || node.fetch().is_some()) && self.streams_from_here(&node);
            if !stays {
                return Ok(Transformed::no(node));
            }
            self.pack_streams(node, executor).map(Transformed::yes).map_err(to_datafusion)
        };
        plan.transform_down(replace).data().map_err(from_datafusion)
    }

    fn streams_from_here(&self, mut node: &Plan) -> bool {
        while node.is::<FilterExec>()
            || node.is::<ProjectionExec>()
            || node.is::<CooperativeExec>()
            || node.is::<CoalescePartitionsExec>()
            || node.is::<LocalLimitExec>()
            || node.is::<GlobalLimitExec>()
        {
            node = node.children()[0];
        }
        node.is::<StreamingTableExec>() || scan::files_of(&**node).any(|it| !self.warehouse.is_seen_by_executors(it))
    }

    fn pack_streams(&self, node: Plan, executor: &Arc<Executor>) -> Result<Plan> {
        let (schema, rows, bytes) = (node.schema(), AtomicUsize::new(0), AtomicUsize::new(0));
        let count = |batch: &Result<RecordBatch>| {
            if let Ok(batch) = batch {
                rows.fetch_add(batch.num_rows(), Ordering::Relaxed);
                bytes.fetch_add(bytes_of(batch), Ordering::Relaxed);
            }
        };
        let streams = executor.streams_here(node)?;
        let parcels = side_by_side(streams, |batches| Ok(vec![self.parcel(&schema, &mut batches.inspect(count))?]))?;
        let mut empty = Vec::new();
        write(&schema, &mut iter::empty(), &mut empty)?;
        let unpacking = Unpacking { empty, rows: rows.into_inner(), bytes: bytes.into_inner() };
        let task = Task { submitter: Submitter::of(self.warehouse.config()), work: Work::Unpack(unpacking) };
        // The scheduler gives each task its own streams only of a file or of memory.
        MemorySourceConfig::try_new_exec(&parcels, row(true, &[])?.schema(), None)
            .and_then(|parcels| TaskExec::over(parcels, task))
            .map_err(from_datafusion)
    }

    fn parcel(&self, schema: &Schema, batches: Input) -> Result<RecordBatch> {
        let mut held = Vec::new();
        while let Some(batch) = batches.next().transpose()? {
            // Each batch has a header too.
            let bytes = bytes_of(&batch) + 64 * (1 + batch.num_columns());
            held.push(Ok(batch));
            if self.inline_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > INLINE_BYTES {
                let staging = self.staging()?;
                let (file, sink) = staging.create()?;
                write(schema, &mut held.into_iter().chain(batches), BufWriter::with_capacity(BUFFER_BYTES, sink))?;
                staging.seal(&[])?;
                return row(false, &serde_json::to_vec(&file).map_err(Error::internal)?);
            }
        }
        let mut bytes = Vec::new();
        write(schema, &mut held.into_iter(), &mut bytes)?;
        row(true, &bytes)
    }

    fn staging(&self) -> Result<Staging> {
        let mut scratch = self.scratch.lock();
        let made = scratch.take().map_or_else(|| Scratch::new(Arc::clone(&self.warehouse)), Ok)?;
        Ok(scratch.insert(made).staging().clone())
    }
}

impl Unpacking {
    pub(super) fn schema(&self) -> Result<SchemaRef, ArrowError> {
        Ok(StreamReader::try_new(&self.empty[..], None)?.schema())
    }

    /// By which the scheduler decides whether every task of a join gets all these rows.
    pub(super) fn size(&self, unknown: Statistics) -> Statistics {
        unknown.with_num_rows(Precision::Inexact(self.rows)).with_total_byte_size(Precision::Inexact(self.bytes.max(1)))
    }

    pub(super) fn run(storage: &dyn Storage, parcels: Input, output: &dyn Fn(RecordBatch) -> Result<()>) -> Result<()> {
        let damaged = |error| Error::external(error).context("cannot read the rows that the submitter has sent");
        for parcels in parcels {
            let parcels = parcels?;
            for (is_inline, bytes) in iter::zip(parcels.column(0).as_boolean(), parcels.column(1).as_binary::<i32>()) {
                let bytes = bytes.unwrap_or_default();
                let contents: Box<dyn Read> = match is_inline {
                    Some(true) => Box::new(bytes),
                    _ => storage.open(&serde_json::from_slice(bytes).map_err(Error::internal)?)?,
                };
                let batches = StreamReader::try_new(BufReader::with_capacity(BUFFER_BYTES, contents), None);
                batches.map_err(damaged)?.try_for_each(|batch| output(batch.map_err(damaged)?))?;
            }
        }
        Ok(())
    }
}

/// A parcel's bytes, or else its file's location.
fn row(is_inline: bool, bytes: &[u8]) -> Result<RecordBatch> {
    let is_inline: ArrayRef = Arc::new(BooleanArray::from(vec![is_inline]));
    let columns = [("is_inline", is_inline), ("bytes", Arc::new(BinaryArray::from_vec(vec![bytes])))];
    RecordBatch::try_from_iter(columns).map_err(Error::internal)
}

fn write(schema: &Schema, batches: Input, out: impl Write) -> Result<()> {
    let failed = |error| Error::external(error).context("cannot send rows to the cluster");
    let mut writer = StreamWriter::try_new(out, schema).map_err(failed)?;
    for batch in batches {
        writer.write(&batch?).map_err(failed)?;
    }
    writer.finish().and_then(|()| writer.flush()).map_err(failed)
}

fn bytes_of(batch: &RecordBatch) -> usize {
    let bytes = |array: &ArrayRef| array.to_data().get_slice_memory_size().unwrap_or(array.get_array_memory_size());
    batch.columns().iter().map(bytes).sum()
}
