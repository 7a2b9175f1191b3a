//! Values as text for the server: the fields of `LOAD DATA`, or the literals of `INSERT`.

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, StringArray};
use arrow::datatypes::DataType;
use skep_error::Result;
use skep_types::Printer;

/// How a kind of statement writes its values.
pub(super) struct Syntax {
    null: &'static [u8],
    separator: u8,
    quote: Option<u8>,
    before_hex: Option<u8>,
    /// The bytes that take a backslash.
    special: [u8; 3],
}

pub(super) const FIELDS: Syntax =
    Syntax { null: b"\\N", separator: b'\t', quote: None, before_hex: None, special: *b"\\\t\n" };
pub(super) const LITERALS: Syntax =
    Syntax { null: b"NULL", separator: b',', quote: Some(b'\''), before_hex: Some(b'X'), special: *b"\\'\0" };

impl Syntax {
    pub(super) fn write_text(&self, text: &[u8], out: &mut Vec<u8>) {
        out.extend(self.quote);
        let mut start = 0;
        for at in self.specials(text) {
            out.extend_from_slice(&text[start..at]);
            out.push(b'\\');
            start = at;
        }
        out.extend_from_slice(&text[start..]);
        out.extend(self.quote);
    }

    /// In hex, since MySQL refuses some raw bytes in a stream of utf8mb4.
    pub(super) fn write_bytes(&self, bytes: &[u8], out: &mut Vec<u8>) {
        const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
        out.extend(self.before_hex);
        out.extend(self.quote);
        out.extend(bytes.iter().flat_map(|byte| [DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]));
        out.extend(self.quote);
    }

    fn specials<'a>(&self, text: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
        let [first, second, third] = self.special;
        memchr::memchr3_iter(first, second, third, text)
    }
}

/// The checked columns of one batch.
pub(super) struct Fields<'a> {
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
    pub(super) fn new(arrays: &'a [ArrayRef], syntax: &'static Syntax) -> Result<Self> {
        let columns = arrays.iter().map(|array| Ok(Field { printer: Printer::new(array)?, form: form(array, syntax) }));
        Ok(Self { syntax, columns: columns.collect::<Result<_>>()? })
    }

    /// Appends a row's values, with separators between them.
    #[inline]
    pub(super) fn write_row(&self, row: usize, out: &mut Vec<u8>) {
        for column in 0..self.columns.len() {
            self.write(column, row, out);
            out.push(self.syntax.separator);
        }
        out.pop();
    }

    #[inline]
    pub(super) fn write(&self, column: usize, row: usize, out: &mut Vec<u8>) {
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
            // A slice shares the bytes of the whole array.
            let offsets = strings.value_offsets();
            let own = &strings.value_data()[offsets[0] as usize..offsets[strings.len()] as usize];
            if syntax.specials(own).next().is_some() { Form::Text(strings) } else { quoted }
        }
        DataType::Date32 | DataType::Timestamp(..) => quoted,
        _ => Form::Bare,
    }
}
