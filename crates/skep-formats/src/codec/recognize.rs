//! Telling from a file's first bytes whether its suffix is true.

use std::io::{self, Read};

use skep_error::{Error, Result};

use super::input::{Peeked, peek};
use super::reader::decoder;
use super::{Codec, bzip2, deflate, hadoop, lzop};

pub(super) const SNAPPY_FRAME: &[u8] = b"\xFF\x06\0\0sNaPpY";
pub(super) const LZ4_FRAME: &[u8] = b"\x04\x22\x4D\x18";
const ZSTD_FRAME: &[u8] = b"\x28\xB5\x2F\xFD";
const MAGIC_BYTES: usize = 10;
/// Holds the first chunk of a file that Hadoop wrote with its default buffers.
const TRIAL_INPUT_BYTES: usize = 260 << 10;
/// Text does not decompress to this much by chance.
const TRIAL_OUTPUT_BYTES: u64 = 4 << 10;

/// Enough of the input to recognize it by, and a reader of all of it.
pub(super) fn start_of<R: Read>(input: R) -> io::Result<(Vec<u8>, Peeked<Peeked<R>>)> {
    let (magic, input) = peek(input, MAGIC_BYTES)?;
    let needs_trial = deflate::may_start(&magic) || hadoop::may_start(&magic);
    peek(input, if needs_trial { TRIAL_INPUT_BYTES } else { MAGIC_BYTES })
}

pub(super) fn check_suffix(named: Codec, start: &[u8]) -> Result<()> {
    if named != Codec::None && may_start(named, start) {
        return Ok(());
    }
    let suffix = named.suffix();
    let rename = |found: Codec| format!("give it a name that ends with {}", found.suffix());
    Err(match (named, recognize(start)) {
        (Codec::None, None) => return Ok(()),
        (Codec::None, Some(found)) => {
            Error::invalid(format!("it is compressed with {found}, but its name does not say so")).hint(rename(found))
        }
        (_, Some(found)) => Error::invalid(format!("its name ends with {suffix}, but it is compressed with {found}"))
            .hint(rename(found)),
        (_, None) => Error::invalid(format!("its name ends with {suffix}, but it is not compressed with {named}"))
            .hint(format_args!("if it is plain text, remove {suffix} from its name")),
    })
}

pub(super) fn check_unpacked(start: &[u8]) -> Result<()> {
    recognize(start).map_or(Ok(()), |inner| {
        Err(Error::invalid(format!("it is compressed twice, first with {inner}"))
            .hint(format_args!("decompress it once, and give it a name that ends with {}", inner.suffix())))
    })
}

/// True also if the file ends before that can be told.
fn may_start(codec: Codec, start: &[u8]) -> bool {
    let agrees = |magic: &[u8]| start.iter().zip(magic).all(|(byte, expected)| byte == expected);
    match codec {
        Codec::None => true,
        Codec::Gzip => agrees(deflate::GZIP_MAGIC),
        Codec::Deflate => deflate::may_start(start),
        Codec::Bzip2 => agrees(bzip2::MAGIC),
        // A file may begin with a frame that is to be skipped, as those of `pzstd` do.
        Codec::Zstd => agrees(ZSTD_FRAME) || matches!(start, [0x50..=0x5F, 0x2A, 0x4D, 0x18, ..]),
        Codec::Snappy => agrees(SNAPPY_FRAME) || hadoop::may_start(start),
        Codec::Lz4 => agrees(LZ4_FRAME) || hadoop::may_start(start),
        Codec::Lzo => agrees(lzop::MAGIC),
        Codec::LzoDeflate => hadoop::may_start(start),
    }
}

/// The codec that made these bytes, if there is no doubt.
fn recognize(start: &[u8]) -> Option<Codec> {
    Codec::ALL.into_iter().find(|&codec| match codec {
        Codec::None => false,
        Codec::Gzip => start.starts_with(deflate::GZIP_MAGIC),
        Codec::Bzip2 => bzip2::starts(start),
        Codec::Zstd => start.starts_with(ZSTD_FRAME),
        Codec::Lzo => start.starts_with(lzop::MAGIC),
        Codec::Snappy if start.starts_with(SNAPPY_FRAME) => true,
        Codec::Lz4 if start.starts_with(LZ4_FRAME) => true,
        // These have no magic that text could not begin with.
        Codec::Deflate | Codec::Snappy | Codec::Lz4 | Codec::LzoDeflate => {
            may_start(codec, start) && decompresses(codec, start)
        }
    })
}

fn decompresses(codec: Codec, start: &[u8]) -> bool {
    let trial =
        decoder(codec, start).and_then(|content| io::copy(&mut content.take(TRIAL_OUTPUT_BYTES), &mut io::sink()));
    trial.is_ok_and(|bytes| bytes > 0)
}
