//! Rows as the originals print them: values raw, with a separator between them.

use std::io;

use skep_engine::{Dialect, Rows, Session};
use skep_error::Result;
use skep_terminal::output::{Layout, print_rows};
use skep_types::Printer;

/// How values are spelled.
pub(super) struct Cells {
    pub(super) dialect: Dialect,
    pub(super) null: &'static str,
    pub(super) escapes_line_ends: bool,
    /// The columns that JDBC gives as timestamps, which always show a fraction.
    pub(super) jdbc_timestamps: Vec<usize>,
}

impl Cells {
    #[inline]
    pub(super) fn write(&self, values: &[Printer], column: usize, row: usize, out: &mut Vec<u8>) {
        if values[column].is_null(row) {
            return out.extend_from_slice(self.null.as_bytes());
        }
        let start = out.len();
        match self.dialect {
            Dialect::Hive => values[column].write(row, out),
            Dialect::Spark => values[column].write_as_spark(row, out),
        }
        if self.jdbc_timestamps.contains(&column) && !out[start..].contains(&b'.') {
            out.extend_from_slice(b".0");
        }
        if self.escapes_line_ends {
            replace_bytes(out, start, |byte| match byte {
                b'\n' => Some("\\n"),
                b'\r' => Some("\\r"),
                _ => None,
            });
        }
    }
}

/// Rewrites the value at the end of the buffer, if it needs it.
pub(super) fn replace_bytes(out: &mut Vec<u8>, start: usize, replacement: impl Fn(u8) -> Option<&'static str>) {
    if out[start..].iter().any(|byte| replacement(*byte).is_some()) {
        for byte in out.split_off(start) {
            match replacement(byte) {
                Some(text) => out.extend_from_slice(text.as_bytes()),
                None => out.push(byte),
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Quoting {
    Never,
    /// `'value'`, whatever it holds.
    Apostrophes,
    /// As in RFC 4180.
    WhenNeeded,
}

pub(super) struct Separated {
    pub(super) header: Option<Vec<String>>,
    pub(super) cells: Cells,
    pub(super) separator: String,
    pub(super) quoting: Quoting,
}

impl Separated {
    fn line(&self, columns: usize, out: &mut Vec<u8>, write: impl Fn(usize, &mut Vec<u8>)) {
        let separator = self.separator.as_bytes();
        for column in 0..columns {
            match separator {
                _ if column == 0 => {}
                [byte] => out.push(*byte),
                _ => out.extend_from_slice(separator),
            }
            let start = out.len();
            write(column, out);
            let quote = match self.quoting {
                Quoting::Apostrophes => b'\'',
                Quoting::WhenNeeded if needs_quotes(&out[start..], separator) => {
                    replace_bytes(out, start, |byte| (byte == b'"').then_some("\"\""));
                    b'"'
                }
                _ => continue,
            };
            out.insert(start, quote);
            out.push(quote);
        }
        out.push(b'\n');
    }
}

fn needs_quotes(value: &[u8], separator: &[u8]) -> bool {
    value.iter().any(|byte| b"\"\r\n".contains(byte)) || value.windows(separator.len()).any(|part| part == separator)
}

impl Layout for Separated {
    fn begin(&mut self, out: &mut Vec<u8>) {
        if let Some(names) = &self.header {
            self.line(names.len(), out, |column, out| out.extend_from_slice(names[column].as_bytes()));
        }
    }

    fn row(&mut self, values: &[Printer], row: usize, out: &mut Vec<u8>) {
        self.line(values.len(), out, |column, out| self.cells.write(values, column, row, out));
    }
}

/// The names of a result's columns in a header.
pub(super) fn header(session: &Session, rows: &Rows) -> Vec<String> {
    if session.qualifies_names() {
        rows.qualified_names()
    } else {
        rows.columns().iter().map(|column| column.name.clone()).collect()
    }
}

/// As `hive` and `spark-sql` print. Returns the number of rows.
pub(super) fn print(session: &Session, rows: Rows, may_have_header: bool) -> Result<u64> {
    let is_on = |key| session.has_setting(key, "true");
    let is_spark = session.dialect() == Dialect::Spark;
    let has_header = is_on("hive.cli.print.header") || (is_spark && is_on("spark.sql.cli.print.header"));
    let escapes_line_ends = !is_spark && is_on("hive.cli.print.escape.crlf");
    let layout = Separated {
        header: (has_header && may_have_header).then(|| header(session, &rows)),
        cells: Cells { dialect: session.dialect(), null: "NULL", escapes_line_ends, jdbc_timestamps: Vec::new() },
        separator: "\t".to_owned(),
        quoting: Quoting::Never,
    };
    print_rows(&mut io::stdout(), layout, rows)
}
