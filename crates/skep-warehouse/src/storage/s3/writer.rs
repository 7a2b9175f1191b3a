//! Writing an object: a small one in one request, a large one in parts that go up while the next is written.
//!
//! A part has at least 5 MB and hundreds of files can be open, so each part waits on disk until it is full.

use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, mem};

use bytes::Bytes;
use skep_error::{Context, Error, Result};
use tempfile::SpooledTempFile;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::task::JoinHandle;

use super::client::Client;
use super::key;
use super::uploads::{MAX_PARTS, Upload};
use crate::stamps::new_id;
use crate::storage::runtime::{handle, wait};
use crate::{FileSink, Location};

/// What an open file may hold in memory.
const UNSPOOLED_BYTES: usize = 128 << 10;
/// Parts start at this size, and grow by as much after each `PARTS_PER_SIZE`. That allows a file of 1.7 TB.
const PART_BYTES: usize = 8 << 20;
const PARTS_PER_SIZE: usize = 250;
const SENDING_MEGABYTES: usize = 64;

/// The memory of all parts that are on their way.
static SENDING: Semaphore = Semaphore::const_new(SENDING_MEGABYTES);

pub(super) struct ObjectWriter {
    client: Arc<Client>,
    location: Location,
    spool: PathBuf,
    writer: String,
    part: SpooledTempFile,
    part_bytes: usize,
    /// Until it is completed.
    upload: Option<Upload>,
    sending: Vec<JoinHandle<Result<(u64, String)>>>,
    sent: Vec<(u64, String)>,
    /// Once bytes have been lost, the object must never appear.
    failure: Option<Error>,
}

impl ObjectWriter {
    pub(super) fn new(client: Arc<Client>, location: Location, spool: PathBuf) -> Self {
        Self {
            client,
            location,
            writer: new_id(),
            part: SpooledTempFile::new_in(UNSPOOLED_BYTES, &spool),
            spool,
            part_bytes: 0,
            upload: None,
            sending: Vec::new(),
            sent: Vec::new(),
            failure: None,
        }
    }

    fn parts(&self) -> usize {
        self.sent.len() + self.sending.len()
    }

    fn append(&mut self, bytes: &[u8]) -> Result<usize> {
        let room = PART_BYTES * (1 + self.parts() / PARTS_PER_SIZE) - self.part_bytes;
        let bytes = &bytes[..bytes.len().min(room)];
        let failed = || format!("cannot keep a part in {}", self.spool.display());
        if !self.part.is_rolled() && self.part_bytes + bytes.len() > UNSPOOLED_BYTES {
            fs::create_dir_all(&self.spool).context(failed)?;
        }
        self.part.write_all(bytes).context(failed)?;
        self.part_bytes += bytes.len();
        if bytes.len() == room {
            self.send_part()?;
        }
        Ok(bytes.len())
    }

    fn take_part(&mut self) -> Result<(Bytes, SemaphorePermit<'static>)> {
        let megabytes = (self.part_bytes >> 20).min(SENDING_MEGABYTES) as u32;
        let memory = wait(async { SENDING.acquire_many(megabytes).await.map_err(Error::internal) })?;
        let mut part = mem::replace(&mut self.part, SpooledTempFile::new_in(UNSPOOLED_BYTES, &self.spool));
        let mut contents = Vec::with_capacity(mem::take(&mut self.part_bytes));
        part.rewind()?;
        part.read_to_end(&mut contents)?;
        Ok((contents.into(), memory))
    }

    fn send_part(&mut self) -> Result<()> {
        self.collect(JoinHandle::is_finished)?;
        let number = self.parts() as u64 + 1;
        if number > MAX_PARTS {
            return Err(Error::unsupported("a file in S3 can have at most 1.7 TB"));
        }
        let upload = match &self.upload {
            Some(upload) => upload.clone(),
            None => self.upload.insert(wait(self.client.start_upload(key(&self.location), &self.writer))?).clone(),
        };
        let ((contents, memory), client) = (self.take_part()?, Arc::clone(&self.client));
        self.sending.push(handle()?.spawn(async move {
            let _memory = memory;
            Ok((number, client.put_part(&upload, number, contents).await?.ok_or_else(|| upload.lost())?))
        }));
        Ok(())
    }

    fn collect(&mut self, is_due: impl Fn(&JoinHandle<Result<(u64, String)>>) -> bool) -> Result<()> {
        for task in self.sending.extract_if(.., |task| is_due(task)) {
            self.sent.push(wait(async { task.await.map_err(Error::internal)? })?);
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        let Some(upload) = self.upload.clone() else {
            let (contents, _memory) = self.take_part()?;
            return wait(self.client.put(key(&self.location), contents));
        };
        if self.part_bytes > 0 {
            self.send_part()?;
        }
        self.collect(|_| true)?;
        self.sent.sort_unstable();
        let etags: Vec<_> = self.sent.drain(..).map(|(_, etag)| etag).collect();
        if !wait(self.client.complete(&upload, &etags, &self.writer, None))? {
            return Err(upload.lost());
        }
        self.upload = None;
        Ok(())
    }

    fn unless_failed<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let outcome = step(self).context(|| format!("cannot write {}", self.location));
        outcome.inspect_err(|error| self.failure = Some(error.clone()))
    }
}

impl Write for ObjectWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unless_failed(|writer| writer.append(bytes)).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileSink for ObjectWriter {
    fn close(&mut self) -> Result<()> {
        self.unless_failed(Self::finish)
    }
}

impl Drop for ObjectWriter {
    fn drop(&mut self) {
        self.sending.iter().for_each(JoinHandle::abort);
        if let Some(upload) = &self.upload {
            let _ = wait(async {
                self.client.abort(upload).await;
                Ok(())
            });
        }
    }
}
