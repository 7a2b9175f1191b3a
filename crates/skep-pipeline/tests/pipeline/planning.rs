//! A folder with a pipeline in it, for the tests of files and of their plans.

use std::fs;
use std::sync::Arc;

use chrono::NaiveDate;
use skep_config::Config;
use skep_engine::{Session, statements};
use skep_error::Result;
use skep_pipeline::{Pipeline, Plan, Task, Work};
use skep_warehouse::Warehouse;
use tempfile::TempDir;

pub(crate) const DAY: NaiveDate = NaiveDate::from_ymd_opt(2024, 3, 1).unwrap();
pub(crate) const SHOP: &str = "[connections]\nshop = 'mysql://etl:hunter2@127.0.0.1:1/shop'\n";

pub(crate) struct Desk {
    pub(crate) folder: TempDir,
    pub(crate) warehouse: Arc<Warehouse>,
}

impl Desk {
    pub(crate) fn new() -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("config.toml"), "[connections]\nreport = 'sqlite:///report.db'").unwrap();
        let warehouse = Warehouse::open(&Config::load_from(folder.path()).unwrap()).unwrap();
        Self { folder, warehouse: Arc::new(warehouse) }
    }

    pub(crate) fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        fs::write(self.folder.path().join(name), text).unwrap();
    }

    pub(crate) fn run(&self, script: &str) {
        let mut session = Session::new(Arc::clone(&self.warehouse));
        statements(script, None).iter().for_each(|statement| drop(session.execute(statement).unwrap()));
    }

    pub(crate) fn load(&self, text: &str, vars: &[(&str, &str)]) -> Result<Pipeline> {
        self.write("p.toml", text);
        let vars: Vec<_> = vars.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Pipeline::load(&self.folder.path().join("p.toml"), &vars, self.warehouse.config())
    }

    pub(crate) fn plan(&self, text: &str) -> Plan {
        self.load(text, &[]).unwrap().plan(DAY, &self.warehouse).unwrap()
    }

    /// All that a person would be shown.
    pub(crate) fn fault(&self, text: &str) -> String {
        let error = self.load(text, &[]).err().unwrap_or_else(|| panic!("no fault in {text}"));
        let place = error.excerpt().map(|it| format!("{}:{} {}", it.origin.as_ref().unwrap(), it.first_line, it.text));
        format!("{error} | {} | {}", error.hints().join(" | "), place.unwrap_or_default())
    }
}

/// One `[[sql]]` step for each name and script.
pub(crate) fn scripts(steps: &[(&str, &str)]) -> String {
    steps.iter().map(|(name, script)| format!("[[sql]]\nname = '{name}'\nquery = \"\"\"{script} \"\"\"\n")).collect()
}

pub(crate) fn texts(task: &Task) -> Vec<&str> {
    let Work::Sql { statements, .. } = &task.work else { panic!("{} is not SQL", task.name) };
    statements.iter().map(|statement| statement.text.as_str()).collect()
}
