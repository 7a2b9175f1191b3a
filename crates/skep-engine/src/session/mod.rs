//! One user's statements, run in turn.

mod names;
mod reading;
mod resume;
mod running;
mod script;
mod variables;

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use skep_error::{Excerpt, Result};
use skep_functions::Dialect;
use skep_hiveql::ast;
use skep_warehouse::{DEFAULT_DATABASE, Function, TableName, Warehouse};

pub(crate) use self::reading::Resolved;
pub use self::resume::Reach;
pub use self::script::statements;
use crate::Progress;
use crate::confinement::{Confinement, Definitions};
use crate::executor::{Engine, Executor};
use crate::functions::Functions;
use crate::settings::Settings;
use crate::temporary::Temporaries;
use crate::transform::Programs;

/// Every call blocks, so none may be made from an asynchronous task.
pub struct Session {
    pub(crate) warehouse: Arc<Warehouse>,
    pub(crate) database: String,
    pub(crate) settings: Settings,
    pub(crate) dialect: Dialect,
    pub(crate) temporaries: Temporaries,
    pub(crate) functions: Functions,
    /// The catalog's, as last read. They are read again for a name that is not known, and after a change to them.
    pub(crate) permanent_functions: Mutex<Option<Vec<Function>>>,
    pub(crate) programs: Programs,
    pub(crate) confinement: Option<Confinement>,
    /// Kept only in a confined session.
    pub(crate) definitions: Definitions,
    /// The statement that is being run, without its passwords.
    pub(crate) running: Excerpt,
    progress: Arc<Progress>,
    /// Without a shared one, the first statement that reads rows starts its own.
    engine: Option<Arc<Engine>>,
    executor: OnceLock<Arc<Executor>>,
}

impl Session {
    pub fn new(warehouse: Arc<Warehouse>) -> Self {
        Self {
            warehouse,
            database: DEFAULT_DATABASE.to_owned(),
            settings: Settings::default(),
            dialect: Dialect::Hive,
            temporaries: Temporaries::default(),
            functions: Functions::default(),
            permanent_functions: Mutex::default(),
            programs: Programs::default(),
            confinement: None,
            definitions: Definitions::new(),
            running: Excerpt { origin: None, first_line: 1, text: String::new() },
            progress: Arc::default(),
            engine: None,
            executor: OnceLock::new(),
        }
    }

    pub fn with_dialect(self, dialect: Dialect) -> Self {
        Self { dialect, ..self }
    }

    pub fn with_engine(self, engine: Arc<Engine>) -> Self {
        Self { engine: Some(engine), ..self }
    }

    /// Reports later statements to `progress`. The rows of earlier ones go on, and are cancelled through their own.
    pub fn report_to(&mut self, progress: Arc<Progress>) {
        (self.progress, self.executor) = (progress, OnceLock::new());
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub fn warehouse(&self) -> &Arc<Warehouse> {
        &self.warehouse
    }

    /// The database of names that have none.
    pub fn database(&self) -> &str {
        &self.database
    }

    pub fn progress(&self) -> &Arc<Progress> {
        &self.progress
    }

    pub fn table_name(&self, name: &ast::TableName) -> TableName {
        self.scope().table_name(name)
    }

    pub(crate) fn executor(&self) -> Result<&Arc<Executor>> {
        if let Some(executor) = self.executor.get() {
            return Ok(executor);
        }
        let engine = self.engine.clone().map_or_else(|| Engine::new(self.warehouse.config()), Ok)?;
        let (warehouse, progress) = (Arc::clone(&self.warehouse), Arc::clone(&self.progress));
        Ok(self.executor.get_or_init(|| Executor::new(engine, warehouse, progress, self.confinement.is_some())))
    }
}
