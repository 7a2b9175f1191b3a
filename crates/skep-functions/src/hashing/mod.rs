//! Hive's two hash codes, which also decide the bucket of a row.

mod murmur;
mod spark;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{
    ArrowPrimitiveType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, TimestampMicrosecondType,
};
use skep_error::{Error, Result};
use skep_types::HiveType::{self, *};
use skep_types::calendar::MICROS_PER_SECOND;

use crate::call::Call;
use crate::kernel::nested::Lists;
use crate::registry::Builder::Scalar;
use crate::registry::Entry;
use crate::{Typed, decimal, kernel};

#[rustfmt::skip]
pub(crate) const FUNCTIONS: &[Entry] = &[
    ("hash([value, ...])", "Java's hash code of the values.", Scalar(|call| match call.env.switches.murmur_hash {
        true => spark::hash(call),
        false => hash(call, Hashing::Java),
    })),
    ("murmur_hash([value, ...])", "The Murmur3 code by which Hive 3 chooses a bucket.",
        Scalar(|call| hash(call, Hashing::Murmur))),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Hashing {
    /// That of `hash`, and of `bucketing_version` 1.
    Java,
    /// That of `murmur_hash`, and of `bucketing_version` 2.
    Murmur,
}

fn hash(call: Call, hashing: Hashing) -> Result<Typed> {
    let types: Vec<_> = call.args.iter().map(|arg| arg.hive_type.clone()).collect();
    // A string and a varchar are one type to DataFusion, and have different codes.
    let name = format!("{}<{}>", call.name(), itertools::join(&types, ","));
    kernel::apply(&name, call.coerce_all(&[])?, Int, move |batch| {
        let codes = hashing.of_rows(batch.arrays()?.iter().zip(&types), batch.rows)?;
        batch.numbers(|row| Some(codes[row]))
    })
}

impl Hashing {
    /// One code for each of the `rows` of these columns.
    fn of_rows<'a>(
        self,
        columns: impl IntoIterator<Item = (&'a ArrayRef, &'a HiveType)>,
        rows: usize,
    ) -> Result<Vec<i32>> {
        let mut codes = vec![0; rows];
        for (array, hive_type) in columns {
            codes.iter_mut().zip(self.of_values(array, hive_type)?).for_each(|(code, next)| *code = add(*code, next));
        }
        Ok(codes)
    }

    /// NULL has the code 0.
    fn of_values(self, array: &ArrayRef, hive_type: &HiveType) -> Result<Vec<i32>> {
        let rows = 0..array.len();
        Ok(match hive_type {
            Void => vec![0; array.len()],
            Boolean => each(array.as_boolean(), i32::from),
            TinyInt => numbers::<Int8Type>(array, i32::from),
            Array(item) => {
                let lists = Lists::of(array)?;
                let items = self.of_values(&lists.items, item)?;
                rows.map(|row| items[lists.range(row).unwrap_or_default()].iter().copied().fold(0, add)).collect()
            }
            Map(key, value) => {
                let maps = Lists::of(array)?;
                // Hive takes Java's code of a map's values either way.
                let (keys, values) = (self.of_values(maps.side(0), key)?, Self::Java.of_values(maps.side(1), value)?);
                let add_entry = |sum: i32, index: usize| sum.wrapping_add(keys[index] ^ values[index]);
                rows.map(|row| maps.range(row).unwrap_or_default().fold(0, add_entry)).collect()
            }
            Struct(fields) => {
                let columns = array.as_struct().columns().iter().zip(fields.iter().map(|(_, field)| field));
                let codes = self.of_rows(columns, array.len())?;
                rows.map(|row| if array.is_valid(row) { codes[row] } else { 0 }).collect()
            }
            _ if self == Self::Murmur => murmur::of_values(array, hive_type)?,
            _ => java_codes(array, hive_type)?,
        })
    }
}

fn java_codes(array: &ArrayRef, hive_type: &HiveType) -> Result<Vec<i32>> {
    let of_bytes = |first, bytes: &[u8]| bytes.iter().map(|byte| byte.cast_signed().into()).fold(first, add);
    Ok(match *hive_type {
        SmallInt => numbers::<Int16Type>(array, i32::from),
        Int => numbers::<Int32Type>(array, |whole| whole),
        BigInt => numbers::<Int64Type>(array, folded),
        Float => numbers::<Float32Type>(array, float_bits),
        Double => numbers::<Float64Type>(array, |number| folded(double_bits(number))),
        Decimal(_, scale) => numbers::<Decimal128Type>(array, |unscaled| {
            let (unscaled, scale) = decimal::trimmed(unscaled, scale);
            let words = [96, 64, 32, 0].map(|shift| (unscaled.unsigned_abs() >> shift) as i32);
            add(words.into_iter().fold(0, add).wrapping_mul(unscaled.signum() as i32), scale.into())
        }),
        String => each(array.as_string::<i32>(), |text| of_bytes(0, text.as_bytes())),
        Varchar(_) | Char(_) => each(array.as_string::<i32>(), |text| of_bytes(1, text.as_bytes())),
        Binary => each(array.as_binary::<i32>(), |bytes| of_bytes(1, bytes)),
        Date => numbers::<Date32Type>(array, |days| days),
        Timestamp => numbers::<TimestampMicrosecondType>(array, |micros| {
            let (seconds, nanos) = seconds_and_nanos(micros);
            folded(seconds << 30 | nanos)
        }),
        _ => return Err(Error::unsupported(format!("{hive_type} has no hash code"))),
    })
}

fn add(code: i32, next: i32) -> i32 {
    code.wrapping_mul(31).wrapping_add(next)
}

fn folded(bits: i64) -> i32 {
    (bits ^ (bits >> 32)) as i32
}

/// Java gives every NaN the same bits.
fn float_bits(number: f32) -> i32 {
    if number.is_nan() { 0x7fc0_0000 } else { number.to_bits().cast_signed() }
}

fn double_bits(number: f64) -> i64 {
    if number.is_nan() { 0x7ff8 << 48 } else { number.to_bits().cast_signed() }
}

fn seconds_and_nanos(micros: i64) -> (i64, i64) {
    (micros.div_euclid(MICROS_PER_SECOND), micros.rem_euclid(MICROS_PER_SECOND) * 1000)
}

fn each<T>(values: impl IntoIterator<Item = Option<T>>, mut code: impl FnMut(T) -> i32) -> Vec<i32> {
    values.into_iter().map(|value| value.map_or(0, &mut code)).collect()
}

fn numbers<T: ArrowPrimitiveType>(array: &ArrayRef, code: impl FnMut(T::Native) -> i32) -> Vec<i32> {
    each(array.as_primitive::<T>(), code)
}
