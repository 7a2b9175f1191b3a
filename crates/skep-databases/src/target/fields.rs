//! Values as text for a server: the fields of `LOAD DATA` or `COPY`, or the literals of `INSERT`.

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, StringArray};
use arrow::datatypes::DataType;
use skep_error::Result;
use skep_types::Printer;

/// How a kind of statement writes its values.
pub(crate) struct Syntax {
    pub(crate) null: &'static [u8],
    pub(crate) separator: u8,
    pub(crate) quote: Option<u8>,
    pub(crate) before_hex: &'static [u8],
    /// Each byte that needs a backslash, and what then stands for it.
    pub(crate) escapes: &'static [(u8, u8)],
}

impl Syntax {
    pub(crate) fn write_text(&self, text: &[u8], out: &mut Vec<u8>) {
        out.extend(self.quote);
        if self.needs_escapes(text) {
            for &byte in text {
                match self.escapes.iter().find(|(special, _)| *special == byte) {
                    Some(&(_, stand_in)) => out.extend_from_slice(&[b'\\', stand_in]),
                    None => out.push(byte),
                }
            }
        } else {
            out.extend_from_slice(text);
        }
        out.extend(self.quote);
    }

    /// In hex, since MySQL refuses some raw bytes in a stream of utf8mb4.
    pub(crate) fn write_bytes(&self, bytes: &[u8], out: &mut Vec<u8>) {
        const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
        out.extend_from_slice(self.before_hex);
        out.extend(self.quote);
        out.extend(bytes.iter().flat_map(|byte| [DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]));
        out.extend(self.quote);
    }

    fn needs_escapes(&self, text: &[u8]) -> bool {
        self.escapes.iter().any(|&(special, _)| memchr::memchr(special, text).is_some())
    }
}

/// The checked columns of one batch.
pub(crate) struct Fields<'a> {
    syntax: &'static Syntax,
    columns: Vec<Field<'a>>,
}

struct Field<'a> {
    printer: Printer<'a>,
    form: Form<'a>,
}

enum Form<'a> {
    Bare,
    /// Quoted, with nothing to escape in the whole array.
    Quoted(u8),
    Text(&'a StringArray),
    Bytes(&'a BinaryArray),
}

impl<'a> Fields<'a> {
    pub(crate) fn new(arrays: &'a [ArrayRef], syntax: &'static Syntax) -> Result<Self> {
        let columns = arrays.iter().map(|array| Ok(Field { printer: Printer::new(array)?, form: form(array, syntax) }));
        Ok(Self { syntax, columns: columns.collect::<Result<_>>()? })
    }

    /// Appends a row's values, with separators between them.
    #[inline]
    pub(crate) fn write_row(&self, row: usize, out: &mut Vec<u8>) {
        for column in 0..self.columns.len() {
            self.write(column, row, out);
            out.push(self.syntax.separator);
        }
        out.pop();
    }

    #[inline]
    pub(crate) fn write(&self, column: usize, row: usize, out: &mut Vec<u8>) {
        let Field { printer, form } = &self.columns[column];
        match *form {
            _ if printer.is_null(row) => out.extend_from_slice(self.syntax.null),
            Form::Bare => printer.write(row, out),
            Form::Quoted(quote) => {
                out.push(quote);
                printer.write(row, out);
                out.push(quote);
            }
            Form::Text(strings) => self.syntax.write_text(strings.value(row).as_bytes(), out),
            Form::Bytes(bytes) => self.syntax.write_bytes(bytes.value(row), out),
        }
    }
}

fn form<'a>(array: &'a dyn Array, syntax: &Syntax) -> Form<'a> {
    let quoted = syntax.quote.map_or(Form::Bare, Form::Quoted);
    match array.data_type() {
        DataType::Binary => Form::Bytes(array.as_binary()),
        DataType::Utf8 => {
            let strings = array.as_string::<i32>();
            if syntax.needs_escapes(own_bytes(strings)) { Form::Text(strings) } else { quoted }
        }
        DataType::Date32 | DataType::Timestamp(..) => quoted,
        _ => Form::Bare,
    }
}

/// A slice shares the bytes of the whole array.
pub(super) fn own_bytes(strings: &StringArray) -> &[u8] {
    let offsets = strings.value_offsets();
    &strings.value_data()[offsets[0] as usize..offsets[strings.len()] as usize]
}
