//! Hive text and Parquet, to and from Arrow.
