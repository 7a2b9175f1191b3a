//! Telling a file's format from its bytes.

use std::io::{self, Read, Seek, SeekFrom};

use crate::StoredAs;

/// Enough for the longest mark and the byte beside it.
const EDGE_BYTES: usize = 4;
const SAMPLE_BYTES: u64 = 256;

impl StoredAs {
    /// The format whose marks a file of `bytes` bytes has. Text has none, so it is whatever is left.
    pub fn of_file(content: &mut (impl Read + Seek + ?Sized), bytes: u64) -> io::Result<Self> {
        let (mut start, mut end) = ([0; EDGE_BYTES], [0; EDGE_BYTES]);
        if bytes >= 2 * EDGE_BYTES as u64 {
            content.rewind()?;
            content.read_exact(&mut start)?;
            content.seek(SeekFrom::Start(bytes - EDGE_BYTES as u64))?;
            content.read_exact(&mut end)?;
        }
        Ok(match (&start, &end) {
            (b"PAR1", b"PAR1") => Self::Parquet,
            // The last byte is the length of the postscript. Hive 0.11 put no mark before it.
            ([b'O', b'R', b'C', _], [b'O', b'R', b'C', _] | [.., 1..=8 | 11 | 12 | 14..=25]) => Self::Orc,
            (b"Obj\x01", _) => Self::Avro,
            _ => Self::Text,
        })
    }

    /// The format's name in a sentence.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lines(serde) if serde.is_json() => "JSON",
            Self::Text | Self::Lines(_) => "text",
            Self::Parquet => "Parquet",
            Self::Orc => "ORC",
            Self::Avro => "Avro",
        }
    }
}

/// What a file seems to be by its first bytes, for an error about a file that is in the wrong place.
pub(crate) fn appearance(content: &mut (impl Read + Seek), bytes: u64) -> io::Result<Option<&'static str>> {
    let mut start = Vec::new();
    content.rewind()?;
    content.take(bytes.min(SAMPLE_BYTES)).read_to_end(&mut start)?;
    Ok(Some(match start[..] {
        [] => "an empty file",
        [b'P', b'A', b'R', b'1', ..] => "Parquet",
        [b'O', b'b', b'j', 1, ..] => "Avro",
        [b'S', b'E', b'Q', 0..=6, ..] => "a SequenceFile",
        [b'R', b'C', b'F', 1, ..] => "an RCFile",
        [0x1F, 0x8B, ..] => "gzip",
        _ if !start.contains(&0) => "text",
        _ => return Ok(None),
    }))
}
