//! A Snappy column chunk, for a column that is not nested. Its pages are little more than Arrow's own buffers, or keys
//! to a dictionary, so they are made here, where the library would handle one value at a time.

use arrow::array::{Array, ArrayRef, BooleanBufferBuilder};
use arrow::datatypes::DataType;
use bytes::Bytes;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::dictionary::Dictionary;
use super::snappy;
use crate::nested::items_of;

/// Small enough to be compressed while still in the processor's cache.
const PAGE_BYTES: usize = 48 << 10;
const ROWS_AT_A_TIME: usize = 2048;

pub(super) struct FlatChunk {
    /// `None` for strings, each of which follows its length.
    width: Option<usize>,
    /// Once it is full, later pages hold the values themselves.
    dictionary: Option<Dictionary>,
    /// The page being filled: which rows have a value, and those values, unless the dictionary has their keys.
    present: BooleanBufferBuilder,
    values: Vec<u8>,
    pages: TrackedWrite<Vec<u8>>,
    rows: usize,
    uncompressed_bytes: usize,
}

impl FlatChunk {
    /// `None` if columns of this type, as they are written, need the library.
    pub(super) fn new(written_as: &DataType, has_dictionary: bool) -> Option<Self> {
        let width = match written_as {
            DataType::Int32 | DataType::Date32 => Some(4),
            DataType::Int64 => Some(8),
            DataType::FixedSizeBinary(12) => Some(12),
            DataType::Utf8 | DataType::Binary => None,
            _ => return None,
        };
        let (present, pages) = (BooleanBufferBuilder::new(0), TrackedWrite::new(Vec::new()));
        let dictionary = has_dictionary.then(Dictionary::default);
        Some(Self { width, dictionary, present, values: Vec::new(), pages, rows: 0, uncompressed_bytes: 0 })
    }

    pub(super) fn write(&mut self, array: &ArrayRef) -> Result<()> {
        for start in (0..array.len()).step_by(ROWS_AT_A_TIME) {
            let had_keys = self.keys().is_some();
            self.append(&array.slice(start, ROWS_AT_A_TIME.min(array.len() - start)));
            let bytes = self.keys().map_or(0, Dictionary::key_bytes) + self.values.len() + self.present.len() / 8;
            if bytes >= PAGE_BYTES || had_keys != self.keys().is_some() {
                self.end_page(had_keys)?;
            }
        }
        Ok(())
    }

    pub(super) fn memory_size(&self) -> usize {
        self.values.capacity()
            + self.pages.bytes_written()
            + self.dictionary.as_ref().map_or(0, Dictionary::memory_size)
    }

    /// The chunk's bytes, and its description without statistics.
    pub(super) fn close(mut self, column: &ColumnDescPtr) -> Result<(Bytes, ColumnCloseResult)> {
        self.end_page(self.keys().is_some())?;
        let (mut bytes, mut encodings) = (self.pages.into_inner()?, vec![Encoding::PLAIN, Encoding::RLE]);
        let mut data_starts = 0;
        if let Some(dictionary) = &self.dictionary {
            let (buf, size) = compress(&[], &dictionary.values, self.width)?;
            let num_values = dictionary.len().try_into()?;
            let page = Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false };
            let mut first = TrackedWrite::new(Vec::new());
            self.uncompressed_bytes += write_page(page, size, &mut first)?;
            data_starts = first.bytes_written();
            bytes = [first.into_inner()?, bytes].concat();
            encodings.push(Encoding::RLE_DICTIONARY);
        }
        let metadata = ColumnChunkMetaData::builder(column.clone())
            .set_compression(Compression::SNAPPY)
            .set_encodings(encodings)
            .set_total_compressed_size(bytes.len().try_into()?)
            .set_total_uncompressed_size(self.uncompressed_bytes.try_into()?)
            .set_num_values(self.rows.try_into()?)
            .set_dictionary_page_offset(self.dictionary.map(|_| 0))
            .set_data_page_offset(data_starts.try_into()?)
            .build()?;
        let (bytes_written, rows_written) = (bytes.len() as u64, self.rows as u64);
        let (bloom_filter, column_index, offset_index) = (None, None, None);
        Ok((
            bytes.into(),
            ColumnCloseResult { bytes_written, rows_written, metadata, bloom_filter, column_index, offset_index },
        ))
    }

    /// The dictionary, while it takes values.
    fn keys(&self) -> Option<&Dictionary> {
        self.dictionary.as_ref().filter(|dictionary| dictionary.has_room())
    }

    fn append(&mut self, array: &dyn Array) {
        let (data, width, values) = (array.to_data(), self.width, &mut self.values);
        let mut dictionary = self.dictionary.as_mut().filter(|dictionary| dictionary.has_room());
        let mut take = |start: usize, end: usize| match width {
            Some(width) => {
                let bytes = &data.buffers()[0][data.offset() * width..][start * width..end * width];
                match (&mut dictionary, width) {
                    (None, _) => values.extend_from_slice(bytes),
                    (Some(dictionary), 4) => push_each::<4>(bytes, dictionary),
                    (Some(dictionary), 8) => push_each::<8>(bytes, dictionary),
                    (Some(dictionary), _) => push_each::<12>(bytes, dictionary),
                }
            }
            None => {
                let (offsets, bytes) = (data.buffer::<i32>(0), data.buffers()[1].as_slice());
                let strings = (start..end).map(|row| &bytes[items_of(offsets, row)]);
                match &mut dictionary {
                    Some(dictionary) => strings.for_each(|value| dictionary.push(value, true)),
                    None => strings.for_each(|value| {
                        values.extend_from_slice(&(value.len() as u32).to_le_bytes());
                        values.extend_from_slice(value);
                    }),
                }
            }
        };
        match array.nulls() {
            Some(nulls) => {
                self.present.append_buffer(nulls.inner());
                nulls.valid_slices().for_each(|(start, end)| take(start, end));
            }
            None => {
                self.present.append_n(array.len(), true);
                take(0, array.len());
            }
        }
    }

    fn end_page(&mut self, has_keys: bool) -> Result<()> {
        let present = self.present.finish();
        if present.is_empty() {
            return Ok(());
        }
        // The definition levels follow their length. They are one run of ones, or else Arrow's bits as they stand.
        let mut runs = Vec::new();
        if present.count_set_bits() == present.len() {
            snappy::varint(present.len() << 1, &mut runs);
            runs.push(1);
        } else {
            snappy::varint(present.len().div_ceil(8) << 1 | 1, &mut runs);
            runs.extend_from_slice(&present.values()[..present.len().div_ceil(8)]);
        }
        let levels = [&(runs.len() as u32).to_le_bytes()[..], &runs].concat();
        if let Some(dictionary) = self.dictionary.as_mut().filter(|_| has_keys) {
            dictionary.pack_keys(&mut self.values);
        }
        let (buf, size) = compress(&levels, &self.values, self.width.filter(|_| !has_keys))?;
        let page = Page::DataPage {
            buf,
            num_values: present.len().try_into()?,
            encoding: if has_keys { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN },
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        self.uncompressed_bytes += write_page(page, size, &mut self.pages)?;
        self.rows += present.len();
        self.values.clear();
        Ok(())
    }
}

/// With a constant width, hashing and comparing a value take a few instructions.
fn push_each<const WIDTH: usize>(bytes: &[u8], dictionary: &mut Dictionary) {
    bytes.as_chunks::<WIDTH>().0.iter().for_each(|value| dictionary.push(value, false));
}

/// A page's contents, and their size before.
fn compress(levels: &[u8], values: &[u8], width: Option<usize>) -> Result<(Bytes, usize)> {
    let size = levels.len() + values.len();
    if size > i32::MAX as usize / 2 {
        return Err(ParquetError::General("a page of values is larger than 1 GB".to_owned()));
    }
    let mut compressed = Vec::with_capacity(size + 64);
    snappy::varint(size, &mut compressed);
    snappy::text(levels, &mut compressed);
    match width {
        Some(4) => snappy::fixed_width::<4>(values, &mut compressed),
        Some(8) => snappy::fixed_width::<8>(values, &mut compressed),
        Some(12) => snappy::fixed_width::<12>(values, &mut compressed),
        _ => snappy::text(values, &mut compressed),
    }
    Ok((compressed.into(), size))
}

/// Gives the page's size with its header, before compression.
fn write_page(page: Page, size: usize, out: &mut TrackedWrite<Vec<u8>>) -> Result<usize> {
    Ok(SerializedPageWriter::new(out).write_page(CompressedPage::new(page, size))?.uncompressed_size)
}
