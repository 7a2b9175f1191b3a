//! `OpenCSVSerde`: quoted fields, one row to a line. Its rules are those of opencsv 2.3, not of RFC 4180.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, new_null_array};
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::{Column, HiveType, Printer};

use super::cells::Cells;
use super::search::{find_any, places};
use super::syntax::{Block, LineEncoder, LineParser};
use crate::{Flaw, Properties, parse_scalars};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Csv {
    /// Each is one character.
    separator: Vec<u8>,
    quote: Vec<u8>,
    escape: Vec<u8>,
    /// Whether a quote is written twice, rather than after the escape. Both are read.
    doubles_quotes: bool,
    /// Whether the table accepts that NULL reads back as an empty string.
    null_as_empty: bool,
}

impl Csv {
    pub(super) fn new(properties: &Properties) -> Result<Self> {
        let character = |name: &str, default| match properties.get(name).map(|text| text.chars().next()) {
            None => Ok(default),
            Some(None | Some('\n' | '\r')) => Err(Error::invalid(format!("{name} is empty or a line break"))),
            Some(Some(character)) => Ok(character),
        };
        let (separator, quote) = (character("separatorChar", ',')?, character("quoteChar", '"')?);
        // Hive takes `"` for no choice at all, and then reads with a backslash.
        let chosen_escape = Some(character("escapeChar", '"')?).filter(|&escape| escape != '"');
        let escape = chosen_escape.unwrap_or('\\');
        if separator == quote || separator == escape || quote == escape {
            return Err(Error::invalid("separatorChar, quoteChar and escapeChar must differ"));
        }
        let [separator, quote, escape] = [separator, quote, escape].map(|character| character.to_string().into_bytes());
        let null_as_empty = properties.get("serialization.null.format").is_some_and(String::is_empty);
        Ok(Self { separator, quote, escape, doubles_quotes: chosen_escape.is_none(), null_as_empty })
    }

    pub(super) fn separator(&self) -> &[u8] {
        &self.separator
    }

    pub(super) fn parser(&self, leading: usize) -> impl LineParser + use<> {
        Parser { csv: self.clone(), cells: Cells::new(leading), rewritten: Vec::new() }
    }

    pub(super) fn encoder<'a>(&'a self, columns: &[Column], batch: &'a RecordBatch) -> Result<Encoder<'a>> {
        if let Some(Column { name, hive_type, .. }) =
            columns.iter().find(|column| column.hive_type.is_nested() || column.hive_type == HiveType::Binary)
        {
            return Err(Error::unsupported(format!("OpenCSVSerde cannot hold the {hive_type} of column {name}"))
                .hint("make a string of it in the query"));
        }
        let printers = batch.columns().iter().map(|array| Printer::new(array)).collect::<Result<_>>()?;
        Ok(Encoder { csv: self, arrays: batch.columns(), printers })
    }

    /// The quote or escape that `text` starts with.
    fn special(&self, text: &[u8]) -> Option<&[u8]> {
        [&self.quote[..], &self.escape].into_iter().find(|special| text.starts_with(special))
    }

    /// Appends the text of the field at `start`, and says where the next one starts, if there is one.
    fn unquote(&self, line: &[u8], start: usize, out: &mut Vec<u8>) -> Result<Option<usize>> {
        let (mut at, mut quoted, mut begun, first) = (start, false, false, out.len());
        while let Some(&byte) = line.get(at) {
            if !quoted && line[at..].starts_with(&self.separator) {
                return Ok(Some(at + self.separator.len()));
            }
            let Some(special) = self.special(&line[at..]) else {
                out.push(byte);
                (at, begun) = (at + 1, true);
                continue;
            };
            let (before, after, is_quote) = (&line[..at], &line[at + special.len()..], special == self.quote);
            let protected = self.special(after).filter(|next| (quoted || begun) && (!is_quote || *next == self.quote));
            if let Some(protected) = protected {
                out.extend_from_slice(protected);
            } else if is_quote {
                // A quote inside a field is kept, except in the first three characters of a line.
                let is_inside = before.iter().filter(|&&byte| byte & 0xC0 != 0x80).nth(2).is_some()
                    && !before.ends_with(&self.separator)
                    && !(after.is_empty() || after.starts_with(&self.separator));
                if is_inside && out.len() > first && out[first..].iter().rev().all(u8::is_ascii_whitespace) {
                    out.truncate(first);
                } else if is_inside {
                    out.extend_from_slice(special);
                }
                quoted = !quoted;
            }
            begun ^= is_quote;
            at += special.len() + protected.map_or(0, <[u8]>::len);
        }
        // Hive drops this field and those after it, and makes another row of the rest.
        if quoted {
            return Err(Error::invalid("a quote is still open at the end of the line")
                .hint("OpenCSVSerde has no values of several lines: load such a file with `skep import`")
                .hint("if quotes mean nothing in these files, use ROW FORMAT DELIMITED"));
        }
        Ok(None)
    }
}

struct Parser {
    csv: Csv,
    /// A range beyond the block is in `rewritten`.
    cells: Cells,
    /// The fields that are not in the block as they read.
    rewritten: Vec<u8>,
}

impl Parser {
    /// Takes fields for as long as they are bare or simply quoted, and says where the first other one starts.
    #[inline]
    fn take_simple(&mut self, bytes: &[u8], rest: Range<usize>, row: usize, column: &mut usize) -> Option<usize> {
        let Csv { separator, quote, escape, .. } = &self.csv;
        let (&[separator], &[quote], &[escape]) = (&separator[..], &quote[..], &escape[..]) else {
            return Some(rest.start);
        };
        let (mut start, mut specials) = (rest.start, places(bytes, rest.clone(), [separator, quote, escape]));
        loop {
            let (mut end, mut quotes) = (specials.next().unwrap_or(rest.end), 0);
            if end == start && end < rest.end && bytes[end] == quote {
                let closing = specials.find(|&at| bytes[at] != separator).filter(|&at| bytes[at] == quote);
                (end, quotes) = (specials.next().unwrap_or(rest.end), 1);
                if closing != Some(end - 1) {
                    return Some(start);
                }
            }
            if end < rest.end && bytes[end] != separator {
                return Some(start);
            }
            self.cells.set(row, *column, start + quotes..end - quotes);
            if end == rest.end {
                return None;
            }
            (start, *column) = (end + 1, *column + 1);
        }
    }
}

impl LineParser for Parser {
    /// Looks at whole lines, so that an open quote fails every query and not only some.
    fn split(&mut self, Block { bytes, lines }: Block<'_>) -> Result<()> {
        self.cells.reset(lines.len());
        self.rewritten.clear();
        for (row, line) in lines.iter().enumerate() {
            let (mut next, mut column) = (Some(line.start).filter(|_| !line.is_empty()), 0);
            while let Some(start) = next.and_then(|next| self.take_simple(bytes, next..line.end, row, &mut column)) {
                let first = self.rewritten.len();
                next = self.csv.unquote(&bytes[line.clone()], start - line.start, &mut self.rewritten)?;
                next = next.map(|next| line.start + next);
                self.cells.set(row, column, bytes.len() + first..bytes.len() + self.rewritten.len());
                column += 1;
            }
        }
        Ok(())
    }

    fn column(&self, bytes: &[u8], position: usize, hive_type: &HiveType) -> Result<ArrayRef> {
        // CASCADE can give a partition a nested column, which its lines end before.
        if hive_type.is_nested() && self.cells.column(position).all(|range| range.is_none()) {
            return Ok(new_null_array(&hive_type.to_arrow(), self.cells.column(position).len()));
        }
        parse_scalars(hive_type, self.cells.texts(position, bytes, &self.rewritten))
    }
}

pub(super) struct Encoder<'a> {
    csv: &'a Csv,
    arrays: &'a [ArrayRef],
    printers: Vec<Printer<'a>>,
}

impl Encoder<'_> {
    /// Escapes `out[start..]`. Hive leaves a backslash single, and loses it when it reads.
    fn protect(&self, start: usize, out: &mut Vec<u8>) -> Result<(), Flaw> {
        let (csv, end) = (self.csv, out.len());
        for at in start..end {
            match csv.special(&out[at..end]) {
                _ if super::is_line_break(out[at]) => return Err(Flaw::QuotedLineBreak),
                Some(special) if csv.doubles_quotes => out.extend_from_slice(special),
                Some(_) => out.extend_from_slice(&csv.escape),
                None => {}
            }
            out.push(out[at]);
        }
        out.drain(start..end);
        Ok(())
    }
}

impl LineEncoder for Encoder<'_> {
    fn columns(&self) -> usize {
        self.printers.len()
    }

    #[inline]
    fn field(&self, row: usize, column: usize, out: &mut Vec<u8>) -> Result<(), Flaw> {
        let (csv, printer) = (self.csv, &self.printers[column]);
        if printer.is_null(row) && !csv.null_as_empty {
            // Only the fields that a short line lacks read as NULL.
            let ends_line = self.printers[column..].iter().all(|later| later.is_null(row));
            return if ends_line { Ok(()) } else { Err(Flaw::NullInCsv) };
        }
        if column > 0 {
            out.extend_from_slice(&csv.separator);
        }
        if printer.is_null(row) {
            return Ok(());
        }
        out.extend_from_slice(&csv.quote);
        let (start, specials) = (out.len(), [csv.quote[0], csv.escape[0], b'\n', b'\r']);
        printer.write(row, out);
        if out[start..].iter().fold(false, |any, byte| any | specials.contains(byte)) {
            self.protect(start, out)?;
        }
        out.extend_from_slice(&csv.quote);
        Ok(())
    }

    fn is_flawless(&self, column: usize) -> bool {
        let array = &self.arrays[column];
        (self.csv.null_as_empty || array.logical_null_count() == 0)
            && array.as_string_opt::<i32>().is_none_or(|texts| find_any(b"\n\r", texts.value_data()).is_none())
    }
}
