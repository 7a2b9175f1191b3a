//! Pipelines. A file is read once, made into a plan for each day, and each task of a plan is run and recorded.

mod file;
mod history;
pub mod init;
mod passwords;
mod plan;
mod run;
mod steps;

pub use file::Pipeline;
pub use history::{Day, Flow, History, Node, NodeKind, StepRecord, StepState};
pub use plan::{Check, CheckSource, DatedPartition, Origin, Plan, Task, Work};
pub use run::{Alarm, Forecast, Report, Request, Runner, parse_day};
pub use steps::{Assumed, Attempt, Done, execute, is_passing};
