//! The command line. It turns arguments into jobs, and is the only part of skep that prints.

mod commands;
mod output;
mod repl;
mod script;
mod terminal;

use std::process::ExitCode;
use std::{env, thread};

use clap::Parser;
use mimalloc::MiMalloc;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use skep_config::Config;

use crate::commands::Cli;

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

fn main() -> ExitCode {
    let cli = match Cli::try_parse_from(env::args_os()) {
        Ok(cli) => cli,
        Err(error) => return terminal::report_usage(&error),
    };
    // Each table of a job holds lock files, and a whole database can have more tables than the usual limit of 1,024.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });

    let json = cli.json;
    let job = thread::Builder::new().stack_size(skep_engine::STACK_BYTES).spawn(move || cli.run(&Config::load));
    match job.map(thread::JoinHandle::join) {
        Ok(Ok(Ok(code))) => code,
        Ok(Ok(Err(error))) => terminal::report_failure(&error, json),
        Ok(Err(_panic)) => ExitCode::FAILURE,
        Err(error) => terminal::report_failure(&error.into(), json),
    }
}
