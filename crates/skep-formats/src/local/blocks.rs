//! A text file as blocks of whole records, which can be parsed side by side.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::{Arc, mpsc};
use std::thread;

use encoding_rs::{Decoder, DecoderResult, Encoding};
use parking_lot::Mutex;
use skep_error::{Error, Result};

const BLOCK_BYTES: usize = 1 << 20;
const MAX_RECORD_BYTES: usize = 64 << 20;

pub(super) struct Block {
    pub(super) text: String,
    /// The line that the text starts in.
    line: u64,
    pub(super) is_first: bool,
    pub(super) is_last: bool,
}

impl Block {
    pub(super) fn line_at(&self, offset: usize) -> u64 {
        self.line + line_breaks(&self.text.as_bytes()[..offset.min(self.text.len())])
    }
}

fn line_breaks(text: &[u8]) -> u64 {
    match memchr::memchr_iter(b'\n', text).count() {
        0 => memchr::memchr_iter(b'\r', text).count() as u64,
        feeds => feeds as u64,
    }
}

/// The file's text, decoded as far as it has been read.
pub(super) struct Text {
    input: Box<dyn Read + Send>,
    decoder: Decoder,
    bytes: Vec<u8>,
    pending: Block,
}

impl Text {
    /// A byte-order mark overrules `encoding`.
    pub(super) fn open(input: Box<dyn Read + Send>, encoding: &'static Encoding) -> Result<Self> {
        let pending = Block { text: String::new(), line: 1, is_first: true, is_last: false };
        let mut text = Self { input, decoder: encoding.new_decoder(), bytes: Vec::new(), pending };
        text.read_more()?;
        if text.start().bytes().take(4).any(|byte| byte == 0) {
            return Err(Error::invalid("line 1 holds zero bytes, as UTF-16 text does")
                .hint("name the file's encoding: --encoding utf-16le, or utf-16be"));
        }
        Ok(text)
    }

    pub(super) fn start(&self) -> &str {
        &self.pending.text
    }

    /// `cut` gives the length of the whole records at the start of some text.
    pub(super) fn blocks(self, cut: impl Fn(&[u8]) -> usize + Send + 'static) -> Blocks {
        Blocks(Arc::new(Mutex::new(Cutter { text: Some(self), cut: Box::new(cut), count: 0 })))
    }

    /// Reads at least as much as is pending, so that a long record is not searched again and again.
    fn read_more(&mut self) -> Result<()> {
        let Self { input, decoder, bytes, pending } = self;
        let wanted = pending.text.len().max(BLOCK_BYTES);
        bytes.clear();
        pending.is_last = input.take(wanted as u64).read_to_end(bytes)? < wanted;
        pending.text.reserve(decoder.max_utf8_buffer_length_without_replacement(bytes.len()).unwrap_or(0));
        match decoder.decode_to_string_without_replacement(bytes, &mut pending.text, pending.is_last).0 {
            DecoderResult::InputEmpty => Ok(()),
            DecoderResult::OutputFull => Err(Error::internal("the decoder ran out of room")),
            DecoderResult::Malformed(..) => {
                let (line, name) = (pending.line_at(usize::MAX), decoder.encoding().name());
                Err(Error::invalid(format!("line {line} is not {name} text"))
                    .hint("name the file's encoding, such as --encoding gbk, windows-1252 or utf-16le")
                    .hint("or, in Excel, save it as \"CSV UTF-8\""))
            }
        }
    }

    fn take_block(&mut self, cut: &dyn Fn(&[u8]) -> usize) -> Result<Block> {
        let end = loop {
            if self.pending.is_last {
                break self.pending.text.len();
            }
            match cut(self.pending.text.as_bytes()) {
                0 if self.pending.text.len() > MAX_RECORD_BYTES => return Err(self.too_long()),
                0 => self.read_more()?,
                end => break end,
            }
        };
        let (line, text) = (self.pending.line_at(end), self.pending.text.split_off(end));
        Ok(std::mem::replace(&mut self.pending, Block { text, line, is_first: false, is_last: false }))
    }

    fn too_long(&self) -> Error {
        let text = &self.pending.text;
        let line = self.pending.line_at(text.len() - text.trim_start_matches([',', ' ', '\r', '\n']).len());
        Error::invalid(format!("the row that starts in line {line} is longer than {} MiB", MAX_RECORD_BYTES >> 20))
            .hint("look there for a quote that is never closed")
    }
}

type Cut = Box<dyn Fn(&[u8]) -> usize + Send>;

struct Cutter {
    /// `None` after the last block or an error.
    text: Option<Text>,
    cut: Cut,
    count: usize,
}

/// Clones share the file, so that each block goes to one of them.
#[derive(Clone)]
pub(super) struct Blocks(Arc<Mutex<Cutter>>);

impl Blocks {
    fn next_numbered(&self) -> Option<(usize, Result<Block>)> {
        let cutter = &mut *self.0.lock();
        let block = cutter.text.as_mut()?.take_block(&cutter.cut);
        if block.as_ref().map_or(true, |block| block.is_last) {
            cutter.text = None;
        }
        cutter.count += 1;
        Some((cutter.count - 1, block))
    }

    /// Examines blocks on `threads` threads, and gives `merge` the findings in the file's order.
    pub(super) fn survey<T: Send>(
        &self,
        threads: usize,
        examine: impl Fn(&Block) -> Result<T> + Sync,
        mut merge: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        thread::scope(|scope| {
            let (sender, findings) = mpsc::sync_channel(threads);
            for sender in std::iter::repeat_n(sender, threads) {
                let examine = &examine;
                thread::Builder::new().spawn_scoped(scope, move || {
                    while let Some((number, block)) = self.next_numbered()
                        && sender.send((number, block.and_then(|block| examine(&block)))).is_ok()
                    {}
                })?;
            }
            let (mut early, mut due) = (BTreeMap::new(), 0);
            for (number, finding) in findings {
                early.insert(number, finding);
                while let Some(finding) = early.remove(&due) {
                    merge(finding?)?;
                    due += 1;
                }
            }
            Ok(())
        })
    }
}

impl Iterator for Blocks {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_numbered().map(|(_, block)| block)
    }
}
