//! Hive's types, and the one way each value is parsed and printed.

mod batches;
pub mod calendar;
mod fit;
mod hive_type;
pub mod interval;
pub mod java;
mod padding;
pub mod parse;
pub mod print;
mod printer;

pub use batches::{batch_of, size_of_rows, size_of_values};
pub use fit::{Fitted, Misfit, fit, fit_each};
pub use hive_type::{Column, HiveType, MAX_DECIMAL_PRECISION, arrow_schema};
pub use padding::pad_chars;
pub use printer::{Printer, quote_value};
