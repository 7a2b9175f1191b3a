//! Running plans. DataFusion is asynchronous, and this is where blocking callers wait for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use arrow::array::RecordBatch;
use datafusion::common::DFSchema;
use datafusion::error::{DataFusionError, Result as DataFusionResult};
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::{ExecutionPlan, execute_stream, execute_stream_partitioned};
use futures::{StreamExt, TryFutureExt};
use skep_config::Config;
use skep_error::{Context, Error, Result};
use skep_warehouse::Warehouse;
use sysinfo::System;
use tokio::runtime::{self, Runtime};

use crate::Progress;
use crate::confinement::bounded_constants;
use crate::error::{from_datafusion, to_datafusion};
use crate::planner::{frugal, interruptible_conditions, physical_plan, session_state};
use crate::remote::{self, Cluster, Parcels};

/// Plans and expressions are walked by recursion. Only the part of a stack that is used costs memory.
pub const STACK_BYTES: usize = 256 << 20;

/// The rows of one stream, a batch at a time.
pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// The threads and the memory that plans run in. Sessions may share one, and then share its limit too.
pub struct Engine {
    runtime: Option<Runtime>,
    handle: runtime::Handle,
    state: SessionState,
    frugal_state: SessionState,
    memory_limit: usize,
    cluster: Option<Arc<dyn Cluster>>,
}

impl Engine {
    pub fn new(config: &Config) -> Result<Arc<Self>> {
        Self::on(config, remote::connect(config)?)
    }

    /// With no cluster, plans run in this process, whatever the configuration says.
    pub fn on(config: &Config, cluster: Option<Arc<dyn Cluster>>) -> Result<Arc<Self>> {
        let mut builder = runtime::Builder::new_multi_thread();
        if cluster.is_some() {
            builder.enable_io();
        }
        let runtime = builder.thread_stack_size(STACK_BYTES).enable_time().build();
        let runtime = runtime.context(|| "cannot start the engine's threads")?;
        let memory_limit = memory_limit(config);
        let state = session_state(memory_limit, &config.home.join("tmp"))?;
        let (handle, frugal_state) = (runtime.handle().clone(), frugal(&state, memory_limit)?);
        Ok(Arc::new(Self { runtime: Some(runtime), handle, state, frugal_state, memory_limit, cluster }))
    }

    pub(crate) fn state(&self, is_frugal: bool) -> &SessionState {
        if is_frugal { &self.frugal_state } else { &self.state }
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        // A scan that a LIMIT or a failure has abandoned is not worth waiting for.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Runs the plans of one job.
pub(crate) struct Executor {
    engine: Arc<Engine>,
    warehouse: Arc<Warehouse>,
    progress: Arc<Progress>,
    is_confined: bool,
    /// Whether a plan of the current statement has run out of memory.
    is_short_of_memory: AtomicBool,
}

impl Executor {
    pub(crate) fn new(
        engine: Arc<Engine>,
        warehouse: Arc<Warehouse>,
        progress: Arc<Progress>,
        is_confined: bool,
    ) -> Arc<Self> {
        Arc::new(Self { engine, warehouse, progress, is_confined, is_short_of_memory: AtomicBool::new(false) })
    }

    /// Runs `attempt` once more, frugally, if it runs out of memory. A failed one must have changed nothing.
    pub(crate) fn within_memory<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let was_frugal = self.is_short_of_memory();
        match attempt() {
            Err(_) if !was_frugal && self.is_short_of_memory() => attempt(),
            outcome => outcome,
        }
    }

    pub(crate) fn start_statement(&self) {
        self.is_short_of_memory.store(false, Ordering::Relaxed);
    }

    /// From then until the next statement, plans are frugal.
    pub(crate) fn is_short_of_memory(&self) -> bool {
        self.is_short_of_memory.load(Ordering::Relaxed)
    }

    fn state(&self) -> &SessionState {
        self.engine.state(self.is_short_of_memory())
    }

    pub(crate) fn plan(&self, plan: &LogicalPlan) -> Result<Arc<dyn ExecutionPlan>> {
        let mut state = self.state().clone();
        state.config_mut().set_extension(Arc::new(crate::scan::Listings::default()));
        if let Some(slots) = self.slots()? {
            return self.wait(physical_plan(plan, state, Some(slots)));
        }
        with_checks(self.wait(physical_plan(plan, state, None))?, self.is_confined, &self.progress)
            .map_err(from_datafusion)
    }

    pub(crate) fn compile(&self, expr: Expr, schema: &DFSchema) -> Result<Arc<dyn PhysicalExpr>> {
        self.engine.state.create_physical_expr(expr, schema).map_err(from_datafusion)
    }

    /// `None` without a cluster. With one that has no executor, it fails.
    pub(crate) fn slots(&self) -> Result<Option<usize>> {
        self.engine.cluster.as_ref().map(|cluster| self.wait(cluster.slots().map_err(to_datafusion))).transpose()
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.engine.cluster.is_some()
    }

    /// All the plan's rows as one stream.
    pub(crate) fn merged(self: &Arc<Self>, plan: Arc<dyn ExecutionPlan>) -> Result<Batches> {
        let Some(cluster) = &self.engine.cluster else { return self.merged_here(plan) };
        let parcels = Parcels::new(Arc::clone(&self.warehouse));
        let plan = parcels.pack(plan, self)?;
        #[cfg(feature = "cluster")]
        let plan = remote::codec::seal(plan, self.warehouse.config(), self.is_confined).map_err(from_datafusion)?;
        let rows = self.batches(self.wait(cluster.run(plan, self.state().config_options()).map_err(to_datafusion))?);
        Ok(Box::new(rows.inspect(move |_| _ = &parcels)))
    }

    /// In this process, even beside a cluster.
    pub(crate) fn merged_here(self: &Arc<Self>, plan: Arc<dyn ExecutionPlan>) -> Result<Batches> {
        let _inside = self.engine.handle.enter();
        Ok(self.batches(execute_stream(plan, self.state().task_ctx()).map_err(from_datafusion)?))
    }

    /// The plan's streams, each computed on the thread that iterates it.
    pub(crate) fn streams(self: &Arc<Self>, plan: Arc<dyn ExecutionPlan>) -> Result<Vec<Batches>> {
        if self.is_remote() { Ok(vec![self.merged(plan)?]) } else { self.streams_here(plan) }
    }

    /// Beside a cluster, the context has this executor, through which a leaf sends a query of its own there.
    pub(crate) fn streams_here(self: &Arc<Self>, plan: Arc<dyn ExecutionPlan>) -> Result<Vec<Batches>> {
        let mut context = TaskContext::from(self.state());
        if self.is_remote() {
            context = context.with_session_config(self.state().config().clone().with_extension(Arc::clone(self)));
        }
        let _inside = self.engine.handle.enter();
        let streams = execute_stream_partitioned(plan, Arc::new(context)).map_err(from_datafusion)?;
        Ok(streams.into_iter().map(|stream| self.batches(stream)).collect())
    }

    /// Gives each of the plan's streams to `work` on a thread of its own. The first failure stops the others.
    pub(crate) fn for_each_stream<T: Send>(
        self: &Arc<Self>,
        plan: Arc<dyn ExecutionPlan>,
        work: impl Fn(&mut dyn Iterator<Item = Result<RecordBatch>>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        side_by_side(self.streams(plan)?, work)
    }

    fn batches(self: &Arc<Self>, stream: SendableRecordBatchStream) -> Batches {
        Box::new(Blocking { stream: Some(stream), executor: Arc::clone(self) })
    }

    fn wait<T>(&self, work: impl Future<Output = DataFusionResult<T>>) -> Result<T> {
        self.engine.handle.block_on(async {
            tokio::select! {
                biased;
                error = self.progress.cancellation() => Err(error),
                outcome = work => outcome.map_err(|error| self.failure(error)),
            }
        })
    }

    fn failure(&self, error: DataFusionError) -> Error {
        if !matches!(error.find_root(), DataFusionError::ResourcesExhausted(_)) {
            return from_datafusion(error);
        }
        self.is_short_of_memory.store(true, Ordering::Relaxed);
        from_datafusion(error).context(match self.is_remote() {
            true => "the query needs more memory than an executor has".to_owned(),
            false => format!("the query needs more than its {} MB of memory", self.engine.memory_limit >> 20),
        })
    }
}

pub(crate) fn side_by_side<T: Send>(
    streams: Vec<Batches>,
    work: impl Fn(&mut dyn Iterator<Item = Result<RecordBatch>>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let failure = std::sync::OnceLock::<Error>::new();
    let run = |stream: Batches| {
        let mut batches = stream.map(|batch| failure.get().cloned().map_or(batch, Err));
        work(&mut batches).map_err(|error| failure.get_or_init(|| error).clone())
    };
    thread::scope(|scope| {
        let spawn = |stream| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || run(stream));
        let workers: Vec<_> = streams.into_iter().map(spawn).collect();
        let outcomes: Vec<_> = workers
            .into_iter()
            .map(|worker| worker?.join().unwrap_or_else(|_| Err(Error::internal("a worker panicked"))))
            .collect();
        outcomes.into_iter().collect()
    })
}

/// Adds the checks that belong to the process in which a plan runs.
pub(crate) fn with_checks(
    plan: Arc<dyn ExecutionPlan>,
    is_confined: bool,
    progress: &Arc<Progress>,
) -> DataFusionResult<Arc<dyn ExecutionPlan>> {
    interruptible_conditions(if is_confined { bounded_constants(plan)? } else { plan }, progress)
}

/// A stream that is polled on the thread that iterates it.
struct Blocking {
    stream: Option<SendableRecordBatchStream>,
    executor: Arc<Executor>,
}

impl Iterator for Blocking {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let stream = self.stream.as_mut()?;
        let batch = self.executor.wait(async { stream.next().await.transpose() }).transpose();
        if !matches!(batch, Some(Ok(_))) {
            self.stream = None;
        }
        batch
    }
}

/// What sorts, joins and aggregates may hold: by default, half of the machine's or the container's memory.
fn memory_limit(config: &Config) -> usize {
    let half_of_all = || {
        let mut system = System::new().ok()?;
        system.refresh_memory();
        let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
        usize::try_from(total / 2).ok().filter(|&bytes| bytes > 0)
    };
    config.engine.memory_mb.map(|megabytes| megabytes.saturating_mul(1 << 20)).or_else(half_of_all).unwrap_or(1 << 30)
}
