//! Spark's `USING csv`: typed columns, quotes only where they are needed, and an empty field for NULL.

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, TimestampMicrosecondArray};
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::{Column, HiveType, Printer};

use super::cells::Cells;
use super::lines::MAX_LINE_BYTES;
use super::search::find_any;
use super::syntax::{Block, LineEncoder, LineParser, Syntax};
use super::times::TimeFormats;
use super::{BYTE_ORDER_MARK, TextFormat, is_line_break};
use crate::{Flaw, Properties, parse_scalars};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct SparkCsv {
    separator: Vec<u8>,
    quote: u8,
    escape: u8,
    null: Vec<u8>,
    times: TimeFormats,
}

impl SparkCsv {
    pub(super) fn new(properties: &Properties) -> Result<Self> {
        let text = |name, default| properties.get(name).map_or(default, String::as_str).as_bytes();
        let character = |name, default| match text(name, default) {
            &[byte] if !is_line_break(byte) => Ok(byte),
            _ => Err(Error::invalid(format!("the {name} of a CSV file is one ASCII character"))),
        };
        let (separator, quote, escape) =
            (text("sep", ",").to_vec(), character("quote", "\"")?, character("escape", "\\")?);
        if separator.is_empty() || separator.iter().any(|&byte| is_line_break(byte) || byte == quote) {
            return Err(Error::invalid("the separator of a CSV file is empty, or holds a quote or a line break"));
        }
        Ok(Self {
            separator,
            quote,
            escape,
            null: text("nullValue", "").to_vec(),
            times: TimeFormats::new(properties)?,
        })
    }

    pub(super) fn separator(&self) -> &[u8] {
        &self.separator
    }

    pub(super) fn parser(&self, leading: usize) -> impl LineParser + use<> {
        Parser { csv: self.clone(), cells: Cells::new(leading), fields: Vec::new() }
    }

    pub(super) fn check_column(Column { name, hive_type, .. }: &Column) -> Result<()> {
        if hive_type.is_nested() || *hive_type == HiveType::Binary {
            return Err(Error::unsupported(format!("CSV cannot hold the {hive_type} of column {name}"))
                .hint("make a string of it in the query"));
        }
        Ok(())
    }

    pub(super) fn encoder<'a>(&'a self, columns: &[Column], batch: &'a RecordBatch) -> Result<Encoder<'a>> {
        columns.iter().try_for_each(Self::check_column)?;
        let printers = batch.columns().iter().map(|array| Printer::new(array)).collect::<Result<_>>()?;
        Ok(Encoder { csv: self, arrays: batch.columns(), printers })
    }

    /// Appends the text of each field to `out`, and tells `found` where, unless the field is NULL.
    fn split(&self, mut line: &[u8], out: &mut Vec<u8>, mut found: impl FnMut(Option<Range<usize>>)) -> Result<()> {
        loop {
            let start = out.len();
            if let Some(inside) = line.strip_prefix(&[self.quote]) {
                line = self.unquote(inside, out)?;
            }
            let end = self.find_separator(line);
            out.extend_from_slice(&line[..end.unwrap_or(line.len())]);
            found(Some(start..out.len()).filter(|range| !range.is_empty() && out[start..] != self.null[..]));
            match end {
                Some(end) => line = &line[end + self.separator.len()..],
                None => return Ok(()),
            }
        }
    }

    fn find_separator(&self, text: &[u8]) -> Option<usize> {
        memchr::memchr_iter(self.separator[0], text).find(|&at| text[at..].starts_with(&self.separator))
    }

    /// Returns what follows the closing quote.
    fn unquote<'t>(&self, mut text: &'t [u8], out: &mut Vec<u8>) -> Result<&'t [u8]> {
        while let Some(at) = memchr::memchr2(self.quote, self.escape, text) {
            out.extend_from_slice(&text[..at]);
            let (mark, rest) = (text[at], &text[at + 1..]);
            let (kept, rest) = match rest.split_first() {
                Some((&next, after)) if next == self.quote || next == mark => (next, after),
                _ if mark == self.quote => return Ok(rest),
                _ => (mark, rest),
            };
            out.push(kept);
            text = rest;
        }
        Err(Error::invalid("a quote is still open at the end of the line")
            .hint("a value cannot have several lines here: load such a file with `skep import`"))
    }
}

impl TextFormat {
    /// The fields in the first line of one of Spark's CSV files. An empty file has none.
    pub fn first_fields(&self, content: impl Read) -> Result<Vec<Option<String>>> {
        let Syntax::SparkCsv(csv) = &self.syntax else {
            return Err(Error::internal("only CSV has a first line of fields"));
        };
        let (mut bytes, mut decoded) = (Vec::new(), Vec::new());
        BufReader::new(content.take(MAX_LINE_BYTES as u64)).read_until(b'\n', &mut bytes)?;
        let mut lines = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes).split(|&byte| is_line_break(byte));
        let Some(line) = lines.next().filter(|line| !line.is_empty()) else { return Ok(Vec::new()) };
        match self.charset {
            Some(charset) => charset.decode(line, &mut decoded)?,
            None => decoded.extend_from_slice(line),
        }
        let (mut fields, mut ranges) = (Vec::new(), Vec::new());
        csv.split(&decoded, &mut fields, |range| ranges.push(range))?;
        Ok(ranges.into_iter().map(|range| Some(String::from_utf8_lossy(&fields[range?]).into_owned())).collect())
    }
}

struct Parser {
    csv: SparkCsv,
    /// Ranges of `fields`.
    cells: Cells,
    fields: Vec<u8>,
}

impl LineParser for Parser {
    fn split(&mut self, Block { bytes, lines }: Block<'_>) -> Result<()> {
        self.cells.reset(lines.len());
        self.fields.clear();
        for (row, line) in lines.iter().enumerate() {
            let mut column = 0;
            self.csv.split(&bytes[line.clone()], &mut self.fields, |range| {
                range.into_iter().for_each(|range| self.cells.set(row, column, range));
                column += 1;
            })?;
        }
        Ok(())
    }

    fn column(&self, _: &[u8], position: usize, hive_type: &HiveType) -> Result<ArrayRef> {
        let texts = self.cells.column(position).map(|range| range.map(|range| &self.fields[range]));
        if *hive_type != HiveType::Timestamp {
            return parse_scalars(hive_type, texts);
        }
        Ok(std::sync::Arc::new(texts.map(|text| self.csv.times.parse(text?)).collect::<TimestampMicrosecondArray>()))
    }
}

pub(super) struct Encoder<'a> {
    csv: &'a SparkCsv,
    arrays: &'a [ArrayRef],
    printers: Vec<Printer<'a>>,
}

impl LineEncoder for Encoder<'_> {
    fn columns(&self) -> usize {
        self.printers.len()
    }

    fn field(&self, row: usize, column: usize, out: &mut Vec<u8>) -> Result<(), Flaw> {
        let (csv, printer) = (self.csv, &self.printers[column]);
        if column > 0 {
            out.extend_from_slice(&csv.separator);
        }
        let start = out.len();
        if printer.is_null(row) {
            out.extend_from_slice(&csv.null);
            // A row that is one empty field would be a blank line, which is no row.
            if !csv.null.is_empty() || self.columns() > 1 {
                return Ok(());
            }
        } else {
            printer.write(row, out);
        }
        let end = out.len();
        if out[start..].iter().any(|&byte| is_line_break(byte)) {
            return Err(Flaw::QuotedLineBreak);
        }
        if end > start && !out[start..].iter().any(|byte| *byte == csv.quote || csv.separator.contains(byte)) {
            return Ok(());
        }
        out.push(csv.quote);
        for at in start..end {
            if out[at] == csv.quote || out[at] == csv.escape {
                out.push(csv.escape);
            }
            out.push(out[at]);
        }
        out.push(csv.quote);
        out.drain(start..end);
        Ok(())
    }

    fn is_flawless(&self, column: usize) -> bool {
        let texts = self.arrays[column].as_string_opt::<i32>();
        texts.is_none_or(|texts| texts.is_empty() || find_any(b"\n\r", texts.value_data()).is_none())
    }
}
