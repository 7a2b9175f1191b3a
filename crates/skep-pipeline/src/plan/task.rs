//! One day's work. Everything in it is expanded for that day.

use std::collections::BTreeSet;
use std::path::PathBuf;

use chrono::NaiveDate;
use skep_config::Connection;
use skep_error::Excerpt;
use skep_jobs::{ExportOptions, ImportOptions};
use skep_warehouse::TableName;

#[derive(Clone)]
pub struct Plan {
    pub day: NaiveDate,
    /// In an order that can be run.
    pub tasks: Vec<Task>,
}

#[derive(Clone)]
pub struct Task {
    /// The same on each day.
    pub name: String,
    pub work: Work,
    /// In the warehouse. A view comes with the tables beneath it.
    pub reads: BTreeSet<TableName>,
    /// Of a whole database's import, these are the tables that the catalog or another step knows of.
    pub writes: BTreeSet<TableName>,
    /// The tasks that must have succeeded, checks of what it reads included. Each comes earlier in the plan.
    pub after: Vec<usize>,
    /// By name, for the limits.
    pub connections: Vec<String>,
    /// Whether anything in it depends on the date.
    pub is_dated: bool,
    /// Whether it is an import whose source does not depend on the date.
    pub is_snapshot: bool,
    /// Whether what it reads is not only this day's, so that restating an earlier day affects it.
    pub reads_other_days: bool,
    pub dated: Vec<DatedPartition>,
}

/// A partition that a task writes and that no other day names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DatedPartition {
    pub table: TableName,
    /// The keys that have a fixed value. None if only the table's own name holds the date.
    pub values: Vec<(String, String)>,
    /// Whether no earlier task of the plan puts rows into it.
    pub is_first_writer: bool,
}

#[derive(Clone)]
pub enum Work {
    /// With no `tables` and no query, every table of the database.
    Import {
        source: Origin,
        tables: Vec<String>,
        options: Box<ImportOptions>,
        has_whole_partitions: bool,
    },
    /// No variable is left in them.
    Sql {
        statements: Vec<Excerpt>,
    },
    /// The command refers to `environment` for its values, so that they stay text.
    Shell {
        command: String,
        environment: Vec<(String, String)>,
        folder: PathBuf,
    },
    Check(Check),
    Export {
        connection: Connection,
        table: String,
        options: Box<ExportOptions>,
    },
}

#[derive(Debug, Clone)]
pub enum Origin {
    Database(Connection),
    File(PathBuf),
}

/// Has either a `query`, or a `table` and at least one rule.
#[derive(Debug, Clone, Default)]
pub struct Check {
    /// Gives the bad rows.
    pub query: Option<String>,
    pub table: Option<String>,
    pub condition: Option<String>,
    pub not_null: Vec<String>,
    pub unique: Vec<String>,
    pub min_rows: Option<u64>,
    pub max_rows: Option<u64>,
    pub source: Option<CheckSource>,
}

/// The rows of a database that a table must agree with.
#[derive(Debug, Clone)]
pub struct CheckSource {
    pub connection: Connection,
    pub table: String,
    pub condition: Option<String>,
}
