//! ORC's compression: blocks compressed one by one, each behind a header of three bytes.

use std::io::Write;

use flate2::Compression;
use flate2::write::DeflateEncoder;
use orc_rust::proto::CompressionKind;
use skep_error::{Error, Result};

use crate::Codec;
use crate::codec::Raw;

/// Small enough to be compressed while still in the processor's cache.
pub(super) const BLOCK_BYTES: usize = 128 << 10;
/// Higher levels take twice the time to save a few percent.
const ZLIB_LEVEL: Compression = Compression::new(4);

#[derive(Clone, Copy)]
pub(super) struct Compressor {
    kind: CompressionKind,
}

impl Compressor {
    pub(super) fn new(codec: Codec) -> Result<Self> {
        let kind = match codec {
            Codec::None => CompressionKind::None,
            Codec::Gzip | Codec::Deflate => CompressionKind::Zlib,
            Codec::Snappy => CompressionKind::Snappy,
            Codec::Zstd => CompressionKind::Zstd,
            Codec::Lz4 => CompressionKind::Lz4,
            Codec::Lzo | Codec::LzoDeflate => CompressionKind::Lzo,
            Codec::Bzip2 => {
                return Err(Error::unsupported(format!("ORC files cannot be compressed with {codec}"))
                    .hint("use snappy, zlib, zstd, lz4 or lzo"));
            }
        };
        Ok(Self { kind })
    }

    pub(super) fn kind(self) -> CompressionKind {
        self.kind
    }

    /// `block` as it is stored.
    pub(super) fn chunk(self, block: &[u8]) -> Result<Vec<u8>> {
        let compressed = match self.kind {
            CompressionKind::None => return Ok(block.to_vec()),
            CompressionKind::Zlib => {
                let mut encoder = DeflateEncoder::new(Vec::new(), ZLIB_LEVEL);
                encoder.write_all(block)?;
                encoder.finish()?
            }
            CompressionKind::Snappy => Raw::Snappy.pack(block)?,
            CompressionKind::Zstd => zstd::bulk::compress(block, zstd::DEFAULT_COMPRESSION_LEVEL)?,
            CompressionKind::Lz4 => Raw::Lz4.pack(block)?,
            CompressionKind::Lzo => Raw::Lzo.pack(block)?,
        };
        let is_original = compressed.len() >= block.len();
        let body = if is_original { block } else { &compressed };
        let header = (body.len() << 1 | usize::from(is_original)).to_le_bytes();
        Ok([&header[..3], body].concat())
    }
}
