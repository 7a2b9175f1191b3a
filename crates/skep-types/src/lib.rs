//! Hive's types, and the one way each value is parsed and printed.
