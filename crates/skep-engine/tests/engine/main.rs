//! The engine, through its public interface.

#![cfg(test)]

mod avro;
mod buckets;
mod catalog_calls;
mod collecting;
mod confinement;
mod definitions;
mod memory;
mod plans;
mod scans;
mod serdes;
mod slt;
mod sql_logic;
mod statements;
mod support;
mod tuning;
mod windows;
