//! The compression of a block of rows.

use std::io::{Read, Write};

use skep_error::{Error, Result};
use skep_types::quote_value;

use crate::Codec;
use crate::codec::{Raw, decoder};

/// Before compression. A row is never divided between blocks.
pub(super) const MAX_BLOCK_BYTES: usize = 1 << 30;

const NAMES: [(Codec, &str); 5] = [
    (Codec::None, "null"),
    (Codec::Deflate, "deflate"),
    (Codec::Snappy, "snappy"),
    (Codec::Zstd, "zstandard"),
    (Codec::Bzip2, "bzip2"),
];

pub(super) fn codec_named(name: &str) -> Result<Codec> {
    let known = name.parse().ok();
    let found = NAMES.iter().find(|(codec, own)| name.eq_ignore_ascii_case(own) || known == Some(*codec));
    found.map(|(codec, _)| *codec).ok_or_else(|| unsupported(name))
}

pub(super) fn name_of(codec: Codec) -> Result<&'static str> {
    let found = NAMES.iter().find(|(known, _)| *known == codec);
    found.map(|(_, name)| *name).ok_or_else(|| unsupported(&codec.to_string()))
}

fn unsupported(name: &str) -> Error {
    Error::unsupported(format!("the Avro codec {} is not supported", quote_value(name)))
        .hint("use null, deflate, snappy, zstandard or bzip2")
}

/// Fills `packed`. It may take the bytes out of `rows`.
pub(super) fn pack(codec: Codec, rows: &mut Vec<u8>, packed: &mut Vec<u8>) -> Result<()> {
    packed.clear();
    match codec {
        Codec::Snappy => {
            packed.resize(snap::raw::max_compress_len(rows.len()), 0);
            let length = snap::raw::Encoder::new().compress(rows, packed).map_err(Error::internal)?;
            packed.truncate(length);
            packed.extend(crc32fast::hash(rows).to_be_bytes());
        }
        Codec::Deflate => {
            let mut encoder = flate2::write::DeflateEncoder::new(packed, flate2::Compression::default());
            encoder.write_all(rows)?;
            encoder.finish()?;
        }
        Codec::Bzip2 => {
            let mut encoder = bzip2::write::BzEncoder::new(packed, bzip2::Compression::default());
            encoder.write_all(rows)?;
            encoder.finish()?;
        }
        Codec::Zstd => {
            let mut encoder = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
            encoder.include_checksum(true)?;
            *packed = encoder.compress(rows)?;
        }
        _ => std::mem::swap(rows, packed),
    }
    Ok(())
}

/// Fills `rows`. It may take the bytes out of `packed`.
pub(super) fn unpack(codec: Codec, packed: &mut Vec<u8>, rows: &mut Vec<u8>) -> Result<()> {
    let stream: Box<dyn Read> = match codec {
        Codec::Snappy => return unpack_snappy(packed, rows).ok_or_else(damaged),
        Codec::Deflate => Box::new(flate2::bufread::DeflateDecoder::new(&packed[..])),
        Codec::Bzip2 => decoder(codec, &packed[..])?,
        Codec::Zstd => Box::new(zstd::Decoder::with_buffer(&packed[..])?),
        _ => {
            std::mem::swap(packed, rows);
            return Ok(());
        }
    };
    rows.clear();
    stream.take(MAX_BLOCK_BYTES as u64 + 1).read_to_end(rows).map_err(|_| damaged())?;
    check_size(rows.len())
}

fn unpack_snappy(packed: &[u8], rows: &mut Vec<u8>) -> Option<()> {
    let (packed, checksum) = packed.split_last_chunk()?;
    let most = Raw::room(packed, MAX_BLOCK_BYTES);
    rows.resize(snap::raw::decompress_len(packed).ok().filter(|length| *length <= most)?, 0);
    Raw::Snappy.unpack(packed, rows).ok()?;
    (crc32fast::hash(rows) == u32::from_be_bytes(*checksum)).then_some(())
}

pub(super) fn check_size(bytes: usize) -> Result<()> {
    if bytes > MAX_BLOCK_BYTES {
        return Err(Error::unsupported("an Avro block or row of more than 1 GiB is not supported"));
    }
    Ok(())
}

fn damaged() -> Error {
    Error::invalid("the file is damaged: a block cannot be decompressed")
}
