//! Writing a file on the machine's own disks, at the least cost to the kernel.

use std::fs::File;
use std::io::{self, Write};

use skep_error::Result;

use super::FileSink;

/// The kernel caches a whole, aligned block in one piece, which is several times cheaper than page by page.
const BLOCK_BYTES: usize = 256 << 10;
const WRITE_BEHIND_BYTES: u64 = 8 << 20;

pub(super) struct LocalFile {
    file: File,
    /// What follows the bytes that are written, up to the end of their block.
    waiting: Vec<u8>,
    written: u64,
    handed_over: u64,
}

impl LocalFile {
    pub(super) fn new(file: File) -> Self {
        Self { file, waiting: Vec::new(), written: 0, handed_over: 0 }
    }

    /// Has the disk start on what is written, so that the sync at the end has little to wait for.
    fn write_behind(&mut self) {
        if self.written - self.handed_over >= WRITE_BEHIND_BYTES {
            // This advice starts the writing of dirty pages, and drops only those that are already clean.
            #[cfg(target_os = "linux")]
            let _ = rustix::fs::fadvise(&self.file, self.handed_over, None, rustix::fs::Advice::DontNeed);
            self.handed_over = self.written;
        }
    }
}

impl Write for LocalFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = BLOCK_BYTES - (self.written % BLOCK_BYTES as u64) as usize - self.waiting.len();
        let taken = &bytes[..room.min(bytes.len())];
        self.waiting.extend_from_slice(taken);
        if taken.len() == room {
            self.flush()?;
            self.write_behind();
        }
        Ok(taken.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.write_all(&self.waiting)?;
        self.written += self.waiting.len() as u64;
        self.waiting.clear();
        Ok(())
    }
}

impl FileSink for LocalFile {
    fn close(&mut self) -> Result<()> {
        Ok(self.flush()?)
    }
}
