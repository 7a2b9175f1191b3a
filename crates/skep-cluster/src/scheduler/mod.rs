//! Ballista's scheduler, with no REST API and no status page.

mod job;
mod members;
mod placement;

use std::sync::Arc;
use std::thread;

use ballista_core::serde::protobuf::scheduler_grpc_server::SchedulerGrpcServer;
use ballista_core::utils::{default_config_producer, default_session_builder};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::{SchedulerConfig, TaskDistributionPolicy};
use ballista_scheduler::scheduler_process::create_scheduler;
use ballista_scheduler::scheduler_server::SchedulerServer;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use skep_config::Config;
use skep_error::{Error, Result};
use tonic::service::Routes;

use self::placement::Placement;
use crate::address::{Address, SCHEDULER_PORT};
use crate::calls::{COUNT, JOIN, RUN};
use crate::codec::Codec;
use crate::network::{MESSAGE_BYTES, Network, Threads};

type Ballista = Arc<SchedulerServer<LogicalPlanNode, PhysicalPlanNode>>;

/// Runs until it is dropped.
pub struct Scheduler {
    address: String,
    _threads: Threads,
}

impl Scheduler {
    /// `listen` is `HOST` or `HOST:PORT`. Port 0 picks a free one.
    pub fn start(config: &Config, listen: &str) -> Result<Self> {
        let cores = thread::available_parallelism().map_or(2, usize::from);
        let (network, threads) = Network::start(config, cores.clamp(2, 8))?;
        let (listener, address) = network.listen(Address::parse(listen, SCHEDULER_PORT)?)?;
        let ballista = network.handle.block_on(ballista(&network))?;
        let theirs = SchedulerGrpcServer::from_arc(Arc::clone(&ballista)).max_decoding_message_size(MESSAGE_BYTES);
        let routes = (Routes::new(theirs).into_axum_router())
            .merge(COUNT.route(&ballista, members::count))
            .merge(JOIN.route(&ballista, members::attend))
            .merge(RUN.route(&ballista, job::attend));
        network.serve(listener, routes.into())?;
        Ok(Self { address: address.to_string(), _threads: threads })
    }

    pub fn address(&self) -> &str {
        &self.address
    }
}

async fn ballista(network: &Network) -> Result<Ballista> {
    let state =
        BallistaCluster::new_memory("skep", Arc::new(default_session_builder), Arc::new(default_config_producer));
    let config = SchedulerConfig {
        task_distribution: TaskDistributionPolicy::Custom(Arc::new(Placement(state.cluster_state()))),
        override_physical_codec: Some(Arc::new(Codec)),
        override_create_grpc_client_endpoint: Some(network.for_ballista()),
        grpc_client_max_message_size: MESSAGE_BYTES as u32,
        // Open calls, not timers, say how long members, jobs and their files last.
        executor_timeout_seconds: u64::MAX,
        executor_termination_grace_period: 0,
        no_executors_grace_period_seconds: u32::MAX.into(),
        finished_job_data_clean_up_interval_seconds: 0,
        finished_job_state_clean_up_interval_seconds: 1,
        ..SchedulerConfig::default()
    };
    create_scheduler(state, Arc::new(config)).await.map(Arc::new).map_err(Error::internal)
}
