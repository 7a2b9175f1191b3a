//! Finding the fields of lines.

use std::ops::Range;

use super::TextFormat;
use crate::scalars::Texts;

/// How many bytes are searched at once. A buffer has this many to spare after its last line.
pub(super) const WINDOW: usize = 64;

/// Where the leading fields of some lines are in a buffer.
pub(super) struct Fields {
    /// For each line, where each field starts and where one more would. A field that is missing has no width at all.
    starts: Vec<u32>,
    count: usize,
    last_takes_rest: bool,
    delimiter: u8,
    escape: Option<u8>,
}

impl Fields {
    /// Finds the first `count` of the `stored` fields of each line.
    pub(super) fn new(format: &TextFormat, count: usize, stored: usize) -> Self {
        let last_takes_rest = format.last_column_takes_rest && count == stored;
        Self { starts: Vec::new(), count, last_takes_rest, delimiter: format.field_delimiter(), escape: format.escape }
    }

    pub(super) fn clear(&mut self) {
        self.starts.clear();
    }

    #[inline]
    pub(super) fn add(&mut self, buffer: &[u8], line: Range<usize>) {
        if self.count == 0 {
            return;
        }
        let first = self.starts.len();
        self.starts.resize(first + self.count + 1, line.end as u32 + 1);
        self.starts[first] = line.start as u32;
        let slots = &mut self.starts[first + 1..=first + self.count - usize::from(self.last_takes_rest)];
        match self.escape.filter(|&escape| memchr::memchr(escape, &buffer[line.clone()]).is_some()) {
            None => find_starts(buffer, line, self.delimiter, slots),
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
        self.starts.chunks_exact(self.count + 1).map(move |starts| {
            let (start, next) = (starts[position] as usize, starts[position + 1] as usize);
            (start < next).then(|| &buffer[start..next - 1])
        })
    }
}

/// Fills `slots` with the places that follow a delimiter, as far as there are any.
#[inline]
fn find_starts(buffer: &[u8], line: Range<usize>, delimiter: u8, slots: &mut [u32]) {
    let (mut slots, mut at) = (slots.iter_mut(), line.start);
    while at < line.end
        && let Some(window) = buffer[at..].first_chunk()
    {
        let mut found = matches(window, delimiter) & (u64::MAX >> WINDOW.saturating_sub(line.end - at));
        while found != 0 {
            let Some(slot) = slots.next() else { return };
            *slot = at as u32 + found.trailing_zeros() + 1;
            found &= found - 1;
        }
        at += WINDOW;
    }
}

/// A bit for each byte that is `needle`. Fields are too short for a call to `memchr` each.
#[inline]
fn matches(window: &[u8; WINDOW], needle: u8) -> u64 {
    // This loop compiles to vector comparisons, and each multiplication gathers eight of their results.
    let mut equal = [0; WINDOW];
    for (flag, &byte) in equal.iter_mut().zip(window) {
        *flag = u8::from(byte == needle);
    }
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    equal.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight))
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
