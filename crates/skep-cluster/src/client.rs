//! Submits a plan, and reads its rows from the executors.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use ballista_core::serde::scheduler::PartitionLocation;
use datafusion::arrow::array::RecordBatch;
use datafusion::config::ConfigOptions;
use datafusion::error::{DataFusionError, Result as DataFusionResult};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use skep_config::Config;
use skep_engine::remote::Cluster;
use skep_engine::to_datafusion;
use skep_error::{Error, Reason, Result};
use tonic::transport::Channel;

use crate::address::{Address, SCHEDULER_PORT};
use crate::calls::{COUNT, Census, Job, Line, Outcome, RUN};
use crate::failure::Failure;
use crate::fetch::Fetcher;
use crate::network::{Network, Threads, root_cause};
use crate::{codec, settings};

/// How long a job waits for a scheduler and an executor, which may be starting.
const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(100);
/// A job that brings down whichever executor runs it must not go through them all.
const MOST_ATTEMPTS: usize = 3;
const PARTITIONS_AHEAD: usize = 4;

pub fn connect(config: &Config, scheduler: &str) -> Result<Arc<dyn Cluster>> {
    Ok(Arc::new(Client::new(config, scheduler)?))
}

/// Asks once, and blocks. It fails if there is no executor.
pub fn census(config: &Config, scheduler: &str) -> Result<Census> {
    let client = Client::new(config, scheduler)?;
    client.network.handle.block_on(client.census())
}

struct Client {
    scheduler: Address,
    network: Network,
    channel: Channel,
    /// Shared with the rows, which may be read after the client is dropped.
    results: Arc<(Fetcher, Threads)>,
}

impl Client {
    fn new(config: &Config, scheduler: &str) -> Result<Self> {
        let scheduler = Address::parse(scheduler, SCHEDULER_PORT)?;
        let (network, threads) = Network::start(config, 1)?;
        let (channel, results) = (network.channel(&scheduler)?, Arc::new((Fetcher::new(&network), threads)));
        Ok(Self { scheduler, network, channel, results })
    }

    async fn census(&self) -> Result<Census> {
        match COUNT.make(&self.channel, ()).await {
            Err(status) => Err(self.network.unreached(&self.scheduler, &status)),
            Ok((census, _)) if census.executors > 0 => Ok(census),
            Ok(_) => Err(Error::passing(format_args!("the scheduler at {} has no executor", self.scheduler))
                .hint(format_args!("start one: skep cluster executor --scheduler {}", self.scheduler))),
        }
    }

    async fn attempt(&self, job: Job) -> Result<BoxStream<'static, DataFusionResult<RecordBatch>>, Failure> {
        self.slots().await?;
        let (outcome, line) = RUN.make(&self.channel, job).await.map_err(|status| {
            Error::passing(root_cause(&status))
                .context(format_args!("the scheduler at {} was lost while it ran the job", self.scheduler))
                .hint("run the job again once the scheduler is back")
        })?;
        if let Some(failure) = outcome.failure {
            return Err(Failure::read(&failure));
        }
        let filled =
            outcome.results.into_iter().filter(|it| it.partition_stats.as_ref().is_none_or(|it| it.num_rows != 0));
        let results: Result<Vec<PartitionLocation>, _> = filled.map(TryInto::try_into).collect();
        Ok(self.rows(results.map_err(Error::internal)?, line))
    }

    fn rows(
        &self,
        mut results: Vec<PartitionLocation>,
        line: Line<Outcome>,
    ) -> BoxStream<'static, DataFusionResult<RecordBatch>> {
        results.sort_by_key(|result| result.partition_id.partition_id);
        let shared = Arc::clone(&self.results);
        let open = move |result: PartitionLocation| {
            let shared = Arc::clone(&shared);
            async move {
                let batches = shared.0.fetch(&result).await;
                let executor = result.executor_meta;
                let lost = move |_| {
                    let message =
                        format!("the executor at {}:{} was lost with rows of the result", executor.host, executor.port);
                    to_datafusion(Error::passing(message).hint("run the job again"))
                };
                stream::iter([batches.map_err(|error| error.into_datafusion())]).try_flatten().map_err(lost)
            }
        };
        // The files are kept until the last row is read.
        let hang_up = stream::once(async move { drop(line) }).flat_map(|()| stream::empty());
        stream::iter(results).map(open).buffered(PARTITIONS_AHEAD).flatten().chain(hang_up).boxed()
    }
}

#[async_trait]
impl Cluster for Client {
    async fn slots(&self) -> Result<usize> {
        let began = Instant::now();
        loop {
            match self.census().await {
                Ok(census) => return Ok(census.slots as usize),
                Err(error) if error.reason() == Some(Reason::Passing) && began.elapsed() < PATIENCE => {
                    tokio::time::sleep(PAUSE).await;
                }
                Err(error) => {
                    return Err(error.hint("to run on this machine alone: --cluster local, or SKEP_CLUSTER=local"));
                }
            }
        }
    }

    async fn run(&self, plan: Arc<dyn ExecutionPlan>, options: &ConfigOptions) -> Result<SendableRecordBatchStream> {
        let schema = plan.schema();
        let job = Job { plan: codec::encode(&plan)?, settings: settings::of_job(options) };
        let mut attempts = 0;
        let rows = loop {
            attempts += 1;
            match self.attempt(job.clone()).await {
                Ok(rows) => break rows,
                Err(Failure::Error(error)) => return Err(error),
                // Where it comes in one process, and in the form that the engine looks for.
                Err(Failure::OutOfMemory(detail)) => {
                    break stream::iter([Err(DataFusionError::ResourcesExhausted(detail))]).boxed();
                }
                Err(Failure::Lost(_)) if attempts < MOST_ATTEMPTS => {}
                Err(Failure::Lost(cause)) => {
                    return Err(Error::passing(cause)
                        .context(format_args!("the job was started {attempts} times, and lost its work each time"))
                        .hint("check that executors can reach each other, and are not killed for want of memory"));
                }
            }
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, rows)))
    }
}
