//! The layout of a file: a header, then blocks of rows. A marker, the same for the whole file, follows each of them.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use memchr::memmem::{self, Finder};
use skep_error::{Error, Result};

use super::binary::{Input, put_bytes, put_items};
use super::blocks;
use crate::{Content, Split, varint};

const MAGIC: &[u8] = b"Obj\x01";
const MARKER_BYTES: u64 = 16;
const BUFFER_BYTES: usize = 64 << 10;
const MAX_HEADER_BYTES: u64 = 64 << 20;

pub(super) const SCHEMA_KEY: &str = "avro.schema";
pub(super) const CODEC_KEY: &str = "avro.codec";

pub(super) type Marker = [u8; MARKER_BYTES as usize];
pub(super) type Metadata = BTreeMap<String, String>;

pub(super) fn header(metadata: &[(&str, &str)], marker: Marker) -> Vec<u8> {
    let mut out = MAGIC.to_vec();
    let Ok(()) = put_items(&mut out, metadata.iter(), |out, (key, value)| {
        put_bytes(out, key.as_bytes());
        put_bytes(out, value.as_bytes());
        Ok::<_, std::convert::Infallible>(())
    });
    out.extend(marker);
    out
}

/// The blocks whose leading marker starts in a range of the file.
pub(super) struct Blocks {
    file: BufReader<Box<dyn Content>>,
    position: u64,
    bytes: u64,
    range: Range<u64>,
    marker: Marker,
}

impl Blocks {
    pub(super) fn open(Split { content, bytes, range, .. }: Split) -> Result<(Metadata, Self)> {
        let file = BufReader::with_capacity(BUFFER_BYTES, content);
        let mut blocks = Self { file, position: 0, bytes, range, marker: Marker::default() };
        let metadata = blocks.read_header().map_err(|error| error.context("it is not a whole Avro file"))?;
        if blocks.range.start > blocks.position - MARKER_BYTES {
            blocks.find_marker()?;
        }
        Ok((metadata, blocks))
    }

    /// Puts the next block, as it is stored, into `packed`, and gives the number of its rows.
    pub(super) fn next(&mut self, packed: &mut Vec<u8>) -> Result<Option<u64>> {
        if self.position >= self.bytes || self.position - MARKER_BYTES >= self.range.end {
            return Ok(None);
        }
        let start = self.position;
        self.read_block(packed).map(Some).map_err(|error| error.context(format_args!("the block at byte {start}")))
    }

    fn read_block(&mut self, packed: &mut Vec<u8>) -> Result<u64> {
        let (rows, size) = (self.size()?, self.size()?);
        self.read(size, packed)?;
        if self.read_marker()? != self.marker {
            return Err(Error::invalid("the file is damaged: the sync marker is missing"));
        }
        self.check_unmarked(packed)?;
        Ok(rows)
    }

    /// A size that is too large can end on a later marker, and so hide the blocks in between.
    fn check_unmarked(&self, bytes: &[u8]) -> Result<()> {
        if memmem::find(bytes, &self.marker).is_some() { Err(bad_size()) } else { Ok(()) }
    }

    fn read_header(&mut self) -> Result<Metadata> {
        let mut bytes = Vec::new();
        self.file.rewind()?;
        self.read(MAGIC.len() as u64, &mut bytes)?;
        if bytes != MAGIC {
            return Err(Error::invalid("it does not start like one")
                .hint("move the file out of the table's folder, or declare the table in the format of its files"));
        }
        let mut metadata = Metadata::new();
        while let Some(count) = Some(self.long()?).filter(|count| *count != 0) {
            if count < 0 {
                self.long()?;
            }
            for _ in 0..count.unsigned_abs() {
                metadata.insert(self.header_text(&mut bytes)?, self.header_text(&mut bytes)?);
            }
        }
        self.marker = self.read_marker()?;
        self.check_unmarked(&bytes)?;
        Ok(metadata)
    }

    /// Also adds the bytes of the text to `seen`.
    fn header_text(&mut self, seen: &mut Vec<u8>) -> Result<String> {
        let size = self.size()?;
        if self.position.saturating_add(size) > MAX_HEADER_BYTES {
            return Err(Error::invalid("its header is longer than 64 MiB"));
        }
        let mut bytes = Vec::new();
        self.read(size, &mut bytes)?;
        seen.extend(&bytes);
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Moves past the first marker that starts in the range, or else to the end of the file.
    fn find_marker(&mut self) -> Result<()> {
        let (finder, mut window, mut start) = (Finder::new(&self.marker), Vec::new(), self.range.start);
        self.position = self.bytes;
        while start < self.range.end.min(self.bytes) {
            window.clear();
            self.file.seek(SeekFrom::Start(start))?;
            self.file.by_ref().take(BUFFER_BYTES as u64 + MARKER_BYTES).read_to_end(&mut window)?;
            if let Some(found) = finder.find(&window) {
                self.position = self.file.seek(SeekFrom::Start(start + found as u64 + MARKER_BYTES))?;
                break;
            }
            start += BUFFER_BYTES as u64;
        }
        Ok(())
    }

    fn long(&mut self) -> Result<i64> {
        let mut bytes = [0x80; varint::MAX_BYTES];
        for byte in &mut bytes {
            *byte = *self.file.fill_buf()?.first().ok_or_else(cut_short)?;
            self.file.consume(1);
            self.position += 1;
            if *byte < 0x80 {
                break;
            }
        }
        Input::new(&bytes).long().map_err(|_| bad_size())
    }

    fn size(&mut self) -> Result<u64> {
        self.long()?.try_into().map_err(|_| bad_size())
    }

    fn read(&mut self, size: u64, bytes: &mut Vec<u8>) -> Result<()> {
        self.advance(size)?;
        blocks::check_size(size as usize)?;
        bytes.resize(size as usize, 0);
        Ok(self.file.read_exact(bytes)?)
    }

    fn read_marker(&mut self) -> Result<Marker> {
        let mut marker = Marker::default();
        self.advance(MARKER_BYTES)?;
        self.file.read_exact(&mut marker)?;
        Ok(marker)
    }

    fn advance(&mut self, size: u64) -> Result<()> {
        self.position = self.position.checked_add(size).filter(|end| *end <= self.bytes).ok_or_else(cut_short)?;
        Ok(())
    }
}

fn cut_short() -> Error {
    Error::invalid("the file is cut short or damaged")
}

fn bad_size() -> Error {
    Error::invalid("the file is damaged: a size is out of range")
}
