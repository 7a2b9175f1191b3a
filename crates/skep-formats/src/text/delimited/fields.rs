//! Finding the fields of lines.

use std::ops::Range;

use memchr::memmem::Finder;

use super::Delimited;
use crate::scalars::Texts;
use crate::text::search::places;

/// Where the leading fields of some lines are in a buffer.
pub(super) struct Fields {
    /// For each line, where each field starts and where one more would. A field that is missing has no width at all.
    starts: Vec<u32>,
    count: usize,
    last_takes_rest: bool,
    delimiter: u8,
    long_delimiter: Option<Finder<'static>>,
    escape: Option<u8>,
}

impl Fields {
    /// Finds the first `count` of the `stored` fields of each line.
    pub(super) fn new(format: &Delimited, count: usize, stored: usize) -> Self {
        let last_takes_rest = format.last_column_takes_rest && count == stored;
        let long_delimiter = format.long_delimiter.as_ref().map(|long| Finder::new(long).into_owned());
        let (delimiter, escape) = (format.delimiters[0], format.escape);
        Self { starts: Vec::new(), count, last_takes_rest, delimiter, long_delimiter, escape }
    }

    pub(super) fn clear(&mut self) {
        self.starts.clear();
    }

    #[inline]
    pub(super) fn add(&mut self, buffer: &[u8], line: Range<usize>) {
        if self.count == 0 {
            return;
        }
        let (first, gap) = (self.starts.len(), self.gap());
        self.starts.resize(first + self.count + 1, (line.end + gap) as u32);
        self.starts[first] = line.start as u32;
        let slots = &mut self.starts[first + 1..=first + self.count - usize::from(self.last_takes_rest)];
        if let Some(long) = &self.long_delimiter {
            let mut start = line.start;
            for slot in slots {
                let Some(length) = long.find(&buffer[start..line.end]) else { break };
                start += length + gap;
                *slot = start as u32;
            }
            return;
        }
        match self.escape.filter(|&escape| memchr::memchr(escape, &buffer[line.clone()]).is_some()) {
            None => {
                for (slot, delimiter) in slots.iter_mut().zip(places(buffer, line, [self.delimiter])) {
                    *slot = delimiter as u32 + 1;
                }
            }
            escape => {
                let mut start = line.start;
                for (slot, field) in slots.iter_mut().zip(split(&buffer[line], self.delimiter, escape)) {
                    start += field.len() + 1;
                    *slot = start as u32;
                }
            }
        }
    }

    /// The field at `position` of each line, or `None` where the line is too short.
    pub(super) fn column<'a>(&'a self, buffer: &'a [u8], position: usize) -> impl Texts<'a> {
        let gap = self.gap();
        self.starts.chunks_exact(self.count + 1).map(move |starts| {
            let (start, next) = (starts[position] as usize, starts[position + 1] as usize);
            (start < next).then(|| &buffer[start..next - gap])
        })
    }

    /// The bytes between two fields.
    fn gap(&self) -> usize {
        self.long_delimiter.as_ref().map_or(1, |long| long.needle().len())
    }
}

/// The parts between the delimiters that are not escaped. There is always at least one.
pub(super) fn split(text: &[u8], delimiter: u8, escape: Option<u8>) -> impl Iterator<Item = &[u8]> {
    let mut escaped = false;
    text.split(move |&byte| {
        let ends = !escaped && byte == delimiter;
        escaped = !escaped && Some(byte) == escape;
        ends
    })
}
