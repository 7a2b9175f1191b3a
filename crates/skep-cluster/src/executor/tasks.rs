//! Takes tasks from the scheduler, and runs them with Ballista's shuffle.
//!
//! Ballista's own service for this has no TLS and shallow stacks, and what it cancels goes on running.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Arc;
use std::{fs, thread};

use async_trait::async_trait;
use ballista_core::error::BallistaError;
use ballista_core::serde::protobuf::executor_grpc_server::ExecutorGrpc;
use ballista_core::serde::protobuf::failed_task::FailedReason;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{
    CancelTasksParams, CancelTasksResult, ExecutionError, FailedTask, LaunchMultiTaskParams, LaunchMultiTaskResult,
    LaunchTaskParams, LaunchTaskResult, MultiTaskDefinition, RemoveJobDataParams, RemoveJobDataResult,
    ShuffleWritePartition, StopExecutorParams, StopExecutorResult, SuccessfulTask, TaskId, TaskStatus,
    UpdateTaskStatusParams, task_status,
};
use ballista_executor::execution_engine::{DefaultExecutionEngine, ExecutionEngine};
use parking_lot::Mutex;
use skep_engine::STACK_BYTES;
use skep_engine::remote::Worker;
use skep_error::{Error, Result};
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tonic::transport::Channel;
use tonic::{Request, Response, Status};

use super::jobs::{Job, Jobs, is_plain};
use crate::failure::Failure;
use crate::{codec, network, settings};

pub(super) struct Tasks {
    pub(super) worker: Arc<Worker>,
    pub(super) shuffle: DefaultExecutionEngine,
    pub(super) folder: String,
    pub(super) network: Handle,
    pub(super) scheduler: Channel,
    /// The executor's name with the scheduler. It takes a new one each time that it joins.
    pub(super) id: Mutex<String>,
    pub(super) jobs: Mutex<Jobs>,
    /// The scheduler would wait for ever for a task whose end it has missed.
    pub(super) report_lost: Notify,
}

impl Tasks {
    fn launch(self: &Arc<Self>, stage: &Arc<MultiTaskDefinition>, task: TaskId) -> Result<()> {
        let (tasks, stage, executor_id) = (Arc::clone(self), Arc::clone(stage), self.id.lock().clone());
        let job = self.jobs.lock().enter(&stage.job_id, Path::new(&self.folder));
        let work = move || {
            let run = || job.as_ref().map_or(Ok(None), |job| tasks.run(job, &stage, &task));
            let outcome = panic::catch_unwind(AssertUnwindSafe(run));
            let status = TaskStatus {
                job_id: stage.job_id.clone(),
                stage_id: stage.stage_id,
                stage_attempt_num: stage.stage_attempt_num,
                task_id: task.task_id,
                status: Some(status(
                    outcome.unwrap_or_else(|_| Err(Error::internal("a task panicked").into())),
                    &executor_id,
                )),
                ..TaskStatus::default()
            };
            tasks.network.spawn(Arc::clone(&tasks).report(executor_id, status));
        };
        thread::Builder::new().stack_size(STACK_BYTES).spawn(work)?;
        Ok(())
    }

    /// Gives nothing if the job is cancelled. The task has threads of its own, so all that it spawns ends with it.
    fn run(&self, job: &Job, stage: &MultiTaskDefinition, task: &TaskId) -> Result<Option<Written>, Failure> {
        let context = self.worker.task_context(&settings::state(&stage.props), &job.progress);
        let threads = network::runtime(task.vcores_consumed.max(1) as usize)?;
        let work = async {
            let plan = codec::decode(&stage.plan, &context)?;
            let partitions = task.global_output_partition_ids.iter().map(|&id| id as usize).collect();
            let (job, stage, task) = (stage.job_id.as_str().into(), stage.stage_id as usize, task.task_id as usize);
            let config = context.session_config();
            let writer =
                self.shuffle.create_query_stage_exec(job, stage, task, partitions, plan, &self.folder, config)?;
            writer.execute_query_stage(task, Arc::clone(&context)).await
        };
        threads.block_on(async {
            tokio::select! {
                biased;
                _ = job.progress.cancellation() => Ok(None),
                written = work => Ok(Some(written?)),
            }
        })
    }

    async fn report(self: Arc<Self>, executor_id: String, status: TaskStatus) {
        let report = UpdateTaskStatusParams { executor_id: executor_id.clone(), task_status: vec![status] };
        let outcome = SchedulerGrpcClient::new(self.scheduler.clone()).update_task_status(report).await;
        if outcome.is_err() && *self.id.lock() == executor_id {
            self.report_lost.notify_waiters();
        }
    }

    fn end(&self, job: &str) {
        let job = self.jobs.lock().end(job);
        self.network.spawn_blocking(|| drop(job));
    }
}

type Written = Vec<ShuffleWritePartition>;

fn status(outcome: Result<Option<Written>, Failure>, executor_id: &str) -> task_status::Status {
    match outcome {
        Ok(Some(partitions)) => task_status::Status::Successful(SuccessfulTask {
            executor_id: executor_id.to_owned(),
            partitions,
            ..SuccessfulTask::default()
        }),
        Ok(None) => task_status::Status::Failed(BallistaError::Cancelled.into()),
        // To Ballista every failure is final. The submitter decides whether to try again.
        Err(failure) => task_status::Status::Failed(FailedTask {
            error: failure.write(),
            failed_reason: Some(FailedReason::ExecutionError(ExecutionError {})),
            ..FailedTask::default()
        }),
    }
}

pub(super) struct Service(pub(super) Arc<Tasks>);

type Reply<T> = Result<Response<T>, Status>;

#[async_trait]
impl ExecutorGrpc for Service {
    async fn launch_multi_task(&self, request: Request<LaunchMultiTaskParams>) -> Reply<LaunchMultiTaskResult> {
        for stage in request.into_inner().multi_tasks.into_iter().map(Arc::new) {
            for task in &stage.task_ids {
                self.0.launch(&stage, task.clone()).map_err(|error| Status::resource_exhausted(error.to_string()))?;
            }
        }
        Ok(Response::new(LaunchMultiTaskResult::default()))
    }

    /// No job outlives the loss of one of its tasks.
    async fn cancel_tasks(&self, request: Request<CancelTasksParams>) -> Reply<CancelTasksResult> {
        request.get_ref().task_infos.iter().for_each(|task| self.0.end(&task.job_id));
        Ok(Response::new(CancelTasksResult { cancelled: true }))
    }

    async fn remove_job_data(&self, request: Request<RemoveJobDataParams>) -> Reply<RemoveJobDataResult> {
        let RemoveJobDataParams { job_id, remove_stage_ids: stages } = request.into_inner();
        if stages.is_empty() {
            self.0.end(&job_id);
        }
        for stage in stages.iter().filter(|_| is_plain(&job_id)) {
            let folder = Path::new(&self.0.folder).join(&job_id).join(stage.to_string());
            self.0.network.spawn_blocking(|| fs::remove_dir_all(folder));
        }
        Ok(Response::new(RemoveJobDataResult {}))
    }

    async fn launch_task(&self, _: Request<LaunchTaskParams>) -> Reply<LaunchTaskResult> {
        Err(Status::unimplemented("tasks come in groups"))
    }

    async fn stop_executor(&self, _: Request<StopExecutorParams>) -> Reply<StopExecutorResult> {
        Err(Status::unimplemented("an executor is stopped by a signal"))
    }
}
