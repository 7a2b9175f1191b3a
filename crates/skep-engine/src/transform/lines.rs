//! Rows to the lines that a program reads, and its lines back to rows.

use std::io::{Cursor, Write};

use arrow::array::RecordBatch;
use skep_error::{Error, Result};
use skep_formats::{Batches, FileFormat, Properties, Selection, Split, StoredAs};
use skep_hiveql::ast::{self, StorageClause};
use skep_types::{Column, HiveType, Printer};

use crate::storage_clause;

const BATCH_ROWS: usize = 8192;

pub(super) struct Lines {
    input_columns: Vec<Column>,
    /// `None` is Hive's default: tabs, `\N`, and JSON for nested values.
    input: Option<FileFormat>,
    pub(super) output_columns: Vec<Column>,
    output: FileFormat,
    /// Whether a tab, a line break and a backslash in a value are written `\t`, `\n`, `\r` and `\\`.
    escapes_input: bool,
    escapes_output: bool,
}

impl Lines {
    pub(super) fn new(program: &ast::Program, input_columns: Vec<Column>, escapes: bool) -> Result<Self> {
        let mut properties = Properties::new();
        let mut output_columns: Vec<_> =
            program.columns.iter().map(|(name, hive_type)| Column::new(&name.name, hive_type.clone())).collect();
        let is_plain = program.output_format.row_format.is_none();
        if output_columns.is_empty() {
            output_columns = ["key", "value"].map(|name| Column::new(name, HiveType::String)).into();
            properties.insert("serialization.last.column.takes.rest".to_owned(), "true".to_owned());
        }
        if is_plain {
            properties.insert("field.delim".to_owned(), "\t".to_owned());
            properties.extend(escapes.then(|| ("escape.delim".to_owned(), "\\".to_owned())));
        }
        let input = program.input_format.row_format.as_ref().map(|_| format(&program.input_format, Properties::new()));
        Ok(Self {
            input_columns,
            input: input.transpose()?,
            output_columns,
            output: format(&program.output_format, properties)?,
            escapes_input: escapes,
            escapes_output: escapes && is_plain,
        })
    }

    pub(super) fn write(
        &self,
        batches: impl Iterator<Item = RecordBatch>,
        mut out: Box<dyn Write + Send>,
    ) -> Result<()> {
        if let Some(format) = &self.input {
            let mut writer = format.writer(&self.input_columns, out)?;
            for batch in batches {
                writer.write(&batch)?;
            }
            return writer.finish();
        }
        let (mut text, mut value) = (Vec::new(), Vec::new());
        for batch in batches {
            let printers = batch.columns().iter().map(|column| Printer::new(column)).collect::<Result<Vec<_>>>()?;
            text.clear();
            for row in 0..batch.num_rows() {
                for (index, printer) in printers.iter().enumerate() {
                    if printer.is_null(row) {
                        text.extend(b"\\N");
                    } else if self.escapes_input {
                        value.clear();
                        printer.write(row, &mut value);
                        escape(&value, &mut text);
                    } else {
                        printer.write(row, &mut text);
                    }
                    text.push(if index + 1 == printers.len() { b'\n' } else { b'\t' });
                }
            }
            out.write_all(&text)?;
        }
        Ok(())
    }

    /// `text` is some whole lines.
    pub(super) fn read(&self, mut text: Vec<u8>) -> Result<Batches> {
        if self.escapes_output {
            // The text format knows `\n` and `\r`, but wants an escaped tab to be a real one.
            let mut is_escaped = false;
            for byte in &mut text {
                if is_escaped && *byte == b't' {
                    *byte = b'\t';
                }
                is_escaped = !is_escaped && *byte == b'\\';
            }
        }
        let bytes = text.len() as u64;
        let split = Split { name: String::new(), content: Box::new(Cursor::new(text)), bytes, range: 0..bytes };
        let selection = Selection::new(self.output_columns.iter().cloned().enumerate().collect(), BATCH_ROWS);
        self.output.read(split, &self.output_columns, &selection, &|_| None)
    }
}

fn format(clause: &StorageClause, mut properties: Properties) -> Result<FileFormat> {
    let (stored_as, given) = storage_clause::resolve(clause)?;
    if stored_as.container() != StoredAs::Text || given.keys().any(|key| key.starts_with("skip.")) {
        return Err(Error::unsupported("a program reads and writes lines of text, with no header or footer"));
    }
    properties.extend(given);
    FileFormat::new(stored_as, &properties)
}

fn escape(value: &[u8], out: &mut Vec<u8>) {
    for &byte in value {
        match byte {
            b'\t' => out.extend(b"\\t"),
            b'\n' => out.extend(b"\\n"),
            b'\r' => out.extend(b"\\r"),
            b'\\' => out.extend(b"\\\\"),
            _ => out.push(byte),
        }
    }
}
