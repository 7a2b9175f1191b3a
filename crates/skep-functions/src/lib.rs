//! Hive's casts, operators and functions.
//!
//! Everything here takes [`Typed`] expressions and gives DataFusion expressions with Hive 3.1's meaning. Every cast is
//! explicit, and the Arrow type of a result is always that of its Hive type. An expression is DataFusion's own where
//! the meaning is the same, so that pruning and hash joins work, and one of our kernels elsewhere.

mod aggregate;
mod allowance;
mod call;
mod cast;
mod coercion;
mod decimal;
mod dialect;
mod environment;
mod hashing;
mod java_random;
mod kernel;
pub mod operators;
mod portable;
mod registry;
mod scalar;
mod table;
mod typed;
mod window;

pub use aggregate::Deferred;
pub use allowance::Allowance;
pub use cast::{cast, store};
pub use coercion::{common_type, condition, union_type};
pub use dialect::{Dialect, Switches};
pub use environment::Environment;
pub use portable::Portable;
pub use registry::{Function, FunctionKind, functions, lookup};
pub use skep_types::java::zone::Zone;
pub use table::Generator;
pub use typed::Typed;
pub use window::Over;
pub use window::sweep::{over_partitions, runs};
