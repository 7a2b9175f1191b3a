//! Dividing CSV text into records and fields.

use csv::{ByteRecord, ReaderBuilder};
use memchr::{memchr, memchr_iter, memrchr2};
use skep_error::{Error, Result};

use super::blocks::Block;

const QUOTE: u8 = b'"';

pub(super) fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

/// The length of the whole records at the start of `text`. The last one's line break is left for the next block, and
/// so are the empty rows that follow it, which may turn out to end the file.
pub(super) fn cut(text: &[u8], delimiter: u8) -> usize {
    let last_break = |from: usize, to: usize| memrchr2(b'\r', b'\n', &text[from..to]).map(|at| from + at);
    let (mut quotes, mut outside, mut end) = (memchr_iter(QUOTE, text), 0, 0);
    loop {
        // A quote in the middle of a field is only a character, and a doubled one closes and opens at once.
        let opening = quotes.find(|&at| at == outside || text[at - 1] == delimiter || is_line_break(&text[at - 1]));
        end = last_break(outside, opening.unwrap_or(text.len())).unwrap_or(end);
        match opening.and_then(|_| quotes.next()) {
            Some(closing) => outside = closing + 1,
            None => return without_empty_rows(&text[..end], delimiter).len(),
        }
    }
}

/// `text` up to the end of the last row that holds anything.
pub(super) fn without_empty_rows(text: &[u8], delimiter: u8) -> &[u8] {
    let Some(last) = text.iter().rposition(|byte| *byte != delimiter && !is_line_break(byte)) else { return &[] };
    &text[..text[last..].iter().position(is_line_break).map_or(text.len(), |length| last + length)]
}

/// Lines end in LF, CRLF or CR.
pub(super) fn count_line_breaks(text: &[u8]) -> usize {
    memchr_iter(b'\n', text).count().max(memchr_iter(b'\r', text).count())
}

/// The records in part of a block. The library divides them; what it does not tell is read from the text beside it.
pub(super) struct Records<'a> {
    block: &'a Block,
    text: &'a [u8],
    origin: usize,
    reader: csv::Reader<&'a [u8]>,
    record: ByteRecord,
    /// Whether each field is quoted. Empty if none is.
    quoted: Vec<bool>,
    /// Where in the block the record starts and ends, without its line break.
    pub(super) start: usize,
    pub(super) end: usize,
}

impl<'a> Records<'a> {
    /// `text` is the block's, or the start of it.
    pub(super) fn new(block: &'a Block, text: &'a [u8], start: usize, delimiter: u8) -> Self {
        let input = text.get(start..).unwrap_or_default();
        let reader = ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(input);
        Self { block, text, origin: start, reader, record: ByteRecord::new(), quoted: Vec::new(), start, end: start }
    }

    /// Moves to the next record, past any blank lines.
    #[inline]
    pub(super) fn advance(&mut self) -> Result<bool> {
        if !self.reader.read_byte_record(&mut self.record).map_err(Error::internal)? {
            return Ok(false);
        }
        let read = &self.text[self.end..self.origin + self.reader.position().byte() as usize];
        let written = &read[read.iter().take_while(|byte| is_line_break(byte)).count()..];
        self.start = self.end + read.len() - written.len();
        self.quoted.clear();
        self.end = self.start
            + match memchr(QUOTE, written) {
                None => self.record.as_slice().len() + self.record.len() - 1,
                Some(_) => self.follow_quotes(written)?,
            };
        Ok(true)
    }

    /// Notes which fields are quoted, and gives the record's length. The library takes any quoting, however broken.
    fn follow_quotes(&mut self, written: &[u8]) -> Result<usize> {
        let mut at = 0;
        for field in &self.record {
            let is_quoted = written.get(at) == Some(&QUOTE);
            self.quoted.push(is_quoted);
            if !is_quoted {
                at += field.len() + 1;
                continue;
            }
            let mut quotes = memchr_iter(QUOTE, &written[at + 1..]);
            let mut doubled = 0;
            let closing = loop {
                match quotes.next() {
                    Some(quote) if written.get(at + quote + 2) == Some(&QUOTE) => {
                        doubled += quotes.next().map_or(0, |_| 1)
                    }
                    closing => break closing,
                }
            };
            match closing {
                Some(length) if length == field.len() + doubled => at += length + 3,
                _ => return Err(self.broken_quote(self.start + at, closing.is_some())),
            }
        }
        Ok(at - 1)
    }

    fn broken_quote(&self, opening: usize, is_closed: bool) -> Error {
        let fault = if is_closed { "is not closed at the end of its field" } else { "is never closed" };
        Error::invalid(format!("a quote in line {} {fault}", self.block.line_at(opening)))
            .hint("put the whole value in quotes, and double each quote inside it: \"a \"\"b\"\" c\"")
    }

    #[inline]
    pub(super) fn width(&self) -> usize {
        self.record.len()
    }

    /// A field that is empty and not quoted is NULL.
    #[inline]
    pub(super) fn fields(&self) -> impl Iterator<Item = Option<&[u8]>> {
        let fields = self.record.iter().enumerate();
        fields.map(|(position, field)| (!field.is_empty() || self.quoted.get(position) == Some(&true)).then_some(field))
    }

    pub(super) fn is_needlessly_quoted(&self) -> bool {
        let is_plain = |field: &[u8]| !field.is_empty() && !field.iter().any(|byte| b",;\t\"\r\n".contains(byte));
        self.quoted.iter().zip(&self.record).any(|(&is_quoted, field)| is_quoted && is_plain(field))
    }

    pub(super) fn is_blank(&self) -> bool {
        self.record.as_slice().trim_ascii().is_empty()
    }

    pub(super) fn line(&self) -> u64 {
        self.block.line_at(self.start)
    }
}
