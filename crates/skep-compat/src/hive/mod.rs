//! `hive`, `beeline` and `spark-sql`: three command lines on one script runner.
//!
//! [`Invocation::read`] and [`Command::read`] only read text, so they also serve to look at a script without running it.

mod arguments;
mod beeline;
mod cluster;
mod command;
mod report;
mod rows;
mod runner;
mod spark_submit;
mod start;

use skep_engine::Dialect;
use skep_hiveql::Splitter;
use skep_terminal::{print, show_error};

pub(crate) use self::arguments::{Invocation, Request, Script};
pub(crate) use self::beeline::ServerUrl;
pub(crate) use self::cluster::is_cluster_server;
pub(crate) use self::command::Command;
pub(crate) use self::runner::hide_login;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Program {
    Hive,
    Beeline,
    SparkSql,
}

impl Program {
    pub(crate) fn splitter(self) -> Splitter {
        if self == Self::Beeline { Splitter::Beeline } else { Splitter::Hive }
    }

    pub(crate) fn dialect(self) -> Dialect {
        if self == Self::SparkSql { Dialect::Spark } else { Dialect::Hive }
    }

    /// Gives the exit code that the original would.
    pub(crate) fn run(self, arguments: &[String]) -> u8 {
        let invocation = match Invocation::read(self, arguments) {
            Ok(invocation) => invocation,
            Err(error) => {
                show_error(&error);
                return 1;
            }
        };
        let text = match invocation.request {
            Request::Run => return start::run(&invocation),
            Request::Help => invocation.program.help().to_owned(),
            Request::Version => format!("{}\nskep {}", self.version(), env!("CARGO_PKG_VERSION")),
        };
        print(text).map_or(1, |()| 0)
    }

    /// The version whose answers skep gives, as scripts expect to find it.
    fn version(self) -> &'static str {
        match self {
            Self::Hive => "Hive 3.1.3",
            Self::Beeline => "Beeline version 3.1.3 by Apache Hive",
            Self::SparkSql => "Spark version 3.5.5",
        }
    }

    fn help(self) -> &'static str {
        if self == Self::Beeline { beeline::HELP } else { arguments::HELP }
    }
}
