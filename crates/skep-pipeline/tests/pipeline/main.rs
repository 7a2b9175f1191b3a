//! Pipelines, from their files to their runs.

#![cfg(test)]

mod files;
mod order;
mod planning;
mod steps;
mod variables;
