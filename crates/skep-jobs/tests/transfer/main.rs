//! Transfers, through their public interface.

#![cfg(test)]

mod databases;
mod files;
mod folders;
mod rejects;
mod support;
mod tables;
