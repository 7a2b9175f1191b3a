//! The executors that the scheduler has.

use std::time::Duration;

use ballista_core::serde::protobuf::scheduler_grpc_server::SchedulerGrpc;
use ballista_core::serde::protobuf::{ExecutorRegistration, ExecutorStoppedParams, RegisterExecutorParams};
use tokio::time::timeout;
use tonic::{Request, Status};

use super::Ballista;
use crate::calls::{Caller, Census};

const CHECK_INTERVAL: Duration = Duration::from_millis(500);

pub(super) async fn census(ballista: &Ballista) -> Census {
    let members = ballista.state.executor_manager.get_executors_state().await.unwrap_or_default();
    Census { executors: members.len() as u32, slots: members.iter().map(|member| member.0.specification.vcores).sum() }
}

pub(super) async fn count(ballista: Ballista, (): (), caller: Caller<Census>) {
    caller.answer(Ok(census(&ballista).await));
}

pub(super) async fn attend(ballista: Ballista, executor: ExecutorRegistration, caller: Caller<()>) {
    let (id, address) = (executor.id.clone(), format!("{}:{}", executor.host(), executor.port));
    let registration = Request::new(RegisterExecutorParams { metadata: Some(executor) });
    if ballista.register_executor(registration).await.is_err() {
        return caller.answer(Err(Status::aborted(format!("it cannot reach this executor at {address}"))));
    }
    caller.answer(Ok(()));
    while timeout(CHECK_INTERVAL, caller.gone()).await.is_err() {
        // Ballista drops an executor that it cannot give a task to. Hanging up makes it join again.
        if ballista.state.executor_manager.get_executor_metadata(&id).await.is_err() {
            return;
        }
    }
    let _ =
        ballista.executor_stopped(Request::new(ExecutorStoppedParams { executor_id: id, reason: String::new() })).await;
}
