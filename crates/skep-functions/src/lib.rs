//! Hive's casts, operators and functions.
