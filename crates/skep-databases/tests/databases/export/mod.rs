//! Exports. Each MySQL test runs with `LOAD DATA LOCAL` and again with batched inserts.

mod failures;
mod modes;
mod sqlite;
mod values;

use std::sync::{Arc, OnceLock};

use arrow::array::{ArrayRef, BinaryArray, RecordBatch};
use skep_config::Connection;
use skep_databases::{Export, Exported, Method, Mode, Rejected, Rejects, export, export_leniently};
use skep_error::{Error, Result};
use skep_testkit::{Database, Flavor, MariaDb};
use skep_types::{Column, HiveType, arrow_schema, fit};

/// The `max_allowed_packet` of the server that has `local_infile` off.
const SMALL_PACKET: usize = 4 << 20;

/// Its lax mode must make no difference.
fn server_without_load_data() -> &'static MariaDb {
    static SERVER: OnceLock<MariaDb> = OnceLock::new();
    let packet = format!("--max-allowed-packet={SMALL_PACKET}");
    SERVER
        .get_or_init(|| MariaDb::start(&["--local-infile=0", "--sql-mode=", "--character-set-server=latin1", &packet]))
}

/// MySQL ships with `local_infile` off.
fn server_with_load_data() -> &'static MariaDb {
    static SERVER: OnceLock<MariaDb> = OnceLock::new();
    match Flavor::current() {
        Flavor::MariaDb => MariaDb::shared(),
        Flavor::MySql => SERVER.get_or_init(|| MariaDb::start(&["--local-infile=1"])),
    }
}

pub(crate) fn on_each_path(test: impl Fn(&Database<'_>, Method)) {
    for (server, parameters, method) in [
        (server_with_load_data(), "", Method::LoadData),
        (server_without_load_data(), "", Method::Inserts),
        (server_without_load_data(), "?useServerPrepStmts=false", Method::Inserts),
    ] {
        let mut database = server.database();
        database.set_parameters(parameters);
        database.run("ALTER DATABASE CHARACTER SET utf8mb4");
        test(&database, method);
    }
}

/// An export to the table `t`, with its rows.
#[derive(Clone)]
pub(crate) struct Job {
    export: Export,
    batches: Vec<Result<RecordBatch>>,
}

impl Job {
    pub(crate) fn new(columns: &[(&str, HiveType)]) -> Self {
        let columns = columns.iter().map(|(name, hive_type)| Column::new(*name, hive_type.clone())).collect();
        Self { export: Export { table: "t".into(), columns, ..Export::default() }, batches: Vec::new() }
    }

    /// The columns `id` and `name`.
    pub(crate) fn names() -> Self {
        Self::new(&[("id", HiveType::Int), ("name", HiveType::String)])
    }

    /// Adds a batch. Each row is a line with `|` between its values.
    pub(crate) fn rows(self, rows: &[impl AsRef<str>]) -> Self {
        let values = |column| rows.iter().map(|row| row.as_ref().split('|').nth(column).unwrap().as_bytes()).collect();
        let columns: Vec<Vec<_>> = (0..self.export.columns.len()).map(values).collect();
        self.columns(&columns)
    }

    /// Adds a batch, in which `NULL` is NULL.
    pub(crate) fn columns(self, columns: &[Vec<&[u8]>]) -> Self {
        let arrays = columns.iter().zip(&self.export.columns).map(|(values, column)| {
            let bytes: BinaryArray =
                values.iter().map(|value| Some(value).filter(|value| **value != b"NULL")).collect();
            fit(&(Arc::new(bytes) as ArrayRef), &column.hive_type).unwrap().unwrap()
        });
        let arrays = arrays.collect();
        self.arrays(arrays)
    }

    pub(crate) fn arrays(mut self, arrays: Vec<ArrayRef>) -> Self {
        self.batches.push(Ok(RecordBatch::try_new(arrow_schema(&self.export.columns), arrays).unwrap()));
        self
    }

    /// Adds enough rows of [`Self::names`] for several chunks, with the ids 1,000 to 30,999.
    pub(crate) fn many_names(self) -> Self {
        self.rows(&(1000..31_000).map(|id| format!("{id}|the name of number {id}")).collect::<Vec<_>>())
    }

    pub(crate) fn then_fail(mut self) -> Self {
        self.batches.push(Err(Error::invalid("the query failed")));
        self
    }

    pub(crate) fn with(mut self, change: impl FnOnce(&mut Export)) -> Self {
        change(&mut self.export);
        self
    }

    pub(crate) fn mode(self, mode: Mode) -> Self {
        self.with(|export| export.mode = Some(mode))
    }

    pub(crate) fn replace(self, condition: Option<&str>) -> Self {
        self.mode(Mode::Replace { condition: condition.map(Into::into) })
    }

    pub(crate) fn run(&self, url: &str) -> Result<Exported> {
        export(&Connection::parse(url).unwrap(), &self.export, self.batches.iter().cloned())
    }

    /// Also gives the reason for each row set aside.
    pub(crate) fn run_leniently(&self, url: &str, limit: usize) -> Result<(Exported, Vec<String>)> {
        let (connection, mut kept) = (Connection::parse(url).unwrap(), Kept { limit, reasons: Vec::new() });
        Ok((export_leniently(&connection, &self.export, self.batches.iter().cloned(), &mut kept)?, kept.reasons))
    }

    /// Expects an error whose message and hints hold all of `parts`.
    #[track_caller]
    pub(crate) fn fails(&self, url: &str, parts: &[&str]) -> Error {
        let Err(error) = self.run(url) else { panic!("expected a failure with {parts:?}") };
        let text = format!("{error}\n{}", error.hints().join("\n"));
        assert!(parts.iter().all(|part| text.contains(part)), "expected {parts:?} in: {text}");
        error
    }
}

struct Kept {
    limit: usize,
    reasons: Vec<String>,
}

impl Rejects for Kept {
    fn set_aside(&mut self, rejected: Rejected) -> Result<()> {
        assert_eq!(rejected.row.num_rows(), 1);
        self.reasons.push(rejected.reason.to_string());
        Ok(())
    }

    fn settle(&mut self, _: u64) -> Result<()> {
        if self.reasons.len() > self.limit { Err(Error::refused("too many")) } else { Ok(()) }
    }
}
