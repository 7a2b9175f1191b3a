//! Snappy, lz4 and LZO with nothing around them. Hadoop, `lzop`, ORC and Parquet each add lengths of their own.

use std::io;

use super::input::damaged;
use super::lzo;

/// No packed byte stands for more than this many.
const MAX_EXPANSION: usize = 256;

#[derive(Clone, Copy)]
pub(crate) enum Raw {
    Snappy,
    Lz4,
    Lzo,
}

impl Raw {
    pub(crate) fn pack(self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Snappy => Ok(snap::raw::Encoder::new().compress_vec(bytes)?),
            Self::Lz4 => Ok(lz4_flex::block::compress(bytes)),
            Self::Lzo => Ok(lzo::compress(bytes)),
        }
    }

    /// Says how many bytes of `out` it filled.
    pub(crate) fn unpack(self, packed: &[u8], out: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Snappy => snap::raw::Decoder::new().decompress(packed, out).map_err(damaged),
            Self::Lz4 => lz4_flex::block::decompress_into(packed, out).map_err(damaged),
            Self::Lzo => lzokay::decompress::decompress(packed, out).map_err(damaged),
        }
    }

    /// The room to make for content that is said to have `claimed` bytes.
    pub(crate) fn room(packed: &[u8], claimed: usize) -> usize {
        claimed.min(packed.len().saturating_mul(MAX_EXPANSION))
    }
}
