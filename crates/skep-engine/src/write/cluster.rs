//! A write whose files are staged by a cluster's executors, each from the rows that it has computed.
//!
//! A bucket's file takes rows from every stream. So for buckets the first job only sets the rows aside in the staging
//! folder, and a second job writes the files.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;

use arrow::array::RecordBatch;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::Column;
use skep_warehouse::{FileReader, Location, Staging, Storage};

use super::buckets::{Bucket, Piece};
use super::delegation::{Delegation, Delivery};
use super::{Destination, MEMORY_BYTES, Place, Rejects, Staged};
use crate::Session;
use crate::error::from_datafusion;
use crate::remote::{Submitter, Task, TaskExec, Work, json_rows};

/// What an executor does with one stream of a write.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Part {
    destination: Destination,
    delegation: Delegation,
    input: Input,
}

#[derive(Clone, Serialize, Deserialize)]
enum Input {
    Rows(Vec<Column>),
    /// A row for each [`Bucket`], whose batches are in these files.
    Buckets(Vec<Location>),
}

/// The one row that each stream gives.
#[derive(Serialize, Deserialize)]
struct Report {
    delivery: Delivery,
    rows_read: usize,
    set_aside: Option<(Location, Vec<Piece>)>,
}

impl Session {
    pub(super) fn stage_on_cluster(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        input: &[Column],
        destination: &Destination,
        staging: &Staging,
        rejects: &Rejects,
    ) -> Result<Staged> {
        let delegation = Delegation::new(staging, rejects)?;
        let run = |plan: Arc<dyn ExecutionPlan>, input| {
            let has_streams = plan.output_partitioning().partition_count() > 0;
            let part = Part { destination: destination.clone(), delegation: delegation.clone(), input };
            let task = Task { submitter: Submitter::of(self.warehouse().config()), work: Work::Write(Box::new(part)) };
            let plan = TaskExec::over(plan, task).map_err(from_datafusion)?;
            let reports: Vec<Report> = json_rows::read(&mut self.executor()?.merged(plan)?)?;
            if has_streams && reports.is_empty() {
                return Err(Error::internal("the cluster has not said what it wrote"));
            }
            reports.iter().for_each(|report| self.progress().add(report.rows_read));
            let (deliveries, set_aside): (Vec<_>, Vec<_>) =
                reports.into_iter().map(|report| (report.delivery, report.set_aside)).unzip();
            Ok((self.receive(deliveries, rejects)?, set_aside))
        };
        let (mut staged, set_aside) = run(plan, Input::Rows(input.to_vec()))?;
        staged.add(Staged::nothing_for(destination));
        let (files, pieces): (Vec<_>, Vec<_>) = set_aside.into_iter().flatten().unzip();
        if !files.is_empty() {
            let buckets = Bucket::all(pieces, destination);
            let shares = buckets.chunks(buckets.len().div_ceil(files.len()).max(1));
            staged.add(run(json_rows::streams(shares)?, Input::Buckets(files))?.0);
        }
        self.finish_staging(staged, rejects)
    }
}

impl Part {
    pub(crate) fn stage(
        &self,
        session: &Session,
        batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
    ) -> Result<RecordBatch> {
        let (destination, mut set_aside, mut rows_read) = (&self.destination, None, 0);
        let delivery = self.delegation.carry_out(session, |staging, rejects| match &self.input {
            Input::Rows(columns) => {
                let memory = MEMORY_BYTES / thread::available_parallelism().map_or(1, usize::from);
                let batches =
                    &mut batches.inspect(|batch| rows_read += batch.as_ref().map_or(0, RecordBatch::num_rows));
                let (staged, waiting) =
                    session.stage_stream(batches, columns, destination, staging, rejects, memory)?;
                if let Some((spill, pieces)) = waiting {
                    set_aside = Some((spill.share(staging)?, pieces));
                }
                Ok(staged)
            }
            Input::Buckets(files) => {
                let storage = Arc::clone(session.warehouse().storage());
                let spills = SharedSpills { storage, files: files.clone(), open: Mutex::default() };
                let read = move |stream, place| spills.read(stream, place);
                session.write_buckets(json_rows::read(batches)?, Arc::new(read), destination, staging)
            }
        })?;
        json_rows::batch(&[Report { delivery, rows_read, set_aside }])
    }
}

/// The files of rows that were set aside. The last few stay open, since opening one in a remote store is slow.
struct SharedSpills {
    storage: Arc<dyn Storage>,
    files: Vec<Location>,
    open: Mutex<VecDeque<(usize, Box<dyn FileReader>)>>,
}

impl SharedSpills {
    const KEPT_OPEN: usize = 16;

    fn read(&self, stream: usize, place: Place) -> Result<RecordBatch> {
        let kept = {
            let mut open = self.open.lock();
            open.iter().position(|(of, _)| *of == stream).and_then(|at| open.remove(at))
        };
        let mut file = kept.map_or_else(|| self.storage.open(&self.files[stream]), |(_, file)| Ok(file))?;
        let batch = place.read(&mut file)?;
        let mut open = self.open.lock();
        open.push_front((stream, file));
        open.truncate(Self::KEPT_OPEN);
        Ok(batch)
    }
}
