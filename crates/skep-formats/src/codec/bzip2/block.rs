//! Decoding one block. The library follows a single chain through memory and waits for the cache at every byte, which
//! makes it several times slower.

use super::bits::Cursor;
use super::huffman::Code;
use super::{CHECKSUM_BITS, MARK_BITS, unsort};

const MAX_SORTED_BYTES: usize = 900_000;
/// After this many symbols another code is selected.
const SYMBOLS_PER_SELECTOR: usize = 50;
/// This many equal bytes are followed by a count of further ones.
const RUN: usize = 4;

/// The content of a block that is not randomized. `None` unless it has exactly `bits` bits and matches its checksum.
pub(super) fn decode(bytes: &[u8], bits: usize) -> Option<Vec<u8>> {
    let mut input = Cursor::new(bytes, MARK_BITS);
    let (checksum, _is_randomized, origin) = (input.take(CHECKSUM_BITS), input.take(1), input.take(24));
    let alphabet = alphabet(&mut input);
    let code_count = Some(input.take(3)).filter(|count| (2..=6).contains(count))?;
    let selectors = selectors(&mut input, code_count)?;
    let codes: Vec<_> = (0..code_count).map(|_| Code::read(&mut input, alphabet.len() + 2)).collect::<Option<_>>()?;
    let sorted = symbols(&mut input, &alphabet, selectors.into_iter().map(|selector| &codes[selector]))?;
    if input.position() != bits || origin >= sorted.len() {
        return None;
    }
    Some(expand_runs(&unsort::unsort(&sorted, origin))).filter(|content| crc(content) as usize == checksum)
}

/// The byte values that occur, listed by groups of 16.
fn alphabet(input: &mut Cursor) -> Vec<u8> {
    let members = |map: usize| (0..16_u8).filter(move |member| map & (0x8000 >> member) != 0);
    let groups = members(input.take(16));
    groups.flat_map(|group| members(input.take(16)).map(move |member| group * 16 + member)).collect()
}

fn selectors(input: &mut Cursor, code_count: usize) -> Option<Vec<usize>> {
    let mut recent = [0, 1, 2, 3, 4, 5];
    let count = input.take(15);
    let selectors = (0..count).map(|_| {
        let rank = (0..code_count).find(|_| input.take(1) == 0)?;
        recent[..=rank].rotate_right(1);
        Some(recent[0])
    });
    selectors.collect()
}

/// Symbols 0 and 1 are the digits of a count of repeats, and the highest one ends the block. Each of the others ranks a
/// byte by how recently it was used.
fn symbols<'a>(input: &mut Cursor, alphabet: &[u8], codes: impl Iterator<Item = &'a Code>) -> Option<Vec<u8>> {
    let mut recent = Recent::new(alphabet);
    let (mut sorted, mut length, mut place) = (vec![0; MAX_SORTED_BYTES + SHORT], 0, 0);
    for code in codes {
        for _ in 0..SYMBOLS_PER_SELECTOR {
            let symbol = code.decode(input)?;
            if symbol > alphabet.len() {
                sorted.truncate(length);
                return Some(sorted);
            }
            // Which kind comes next is hard to predict, so both take the same path.
            let is_digit = symbol < 2;
            let count = if is_digit { (symbol + 1) << place } else { 1 };
            place = if is_digit { place + 1 } else { 0 };
            let byte = recent.promote(symbol.saturating_sub(1));
            let room = sorted.get_mut(length..length + count + SHORT)?;
            room[..SHORT].fill(byte);
            if count > SHORT {
                room.fill(byte);
            }
            length += count;
        }
    }
    None
}

/// As many bytes as are moved at once.
const SHORT: usize = size_of::<u128>();

/// Byte values, the one last used first.
struct Recent {
    front: u128,
    rest: [u8; 256],
}

impl Recent {
    fn new(alphabet: &[u8]) -> Self {
        let at = |rank: usize| alphabet.get(rank).copied().unwrap_or(0);
        Self { front: u128::from_le_bytes(std::array::from_fn(at)), rest: std::array::from_fn(|rank| at(rank + SHORT)) }
    }

    #[inline]
    fn promote(&mut self, rank: usize) -> u8 {
        let byte;
        if let Some(rank) = rank.checked_sub(SHORT) {
            byte = self.rest[rank];
            self.rest.copy_within(..rank, 1);
            self.rest[0] = self.front.to_le_bytes()[SHORT - 1];
            self.front = self.front << 8 | u128::from(byte);
        } else {
            byte = (self.front >> (8 * rank)) as u8;
            let staying = !0xFF << (8 * rank);
            self.front = self.front & staying | self.front << 8 & !staying | u128::from(byte);
        }
        byte
    }
}

fn expand_runs(mut bytes: &[u8]) -> Vec<u8> {
    let mut content = Vec::with_capacity(bytes.len() + bytes.len() / 8);
    while let Some(start) = bytes.windows(RUN + 1).position(|window| window[..RUN] == [window[0]; RUN]) {
        content.extend_from_slice(&bytes[..start + RUN]);
        content.resize(content.len() + usize::from(bytes[start + RUN]), bytes[start]);
        bytes = &bytes[start + RUN + 1..];
    }
    content.extend_from_slice(bytes);
    content
}

/// The usual CRC-32 with all bits in the opposite order.
fn crc(content: &[u8]) -> u32 {
    let (mut crc, mut mirrored) = (crc32fast::Hasher::new(), Vec::new());
    for piece in content.chunks(16 << 10) {
        mirrored.clear();
        mirrored.extend(piece.iter().map(|byte| byte.reverse_bits()));
        crc.update(&mirrored);
    }
    crc.finalize().reverse_bits()
}
