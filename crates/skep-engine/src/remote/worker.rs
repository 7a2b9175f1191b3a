//! What a plan's nodes have on an executor.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use datafusion::execution::TaskContext;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_config::Config;
use skep_error::{Error, Result};
use skep_warehouse::Warehouse;

use crate::{Engine, Session};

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
    pub fn new(config: &Config) -> Result<Arc<Self>> {
        let (own, engine) = (Warehouse::open(config)?, Engine::on(config, None)?);
        Ok(Arc::new(Self { own, engine, views: Mutex::default() }))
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
