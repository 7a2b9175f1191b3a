//! ORC's run-length encodings: that of bytes, and version 2 of that of integers. Each call ends its last run.

use super::patches::Patched;
use super::width::Width;
use crate::orc::MIN_REPEATS;
use crate::varint;

const MAX_BYTE_REPEAT: usize = 130;
const MAX_BYTE_LITERALS: usize = 128;
const MAX_SHORT_REPEAT: usize = 10;
const MAX_RUN: usize = 512;
/// About what it costs to break a run in two and put a repeat between the halves.
const REPEAT_BITS: usize = 32;

const DIRECT: u8 = 0b01 << 6;
const PATCHED: u8 = 0b10 << 6;
const DELTA: u8 = 0b11 << 6;

pub(super) fn bytes(values: &[u8], out: &mut Vec<u8>) {
    for piece in values.chunks(MAX_BYTE_REPEAT) {
        split_at_repeats(piece, MIN_REPEATS, |run, is_repeat| {
            if is_repeat {
                return out.extend([(run.len() - MIN_REPEATS) as u8, run[0]]);
            }
            for literals in run.chunks(MAX_BYTE_LITERALS) {
                out.push((literals.len() as u8).wrapping_neg());
                out.extend_from_slice(literals);
            }
        });
    }
}

pub(super) fn signed(values: impl Iterator<Item = i64>, out: &mut Vec<u8>) {
    integers::<true>(&values.collect::<Vec<_>>(), out);
}

/// No value may be negative.
pub(super) fn unsigned(values: impl Iterator<Item = i64>, out: &mut Vec<u8>) {
    integers::<false>(&values.collect::<Vec<_>>(), out);
}

/// The differences between neighbouring offsets.
pub(super) fn lengths(offsets: &[i32], out: &mut Vec<u8>) {
    unsigned(offsets.windows(2).map(|ends| (ends[1] - ends[0]).into()), out);
}

/// A signed number of any size, seven bits to a byte.
#[inline]
pub(super) fn signed_varint(value: i128, out: &mut Vec<u8>) {
    let mut stored = (value << 1 ^ value >> 127).cast_unsigned();
    while stored > u64::MAX.into() {
        out.push(stored as u8 | 0x80);
        stored >>= 7;
    }
    varint::put(stored as u64, out);
}

/// Gives `run` each stretch of at least `least` equal values, and each stretch between those.
fn split_at_repeats<T: PartialEq>(mut values: &[T], least: usize, mut run: impl FnMut(&[T], bool)) {
    while !values.is_empty() {
        let mut equal = 1;
        let reached = values.windows(2).position(|pair| {
            equal = usize::from(pair[0] == pair[1]) * equal + 1;
            equal == least
        });
        let (literals, rest) = values.split_at(reached.map_or(values.len(), |pair| pair + 2 - least));
        let (repeat, rest) = rest.split_at(leading_repeat(rest));
        for (stretch, is_repeat) in [(literals, false), (repeat, true)] {
            if !stretch.is_empty() {
                run(stretch, is_repeat);
            }
        }
        values = rest;
    }
}

fn leading_repeat<T: PartialEq>(values: &[T]) -> usize {
    values.iter().take_while(|value| **value == values[0]).count()
}

fn integers<const SIGNED: bool>(values: &[i64], out: &mut Vec<u8>) {
    for piece in values.chunks(MAX_RUN) {
        // Values in order are stored as steps, which are mostly small.
        let values = piece.iter().map(|&value| stored::<SIGNED>(value));
        let bits = if has_one_direction(piece) { 1 } else { Width::of(values).bits };
        let least = (2 + REPEAT_BITS / bits).max(MIN_REPEATS);
        split_at_repeats(piece, least, |run, _| integer_run::<SIGNED>(run, out));
    }
}

#[inline]
fn stored<const SIGNED: bool>(value: i64) -> u64 {
    if SIGNED { varint::zigzag(value) } else { value.cast_unsigned() }
}

fn integer_run<const SIGNED: bool>(run: &[i64], out: &mut Vec<u8>) {
    let (first, repeat) = (stored::<SIGNED>(run[0]), leading_repeat(run));
    if repeat == run.len() && (MIN_REPEATS..=MAX_SHORT_REPEAT).contains(&repeat) {
        let bytes = Width::of([first].into_iter()).bits.div_ceil(8);
        out.push(((bytes - 1) << 3 | (repeat - MIN_REPEATS)) as u8);
        out.extend_from_slice(&first.to_be_bytes()[8 - bytes..]);
    } else if run.len() < MIN_REPEATS || !has_one_direction(run) {
        unordered_run::<SIGNED>(run, out);
    } else if repeat > 1 && repeat < run.len() {
        // The first step gives the direction of the others, so it must not be zero.
        integer_run::<SIGNED>(&run[..repeat - 1], out);
        integer_run::<SIGNED>(&run[repeat - 1..], out);
    } else {
        delta_run(first, run, out);
    }
}

fn unordered_run<const SIGNED: bool>(run: &[i64], out: &mut Vec<u8>) {
    let values = run.iter().map(|&value| stored::<SIGNED>(value));
    let width = Width::of(values.clone());
    if let Some(patched) = Patched::if_smaller(run, width) {
        header(PATCHED, patched.low.code, run.len(), out);
        patched.write(run, out);
    } else {
        header(DIRECT, width.code, run.len(), out);
        width.pack(values, out);
    }
}

/// Whether `run` only rises or only falls, by no more than a reader's signed step can hold.
fn has_one_direction(run: &[i64]) -> bool {
    run[0].abs_diff(run[run.len() - 1]) <= i64::MAX.cast_unsigned() && (run.is_sorted() || run.iter().rev().is_sorted())
}

fn delta_run(first: u64, run: &[i64], out: &mut Vec<u8>) {
    let first_step = run[1] - run[0];
    let steps = run[1..].windows(2).map(|pair| pair[0].abs_diff(pair[1]));
    let is_even = steps.clone().all(|step| step == first_step.unsigned_abs());
    // The code of one bit here means that all steps are equal, so others take at least two.
    let width = (!is_even).then(|| Width::of(steps.clone().chain([0b10])));
    header(DELTA, width.map_or(0, |width| width.code), run.len(), out);
    varint::put(first, out);
    varint::put(varint::zigzag(first_step), out);
    if let Some(width) = width {
        width.pack(steps, out);
    }
}

fn header(encoding: u8, width_code: u8, values: usize, out: &mut Vec<u8>) {
    let [high, low] = (values as u16 - 1).to_be_bytes();
    out.extend([encoding | width_code << 1 | high, low]);
}
