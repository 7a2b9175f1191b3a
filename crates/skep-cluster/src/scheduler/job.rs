//! A job, from its submission until its submitter hangs up.

use std::sync::Arc;
use std::time::Duration;

use ballista_core::JobId;
use ballista_core::serde::protobuf::{JobStatus, job_status, task_status};
use ballista_scheduler::state::execution_graph::ExecutionGraph;
use ballista_scheduler::state::execution_stage::ExecutionStage;
use datafusion::prelude::SessionContext;
use skep_error::Error;
use tokio::sync::mpsc::{self, Receiver};
use tokio::time::{sleep, timeout};

use super::{Ballista, members};
use crate::calls::{Caller, Job, Outcome};
use crate::failure::Failure;
use crate::{codec, settings};

/// Ballista drops a status that finds no room, even the last. There is one for each stage.
const MOST_STATUSES: usize = 1 << 20;
const CHECK_INTERVAL: Duration = Duration::from_millis(200);

pub(super) async fn attend(ballista: Ballista, job: Job, caller: Caller<Outcome>) {
    let (id, mut statuses) = match submit(&ballista, job).await {
        Ok(submitted) => submitted,
        Err(failure) => return caller.answer(Ok(failed(&failure))),
    };
    let outcome = tokio::select! {
        biased;
        outcome = end(&mut statuses) => Some(outcome),
        () = caller.gone() => None,
        failure = trouble(&ballista, &id) => Some(failed(&failure)),
    };
    // A job that is still being cut into stages does not hear that it is cancelled.
    while !statuses.is_closed() && outcome.as_ref().is_none_or(|outcome| outcome.failure.is_some()) {
        let _ = ballista.cancel_job(id.clone()).await;
        let _ = timeout(CHECK_INTERVAL, end(&mut statuses)).await;
    }
    if let Some(outcome) = outcome {
        caller.answer(Ok(outcome));
        caller.gone().await;
    }
    ballista.state.executor_manager.clean_up_job_data(id);
}

async fn submit(ballista: &Ballista, job: Job) -> Result<(JobId, Receiver<JobStatus>), Failure> {
    let context = Arc::new(SessionContext::new_with_state(settings::state(&job.settings)));
    let plan = tokio::task::block_in_place(|| codec::decode(&job.plan, &context.task_ctx()))?;
    let (subscriber, statuses) = mpsc::channel(MOST_STATUSES);
    Ok((ballista.submit_physical_plan("", context, plan, Some(subscriber)).await.map_err(Error::internal)?, statuses))
}

async fn end(statuses: &mut Receiver<JobStatus>) -> Outcome {
    while let Some(JobStatus { status, .. }) = statuses.recv().await {
        match status {
            Some(job_status::Status::Successful(job)) => {
                return Outcome { results: job.partition_location, failure: None };
            }
            Some(job_status::Status::Failed(job)) => return failed(&Failure::read(&job.error)),
            _ => {}
        }
    }
    failed(&Error::internal("the scheduler dropped the job").into())
}

/// Ends if the job never will.
async fn trouble(ballista: &Ballista, id: &JobId) -> Failure {
    let lost = || Failure::Lost("an executor was lost".to_owned());
    loop {
        sleep(CHECK_INTERVAL).await;
        if members::census(ballista).await.executors == 0 {
            return lost();
        }
        let Some(job) = ballista.state.task_manager.get_running_job_cache().get(id).cloned() else { continue };
        let graph = job.execution_graph.read().await;
        if has_lost_work(&**graph) {
            return lost();
        } else if is_stuck(&**graph) {
            return Error::internal("the scheduler could not prepare a stage of the job").into();
        }
    }
}

/// Such a job is given up, and its submitter starts it afresh. Ballista would redo only a part, but the next stage
/// would then read both the old and the new output of a task that had finished, and rows would be doubled.
pub(super) fn has_lost_work(graph: &dyn ExecutionGraph) -> bool {
    let mut tasks = graph.stages().values().filter_map(ExecutionStage::task_infos).flatten();
    tasks.any(|task| matches!(&task.task_status, task_status::Status::Failed(failure) if failure.retryable))
}

/// Ballista only logs an error that it meets between two stages.
fn is_stuck(graph: &dyn ExecutionGraph) -> bool {
    matches!(graph.status().status, Some(job_status::Status::Running(_)))
        && graph.running_tasks().is_empty()
        && graph.available_tasks() == 0
        && !graph.stages().values().any(|stage| matches!(stage, ExecutionStage::Resolved(_)))
}

fn failed(failure: &Failure) -> Outcome {
    Outcome { results: Vec::new(), failure: Some(failure.write()) }
}
