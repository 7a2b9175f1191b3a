//! gzip and zlib, which wrap the same deflate stream.

use std::io::{self, BufRead, Read, Write};

use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::DeflateEncoder;

use super::input::is_at_end;

pub(super) const GZIP_MAGIC: &[u8] = b"\x1F\x8B\x08";
/// No name, no time and no system, so that equal rows give equal files.
pub(super) const GZIP_HEADER: &[u8] = b"\x1F\x8B\x08\0\0\0\0\0\0\xFF";
pub(super) const ZLIB_HEADER: &[u8] = b"\x78\x9C";
/// An empty block that is marked as the last.
pub(super) const LAST_BLOCK: &[u8] = b"\x03\0";

/// Whether these bytes agree with a zlib header.
pub(super) fn may_start(start: &[u8]) -> bool {
    match *start {
        [method, flags, ..] => method & 0x8F == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31),
        [method] => method & 0x8F == 8,
        [] => true,
    }
}

/// Deflate blocks that end on a byte and leave the stream open, so that such pieces join into one stream.
pub(super) fn pack(block: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::with_capacity(block.len() / 2), Compression::default());
    encoder.write_all(block)?;
    encoder.flush()?;
    Ok(std::mem::take(encoder.get_mut()))
}

/// One zlib stream after another, as `hadoop fs -getmerge` leaves them.
pub(super) struct ZlibStreams<R>(Option<ZlibDecoder<R>>);

impl<R: BufRead> ZlibStreams<R> {
    pub(super) fn new(input: R) -> Self {
        Self(Some(ZlibDecoder::new(input)))
    }
}

impl<R: BufRead> Read for ZlibStreams<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = &mut self.0 {
            match stream.read(out)? {
                0 if is_at_end(stream.get_mut())? => self.0 = None,
                0 => self.0 = self.0.take().map(|ended| ZlibDecoder::new(ended.into_inner())),
                count => return Ok(count),
            }
        }
        Ok(0)
    }
}
