//! Hive 3 reads timestamps only as INT96, which the library cannot write, and decimals only as bytes, which it writes
//! slowly. So it is given stand-in columns whose pages have the same bytes, and each chunk is then given its true type.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, FixedSizeBinaryArray, new_empty_array};
use arrow::datatypes::{DataType, Decimal128Type, Field, Int64Type, Schema, SchemaRef, TimestampMicrosecondType};
use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::{LogicalType, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type, TypePtr};
use skep_error::{Error, Result};
use skep_types::Column;
use skep_types::calendar::{MICROS_PER_DAY, day_of};

use super::library_error;
use crate::nested::map_leaves;

const JULIAN_DAY_OF_1970: i32 = 2_440_588;
const INT96_BYTES: i32 = 12;
/// The most digits that always fit 64 bits.
pub(super) const SHORT_DECIMAL: u8 = 18;

pub(super) struct Schemas {
    pub(super) stand_in: SchemaRef,
    /// The stand-ins as the library encodes them.
    pub(super) encoded: SchemaDescriptor,
    /// What the footer says.
    pub(super) declared: SchemaDescriptor,
}

impl Schemas {
    pub(super) fn new(columns: &[Column]) -> Result<Self> {
        let (mut fields, mut leaves) = (Vec::new(), Vec::new());
        for column in columns {
            let stand_in = map_leaves(&new_empty_array(&column.hive_type.to_arrow()), &mut |leaf| {
                leaves.push(leaf.data_type().clone());
                scalar_stand_in(leaf)
            })?;
            fields.push(Field::new(&column.name, stand_in.data_type().clone(), true));
        }
        let stand_in = Arc::new(Schema::new(fields));
        let converter = ArrowSchemaConverter::new().with_coerce_types(true).schema_root("hive_schema");
        let encoded = converter.convert(&stand_in).map_err(library_error)?;
        let declared = declare(&encoded.root_schema_ptr(), &mut leaves.into_iter()).map_err(library_error)?;
        Ok(Self { stand_in, encoded, declared: SchemaDescriptor::new(declared) })
    }
}

pub(super) fn stand_in(array: &ArrayRef) -> Result<ArrayRef> {
    map_leaves(array, &mut scalar_stand_in)
}

/// Whether scalars of this type are written as another.
pub(super) fn is_replaced(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Timestamp(..) | DataType::Decimal128(..=SHORT_DECIMAL, _))
}

fn scalar_stand_in(array: &ArrayRef) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        DataType::Timestamp(..) => {
            let times = array.as_primitive::<TimestampMicrosecondType>().values();
            let bytes = times.iter().map(|&micros| int96(micros)).collect::<Vec<_>>().into_flattened();
            let times = FixedSizeBinaryArray::try_new(INT96_BYTES, bytes.into(), array.nulls().cloned());
            Arc::new(times.map_err(Error::internal)?)
        }
        // Parquet stores integers with the low byte first, and the bytes of a decimal with the high byte first.
        DataType::Decimal128(..=SHORT_DECIMAL, _) => {
            Arc::new(array.as_primitive::<Decimal128Type>().unary::<_, Int64Type>(|value| (value as i64).swap_bytes()))
        }
        _ => Arc::clone(array),
    })
}

/// The nanoseconds of the day, then the Julian day.
#[inline]
fn int96(micros: i64) -> [u8; INT96_BYTES as usize] {
    let mut bytes = [0; INT96_BYTES as usize];
    bytes[..8].copy_from_slice(&(micros.rem_euclid(MICROS_PER_DAY) * 1000).to_le_bytes());
    bytes[8..].copy_from_slice(&day_of(micros).wrapping_add(JULIAN_DAY_OF_1970).to_le_bytes());
    bytes
}

fn declare(encoded: &TypePtr, leaves: &mut dyn Iterator<Item = DataType>) -> Result<TypePtr, ParquetError> {
    let info = encoded.get_basic_info();
    if encoded.is_group() {
        let fields = encoded.get_fields().iter().map(|field| declare(field, leaves)).collect::<Result<_, _>>()?;
        let group = Type::group_type_builder(info.name()).with_logical_type(info.logical_type_ref().cloned());
        let group = if info.has_repetition() { group.with_repetition(info.repetition()) } else { group };
        return group.with_fields(fields).build().map(Arc::new);
    }
    let leaf = match leaves.next() {
        Some(DataType::Timestamp(..)) => Type::primitive_type_builder(info.name(), Physical::INT96),
        Some(DataType::Decimal128(precision @ ..=SHORT_DECIMAL, scale)) => {
            Type::primitive_type_builder(info.name(), Physical::FIXED_LEN_BYTE_ARRAY)
                .with_length(8)
                .with_logical_type(Some(LogicalType::decimal(scale.into(), precision.into())))
                .with_precision(precision.into())
                .with_scale(scale.into())
        }
        _ => return Ok(Arc::clone(encoded)),
    };
    leaf.with_repetition(info.repetition()).build().map(Arc::new)
}

/// Describes a chunk as one of the column `declared`. A stand-in's statistics would be false, so they are left out.
pub(super) fn relabel(chunk: &mut ColumnChunkMetaData, declared: &ColumnDescPtr) -> Result<(), ParquetError> {
    if chunk.column_descr() != declared.as_ref() {
        *chunk = ColumnChunkMetaData::builder(Arc::clone(declared))
            .set_compression_codec(chunk.compression_codec())
            .set_encodings_mask(*chunk.encodings_mask())
            .set_total_compressed_size(chunk.compressed_size())
            .set_total_uncompressed_size(chunk.uncompressed_size())
            .set_num_values(chunk.num_values())
            .set_data_page_offset(chunk.data_page_offset())
            .set_dictionary_page_offset(chunk.dictionary_page_offset())
            .build()?;
    }
    Ok(())
}
