//! Decompressing on one thread while another parses.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver};
use std::{mem, thread};

use skep_error::Result;

use super::input::{BlockReader, Blocks};
use super::pool::thread_failed;
use super::{Codec, decompress};

const PIECE_BYTES: usize = 256 << 10;
/// Twice what the parser asks for at a time.
const PIECES_AHEAD: usize = 8;

/// As [`decompress`], but all except the start of a compressed file is decompressed on a thread of its own.
pub fn decompress_ahead(name: &str, input: impl Read + Send + 'static) -> Result<Box<dyn Read + Send>> {
    let reader = decompress(name, input)?;
    Ok(if Codec::of_file(name) == Codec::None { reader } else { Box::new(BlockReader::new(Ahead::Unread(reader))) })
}

enum Ahead {
    Unread(Box<dyn Read + Send>),
    /// The thread sends an empty piece last, and stops early if this end is dropped.
    Running(Receiver<io::Result<Vec<u8>>>),
    Ended,
}

impl Blocks for Ahead {
    fn next_block(&mut self, block: &mut Vec<u8>) -> io::Result<bool> {
        match mem::replace(self, Self::Ended) {
            Self::Unread(mut reader) => {
                *block = piece(&mut reader)?;
                if block.len() == PIECE_BYTES {
                    *self = Self::Running(start(reader)?);
                }
            }
            Self::Running(pieces) => {
                *block = pieces.recv().map_err(|_| thread_failed())??;
                if !block.is_empty() {
                    *self = Self::Running(pieces);
                }
            }
            Self::Ended => return Ok(false),
        }
        Ok(true)
    }
}

fn start(mut reader: Box<dyn Read + Send>) -> io::Result<Receiver<io::Result<Vec<u8>>>> {
    let (sender, pieces) = mpsc::sync_channel(PIECES_AHEAD);
    thread::Builder::new().name("decompress".to_owned()).spawn(move || {
        loop {
            let piece = piece(&mut reader);
            let has_more = piece.as_ref().is_ok_and(|piece| !piece.is_empty());
            if sender.send(piece).is_err() || !has_more {
                break;
            }
        }
    })?;
    Ok(pieces)
}

fn piece(reader: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut piece = Vec::with_capacity(PIECE_BYTES);
    reader.take(PIECE_BYTES as u64).read_to_end(&mut piece)?;
    Ok(piece)
}
