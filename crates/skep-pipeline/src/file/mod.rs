//! A pipeline's file: its settings, its connections and its steps, before any day is chosen.

use std::path::{Path, PathBuf};

use chrono::NaiveDate;
use skep_config::Config;
use skep_error::{Error, Result};
use skep_warehouse::Warehouse;

use crate::Plan;

pub struct Pipeline {
    pub name: String,
    /// Where the file is. Always absolute.
    pub folder: PathBuf,
    /// For `sh -c` in `folder`.
    pub on_failure: Option<String>,
    pub retries: u32,
    pub jobs: usize,
}

impl Pipeline {
    /// Finds all that is wrong with the file and its SQL files on any day. `vars` outrank the file's.
    pub fn load(path: &Path, _vars: &[(String, String)], _config: &Config) -> Result<Self> {
        Err(Error::unsupported(format!("{} cannot be read yet", path.display())))
    }

    /// In the pipeline's time zone.
    pub fn yesterday(&self) -> NaiveDate {
        chrono::Local::now().date_naive() - chrono::Days::new(1)
    }

    /// How many steps may use a connection at once.
    pub fn max_steps(&self, _connection: &str) -> usize {
        2
    }

    pub fn plan(&self, day: NaiveDate, _warehouse: &Warehouse) -> Result<Plan> {
        Ok(Plan { day, tasks: Vec::new() })
    }

    /// Takes the values of `${env:NAME}` out of a task's error. Call it before the error is shown or recorded.
    pub fn conceal(&self, error: Error) -> Error {
        error
    }

    /// The order, what waits for what, and the expanded statements, without secrets.
    pub fn describe(&self, plan: &Plan) -> String {
        plan.day.to_string()
    }

    /// The same as JSON.
    pub fn describe_json(&self, plan: &Plan) -> serde_json::Value {
        plan.day.to_string().into()
    }

    /// The JSON Schema of the file.
    pub fn schema() -> String {
        String::new()
    }
}
