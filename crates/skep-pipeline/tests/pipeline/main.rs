//! Pipelines, from their files to their runs.

#![cfg(test)]

mod files;
mod mutations;
mod order;
mod planning;
mod steps;
mod variables;
