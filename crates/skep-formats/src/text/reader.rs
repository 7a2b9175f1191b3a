//! Reading a text file.

use std::io::{Read, Seek, SeekFrom};

use arrow::array::{RecordBatch, new_null_array};
use skep_error::{Error, Result};
use skep_types::Column;

use super::TextFormat;
use super::fields::Fields;
use super::lines::{BLOCK_BYTES, Lines};
use crate::adapt::adapt;
use crate::codec::peek;
use crate::{Batches, Codec, Selection, Split, decompress, decompress_ahead};

/// How files begin that would be read as rows of nonsense: what each is, and the way out.
const FOREIGN_STARTS: [(&[u8], &str, &str); 3] = [
    (b"PAR1\x15", "a Parquet file", "declare the table with STORED AS PARQUET"),
    (b"SEQ\x06", "a SequenceFile", "convert it to text or Parquet"),
    (b"\xFF\xFE", "in UTF-16", "convert it to UTF-8, as `iconv -f UTF-16 -t UTF-8` does"),
];

impl TextFormat {
    pub(crate) fn is_splittable(&self, name: &str) -> bool {
        self.footer_lines == 0 && Self::is_plain(name)
    }

    pub(crate) fn is_plain(name: &str) -> bool {
        Codec::of_file(name) == Codec::None
    }

    pub(crate) fn read(&self, split: Split, stored: &[Column], selection: &Selection) -> Result<Batches> {
        let Split { name, mut content, bytes, mut range } = split;
        if range.is_empty() || (range.start > 0 && !self.is_splittable(&name)) {
            return Ok(Box::new(std::iter::empty()));
        }
        if !self.is_splittable(&name) {
            range = 0..u64::MAX;
        }
        // Thousands of small files should not each pay for a whole block.
        let expected_bytes = bytes.saturating_mul(if Self::is_plain(&name) { 1 } else { 8 });
        let block_bytes = expected_bytes.min(BLOCK_BYTES as u64 - 1) as usize + 1;

        let mut rows_left = usize::MAX;
        if self.footer_lines > 0 {
            let lines = Lines::new(decompress(&name, &mut content)?, 0, block_bytes).skip(usize::MAX)?;
            rows_left = lines.saturating_sub(self.header_lines + self.footer_lines);
            content.rewind()?;
        }
        let (mut offset, mut skipped) = (0, self.header_lines);
        if range.start > 0 {
            let mut header = Lines::new(refuse_foreign(decompress(&name, &mut content)?)?, 0, block_bytes);
            header.skip(self.header_lines)?;
            // The line that holds the byte before the first row of this part is not ours.
            (offset, skipped) = (range.start.max(header.position()) - 1, 1);
            drop(header);
            content.seek(SeekFrom::Start(offset))?;
        }
        let input =
            if range.start > 0 { Box::new(content) } else { refuse_foreign(decompress_ahead(&name, content)?)? };
        let mut lines = Lines::new(input, offset, block_bytes);
        lines.skip(skipped)?;

        selection.columns().try_for_each(Self::check_depth)?;
        let positions = selection.wanted.iter().map(|(position, _)| *position).filter(|&at| at < stored.len());
        let fields = Fields::new(self, positions.max().map_or(0, |last| last + 1), stored.len());
        let (format, stored, selection) = (self.clone(), stored.to_vec(), selection.clone());
        let mut reader = TextReader { format, stored, selection, lines, fields, end: range.end, rows_left };
        Ok(Box::new(std::iter::from_fn(move || reader.next_batch().transpose())))
    }
}

fn refuse_foreign<'a>(input: impl Read + Send + 'a) -> Result<Box<dyn Read + Send + 'a>> {
    let (start, input) = peek(input, 8)?;
    match FOREIGN_STARTS.iter().find(|(magic, ..)| start.starts_with(magic)) {
        Some((_, what, hint)) => Err(Error::invalid(format!("it is {what}, where plain text belongs")).hint(hint)),
        None => Ok(Box::new(input)),
    }
}

struct TextReader {
    format: TextFormat,
    stored: Vec<Column>,
    selection: Selection,
    lines: Lines<Box<dyn Read + Send>>,
    fields: Fields,
    /// Lines that start here or later belong to another part.
    end: u64,
    /// Before the footer.
    rows_left: usize,
}

impl TextReader {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let (mut rows, most) = (0, self.selection.batch_rows.max(1).min(self.rows_left));
        self.fields.clear();
        while rows < most && self.lines.position() < self.end {
            if let Some(line) = self.lines.next_buffered() {
                self.fields.add(self.lines.buffer(), line);
                rows += 1;
            } else if rows > 0 || !self.lines.refill()? {
                break;
            }
        }
        if rows == 0 {
            return Ok(None);
        }
        self.rows_left -= rows;
        let batch = self.selection.batch(rows, |position, column| {
            let Some(Column { hive_type: stored, .. }) = self.stored.get(position) else {
                return Ok(new_null_array(&column.hive_type.to_arrow(), rows));
            };
            // The members of a struct go by position too, so they can be renamed.
            let parsed_as = if stored.is_nested() { &column.hive_type } else { stored };
            let array = self.format.decode(parsed_as, 1, self.fields.column(self.lines.buffer(), position))?;
            if *parsed_as == column.hive_type { Ok(array) } else { adapt(&array, &column.hive_type) }
        });
        batch.map(Some)
    }
}
