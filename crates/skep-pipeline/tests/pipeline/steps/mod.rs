//! Single tasks, made by hand. Running one twice with one token is what follows a kill before it was recorded.

mod checks;
mod exports;
mod imports;
mod kills;
mod scripts;
mod shell;

use std::collections::BTreeSet;
use std::sync::Arc;

use chrono::NaiveDate;
use skep_config::{Config, Connection};
use skep_engine::{Outcome, Session, statements};
use skep_error::{Error, Result};
use skep_pipeline::{Attempt, DatedPartition, Done, Task, Work, execute};
use skep_types::Printer;
use skep_warehouse::{TableName, Warehouse};
use tempfile::TempDir;

struct Site {
    warehouse: Arc<Warehouse>,
    home: TempDir,
}

impl Site {
    fn new(script: &str) -> Self {
        Self::at(TempDir::new().unwrap(), script)
    }

    /// With the ledger that several machines share.
    fn shared(script: &str) -> Self {
        let home = TempDir::new().unwrap();
        let settings = format!("[storage]\nwarehouse = 'file://{}/shared'", home.path().display());
        std::fs::write(home.path().join("config.toml"), settings).unwrap();
        let site = Self::at(home, script);
        assert!(site.warehouse.shared_ledger().unwrap().is_some());
        site
    }

    fn at(home: TempDir, script: &str) -> Self {
        let warehouse = Arc::new(Warehouse::open(&Config::load_from(home.path()).unwrap()).unwrap());
        let site = Self { warehouse, home };
        site.sql(script);
        site
    }

    fn session(&self) -> Session {
        Session::new(Arc::clone(&self.warehouse))
    }

    fn connection(&self, url: &str) -> Connection {
        self.warehouse.config().connection(url).unwrap()
    }

    fn run(&self, task: &Task, attempt: Attempt) -> Result<Done> {
        execute(task, &attempt, &mut self.session())
    }

    /// All that the failure says, hints included.
    fn failure(&self, task: &Task, attempt: Attempt) -> String {
        told(&self.run(task, attempt).unwrap_err())
    }

    /// The sorted rows of the script's queries.
    fn sql(&self, script: &str) -> Vec<String> {
        let (mut session, mut lines) = (self.session(), Vec::new());
        for statement in statements(script, None) {
            let Outcome::Rows(rows) = session.execute(&statement).unwrap() else { continue };
            for batch in rows.map(Result::unwrap) {
                let columns: Vec<_> = batch.columns().iter().map(|array| Printer::new(array).unwrap()).collect();
                let line =
                    |row| columns.iter().map(|it| it.text(row).unwrap_or_default()).collect::<Vec<_>>().join(" ");
                lines.extend((0..batch.num_rows()).map(line));
            }
        }
        lines.sort();
        lines
    }
}

fn told(error: &Error) -> String {
    format!("{error}\n{}", error.hints().join("\n"))
}

fn task(name: &str, work: Work) -> Task {
    Task {
        name: name.to_owned(),
        work,
        reads: BTreeSet::new(),
        writes: BTreeSet::new(),
        after: Vec::new(),
        connections: Vec::new(),
        is_dated: true,
        is_snapshot: false,
        reads_other_days: false,
        dated: Vec::new(),
    }
}

fn script(name: &str, text: &str) -> Task {
    task(name, Work::Sql { statements: statements(text, None) })
}

/// Has the task write the partition `dt=1` of `default.t`.
fn dated(task: Task, is_first_writer: bool) -> Task {
    let (table, values) = (TableName::new("default", "t"), vec![("dt".to_owned(), "1".to_owned())]);
    Task { dated: vec![DatedPartition { table, values, is_first_writer }], ..task }
}

fn first() -> Attempt<'static> {
    Attempt { pipeline: "shop", day: NaiveDate::from_ymd_opt(2024, 3, 1).unwrap(), token: "a", ..Attempt::default() }
}

fn restated(token: &str) -> Attempt<'_> {
    Attempt { token, is_restated: true, ..first() }
}
