//! What an import must know of a Parquet file that no table describes.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, TimestampMicrosecondType, TimestampNanosecondType};
use parquet::arrow::parquet_to_arrow_schema;
use skep_error::Result;
use skep_types::{HiveType, MAX_DECIMAL_PRECISION};

use super::footer::Footer;
use super::library_error;
use super::pages::Chunks;
use super::source::Source;
use super::stored::StoredBatches;
use crate::Split;
use crate::clock::too_fine;
use crate::nested::map_leaves;
use crate::panics::guarded;
use crate::reader::Declared;

const BATCH_ROWS: usize = 8192;

pub(crate) fn declared(split: Split) -> Result<Declared> {
    let footer = guarded(|| Footer::read(&Source::new(split.content, split.bytes), "UTC"))?;
    Ok(footer.schema.fields().iter().map(|field| (field.name().clone(), nearest(field.data_type()))).collect())
}

/// The Hive type that holds every value of a stored one.
fn nearest(stored: &DataType) -> Option<HiveType> {
    Some(match stored {
        DataType::Boolean => HiveType::Boolean,
        DataType::Int8 => HiveType::TinyInt,
        DataType::Int16 | DataType::UInt8 => HiveType::SmallInt,
        DataType::Int32 | DataType::UInt16 => HiveType::Int,
        DataType::Int64 | DataType::UInt32 => HiveType::BigInt,
        DataType::UInt64 => HiveType::Decimal(20, 0),
        DataType::Float16 | DataType::Float32 => HiveType::Float,
        DataType::Float64 => HiveType::Double,
        &(DataType::Decimal128(precision @ ..=MAX_DECIMAL_PRECISION, scale @ 0..)
        | DataType::Decimal256(precision @ ..=MAX_DECIMAL_PRECISION, scale @ 0..)) => {
            HiveType::Decimal(precision, scale.cast_unsigned())
        }
        DataType::Null | DataType::Utf8 => HiveType::String,
        DataType::Binary | DataType::FixedSizeBinary(_) => HiveType::Binary,
        DataType::Date32 => HiveType::Date,
        DataType::Timestamp(..) => HiveType::Timestamp,
        DataType::List(item) => HiveType::Array(Box::new(nearest(item.data_type())?)),
        DataType::Map(entry, _) => {
            let HiveType::Struct(pair) = nearest(entry.data_type())? else { return None };
            let [(_, key), (_, value)] = pair.try_into().ok()?;
            HiveType::Map(Box::new(key), Box::new(value))
        }
        DataType::Struct(fields) => {
            let members = fields.iter().map(|field| Some((field.name().clone(), nearest(field.data_type())?)));
            HiveType::Struct(members.collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

/// Fails if an INT96 time in the columns at `positions` has digits past the microsecond.
///
/// The library cuts them off as it decodes, and its count of nanoseconds wraps around outside the years 1677 to 2262.
/// So a column is read in both units, and the counts must wrap to the same number.
pub(crate) fn refuse_fine_int96(split: Split, positions: impl Iterator<Item = usize>) -> Result<()> {
    guarded(|| {
        let source = Source::new(split.content, split.bytes);
        let (in_micros, mut in_nanos) = (Footer::read(&source, "UTC")?, Footer::read(&source, "UTC")?);
        let stored = in_nanos.metadata.file_metadata().schema_descr();
        in_nanos.schema = parquet_to_arrow_schema(stored, None).map_err(library_error)?;
        let [coarse, fine] = [in_micros, in_nanos].map(|footer| Chunks {
            source: source.clone(),
            groups: (0..footer.metadata.num_row_groups()).collect(),
            footer: Arc::new(footer),
        });
        for position in positions {
            let field = coarse.footer.schema.field(position);
            if field.data_type() == fine.footer.schema.field(position).data_type() {
                continue;
            }
            let open = |chunks| StoredBatches::new(chunks, &[position], BATCH_ROWS);
            let (mut coarse, mut fine) = (open(&coarse)?, open(&fine)?);
            while let Some((coarse, fine)) = coarse.next()?.zip(fine.next()?) {
                if wrapped_nanos(coarse.column(0))? != wrapped_nanos(fine.column(0))? {
                    return Err(too_fine().context(format_args!("column {}", field.name())));
                }
            }
        }
        Ok(())
    })
}

/// The times among the array's scalars that may have been INT96.
fn wrapped_nanos(array: &ArrayRef) -> Result<Vec<i64>> {
    let mut found = Vec::new();
    map_leaves(array, &mut |leaf| {
        if let Some(times) = leaf.as_primitive_opt::<TimestampNanosecondType>() {
            found.extend(times.iter().flatten());
        } else if let Some(times) = leaf.as_primitive_opt::<TimestampMicrosecondType>() {
            found.extend(times.iter().flatten().map(|micros| micros.wrapping_mul(1000)));
        }
        Ok(Arc::clone(leaf))
    })?;
    Ok(found)
}
