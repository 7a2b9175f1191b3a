//! The drop-in commands. Each reads an original's arguments, translates them into jobs, and reports as the original
//! does. None of them copies rows itself.

pub mod check;
mod databases;
mod datax;
mod hadoop;
mod hive;
mod java;
mod kept;
#[cfg(test)]
mod mutations;
pub mod shims;
mod sqoop;

use std::ffi::OsString;
use std::process::ExitCode;

use skep_engine::remote::Handler;
use skep_error::Error;
use skep_jobs::transfer::Recipe;

/// What an executor needs in order to read the databases of Sqoop's and DataX's jobs.
pub const HANDLERS: [Handler; 2] = [sqoop::Reading::HANDLER, datax::Passage::HANDLER];

/// A program that skep stands in for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Door {
    Sqoop,
    Datax,
    Hive,
    Beeline,
    SparkSql,
    Hdfs,
    Hadoop,
}

impl Door {
    pub const ALL: [Self; 7] =
        [Self::Sqoop, Self::Datax, Self::Hive, Self::Beeline, Self::SparkSql, Self::Hdfs, Self::Hadoop];

    /// The word after `skep`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sqoop => "sqoop",
            Self::Datax => "datax",
            Self::Hive => "hive",
            Self::Beeline => "beeline",
            Self::SparkSql => "spark-sql",
            Self::Hdfs => "hdfs",
            Self::Hadoop => "hadoop",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|door| door.name() == name)
    }

    /// Gives the exit code that the original would.
    pub fn run(self, arguments: impl Iterator<Item = OsString>) -> ExitCode {
        let Ok(arguments) = arguments.map(OsString::into_string).collect::<Result<Vec<_>, _>>() else {
            return skep_terminal::report_failure(&Error::not_utf8("an argument"), false);
        };
        ExitCode::from(match self {
            Self::Sqoop => sqoop::run(&arguments),
            Self::Datax => datax::run(&arguments),
            Self::Hive => hive::Program::Hive.run(&arguments),
            Self::Beeline => hive::Program::Beeline.run(&arguments),
            Self::SparkSql => hive::Program::SparkSql.run(&arguments),
            Self::Hdfs => hadoop::run_hdfs(&arguments),
            Self::Hadoop => hadoop::run_hadoop(&arguments),
        })
    }
}
