//! Where Sqoop and DataX print a value otherwise than Hive does.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BinaryBuilder, StringArray};
use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::{Fitted, Printer};

use crate::scalars::Texts;

/// The default is Hive's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spelling {
    /// A whole second ends in `.0`, as `java.sql.Timestamp` prints it.
    pub zero_fraction: bool,
    /// Bytes are written as `00 ff 41`.
    pub hex_binary: bool,
}

impl Spelling {
    pub const SQOOP: Self = Self { zero_fraction: true, hex_binary: true };

    /// The values as strings, if they are of a type that this spells in its own way. Others are returned as they are.
    pub fn apply(self, array: &ArrayRef) -> Result<ArrayRef> {
        let speller = Speller::new(array, self)?;
        if matches!(speller.special, Special::None) {
            return Ok(Arc::clone(array));
        }
        let (mut texts, mut text) = (BinaryBuilder::with_capacity(array.len(), array.len() * 24), Vec::new());
        for row in 0..array.len() {
            text.clear();
            texts.append_option((!speller.is_null(row)).then(|| speller.write(row, &mut text)).map(|()| &text));
        }
        Ok(Arc::new(StringArray::try_from_binary(texts.finish()).map_err(Error::internal)?))
    }
}

/// Prints the values of one array.
pub(super) struct Speller<'a> {
    printer: Printer<'a>,
    special: Special<'a>,
}

enum Special<'a> {
    None,
    ZeroFraction,
    Hex(&'a BinaryArray),
}

impl<'a> Speller<'a> {
    pub(super) fn new(array: &'a dyn Array, spelling: Spelling) -> Result<Self> {
        let special = match array.data_type() {
            DataType::Timestamp(..) if spelling.zero_fraction => Special::ZeroFraction,
            DataType::Binary if spelling.hex_binary => Special::Hex(array.as_binary()),
            _ => Special::None,
        };
        Ok(Self { printer: Printer::new(array)?, special })
    }

    #[inline]
    pub(super) fn is_null(&self, row: usize) -> bool {
        self.printer.is_null(row)
    }

    #[inline(always)]
    pub(super) fn write(&self, row: usize, out: &mut Vec<u8>) {
        if let Special::Hex(array) = self.special {
            return to_hex(array.value(row), out);
        }
        self.printer.write(row, out);
        if matches!(self.special, Special::ZeroFraction) && matches!(out[..], [.., b':', _, _]) {
            out.extend_from_slice(b".0");
        }
    }
}

fn to_hex(bytes: &[u8], out: &mut Vec<u8>) {
    let digit = |half: u8| b"0123456789abcdef"[usize::from(half)];
    out.extend(bytes.iter().flat_map(|byte| [b' ', digit(byte >> 4), digit(byte & 15)]).skip(1));
}

pub(super) fn from_hex<'a>(texts: impl Texts<'a>) -> Fitted {
    let (mut values, mut bytes, mut misfits) = (BinaryBuilder::new(), Vec::new(), Vec::new());
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    for (row, text) in texts.enumerate() {
        bytes.clear();
        let is_hex = text.unwrap_or_default().chunks(3).all(|pair| match *pair {
            [high, low] | [high, low, b' '] => {
                digit(high).zip(digit(low)).map(|(high, low)| bytes.push(high << 4 | low)).is_some()
            }
            _ => false,
        });
        misfits.extend((!is_hex).then_some(row));
        values.append_option(text.filter(|_| is_hex).map(|_| &bytes));
    }
    Fitted { array: Arc::new(values.finish()), misfits, rounded: 0 }
}
