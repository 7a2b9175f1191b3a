//! One file for each command, with its arguments, its help and its handler.

mod catalog;
mod check;
mod cluster;
mod completions;
mod cursor;
mod demo;
mod doctor;
mod export;
mod history;
mod import;
mod init;
mod manual;
mod recover;
mod run;
mod serve;
mod shims;
mod sql;
mod verify;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use skep_config::{Config, NO_SCHEDULER, Origin};
use skep_error::Result;
use skep_terminal::open_session;

/// Copy MySQL tables into a Hive warehouse, transform them with HiveQL, and send the results back.
#[derive(Parser)]
#[command(name = "skep", version, max_term_width = 110, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the summary, or the failure, to stdout as one line of JSON
    #[arg(long, global = true, display_order = 900)]
    pub json: bool,
    /// Run on the cluster whose scheduler is at HOST:PORT, or in this process if it is `local` [env: SKEP_CLUSTER]
    #[arg(long, global = true, value_name = "ADDRESS", display_order = 900)]
    cluster: Option<String>,
}

const EXAMPLES: &str = "\
Drop-in commands, which take the originals' own arguments:
  sqoop, datax, hive, beeline, spark-sql, hdfs, hadoop

The warehouse is kept in $SKEP_HOME, or else in `skep` in your data folder.

Examples:
  skep demo
  skep import mysql://etl@localhost/shop orders --into ods.orders
  skep sql -e 'select region, sum(amount) from ods.orders group by region'
  skep export mysql://etl@localhost/reports daily --from dw.daily --replace

Exit codes: 0 done, 1 failed, 2 wrong usage, 130 interrupted.";

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Import(Box<import::Args>),
    Sql(sql::Args),
    Serve(serve::Args),
    Cluster(cluster::Args),
    Export(export::Args),
    Verify(verify::Args),
    Cursor(cursor::Args),
    Run(run::Args),
    History(history::Args),
    Init(init::Args),
    Doctor(doctor::Args),
    Catalog(catalog::Args),
    Recover(recover::Args),
    Check(check::Args),
    Shims(shims::Args),
    Completions(completions::Args),
    Manual(manual::Args),
}

impl Cli {
    /// `config` is called only by the commands that use the warehouse.
    pub fn run(self, config: &dyn Fn() -> Result<Config>) -> Result<ExitCode> {
        if cfg!(not(feature = "cluster")) && self.cluster.as_ref().is_some_and(|address| address != NO_SCHEDULER) {
            return Err(skep_engine::remote::not_built());
        }
        let config = &|| {
            let mut config = config()?;
            if self.cluster.is_some() {
                config.set_scheduler(self.cluster.clone());
                config.origins.scheduler = Origin::Job("--cluster".to_owned());
            }
            Ok(config)
        };
        let open = || open_session(&config()?);
        match self.command {
            Command::Demo(args) => args.run()?,
            Command::Import(args) => args.run(&open()?, self.json)?,
            Command::Sql(args) => args.run(&mut open()?, self.json)?,
            Command::Serve(args) => args.run(&config()?, self.json)?,
            Command::Cluster(args) => args.run(config()?, self.json)?,
            Command::Export(args) => args.run(&mut open()?, self.json)?,
            Command::Verify(args) => return args.run(&open()?, self.json),
            Command::Cursor(args) => args.run(&open()?, self.json)?,
            Command::Run(args) => args.run(config, self.json)?,
            Command::History(args) => args.run(&config()?, self.json)?,
            Command::Init(args) => args.run(config, self.json)?,
            Command::Doctor(args) => return args.run(config(), self.json),
            Command::Catalog(args) => return args.run(&config()?, self.json),
            Command::Recover(args) => args.run(&open()?, self.json)?,
            Command::Check(args) => return args.run(&config()?, self.json),
            Command::Shims(args) => args.run(self.json)?,
            Command::Completions(args) => args.run()?,
            Command::Manual(args) => args.run(self.json)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
