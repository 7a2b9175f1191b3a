//! Finding the values in JSON text, and checking its grammar, without building any of them.

use std::borrow::Cow;
use std::ops::Range;

use crate::text::search::WINDOW;

/// How deeply arrays and objects may nest: one bit for each.
const MAX_DEPTH: u32 = u128::BITS;

/// What should have come at a place in the buffer.
pub(super) struct Expected {
    pub(super) what: &'static str,
    pub(super) at: usize,
}

pub(super) type Scan<T> = Result<T, Expected>;

/// A place in one line or value. Ranges are in the whole buffer.
pub(super) struct Tokens<'a> {
    /// Has [`WINDOW`] spare bytes after `end`.
    buffer: &'a [u8],
    at: usize,
    end: usize,
}

impl<'a> Tokens<'a> {
    #[inline]
    pub(super) fn new(buffer: &'a [u8], range: Range<usize>) -> Self {
        Self { buffer, at: range.start, end: range.end }
    }

    /// Visits each member of an object with its key, which is in its quotes.
    #[inline]
    pub(super) fn members(&mut self, mut visit: impl FnMut(Range<usize>, Range<usize>)) -> Scan<()> {
        self.expect(b'{', "`{`")?;
        let mut more = !self.eat(b'}');
        while more {
            let key = self.key()?;
            visit(key, self.value()?);
            more = self.goes_on(true)?;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn items(&mut self, mut visit: impl FnMut(Range<usize>)) -> Scan<()> {
        self.expect(b'[', "`[`")?;
        let mut more = !self.eat(b']');
        while more {
            visit(self.value()?);
            more = self.goes_on(false)?;
        }
        Ok(())
    }

    /// Hive ignores all that follows a row's object. Only a comma can be ignored without loss.
    #[inline]
    pub(super) fn finish(&mut self) -> Scan<()> {
        self.eat(b',');
        if self.peek().is_none() { Ok(()) } else { self.fail("the end of the line") }
    }

    /// The next byte that is not white space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        while self.at < self.end {
            match self.buffer[self.at] {
                b' ' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
        None
    }

    #[inline(always)]
    fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8, what: &'static str) -> Scan<()> {
        if self.eat(byte) { Ok(()) } else { self.fail(what) }
    }

    #[cold]
    fn fail<T>(&self, what: &'static str) -> Scan<T> {
        Err(Expected { what, at: self.at.min(self.end) })
    }

    /// Passes a comma, or else the end of the object or array.
    #[inline(always)]
    fn goes_on(&mut self, in_object: bool) -> Scan<bool> {
        if self.eat(b',') {
            return Ok(true);
        }
        if in_object { self.expect(b'}', "`,` or `}`") } else { self.expect(b']', "`,` or `]`") }.map(|()| false)
    }

    #[inline(always)]
    fn key(&mut self) -> Scan<Range<usize>> {
        self.expect(b'"', "a key in double quotes")?;
        let start = self.at - 1;
        self.rest_of_string()?;
        let key = start..self.at;
        self.expect(b':', "`:`").map(|()| key)
    }

    #[inline(always)]
    fn value(&mut self) -> Scan<Range<usize>> {
        let (first, start) = (self.peek(), self.at);
        if matches!(first, Some(b'{' | b'[')) { self.nested() } else { self.scalar() }.map(|()| start..self.at)
    }

    fn nested(&mut self) -> Scan<()> {
        // The lowest bit says whether the innermost is an object.
        let (mut objects, mut depth) = (0_u128, 0);
        loop {
            if objects & 1 == 1 {
                self.key()?;
            }
            if let Some(open @ (b'{' | b'[')) = self.peek() {
                if depth == MAX_DEPTH {
                    return self.fail("no more than 128 levels of nesting");
                }
                self.at += 1;
                if !self.eat(if open == b'{' { b'}' } else { b']' }) {
                    (objects, depth) = (objects << 1 | u128::from(open == b'{'), depth + 1);
                    continue;
                }
            } else {
                self.scalar()?;
            }
            while depth > 0 && !self.goes_on(objects & 1 == 1)? {
                (objects, depth) = (objects >> 1, depth - 1);
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn scalar(&mut self) -> Scan<()> {
        let rest = &self.buffer[self.at..self.end];
        self.at += match rest {
            [b'"', ..] => {
                self.at += 1;
                return self.rest_of_string();
            }
            [b'n', b'u', b'l', b'l', ..] | [b't', b'r', b'u', b'e', ..] => 4,
            [b'f', b'a', b'l', b's', b'e', ..] => 5,
            _ => match number_length(rest) {
                Some(length) => length,
                None => return self.fail("a value"),
            },
        };
        Ok(())
    }

    #[inline(always)]
    fn rest_of_string(&mut self) -> Scan<()> {
        const { assert!(WINDOW >= 8) };
        while self.at < self.end
            && let Some(eight) = self.buffer[self.at..].first_chunk()
        {
            let found = first_equal(eight, b'"') | first_equal(eight, b'\\');
            self.at += found.trailing_zeros() as usize / 8;
            if found == 0 {
                continue;
            }
            self.at += match self.buffer.get(self.at..self.end).unwrap_or_default() {
                [] => break,
                [b'"', ..] => {
                    self.at += 1;
                    return Ok(());
                }
                [_, b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                escape if code_unit(escape).is_some() => 6,
                _ => return self.fail("an escape that JSON has"),
            };
        }
        self.fail("a closing quote")
    }
}

/// Its lowest set bit is in the first of the bytes that is `needle`.
#[inline(always)]
fn first_equal(eight: &[u8; 8], needle: u8) -> u64 {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let differences = u64::from_le_bytes(*eight) ^ (ONES * u64::from(needle));
    differences.wrapping_sub(ONES) & !differences & (ONES << 7)
}

#[inline(always)]
fn number_length(text: &[u8]) -> Option<usize> {
    let after_digits = |start: usize| {
        let digits = text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (digits > 0).then_some(start + digits)
    };
    let mut end = after_digits(usize::from(text.starts_with(b"-")))?;
    if text.get(end) == Some(&b'.') {
        end = after_digits(end + 1)?;
    }
    match text[end..] {
        [b'e' | b'E', b'+' | b'-', ..] => after_digits(end + 2),
        [b'e' | b'E', ..] => after_digits(end + 1),
        _ => Some(end),
    }
}

/// The number in the `\uXXXX` that `text` starts with.
#[inline]
fn code_unit(text: &[u8]) -> Option<u16> {
    let digits = text.strip_prefix(b"\\u")?.first_chunk::<4>()?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
}

/// A string without its quotes, or any other value as it stands. Escapes are left.
#[inline]
pub(super) fn unquoted(value: &[u8]) -> &[u8] {
    if let [b'"', inner @ .., _] = value { inner } else { value }
}

/// What a key says.
pub(super) fn text(value: &[u8]) -> Cow<'_, [u8]> {
    if !value.contains(&b'\\') {
        return Cow::Borrowed(unquoted(value));
    }
    let mut text = Vec::new();
    write_text(value, &mut text);
    Cow::Owned(text)
}

/// Appends what a checked string says, or any other value as it stands.
pub(super) fn write_text(value: &[u8], out: &mut Vec<u8>) {
    let mut rest = unquoted(value);
    while value.starts_with(b"\"")
        && let Some(plain) = rest.iter().position(|&byte| byte == b'\\')
    {
        out.extend_from_slice(&rest[..plain]);
        rest = &rest[plain..];
        let (character, length) = match (code_unit(rest), rest.get(1)) {
            (Some(unit), _) => match char::decode_utf16([unit, code_unit(&rest[6..]).unwrap_or(0)]).next() {
                Some(Ok(character)) => (character, 6 * character.len_utf16()),
                // Half of a pair, as in a text that was cut short. Java prints it so.
                _ => ('?', 6),
            },
            (_, Some(b'b')) => ('\u{8}', 2),
            (_, Some(b'f')) => ('\u{C}', 2),
            (_, Some(b'n')) => ('\n', 2),
            (_, Some(b'r')) => ('\r', 2),
            (_, Some(b't')) => ('\t', 2),
            (_, Some(&byte)) => (char::from(byte), 2),
            (_, None) => break,
        };
        out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        rest = &rest[length..];
    }
    out.extend_from_slice(rest);
}
