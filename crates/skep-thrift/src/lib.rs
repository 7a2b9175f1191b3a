//! Thrift structs, calls and SASL, as Hive's services use them.

pub mod transport;
