//! `sqoop import`, `import-all-tables` and `create-hive-table`.

mod all_tables;
mod convert;
mod create_table;
mod files;
mod hive;
mod increment;
mod reading;
mod rows;
mod types;
mod typing;

use std::time::Instant;

use skep_config::{Connection, Tolerance};
use skep_databases::Source;
use skep_engine::{Advice, Session};
use skep_error::{Context, Error, Result};
use skep_jobs::transfer::{Bookmark, Databases, Limits, Recipe, Transfer, Transferred};

pub(super) use self::all_tables::ImportAllTables;
pub(super) use self::create_table::CreateHiveTable;
use self::files::Files;
use self::hive::HiveTarget;
use self::increment::Increment;
use self::reading::Found;
pub(crate) use self::reading::Reading;
pub(super) use self::rows::Rows;
use self::types::Types;
use self::typing::Typing;
use super::class_file::ClassFile;
use super::codegen::NewClass;
use super::line::{Arguments, Flag};
use super::log;
use super::login::Login;

const TOOL: &str = "tool.ImportTool";
const JOB: &str = "mapreduce.ImportJobBase";
const NO_NEW_ROWS: &str = "No new rows detected since last import.";

pub(super) struct Import {
    login: Login,
    rows: Rows,
    increment: Option<Increment>,
    types: Types,
    files: Files,
    hive: Option<HiveTarget>,
    class: NewClass,
    class_file: ClassFile,
    validates: bool,
    /// About slips that Sqoop passes over too.
    warnings: Vec<String>,
}

impl Import {
    pub(super) fn read(arguments: &Arguments) -> Result<Self> {
        let (login, rows) = (Login::read(arguments)?, Rows::read(arguments)?);
        let (increment, hive) = (Increment::read(arguments)?, HiveTarget::read(arguments)?);
        let files = Files::read(arguments, increment.as_ref())?;
        if hive.is_none() {
            files.check_alone()?;
        } else if files.merges() {
            return Err(Error::usage(
                "--merge-key rewrites a folder, and cannot be used with a Hive or HCatalog target",
            )
            .hint("leave out the table's flags, and give the table's folder as --target-dir"));
        }
        Ok(Self {
            warnings: idle_flags(arguments, &files).into_iter().chain(unreplaced_variables(arguments)).collect(),
            types: Types::read(arguments)?,
            class: NewClass::read(arguments),
            class_file: ClassFile::read(arguments),
            validates: arguments.has(Flag::Validate),
            login,
            rows,
            increment,
            files,
            hive,
        })
    }

    /// Outside a saved job, the log ends with the flags for the next run.
    pub(super) fn run(&self, session: &Session) -> Result<()> {
        let last_value = self.load(session, &self.login.connection(session.warehouse().config())?, None)?;
        if let (Some(last_value), Some(increment)) = (last_value, &self.increment) {
            increment.log_next_flags(&last_value);
        }
        Ok(())
    }

    /// The bookmark takes the place of `--last-value`, and moves together with the rows.
    pub(super) fn run_saved(&self, session: &Session, bookmark: &Bookmark) -> Result<()> {
        self.load(session, &self.login.connection(session.warehouse().config())?, Some(bookmark)).map(drop)
    }

    /// Gives the `--last-value` for the next run, if this one was incremental and moved it.
    fn load(&self, session: &Session, connection: &Connection, bookmark: Option<&Bookmark>) -> Result<Option<String>> {
        self.warnings.iter().for_each(|warning| log::warn(TOOL, warning));
        self.copy(session, connection, bookmark).context(|| format!("cannot import {}", self.rows.name()))
    }

    fn copy(&self, session: &Session, connection: &Connection, bookmark: Option<&Bookmark>) -> Result<Option<String>> {
        let started = Instant::now();
        let source = Source::connect(connection)?;
        let whole = source.describe(&self.rows.selection.relation.clone().into())?;
        let databases = Databases::new(vec![(source, vec![self.rows.selection.clone()])])?;
        let description = databases.description().clone();
        let typing = Typing::new(&self.types, &description, connection, session)?;
        let target = match &self.hive {
            Some(hive) => hive.target(session, &typing, &self.files)?,
            None => self.files.target(session, connection)?,
        };
        let mut transfer = Transfer::begin(session, target, self.limits())?;
        let by_position = !self.hive.as_ref().is_some_and(HiveTarget::matches_by_name);
        let conversion = typing.conversion(transfer.table(), by_position)?;
        if let Some((table, layout)) = transfer.table().filter(|_| by_position)
            && let Some((source, filled)) = typing.misplaced(layout)
        {
            let name = &table.name;
            log::warn(
                TOOL,
                format_args!("Columns go by position, so {source} fills {filled} of {name}, not its {source}."),
            );
        }
        self.class_file.leave();

        let mut reading = Reading {
            rows: self.rows.clone(),
            whole,
            increment: self.increment.clone(),
            is_saved: bookmark.is_some(),
            merges: self.files.merges(),
            validates: self.validates,
            conversion,
            log: log::Relay::new(),
            found: Found::default(),
        };
        if let Some((bookmark, increment)) = bookmark.zip(reading.increment.as_mut()) {
            increment.last_value = bookmark.last_value().map(str::to_owned);
            transfer.resume(bookmark);
        }
        let schema = self.files.avro_schema(&reading.columns());
        let done = self.class.remember_during(session.warehouse(), &description.columns, || {
            skep_terminal::show_progress("Importing", session.progress(), || transfer.copy(databases, &mut reading))
        });
        reading.log.flush();
        let Found { last_value, counted } = reading.found;
        let has_moved = last_value.is_none() || last_value.as_deref() != bookmark.and_then(Bookmark::last_value);
        let Some(done) = done?.filter(|done| done.written.rows > 0 || has_moved) else {
            log::info(TOOL, NO_NEW_ROWS);
            return Ok(None);
        };
        self.report(&done, started);
        // The rows are published, so a failure now would only have them loaded again.
        if let Some(Err(error)) = schema.map(|json| self.class_file.leave_schema(&json?)) {
            log::warn(JOB, error);
        }
        counted.map(|counted| validate(&counted, done.written.rows)).transpose()?;
        Ok(last_value)
    }

    fn limits(&self) -> Limits {
        let to_replace_delimiters = Some("drop line breaks with --hive-drop-import-delims".to_owned());
        Limits {
            // A row that is set aside would fail the validation, but only after the others were published.
            tolerance: Tolerance { max_rejects: self.validates.then_some(0), ..Tolerance::default() },
            advice: Advice { to_replace_delimiters, to_reject: None },
            ..Limits::default()
        }
    }

    fn report(&self, done: &Transferred, started: Instant) {
        log::info(JOB, format_args!("Transferred the rows in {:.4} seconds", started.elapsed().as_secs_f64()));
        log::info(JOB, format_args!("Retrieved {} records.", done.written.rows));
        if done.zero_dates > 0 {
            log::warn(JOB, format_args!("{} became NULL", skep_terminal::count(done.zero_dates, "zero date")));
        }
        skep_terminal::written_remarks(&done.written).iter().for_each(|remark| log::info(JOB, remark));
        if self.hive.as_ref().is_some_and(|hive| !hive.matches_by_name()) {
            log::info("hive.HiveImport", "Hive import complete.");
        }
    }
}

fn validate(counted: &str, written: u64) -> Result<()> {
    if counted != written.to_string() {
        return Err(Error::external(format!("validation failed: the source has {counted} rows, not {written}")));
    }
    log::info("mapreduce.JobBase", "Data successfully validated");
    Ok(())
}

fn idle_flags(arguments: &Arguments, files: &Files) -> Vec<String> {
    let (is_hive, is_hcatalog) = (arguments.has(Flag::HiveImport), arguments.has(Flag::HcatalogTable));
    let of_hive = [Flag::HiveTable, Flag::HiveDatabase, Flag::HiveOverwrite, Flag::CreateHiveTable];
    let of_tables = [Flag::HivePartitionKey, Flag::HivePartitionValue, Flag::MapColumnHive];
    let enclosers = [Flag::EnclosedBy, Flag::OptionallyEnclosedBy];
    let groups = [
        (&of_hive[..], !is_hive, "without --hive-import"),
        (&of_tables, !is_hive && !is_hcatalog, "without --hive-import"),
        (&enclosers, is_hive, "on a Hive table, which would read the marks as data"),
        (&[Flag::Where], arguments.has(Flag::Query), "with --query"),
        (&[Flag::CheckColumn, Flag::LastValue], !arguments.has(Flag::Incremental), "without --incremental"),
        (&[Flag::MergeKey], !files.merges(), "with --append, or without --incremental lastmodified"),
    ];
    let idle = groups.into_iter().filter(|(_, is_idle, _)| *is_idle).flat_map(|(flags, _, when)| {
        flags.iter().filter(|flag| arguments.has(**flag)).map(move |flag| format!("{flag} has no effect {when}."))
    });
    idle.collect()
}

/// Inside SQL's quotes it may be meant as text. More often it matches no row.
fn unreplaced_variables(arguments: &Arguments) -> impl Iterator<Item = String> {
    [Flag::Where, Flag::Query].into_iter().filter_map(|flag| {
        let (name, _) = arguments.value(flag)?.split_once("${")?.1.split_once('}')?;
        Some(format!("{flag} holds ${{{name}}}, which the shell has not replaced."))
    })
}
