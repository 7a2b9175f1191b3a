//! An executor: one port, for the scheduler's tasks and for whoever fetches their rows.

mod folder;
mod jobs;
mod tasks;

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use arrow_flight::flight_service_server::FlightServiceServer;
use ballista_core::BALLISTA_PROTOCOL_VERSION;
use ballista_core::ids::new_instance_id;
use ballista_core::serde::protobuf::ExecutorRegistration;
use ballista_core::serde::protobuf::executor_grpc_server::ExecutorGrpcServer;
use ballista_core::serde::scheduler::ExecutorSpecification;
use ballista_executor::execution_engine::DefaultExecutionEngine;
use ballista_executor::flight_service::BallistaFlightService;
use skep_config::Config;
use skep_engine::remote::Worker;
use skep_error::{Context, Error, Result};
use tonic::Code;
use tonic::service::Routes;

use self::folder::WorkFolder;
use self::tasks::{Service, Tasks};
use crate::address::{Address, SCHEDULER_PORT};
use crate::calls::JOIN;
use crate::fetch::Fetcher;
use crate::network::{MESSAGE_BYTES, Network, Threads};

const JOIN_INTERVAL: Duration = Duration::from_millis(500);
/// How long cancelled tasks have to end, when the executor stops.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Default)]
pub struct ExecutorOptions {
    pub scheduler: String,
    /// `HOST` or `HOST:PORT`. By default, a free port on loopback.
    pub listen: Option<String>,
    /// The host that others reach it by. By default the one it listens on, or the machine's name if that is all.
    pub advertise: Option<String>,
    /// By default, one for each core.
    pub slots: Option<NonZeroU16>,
    /// Where its own folder is made. By default, `shuffle` in skep's home.
    pub work_dir: Option<PathBuf>,
}

/// Runs until it is dropped.
pub struct Executor {
    address: String,
    tasks: Arc<Tasks>,
    threads: Option<Threads>,
    _folder: WorkFolder,
}

impl Executor {
    /// Returns once it has joined, and fails if the first try does.
    pub fn start(config: &Config, options: &ExecutorOptions) -> Result<Self> {
        let (sender, receiver) = mpsc::channel();
        let executor = Self::spawn(config, options, move |news| drop(sender.send(news.map(drop))))?;
        receiver.recv().map_err(Error::internal)?.map(|()| executor)
    }

    /// Returns at once. `tell` hears its address whenever it joins, and each new reason why it cannot.
    pub fn spawn(
        config: &Config,
        options: &ExecutorOptions,
        tell: impl Fn(Result<&str>) + Send + 'static,
    ) -> Result<Self> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let (network, threads) = Network::start(config, cores.div_ceil(4).max(2))?;
        let scheduler = Address::parse(&options.scheduler, SCHEDULER_PORT)?;
        let channel = network.channel(&scheduler)?;
        let (listener, bound) = network.listen(Address::parse(options.listen.as_deref().unwrap_or("127.0.0.1"), 0)?)?;
        let address = advertised(bound, options.advertise.as_deref())?;
        network.permit(&address)?;

        let parent = options.work_dir.clone().unwrap_or_else(|| config.home.join("shuffle"));
        let folder = WorkFolder::create(&parent).context(|| format!("cannot make a folder in {}", parent.display()))?;
        let path = folder.path().to_str().ok_or_else(|| Error::usage("the work folder's name is not UTF-8 text"))?;
        let tasks = Arc::new(Tasks {
            worker: Worker::new(config, folder.path())?,
            shuffle: DefaultExecutionEngine::with_client_pool(Arc::new(Fetcher::new(&network))),
            folder: path.to_owned(),
            network: network.handle.clone(),
            scheduler: channel,
            id: Default::default(),
            jobs: Default::default(),
            report_lost: Default::default(),
        });
        let service = ExecutorGrpcServer::new(Service(Arc::clone(&tasks))).max_decoding_message_size(MESSAGE_BYTES);
        let files = FlightServiceServer::new(BallistaFlightService::new(path.to_owned()));
        network.serve(listener, Routes::new(service).add_service(files))?;

        let slots = options.slots.map_or(cores as u32, |slots| slots.get().into());
        let member =
            Member { tasks: Arc::clone(&tasks), network: network.clone(), scheduler, address: address.clone(), slots };
        network.handle.spawn(member.stay(tell));
        Ok(Self { address: address.to_string(), tasks, threads: Some(threads), _folder: folder })
    }

    pub fn address(&self) -> &str {
        &self.address
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        drop(self.threads.take());
        let jobs = self.tasks.jobs.lock().end_all();
        let began = Instant::now();
        while jobs.iter().any(|job| Arc::strong_count(job) > 1) && began.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(10));
        }
    }
}

fn advertised(bound: Address, host: Option<&str>) -> Result<Address> {
    match host {
        Some(host) => Address::parse(host, bound.port),
        None if bound.ip().is_some_and(|ip| ip.is_unspecified()) => {
            let unnamed = |error| Error::external(error).hint("name this machine with --advertise");
            Address::parse(&whoami::hostname().map_err(unnamed)?, bound.port)
        }
        None => Ok(bound),
    }
}

struct Member {
    tasks: Arc<Tasks>,
    network: Network,
    scheduler: Address,
    address: Address,
    slots: u32,
}

impl Member {
    /// Joins, and joins again whenever the scheduler is lost. The jobs in hand are lost with it.
    async fn stay(self, tell: impl Fn(Result<&str>)) {
        let mut told = None;
        loop {
            let report_lost = self.tasks.report_lost.notified();
            match JOIN.make(&self.tasks.scheduler, self.registration()).await {
                Ok(((), mut line)) => {
                    tell(Ok(&self.address.to_string()));
                    told = None;
                    tokio::select! {
                        _ = line.message() => {}
                        () = report_lost => {}
                    }
                }
                Err(status) => {
                    let error = match status.code() {
                        Code::Aborted => Error::external(status.message())
                            .context(format_args!("cannot join the scheduler at {}", self.scheduler))
                            .hint(
                                "give --listen an address that the other machines reach, or name one with --advertise",
                            ),
                        _ => self.network.unreached(&self.scheduler, &status),
                    };
                    if told.replace(status.code()) != Some(status.code()) {
                        tell(Err(error));
                    }
                }
            }
            let jobs = self.tasks.jobs.lock().end_all();
            tokio::task::spawn_blocking(|| drop(jobs));
            tokio::time::sleep(JOIN_INTERVAL).await;
        }
    }

    fn registration(&self) -> ExecutorRegistration {
        let id = new_instance_id();
        self.tasks.id.lock().clone_from(&id);
        ExecutorRegistration {
            id,
            host: Some(self.address.host.clone()),
            port: self.address.port.into(),
            grpc_port: self.address.port.into(),
            specification: Some(ExecutorSpecification { vcores: self.slots }.into()),
            os_info: Some(Default::default()),
            ballista_protocol_version: BALLISTA_PROTOCOL_VERSION,
        }
    }
}
