//! Cutting a file at its marks, and decompressing the blocks side by side.

use std::io::{self, BufRead, Read};

use bzip2::bufread::BzDecoder;

use super::bits::{Bits, number_at};
use super::{
    BLOCK_MARK, CHECKSUM_BITS, END_MARK, HEADER, HEADER_BITS, MARK_BITS, Stream, block, checksum_of, combine, is_header,
};
use crate::codec::input::{Blocks, cut_short, damaged};
use crate::codec::pool::InOrder;

/// A block has at most 900,000 symbols of at most 20 bits.
const MAX_PIECE_BYTES: usize = 4 << 20;
/// The bits of a block can spell a mark by chance. That happens about once in 16 TiB.
const MAX_FALSE_MARKS: usize = 3;

/// Which values the second byte of a mark can have, at any of the eight offsets.
const MAY_BE_SECOND_BYTE: [bool; 256] = {
    let (mut table, mut offset) = ([false; 256], 0);
    while offset < 8 {
        table[(BLOCK_MARK >> (32 + offset)) as u8 as usize] = true;
        table[(END_MARK >> (32 + offset)) as u8 as usize] = true;
        offset += 1;
    }
    table
};

/// The bits from one mark to the next. The first piece is what comes before any mark.
struct Piece {
    bits: Bits,
    is_last: bool,
}

impl Piece {
    fn mark(&self) -> u64 {
        number_at(self.bits.bytes(), 0, MARK_BITS)
    }

    fn unpack(&self) -> Option<Vec<u8>> {
        if self.mark() != BLOCK_MARK {
            return None;
        }
        if number_at(self.bits.bytes(), MARK_BITS + CHECKSUM_BITS, 1) == 0 {
            return block::decode(self.bits.bytes(), self.bits.len());
        }
        // Hadoop still randomizes some repetitive blocks. The library undoes that, but reads only whole streams.
        let (mut stream, mut content) = (Stream::default(), Vec::new());
        stream.add(self.bits.bytes(), 0..self.bits.len());
        BzDecoder::new(HEADER.chain(&stream.end()[..])).read_to_end(&mut content).ok()?;
        Some(content)
    }

    fn ends_with_header(&self) -> bool {
        let start = self.bits.len().checked_sub(HEADER_BITS);
        start.is_some_and(|start| is_header(&number_at(self.bits.bytes(), start, HEADER_BITS).to_be_bytes()[4..]))
    }

    /// Whether an end is followed by its padding, and then by another stream or by nothing.
    fn is_whole_end(&self) -> bool {
        let needed = MARK_BITS + CHECKSUM_BITS + if self.is_last { 0 } else { HEADER_BITS };
        (needed..needed + 8).contains(&self.bits.len()) && (self.is_last || self.ends_with_header())
    }
}

struct Pieces<R> {
    input: R,
    buffer: Vec<u8>,
    /// The bit of `buffer` at which the next piece starts. `None` after the last.
    start: Option<usize>,
}

impl<R: BufRead> Pieces<R> {
    fn next(&mut self) -> io::Result<Option<Piece>> {
        let Some(start) = self.start else { return Ok(None) };
        let mut from = start + 1;
        let next = loop {
            if let Some(mark) = find_mark(&self.buffer, from) {
                break Some(mark);
            }
            if self.buffer.len() > MAX_PIECE_BYTES {
                return Err(damaged("a block has no end"));
            }
            from = from.max((self.buffer.len() * 8).saturating_sub(MARK_BITS));
            if self.input.by_ref().take(16 << 10).read_to_end(&mut self.buffer)? == 0 {
                break None;
            }
        };
        let (mut bits, end) = (Bits::default(), next.unwrap_or(self.buffer.len() * 8));
        bits.extend(&self.buffer, start..end);
        self.buffer.drain(..end / 8);
        self.start = next.map(|mark| mark % 8);
        Ok(Some(Piece { bits, is_last: next.is_none() }))
    }
}

/// The first whole mark that starts at bit `from` or later.
fn find_mark(bytes: &[u8], from: usize) -> Option<usize> {
    let seconds = bytes.iter().enumerate().skip(from / 8 + 1);
    let candidates = seconds.filter(|(_, byte)| MAY_BE_SECOND_BYTE[usize::from(**byte)]);
    candidates.flat_map(|(second, _)| (second - 1) * 8..second * 8).find(|&bit| {
        matches!(number_at(bytes, bit, MARK_BITS), BLOCK_MARK | END_MARK)
            && (from..=(bytes.len() * 8).saturating_sub(MARK_BITS)).contains(&bit)
    })
}

pub(in crate::codec) struct Reader<R> {
    pieces: Pieces<R>,
    unpacked: InOrder<(Piece, Option<Vec<u8>>)>,
    /// Of the blocks of this stream so far. `None` before the first header.
    checksum: Option<u32>,
}

impl<R: BufRead> Reader<R> {
    pub(in crate::codec) fn new(input: R) -> Self {
        Self { pieces: Pieces { input, buffer: Vec::new(), start: Some(0) }, unpacked: InOrder::new(), checksum: None }
    }

    fn next_piece(&mut self) -> io::Result<Option<(Piece, Option<Vec<u8>>)>> {
        while !self.unpacked.is_full()
            && let Some(piece) = self.pieces.next()?
        {
            self.unpacked.start(move || {
                let content = piece.unpack();
                (piece, content)
            });
        }
        self.unpacked.take()
    }

    /// A block that cannot be read may have been cut at a false mark.
    fn mend(&mut self, mut piece: Piece) -> io::Result<Vec<u8>> {
        for _ in 0..MAX_FALSE_MARKS {
            let Some((next, _)) = self.next_piece()?.filter(|(next, _)| !next.is_last) else { break };
            piece.bits.extend(next.bits.bytes(), 0..next.bits.len());
            if let Some(content) = piece.unpack() {
                return Ok(content);
            }
        }
        Err(damaged("a block does not match its checksum"))
    }
}

impl<R: BufRead> Blocks for Reader<R> {
    fn next_block(&mut self, block: &mut Vec<u8>) -> io::Result<bool> {
        let Some((piece, content)) = self.next_piece()? else { return Ok(false) };
        block.clear();
        let checksum = checksum_of(&piece.bits);
        self.checksum = Some(match (self.checksum, piece.mark()) {
            (None, _) if !piece.is_last && piece.bits.len() == HEADER_BITS && piece.ends_with_header() => 0,
            (Some(so_far), BLOCK_MARK) if !piece.is_last => {
                *block = content.map_or_else(|| self.mend(piece), Ok)?;
                combine(so_far, checksum)
            }
            (Some(so_far), END_MARK) if piece.is_whole_end() => {
                if so_far != checksum {
                    return Err(damaged("its blocks do not match the checksum at their end"));
                }
                0
            }
            (Some(_), END_MARK) if piece.bits.len() >= MARK_BITS + CHECKSUM_BITS => {
                return Err(damaged("something else follows its end"));
            }
            _ if piece.is_last => return Err(cut_short()),
            _ => return Err(damaged("no block follows its header")),
        });
        Ok(true)
    }
}
