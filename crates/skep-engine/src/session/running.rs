//! Running a [`Relation`], into batches or into staged files.

use arrow::array::RecordBatch;
use datafusion::physical_plan::ExecutionPlanProperties;
use skep_error::Result;
use skep_warehouse::Staging;

use crate::{Batches, Destination, Rejects, Relation, Session, Staged};

impl Session {
    pub fn run(&self, relation: &Relation) -> Result<Batches> {
        let executor = self.executor()?;
        executor.merged(executor.plan(relation.plan())?)
    }

    /// A query's rows as streams that must be read side by side.
    pub fn streams(&self, relation: &Relation) -> Result<Vec<Batches>> {
        let executor = self.executor()?;
        executor.streams(executor.plan(relation.plan())?)
    }

    /// Gives each stream of a query's rows to `work` on a thread of its own, with the number of streams.
    pub fn for_each_stream<T: Send>(
        &self,
        relation: &Relation,
        work: impl Fn(&mut dyn Iterator<Item = Result<RecordBatch>>, usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let executor = self.executor()?;
        let plan = executor.plan(relation.plan())?;
        let streams = plan.output_partitioning().partition_count();
        let count = |batch: &Result<RecordBatch>| self.progress.add(batch.as_ref().map_or(0, RecordBatch::num_rows));
        executor.for_each_stream(plan, |batches| work(&mut batches.inspect(count), streams))
    }

    /// Runs `attempt` once more if it runs out of memory, with joins that spill. It must not read a source twice that
    /// can be read only once.
    pub fn within_memory<T>(&self, attempt: impl FnMut() -> Result<T>) -> Result<T> {
        self.executor()?.within_memory(attempt)
    }

    /// Writes a query's rows as staged files.
    pub fn stage(&self, relation: &Relation, destination: &Destination, staging: &Staging) -> Result<Staged> {
        let rejects = Rejects::new(&self.warehouse.config().home, &destination.name, &destination.tolerance);
        self.stage_with(relation, destination, staging, &rejects)
    }

    /// For a relation whose own readers reject rows too, under the same limit.
    pub fn stage_with(
        &self,
        relation: &Relation,
        destination: &Destination,
        staging: &Staging,
        rejects: &Rejects,
    ) -> Result<Staged> {
        self.stage_plan(self.executor()?.plan(relation.plan())?, &relation.columns(), destination, staging, rejects)
    }
}
