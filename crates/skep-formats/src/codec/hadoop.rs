//! Hadoop's framing of snappy, lz4 and LZO: a block's unpacked length, then chunks until that length is reached, each
//! after its packed length. There is no checksum and no mark at the end.

use std::io::{self, BufRead};

use super::input::{Blocks, MAX_BLOCK_BYTES, block_length, damaged, exactly, is_at_end, number};
use super::raw::Raw;

/// Hadoop takes a chunk back only if it fits a buffer of 256 KiB, packed as well as unpacked. Snappy can add a sixth.
pub(super) const BLOCK_BYTES: usize = 192 << 10;
/// What Hadoop writes for a file with no content.
pub(super) const EMPTY_BLOCK: [u8; 4] = [0; 4];
/// Joined empty files give a few. A longer run is the zeros that a crash leaves in place of data.
const MAX_EMPTY_BLOCKS: usize = 64;

/// Whether these bytes agree with two lengths. Those of text would make them far too large.
pub(super) fn may_start(start: &[u8]) -> bool {
    start.iter().step_by(4).take(2).all(|&highest| highest < b'\t')
}

/// Replaces `out` with the chunk's content, which may be `most` bytes long.
pub(super) fn unpack(codec: Raw, chunk: &[u8], most: usize, out: &mut Vec<u8>) -> io::Result<()> {
    out.resize(Raw::room(chunk, most.min(MAX_BLOCK_BYTES)), 0);
    codec.unpack(chunk, out).map(|length| out.truncate(length))
}

/// A block of one chunk.
pub(super) fn pack(codec: Raw, block: &[u8]) -> io::Result<Vec<u8>> {
    let chunk = codec.pack(block)?;
    Ok([&length_field(block)[..], &length_field(&chunk), &chunk].concat())
}

pub(super) fn length_field(bytes: &[u8]) -> [u8; 4] {
    (bytes.len() as u32).to_be_bytes()
}

pub(super) struct Reader<R> {
    codec: Raw,
    input: R,
    chunk: Vec<u8>,
    left_in_block: usize,
}

impl<R> Reader<R> {
    pub(super) fn new(codec: Raw, input: R) -> Self {
        Self { codec, input, chunk: Vec::new(), left_in_block: 0 }
    }
}

impl<R: BufRead> Blocks for Reader<R> {
    fn next_block(&mut self, out: &mut Vec<u8>) -> io::Result<bool> {
        let mut empty_blocks = 0;
        while self.left_in_block == 0 {
            if is_at_end(&mut self.input)? {
                return Ok(false);
            }
            if empty_blocks == MAX_EMPTY_BLOCKS {
                return Err(damaged("there are zeros where blocks belong"));
            }
            self.left_in_block = number(&mut self.input)? as usize;
            empty_blocks += 1;
        }
        let length = block_length(&mut self.input)?;
        exactly(&mut self.input, length, &mut self.chunk)?;
        unpack(self.codec, &self.chunk, self.left_in_block, out)?;
        self.left_in_block -= out.len();
        Ok(true)
    }
}
