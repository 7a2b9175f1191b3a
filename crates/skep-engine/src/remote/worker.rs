//! What a plan's nodes have on an executor.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use datafusion::execution::{SessionState, TaskContext};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_config::Config;
use skep_error::{Error, Result};
use skep_warehouse::Warehouse;

use crate::{Engine, Progress, Session};

/// What an executor must know of the process that made a plan.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Submitter {
    /// Its `fs/` is there.
    home: PathBuf,
}

impl Submitter {
    pub fn of(config: &Config) -> Self {
        Self { home: config.home.clone() }
    }
}

/// An extension of each task's `SessionConfig`.
pub struct Worker {
    own: Warehouse,
    engine: Arc<Engine>,
    /// Kept, so that tasks share their connections to the stores.
    views: Mutex<HashMap<Submitter, Arc<Warehouse>>>,
}

impl Worker {
    /// Its tasks spill into `folder`.
    pub fn new(config: &Config, folder: &Path) -> Result<Arc<Self>> {
        let mut in_folder = config.clone();
        in_folder.home = folder.to_owned();
        let (own, engine) = (Warehouse::open(config)?, Engine::on(&in_folder, None)?);
        Ok(Arc::new(Self { own, engine, views: Mutex::default() }))
    }

    /// All tasks share one memory limit. `progress`, an extension like the worker, is cancelled when the job ends.
    pub fn task_context(self: &Arc<Self>, job: &SessionState, progress: &Arc<Progress>) -> Arc<TaskContext> {
        let mut config = job.config().clone().with_extension(Arc::clone(self)).with_extension(Arc::clone(progress));
        let own = self.engine.state(!config.options().optimizer.prefer_hash_join);
        // Batches and reserves are sized by this process's memory, not by the submitter's.
        config.options_mut().execution = own.config_options().execution.clone();
        Arc::new(TaskContext::from(job).with_session_config(config).with_runtime(Arc::clone(own.runtime_env())))
    }

    pub fn of(context: &TaskContext) -> Result<Arc<Self>> {
        context.session_config().get_extension().ok_or_else(|| Error::internal("a task was run outside an executor"))
    }

    /// Its storage is the submitter's. Its catalog and its ledger are not, and must not be used.
    pub fn warehouse(&self, submitter: &Submitter) -> Arc<Warehouse> {
        let view = || Arc::new(self.own.with_files_of(&submitter.home));
        Arc::clone(self.views.lock().entry(submitter.clone()).or_insert_with(view))
    }

    /// For a node that does what a session does in one process. Its calls block.
    pub fn session(&self, submitter: &Submitter) -> Session {
        Session::new(self.warehouse(submitter)).with_engine(Arc::clone(&self.engine))
    }
}
