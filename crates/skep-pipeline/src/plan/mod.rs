//! A pipeline's steps, expanded for one day and put in order.

mod task;

pub use task::{Check, CheckSource, DatedPartition, Origin, Plan, Task, Work};
