//! The engine, through its public interface.

#![cfg(test)]

mod plans;
mod scans;
mod serdes;
mod sql_logic;
mod statements;
mod support;
