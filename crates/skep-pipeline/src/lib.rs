//! Pipelines. A file is read once, made into a plan for each day, and each task of a plan is run and recorded.

mod file;
pub mod init;
mod plan;
mod steps;

pub use file::Pipeline;
pub use plan::{Check, CheckSource, DatedPartition, Origin, Plan, Task, Work};
pub use steps::{Assumed, Attempt, Done, execute, holds_day, is_passing};
