//! Rows that are in no table that executors see, packed for them: a few in the plan itself, more in scratch files.

use std::io::{BufReader, BufWriter, Cursor, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{iter, slice};

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::error::ArrowError;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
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
use skep_warehouse::{Location, Scratch, Staging, Storage, Warehouse};

use super::{Submitter, Task, TaskExec, Work, json_rows};
use crate::error::{from_datafusion, to_datafusion};
use crate::executor::{Executor, side_by_side};
use crate::scan;

type Plan = Arc<dyn ExecutionPlan>;
type Input<'a> = &'a mut dyn Iterator<Item = Result<RecordBatch>>;

/// How much of such rows one plan may hold.
const INLINE_BYTES: usize = 64 << 10;
const BUFFER_BYTES: usize = 256 << 10;

/// The parcels of one plan. They must outlive the jobs that read them.
pub(crate) struct Parcels {
    warehouse: Arc<Warehouse>,
    inline_bytes: AtomicUsize,
    scratch: Mutex<Option<Scratch>>,
}

/// Has an executor put each stream's rows into a parcel.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Packing {
    layout: Layout,
    folder: Location,
}

/// Turns a row that holds a parcel into the rows of that parcel.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Unpacking {
    pub(super) layout: Layout,
    size: Size,
}

/// A schema, as a parcel of no rows.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Layout(Vec<u8>);

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Size {
    rows: usize,
    bytes: usize,
}

#[derive(Serialize, Deserialize)]
struct Parcel {
    contents: Contents,
    size: Size,
}

/// A stream of Arrow's IPC format.
#[derive(Serialize, Deserialize)]
enum Contents {
    Inline(Vec<u8>),
    File(Location),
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
        let schema = node.schema();
        self.unpacked(&side_by_side(executor.streams_here(node)?, |batches| self.parcel(&schema, batches))?, &schema)
    }

    /// Has the cluster run a plan and keep its rows. The plan that this gives can read them many times.
    pub(crate) fn keep(&self, plan: Plan, schema: &Schema, executor: &Arc<Executor>) -> Result<Plan> {
        let work = Work::Pack(Packing { layout: Layout::of(schema)?, folder: self.staging()?.lend()? });
        let plan = TaskExec::over(plan, self.task(work)).map_err(from_datafusion)?;
        self.unpacked(&json_rows::read(&mut executor.merged(plan)?)?, schema)
    }

    fn unpacked(&self, parcels: &[Parcel], schema: &Schema) -> Result<Plan> {
        let size = parcels.iter().fold(Size::default(), |size, parcel| size.and(parcel.size));
        let work = Work::Unpack(Unpacking { layout: Layout::of(schema)?, size });
        TaskExec::over(json_rows::streams(parcels.chunks(1))?, self.task(work)).map_err(from_datafusion)
    }

    fn task(&self, work: Work) -> Task {
        Task { submitter: Submitter::of(self.warehouse.config()), work }
    }

    fn parcel(&self, schema: &Schema, batches: Input) -> Result<Parcel> {
        let mut held = Vec::new();
        while let Some(batch) = batches.next().transpose()? {
            // Each batch has a header too.
            let bytes = Size::of(&batch).bytes + 64 * (1 + batch.num_columns());
            held.push(Ok(batch));
            if self.inline_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > INLINE_BYTES {
                return Parcel::in_file(schema, &mut held.into_iter().chain(batches), &self.staging()?);
            }
        }
        let mut bytes = Vec::new();
        let size = write(schema, &mut held.into_iter(), &mut bytes)?;
        Ok(Parcel { contents: Contents::Inline(bytes), size })
    }

    fn staging(&self) -> Result<Staging> {
        let mut scratch = self.scratch.lock();
        let made = scratch.take().map_or_else(|| Scratch::new(Arc::clone(&self.warehouse)), Ok)?;
        Ok(scratch.insert(made).staging().clone())
    }
}

impl Packing {
    pub(super) fn run(&self, warehouse: &Warehouse, batches: Input) -> Result<RecordBatch> {
        let schema = self.layout.schema().map_err(Error::internal)?;
        let parcel = warehouse.borrow_staging(&self.folder, |staging| Parcel::in_file(&schema, batches, staging))?;
        json_rows::batch(&[parcel])
    }
}

impl Unpacking {
    pub(super) fn statistics(&self, unknown: Statistics) -> Statistics {
        let Size { rows, bytes } = self.size;
        unknown.with_num_rows(Precision::Inexact(rows)).with_total_byte_size(Precision::Inexact(bytes))
    }

    pub(super) fn run(storage: &dyn Storage, parcels: Input, output: &dyn Fn(RecordBatch) -> Result<()>) -> Result<()> {
        let damaged = |error| Error::external(error).context("cannot read a scratch file");
        for Parcel { contents, .. } in json_rows::read(parcels)? {
            let contents: Box<dyn Read> = match contents {
                Contents::Inline(bytes) => Box::new(Cursor::new(bytes)),
                Contents::File(file) => storage.open(&file)?,
            };
            let batches = StreamReader::try_new(BufReader::with_capacity(BUFFER_BYTES, contents), None);
            batches.map_err(damaged)?.try_for_each(|batch| output(batch.map_err(damaged)?))?;
        }
        Ok(())
    }
}

impl Layout {
    fn of(schema: &Schema) -> Result<Self> {
        let mut bytes = Vec::new();
        write(schema, &mut iter::empty(), &mut bytes).map(|_| Self(bytes))
    }

    pub(super) fn schema(&self) -> Result<SchemaRef, ArrowError> {
        Ok(StreamReader::try_new(&self.0[..], None)?.schema())
    }
}

impl Size {
    fn of(batch: &RecordBatch) -> Self {
        Self { rows: batch.num_rows(), bytes: skep_types::size_of_rows(batch) }
    }

    fn and(self, other: Self) -> Self {
        Self { rows: self.rows + other.rows, bytes: self.bytes + other.bytes }
    }
}

impl Parcel {
    fn in_file(schema: &Schema, batches: Input, staging: &Staging) -> Result<Self> {
        let (file, sink) = staging.create()?;
        let size = write(schema, batches, BufWriter::with_capacity(BUFFER_BYTES, sink))?;
        // A reader could take a file that a shared disk has cut short for a whole one.
        staging.seal(slice::from_ref(&file))?;
        Ok(Self { contents: Contents::File(file), size })
    }
}

fn write(schema: &Schema, batches: Input, out: impl Write) -> Result<Size> {
    let failed = |error| Error::external(error).context("cannot write a scratch file");
    let (mut writer, mut size) = (StreamWriter::try_new(out, schema).map_err(failed)?, Size::default());
    for batch in batches {
        let batch = batch?;
        size = size.and(Size::of(&batch));
        writer.write(&batch).map_err(failed)?;
    }
    writer.finish().and_then(|()| writer.flush()).map_err(failed).map(|()| size)
}
