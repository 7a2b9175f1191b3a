//! The hidden folder in which a write prepares its files.

use std::io::{self, Write};
use std::slice;
use std::sync::{Arc, OnceLock};

use skep_error::{Context, Error, Result};
use uuid::Uuid;

use crate::{FileSink, Location, Storage};

/// A handle for the workers of one write. Only the files that they report back are published.
#[derive(Clone)]
pub struct Staging {
    storage: Arc<dyn Storage>,
    pub(super) folder: Location,
    /// Why a file could not be closed.
    failure: Arc<OnceLock<Error>>,
}

impl Staging {
    pub(crate) const PREFIX: &str = ".staging-";

    pub(super) fn new(storage: Arc<dyn Storage>, folder: Location) -> Self {
        Self { storage, folder, failure: Arc::default() }
    }

    /// Whether this is the staging folder of some write, which no other job may remove.
    pub fn is_at(location: &Location) -> bool {
        location.name().starts_with(Self::PREFIX)
    }

    pub fn folder(&self) -> &Location {
        &self.folder
    }

    /// A new file under a random name, so that a worker that is run twice cannot damage its first attempt.
    /// Dropping it closes it, and [`seal`](Self::seal) reports a failure to do so.
    pub fn create(&self) -> Result<(Location, Box<dyn Write + Send>)> {
        let file = self.folder.join(&Uuid::new_v4().simple().to_string());
        let sink = self.storage.create(&file)?;
        Ok((file, Box::new(StagedFile { sink, failure: Arc::clone(&self.failure) })))
    }

    /// Stages a copy of a file.
    pub fn copy(&self, source: &Location) -> Result<Location> {
        let mut reader = self.storage.open(source)?;
        let (file, mut sink) = self.create()?;
        io::copy(&mut reader, &mut sink).context(|| format!("cannot copy {source}"))?;
        drop(sink);
        self.seal(slice::from_ref(&file))?;
        Ok(file)
    }

    /// Makes finished files durable. Every file is sealed before it is published.
    pub fn seal(&self, files: &[Location]) -> Result<()> {
        self.failure.get().cloned().map_or_else(|| self.storage.sync_all(files), Err)
    }
}

struct StagedFile {
    sink: Box<dyn FileSink>,
    failure: Arc<OnceLock<Error>>,
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        if let Err(error) = self.sink.close() {
            let _ = self.failure.set(error);
        }
    }
}

impl std::fmt::Debug for Staging {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Staging").field(&self.folder).finish()
    }
}
