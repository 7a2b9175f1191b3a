//! Decompressing a page, with no more memory than its stored bytes can fill.

use std::io::Read;

use parquet::basic::CompressionCodec;
use skep_error::{Error, Result};

use crate::Codec;
use crate::codec::{Raw, decoder};

/// Where a codec has no bound on its ratio, a header's word is taken up to this size. Past it, room is made as bytes come.
const TRUSTED_BYTES: usize = 16 << 20;

/// A page of `size` bytes, of which the first `prefix` are stored as they are.
pub(super) fn page(codec: CompressionCodec, stored: Vec<u8>, prefix: usize, size: usize) -> Result<Vec<u8>> {
    let damaged = || Error::invalid("the file is damaged: a page cannot be decompressed");
    if codec == CompressionCodec::UNCOMPRESSED {
        return Ok(stored);
    }
    let ((levels, packed), size) = stored.split_at_checked(prefix).zip(size.checked_sub(prefix)).ok_or_else(damaged)?;
    let lz4 = || block(Raw::Lz4, packed, size);
    let values = match codec {
        _ if size == 0 => Some(Vec::new()),
        CompressionCodec::SNAPPY => block(Raw::Snappy, packed, size),
        CompressionCodec::GZIP => stream(Codec::Gzip, packed, size),
        CompressionCodec::ZSTD if size <= TRUSTED_BYTES => zstd::bulk::decompress(packed, size).ok(),
        CompressionCodec::ZSTD => stream(Codec::Zstd, packed, size),
        CompressionCodec::LZ4_RAW => lz4(),
        // Hadoop frames it, but old versions of Arrow did not.
        CompressionCodec::LZ4 => stream(Codec::Lz4, packed, size).or_else(lz4),
        CompressionCodec::LZO => stream(Codec::LzoDeflate, packed, size),
        other => {
            return Err(Error::unsupported(format!("Parquet compressed with {other} is not supported"))
                .hint("rewrite the file with snappy, gzip or zstd"));
        }
    };
    let values = values.ok_or_else(damaged)?;
    Ok(if levels.is_empty() { values } else { [levels, &values].concat() })
}

fn block(codec: Raw, packed: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut out = vec![0; Raw::room(packed, size)];
    (codec.unpack(packed, &mut out).ok()? == size).then_some(out)
}

fn stream(codec: Codec, packed: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut out = Vec::with_capacity(size.min(TRUSTED_BYTES));
    (decoder(codec, packed).ok()?.take(size as u64 + 1).read_to_end(&mut out).ok()? == size).then_some(out)
}
