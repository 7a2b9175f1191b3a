//! Decoding the commonest columns: flat ones, in plain or dictionary pages.
//!
//! The library copies a value out of the dictionary for every row, and then converts each decimal. Here a dictionary is
//! converted once and kept, so that a filter can test its few values and only the rows that pass are copied.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, DictionaryArray, PrimitiveArray, StringArray, UInt32Array, new_empty_array};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::compute::{concat, take};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Decimal128Type, Float64Type, Int32Type, Int64Type, UInt32Type,
};
use bytes::Bytes;
use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::page::{Page, PageIterator, PageReader};
use parquet::schema::types::ColumnDescPtr;
use skep_error::{Error, Result};

use super::hybrid::Hybrid;
use super::library_error;
use super::pages::{Chunks, damaged};
use crate::coded::spelled_out;

pub(super) struct FlatColumn {
    column: ColumnDescPtr,
    data_type: DataType,
    chunks: Box<dyn PageIterator>,
    pages: Option<Box<dyn PageReader>>,
    dictionary: Option<ArrayRef>,
    /// Of the open page.
    rows_left: usize,
    presence: Option<Hybrid>,
    values: Values,
}

enum Values {
    Plain(Bytes),
    Keys(Hybrid),
}

impl FlatColumn {
    /// `None` for a column that is left to the library.
    pub(super) fn new(chunks: &Chunks, root: usize) -> Option<Self> {
        use Encoding::{PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY};
        let (schema, data_type) =
            (chunks.metadata().file_metadata().schema_descr(), chunks.footer.schema.field(root).data_type());
        let leaf = (0..schema.num_columns()).find(|&leaf| schema.get_column_root_idx(leaf) == root)?;
        let column = schema.column(leaf);
        let has_plain_type = match (column.physical_type(), data_type) {
            (Physical::INT32, DataType::Int32 | DataType::Date32 | DataType::Decimal128(..))
            | (Physical::INT64, DataType::Int64 | DataType::Decimal128(..))
            | (Physical::DOUBLE, DataType::Float64)
            | (Physical::BYTE_ARRAY, DataType::Utf8) => true,
            (Physical::FIXED_LEN_BYTE_ARRAY, DataType::Decimal128(..)) => (1..=16).contains(&column.type_length()),
            _ => false,
        };
        #[expect(deprecated, reason = "old writers still name BIT_PACKED")]
        let known = [PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY, Encoding::BIT_PACKED];
        let has_known_pages =
            chunks.row_groups().flat_map(|group| group.column(leaf).encodings()).all(|found| known.contains(&found));
        (has_plain_type && has_known_pages).then_some(())?;
        Some(Self {
            column,
            data_type: data_type.clone(),
            chunks: chunks.column_chunks(leaf).ok()?,
            pages: None,
            dictionary: None,
            rows_left: 0,
            presence: None,
            values: Values::Plain(Bytes::new()),
        })
    }

    /// A dictionary array, if all of these rows share a dictionary.
    pub(super) fn read(&mut self, mut rows: usize) -> Result<ArrayRef> {
        let mut pieces = Vec::new();
        while rows > 0 {
            while self.rows_left == 0 {
                self.open_page()?;
            }
            let taken = rows.min(self.rows_left);
            pieces.push(self.read_in_page(taken)?);
            (rows, self.rows_left) = (rows - taken, self.rows_left - taken);
        }
        let joined = |arrays: Vec<ArrayRef>| match &arrays[..] {
            [] => Ok(new_empty_array(&self.data_type)),
            [only] => Ok(Arc::clone(only)),
            _ => concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>()).map_err(Error::invalid),
        };
        let shared = self.dictionary.as_ref().filter(|open| {
            pieces.iter().all(|(_, dictionary)| dictionary.as_ref().is_some_and(|other| Arc::ptr_eq(open, other)))
        });
        match shared {
            Some(dictionary) => coded(&joined(pieces.into_iter().map(|(keys, _)| keys).collect())?, dictionary),
            None => {
                let plain = pieces.into_iter().map(|(array, dictionary)| match dictionary {
                    Some(dictionary) => spelled_out(&coded(&array, &dictionary)?),
                    None => Ok(array),
                });
                joined(plain.collect::<Result<_>>()?)
            }
        }
    }

    /// Values, or keys and their dictionary.
    fn read_in_page(&mut self, rows: usize) -> Result<(ArrayRef, Option<ArrayRef>)> {
        let short = || damaged("a page has fewer values than it claims");
        let mut nulls = None;
        if let Some(presence) = &mut self.presence
            && !presence.skip_run_of(1, rows)
        {
            let levels = presence.read(rows).ok_or_else(short)?;
            nulls = Some(NullBuffer::new(BooleanBuffer::collect_bool(rows, |row| levels[row] == 1)));
        }
        let count = rows - nulls.as_ref().map_or(0, NullBuffer::null_count);
        match &mut self.values {
            Values::Keys(keys) => {
                let dictionary = self.dictionary.clone().ok_or_else(|| damaged("a page has no dictionary"))?;
                Ok((Arc::new(spread(keys.read(count).ok_or_else(short)?, nulls)), Some(dictionary)))
            }
            Values::Plain(bytes) => {
                let values = plain(&self.column, &self.data_type, bytes, count)?;
                if count == rows {
                    return Ok((values, None));
                }
                Ok((take(&values, &spread((0..count as u32).collect(), nulls), None).map_err(Error::invalid)?, None))
            }
        }
    }

    fn open_page(&mut self) -> Result<()> {
        let Some(page) = self.pages.as_mut().map_or(Ok(None), |pages| pages.get_next_page()).map_err(library_error)?
        else {
            let chunk =
                self.chunks.next().ok_or_else(|| damaged("it does not hold the rows that its footer counts"))?;
            (self.pages, self.dictionary) = (Some(chunk.map_err(library_error)?), None);
            return Ok(());
        };
        let (mut bytes, count) = (page.buffer().clone(), page.num_values() as usize);
        let (is_optional, unlike_header) =
            (self.column.max_def_level() > 0, || damaged("a page is not what it claims"));
        self.presence = match page {
            Page::DictionaryPage { .. } => {
                self.dictionary = Some(plain(&self.column, &self.data_type, &mut bytes, count)?);
                return Ok(());
            }
            Page::DataPage { .. } if !is_optional => None,
            Page::DataPage { def_level_encoding: Encoding::RLE, .. } => {
                let length = front(&mut bytes, 4)?.first_chunk().map_or(0, |length| u32::from_le_bytes(*length));
                Hybrid::new(&front(&mut bytes, length as usize)?, 1)
            }
            Page::DataPage { .. } => Hybrid::of_bits(&front(&mut bytes, count.div_ceil(8))?),
            Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
                front(&mut bytes, rep_levels_byte_len as usize)?;
                Hybrid::new(&front(&mut bytes, def_levels_byte_len as usize)?, 1).filter(|_| is_optional)
            }
        };
        self.values = match page.encoding() {
            Encoding::PLAIN => Values::Plain(bytes),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                let (width, keys) = bytes.split_first().unwrap_or((&0, &[]));
                Values::Keys(Hybrid::new(keys, *width).ok_or_else(unlike_header)?)
            }
            _ => return Err(unlike_header()),
        };
        self.rows_left = count;
        Ok(())
    }
}

fn coded(keys: &ArrayRef, dictionary: &ArrayRef) -> Result<ArrayRef> {
    let array = DictionaryArray::<UInt32Type>::try_new(keys.to_data().into(), Arc::clone(dictionary));
    Ok(Arc::new(array.map_err(|_| damaged("a key is not in its dictionary"))?))
}

/// Puts `numbers` in the rows that are not NULL.
fn spread(numbers: Vec<u32>, nulls: Option<NullBuffer>) -> UInt32Array {
    let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) else { return numbers.into() };
    let mut all = vec![0; nulls.len()];
    nulls.valid_indices().zip(numbers).for_each(|(row, number)| all[row] = number);
    UInt32Array::new(all.into(), Some(nulls))
}

fn front(bytes: &mut Bytes, length: usize) -> Result<Bytes> {
    (length <= bytes.len()).then(|| bytes.split_to(length)).ok_or_else(cut_short)
}

fn cut_short() -> Error {
    damaged("a page ends before its values do")
}

/// Takes `count` values off the front of `bytes`.
fn plain(column: &ColumnDescPtr, data_type: &DataType, bytes: &mut Bytes, count: usize) -> Result<ArrayRef> {
    let width = match column.physical_type() {
        Physical::BYTE_ARRAY => return strings(bytes, count),
        Physical::INT32 => 4,
        Physical::FIXED_LEN_BYTE_ARRAY => column.type_length() as usize,
        _ => 8,
    };
    let bytes = front(bytes, count * width)?;
    let ints = || bytes.as_chunks().0.iter().map(|value| i32::from_le_bytes(*value));
    let longs = || bytes.as_chunks().0.iter().map(|value| i64::from_le_bytes(*value));
    Ok(match (data_type, column.physical_type()) {
        (DataType::Int32, _) => numbers::<Int32Type>(data_type, ints()),
        (DataType::Date32, _) => numbers::<Date32Type>(data_type, ints()),
        (DataType::Int64, _) => numbers::<Int64Type>(data_type, longs()),
        (DataType::Float64, _) => numbers::<Float64Type>(data_type, longs().map(|bits| f64::from_bits(bits as u64))),
        (_, Physical::INT32) => numbers::<Decimal128Type>(data_type, ints().map(i128::from)),
        (_, Physical::INT64) => numbers::<Decimal128Type>(data_type, longs().map(i128::from)),
        _ => {
            // The bytes of the next value are shifted out again.
            let padded = [&bytes[..], &[0; 16]].concat();
            let wide = |index: usize| padded[index * width..].first_chunk().map_or(0, |at| i128::from_be_bytes(*at));
            numbers::<Decimal128Type>(data_type, (0..count).map(|index| wide(index) >> (128 - 8 * width)))
        }
    })
}

fn numbers<T: ArrowPrimitiveType>(data_type: &DataType, values: impl Iterator<Item = T::Native>) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(values.collect::<Vec<_>>().into(), None).with_data_type(data_type.clone()))
}

fn strings(bytes: &mut Bytes, count: usize) -> Result<ArrayRef> {
    let mut offsets = Vec::with_capacity(count.min(bytes.len()) + 1);
    offsets.push(0_i32);
    let (mut rest, mut total) = (&bytes[..], 0);
    for _ in 0..count {
        let (length, tail) = rest.split_first_chunk().ok_or_else(cut_short)?;
        rest = tail.get(u32::from_le_bytes(*length) as usize..).ok_or_else(cut_short)?;
        total += tail.len() - rest.len();
        // A page's size is counted in 31 bits.
        offsets.push(total as i32);
    }
    let (stored, mut text) = (bytes.split_to(total + 4 * count), Vec::with_capacity(total));
    for (index, ends) in offsets.windows(2).enumerate() {
        text.extend_from_slice(&stored[4 * (index + 1)..][ends[0] as usize..ends[1] as usize]);
    }
    let array = StringArray::try_new(OffsetBuffer::new(offsets.into()), text.into(), None);
    Ok(Arc::new(array.map_err(|_| damaged("a string is not UTF-8"))?))
}
