//! The two run-length encodings of integers. Sums wrap, as they do in the writers.

use skep_error::Result;

use super::damaged;
use super::stream::{Stream, word_at};
use crate::orc::{MIN_REPEATS, WIDTHS};
use crate::varint::unzigzag;

/// A run of version 1, which Hive 0.11 wrote.
pub(super) fn run_v1<const SIGNED: bool>(stream: &mut Stream, out: &mut Vec<i64>) -> Result<()> {
    let header = stream.byte()?.cast_signed();
    if header >= 0 {
        let step = stream.byte()?.cast_signed().into();
        steps(varint::<SIGNED>(stream)?, step, header as usize + MIN_REPEATS, out);
    }
    for _ in header..0 {
        out.push(varint::<SIGNED>(stream)?);
    }
    Ok(())
}

pub(super) fn run_v2<const SIGNED: bool>(stream: &mut Stream, out: &mut Vec<i64>) -> Result<()> {
    let header = usize::from(stream.byte()?);
    if header >> 6 == 0 {
        let repeated = signed::<SIGNED>(big_endian(stream.take((header >> 3) + 1)?));
        out.resize(out.len() + (header & 7) + MIN_REPEATS, repeated);
        return Ok(());
    }
    let width = WIDTHS[header >> 1 & 31];
    let count = ((header & 1) << 8 | usize::from(stream.byte()?)) + 1;
    match header >> 6 {
        1 => unpack::<SIGNED>(stream, width, count, out),
        2 => patched(stream, width, count, out),
        _ => deltas::<SIGNED>(stream, width, count, out),
    }
}

/// Small distances from a base, and then the high bits of the few that are larger.
fn patched(stream: &mut Stream, width: usize, count: usize, out: &mut Vec<i64>) -> Result<()> {
    let (third, fourth) = (usize::from(stream.byte()?), usize::from(stream.byte()?));
    let (base_bytes, patch_width) = ((third >> 5) + 1, WIDTHS[third & 31]);
    let (gap_width, patches) = ((fourth >> 5) + 1, fourth & 31);
    let entry_width = WIDTHS.into_iter().find(|&entry_width| entry_width >= gap_width + patch_width);
    let entry_width = entry_width.ok_or_else(|| damaged("a patch is too wide"))?;

    let (stored, sign) = (big_endian(stream.take(base_bytes)?), 1 << (8 * base_bytes - 1));
    let magnitude = (stored & !sign).cast_signed();
    let base = if stored & sign == 0 { magnitude } else { -magnitude };

    let start = out.len();
    unpack::<false>(stream, width, count, out)?;
    unpack::<false>(stream, entry_width, patches, out)?;
    let (values, entries) = out[start..].split_at_mut(count);
    let mut position = 0_usize;
    for entry in entries.iter().map(|entry| entry.cast_unsigned()) {
        position = position.saturating_add((entry >> patch_width) as usize);
        let value = values.get_mut(position).ok_or_else(|| damaged("a patch lies outside its run"))?;
        *value |= (entry & ((1 << patch_width) - 1)).unbounded_shl(width as u32).cast_signed();
    }
    values.iter_mut().for_each(|value| *value = value.wrapping_add(base));
    out.truncate(start + count);
    Ok(())
}

/// A first value and a first step, whose sign the other steps share.
fn deltas<const SIGNED: bool>(stream: &mut Stream, width: usize, count: usize, out: &mut Vec<i64>) -> Result<()> {
    let (first, step) = (varint::<SIGNED>(stream)?, varint::<true>(stream)?);
    // Here the code for one bit means that every step is the same.
    if width == 1 {
        steps(first, step, count, out);
        return Ok(());
    }
    let others = count.checked_sub(2).ok_or_else(|| damaged("a run is too short"))?;
    let mut last = first.wrapping_add(step);
    out.extend([first, last]);
    let start = out.len();
    unpack::<false>(stream, width, others, out)?;
    for value in &mut out[start..] {
        last = if step < 0 { last.wrapping_sub(*value) } else { last.wrapping_add(*value) };
        *value = last;
    }
    Ok(())
}

fn steps(first: i64, step: i64, count: usize, out: &mut Vec<i64>) {
    out.extend((0..count as i64).map(|index| first.wrapping_add(step.wrapping_mul(index))));
}

/// Values of `width` bits each, the high bit first.
fn unpack<const SIGNED: bool>(stream: &mut Stream, width: usize, count: usize, out: &mut Vec<i64>) -> Result<()> {
    let bytes = stream.take_with_slack((width * count).div_ceil(8))?;
    match width {
        8 => whole_bytes::<SIGNED, 1>(bytes, count, out),
        16 => whole_bytes::<SIGNED, 2>(bytes, count, out),
        32 => whole_bytes::<SIGNED, 4>(bytes, count, out),
        _ => out.extend((0..count).map(|index| {
            let bit = index * width;
            signed::<SIGNED>(word_at(bytes, bit / 8) << (bit % 8) >> (64 - width))
        })),
    }
    Ok(())
}

/// A loop that the compiler turns into vector instructions.
fn whole_bytes<const SIGNED: bool, const BYTES: usize>(bytes: &[u8], count: usize, out: &mut Vec<i64>) {
    out.extend(bytes.as_chunks::<BYTES>().0[..count].iter().map(|value| signed::<SIGNED>(big_endian(value))));
}

#[inline]
fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

#[inline]
fn varint<const SIGNED: bool>(stream: &mut Stream) -> Result<i64> {
    u64::try_from(stream.varint()?).map(signed::<SIGNED>).map_err(|_| damaged("an integer has too many digits"))
}

#[inline]
fn signed<const SIGNED: bool>(stored: u64) -> i64 {
    if SIGNED { unzigzag(stored) } else { stored.cast_signed() }
}
