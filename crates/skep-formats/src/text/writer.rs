//! Writing a text file.

use std::io::{self, Write};

use arrow::array::RecordBatch;
use skep_error::{Error, Result};
use skep_types::Column;

use super::encode::Encoder;
use super::{BYTE_ORDER_MARK, TextFormat, is_line_break};
use crate::format::check_types;
use crate::{Compressor, FileWriter, Unwritable, compress};

/// Lines are passed on in pieces of about this size, which stay in the processor's cache.
const BUFFER_BYTES: usize = 256 << 10;

impl TextFormat {
    pub(crate) fn unwritable(&self, columns: &[Column], batch: &RecordBatch) -> Vec<Unwritable> {
        // A fault of the whole batch is no one value's, and `write` reports it.
        let Ok(encoders) = self.encoders(columns, batch) else { return Vec::new() };
        let (mut found, mut field) = (Vec::new(), Vec::new());
        for (column, encoder) in encoders.iter().enumerate().filter(|(_, encoder)| !encoder.is_flawless()) {
            for row in 0..batch.num_rows() {
                field.clear();
                if let Err(reason) = encoder.write(row, &mut field) {
                    found.push(Unwritable { row, column, reason });
                }
            }
        }
        found
    }

    pub(crate) fn writer(&self, columns: &[Column], out: Box<dyn Write + Send>) -> Result<Box<dyn FileWriter>> {
        columns.iter().try_for_each(Self::check_depth)?;
        if columns.len() > 1 && is_line_break(self.field_delimiter()) {
            return Err(Error::refused("the field delimiter is a line break, so every column would become a row"));
        }
        let sink = Sink(compress(self.codec, out));
        let mut writer =
            TextWriter { format: self.clone(), columns: columns.to_vec(), lines: Vec::new(), started: false, sink };
        writer.write_header();
        Ok(Box::new(writer))
    }

    fn encoders<'a>(&'a self, columns: &[Column], batch: &'a RecordBatch) -> Result<Vec<Encoder<'a>>> {
        check_types(columns, batch)?;
        columns.iter().zip(batch.columns()).map(|(column, array)| Encoder::new(self, column, array)).collect()
    }
}

struct TextWriter {
    format: TextFormat,
    columns: Vec<Column>,
    lines: Vec<u8>,
    started: bool,
    sink: Sink,
}

impl TextWriter {
    /// Readers skip the table's header lines in every file, so without these they would skip rows.
    fn write_header(&mut self) {
        if self.format.header_lines == 0 {
            return;
        }
        for (index, column) in self.columns.iter().enumerate() {
            if index > 0 {
                self.lines.push(self.format.field_delimiter());
            }
            self.lines.extend(column.name.bytes().filter(|&byte| !is_line_break(byte)));
        }
        self.lines.resize(self.lines.len() + self.format.header_lines, b'\n');
    }
}

impl FileWriter for TextWriter {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let encoders = self.format.encoders(&self.columns, batch)?;
        let delimiter = self.format.field_delimiter();
        for row in 0..batch.num_rows() {
            for (encoder, column) in encoders.iter().zip(&self.columns) {
                encoder.write(row, &mut self.lines).map_err(|flaw| flaw.in_column(column))?;
                self.lines.push(delimiter);
            }
            if let Some(last) = self.lines.last_mut() {
                *last = b'\n';
            }
            if self.lines.len() >= BUFFER_BYTES {
                self.sink.take(&mut self.lines, &mut self.started)?;
            }
        }
        Ok(())
    }

    fn buffered_bytes(&self) -> usize {
        self.lines.capacity() + self.sink.0.buffered_bytes()
    }

    fn flush_buffered(&mut self) -> Result<()> {
        self.sink.take(&mut std::mem::take(&mut self.lines), &mut self.started)?;
        Ok(self.sink.0.flush_buffered()?)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.lines.resize(self.lines.len() + self.format.footer_lines, b'\n');
        self.flush_buffered()?;
        self.sink.0.finish()?;
        Ok(())
    }
}

struct Sink(Compressor<Box<dyn Write + Send>>);

impl Sink {
    fn take(&mut self, lines: &mut Vec<u8>, started: &mut bool) -> io::Result<()> {
        let out = &mut self.0;
        // Readers drop one mark from the start of a file, so a value that begins with one needs another before it.
        if !*started && lines.starts_with(BYTE_ORDER_MARK) {
            out.write_all(BYTE_ORDER_MARK)?;
        }
        *started |= !lines.is_empty();
        out.write_all(lines)?;
        lines.clear();
        Ok(())
    }
}
