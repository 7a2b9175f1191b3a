//! The distinct values of a column chunk that is being written, and the keys of its current page.

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::snappy;

/// Past this a chunk goes on without its dictionary. A larger one would not stay in the processor's cache.
pub(super) const DICTIONARY_BYTES: usize = 512 << 10;

#[derive(Default)]
pub(super) struct Dictionary {
    /// As the dictionary's page holds them.
    pub(super) values: Vec<u8>,
    entries: HashTable<Entry>,
    hasher: RandomState,
    keys: Vec<u32>,
}

/// A chunk ends long before its values need more than 32 bits.
struct Entry {
    start: u32,
    length: u32,
    key: u32,
}

impl Dictionary {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn has_room(&self) -> bool {
        self.values.len() < DICTIONARY_BYTES
    }

    pub(super) fn key_bytes(&self) -> usize {
        size_of_val(&self.keys[..])
    }

    pub(super) fn memory_size(&self) -> usize {
        self.values.capacity() + self.entries.allocation_size() + self.key_bytes()
    }

    /// A string's length is stored before it.
    #[inline(always)]
    pub(super) fn push(&mut self, value: &[u8], is_string: bool) {
        let hash = hash(&self.hasher, value);
        let is_same = |entry: &Entry| {
            entry.length as usize == value.len() && self.values[entry.start as usize..][..value.len()] == *value
        };
        let key = match self.entries.find(hash, is_same) {
            Some(entry) => entry.key,
            None => self.add(hash, value, is_string),
        };
        self.keys.push(key);
    }

    #[inline(never)]
    fn add(&mut self, of_value: u64, value: &[u8], is_string: bool) -> u32 {
        let (key, length) = (self.entries.len() as u32, value.len() as u32);
        if is_string {
            self.values.extend_from_slice(&length.to_le_bytes());
        }
        let entry = Entry { start: self.values.len() as u32, length, key };
        self.values.extend_from_slice(value);
        let rehash = |it: &Entry| hash(&self.hasher, &self.values[it.start as usize..][..it.length as usize]);
        self.entries.insert_unique(of_value, entry, rehash);
        key
    }

    /// Hands over the keys so far as their width and one bit-packed run. Compression shortens any repeats.
    pub(super) fn pack_keys(&mut self, out: &mut Vec<u8>) {
        let width = (self.len().saturating_sub(1) | 1).ilog2() as usize + 1;
        out.push(width as u8);
        if self.keys.is_empty() {
            return;
        }
        self.keys.resize(self.keys.len().next_multiple_of(8), 0);
        snappy::varint((self.keys.len() / 8) << 1 | 1, out);
        let (mut bits, mut held) = (0_u64, 0);
        for key in self.keys.drain(..) {
            bits |= u64::from(key) << held;
            held += width;
            if held >= 32 {
                out.extend_from_slice(&(bits as u32).to_le_bytes());
                (bits, held) = (bits >> 32, held - 32);
            }
        }
        out.extend_from_slice(&bits.to_le_bytes()[..held / 8]);
    }
}

#[inline(always)]
fn hash(state: &RandomState, value: &[u8]) -> u64 {
    let mut hasher = state.build_hasher();
    hasher.write(value);
    hasher.finish()
}
