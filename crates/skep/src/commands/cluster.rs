//! `skep cluster`.

use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;

use clap::Subcommand;
use skep_config::Config;
use skep_error::Result;

/// Run a scheduler or an executor, for jobs that are too large for one machine
///
/// Any address but loopback needs `certificate`, `key` and `authority` under [cluster] in config.toml.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[command(subcommand)]
    process: Process,
}

const EXAMPLES: &str = "\
Examples:
  skep cluster scheduler --listen 127.0.0.1:50050
  skep cluster executor --scheduler 127.0.0.1:50050
  skep sql --cluster 127.0.0.1:50050 -e 'select count(*) from ods.orders'";

#[derive(Subcommand)]
enum Process {
    /// Take jobs, and hand their tasks to executors
    Scheduler {
        /// HOST or HOST:PORT. Port 0 picks a free one
        #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:50050")]
        listen: String,
    },
    /// Run a scheduler's tasks. It waits for a scheduler that is not there
    Executor {
        /// The scheduler's HOST:PORT [default: `scheduler` under [cluster] in config.toml]
        #[arg(long, value_name = "ADDRESS")]
        scheduler: Option<String>,
        /// HOST or HOST:PORT [default: a free port on 127.0.0.1]
        #[arg(long, value_name = "ADDRESS")]
        listen: Option<String>,
        /// The HOST or HOST:PORT that others reach it at [default: that of --listen, or for 0.0.0.0 the machine's name]
        #[arg(long, value_name = "ADDRESS")]
        advertise: Option<String>,
        /// How many streams it computes at once [default: one for each core]
        #[arg(long, value_name = "N")]
        slots: Option<NonZeroU16>,
        /// What its sorts, joins and aggregates may hold before they spill [default: `memory_mb` under [engine]]
        #[arg(long, value_name = "MB")]
        memory_mb: Option<NonZeroUsize>,
        /// Where it keeps shuffles and spills, best on a local disk [default: $SKEP_HOME/shuffle]
        #[arg(long, value_name = "FOLDER")]
        work_dir: Option<PathBuf>,
    },
}

#[cfg(not(feature = "cluster"))]
impl Args {
    pub(super) fn run(self, _: Config, _: bool) -> Result<()> {
        Err(skep_engine::remote::not_built())
    }
}

#[cfg(feature = "cluster")]
impl Args {
    pub(super) fn run(self, mut config: Config, json: bool) -> Result<()> {
        use skep_cluster::{Executor, ExecutorOptions, Scheduler};
        use skep_error::Error;
        use skep_terminal::{StopSignal, print, say};

        let ready = move |process: &str, address: &str| {
            say(format_args!("The {process} is ready at {address}"));
            if json {
                let _ = print(serde_json::json!({ "status": "ready", "address": address }));
            }
        };
        let stop = StopSignal::listen()?;
        match self.process {
            Process::Scheduler { listen } => {
                let scheduler = Scheduler::start(&config, &listen)?;
                ready("scheduler", scheduler.address());
                stop.wait();
            }
            Process::Executor { scheduler, listen, advertise, slots, memory_mb, work_dir } => {
                let scheduler = scheduler.or_else(|| config.scheduler().map(str::to_owned));
                let scheduler = scheduler.ok_or_else(|| Error::usage("name the scheduler: --scheduler HOST:PORT"))?;
                config.engine.memory_mb = memory_mb.map(usize::from).or(config.engine.memory_mb);
                let options = ExecutorOptions { scheduler, listen, advertise, slots, work_dir };
                let _executor = Executor::spawn(&config, &options, move |news| match news {
                    Ok(address) => ready("executor", address),
                    Err(error) => {
                        say(format_args!("Waiting to join: {error}"));
                        error.hints().iter().for_each(|hint| say(format_args!("Hint: {hint}")));
                    }
                })?;
                stop.wait();
            }
        }
        Ok(())
    }
}
