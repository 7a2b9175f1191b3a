//! A session on a warehouse of its own.

use std::sync::Arc;
use std::thread;

use skep_config::Config;
use skep_engine::{Dialect, Outcome, STACK_BYTES, Session, statements};
use skep_error::Result;
use skep_types::Printer;
use skep_warehouse::Warehouse;
use tempfile::TempDir;

pub(crate) struct Engine {
    session: Session,
    _home: Arc<TempDir>,
}

impl Engine {
    pub(crate) fn new() -> Self {
        Self::configured("")
    }

    pub(crate) fn configured(config: &str) -> Self {
        Self::wrapped(config, |warehouse| warehouse)
    }

    pub(crate) fn wrapped(config: &str, wrap: impl FnOnce(Warehouse) -> Warehouse) -> Self {
        let home = TempDir::new().unwrap();
        std::fs::write(home.path().join("config.toml"), config).unwrap();
        let warehouse = Warehouse::open(&Config::load_from(home.path()).unwrap()).unwrap();
        Self { session: Session::new(Arc::new(wrap(warehouse))), _home: Arc::new(home) }
    }

    pub(crate) fn with_dialect(self, dialect: Dialect) -> Self {
        Self { session: self.session.with_dialect(dialect), ..self }
    }

    /// A server's client, in the same warehouse.
    pub(crate) fn client(&self, allows_writes: bool) -> Self {
        let session = Session::new(Arc::clone(self.warehouse())).confined(allows_writes);
        Self { session, _home: Arc::clone(&self._home) }
    }

    pub(crate) fn session(&mut self) -> &mut Session {
        &mut self.session
    }

    pub(crate) fn warehouse(&self) -> &Arc<Warehouse> {
        self.session.warehouse()
    }

    /// Runs a script, and returns the rows of its last statement as Hive prints them, if it gives rows.
    pub(crate) fn run(&mut self, script: &str) -> Result<Option<Vec<Vec<String>>>> {
        let run_all = || statements(script, None).iter().try_fold(None, |_, next| printed(self.session.execute(next)?));
        thread::scope(|scope| {
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run_all).unwrap().join().unwrap()
        })
    }

    /// The last statement's rows, each with `|` between its values.
    pub(crate) fn lines(&mut self, script: &str) -> Vec<String> {
        self.rows(script).iter().map(|row| row.join("|")).collect()
    }

    pub(crate) fn error(&mut self, script: &str) -> skep_error::Error {
        self.run(script).unwrap_err()
    }

    pub(crate) fn rows(&mut self, script: &str) -> Vec<Vec<String>> {
        self.run(script).unwrap().unwrap()
    }
}

fn printed(outcome: Outcome) -> Result<Option<Vec<Vec<String>>>> {
    let Outcome::Rows(batches) = outcome else { return Ok(None) };
    let types: Vec<_> = batches.columns().iter().map(|column| column.hive_type.to_arrow()).collect();
    let mut rows = Vec::new();
    for batch in batches {
        let batch = batch?;
        assert!(batch.columns().iter().map(|column| column.data_type()).eq(&types), "{:?}", batch.schema());
        let printers = batch.columns().iter().map(|column| Printer::new(column)).collect::<Result<Vec<_>>>()?;
        let text = |printer: &Printer, row| printer.text(row).unwrap_or_else(|| "NULL".to_owned());
        rows.extend((0..batch.num_rows()).map(|row| printers.iter().map(|printer| text(printer, row)).collect()));
    }
    Ok(Some(rows))
}
