//! Tells Ballista's round robin which slots are free, and which jobs may go on.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use ballista_core::JobId;
use ballista_core::error::BallistaError;
use ballista_core::serde::protobuf::AvailableVcores;
use ballista_core::serde::scheduler::ExecutorData;
use ballista_scheduler::cluster::memory::InMemoryClusterState;
use ballista_scheduler::cluster::{BoundTask, ClusterState, DistributionPolicy};
use ballista_scheduler::config::TaskDistributionPolicy;
use ballista_scheduler::state::task_manager::JobInfoCache;
use datafusion::error::Result;

use super::job::has_lost_work;

pub(super) struct Placement(pub(super) Arc<dyn ClusterState>);

#[async_trait]
impl DistributionPolicy for Placement {
    /// Slots are counted afresh, since Ballista's running count never gets back those of a stage that it rolls back.
    async fn bind_tasks(
        &self,
        executors: Vec<&mut AvailableVcores>,
        jobs: Arc<HashMap<JobId, JobInfoCache>>,
    ) -> Result<Vec<BoundTask>> {
        let (mut busy, mut whole_jobs) = (HashMap::<String, u32>::new(), HashMap::new());
        for (id, job) in jobs.iter() {
            let graph = job.execution_graph.read().await;
            for task in graph.running_tasks() {
                *busy.entry(task.executor_id).or_default() +=
                    graph.task_vcores(task.stage_id, task.task_id).unwrap_or(1);
            }
            if !has_lost_work(&**graph) {
                whole_jobs.insert(id.clone(), job.clone());
            }
        }
        let free = InMemoryClusterState::default();
        for executor in executors {
            let Ok(metadata) = self.0.get_executor_metadata(&executor.executor_id).await else { continue };
            let (executor_id, total_vcores) = (metadata.id.clone(), metadata.specification.vcores);
            executor.vcores = total_vcores;
            let available_vcores = total_vcores.saturating_sub(busy.get(&executor_id).copied().unwrap_or(0));
            let slots = ExecutorData { executor_id, total_vcores, available_vcores };
            free.register_executor(metadata, slots).await.map_err(BallistaError::into_datafusion)?;
        }
        let tasks = free.bind_schedulable_tasks(TaskDistributionPolicy::RoundRobin, Arc::new(whole_jobs), None);
        tasks.await.map_err(BallistaError::into_datafusion)
    }

    fn name(&self) -> &str {
        "skep"
    }
}

impl fmt::Debug for Placement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}
