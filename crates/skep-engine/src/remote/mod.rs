//! Running plans on other machines. The engine plans and publishes; a [`Cluster`] only computes and stages.

#[cfg(feature = "cluster")]
pub mod codec;
mod errand;
pub(crate) mod json_rows;
mod parcels;
mod task;
mod worker;

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use datafusion::config::ConfigOptions;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::ExecutionPlan;
use skep_config::Config;
use skep_error::{Error, Result};

pub use self::errand::{Errand, Handler, handle_errands, machine_name};
pub(crate) use self::parcels::Parcels;
pub(crate) use self::task::{Task, TaskExec, Work};
pub use self::worker::{Submitter, Worker};

#[async_trait]
pub trait Cluster: Send + Sync {
    /// How many tasks can run at once. With no executor it fails, after a short wait.
    async fn slots(&self) -> Result<usize>;

    /// The rows of all the plan's partitions, in order. Dropping the future or the stream cancels the job.
    /// `options` are those that the plan was made with.
    async fn run(&self, plan: Arc<dyn ExecutionPlan>, options: &ConfigOptions) -> Result<SendableRecordBatchStream>;
}

/// Makes the client of the scheduler at an address, without contacting it yet.
pub type Connect = fn(&Config, &str) -> Result<Arc<dyn Cluster>>;

static CONNECT: OnceLock<Connect> = OnceLock::new();

/// Called once by a program that has a cluster's client, so that no crate in between needs to know of it.
pub fn connect_with(connect: Connect) {
    CONNECT.get_or_init(|| connect);
}

pub(crate) fn connect(config: &Config) -> Result<Option<Arc<dyn Cluster>>> {
    config.scheduler().map(|address| CONNECT.get().ok_or_else(not_built)?(config, address)).transpose()
}

pub fn not_built() -> Error {
    Error::unsupported("this skep was built without the feature `cluster`")
        .hint("in skep's source folder, run: cargo install --locked --path crates/skep --features cluster")
}
