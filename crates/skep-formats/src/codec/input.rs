//! Reading the parts of a compressed file without trusting its lengths.

use std::io::{self, BufRead, Chain, Cursor, ErrorKind, Read};

/// The most that one block may hold, packed or not. It is also `lzop`'s limit.
pub(super) const MAX_BLOCK_BYTES: usize = 64 << 20;

/// A reader with the bytes that were taken from it put back.
pub(crate) type Peeked<R> = Chain<Cursor<Vec<u8>>, R>;

/// The first `count` bytes, or all if there are fewer, and a reader that still starts with them.
pub(crate) fn peek<R: Read>(mut input: R, count: usize) -> io::Result<(Vec<u8>, Peeked<R>)> {
    let mut start = Vec::new();
    input.by_ref().take(count as u64).read_to_end(&mut start)?;
    Ok((start.clone(), Cursor::new(start).chain(input)))
}

pub(super) fn damaged(cause: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, cause.to_string())
}

pub(super) fn cut_short() -> io::Error {
    ErrorKind::UnexpectedEof.into()
}

pub(super) fn is_at_end(input: &mut impl BufRead) -> io::Result<bool> {
    Ok(input.fill_buf()?.is_empty())
}

pub(super) fn array<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn number(input: &mut impl Read) -> io::Result<u32> {
    array(input).map(u32::from_be_bytes)
}

pub(super) fn block_length(input: &mut impl Read) -> io::Result<usize> {
    match number(input)? as usize {
        length @ ..=MAX_BLOCK_BYTES => Ok(length),
        length => Err(damaged(format_args!("a block claims {length} bytes, and the limit is 64 MiB"))),
    }
}

/// Replaces `bytes`, which grow only as far as the input really goes.
pub(super) fn exactly(input: &mut impl Read, count: usize, bytes: &mut Vec<u8>) -> io::Result<()> {
    bytes.clear();
    if input.take(count as u64).read_to_end(bytes)? == count { Ok(()) } else { Err(cut_short()) }
}

/// Gives its bytes a block at a time.
pub(super) trait Blocks {
    /// Replaces `block`, perhaps with nothing. False at the end.
    fn next_block(&mut self, block: &mut Vec<u8>) -> io::Result<bool>;
}

pub(super) struct BlockReader<B> {
    blocks: B,
    block: Cursor<Vec<u8>>,
}

impl<B: Blocks> BlockReader<B> {
    pub(super) fn new(blocks: B) -> Self {
        Self { blocks, block: Cursor::default() }
    }
}

impl<B: Blocks> Read for BlockReader<B> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while is_at_end(&mut self.block)? {
            let mut block = std::mem::take(&mut self.block).into_inner();
            if !self.blocks.next_block(&mut block)? {
                return Ok(0);
            }
            self.block = Cursor::new(block);
        }
        self.block.read(out)
    }
}
