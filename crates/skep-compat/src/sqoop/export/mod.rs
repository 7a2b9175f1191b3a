//! `sqoop export`.

mod convert;
mod rows;

use std::sync::Arc;

use skep_config::{Config, Connection};
use skep_databases::{Matching, Mode, Reply, describe_target, execute, quote_table};
use skep_error::{Context, Error, Result};
use skep_jobs::transfer::{Limits, Target, Transfer, Transferred};
use skep_terminal::{count, open_session, show_progress, written_remarks};

use self::rows::Rows;
use super::class_file::ClassFile;
use super::line::{Arguments, Flag};
use super::log;
use super::login::Login;
use crate::databases::unquoted;

const LOGGER: &str = "mapreduce.ExportJobBase";

pub(super) struct Export {
    login: Login,
    /// All but its columns.
    target: skep_databases::Export,
    rows: Rows,
    staging: Option<Staging>,
    class_file: ClassFile,
}

/// An export is one transaction, so no row need pass through this table. It is left as Sqoop would leave it.
struct Staging {
    table: String,
    is_cleared: bool,
}

impl Export {
    pub(super) fn read(arguments: &Arguments) -> Result<Self> {
        let login = Login::read(arguments)?;
        let table = unquoted(arguments.required(Flag::Table)?);
        let matching = match names(arguments, Flag::Columns)? {
            None => Matching::ByPosition,
            Some(names) => Matching::Listed(names),
        };
        let staging = Staging::read(arguments, &table)?;
        let (mode, must_hold_only_these) = (Some(mode(arguments, &matching)?), arguments.has(Flag::Validate));
        let target = skep_databases::Export { table, matching, mode, must_hold_only_these, ..Default::default() };
        Ok(Self { login, target, rows: Rows::read(arguments)?, staging, class_file: ClassFile::read(arguments) })
    }

    pub(super) fn run(self, config: &Config) -> Result<()> {
        let Self { login, mut target, rows, staging, class_file } = self;
        let connection = login.connection(config)?;
        let (table, is_validated) = (target.table.clone(), target.must_hold_only_these);
        let description = describe_target(&connection, &table, &target.matching)?;
        class_file.leave();
        if let Some(staging) = staging {
            target.before.extend(staging.emptying(&connection).context(|| "cannot use the staging table")?);
        }
        if target.mode == Some(Mode::OnDuplicateKeyUpdate) && description.key.is_empty() {
            let risk = "Unless a unique key finds the rows that are there, each run adds them again.";
            log::warn(LOGGER, format_args!("No primary key of {table} is among the exported columns. {risk}"));
        }
        log::info(LOGGER, format_args!("Beginning export of {table}"));
        let session = open_session(config)?;
        let done = show_progress("Exporting", &Arc::clone(session.progress()), || {
            let limits = Limits::default();
            let transfer = Transfer::begin(&session, Target::Database(Box::new((connection, target))), limits)?;
            let input = rows.open(&session, &transfer, &description).context(|| format!("cannot export to {table}"))?;
            transfer.write(input)
        })?;
        report(&table, &done);
        if is_validated {
            log::info("validation.RowCountValidator", "Data successfully validated");
        }
        Ok(())
    }
}

fn report(table: &str, done: &Transferred) {
    let skipped = done.exported.as_ref().map_or(0, |exported| exported.skipped);
    if skipped > 0 {
        let way_out = "--update-mode allowinsert adds such rows.";
        log::warn(
            LOGGER,
            format_args!("{} matched no row of {table}, and updated nothing. {way_out}", count(skipped, "record")),
        );
    }
    written_remarks(&done.written).iter().for_each(|remark| log::warn(LOGGER, remark));
    log::info(LOGGER, format_args!("Exported {} records.", done.written.rows + skipped));
}

fn mode(arguments: &Arguments, matching: &Matching) -> Result<Mode> {
    let may_insert = match arguments.value(Flag::UpdateMode).map(str::trim) {
        None | Some("updateonly") => false,
        Some("allowinsert") => true,
        Some(other) => {
            return Err(Error::usage(format!("{} is updateonly or allowinsert, not `{other}`", Flag::UpdateMode)));
        }
    };
    let Some(key) = names(arguments, Flag::UpdateKey)? else { return Ok(Mode::Append) };
    if may_insert {
        return Ok(Mode::OnDuplicateKeyUpdate);
    }
    if let Matching::Listed(columns) = matching
        && let Some(stray) = key.iter().find(|part| columns.iter().all(|it| it.to_lowercase() != part.to_lowercase()))
    {
        return Err(
            Error::usage(format!("the update key {stray} is not among {}", Flag::Columns)).suggest(stray, columns)
        );
    }
    Ok(Mode::Update { key })
}

fn names(arguments: &Arguments, flag: Flag) -> Result<Option<Vec<String>>> {
    let names: Vec<_> = arguments.list(flag).iter().map(|name| unquoted(name)).collect();
    match arguments.has(flag) {
        true if names.is_empty() => Err(Error::usage(format!("{flag} names no column"))),
        is_given => Ok(is_given.then_some(names)),
    }
}

impl Staging {
    fn read(arguments: &Arguments, target: &str) -> Result<Option<Self>> {
        arguments.exclude(Flag::StagingTable, &[Flag::UpdateKey])?;
        let is_cleared = arguments.has(Flag::ClearStagingTable);
        let bare = |name: &str| name.rsplit('.').next().map(str::to_lowercase);
        match arguments.value(Flag::StagingTable).map(unquoted) {
            None if is_cleared => {
                Err(Error::usage(format!("{} needs {}", Flag::ClearStagingTable, Flag::StagingTable)))
            }
            // With a database on only one of the names, they may still be one table.
            Some(table)
                if table.eq_ignore_ascii_case(target)
                    || (table.contains('.') != target.contains('.') && bare(&table) == bare(target)) =>
            {
                Err(Error::usage("the staging table cannot be the table that is exported to"))
            }
            table => Ok(table.map(|table| Self { table, is_cleared })),
        }
    }

    /// The statement that empties the table, if it holds rows.
    fn emptying(&self, connection: &Connection) -> Result<Option<String>> {
        let (table, mut holds_rows) = (quote_table(connection, &self.table), false);
        execute(connection, &format!("SELECT 1 FROM {table} LIMIT 1"), |reply| {
            holds_rows |= matches!(reply, Reply::Row(_));
            Ok(())
        })?;
        if holds_rows && !self.is_cleared {
            return Err(Error::refused(format!("{} is not empty", self.table))
                .hint(format_args!("empty it, or add {}", Flag::ClearStagingTable)));
        }
        Ok(holds_rows.then(|| format!("DELETE FROM {table}")))
    }
}
