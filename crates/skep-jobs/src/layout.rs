//! A query's rows as text, and the layouts that give each row one line: TSV and CSV.

use arrow::array::RecordBatch;
use skep_error::Result;
use skep_types::{Column, Printer, pad_chars};

/// Turns rows into bytes.
pub trait Layout {
    fn begin(&mut self, _out: &mut Vec<u8>) {}
    fn row(&mut self, values: &[Printer], row: usize, out: &mut Vec<u8>);
    fn end(&mut self, _out: &mut Vec<u8>) {}

    fn batch(&mut self, batch: &RecordBatch, columns: &[Column], out: &mut Vec<u8>) -> Result<()> {
        let shown = batch.columns().iter().zip(columns).map(|(array, column)| pad_chars(array, &column.hive_type));
        let shown = shown.collect::<Result<Vec<_>>>()?;
        let values = shown.iter().map(|array| Printer::new(array)).collect::<Result<Vec<_>>>()?;
        (0..batch.num_rows()).for_each(|row| self.row(&values, row, out));
        Ok(())
    }
}

pub struct Delimited {
    header: Option<Vec<String>>,
    separator: u8,
    null: &'static [u8],
    /// Rewrites the value at the end of the buffer, which starts at the given place, if it needs it.
    protect: fn(&mut Vec<u8>, usize),
    /// For each column, whether its values are kept from becoming formulas. Empty unless a spreadsheet is to read them.
    defuses: Vec<bool>,
}

impl Delimited {
    /// As Hive's command line prints, except that a tab or a line break in a value cannot split it.
    pub fn tsv(header: Option<Vec<String>>) -> Self {
        Self { header, separator: b'\t', null: b"NULL", protect: escape, defuses: Vec::new() }
    }

    /// RFC 4180. NULL is an empty field, and the empty string is `""`.
    pub fn csv(header: Option<Vec<String>>) -> Self {
        Self { header, separator: b',', null: b"", protect: quote, defuses: Vec::new() }
    }

    /// CSV for Excel. A byte order mark says that it is UTF-8, and text that would be run as a formula gets a `'`.
    pub fn spreadsheet(columns: &[Column]) -> Self {
        let header = columns.iter().map(|column| column.name.clone()).collect();
        Self {
            defuses: columns.iter().map(|column| !column.hive_type.is_numeric()).collect(),
            ..Self::csv(Some(header))
        }
    }

    /// `write` appends a value, or gives false for NULL.
    fn line<T>(
        &self,
        values: &[T],
        defuses: impl Fn(usize) -> bool,
        out: &mut Vec<u8>,
        write: impl Fn(&T, &mut Vec<u8>) -> bool,
    ) {
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                out.push(self.separator);
            }
            let start = out.len();
            if !write(value, out) {
                out.extend_from_slice(self.null);
            } else if defuses(index) {
                defuse(out, start);
            } else {
                (self.protect)(out, start);
            }
        }
        out.push(b'\n');
    }
}

impl Layout for Delimited {
    fn begin(&mut self, out: &mut Vec<u8>) {
        let is_for_spreadsheet = !self.defuses.is_empty();
        if is_for_spreadsheet {
            out.extend_from_slice("\u{feff}".as_bytes());
        }
        if let Some(names) = &self.header {
            self.line(
                names,
                |_| is_for_spreadsheet,
                out,
                |name, out| {
                    out.extend_from_slice(name.as_bytes());
                    true
                },
            );
        }
    }

    fn row(&mut self, values: &[Printer], row: usize, out: &mut Vec<u8>) {
        let defuses = |index| self.defuses.get(index) == Some(&true);
        self.line(values, defuses, out, |value, out| (!value.is_null(row)).then(|| value.write(row, out)).is_some());
    }
}

/// Whether any byte is one of these. It does not stop early, so that it compiles to vector instructions.
fn holds<const N: usize>(text: &[u8], bytes: [u8; N]) -> bool {
    text.iter().fold(false, |found, byte| found | bytes.contains(byte))
}

fn escape(out: &mut Vec<u8>, start: usize) {
    if holds(&out[start..], *b"\t\n\r") {
        for byte in out.split_off(start) {
            match byte {
                b'\t' | b'\n' | b'\r' => out.extend(byte.escape_ascii()),
                _ => out.push(byte),
            }
        }
    }
}

fn quote(out: &mut Vec<u8>, start: usize) {
    if out.len() == start || holds(&out[start..], *b",\"\n\r") {
        enclose(out, start);
    }
}

/// Some spreadsheets also split at `;` or a tab, and some trim a field before they look for a formula.
fn defuse(out: &mut Vec<u8>, start: usize) {
    if matches!(out[start..].iter().find(|byte| **byte != b' '), Some(b'=' | b'+' | b'-' | b'@' | b'\t' | b'\r')) {
        out.insert(start, b'\'');
    }
    if holds(&out[start..], *b";\t") { enclose(out, start) } else { quote(out, start) }
}

fn enclose(out: &mut Vec<u8>, start: usize) {
    let text = out.split_off(start);
    out.push(b'"');
    text.into_iter().for_each(|byte| out.extend(std::iter::repeat_n(byte, if byte == b'"' { 2 } else { 1 })));
    out.push(b'"');
}
