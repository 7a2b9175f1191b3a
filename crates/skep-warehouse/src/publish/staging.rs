//! The hidden folder in which a write prepares its files.

use std::io::{self, Write};
use std::slice;
use std::sync::Arc;

use parking_lot::Mutex;
use skep_error::{Context, Error, Result};
use uuid::Uuid;

use crate::{FileSink, Location, Storage, StoreKind, side_by_side};

/// Closing a file in S3 sends it, so this many wait to be closed together.
const CLOSED_TOGETHER: usize = 32;

/// A handle for the workers of one write. Only the files that they report back are published.
#[derive(Clone)]
pub struct Staging {
    pub(super) storage: Arc<dyn Storage>,
    pub(super) folder: Location,
    closing: Arc<Mutex<Closing>>,
}

#[derive(Default)]
struct Closing {
    waiting: Vec<Mutex<Box<dyn FileSink>>>,
    /// Why a file could not be closed.
    failure: Option<Error>,
}

impl Closing {
    fn close_waiting(&mut self) {
        let closed = side_by_side(&std::mem::take(&mut self.waiting), |sink| sink.lock().close());
        self.failure = self.failure.take().or(closed.err());
    }
}

impl Staging {
    pub(super) fn new(storage: Arc<dyn Storage>, folder: Location) -> Self {
        Self { storage, folder, closing: Arc::default() }
    }

    /// Whether this is the staging folder of some write, which no other job may remove.
    pub fn is_at(location: &Location) -> bool {
        location.is_staging()
    }

    pub fn folder(&self) -> &Location {
        &self.folder
    }

    /// A new file under a random name, so that a worker that is run twice cannot damage its first attempt.
    /// Drop it when it is written. It can be read after [`seal`](Self::seal), which reports a failure to close it.
    pub fn create(&self) -> Result<(Location, Box<dyn Write + Send>)> {
        let file = self.folder.join(&Uuid::new_v4().simple().to_string());
        let sink = self.storage.create(&file)?;
        let waits = file.store() == StoreKind::S3;
        Ok((file, Box::new(StagedFile { sink: Some(sink), waits, closing: Arc::clone(&self.closing) })))
    }

    /// Stages a copy of a file.
    pub fn copy(&self, source: &Location) -> Result<Location> {
        self.put(&mut self.storage.open(source)?).context(|| format!("cannot copy {source}"))
    }

    /// Stages and seals a file with these contents.
    pub fn put(&self, contents: &mut dyn io::Read) -> Result<Location> {
        let (file, mut sink) = self.create()?;
        io::copy(contents, &mut sink)?;
        drop(sink);
        self.seal(slice::from_ref(&file))?;
        Ok(file)
    }

    /// Makes finished files durable. Every file is sealed before it is published.
    pub fn seal(&self, files: &[Location]) -> Result<()> {
        let mut closing = self.closing.lock();
        closing.close_waiting();
        let failure = closing.failure.clone();
        drop(closing);
        failure.map_or_else(|| self.storage.sync_all(files), Err)
    }
}

struct StagedFile {
    /// Until it is dropped.
    sink: Option<Box<dyn FileSink>>,
    waits: bool,
    closing: Arc<Mutex<Closing>>,
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink.as_mut().map_or(Ok(0), |sink| sink.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.as_mut().map_or(Ok(()), |sink| sink.flush())
    }
}

impl Drop for StagedFile {
    fn drop(&mut self) {
        let Some(mut sink) = self.sink.take() else { return };
        if self.waits {
            let mut closing = self.closing.lock();
            closing.waiting.push(Mutex::new(sink));
            if closing.waiting.len() >= CLOSED_TOGETHER {
                closing.close_waiting();
            }
        } else if let Err(error) = sink.close() {
            self.closing.lock().failure.get_or_insert(error);
        }
    }
}

impl std::fmt::Debug for Staging {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Staging").field(&self.folder).finish()
    }
}
