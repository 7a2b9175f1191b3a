//! Snappy's format, written by two shortcuts that know what a page holds. A general encoder probes at every byte, and
//! on columns of distinct values that was the largest cost of an import.

/// The furthest back that a copy with two bytes of offset reaches.
const MAX_OFFSET: usize = 0xFFFF;
const MAX_COPY: usize = 64;
const TABLE_BITS: u32 = 13;
/// Shorter matches save a byte or two, and cost a wrong branch each.
const MIN_MATCH: u32 = 6;
/// How many values share one choice of the bytes that differ.
const RUN_VALUES: usize = 32;
/// Short literals are copied this many bytes at a time, and the excess cut off again.
const WIDE: usize = 16;

pub(super) fn varint(mut value: usize, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub(super) fn literal(bytes: &[u8], out: &mut Vec<u8>) {
    match bytes.len().checked_sub(1) {
        None => {}
        Some(short @ ..60) => out.push((short as u8) << 2),
        Some(long) => {
            out.push(63 << 2);
            out.extend_from_slice(&(long as u32).to_le_bytes());
        }
    }
    out.extend_from_slice(bytes);
}

/// The first `length` bytes of `rest` as a literal.
#[inline(always)]
fn literal_from(rest: &[u8], length: usize, out: &mut Vec<u8>) {
    match rest.first_chunk::<WIDE>() {
        Some(wide) if length <= WIDE => {
            let end = out.len() + length + usize::from(length > 0);
            out.push((length.wrapping_sub(1) as u8) << 2);
            out.extend_from_slice(wide);
            out.truncate(end);
        }
        _ => literal(&rest[..length], out),
    }
}

#[inline(always)]
fn copy(offset: usize, mut length: usize, out: &mut Vec<u8>) {
    let [low, high] = (offset as u16).to_le_bytes();
    while length > MAX_COPY {
        out.extend_from_slice(&[((MAX_COPY - 1) as u8) << 2 | 2, low, high]);
        length -= MAX_COPY;
    }
    // The form with one byte of offset, chosen without a branch.
    let is_short = (4..12).contains(&length) & (high < 8);
    let tag =
        if is_short { high << 5 | (length.wrapping_sub(4) as u8) << 2 | 1 } else { ((length - 1) as u8) << 2 | 2 };
    out.extend_from_slice(&[tag, low, high]);
    out.truncate(out.len() - usize::from(is_short));
}

/// Values of `W` bytes. Neighbours mostly differ in the same few places, so the rest is copied from the value before.
pub(super) fn fixed_width<const W: usize>(bytes: &[u8], out: &mut Vec<u8>) {
    let (values, _) = bytes.as_chunks::<W>();
    let wide = |value: &[u8; W]| {
        let mut padded = [0; 16];
        padded[..W].copy_from_slice(value);
        u128::from_le_bytes(padded)
    };
    let mut written = 0;
    for start in (1..values.len()).step_by(RUN_VALUES) {
        let run = &values[start - 1..values.len().min(start + RUN_VALUES)];
        let changed = run.iter().fold(0, |changed, value| changed | (wide(value) ^ wide(&run[0])));
        let first = (changed.trailing_zeros() as usize / 8).min(W);
        let differing = (16 - changed.leading_zeros() as usize / 8).saturating_sub(first);
        let (same, end) = (W - differing, (start - 1 + run.len()) * W);
        if differing == 0 {
            literal(&bytes[written..start * W], out);
            copy(W, end - start * W, out);
            written = end;
        } else if same >= 4 {
            // Each copy joins the end of one value to the start of the next.
            for place in (start * W + first..end - W).step_by(W) {
                literal_from(&bytes[written..], place + differing - written, out);
                copy(W, same, out);
                written = place + W;
            }
        }
    }
    literal(&bytes[written..], out);
}

/// Any bytes. It looks only for long matches, and hurries over what has none.
pub(super) fn text(bytes: &[u8], out: &mut Vec<u8>) {
    let word = |place: usize| Some(u64::from_le_bytes(*bytes.get(place..)?.first_chunk()?));
    let mut places = [0_u32; 1 << TABLE_BITS];
    let (mut written, mut place) = (0, 1);
    while let Some(here) = word(place) {
        let slot = (here << (64 - 8 * MIN_MATCH)).wrapping_mul(0x9E37_79B1_85EB_CA87) >> (64 - TABLE_BITS);
        let earlier = std::mem::replace(&mut places[slot as usize], place as u32) as usize;
        let mut difference = here ^ word(earlier).unwrap_or(!here);
        if difference.trailing_zeros() < 8 * MIN_MATCH || place - earlier > MAX_OFFSET {
            place += 1 + ((place - written) / 4).min(63);
            continue;
        }
        let mut length = 0;
        while difference == 0 {
            length += 8;
            difference = word(place + length).zip(word(earlier + length)).map_or(1, |(a, b)| a ^ b);
        }
        length += difference.trailing_zeros() as usize / 8;
        literal_from(&bytes[written..], place - written, out);
        copy(place - earlier, length, out);
        place += length;
        written = place;
    }
    literal(&bytes[written..], out);
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read_back(bytes: &[u8], compress: fn(&[u8], &mut Vec<u8>)) -> Vec<u8> {
        let mut out = Vec::new();
        varint(bytes.len(), &mut out);
        compress(bytes, &mut out);
        snap::raw::Decoder::new().decompress_vec(&out).unwrap()
    }

    /// Stretches in which short pieces repeat, with a few bytes changed.
    fn repetitive() -> impl Strategy<Value = Vec<u8>> {
        let piece = prop_oneof![vec(any::<u8>(), 4), vec(any::<u8>(), 8), vec(0..2_u8, 12), vec(any::<u8>(), 1..300)];
        let stretch = (piece, 1..400_usize, vec(any::<(u8, u8)>(), 0..3)).prop_map(|(piece, times, changes)| {
            let mut bytes = piece.repeat(times);
            for (time, copy) in bytes.chunks_mut(piece.len()).enumerate() {
                changes.iter().for_each(|&(place, by)| copy[usize::from(place) % piece.len()] ^= by & time as u8);
            }
            bytes
        });
        vec(stretch, 0..6).prop_map(|stretches| stretches.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_stock_decoder_reads_back_any_bytes(bytes in repetitive()) {
            for compress in [text, fixed_width::<4>, fixed_width::<8>, fixed_width::<12>] {
                prop_assert!(read_back(&bytes, compress) == bytes);
            }
        }
    }
}
