//! Reading and writing files in memory.
#![cfg(test)]

mod codecs;
mod files;
mod local_files;
mod orc_writing;
mod parquet_files;
mod plain_pages;
mod round_trips;
mod serdes;
mod text_files;
mod values;
