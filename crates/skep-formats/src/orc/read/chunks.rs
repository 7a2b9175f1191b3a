//! An open file and its codec. Every stream is a row of chunks, each compressed by itself.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;

use flate2::{Decompress, FlushDecompress, Status};
use orc_rust::proto::{CompressionKind, PostScript};
use parking_lot::Mutex;
use prost::Message;
use skep_error::{Error, Result};

use super::damaged;
use super::stream::Stream;
use crate::Content;
use crate::codec::Raw;

const HEADER_BYTES: u64 = 3;
const DEFAULT_CHUNK_BYTES: u64 = 256 << 10;
/// The most that a chunk's header can count.
const MAX_CHUNK_BYTES: u64 = 8 << 20;
const MAX_FOOTER_BYTES: usize = 64 << 20;

/// The streams of a file share one of these, and so one set of buffers.
#[derive(Clone)]
pub(super) struct Chunks(Arc<Mutex<Source>>);

struct Source {
    content: Box<dyn Content>,
    /// `None` if streams are stored as they are, without headers.
    decompressor: Option<Decompressor>,
    packed: Vec<u8>,
    unpacked: Vec<u8>,
}

impl Chunks {
    pub(super) fn new(content: Box<dyn Content>, postscript: &PostScript) -> Result<Self> {
        let decompressor = Decompressor::new(postscript.compression.unwrap_or_default())?;
        let chunk_bytes = match decompressor {
            Some(_) => postscript.compression_block_size.unwrap_or(DEFAULT_CHUNK_BYTES),
            None => 0,
        };
        // A writer may be set to more, but need not have filled a chunk.
        let unpacked = vec![0; chunk_bytes.min(MAX_CHUNK_BYTES) as usize];
        Ok(Self(Arc::new(Mutex::new(Source { content, decompressor, packed: Vec::new(), unpacked }))))
    }

    /// The footer, or other such message, that is stored in these bytes of the file.
    pub(super) fn message<M: Message + Default>(&self, place: Range<u64>) -> Result<M> {
        M::decode(Stream::new(self, place).rest(MAX_FOOTER_BYTES)?).map_err(|_| damaged("a footer cannot be decoded"))
    }

    /// Moves the first chunk of `stream` to the end of `out`.
    pub(super) fn unpack_next(&self, stream: &mut Range<u64>, out: &mut Vec<u8>) -> Result<()> {
        let Source { content, decompressor, packed, unpacked } = &mut *self.0.lock();
        content.seek(SeekFrom::Start(stream.start))?;
        let Some(decompressor) = decompressor else {
            let count = DEFAULT_CHUNK_BYTES.min(stream.end - stream.start);
            return append(content, stream, count, out);
        };
        packed.clear();
        append(content, stream, HEADER_BYTES, packed)?;
        let header = packed.drain(..).rfold(0, |header, byte| header << 8 | u64::from(byte));
        let (count, is_plain) = (header >> 1, header & 1 == 1);
        if is_plain {
            return append(content, stream, count, out);
        }
        append(content, stream, count, packed)?;
        let count = decompressor.run(packed, unpacked).ok_or_else(|| damaged("a chunk cannot be decompressed"))?;
        out.extend_from_slice(&unpacked[..count]);
        Ok(())
    }
}

fn append(content: &mut dyn Read, stream: &mut Range<u64>, count: u64, out: &mut Vec<u8>) -> Result<()> {
    if count > stream.end - stream.start {
        return Err(damaged("a chunk runs past the end of its stream"));
    }
    stream.start += count;
    let start = out.len();
    out.resize(start + count as usize, 0);
    Ok(content.read_exact(&mut out[start..])?)
}

enum Decompressor {
    Zlib(Decompress),
    Raw(Raw),
    Zstd(zstd::bulk::Decompressor<'static>),
}

impl Decompressor {
    fn new(kind: i32) -> Result<Option<Self>> {
        let unknown = |_| Error::unsupported(format!("ORC's compression codec number {kind} is not supported"));
        Ok(Some(match CompressionKind::try_from(kind).map_err(unknown)? {
            CompressionKind::None => return Ok(None),
            CompressionKind::Zlib => Self::Zlib(Decompress::new(false)),
            CompressionKind::Snappy => Self::Raw(Raw::Snappy),
            CompressionKind::Lzo => Self::Raw(Raw::Lzo),
            CompressionKind::Lz4 => Self::Raw(Raw::Lz4),
            CompressionKind::Zstd => Self::Zstd(zstd::bulk::Decompressor::new()?),
        }))
    }

    /// How many bytes of `out` were filled.
    fn run(&mut self, packed: &[u8], out: &mut [u8]) -> Option<usize> {
        match self {
            Self::Zlib(inflater) => {
                inflater.reset(false);
                let status = inflater.decompress(packed, out, FlushDecompress::Finish).ok()?;
                (status == Status::StreamEnd).then(|| inflater.total_out() as usize)
            }
            Self::Raw(codec) => codec.unpack(packed, out).ok(),
            Self::Zstd(context) => context.decompress_to_buffer(packed, out).ok(),
        }
    }
}
