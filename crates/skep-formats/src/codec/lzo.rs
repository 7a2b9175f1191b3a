//! A fast LZO1X compressor. The library's searches for the best match, and takes twenty times as long.

const MIN_MATCH: usize = 4;
const HASH_BITS: u32 = 14;
/// The farthest that each of the three kinds of match reaches.
const NEAR: usize = 0x800;
const MIDDLE: usize = 0x4000;
const FAR: usize = 0xBFFF;
/// A far match at a distance of zero.
const END: [u8; 3] = [0x11, 0, 0];

pub(super) fn compress(bytes: &[u8]) -> Vec<u8> {
    let word_at = |at: usize| bytes.get(at..)?.first_chunk::<MIN_MATCH>().copied().map(u32::from_le_bytes);
    let (mut out, mut last_seen) = (Vec::with_capacity(bytes.len()), vec![0_u32; 1 << HASH_BITS]);
    let (mut at, mut written) = (0, 0);
    while let Some(word) = word_at(at) {
        let slot = &mut last_seen[(word.wrapping_mul(0x9E37_79B1) >> (32 - HASH_BITS)) as usize];
        let earlier = std::mem::replace(slot, at as u32) as usize;
        if (1..=FAR).contains(&(at - earlier)) && word_at(earlier) == Some(word) {
            let length = bytes[at..].iter().zip(&bytes[earlier..]).take_while(|(byte, same)| byte == same).count();
            put_literals(&mut out, &bytes[written..at]);
            put_match(&mut out, at - earlier, length);
            at += length;
            written = at;
        } else {
            // The longer nothing matches, the less closely it is searched.
            at += 1 + (at - written) / 32;
        }
    }
    put_literals(&mut out, &bytes[written..]);
    out.extend(END);
    out
}

fn put_literals(out: &mut Vec<u8>, literals: &[u8]) {
    match (literals.len(), out.len()) {
        (0, _) => {}
        (count @ ..=238, 0) => out.push(17 + count as u8),
        // Every match has two bits to spare in its last byte but one.
        (count @ ..=3, end) => out[end - 2] |= count as u8,
        (count, _) => put_count(out, 0, 15, count - 3),
    }
    out.extend_from_slice(literals);
}

fn put_match(out: &mut Vec<u8>, distance: usize, length: usize) {
    if distance <= NEAR && length <= 8 {
        return out.extend([((length - 1) << 5 | ((distance - 1) & 7) << 2) as u8, ((distance - 1) >> 3) as u8]);
    }
    let offset = if distance <= MIDDLE {
        put_count(out, 0x20, 31, length - 2);
        distance - 1
    } else {
        put_count(out, if distance < 2 * MIDDLE { 0x10 } else { 0x18 }, 7, length - 2);
        distance % MIDDLE
    };
    out.extend(((offset << 2) as u16).to_le_bytes());
}

/// A count up to `most` shares the instruction's byte. What is beyond follows it, as a zero for each 255 and a rest.
fn put_count(out: &mut Vec<u8>, instruction: u8, most: usize, count: usize) {
    if count <= most {
        return out.push(instruction | count as u8);
    }
    let zeros = (count - most - 1) / 255;
    out.push(instruction);
    out.resize(out.len() + zeros, 0);
    out.push((count - most - 255 * zeros) as u8);
}
