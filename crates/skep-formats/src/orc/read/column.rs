//! Reading one column of a stripe as the type that the table gives it.

use arrow::array::{ArrayRef, BooleanBufferBuilder};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Float32Type, Float64Type, Int16Type, Int32Type, Int64Type, TimestampMicrosecondType};
use orc_rust::proto::Type;
use orc_rust::proto::r#type::Kind;
use skep_error::{Error, Result};
use skep_types::{HiveType, fit_each};

use super::decimals::Decimals;
use super::nested::{Lists, Maps, Structs};
use super::numbers::{Booleans, Floats, Integers, TinyInts};
use super::runs::Bits;
use super::stripe::Stripe;
use super::times::{Dates, Timestamps};
use super::{damaged, strings};
use crate::adapt::mismatch;
use crate::evolve::evolve;

/// The rows to read. A stream holds nothing for those that are NULL.
pub(super) struct Rows {
    pub(super) count: usize,
    pub(super) nulls: Option<NullBuffer>,
}

impl Rows {
    pub(super) fn all(count: usize) -> Self {
        Self { count, nulls: None }
    }

    /// How many are not NULL.
    pub(super) fn values(&self) -> usize {
        self.count - self.nulls.as_ref().map_or(0, NullBuffer::null_count)
    }

    /// From one item for each value to one for each row.
    pub(super) fn spread<T: Copy + Default>(&self, values: Vec<T>) -> Vec<T> {
        let Some(nulls) = &self.nulls else { return values };
        let mut spread = vec![T::default(); self.count];
        nulls.valid_indices().zip(values).for_each(|(row, value)| spread[row] = value);
        spread
    }

    pub(super) fn spread_bits(&self, values: BooleanBuffer) -> BooleanBuffer {
        let Some(nulls) = &self.nulls else { return values };
        let mut spread = BooleanBufferBuilder::new(self.count);
        spread.append_n(self.count, false);
        nulls.valid_indices().zip(&values).for_each(|(row, value)| spread.set_bit(row, value));
        spread.finish()
    }
}

/// Decodes the streams that are particular to a type.
pub(super) trait Values: Send {
    fn read(&mut self, rows: &Rows) -> Result<ArrayRef>;

    /// Whether the streams have been read to their ends.
    fn is_spent(&mut self) -> Result<bool>;
}

pub(super) struct ColumnReader {
    presence: Option<Bits>,
    values: Box<dyn Values>,
    /// `None` if the values come in the table's type, as nested ones do.
    target: Option<HiveType>,
}

impl ColumnReader {
    pub(super) fn open(stripe: &Stripe<'_>, id: u32, target: &HiveType) -> Result<Self> {
        let values = values(stripe, id, target)?;
        Ok(Self { presence: stripe.presence(id), values, target: (!target.is_nested()).then(|| target.clone()) })
    }

    /// The NULLs among `rows` are those of the struct around the column.
    pub(super) fn read(&mut self, rows: &Rows) -> Result<ArrayRef> {
        let nulls = match &mut self.presence {
            Some(presence) => Some(NullBuffer::new(rows.spread_bits(presence.take(rows.values())?))),
            None => rows.nulls.clone(),
        };
        let array = self.values.read(&Rows { count: rows.count, nulls: nulls.filter(|it| it.null_count() > 0) })?;
        match &self.target {
            // ORC's readers widen a float by its printed digits.
            Some(HiveType::Double) if *array.data_type() == DataType::Float32 => {
                Ok(fit_each(&array, &HiveType::Double, true)?.array)
            }
            Some(target) => evolve(&array, target),
            None => Ok(array),
        }
    }

    pub(super) fn is_spent(&mut self) -> Result<bool> {
        Ok(self.presence.as_mut().map_or(Ok(true), Bits::is_spent)? && self.values.is_spent()?)
    }
}

fn values(stripe: &Stripe<'_>, id: u32, target: &HiveType) -> Result<Box<dyn Values>> {
    let stored = &stripe.tail.footer.types[id as usize];
    let number = stored.kind.unwrap_or_default();
    let kind = Kind::try_from(number)
        .map_err(|_| Error::unsupported(format!("ORC's type number {number} is not supported")))?;
    Ok(match (kind, target) {
        (Kind::Union, _) => {
            return Err(Error::unsupported("the file holds a uniontype, which is not supported")
                .hint("leave the column out of the query"));
        }
        (Kind::List, HiveType::Array(item)) => Box::new(Lists::open(stripe, id, item)?),
        (Kind::Map, HiveType::Map(key, value)) => Box::new(Maps::open(stripe, id, key, value)?),
        (Kind::Struct, HiveType::Struct(members)) => Box::new(Structs::open(stripe, id, members)?),
        (Kind::List | Kind::Map | Kind::Struct, _)
        | (_, HiveType::Array(_) | HiveType::Map(..) | HiveType::Struct(_)) => {
            let name = if kind == Kind::List { "array".to_owned() } else { kind.as_str_name().to_lowercase() };
            return Err(mismatch(name, target));
        }
        (Kind::Boolean, _) => Box::new(Booleans::open(stripe, id)),
        (Kind::Byte, _) => Box::new(TinyInts::open(stripe, id)),
        (Kind::Short, _) => Box::new(Integers::<Int16Type>::open(stripe, id)?),
        (Kind::Int, _) => Box::new(Integers::<Int32Type>::open(stripe, id)?),
        (Kind::Long, HiveType::Timestamp | HiveType::Date | HiveType::String) if holds_microseconds(stored) => {
            Box::new(Integers::<TimestampMicrosecondType>::open(stripe, id)?)
        }
        (Kind::Long, _) => Box::new(Integers::<Int64Type>::open(stripe, id)?),
        (Kind::Float, _) => Box::new(Floats::<Float32Type>::open(stripe, id)),
        (Kind::Double, _) => Box::new(Floats::<Float64Type>::open(stripe, id)),
        (Kind::Decimal, _) => Box::new(Decimals::open(stripe, id, target)?),
        (Kind::Date, _) => Box::new(Dates::open(stripe, id)?),
        (Kind::Timestamp, _) => Box::new(Timestamps::open(stripe, id, stripe.zone_name())?),
        (Kind::TimestampInstant, _) => Box::new(Timestamps::open(stripe, id, "UTC")?),
        (Kind::Binary, _) | (Kind::String | Kind::Varchar, HiveType::Binary) => {
            strings::open(stripe, id, HiveType::Binary)?
        }
        (Kind::String | Kind::Varchar, _) => strings::open(stripe, id, HiveType::String)?,
        (Kind::Char, _) => strings::open(stripe, id, HiveType::Char(u32::MAX))?,
    })
}

/// Spark stores a `timestamp_ntz` as a number.
pub(super) fn holds_microseconds(stored: &Type) -> bool {
    stored.attributes.iter().any(|pair| pair.key() == "spark.sql.catalyst.type" && pair.value() == "timestamp_ntz")
}

/// Where each row's bytes or items start, from the lengths of the rows that are not NULL.
pub(super) fn offsets(lengths: &[i64], rows: &Rows) -> Result<OffsetBuffer<i32>> {
    let total = lengths.iter().fold(0_u64, |total, length| total.saturating_add(length.cast_unsigned()));
    if total > i32::MAX as u64 {
        return Err(damaged("the lengths of a batch of values add up to more than 2 GiB"));
    }
    let lengths = rows.spread(lengths.iter().map(|&length| length as i32).collect());
    let mut end = 0;
    let ends = lengths.into_iter().map(|length| {
        end += length;
        end
    });
    Ok(OffsetBuffer::new([0].into_iter().chain(ends).collect::<Vec<_>>().into()))
}
