//! An open file, of which each column reads its own parts.

use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;

use parking_lot::Mutex;
use skep_error::{Error, Result};

use crate::Content;

#[derive(Clone)]
pub(super) struct Source(Arc<Shared>);

struct Shared {
    content: Mutex<Box<dyn Content>>,
    bytes: u64,
    /// The library turns errors into text. The first is kept here, with its kind and hints.
    failure: Mutex<Option<Error>>,
}

impl Source {
    pub(super) fn new(content: Box<dyn Content>, bytes: u64) -> Self {
        Self(Arc::new(Shared { content: Mutex::new(content), bytes, failure: Mutex::new(None) }))
    }

    pub(super) fn bytes(&self) -> u64 {
        self.0.bytes
    }

    pub(super) fn read(&self, start: u64, length: usize) -> Result<Vec<u8>> {
        if start.saturating_add(length as u64) > self.0.bytes {
            return Err(Error::invalid("the file is damaged: a page runs past its end"));
        }
        let (mut content, mut bytes) = (self.0.content.lock(), vec![0; length]);
        content.seek(SeekFrom::Start(start))?;
        content.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    pub(super) fn fail(&self, error: Error) {
        self.0.failure.lock().get_or_insert(error);
    }

    pub(super) fn failure(&self) -> Option<Error> {
        self.0.failure.lock().take()
    }
}
