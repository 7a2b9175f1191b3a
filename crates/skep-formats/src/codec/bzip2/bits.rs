//! Strings of bits, the highest of each byte first. Blocks of bzip2 do not begin or end on a byte.

use std::ops::Range;

#[derive(Default)]
pub(super) struct Bits {
    /// The unused bits of the last byte are zero.
    bytes: Vec<u8>,
    len: usize,
}

/// The `count` bits from bit `start` on, at most 56. Bits past the end are zero.
#[inline]
pub(super) fn number_at(bytes: &[u8], start: usize, count: usize) -> u64 {
    let rest = bytes.get(start / 8..).unwrap_or_default();
    let word = rest.first_chunk().copied().unwrap_or_else(|| std::array::from_fn(|at| *rest.get(at).unwrap_or(&0)));
    (u64::from_be_bytes(word) << (start % 8)) >> (64 - count)
}

impl Bits {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Appends the lowest `count` bits of `number`, from 1 to 56.
    pub(super) fn push(&mut self, number: u64, count: usize) {
        let used = self.len % 8;
        let open = if used == 0 { 0 } else { self.bytes.pop().unwrap_or(0) };
        let word = u64::from(open) << 56 | (number << (64 - count)) >> used;
        self.bytes.extend_from_slice(&word.to_be_bytes());
        self.len += count;
        self.bytes.truncate(self.len.div_ceil(8));
    }

    pub(super) fn extend(&mut self, bytes: &[u8], bits: Range<usize>) {
        for start in bits.clone().step_by(56) {
            let count = (bits.end - start).min(56);
            self.push(number_at(bytes, start, count), count);
        }
    }

    /// Removes the bytes that are complete.
    pub(super) fn take_whole_bytes(&mut self) -> Vec<u8> {
        let open = self.bytes.split_off(self.len / 8);
        self.len %= 8;
        std::mem::replace(&mut self.bytes, open)
    }
}

/// Reads bits in turn, and zeros after the last.
pub(super) struct Cursor<'a> {
    bytes: &'a [u8],
    /// The bit that follows those in the window.
    loaded: usize,
    /// The next `held` bits, from its top down.
    window: u64,
    held: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(bytes: &'a [u8], position: usize) -> Self {
        Self { bytes, loaded: position, window: 0, held: 0 }
    }

    pub(super) fn position(&self) -> usize {
        self.loaded - self.held
    }

    /// From 1 to 32 bits.
    #[inline]
    pub(super) fn peek(&mut self, count: usize) -> usize {
        if self.held < count {
            self.window |= number_at(self.bytes, self.loaded, 32) << (32 - self.held);
            (self.loaded, self.held) = (self.loaded + 32, self.held + 32);
        }
        (self.window >> (64 - count)) as usize
    }

    /// No more than were peeked at.
    #[inline]
    pub(super) fn skip(&mut self, count: usize) {
        self.window <<= count;
        self.held -= count;
    }

    pub(super) fn take(&mut self, count: usize) -> usize {
        let number = self.peek(count);
        self.skip(count);
        number
    }
}
