//! `CAST`. A value that cannot be converted becomes NULL.

mod nested_text;
mod spark;
mod store;
pub(crate) mod times;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, new_null_array};
use arrow::datatypes::ArrowNativeType;
use skep_error::{Error, Result};
use skep_types::HiveType::{self, *};
use skep_types::calendar::{self, MICROS_PER_SECOND};
use skep_types::{Printer, interval, parse, print};

use crate::coercion::digits;
use crate::decimal::{self, Rounding, Wide};
use crate::kernel::nested::{self, Lists};
use crate::kernel::{self, Batch, Maker};
use crate::scalar::strings::first_characters;
use crate::{Environment, Typed, Zone};
pub use store::store;
pub(crate) use times::refuse_nanoseconds;

/// Fails only if no value of the one type can become the other. Nested types are cast part by part.
pub fn cast(value: Typed, to: &HiveType, env: &Environment) -> Result<Typed> {
    if matches!(to, Timestamp | IntervalDayTime) && !env.switches.spark_casts {
        refuse_nanoseconds(&value)?;
        if env.integers_are_seconds && *to == Timestamp && (value.hive_type.is_integer() || value.hive_type == Boolean)
        {
            return cast(cast(value, &SECONDS, env)?, to, env);
        }
    }
    let from = value.hive_type.clone();
    let spark = env.switches.spark_casts.then_some(env.time_zone);
    if !(is_castable(&from, to) || (spark.is_some() && *to == String)) {
        let error = Error::invalid(format!("{from} cannot be cast to {to}"));
        let joinable = matches!(from, Array(_)) && to.is_text();
        return Err(if joinable { error.hint("concat_ws(',', array) joins an array of strings") } else { error });
    }
    if from == *to || (from.is_text() && *to == String) {
        return Ok(Typed::new(value.expr, to.clone()));
    }
    if from == Void {
        return Typed::null_of(to);
    }
    if means_the_same_in_arrow(&from, to) && value.constant().is_none() {
        return Ok(Typed::new(datafusion::logical_expr::cast(value.expr, to.to_arrow()), to.clone()));
    }
    let target = to.clone();
    let run = move |batch: &Batch| convert(batch.raw(0), &from, &target, spark);
    let origin = Maker::Cast(to.clone()).of([&value], Some(env));
    origin.making(|| kernel::apply(&format!("as_{to}"), vec![value.expr], to.clone(), run))
}

fn is_castable(from: &HiveType, to: &HiveType) -> bool {
    match (from, to) {
        (Void, _) => true,
        (Array(from), Array(to)) => is_castable(from, to),
        (Map(from_key, from_value), Map(key, value)) => is_castable(from_key, key) && is_castable(from_value, value),
        (Struct(from), Struct(to)) => {
            from.len() == to.len() && from.iter().zip(to).all(|((_, from), (_, to))| is_castable(from, to))
        }
        (span @ (IntervalYearMonth | IntervalDayTime), other)
        | (other, span @ (IntervalYearMonth | IntervalDayTime)) => other.is_text() || other == span,
        (Binary, other) | (other, Binary) => other.is_text() || *other == Binary,
        _ => !from.is_nested() && !to.is_nested() && *to != Void,
    }
}

/// Whether Arrow's cast cannot fail and gives Hive's answer.
fn means_the_same_in_arrow(from: &HiveType, to: &HiveType) -> bool {
    match (digits(from), digits(to)) {
        (Some((from_precision, from_scale)), Some((precision, scale))) => {
            (from.is_integer() || !to.is_integer())
                && from_scale <= scale
                && from_precision - from_scale <= precision - scale
        }
        _ => match to {
            Float | Double => from.is_integer() || from.is_floating() || *from == Boolean,
            Boolean => from.is_integer(),
            Binary => from.is_text(),
            _ => to.is_integer() && *from == Boolean,
        },
    }
}

/// `spark` is the session's zone, if the casts are Spark's.
fn convert(array: &ArrayRef, from: &HiveType, to: &HiveType, spark: Option<Zone>) -> Result<ArrayRef> {
    let result = to.to_arrow();
    let batch = &Batch::new(vec![Arc::clone(array)], array.len(), &result);
    let through = |between: &HiveType| convert(&convert(array, from, between, spark)?, between, to, spark);
    match (from, to) {
        _ if from == to => Ok(Arc::clone(array)),
        _ if means_the_same_in_arrow(from, to) => arrow::compute::cast(array, &result).map_err(Error::internal),
        (Void, _) => Ok(new_null_array(&result, array.len())),
        _ if let Some(converted) = spark.and_then(|zone| spark::differing(batch, from, to, zone)) => converted,
        (Array(_) | Map(..) | Struct(_), _) => convert_nested(array, from, to, spark),
        (String | Varchar(_) | Char(_), _) => from_text(batch, to),
        (_, String) => to_text(batch, from),
        (_, Varchar(_) | Char(_)) => through(&String),
        (Date, Timestamp) => map(batch, |days: i32| i64::from(days).checked_mul(calendar::MICROS_PER_DAY)),
        (Timestamp, Date) => map(batch, |micros| Some(calendar::day_of(micros))),
        (Date, _) | (_, Date) => Ok(new_null_array(&result, array.len())),
        (Boolean | TinyInt | SmallInt | Int, _) => through(&BigInt),
        (BigInt, Timestamp) => map(batch, |millis: i64| millis.checked_mul(1000)),
        (BigInt, &Decimal(precision, scale)) => {
            let rescale = decimal::rescale::<i128>(0, precision, scale);
            map(batch, |whole: i64| rescale(whole.into()))
        }
        (BigInt, _) => {
            let wholes = batch.number::<i64>(0);
            batch.integers(|row| wholes.at(row))
        }
        // A timestamp is a number of seconds, except when it is made from an integer.
        (Timestamp, BigInt) => map(batch, |micros: i64| Some(micros.div_euclid(MICROS_PER_SECOND))),
        (Timestamp, TinyInt | SmallInt | Int) => through(&BigInt),
        (Timestamp, &SECONDS) => map(batch, |micros: i64| Some(i128::from(micros))),
        (&SECONDS, Timestamp) => map(batch, |micros: i128| i64::try_from(micros).ok()),
        (Timestamp, _) | (_, Timestamp) => through(&SECONDS),
        (&Decimal(_, scale), _) => from_decimal(batch, scale, to),
        // The digits of a float are those that it prints with.
        (_, Decimal(..)) => through(&String),
        (Float, _) => through(&Double),
        _ => from_double(batch, to),
    }
}

const SECONDS: HiveType = Decimal(19, 6);

fn map<A, B>(batch: &Batch, convert: impl Fn(A) -> Option<B>) -> Result<ArrayRef>
where
    A: ArrowNativeType,
    B: ArrowNativeType,
{
    let values = batch.number::<A>(0);
    batch.numbers(|row| convert(values.at(row)?))
}

fn convert_nested(array: &ArrayRef, from: &HiveType, to: &HiveType, spark: Option<Zone>) -> Result<ArrayRef> {
    match (from, to) {
        (Array(from_item), Array(item)) => {
            let lists = Lists::of(array)?;
            lists.holding(&to.to_arrow(), convert(&lists.items, from_item, item, spark)?)
        }
        (Map(from_key, from_value), Map(key, value)) => {
            let maps = Lists::of(array)?;
            let keys = convert(maps.side(0), from_key, key, spark)?;
            let known = keys.logical_nulls();
            let entries = nested::entries(keys, convert(maps.side(1), from_value, value, spark)?)?;
            // A map cannot hold a NULL key.
            nested::chosen_lists(&to.to_arrow(), array.len(), &entries, |row, kept| {
                kept.extend(maps.range(row)?.filter(|&index| known.as_ref().is_none_or(|known| known.is_valid(index))));
                Some(())
            })
        }
        (Struct(from_fields), Struct(fields)) => {
            let columns = array.as_struct().columns().iter().zip(from_fields.iter().zip(fields));
            let columns = columns.map(|(column, ((_, from), (_, to)))| convert(column, from, to, spark));
            nested::structs(to, columns.collect::<Result<_>>()?, array.nulls().cloned())
        }
        _ => Err(Error::internal(format!("{from} cannot be cast to {to}"))),
    }
}

fn from_text(batch: &Batch, to: &HiveType) -> Result<ArrayRef> {
    let texts = batch.text(0);
    let trimmed = |row| Some(texts.at(row)?.as_bytes().trim_ascii());
    match *to {
        Boolean => batch.booleans(|row| {
            let text = texts.at(row)?;
            Some(!["", "0", "no", "off", "false"].iter().any(|word| text.eq_ignore_ascii_case(word)))
        }),
        TinyInt => batch.numbers(|row| Some(parse::integer::<i8>(trimmed(row)?)?.value)),
        SmallInt => batch.numbers(|row| Some(parse::integer::<i16>(trimmed(row)?)?.value)),
        Int => batch.numbers(|row| Some(parse::integer::<i32>(trimmed(row)?)?.value)),
        BigInt => batch.numbers(|row| Some(parse::integer::<i64>(trimmed(row)?)?.value)),
        Float => batch.numbers(|row| parse::floating::<f32>(trimmed(row)?)),
        Double => batch.numbers(|row| parse::floating::<f64>(trimmed(row)?)),
        Decimal(precision, scale) => batch.numbers(|row| Some(parse::decimal(trimmed(row)?, precision, scale)?.value)),
        Date => batch.numbers(|row| {
            let text = trimmed(row)?;
            parse::date(text).map(|date| date.value).or_else(|| times::timestamp(text).map(calendar::day_of))
        }),
        Timestamp => batch.numbers(|row| times::timestamp(trimmed(row)?)),
        IntervalYearMonth => batch.numbers(|row| interval::parse_months(trimmed(row)?)),
        IntervalDayTime => batch.numbers(|row| Some(interval::parse_micros(trimmed(row)?)?.value)),
        Varchar(length) => batch.slices(|row| Some(first_characters(texts.at(row)?, length as usize))),
        Char(length) => {
            batch.slices(|row| Some(first_characters(texts.at(row)?, length as usize).trim_end_matches(' ')))
        }
        _ => Ok(Arc::clone(batch.raw(0))),
    }
}

fn to_text(batch: &Batch, from: &HiveType) -> Result<ArrayRef> {
    match *from {
        Boolean => {
            let (places, flags) = (batch.places(0), batch.raw(0).as_boolean());
            batch.slices(|row| Some(if flags.value(places.at(row)?) { "TRUE" } else { "FALSE" }))
        }
        Binary => {
            let bytes = batch.bytes(0);
            batch.written(|row, out| {
                out.extend_from_slice(std::string::String::from_utf8_lossy(bytes.at(row)?).as_bytes());
                Some(())
            })
        }
        // Hive pads a decimal to its scale only when it shows a result.
        Decimal(_, scale @ 1..) => {
            let values = batch.number::<i128>(0);
            batch.written(|row, out| {
                print::decimal(values.at(row)?, scale, out);
                while out.pop_if(|digit| *digit == b'0').is_some() {}
                out.pop_if(|point| *point == b'.');
                Some(())
            })
        }
        _ => {
            let printer = Printer::new(batch.raw(0))?;
            batch.written(|row, out| (!printer.is_null(row)).then(|| printer.write(row, out)))
        }
    }
}

fn from_decimal(batch: &Batch, from_scale: u8, to: &HiveType) -> Result<ArrayRef> {
    let values = batch.number::<i128>(0);
    let one = i128::power_of_ten(from_scale);
    let whole = |row| values.at(row)?.divide(one, Rounding::Down);
    match *to {
        Boolean => batch.booleans(|row| Some(values.at(row)? != 0)),
        TinyInt => batch.numbers(|row| i8::try_from(whole(row)?).ok()),
        SmallInt => batch.numbers(|row| i16::try_from(whole(row)?).ok()),
        Int => batch.numbers(|row| i32::try_from(whole(row)?).ok()),
        BigInt => batch.numbers(|row| i64::try_from(whole(row)?).ok()),
        Decimal(precision, scale) => map(batch, decimal::rescale::<i128>(from_scale, precision, scale)),
        _ => batch.floats(|row| Some(decimal::to_double(values.at(row)?, from_scale))),
    }
}

fn from_double(batch: &Batch, to: &HiveType) -> Result<ArrayRef> {
    let values = batch.number::<f64>(0);
    match to {
        Boolean => batch.booleans(|row| Some(values.at(row)? != 0.0)),
        BigInt => batch.numbers(|row| Some(values.at(row)? as i64)),
        // As in Java, the value saturates as an int, and then wraps if the type is narrower still.
        _ => batch.integers(|row| Some((values.at(row)? as i32).into())),
    }
}
