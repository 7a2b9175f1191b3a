//! Writing a compressed file: blocks are packed on all cores, and joined in order.

use std::io::{self, Write};
use std::mem;

use adler2::Adler32;

use super::pool::InOrder;
use super::{Codec, Raw, bzip2, deflate, hadoop, lzop};

/// Compresses what is written into one file that Hadoop reads whole. The file's name must end with
/// [`Codec::suffix`]. With [`Codec::None`] the bytes pass straight through.
pub fn compress<W: Write>(codec: Codec, out: W) -> Compressor<W> {
    Compressor { codec, out, block: Vec::new(), packing: InOrder::new(), joint: Joint::new(codec), has_begun: false }
}

/// Writes one file, which is whole only after [`finish`](Self::finish) and useless after any error.
pub struct Compressor<W> {
    codec: Codec,
    out: W,
    block: Vec<u8>,
    packing: InOrder<io::Result<Vec<u8>>>,
    joint: Joint,
    has_begun: bool,
}

impl<W: Write> Compressor<W> {
    /// The memory that [`flush_buffered`](Self::flush_buffered) would free: at most two blocks for each core, and one.
    pub fn buffered_bytes(&self) -> usize {
        // A block that is being packed is held in both forms.
        self.block.capacity() + self.packing.len() * 2 * block_bytes(self.codec)
    }

    /// Ends the block early, and writes all that is held.
    pub fn flush_buffered(&mut self) -> io::Result<()> {
        // This thread would only wait otherwise, and a small file then needs no other.
        let block = mem::take(&mut self.block);
        let last = (!block.is_empty()).then(|| pack(self.codec, &block));
        while let Some(packed) = self.packing.take()? {
            self.put(&packed?)?;
        }
        last.map_or(Ok(()), |packed| self.put(&packed?))
    }

    /// Ends the file, and flushes the output.
    pub fn finish(mut self) -> io::Result<W> {
        self.flush_buffered()?;
        if !self.has_begun {
            self.out.write_all(&match self.codec {
                Codec::Zstd => pack(self.codec, &[])?,
                Codec::Snappy | Codec::Lz4 | Codec::LzoDeflate => hadoop::EMPTY_BLOCK.to_vec(),
                _ => self.joint.header(),
            })?;
        }
        self.out.write_all(&self.joint.end())?;
        self.out.flush()?;
        Ok(self.out)
    }

    fn put(&mut self, packed: &[u8]) -> io::Result<()> {
        if !mem::replace(&mut self.has_begun, true) {
            self.out.write_all(&self.joint.header())?;
        }
        match &mut self.joint {
            Joint::Bzip2(stream) => self.out.write_all(&stream.add_packed(packed)?),
            _ => self.out.write_all(packed),
        }
    }
}

impl<W: Write> Write for Compressor<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (codec, full) = (self.codec, block_bytes(self.codec));
        if codec == Codec::None {
            return self.out.write(bytes);
        }
        let taken = &bytes[..bytes.len().min(full - self.block.len())];
        self.joint.observe(taken);
        self.block.extend_from_slice(taken);
        if self.block.len() == full {
            if self.packing.is_full()
                && let Some(packed) = self.packing.take()?
            {
                self.put(&packed?)?;
            }
            let block = mem::replace(&mut self.block, Vec::with_capacity(full));
            self.packing.start(move || pack(codec, &block));
        }
        Ok(taken.len())
    }

    /// Keeps the open block, since short blocks compress badly.
    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

fn block_bytes(codec: Codec) -> usize {
    match codec {
        Codec::None => 0,
        Codec::Gzip | Codec::Deflate | Codec::Zstd => 1 << 20,
        Codec::Bzip2 => bzip2::BLOCK_BYTES,
        Codec::Snappy | Codec::Lz4 | Codec::Lzo | Codec::LzoDeflate => hadoop::BLOCK_BYTES,
    }
}

fn pack(codec: Codec, block: &[u8]) -> io::Result<Vec<u8>> {
    match codec {
        Codec::None => Ok(block.to_vec()),
        Codec::Gzip | Codec::Deflate => deflate::pack(block),
        Codec::Bzip2 => bzip2::pack(block),
        Codec::Zstd => {
            let mut frame = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
            frame.include_checksum(true)?;
            frame.compress(block)
        }
        Codec::Snappy => hadoop::pack(Raw::Snappy, block),
        Codec::Lz4 => hadoop::pack(Raw::Lz4, block),
        Codec::Lzo => lzop::pack(block),
        Codec::LzoDeflate => hadoop::pack(Raw::Lzo, block),
    }
}

/// What makes one stream of the packed blocks. Its end lets a reader notice a cut between two of them.
enum Joint {
    /// Each block stands alone.
    None,
    Gzip(flate2::Crc),
    Zlib(Adler32),
    Bzip2(bzip2::Stream),
    Lzop,
}

impl Joint {
    fn new(codec: Codec) -> Self {
        match codec {
            Codec::Gzip => Self::Gzip(flate2::Crc::new()),
            Codec::Deflate => Self::Zlib(Adler32::new()),
            Codec::Bzip2 => Self::Bzip2(bzip2::Stream::default()),
            Codec::Lzo => Self::Lzop,
            Codec::None | Codec::Zstd | Codec::Snappy | Codec::Lz4 | Codec::LzoDeflate => Self::None,
        }
    }

    fn header(&self) -> Vec<u8> {
        match self {
            Self::None => Vec::new(),
            Self::Gzip(_) => deflate::GZIP_HEADER.to_vec(),
            Self::Zlib(_) => deflate::ZLIB_HEADER.to_vec(),
            Self::Bzip2(_) => bzip2::HEADER.to_vec(),
            Self::Lzop => lzop::header(),
        }
    }

    fn observe(&mut self, content: &[u8]) {
        match self {
            Self::Gzip(crc) => crc.update(content),
            Self::Zlib(adler) => adler.write_slice(content),
            Self::None | Self::Bzip2(_) | Self::Lzop => {}
        }
    }

    fn end(self) -> Vec<u8> {
        match self {
            Self::None => Vec::new(),
            Self::Gzip(crc) => [deflate::LAST_BLOCK, &crc.sum().to_le_bytes(), &crc.amount().to_le_bytes()].concat(),
            Self::Zlib(adler) => [deflate::LAST_BLOCK, &adler.checksum().to_be_bytes()].concat(),
            Self::Bzip2(stream) => stream.end(),
            Self::Lzop => lzop::END.to_vec(),
        }
    }
}
