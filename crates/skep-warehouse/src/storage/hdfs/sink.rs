//! Hands a file's bytes to an [`Upload`], which sends them while the caller encodes more.

use std::io::{self, Write};

use bytes::Bytes;
use skep_error::{Context, Error, Result};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::upload::Upload;
use crate::storage::runtime;
use crate::{FileSink, Location};

const CHUNK_BYTES: usize = 1 << 20;
const QUEUED_CHUNKS: usize = 4;

pub(super) struct Sink {
    location: Location,
    chunk: Vec<u8>,
    /// `None` ends the file. A sink that is only dropped leaves it unfinished.
    chunks: mpsc::Sender<Option<Bytes>>,
    task: JoinHandle<Result<()>>,
    outcome: Option<Result<()>>,
}

impl Sink {
    pub(super) fn start(location: Location, mut upload: Upload) -> Result<Self> {
        let (chunks, mut queue) = mpsc::channel(QUEUED_CHUNKS);
        let task = runtime::handle()?.spawn(async move {
            while let Some(chunk) = queue.recv().await {
                match chunk {
                    Some(chunk) => upload.write(chunk).await?,
                    None => return upload.close().await,
                }
            }
            Ok(())
        });
        Ok(Self { location, chunk: Vec::new(), chunks, task, outcome: None })
    }

    fn send(&mut self, chunk: Option<Bytes>) -> Result<()> {
        if runtime::wait(async { Ok(self.chunks.send(chunk).await.is_ok()) })? {
            return Ok(());
        }
        self.outcome().and(Err(Error::internal(format!("{} was written to after it was closed", self.location))))
    }

    fn outcome(&mut self) -> Result<()> {
        let join = async { (&mut self.task).await.unwrap_or_else(|_| Err(Error::internal("the client panicked"))) };
        let outcome = self.outcome.get_or_insert_with(|| runtime::wait(join));
        outcome.clone().context(|| format!("cannot write {}", self.location))
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.chunk.len() == CHUNK_BYTES {
            let full = std::mem::replace(&mut self.chunk, Vec::with_capacity(CHUNK_BYTES));
            self.send(Some(full.into())).map_err(io::Error::other)?;
        }
        let count = bytes.len().min(CHUNK_BYTES - self.chunk.len());
        self.chunk.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileSink for Sink {
    fn close(&mut self) -> Result<()> {
        let rest = std::mem::take(&mut self.chunk);
        self.send(Some(rest.into()))?;
        self.send(None)?;
        self.outcome()
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        self.task.abort();
    }
}
