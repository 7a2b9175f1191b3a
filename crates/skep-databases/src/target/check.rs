//! Checking values against a column before they are sent, since databases round, pad and cut some without a word.
//!
//! An array of the column's own kind is only scanned. Any other goes through text, so a value means what it looks like.

mod array;
mod number;
mod text;
mod time;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BinaryBuilder, PrimitiveArray, StringArray};
use arrow::datatypes::ArrowPrimitiveType;
use skep_error::Result;
use skep_types::Printer;

use super::Domain;
use super::misfit::{Fault, Misfit};

type Checked = Result<ArrayRef, Misfit>;

/// The values of `array` as the column will store them, so that each prints as the database reads it.
///
/// A column of numbers gets numbers, or their digits as text; a column of bytes gets bytes.
pub(super) fn check(array: &ArrayRef, domain: &Domain, round: bool) -> Result<Checked> {
    let values = Values { array, printer: Printer::new(array)? };
    if array.logical_null_count() == array.len() {
        return Ok(values.unchanged());
    }
    Ok(match domain {
        Domain::Boolean => number::booleans(&values),
        Domain::Integer(range) => number::integers(&values, round, |value| range.contains(&value)),
        Domain::Year => number::integers(&values, round, |year| matches!(year, 0 | 1901..=2155)),
        &Domain::Decimal { precision, scale, unsigned, binary } => {
            number::decimals(&values, &number::Decimal { precision, scale, unsigned, binary }, round)
        }
        &Domain::Numeric { whole, scale } => number::numerics(&values, whole, scale, round),
        &Domain::Floating { single, scale, infinite, nan } => {
            number::floats(&values, &number::Floating { single, scale, infinite, nan }, round)
        }
        Domain::NumberOrText => number::numbers_or_text(&values),
        Domain::Date => time::dates(&values),
        &Domain::Timestamp(digits) => time::timestamps(&values, digits, round),
        &Domain::Instant(digits) => time::instants(&values, digits, round),
        &Domain::Fraction(digits) => values.strings(|value| text::fraction(value, digits, round)),
        &Domain::Time(digits) => time::times(&values, digits, round),
        &Domain::Text { characters, bytes, highest, keeps_trailing_spaces, nul } => values
            .strings(|value| text::limited(value, characters, bytes, highest, keeps_trailing_spaces))
            .and_then(|strings| if nul { Ok(strings) } else { text::without_nul(strings) }),
        Domain::Bytes(lengths) => text::bytes(&values, lengths),
        Domain::Enum(members) => values.strings(|value| text::member(value, members).map(drop)),
        Domain::Set(members) => values.strings(|value| text::subset(value, members)),
        &Domain::Json { rounds } => text::documents(&values, rounds),
        Domain::Array { item, takes_text } => array::literals(&values, item, *takes_text, round)?,
        Domain::Unchecked(stored) => values.strings(|_| Err(Fault::Becomes(stored))),
        Domain::Any if array.data_type().is_nested() => values.strings(|_| Ok(())),
        Domain::Any => number::without_nan(&values),
    })
}

fn require(holds: bool, fault: Fault) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(fault) }
}

/// The first value that `test` fails. NULL passes.
fn scan<T>(
    values: impl IntoIterator<Item = Option<T>>,
    mut test: impl FnMut(T) -> Result<(), Fault>,
) -> Result<(), Misfit> {
    (values.into_iter().enumerate())
        .try_for_each(|(row, value)| value.map_or(Ok(()), &mut test).map_err(|fault| Misfit { row, fault }))
}

struct Values<'a> {
    array: &'a ArrayRef,
    printer: Printer<'a>,
}

impl Values<'_> {
    fn unchanged(&self) -> Checked {
        Ok(Arc::clone(self.array))
    }

    /// Calls `visit` with the text of each value, or `None` for NULL. Nested values are strict JSON.
    fn each(&self, mut visit: impl FnMut(Option<&[u8]>) -> Result<(), Fault>) -> Result<(), Misfit> {
        let nested = self.array.data_type().is_nested();
        let mut text = Vec::new();
        (0..self.array.len()).try_for_each(|row| {
            let value = (!self.printer.is_null(row)).then(|| {
                text.clear();
                if nested {
                    self.printer.write_json(row, &mut text)
                } else {
                    self.printer.write(row, &mut text)
                }
                text.as_slice()
            });
            visit(value).map_err(|fault| Misfit { row, fault })
        })
    }

    fn primitives<T: ArrowPrimitiveType>(
        &self,
        mut convert: impl FnMut(&[u8]) -> Result<T::Native, Fault>,
    ) -> Result<PrimitiveArray<T>, Misfit> {
        let mut builder = PrimitiveArray::<T>::builder(self.array.len());
        self.each(|text| text.map(&mut convert).transpose().map(|value| builder.append_option(value)))?;
        Ok(builder.finish())
    }

    /// What `write` appends for the text of each value.
    fn rewritten(
        &self,
        mut write: impl FnMut(&[u8], &mut Vec<u8>) -> Result<(), Fault>,
    ) -> Result<BinaryArray, Misfit> {
        let (mut builder, mut out) = (BinaryBuilder::new(), Vec::new());
        self.each(|text| {
            out.clear();
            let written = text.map(|text| write(text, &mut out)).transpose()?;
            builder.append_option(written.map(|()| &out));
            Ok(())
        })?;
        Ok(builder.finish())
    }

    fn printed(&self) -> Result<BinaryArray, Misfit> {
        self.rewritten(|text, out| {
            out.extend_from_slice(text);
            Ok(())
        })
    }

    /// The values as strings, each of which passes `test`.
    fn strings(&self, test: impl FnMut(&str) -> Result<(), Fault>) -> Checked {
        let strings = match self.array.as_string_opt::<i32>() {
            Some(strings) => strings.clone(),
            None => into_strings(self.printed()?)?,
        };
        scan(&strings, test)?;
        Ok(Arc::new(strings))
    }
}

fn into_strings(bytes: BinaryArray) -> Result<StringArray, Misfit> {
    StringArray::try_from_binary(bytes.clone()).map_err(|_| {
        let row = bytes.iter().position(|value| value.is_some_and(|value| str::from_utf8(value).is_err()));
        Misfit { row: row.unwrap_or_default(), fault: Fault::Not("UTF-8 text") }
    })
}
