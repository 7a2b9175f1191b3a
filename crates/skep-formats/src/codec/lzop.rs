//! The container of the `lzop` program: a header, blocks of LZO with optional checksums, and a zero to end them.

use std::io::{self, BufRead, Read};

use super::Raw;
use super::hadoop::{self, length_field};
use super::input::{Blocks, array, block_length, damaged, exactly, is_at_end, number};

pub(super) const MAGIC: &[u8] = b"\x89LZO\0\r\n\x1A\n";
pub(super) const END: [u8; 4] = [0; 4];

/// Added three fields to the header.
const LONG_HEADER_VERSION: u16 = 0x0940;
const NEWEST_VERSION: u16 = 0x1040;

const ADLER32_OF_CONTENT: u32 = 0x1;
const ADLER32_OF_PACKED: u32 = 0x2;
const HAS_EXTRA_FIELD: u32 = 0x40;
const CRC32_OF_CONTENT: u32 = 0x100;
const CRC32_OF_PACKED: u32 = 0x200;
const HAS_FILTER: u32 = 0x800;
const CRC32_OF_HEADER: u32 = 0x1000;
const MAX_FILTER: usize = 16;

type Checksum = fn(&[u8]) -> u32;
const ADLER32: Checksum = adler2::adler32_slice;
const CRC32: Checksum = crc32fast::hash;

/// With versions that every release of hadoop-lzo accepts, and with no name or time.
pub(super) fn header() -> Vec<u8> {
    let versions = [0x1010, 0x2030, LONG_HEADER_VERSION].map(u16::to_be_bytes).concat();
    let (method_and_level, mode, time_and_name) = ([1, 5], 0o100_644_u32.to_be_bytes(), [0; 9]);
    let fields = [&versions[..], &method_and_level, &ADLER32_OF_CONTENT.to_be_bytes(), &mode, &time_and_name].concat();
    [MAGIC, &fields, &ADLER32(&fields).to_be_bytes()].concat()
}

pub(super) fn pack(block: &[u8]) -> io::Result<Vec<u8>> {
    let packed = Raw::Lzo.pack(block)?;
    // Equal lengths say that a block is stored as it is.
    let stored = if packed.len() < block.len() { &packed } else { block };
    Ok([&length_field(block)[..], &length_field(stored), &ADLER32(block).to_be_bytes(), stored].concat())
}

#[derive(Clone, Copy)]
struct Header {
    flags: u32,
    /// Unless this is zero, each byte is stored as its difference from the byte this far before it.
    filter: usize,
}

impl Header {
    fn read(input: &mut impl Read) -> io::Result<Self> {
        if array::<{ MAGIC.len() }>(input)? != MAGIC {
            return Err(damaged("something else follows its end"));
        }
        let mut fields = Summed { input, bytes: Vec::new() };
        let is_long = u16::from_be_bytes(array(&mut fields)?) >= LONG_HEADER_VERSION;
        let _library_version: [u8; 2] = array(&mut fields)?;
        let needed_version = if is_long { u16::from_be_bytes(array(&mut fields)?) } else { 0 };
        let [method] = array(&mut fields)?;
        fields.skip(if is_long { 1 } else { 0 })?; // The level.
        let flags = number(&mut fields)?;
        let filter = if flags & HAS_FILTER == 0 { 0 } else { number(&mut fields)? as usize };
        fields.skip(if is_long { 12 } else { 8 })?; // The mode and the time.
        let [name_length] = array(&mut fields)?;
        fields.skip(name_length.into())?;

        let checksum = if flags & CRC32_OF_HEADER == 0 { ADLER32 } else { CRC32 };
        fields.verify(checksum)?;
        if flags & HAS_EXTRA_FIELD != 0 {
            let length = block_length(&mut fields)?;
            fields.skip(length)?;
            fields.verify(checksum)?;
        }
        if needed_version > NEWEST_VERSION || !(1..=3).contains(&method) || filter > MAX_FILTER {
            return Err(damaged("its header asks for a version, method or filter that lzop 1.04 does not have"));
        }
        Ok(Self { flags, filter })
    }

    /// Reads those of two checksums that the flags announce.
    fn checksums(self, input: &mut impl Read, adler32: u32, crc32: u32) -> io::Result<Vec<(Checksum, u32)>> {
        let announced = [(adler32, ADLER32), (crc32, CRC32)].into_iter().filter(|(flag, _)| self.flags & flag != 0);
        announced.map(|(_, checksum)| Ok((checksum, number(input)?))).collect()
    }
}

/// Keeps what is read, for the checksum that follows it.
struct Summed<'a, R> {
    input: &'a mut R,
    bytes: Vec<u8>,
}

impl<R: Read> Summed<'_, R> {
    fn skip(&mut self, count: usize) -> io::Result<()> {
        exactly(self, count, &mut Vec::new())
    }

    fn verify(&mut self, checksum: Checksum) -> io::Result<()> {
        verify(&std::mem::take(&mut self.bytes), &[(checksum, number(self.input)?)])
    }
}

impl<R: Read> Read for Summed<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(out)?;
        self.bytes.extend(&out[..count]);
        Ok(count)
    }
}

fn verify(bytes: &[u8], checksums: &[(Checksum, u32)]) -> io::Result<()> {
    let agree = checksums.iter().all(|(checksum, expected)| checksum(bytes) == *expected);
    if agree { Ok(()) } else { Err(damaged("a checksum does not match")) }
}

pub(super) struct Reader<R> {
    input: R,
    /// `None` between two members.
    header: Option<Header>,
    packed: Vec<u8>,
}

impl<R> Reader<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, header: None, packed: Vec::new() }
    }
}

impl<R: BufRead> Blocks for Reader<R> {
    fn next_block(&mut self, block: &mut Vec<u8>) -> io::Result<bool> {
        let input = &mut self.input;
        let header = match self.header.take() {
            Some(header) => header,
            None if is_at_end(input)? => return Ok(false),
            None => Header::read(input)?,
        };
        let length = block_length(input)?;
        if length == 0 {
            block.clear();
            return Ok(true);
        }
        let packed_length = block_length(input)?;
        let of_content = header.checksums(input, ADLER32_OF_CONTENT, CRC32_OF_CONTENT)?;
        if packed_length < length {
            let of_packed = header.checksums(input, ADLER32_OF_PACKED, CRC32_OF_PACKED)?;
            exactly(input, packed_length, &mut self.packed)?;
            verify(&self.packed, &of_packed)?;
            hadoop::unpack(Raw::Lzo, &self.packed, length, block)?;
        } else {
            exactly(input, packed_length, block)?;
        }
        if block.len() != length {
            return Err(damaged("a block does not have the length that it claims"));
        }
        if header.filter > 0 {
            (header.filter..length).for_each(|at| block[at] = block[at].wrapping_add(block[at - header.filter]));
        }
        verify(block, &of_content)?;
        self.header = Some(header);
        Ok(true)
    }
}
