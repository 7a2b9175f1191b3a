//! `java.util.Random`, so that a seed gives the numbers that it gives in Hive.

use std::sync::atomic::{AtomicU64, Ordering};

const MULTIPLIER: u64 = 0x5_DEEC_E66D;

pub(crate) struct JavaRandom(AtomicU64);

impl JavaRandom {
    pub(crate) fn new(seed: i64) -> Self {
        Self(AtomicU64::new(seed.cast_unsigned() ^ MULTIPLIER))
    }

    pub(crate) fn next_double(&self) -> f64 {
        let next = |state: u64| state.wrapping_mul(MULTIPLIER).wrapping_add(11) & ((1 << 48) - 1);
        let high = next(self.0.update(Ordering::Relaxed, Ordering::Relaxed, |state| next(next(state))));
        ((high >> 22 << 27) + (next(high) >> 21)) as f64 / (1_u64 << 53) as f64
    }
}
