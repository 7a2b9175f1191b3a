//! Pipelines, from their files to their runs.

#![cfg(test)]

mod steps;
