//! Reading a compressed file, and saying what is wrong with one that cannot be read.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use flate2::bufread::MultiGzDecoder;
use skep_error::{Error, Result};

use super::input::{BlockReader, is_at_end, peek};
use super::recognize::{self, LZ4_FRAME, SNAPPY_FRAME};
use super::{Codec, Raw, bzip2, deflate, hadoop, lzop};

const BUFFER_BYTES: usize = 64 << 10;

/// The content of the file `name`, decompressed as its suffix says. `input` must stand at the start of the file.
///
/// Fails if the content is not what the suffix says, and reading fails if the file is cut short or damaged. Those
/// `io::Error`s convert to [`Error`] with their hints. The caller adds the file's name.
pub fn decompress<'a>(name: &str, input: impl Read + Send + 'a) -> Result<Box<dyn Read + Send + 'a>> {
    let codec = Codec::of_file(name);
    let (start, input) = recognize::start_of(Source(input))?;
    recognize::check_suffix(codec, &start)?;
    if codec == Codec::None || start.is_empty() {
        return Ok(Box::new(input));
    }
    let decoder = decoder(codec, BufReader::with_capacity(BUFFER_BYTES, input))?;
    let (start, content) = recognize::start_of(Explained { codec, decoder })?;
    recognize::check_unpacked(&start)?;
    Ok(Box::new(content))
}

pub(crate) fn decoder<'a>(codec: Codec, input: impl BufRead + Send + 'a) -> io::Result<Box<dyn Read + Send + 'a>> {
    let (start, input) = peek(input, SNAPPY_FRAME.len())?;
    let in_blocks = |raw, input| Box::new(BlockReader::new(hadoop::Reader::new(raw, input)));
    Ok(match codec {
        Codec::None => Box::new(input),
        Codec::Gzip => Box::new(MultiGzDecoder::new(input)),
        Codec::Deflate => Box::new(deflate::ZlibStreams::new(input)),
        Codec::Bzip2 => Box::new(BlockReader::new(bzip2::Reader::new(input))),
        Codec::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
        Codec::Snappy if start.starts_with(SNAPPY_FRAME) => Box::new(snap::read::FrameDecoder::new(input)),
        Codec::Snappy => in_blocks(Raw::Snappy, input),
        Codec::Lz4 if start.starts_with(LZ4_FRAME) => {
            Box::new(Lz4Frames(lz4_flex::frame::FrameDecoder::new(Unending { input, has_ended: false })))
        }
        Codec::Lz4 => in_blocks(Raw::Lz4, input),
        Codec::Lzo => Box::new(BlockReader::new(lzop::Reader::new(input))),
        Codec::LzoDeflate => in_blocks(Raw::Lzo, input),
    })
}

/// Marks the errors of the disk or the network, so that they are not taken for damage.
struct Source<R>(R);

impl<R: Read> Read for Source<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(out) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                result => return result.map_err(|error| io::Error::other(Error::from(error))),
            }
        }
    }
}

struct Explained<R> {
    codec: Codec,
    decoder: R,
}

impl<R: Read> Read for Explained<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if out.is_empty() {
            return Ok(0);
        }
        self.decoder.read(out).map_err(|error| {
            io::Error::other(error.downcast::<Error>().unwrap_or_else(|error| match error.kind() {
                ErrorKind::UnexpectedEof => ends_early(self.codec),
                _ => Error::invalid(format!("its {} data is damaged: {error}", self.codec)).hint(WAY_OUT),
            }))
        })
    }
}

const WAY_OUT: &str = "copy the file again from its source, or remove it";

fn ends_early(codec: Codec) -> Error {
    Error::invalid(format!("its {codec} data is cut short")).hint(WAY_OUT)
}

/// The library stops after each frame.
struct Lz4Frames<R: Read>(lz4_flex::frame::FrameDecoder<Unending<R>>);

impl<R: BufRead> Read for Lz4Frames<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.0.get_ref().has_ended {
            return Ok(0);
        }
        loop {
            match self.0.read(out)? {
                0 if !is_at_end(&mut self.0.get_mut().input)? => {}
                count => {
                    self.0.get_mut().has_ended = count == 0;
                    return Ok(count);
                }
            }
        }
    }
}

/// The library takes a cut between two blocks for the end of a frame, so it is never shown the end of the input.
struct Unending<R> {
    input: R,
    has_ended: bool,
}

impl<R: Read> Read for Unending<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.input.read_exact(out).map(|()| out.len()).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => io::Error::other(ends_early(Codec::Lz4)),
            _ => error,
        })
    }
}
