//! The bytes of one stream, unpacked a chunk at a time. Memory grows with the bytes that are really there, never with
//! a length that the file claims.

use std::ops::Range;

use skep_error::Result;

use super::chunks::Chunks;
use super::damaged;

/// Zeros kept after the last byte, so that a whole word can be loaded at any of them.
const SLACK: usize = size_of::<u64>();
const CONTINUATION_BITS: u64 = 0x8080_8080_8080_8080;

pub(super) struct Stream {
    chunks: Chunks,
    /// The part of the file that is still packed.
    packed: Range<u64>,
    buffer: Vec<u8>,
    unread: Range<usize>,
}

impl Stream {
    pub(super) fn new(chunks: &Chunks, packed: Range<u64>) -> Self {
        Self { chunks: chunks.clone(), packed, buffer: vec![0; SLACK], unread: 0..0 }
    }

    #[inline]
    pub(super) fn byte(&mut self) -> Result<u8> {
        Ok(self.take_with_slack(1)?[0])
    }

    #[inline]
    pub(super) fn take(&mut self, count: usize) -> Result<&[u8]> {
        Ok(&self.take_with_slack(count)?[..count])
    }

    /// `count` bytes, and a word's worth of others that mean nothing.
    #[inline]
    pub(super) fn take_with_slack(&mut self, count: usize) -> Result<&[u8]> {
        if self.unread.len() < count && !self.fill(count)? {
            return Err(damaged("a stream ends before its last row"));
        }
        let start = self.unread.start;
        self.unread.start += count;
        Ok(&self.buffer[start..start + count + SLACK])
    }

    /// Seven bits from each byte, the low ones first.
    #[inline]
    pub(super) fn varint(&mut self) -> Result<u128> {
        let word = word_at(&self.buffer, self.unread.start).swap_bytes();
        let last_bytes = !word & CONTINUATION_BITS;
        let length = last_bytes.trailing_zeros() as usize / 8 + 1;
        if length > self.unread.len().min(SLACK) {
            return self.long_varint();
        }
        self.unread.start += length;
        // Closes the gaps between pairs of groups, then between pairs of those.
        let bits = word & (last_bytes ^ (last_bytes - 1)) & !CONTINUATION_BITS;
        let bits = (bits & 0x007F_007F_007F_007F) | (bits & 0x7F00_7F00_7F00_7F00) >> 1;
        let bits = (bits & 0x0000_3FFF_0000_3FFF) | (bits & 0x3FFF_0000_3FFF_0000) >> 2;
        Ok(u128::from((bits & 0x0FFF_FFFF) | (bits >> 32) << 28))
    }

    #[cold]
    fn long_varint(&mut self) -> Result<u128> {
        let mut value = 0;
        for shift in (0..u128::BITS).step_by(7) {
            let byte = self.byte()?;
            let bits = u128::from(byte & 0x7F);
            if bits.leading_zeros() < shift {
                break;
            }
            value |= bits << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(damaged("a number has too many digits"))
    }

    /// All that is left, which must be less than `limit` bytes.
    pub(super) fn rest(&mut self, limit: usize) -> Result<&[u8]> {
        if self.fill(limit)? {
            return Err(damaged(format_args!("a footer is larger than {} MiB", limit >> 20)));
        }
        self.take(self.unread.len())
    }

    pub(super) fn is_spent(&mut self) -> Result<bool> {
        Ok(!self.fill(1)?)
    }

    /// Unpacks until `count` bytes are unread, and says whether there are that many.
    #[cold]
    fn fill(&mut self, count: usize) -> Result<bool> {
        self.buffer.truncate(self.unread.end);
        self.buffer.drain(..self.unread.start);
        let mut outcome = Ok(());
        while outcome.is_ok() && self.buffer.len() < count && !self.packed.is_empty() {
            outcome = self.chunks.unpack_next(&mut self.packed, &mut self.buffer);
        }
        self.unread = 0..self.buffer.len();
        self.buffer.extend_from_slice(&[0; SLACK]);
        outcome.map(|()| self.unread.len() >= count)
    }
}

/// The eight bytes from `start` on, the high one first.
#[inline]
pub(super) fn word_at(bytes: &[u8], start: usize) -> u64 {
    bytes.get(start..).and_then(<[u8]>::first_chunk).map_or(0, |word| u64::from_be_bytes(*word))
}
