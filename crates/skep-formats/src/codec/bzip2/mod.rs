//! bzip2, a block at a time so that all cores can work on one file.
//!
//! A stream is a header, blocks and an end. Each block, and the end, starts with a mark and a checksum.

mod bits;
mod block;
mod huffman;
mod reader;
mod unsort;

use std::io::{self, Write};
use std::ops::Range;

use bzip2::Compression;
use bzip2::write::BzEncoder;

use self::bits::{Bits, number_at};
pub(super) use self::reader::Reader;

pub(super) const MAGIC: &[u8] = b"BZh";
/// Allows the largest blocks.
pub(super) const HEADER: &[u8] = b"BZh9";
/// Always fits one block of 900,000 bytes, though bzip2's first step can add a quarter.
pub(super) const BLOCK_BYTES: usize = 700_000;

const BLOCK_MARK: u64 = 0x3141_5926_5359;
const END_MARK: u64 = 0x1772_4538_5090;
const HEADER_BITS: usize = 32;
const MARK_BITS: usize = 48;
const CHECKSUM_BITS: usize = 32;

fn is_header(bytes: &[u8]) -> bool {
    matches!(bytes.strip_prefix(MAGIC), Some([b'1'..=b'9']))
}

pub(super) fn starts(start: &[u8]) -> bool {
    start.get(..HEADER.len()).is_some_and(is_header)
        && matches!(number_at(start, HEADER_BITS, MARK_BITS), BLOCK_MARK | END_MARK)
}

/// The checksum after the mark that `bits` start with.
fn checksum_of(bits: &Bits) -> u32 {
    number_at(bits.bytes(), MARK_BITS, CHECKSUM_BITS) as u32
}

fn combine(stream_checksum: u32, block_checksum: u32) -> u32 {
    stream_checksum.rotate_left(1) ^ block_checksum
}

/// A whole stream of one block.
pub(super) fn pack(block: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = BzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(block)?;
    encoder.finish()
}

/// Joins blocks into one stream, less its header. Hadoop before 3.1 can stop after the first of several streams.
#[derive(Default)]
pub(super) struct Stream {
    unwritten: Bits,
    checksum: u32,
}

impl Stream {
    /// Takes the block out of what [`pack`] made, and gives the bytes that are complete.
    pub(super) fn add_packed(&mut self, packed: &[u8]) -> io::Result<Vec<u8>> {
        let mut ends = (0..8).filter_map(|padding| (packed.len() * 8).checked_sub(padding + MARK_BITS + CHECKSUM_BITS));
        let end = ends.find(|&end| number_at(packed, end, MARK_BITS) == END_MARK);
        self.add(packed, HEADER_BITS..end.ok_or_else(|| io::Error::other("a bzip2 stream has no end"))?);
        Ok(self.unwritten.take_whole_bytes())
    }

    fn add(&mut self, bytes: &[u8], block: Range<usize>) {
        self.checksum = combine(self.checksum, number_at(bytes, block.start + MARK_BITS, CHECKSUM_BITS) as u32);
        self.unwritten.extend(bytes, block);
    }

    pub(super) fn end(mut self) -> Vec<u8> {
        self.unwritten.push(END_MARK, MARK_BITS);
        self.unwritten.push(self.checksum.into(), CHECKSUM_BITS);
        self.unwritten.bytes().to_vec()
    }
}
