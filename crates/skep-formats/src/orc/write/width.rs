//! Packing integers into the numbers of bits that ORC allows.

use crate::orc::WIDTHS;

#[derive(Clone, Copy)]
pub(super) struct Width {
    pub(super) bits: usize,
    pub(super) code: u8,
}

impl Width {
    /// `bits` must not be over 64.
    pub(super) fn at_least(bits: usize) -> Self {
        let code = WIDTHS.partition_point(|&width| width < bits);
        Self { bits: WIDTHS[code], code: code as u8 }
    }

    /// The least that holds `values` and keeps to byte borders, which readers unpack fastest.
    pub(super) fn of(values: impl Iterator<Item = u64>) -> Self {
        let bits = bits_in(values.fold(0, |all, value| all | value));
        Self::at_least(if bits < 8 { bits.next_power_of_two() } else { bits.next_multiple_of(8) })
    }

    /// The low bits of each value, highest first.
    pub(super) fn pack(self, values: impl ExactSizeIterator<Item = u64>, out: &mut Vec<u8>) {
        let (start, length) = (out.len(), (values.len() * self.bits).div_ceil(8));
        // Eight bytes are the quickest to store. The next value overwrites those too many.
        out.resize(start + length + size_of::<u64>(), 0);
        let (packed, mut word) = (&mut out[start..], 0);
        for (index, value) in values.enumerate() {
            let (byte, bit) = (index * self.bits / 8, index * self.bits % 8);
            word |= value << (64 - self.bits) >> bit;
            packed[byte..byte + 8].copy_from_slice(&word.to_be_bytes());
            word = word.unbounded_shl(((bit + self.bits) / 8 * 8) as u32);
        }
        out.truncate(start + length);
    }
}

#[inline]
pub(super) fn bits_in(value: u64) -> usize {
    (u64::BITS - value.leading_zeros()) as usize
}
