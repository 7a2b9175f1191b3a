//! Runs in which a few values are far above the rest: the low bits of all, then the high bits of the few.

use super::width::{Width, bits_in};

/// A list holds 31 patches, and two may be needed to bridge long gaps.
const MAX_LARGE_VALUES: usize = 29;
const GAP_BITS: usize = 8;
const MAX_GAP: usize = 255;
/// In shorter runs the longer header costs more than patches save.
const MIN_RUN: usize = 16;

pub(super) struct Patched {
    base: i64,
    pub(super) low: Width,
    high: Width,
}

impl Patched {
    /// `None` unless patches save an eighth of what `run` takes at the width `plain`. They are slower to read.
    pub(super) fn if_smaller(run: &[i64], plain: Width) -> Option<Self> {
        // The base is stored as a sign and a size, and the least integer has no size that fits.
        let base = run.iter().copied().min().filter(|&base| run.len() >= MIN_RUN && base > i64::MIN)?;
        let mut counts = [0; 65];
        run.iter().for_each(|value| counts[bits_in(value.abs_diff(base))] += 1);
        // Readers add in signed arithmetic, at the width of the column's type.
        let widest = counts.iter().rposition(|&count| count > 0).filter(|&bits| bits < plain.bits)?;
        let (mut best, mut best_bits, mut large) = (None, run.len() * plain.bits * 7 / 8, 0);
        for bits in (1..widest).rev() {
            large += counts[bits + 1];
            if large > MAX_LARGE_VALUES {
                break;
            }
            let (low, high) = (Width::at_least(bits), Width::at_least(widest - bits));
            let size = run.len() * bits + large * (high.bits + GAP_BITS);
            if low.bits == bits && high.bits + bits.max(GAP_BITS) <= 64 && size < best_bits {
                (best, best_bits) = (Some(Self { base, low, high }), size);
            }
        }
        best
    }

    /// All that follows the first two bytes of the header.
    pub(super) fn write(&self, run: &[i64], out: &mut Vec<u8>) {
        let above_base = run.iter().map(|value| value.abs_diff(self.base));
        let patches = self.patches(above_base.clone());
        let base_bytes = bits_in(self.base.unsigned_abs()) / 8 + 1;
        let base = self.base.unsigned_abs() | u64::from(self.base < 0) << (base_bytes * 8 - 1);
        out.extend([(base_bytes as u8 - 1) << 5 | self.high.code, (GAP_BITS as u8 - 1) << 5 | patches.len() as u8]);
        out.extend_from_slice(&base.to_be_bytes()[8 - base_bytes..]);
        self.low.pack(above_base, out);
        Width::at_least(GAP_BITS + self.high.bits).pack(patches.into_iter(), out);
    }

    /// Each is the distance from the one before, then the high bits.
    fn patches(&self, values: impl Iterator<Item = u64>) -> Vec<u64> {
        let (mut patches, mut last) = (Vec::new(), 0);
        for (index, high) in values.map(|value| value >> self.low.bits).enumerate().filter(|&(_, high)| high > 0) {
            while index - last > MAX_GAP {
                patches.push((MAX_GAP as u64) << self.high.bits);
                last += MAX_GAP;
            }
            patches.push(((index - last) as u64) << self.high.bits | high);
            last = index;
        }
        patches
    }
}
