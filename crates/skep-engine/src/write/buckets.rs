//! The files of a bucketed table: one for each bucket of each partition, sorted if the table says so.

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;

use arrow::array::RecordBatch;
use datafusion::physical_expr::LexOrdering;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::streaming::StreamingTableExec;
use itertools::Itertools;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_formats::FileFormat;
use skep_types::arrow_schema;
use skep_warehouse::{Location, NewFile, Staging};

use super::{Destination, MEMORY_BYTES, Place, Staged};
use crate::error::from_datafusion;
use crate::executor::STACK_BYTES;
use crate::source::stream_of;
use crate::{Batches, Session};

/// Sorts share the engine's memory, and each needs some of it to merge its runs.
const MAX_WORKERS: usize = 8;

/// One stream's rows for one bucket, which wait in that stream's scratch file.
#[derive(Serialize, Deserialize)]
pub(super) struct Piece {
    pub(super) values: Vec<String>,
    pub(super) bucket: u32,
    pub(super) places: Vec<Place>,
}

/// A file to write.
#[derive(Serialize, Deserialize)]
pub(super) struct Bucket {
    values: Vec<String>,
    number: u32,
    /// The stream and the place of each of its batches.
    batches: Vec<(usize, Place)>,
}

/// Gets a batch from a stream's scratch file.
type Read = Arc<dyn Fn(usize, Place) -> Result<RecordBatch> + Send + Sync>;

impl Bucket {
    /// A bucket with no rows gets a file too, since Hive on MapReduce finds a bucket by counting files.
    pub(super) fn all(streams: Vec<Vec<Piece>>, destination: &Destination) -> Vec<Self> {
        let mut waiting = HashMap::<_, Vec<_>>::new();
        for (stream, pieces) in streams.into_iter().enumerate() {
            for Piece { values, bucket, places } in pieces {
                waiting.entry((values, bucket)).or_default().extend(places.into_iter().map(|place| (stream, place)));
            }
        }
        let count = destination.buckets.as_ref().map_or(0, |buckets| buckets.count);
        let partitions = waiting.keys().map(|(values, _)| values.clone()).unique().collect_vec();
        let bucket = |file| Self { batches: waiting.remove(&file).unwrap_or_default(), values: file.0, number: file.1 };
        partitions.into_iter().cartesian_product(0..count).map(bucket).collect()
    }
}

impl Session {
    pub(super) fn write_buckets(
        &self,
        buckets: Vec<Bucket>,
        read: Read,
        destination: &Destination,
        staging: &Staging,
    ) -> Result<Staged> {
        let Some(placement) = &self.placement(destination)? else { return Ok(Staged::default()) };
        let queue = Mutex::new(buckets);
        let workers = thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS);
        // Only compressed text is known by its name.
        let suffix = if matches!(destination.format, FileFormat::Text(_)) { destination.format.suffix() } else { "" };
        let work = || {
            let write = |Bucket { values, number, batches }| {
                let (is_empty, read) = (batches.is_empty(), Arc::clone(&read));
                let rows = Box::new(batches.into_iter().map(move |(stream, place)| read(stream, place)));
                let order = placement.order.as_ref().filter(|_| !is_empty);
                let file = self.write_bucket(rows, order, destination, staging, MEMORY_BYTES / workers);
                Ok((values, NewFile::bucket(file.inspect_err(|_| queue.lock().clear())?, number, suffix, is_empty)))
            };
            std::iter::from_fn(|| queue.lock().pop()).map(write).collect::<Result<Vec<_>>>()
        };
        let written: Vec<_> = thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            let workers = (0..workers).map(spawn).collect_vec().into_iter();
            let join = |worker: thread::ScopedJoinHandle<_>| {
                worker.join().unwrap_or_else(|_| Err(Error::internal("a worker panicked")))
            };
            workers.map(|worker| join(worker?)).flatten_ok().collect::<Result<_>>()
        })?;
        staging.seal(&written.iter().map(|(_, file): &(_, NewFile)| file.source().clone()).collect_vec())?;
        Ok(Staged { files: written.into_iter().into_group_map().into_iter().collect(), ..Staged::default() })
    }

    fn write_bucket(
        &self,
        mut rows: Batches,
        order: Option<&LexOrdering>,
        destination: &Destination,
        staging: &Staging,
        memory: usize,
    ) -> Result<Location> {
        if let Some(order) = order {
            let schema = arrow_schema(&destination.columns);
            let streams = vec![stream_of(&schema, rows)];
            let input = StreamingTableExec::try_new(schema, streams, None, [], false, None).map_err(from_datafusion)?;
            rows = self.executor()?.merged_here(Arc::new(SortExec::new(order.clone(), Arc::new(input))))?;
        }
        let (location, sink) = staging.create()?;
        let mut writer = destination.format.writer(&destination.columns, sink)?;
        for batch in rows {
            self.progress().check()?;
            writer.write(&batch?)?;
            if writer.buffered_bytes() > memory {
                writer.flush_buffered()?;
            }
        }
        writer.finish().map(|_| location)
    }
}
