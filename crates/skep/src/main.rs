//! The program. It prepares the process, and hands the arguments to a drop-in command or to skep's own.

use std::process::ExitCode;
use std::{env, thread};

use clap::Parser;
use mimalloc::MiMalloc;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use skep::Cli;
use skep_compat::Door;
use skep_config::Config;
use skep_terminal as terminal;

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

fn main() -> ExitCode {
    // Each table of a job holds lock files, and a whole database can have more tables than the usual limit of 1,024.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });

    match thread::Builder::new().stack_size(skep_engine::STACK_BYTES).spawn(run).map(thread::JoinHandle::join) {
        Ok(Ok(code)) => code,
        Ok(Err(_panic)) => ExitCode::FAILURE,
        Err(error) => terminal::report_failure(&error.into(), false),
    }
}

fn run() -> ExitCode {
    #[cfg(feature = "cluster")]
    skep_engine::remote::connect_with(skep_cluster::connect);
    skep_engine::remote::handle_errands(skep_compat::HANDLERS.into_iter().chain([skep_jobs::IMPORT_HANDLER]));
    // The originals' arguments follow the originals' rules, so clap never sees them.
    if let Some(door) = env::args_os().nth(1).and_then(|name| Door::named(name.to_str()?)) {
        return door.run(env::args_os().skip(2));
    }
    match Cli::try_parse() {
        Ok(cli) => {
            let json = cli.json;
            cli.run(&Config::load).unwrap_or_else(|error| terminal::report_failure(&error, json))
        }
        Err(error) => terminal::report_usage(&error),
    }
}
