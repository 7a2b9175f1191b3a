//! Streams of values that are stored in runs, whose ends need not be those of batches.

use arrow::buffer::{BooleanBuffer, Buffer};
use skep_error::Result;

use super::stream::Stream;
use crate::orc::MIN_REPEATS;

/// Decodes one run onto the end of the values.
pub(super) type ReadRun<T> = fn(&mut Stream, &mut Vec<T>) -> Result<()>;

pub(super) struct Runs<T> {
    stream: Stream,
    read_run: ReadRun<T>,
    values: Vec<T>,
    taken: usize,
}

impl<T> Runs<T> {
    pub(super) fn new(stream: Stream, read_run: ReadRun<T>) -> Self {
        Self { stream, read_run, values: Vec::new(), taken: 0 }
    }

    pub(super) fn take(&mut self, count: usize) -> Result<&[T]> {
        self.values.drain(..std::mem::take(&mut self.taken));
        while self.values.len() < count {
            (self.read_run)(&mut self.stream, &mut self.values)?;
        }
        self.taken = count;
        Ok(&self.values[..count])
    }

    pub(super) fn is_spent(&mut self) -> Result<bool> {
        Ok(self.taken == self.values.len() && self.stream.is_spent()?)
    }
}

pub(super) fn byte_run(stream: &mut Stream, out: &mut Vec<u8>) -> Result<()> {
    match stream.byte()?.cast_signed() {
        repeats @ 0.. => out.resize(out.len() + repeats as usize + MIN_REPEATS, stream.byte()?),
        literals => out.extend_from_slice(stream.take(literals.unsigned_abs().into())?),
    }
    Ok(())
}

/// Booleans, eight to a byte with the first in the high bit.
pub(super) struct Bits {
    bytes: Runs<u8>,
    /// The last byte that was taken, in Arrow's order, and how many of its bits are still to be given out.
    last: u8,
    left: usize,
}

impl Bits {
    pub(super) fn new(stream: Stream) -> Self {
        Self { bytes: Runs::new(stream, byte_run), last: 0, left: 0 }
    }

    pub(super) fn take(&mut self, count: usize) -> Result<BooleanBuffer> {
        let fresh = self.bytes.take(count.saturating_sub(self.left).div_ceil(8))?;
        let bytes: Vec<u8> = [self.last].into_iter().chain(fresh.iter().map(|byte| byte.reverse_bits())).collect();
        let start = 8 - self.left;
        (self.last, self.left) = (bytes[fresh.len()], self.left + 8 * fresh.len() - count);
        Ok(BooleanBuffer::new(Buffer::from_vec(bytes), start, count))
    }

    pub(super) fn is_spent(&mut self) -> Result<bool> {
        self.bytes.is_spent()
    }
}
