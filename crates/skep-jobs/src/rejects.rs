//! The files of rejected rows, between a job's staging and its commit.

use std::fs;
use std::path::PathBuf;

use skep_engine::Written;
use skep_error::Result;
use skep_warehouse::{Change, Writer};

/// Removes its files when it is dropped, since the rows of a job that has failed are still to be loaded.
#[derive(Default)]
#[must_use]
pub(crate) struct PendingRejects(Vec<PathBuf>);

impl PendingRejects {
    pub(crate) fn of<'a>(written: impl IntoIterator<Item = &'a Written>) -> Self {
        Self(written.into_iter().filter_map(|written| written.rejects_file.clone()).collect())
    }

    pub(crate) fn add(&mut self, written: &Written) {
        self.0.extend(written.rejects_file.clone());
    }

    pub(crate) fn keep(mut self) {
        self.0.clear();
    }

    /// The files stay once the change is described: a publish that fails after that may have been committed.
    pub(crate) fn publish<T>(self, writer: Writer, describe: impl FnOnce(&mut Change) -> Result<T>) -> Result<T> {
        writer.publish(|change| describe(change).inspect(|_| self.keep()))
    }
}

impl Drop for PendingRejects {
    fn drop(&mut self) {
        self.0.iter().for_each(|file| drop(fs::remove_file(file)));
    }
}
