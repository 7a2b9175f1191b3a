//! Reading and writing files in memory.
#![cfg(test)]

mod codecs;
mod files;
mod parquet_files;
mod round_trips;
mod text_files;
mod values;
