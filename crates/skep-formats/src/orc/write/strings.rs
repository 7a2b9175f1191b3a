//! Strings and binary values, one after another or through a dictionary, as the first of a stripe suggest.

use arrow::array::{Array, ArrayBuilder, BinaryArray, BinaryBuilder};
use orc_rust::proto::column_encoding::Kind as Encoding;
use orc_rust::proto::stream::Kind as StreamKind;
use skep_error::Result;

use super::compress::Compressor;
use super::dictionary::Dictionary;
use super::runs;
use super::stream::{Chunks, Stored, Stream};
use super::values::Encoded;
use crate::nested::all_items;
use crate::sampling::suits_a_dictionary;

const SAMPLE_VALUES: usize = 4096;
/// In a larger dictionary, looking values up takes longer than compressing them.
const DICTIONARY_BYTES: usize = 4 << 20;

pub(super) struct Strings {
    way: Way,
    /// The bytes of the values, or their numbers in the dictionary.
    data: Stream,
    lengths: Stream,
}

enum Way {
    /// Holds the values until there are enough to judge by, or the row group ends.
    Undecided(BinaryBuilder),
    Direct,
    Numbered(Dictionary),
}

impl Strings {
    pub(super) fn text() -> Self {
        Self { way: Way::Undecided(BinaryBuilder::with_capacity(0, 0)), ..Self::binary() }
    }

    /// ORC has no dictionaries for binary values.
    pub(super) fn binary() -> Self {
        Self { way: Way::Direct, data: Stream::default(), lengths: Stream::default() }
    }

    pub(super) fn write(&mut self, values: &BinaryArray, compressor: Compressor) -> Result<()> {
        match &mut self.way {
            Way::Undecided(held) => {
                held.extend(values);
                if held.len() >= SAMPLE_VALUES { self.decide(compressor) } else { Ok(()) }
            }
            Way::Direct => {
                self.data.write(compressor, |out| out.extend_from_slice(all_bytes(values)))?;
                self.lengths.write(compressor, |out| runs::lengths(values.value_offsets(), out))
            }
            Way::Numbered(dictionary) => {
                let numbers = (0..values.len()).map(|row| dictionary.number(values.value(row)) as i64);
                self.data.write(compressor, |out| runs::unsigned(numbers, out))
            }
        }
    }

    fn decide(&mut self, compressor: Compressor) -> Result<()> {
        let Way::Undecided(held) = &mut self.way else { return Ok(()) };
        if held.is_empty() {
            return Ok(());
        }
        let held = held.finish();
        let sample: Vec<_> = held.iter().flatten().take(SAMPLE_VALUES).collect();
        let is_repetitive = suits_a_dictionary(&sample, DICTIONARY_BYTES);
        self.way = if is_repetitive { Way::Numbered(Dictionary::default()) } else { Way::Direct };
        self.write(&held, compressor)
    }

    pub(super) fn end_group(&mut self, compressor: Compressor) -> Result<()> {
        self.decide(compressor)?;
        self.data.end_group();
        self.lengths.end_group();
        Ok(())
    }

    pub(super) fn memory(&self) -> usize {
        let held = match &self.way {
            Way::Undecided(held) => held.values_capacity() + held.len() * size_of::<i32>(),
            Way::Direct => 0,
            Way::Numbered(dictionary) => dictionary.memory(),
        };
        held + self.data.memory() + self.lengths.memory()
    }

    pub(super) fn finish(self, compressor: Compressor) -> Result<Encoded> {
        let data = self.data.finish(compressor)?;
        let Way::Numbered(dictionary) = self.way else {
            let lengths = self.lengths.finish(compressor)?.in_runs();
            return Ok(Encoded::new(Encoding::DirectV2, [(StreamKind::Data, data), (StreamKind::Length, lengths)]));
        };
        let mut lengths = Vec::new();
        runs::unsigned(dictionary.lengths().map(|length| length as i64), &mut lengths);
        let whole = |bytes| Chunks::of(bytes, compressor).map(|chunks| Stored { chunks, positions: Vec::new() });
        let streams = [
            (StreamKind::Data, data.in_runs()),
            (StreamKind::Length, whole(&lengths)?),
            (StreamKind::DictionaryData, whole(dictionary.bytes())?),
        ];
        let mut encoded = Encoded::new(Encoding::DictionaryV2, streams);
        encoded.encoding.dictionary_size = Some(dictionary.lengths().len() as u32);
        Ok(encoded)
    }
}

/// The bytes of all values, which in a slice are only a part of the buffer.
pub(super) fn all_bytes(values: &BinaryArray) -> &[u8] {
    &values.value_data()[all_items(values.value_offsets())]
}
