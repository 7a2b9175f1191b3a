//! Reading and writing files in memory.
#![cfg(test)]

mod avro_files;
mod codecs;
mod damage;
mod files;
mod local_files;
mod orc_reading;
mod orc_writing;
mod parquet_files;
mod parquet_layouts;
mod parquet_pages;
mod record_files;
mod round_trips;
mod serdes;
mod text_files;
mod values;
