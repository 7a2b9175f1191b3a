//! Avro's encoding of numbers, and of the lengths of bytes, arrays and maps.

use skep_error::Error;

use crate::varint;

/// Bytes that are no value of the schema. It has no size, so that decoding passes no error around.
#[derive(Debug)]
pub(super) struct Damaged;

impl From<Damaged> for Error {
    fn from(_: Damaged) -> Self {
        Self::invalid("the file is damaged: a block does not match the schema")
    }
}

/// A value takes a byte or more, unless it is of type null or an empty record. So many of those pass in one block.
pub(super) const WEIGHTLESS_VALUES: u64 = 1 << 16;

pub(super) struct Input<'a> {
    pub(super) rest: &'a [u8],
    /// How many more rows and items the block can hold.
    pub(super) allowance: u64,
}

impl<'a> Input<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, allowance: bytes.len() as u64 + WEIGHTLESS_VALUES }
    }

    #[inline]
    pub(super) fn long(&mut self) -> Result<i64, Damaged> {
        varint::take(&mut self.rest).map(varint::unzigzag).ok_or(Damaged)
    }

    #[inline]
    pub(super) fn int(&mut self) -> Result<i32, Damaged> {
        self.long()?.try_into().map_err(|_| Damaged)
    }

    /// One of `count` positions.
    #[inline]
    pub(super) fn index(&mut self, count: usize) -> Result<usize, Damaged> {
        usize::try_from(self.long()?).ok().filter(|index| *index < count).ok_or(Damaged)
    }

    #[inline]
    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N], Damaged> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or(Damaged)?;
        self.rest = rest;
        Ok(*bytes)
    }

    /// Bytes of a fixed size, or else of the size written before them.
    #[inline]
    pub(super) fn bytes(&mut self, size: Option<usize>) -> Result<&'a [u8], Damaged> {
        let size = match size {
            Some(size) => size,
            None => self.index(usize::MAX)?,
        };
        self.rest.split_off(..size).ok_or(Damaged)
    }

    pub(super) fn allow(&mut self, values: u64) -> Result<(), Damaged> {
        self.allowance = self.allowance.checked_sub(values).ok_or(Damaged)?;
        Ok(())
    }

    /// Has `read` take each item of an array or map, and counts them.
    #[inline]
    pub(super) fn items(&mut self, mut read: impl FnMut(&mut Self) -> Result<(), Damaged>) -> Result<usize, Damaged> {
        let mut total = 0;
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok(total);
            }
            // A negative count is followed by the size of the items.
            if count < 0 {
                self.long()?;
            }
            self.allow(count.unsigned_abs())?;
            (0..count.unsigned_abs()).try_for_each(|_| read(self))?;
            total += count.unsigned_abs() as usize;
        }
    }
}

#[inline]
pub(super) fn put_long(out: &mut Vec<u8>, value: i64) {
    varint::put(varint::zigzag(value), out);
}

#[inline]
pub(super) fn put_count(out: &mut Vec<u8>, count: usize) {
    put_long(out, count as i64);
}

#[inline]
pub(super) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_count(out, bytes.len());
    out.extend_from_slice(bytes);
}

/// Has `put` write each item of an array or map.
#[inline]
pub(super) fn put_items<T, E>(
    out: &mut Vec<u8>,
    mut items: impl ExactSizeIterator<Item = T>,
    mut put: impl FnMut(&mut Vec<u8>, T) -> Result<(), E>,
) -> Result<(), E> {
    if items.len() > 0 {
        put_count(out, items.len());
        items.try_for_each(|item| put(out, item))?;
    }
    out.push(0);
    Ok(())
}
