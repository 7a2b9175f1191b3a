//! How to encode each column of a row group, judged by its first values.

use arrow::array::{Array, ArrayData, RecordBatch};
use arrow::datatypes::{DataType, Field};
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::ColumnPath;
use skep_error::{Error, Result};
use skep_types::Column;

use super::chunk::FlatChunk;
use super::dictionary::DICTIONARY_BYTES;
use super::extremes::Extremes;
use super::stand_in::is_replaced;
use crate::Codec;
use crate::nested::items_of;
use crate::sampling::suits_a_dictionary;

const SAMPLE_ROWS: usize = 1024;
/// Fewer values say nothing about those to come.
const MIN_SAMPLE: usize = 64;
/// Small enough to be compressed while still in the processor's cache.
const PAGE_BYTES: usize = 256 << 10;

pub(super) fn compression(codec: Codec) -> Result<Compression> {
    match codec {
        Codec::None => Ok(Compression::UNCOMPRESSED),
        Codec::Gzip => Ok(Compression::GZIP(Default::default())),
        // Few readers have LZO, and they disagree on how LZ4 is framed. Each file names its own codec.
        Codec::Snappy | Codec::Lzo | Codec::LzoDeflate | Codec::Lz4 => Ok(Compression::SNAPPY),
        Codec::Zstd => Ok(Compression::ZSTD(Default::default())),
        _ => Err(Error::unsupported(format!("writing Parquet with the codec `{codec}` is not supported"))
            .hint("use snappy, gzip or zstd")),
    }
}

pub(super) fn properties(compression: Compression, columns: &[Column], first: &RecordBatch) -> WriterProperties {
    let mut builder = WriterProperties::builder()
        .set_compression(compression)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_data_page_size_limit(PAGE_BYTES)
        .set_dictionary_page_size_limit(DICTIONARY_BYTES);
    for (column, array) in columns.iter().zip(first.columns()) {
        let (path, data) = (ColumnPath::from(vec![column.name.clone()]), array.to_data());
        let sample = sample(&data);
        if sample.len() >= MIN_SAMPLE && !suits_a_dictionary(&sample, DICTIONARY_BYTES) {
            builder = builder.set_column_dictionary_enabled(path.clone(), false);
        }
        // Comparing strings is slow, and the bounds of strings in no order rule out no row group.
        let is_string = matches!(array.data_type(), DataType::Utf8 | DataType::Binary);
        let has_extremes = Extremes::default().statistics(array.data_type()).is_some();
        if has_extremes
            || is_replaced(array.data_type())
            || (is_string && sample.len() >= MIN_SAMPLE && !sample.is_sorted())
        {
            builder = builder.set_column_statistics_enabled(path, EnabledStatistics::None);
        }
    }
    builder.build()
}

/// `None` if the column needs what only the library does: another codec, the bounds of strings, or an empty dictionary.
pub(super) fn flat_chunk(properties: &WriterProperties, field: &Field, first: &dyn Array) -> Option<FlatChunk> {
    let path = ColumnPath::from(vec![field.name().clone()]);
    let is_simple = properties.compression(&path) == Compression::SNAPPY
        && properties.statistics_enabled(&path) == EnabledStatistics::None
        && first.null_count() < first.len();
    is_simple.then(|| FlatChunk::new(field.data_type(), properties.dictionary_enabled(&path)))?
}

/// The bytes of the first values. Empty for booleans and nested types.
fn sample(data: &ArrayData) -> Vec<&[u8]> {
    let rows = (0..data.len().min(SAMPLE_ROWS)).filter(|&row| data.is_valid(row));
    match (data.data_type(), data.data_type().primitive_width()) {
        (DataType::Utf8 | DataType::Binary, _) => {
            rows.map(|row| &data.buffers()[1][items_of(data.buffer(0), row)]).collect()
        }
        (_, Some(width)) => rows.map(|row| &data.buffers()[0][(data.offset() + row) * width..][..width]).collect(),
        _ => Vec::new(),
    }
}
