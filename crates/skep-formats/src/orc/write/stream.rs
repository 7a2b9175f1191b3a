//! The streams that hold a column, and where each row group starts in them.

use std::io::{self, Write};

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;
use orc_rust::proto::CompressionKind;
use skep_error::Result;

use super::compress::{BLOCK_BYTES, Compressor};
use super::runs;

/// Blocks as they are stored.
#[derive(Default)]
pub(super) struct Chunks {
    chunks: Vec<Vec<u8>>,
    /// Where each chunk ends.
    ends: Vec<usize>,
}

impl Chunks {
    pub(super) fn of(bytes: &[u8], compressor: Compressor) -> Result<Self> {
        let mut chunks = Self::default();
        chunks.extend(bytes, compressor)?;
        Ok(chunks)
    }

    pub(super) fn bytes(&self) -> usize {
        self.start_of(self.chunks.len())
    }

    pub(super) fn write_to(&self, out: &mut impl Write) -> io::Result<()> {
        self.chunks.iter().try_for_each(|chunk| out.write_all(chunk))
    }

    fn start_of(&self, chunk: usize) -> usize {
        self.ends[..chunk].last().copied().unwrap_or(0)
    }

    fn extend(&mut self, bytes: &[u8], compressor: Compressor) -> Result<()> {
        for block in bytes.chunks(BLOCK_BYTES) {
            let chunk = compressor.chunk(block)?;
            self.ends.push(self.bytes() + chunk.len());
            self.chunks.push(chunk);
        }
        Ok(())
    }
}

/// A stream that has ended.
pub(super) struct Stored {
    pub(super) chunks: Chunks,
    /// For each row group, the numbers that lead a reader to its first value. Empty if the stream is read whole.
    pub(super) positions: Vec<Vec<u64>>,
}

impl Stored {
    /// For a run-length encoding, a position also says how many values of the run to skip. Row groups start new runs.
    pub(super) fn in_runs(mut self) -> Self {
        self.positions.iter_mut().for_each(|position| position.push(0));
        self
    }
}

#[derive(Default)]
pub(super) struct Stream {
    chunks: Chunks,
    /// What does not fill a block yet.
    pending: Vec<u8>,
    /// Where each row group ends, before compression.
    group_ends: Vec<usize>,
}

impl Stream {
    /// Adds whatever `encode` appends.
    pub(super) fn write(&mut self, compressor: Compressor, encode: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        encode(&mut self.pending);
        let whole_blocks = self.pending.len() - self.pending.len() % BLOCK_BYTES;
        self.chunks.extend(self.pending.drain(..whole_blocks).as_slice(), compressor)
    }

    pub(super) fn end_group(&mut self) {
        self.group_ends.push(self.chunks.chunks.len() * BLOCK_BYTES + self.pending.len());
    }

    pub(super) fn memory(&self) -> usize {
        self.chunks.bytes() + self.pending.capacity()
    }

    pub(super) fn finish(mut self, compressor: Compressor) -> Result<Stored> {
        self.chunks.extend(&self.pending, compressor)?;
        let position = |start: usize| match compressor.kind() {
            CompressionKind::None => vec![start as u64],
            _ => vec![self.chunks.start_of(start / BLOCK_BYTES) as u64, (start % BLOCK_BYTES) as u64],
        };
        let positions = starts(&self.group_ends).map(position).collect();
        Ok(Stored { chunks: self.chunks, positions })
    }
}

/// A stream of booleans. A row group can end inside a byte, so they are encoded when the stripe ends.
pub(super) struct Bits {
    bits: BooleanBufferBuilder,
    group_ends: Vec<usize>,
}

impl Bits {
    pub(super) fn new() -> Self {
        Self { bits: BooleanBufferBuilder::new(0), group_ends: Vec::new() }
    }

    pub(super) fn write(&mut self, bits: &BooleanBuffer) {
        self.bits.append_buffer(bits);
    }

    pub(super) fn write_ones(&mut self, count: usize) {
        self.bits.append_n(count, true);
    }

    pub(super) fn end_group(&mut self) {
        self.group_ends.push(self.bits.len());
    }

    pub(super) fn memory(&self) -> usize {
        self.bits.capacity() / 8
    }

    pub(super) fn finish(self, compressor: Compressor) -> Result<Stored> {
        // Arrow fills a byte from its lowest bit, and ORC from its highest.
        let bytes: Vec<_> = self.bits.as_slice().iter().map(|byte| byte.reverse_bits()).collect();
        let firsts: Vec<_> = starts(&self.group_ends).map(|start| start / 8).chain([bytes.len()]).collect();
        let mut stream = Stream::default();
        for group in firsts.windows(2) {
            stream.write(compressor, |out| runs::bytes(&bytes[group[0]..group[1]], out))?;
            stream.end_group();
        }
        let mut stored = stream.finish(compressor)?.in_runs();
        for (position, start) in stored.positions.iter_mut().zip(starts(&self.group_ends)) {
            position.push(start as u64 % 8);
        }
        Ok(stored)
    }
}

fn starts(ends: &[usize]) -> impl Iterator<Item = usize> {
    [0].into_iter().chain(ends.iter().copied()).take(ends.len())
}
