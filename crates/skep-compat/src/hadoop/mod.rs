//! `hdfs` and `hadoop`: the file system shell, and the few other commands that nightly scripts call.

mod admin;
mod attributes;
mod command;
mod contents;
mod copy;
mod folders;
mod listing;
mod mode;
mod options;
mod paths;
mod request;
mod shell;
mod sizes;

use std::io::{self, Write};
use std::sync::Arc;

use skep_config::Config;
use skep_error::{Error, Kind, Result};
use skep_terminal::{open_warehouse, print, say, show_error};
use skep_warehouse::Warehouse;

use self::command::Command;
use self::request::Request;
use self::shell::Shell;
use crate::Door;

/// Hadoop's shell ends with -1 if it cannot read its arguments, and its other tools whenever they fail.
const BAD_USAGE: u8 = 255;

pub(crate) fn run_hdfs(arguments: &[String]) -> u8 {
    finish(Request::of_hdfs(arguments).and_then(|request| run(request, arguments)))
}

pub(crate) fn run_hadoop(arguments: &[String]) -> u8 {
    finish(Request::of_hadoop(arguments).and_then(|request| run(request, arguments)))
}

/// Runs the words after `dfs` in a warehouse that is open, and gives the exit code. Failures go to stderr.
pub(crate) fn run_dfs(warehouse: &Arc<Warehouse>, arguments: &[String], out: &mut dyn Write) -> u8 {
    finish(Command::read(arguments).and_then(|command| match command.options.is_empty() {
        true => Shell::run(warehouse, &command, out),
        false => Shell::run(&command.options.open_warehouse(warehouse.config().clone())?, &command, out),
    }))
}

/// The paths that a command line names in the warehouse, or why it would not run. Nothing is opened.
pub(crate) fn check(door: Door, arguments: &[String]) -> Result<Vec<String>> {
    let request = if door == Door::Hdfs { Request::of_hdfs(arguments) } else { Request::of_hadoop(arguments) }?;
    Ok(request.paths().into_iter().map(str::to_owned).collect())
}

fn run(request: Request, arguments: &[String]) -> Result<u8> {
    let load = || {
        let folder = |name: &str| request::config_folder(arguments).filter(|_| name == "HADOOP_CONF_DIR");
        let variable = |name: &str| folder(name).map(str::to_owned).or_else(|| std::env::var(name).ok());
        Config::load_with(&Config::find_home()?, |name| variable(name).filter(|value| !value.is_empty()))
    };
    match request {
        Request::Shell(command) => {
            let warehouse = command.options.open_warehouse(load()?)?;
            return Shell::run(&warehouse, &command, &mut io::stdout().lock());
        }
        Request::Answer(text) => print(text)?,
        Request::Question(options, question) => {
            let answered = question.answer(&options.apply(load()?)?);
            return Ok(if finish(answered.map(|()| 0)) == 0 { 0 } else { BAD_USAGE });
        }
        Request::LzoIndex(paths) => {
            let warehouse = open_warehouse(&load()?)?;
            paths.iter().try_for_each(|path| warehouse.locate(path).map(drop))?;
            say("No index is made: skep reads LZO files without one.");
        }
    }
    Ok(0)
}

fn finish(outcome: Result<u8>) -> u8 {
    outcome.unwrap_or_else(|error: Error| {
        if error.kind() == Kind::ClosedPipe {
            return 0;
        }
        show_error(&error);
        if error.kind() == Kind::Usage { BAD_USAGE } else { 1 }
    })
}
