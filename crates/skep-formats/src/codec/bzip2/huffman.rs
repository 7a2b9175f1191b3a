//! The canonical Huffman codes of a block.

use super::bits::Cursor;

const MAX_BITS: usize = 20;
/// Words up to this long are found in one step.
const SHORT_BITS: usize = 10;

#[derive(Clone, Copy, Default)]
struct Word {
    symbol: u16,
    bits: u8,
}

pub(super) struct Code {
    /// By the next bits of the input. A longer word has no bits here.
    short: [Word; 1 << SHORT_BITS],
    /// In order, each after the first value of the next [`MAX_BITS`] bits that is past it.
    long: Vec<(usize, Word)>,
}

impl Code {
    /// The length of each symbol's word is stored as steps up or down from the one before.
    pub(super) fn read(input: &mut Cursor, symbols: usize) -> Option<Self> {
        let (mut words, mut bits) = (Vec::with_capacity(symbols), input.take(5));
        for symbol in 0..symbols {
            while (1..=MAX_BITS).contains(&bits).then(|| input.take(1))? == 1 {
                bits = bits + 1 - 2 * input.take(1);
            }
            words.push(Word { symbol: symbol as u16, bits: bits as u8 });
        }
        words.sort_by_key(|word| word.bits);

        let (mut code, mut start) = (Self { short: [Word::default(); 1 << SHORT_BITS], long: Vec::new() }, 0);
        let slot = |value: usize| (value >> (MAX_BITS - SHORT_BITS)).min(1 << SHORT_BITS);
        for word in words {
            let end = start + (1 << (MAX_BITS - usize::from(word.bits)));
            if usize::from(word.bits) <= SHORT_BITS {
                code.short[slot(start)..slot(end)].fill(word);
            } else {
                code.long.push((end, word));
            }
            start = end;
        }
        Some(code)
    }

    #[inline]
    pub(super) fn decode(&self, input: &mut Cursor) -> Option<usize> {
        let next = input.peek(MAX_BITS);
        let mut word = self.short[next >> (MAX_BITS - SHORT_BITS)];
        if word.bits == 0 {
            word = self.long.get(self.long.partition_point(|(end, _)| *end <= next))?.1;
        }
        input.skip(word.bits.into());
        Some(word.symbol.into())
    }
}
