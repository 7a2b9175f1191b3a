//! Values as bytes. A record is one cell for each column.
//!
//! Equal values have equal bytes, the bytes sort as the values do, and no cell is the start of another. So records are
//! sorted and compared without being decoded.

use std::iter;

use memchr::{memchr, memchr_iter};

const NULL: u8 = 0x00;
/// The tag of a whole number is this, plus the count of its bytes; or, if it is negative, less one and less the count.
const ZERO: u8 = 0x20;
const FLOAT: u8 = 0x40;
const BYTES: u8 = 0x50;
const MISFIT: u8 = 0x60;

const END: [u8; 2] = [0, 0];
const ESCAPED_ZERO: [u8; 2] = [0, 1];
const SIGN: u64 = 1 << 63;

#[derive(Debug, Clone, PartialEq, PartialOrd)]
pub(super) enum Cell<B> {
    Null,
    /// Also a boolean, an unscaled decimal, a date or a timestamp.
    Integer(i128),
    Float(f64),
    Bytes(B),
    /// The text of a value that its column's type cannot hold.
    Misfit(B),
}

impl Cell<&[u8]> {
    #[inline(always)]
    pub(super) fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Null => out.push(NULL),
            Self::Integer(value) => {
                let magnitude = if value < 0 { !value } else { value };
                let count = (i128::BITS - magnitude.leading_zeros()).div_ceil(8) as u8;
                out.push(if value < 0 { ZERO - 1 - count } else { ZERO + count });
                // Copying all 16 bytes and cutting them back is quicker than a copy of varying length.
                let end = out.len() + usize::from(count);
                out.extend_from_slice(&value.unbounded_shl(i128::BITS - 8 * u32::from(count)).to_be_bytes());
                out.truncate(end);
            }
            Self::Float(value) => {
                // Adding zero turns -0.0 into 0.0.
                let bits = if value.is_nan() { f64::NAN.abs() } else { value + 0.0 }.to_bits();
                out.push(FLOAT);
                out.extend_from_slice(&if bits & SIGN == 0 { bits | SIGN } else { !bits }.to_be_bytes());
            }
            Self::Bytes(bytes) => write_bytes(BYTES, bytes, out),
            Self::Misfit(text) => write_bytes(MISFIT, text, out),
        }
    }
}

#[inline]
fn write_bytes(tag: u8, mut bytes: &[u8], out: &mut Vec<u8>) {
    out.push(tag);
    while let Some(zero) = memchr(0, bytes) {
        out.extend_from_slice(&bytes[..zero]);
        out.extend_from_slice(&ESCAPED_ZERO);
        bytes = &bytes[zero + 1..];
    }
    out.extend_from_slice(bytes);
    out.extend_from_slice(&END);
}

/// Decodes one of a record's [`cells`].
pub(super) fn read(cell: &[u8]) -> Cell<Vec<u8>> {
    let number = |start: i128, bytes: &[u8]| bytes.iter().fold(start, |sum, &byte| sum << 8 | i128::from(byte));
    let unescaped = |bytes: &[u8]| {
        let follows_zero = iter::once(false).chain(bytes.iter().map(|&byte| byte == 0));
        bytes.iter().zip(follows_zero).filter(|(_, is_escape)| !is_escape).map(|(&byte, _)| byte).collect()
    };
    match cell {
        [] | [NULL, ..] => Cell::Null,
        [FLOAT, bytes @ ..] => {
            let bits = number(0, bytes) as u64;
            Cell::Float(f64::from_bits(if bits & SIGN == 0 { !bits } else { bits ^ SIGN }))
        }
        [BYTES, bytes @ .., _, _] => Cell::Bytes(unescaped(bytes)),
        [MISFIT, bytes @ .., _, _] => Cell::Misfit(unescaped(bytes)),
        [tag, bytes @ ..] => Cell::Integer(number(if *tag < ZERO { -1 } else { 0 }, bytes)),
    }
}

pub(super) fn cells(mut record: &[u8]) -> impl Iterator<Item = &[u8]> {
    iter::from_fn(move || {
        let length = match *record.first()? {
            NULL => 0,
            FLOAT => size_of::<f64>(),
            BYTES | MISFIT => memchr_iter(0, record).find(|&zero| record[zero..].starts_with(&END))? + 1,
            tag @ ZERO.. => usize::from(tag - ZERO),
            tag => usize::from(ZERO - 1 - tag),
        };
        record.split_off(..=length)
    })
}

/// A record's first `count` cells, and the rest.
pub(super) fn split(record: &[u8], count: usize) -> (&[u8], &[u8]) {
    record.split_at(cells(record).take(count).map(<[u8]>::len).sum())
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn any_cell() -> impl Strategy<Value = Cell<Vec<u8>>> {
        prop_oneof![
            Just(Cell::Null),
            (any::<i128>(), 0..128).prop_map(|(value, shift)| Cell::Integer(value >> shift)),
            any::<f64>().prop_map(Cell::Float),
            vec(0..3_u8, 0..4).prop_map(Cell::Bytes),
            vec(any::<u8>(), 0..4).prop_map(Cell::Misfit),
        ]
    }

    fn record(row: &[Cell<Vec<u8>>]) -> Vec<u8> {
        let mut record = Vec::new();
        for cell in row {
            let cell = match cell {
                Cell::Null => Cell::Null,
                Cell::Integer(value) => Cell::Integer(*value),
                Cell::Float(value) => Cell::Float(*value),
                Cell::Bytes(bytes) => Cell::Bytes(&bytes[..]),
                Cell::Misfit(text) => Cell::Misfit(&text[..]),
            };
            cell.write(&mut record);
        }
        record
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn records_read_back_and_sort_as_their_values(left in vec(any_cell(), 3), right in vec(any_cell(), 3)) {
            prop_assert_eq!(&cells(&record(&left)).map(read).collect_vec(), &left);
            prop_assert_eq!(Some(record(&left).cmp(&record(&right))), left.partial_cmp(&right));
        }
    }
}
