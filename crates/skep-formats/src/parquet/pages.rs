//! Lets the library read any part of an open file.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

use crate::Content;

/// The library reads only the headers of pages through a stream.
const HEADER_BYTES: usize = 512;

#[derive(Clone)]
pub(super) struct Pages {
    content: Arc<Mutex<Box<dyn Content>>>,
    bytes: u64,
    position: u64,
}

impl Pages {
    pub(super) fn new(content: Box<dyn Content>, bytes: u64) -> Self {
        Self { content: Arc::new(Mutex::new(content)), bytes, position: 0 }
    }

    fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }
}

impl Read for Pages {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut content = self.content.lock();
        content.seek(SeekFrom::Start(self.position))?;
        let read = content.read(buffer)?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Length for Pages {
    fn len(&self) -> u64 {
        self.bytes
    }
}

impl ChunkReader for Pages {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        Ok(BufReader::with_capacity(HEADER_BYTES, self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        if start.saturating_add(length as u64) > self.bytes {
            return Err(ParquetError::EOF("a page runs past the end of the file".to_owned()));
        }
        let mut bytes = vec![0; length];
        self.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
