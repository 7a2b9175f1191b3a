//! Sqoop 1.4.7's command line.
//!
//! Each tool has a `read`, which checks its flags and touches nothing, and a `run`.

pub(crate) mod check;
mod class_file;
mod codegen;
mod eval;
mod export;
mod help;
mod import;
mod job;
mod line;
mod list;
mod log;
mod login;
mod merge;

use std::sync::Arc;

use skep_config::Config;
use skep_error::{Error, Kind, Result};
use skep_jobs::transfer::Bookmark;
use skep_warehouse::Warehouse;

use self::codegen::{Class, Codegen};
pub(crate) use self::import::Reading;
use self::import::{CreateHiveTable, Import, ImportAllTables};
use self::line::{Arguments, Flag, Tool};

/// A command that has been read and checked.
enum Command {
    Eval(eval::Eval),
    Export(Box<export::Export>),
    List(list::List),
    Version,
    Help(Option<Tool>),
    Import(Box<Import>),
    ImportAllTables(ImportAllTables),
    CreateHiveTable(Box<CreateHiveTable>),
    Job(job::Job),
    Merge(merge::Merge),
    Codegen(Box<Codegen>),
}

impl Command {
    fn read(arguments: &Arguments) -> Result<Self> {
        Ok(match arguments.tool {
            Tool::Eval => Self::Eval(eval::Eval::read(arguments)?),
            Tool::Export => Self::Export(Box::new(export::Export::read(arguments)?)),
            Tool::ListDatabases | Tool::ListTables => Self::List(list::List::read(arguments)?),
            Tool::Version => Self::Version,
            Tool::Help => Self::Help(arguments.rest.first().map(|name| Tool::named(name)).transpose()?),
            Tool::Import => Self::Import(Box::new(Import::read(arguments)?)),
            Tool::ImportAllTables => Self::ImportAllTables(ImportAllTables::read(arguments)?),
            Tool::CreateHiveTable => Self::CreateHiveTable(Box::new(CreateHiveTable::read(arguments)?)),
            Tool::Job => Self::Job(job::Job::read(arguments)?),
            Tool::Merge => Self::Merge(merge::Merge::read(arguments)?),
            Tool::Codegen => Self::Codegen(Box::new(Codegen::read(arguments)?)),
        })
    }

    /// Reads a command that is about to run, with the delimiters of the class that `--jar-file` stands for.
    fn prepare(mut arguments: Arguments, config: &Config) -> Result<Self> {
        if arguments.has(Flag::JarFile) && arguments.tool != Tool::Merge {
            let class = Class::find(&Arc::new(Warehouse::open(config)?), &arguments)?;
            class.ok_or_else(|| Class::unknown(&arguments))?.impose(&mut arguments);
        }
        Self::read(&arguments)
    }

    /// Only a saved job has a bookmark.
    fn run(self, config: &Config, bookmark: Option<&Bookmark>) -> Result<()> {
        let session = || skep_terminal::open_session(config);
        match self {
            Self::Eval(eval) => eval.run(config),
            Self::Export(export) => export.run(config),
            Self::List(list) => list.run(config),
            Self::Version => help::version(),
            Self::Help(tool) => tool.map_or_else(help::tools, help::flags),
            Self::Import(import) => match bookmark {
                Some(bookmark) => import.run_saved(&session()?, bookmark),
                None => import.run(&session()?),
            },
            Self::ImportAllTables(import) => import.run(&session()?),
            Self::CreateHiveTable(create) => create.run(&session()?),
            Self::Job(job) => job.run(config),
            Self::Merge(merge) => merge.run(&session()?),
            Self::Codegen(codegen) => codegen.run(&session()?),
        }
    }
}

/// Sqoop's exit code is 0 or 1.
pub(crate) fn run(words: &[String]) -> u8 {
    let arguments = match Arguments::read(words) {
        Ok(arguments) => arguments,
        Err(error) => return fail("tool.BaseSqoopTool", "Error parsing arguments", &error),
    };
    let tool = arguments.tool;
    if arguments.has(Flag::Help) {
        let _ = help::flags(tool);
        return 1;
    }
    if tool != Tool::Help {
        log::info("sqoop.Sqoop", format_args!("Running Sqoop version: {}", help::VERSION));
    }
    for (flag, first) in arguments.shortened_delimiters() {
        log::warn("sqoop.SqoopOptions", format_args!("{flag} takes one character, so only {first:?} is used."));
    }
    // These two answer even when the configuration is broken.
    let config = if matches!(tool, Tool::Help | Tool::Version) { Ok(Config::default()) } else { Config::load() };
    let config = config.and_then(|config| arguments.configured(config));
    match config.and_then(|config| Command::prepare(arguments, &config)?.run(&config, None)) {
        Err(error) if error.kind() != Kind::ClosedPipe => fail(tool.logger(), failure(tool), &error),
        _ => 0,
    }
}

fn failure(tool: Tool) -> &'static str {
    match tool {
        Tool::Import | Tool::ImportAllTables => "Import failed",
        Tool::Export => "Error during export",
        _ => "The command failed",
    }
}

fn fail(logger: &str, headline: &str, error: &Error) -> u8 {
    log::error(logger, format_args!("{headline}:"));
    skep_terminal::show_error(error);
    1
}
