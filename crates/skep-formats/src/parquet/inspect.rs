//! What an import must know of a Parquet file that no table describes.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, new_empty_array};
use arrow::datatypes::{DataType, TimeUnit, TimestampNanosecondType};
use skep_error::{Error, Result};
use skep_types::{HiveType, MAX_DECIMAL_PRECISION};

use super::footer::Footer;
use super::pages::Chunks;
use super::source::Source;
use super::stored::StoredBatches;
use crate::Split;
use crate::nested::map_leaves;
use crate::panics::guarded;
use crate::reader::Declared;

const BATCH_ROWS: usize = 8192;

pub(crate) fn declared(split: Split) -> Result<Declared> {
    let footer = guarded(|| Footer::read(&Source::new(split.content, split.bytes)))?;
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

/// Fails if a time in the columns at `positions` has digits past the microsecond, which reading would cut off.
pub(crate) fn refuse_nanoseconds(split: Split, positions: impl Iterator<Item = usize>) -> Result<()> {
    guarded(|| {
        let source = Source::new(split.content, split.bytes);
        let footer = Arc::new(Footer::read(&source)?);
        let chunks = Chunks { source, groups: (0..footer.metadata.num_row_groups()).collect(), footer };
        for position in positions {
            let field = chunks.footer.schema.field(position);
            if !any_nanoseconds(&new_empty_array(field.data_type()), |_| true)? {
                continue;
            }
            let mut batches = StoredBatches::new(&chunks, &[position], BATCH_ROWS)?;
            while let Some(batch) = batches.next()? {
                let is_finer = |times: &ArrayRef| {
                    times.as_primitive::<TimestampNanosecondType>().iter().flatten().any(|nanos| nanos % 1000 != 0)
                };
                if any_nanoseconds(batch.column(0), is_finer)? {
                    return Err(Error::refused(format!("`{}` has times finer than a microsecond", field.name()))
                        .hint("cut them to the microsecond: import with --round"));
                }
            }
        }
        Ok(())
    })
}

/// Whether `test` holds for any of the array's scalars that count nanoseconds.
fn any_nanoseconds(array: &ArrayRef, test: impl Fn(&ArrayRef) -> bool) -> Result<bool> {
    let mut found = false;
    map_leaves(array, &mut |leaf| {
        found |= matches!(leaf.data_type(), DataType::Timestamp(TimeUnit::Nanosecond, _)) && test(leaf);
        Ok(Arc::clone(leaf))
    })?;
    Ok(found)
}
