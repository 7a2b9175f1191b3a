//! A column chunk with no dictionary, for a column that is not nested. Its pages are little more than Arrow's own
//! buffers, so they are made here, where the library would handle one value at a time.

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

use super::snappy;
use crate::nested::items_of;

/// Small enough to be compressed while still in the processor's cache.
const PAGE_BYTES: usize = 48 << 10;
const ROWS_AT_A_TIME: usize = 2048;

pub(super) struct PlainChunk {
    /// `None` for strings, each of which follows its length.
    width: Option<usize>,
    /// The page being filled: which rows have a value, and those values.
    present: BooleanBufferBuilder,
    values: Vec<u8>,
    pages: TrackedWrite<Vec<u8>>,
    rows: usize,
    uncompressed_bytes: usize,
}

impl PlainChunk {
    /// `None` if columns of this type, as they are written, need the library.
    pub(super) fn new(written_as: &DataType) -> Option<Self> {
        let width = match written_as {
            DataType::Int32 | DataType::Date32 => Some(4),
            DataType::Int64 => Some(8),
            DataType::FixedSizeBinary(12) => Some(12),
            DataType::Utf8 | DataType::Binary => None,
            _ => return None,
        };
        let (present, pages) = (BooleanBufferBuilder::new(0), TrackedWrite::new(Vec::new()));
        Some(Self { width, present, values: Vec::new(), pages, rows: 0, uncompressed_bytes: 0 })
    }

    pub(super) fn write(&mut self, array: &ArrayRef) -> Result<()> {
        for start in (0..array.len()).step_by(ROWS_AT_A_TIME) {
            self.append(&array.slice(start, ROWS_AT_A_TIME.min(array.len() - start)));
            if self.values.len() + self.present.len() / 8 >= PAGE_BYTES {
                self.end_page()?;
            }
        }
        Ok(())
    }

    pub(super) fn memory_size(&self) -> usize {
        self.values.capacity() + self.pages.bytes_written()
    }

    /// The chunk's bytes, and its description without statistics.
    pub(super) fn close(mut self, column: &ColumnDescPtr) -> Result<(Bytes, ColumnCloseResult)> {
        self.end_page()?;
        let bytes = Bytes::from(self.pages.into_inner()?);
        let metadata = ColumnChunkMetaData::builder(column.clone())
            .set_compression(Compression::SNAPPY)
            .set_encodings(vec![Encoding::PLAIN, Encoding::RLE])
            .set_total_compressed_size(bytes.len().try_into()?)
            .set_total_uncompressed_size(self.uncompressed_bytes.try_into()?)
            .set_num_values(self.rows.try_into()?)
            .set_data_page_offset(0)
            .build()?;
        let (bytes_written, rows_written) = (bytes.len() as u64, self.rows as u64);
        let (bloom_filter, column_index, offset_index) = (None, None, None);
        Ok((
            bytes,
            ColumnCloseResult { bytes_written, rows_written, metadata, bloom_filter, column_index, offset_index },
        ))
    }

    fn append(&mut self, array: &dyn Array) {
        let (data, values) = (array.to_data(), &mut self.values);
        let mut take = |start: usize, end: usize| match self.width {
            Some(width) => {
                values.extend_from_slice(&data.buffers()[0][data.offset() * width..][start * width..end * width])
            }
            None => {
                let (offsets, bytes) = (data.buffer::<i32>(0), data.buffers()[1].as_slice());
                for value in (start..end).map(|row| &bytes[items_of(offsets, row)]) {
                    values.extend_from_slice(&(value.len() as u32).to_le_bytes());
                    values.extend_from_slice(value);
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

    fn end_page(&mut self) -> Result<()> {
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
        let size = levels.len() + self.values.len();
        if size > i32::MAX as usize / 2 {
            return Err(ParquetError::General("a page of values is larger than 1 GB".to_owned()));
        }

        let mut compressed = Vec::with_capacity(size + 64);
        snappy::varint(size, &mut compressed);
        snappy::text(&levels, &mut compressed);
        match self.width {
            Some(4) => snappy::fixed_width::<4>(&self.values, &mut compressed),
            Some(8) => snappy::fixed_width::<8>(&self.values, &mut compressed),
            Some(12) => snappy::fixed_width::<12>(&self.values, &mut compressed),
            _ => snappy::text(&self.values, &mut compressed),
        }
        let page = Page::DataPage {
            buf: compressed.into(),
            num_values: present.len().try_into()?,
            encoding: Encoding::PLAIN,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        };
        let written = SerializedPageWriter::new(&mut self.pages).write_page(CompressedPage::new(page, size))?;
        self.uncompressed_bytes += written.uncompressed_size;
        self.rows += present.len();
        self.values.clear();
        Ok(())
    }
}
