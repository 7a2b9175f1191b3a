//! Thrift structs, calls and SASL, as Hive's services use them.

mod call;
mod received;
pub mod transport;
mod value;
#[cfg(test)]
mod wire_tests;

pub use call::{Argument, Failure, call};
pub use received::{Received, Refusal};
pub use thrift::Result as WireResult;
pub use thrift::protocol::TType;
pub use value::{Reader, Unknown, Value, Writer, begin_field, begin_list, end_struct};
