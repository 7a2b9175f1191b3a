//! The distinct strings of a column in one stripe, numbered as they first appear.

use std::ops::Range;

use indexmap::IndexMap;
use indexmap::map::RawEntryApiV1;
use indexmap::map::raw_entry_v1::RawEntryMut;
use twox_hash::XxHash3_128;

/// The range, its hash, and its slot in the table.
const ENTRY_BYTES: usize = 36;

/// The strings lie end to end, as they are stored, so that none needs an allocation.
#[derive(Default)]
pub(super) struct Dictionary {
    bytes: Vec<u8>,
    entries: IndexMap<Range<usize>, ()>,
}

impl Dictionary {
    #[inline]
    pub(super) fn number(&mut self, value: &[u8]) -> usize {
        let hash = XxHash3_128::oneshot(value) as u64;
        match self.entries.raw_entry_mut_v1().from_hash(hash, |range| self.bytes[range.clone()] == *value) {
            RawEntryMut::Occupied(known) => known.index(),
            RawEntryMut::Vacant(new) => {
                let (number, start) = (new.index(), self.bytes.len());
                self.bytes.extend_from_slice(value);
                new.insert_hashed_nocheck(hash, start..self.bytes.len(), ());
                number
            }
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn lengths(&self) -> impl ExactSizeIterator<Item = usize> {
        self.entries.keys().map(Range::len)
    }

    pub(super) fn memory(&self) -> usize {
        self.bytes.capacity() + self.entries.capacity() * ENTRY_BYTES
    }
}
