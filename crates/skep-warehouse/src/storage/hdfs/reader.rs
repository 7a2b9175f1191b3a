//! Reads a file in ranges, which are short after a seek and grow while the reading runs on.
//!
//! The blocks' places are asked for once. A range that is read to its end leaves its connection for the next.

use std::io::{self, Read, Seek, SeekFrom};
use std::sync::Arc;

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use hdfs_native::HdfsError;
use hdfs_native::file::FileReader;
use skep_error::{Context, Error, Result};

use super::errors::explain_transfer;
use super::service::Service;
use crate::Location;
use crate::storage::runtime;

/// A range this short is kept whole, so that a footer costs one request.
const MIN_RANGE: usize = 128 << 10;
const MAX_RANGE: usize = 64 << 20;
/// Passing over this much is cheaper than a new connection.
const MAX_SKIP: usize = 1 << 20;

pub(super) struct Reader {
    service: Arc<Service>,
    location: Location,
    file: FileReader,
    position: usize,
    /// The bytes that came last, which end at `received`.
    held: Bytes,
    received: usize,
    /// The rest of the range, up to `range_end`.
    packets: BoxStream<'static, Result<Bytes, HdfsError>>,
    range_end: usize,
    /// How much has been asked for since the last jump.
    run: usize,
}

impl Reader {
    pub(super) fn new(service: Arc<Service>, location: Location, file: FileReader) -> Self {
        let packets = futures::stream::empty().boxed();
        Self { service, location, file, position: 0, held: Bytes::new(), received: 0, packets, range_end: 0, run: 0 }
    }

    /// Brings the byte at `position` into `held`.
    async fn fetch(&mut self, wanted: usize) -> Result<(), HdfsError> {
        let gap = self.position.checked_sub(self.received).filter(|gap| *gap <= MAX_SKIP);
        if gap.is_none() || self.position >= self.range_end {
            if self.range_end - self.received <= MAX_SKIP {
                while let Some(Ok(_)) = self.packets.next().await {}
            }
            self.run = if gap.is_some_and(|gap| gap < MIN_RANGE) { self.run } else { 0 };
            let length = wanted.max(self.run.min(MAX_RANGE)).max(MIN_RANGE);
            // The client panics at a range that passes the end.
            let end = self.position.saturating_add(length).min(self.file.file_length());
            let start = self.position.min(end.saturating_sub(MIN_RANGE));
            (self.held, self.received, self.range_end) = (Bytes::new(), start, end);
            self.run += end - start;
            self.packets = match end - start {
                length @ ..=MIN_RANGE => futures::stream::iter([self.file.read_range(start, length).await]).boxed(),
                length => self.file.read_range_stream(start, length).boxed(),
            };
        }
        while self.received <= self.position {
            let short = || HdfsError::DataTransferError("its blocks are shorter than the file".to_owned());
            self.held = self.packets.next().await.ok_or_else(short)??;
            self.received += self.held.len();
        }
        Ok(())
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() || self.position >= self.file.file_length() {
            return Ok(0);
        }
        if !(self.received - self.held.len()..self.received).contains(&self.position) {
            let fetched = runtime::wait(async {
                self.fetch(buffer.len()).await.map_err(|error| explain_transfer(error, &self.service.names))
            });
            if fetched.is_err() {
                (self.packets, self.range_end) = (futures::stream::empty().boxed(), self.received);
            }
            fetched.context(|| format!("cannot read {}", self.location)).map_err(io::Error::other)?;
        }
        let ready = &self.held[self.held.len() - (self.received - self.position)..];
        let count = ready.len().min(buffer.len());
        buffer[..count].copy_from_slice(&ready[..count]);
        self.position += count;
        Ok(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => (self.file.file_length() as u64).checked_add_signed(offset),
            SeekFrom::Current(offset) => (self.position as u64).checked_add_signed(offset),
        };
        let outside = || io::Error::other(Error::invalid(format!("cannot seek before the start of {}", self.location)));
        self.position = position.and_then(|position| usize::try_from(position).ok()).ok_or_else(outside)?;
        Ok(self.position as u64)
    }
}
