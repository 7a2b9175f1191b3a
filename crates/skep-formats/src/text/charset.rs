//! `serialization.encoding`. Whole lines are converted, since the second byte of a character can equal a delimiter.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{DecoderResult, Encoding, GBK, UTF_8, WINDOWS_874, WINDOWS_1252, WINDOWS_1254};
use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::quote_value;

use super::lines::MAX_LINE_BYTES;
use crate::{Flaw, Properties};

/// Java's names that the web does not use.
const ALIASES: [(&str, &str); 7] = [
    ("cp936", "gbk"),
    ("ms936", "gbk"),
    ("euc-cn", "gb2312"),
    ("ms949", "windows-949"),
    ("ms950", "big5"),
    ("iso8859_1", "latin1"),
    ("iso_8859_1", "latin1"),
];

/// An encoding other than UTF-8, in which ASCII stands for itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Charset {
    /// Each byte up to this one is the character of that number. The web reads both as windows-1252, and Java does not.
    Direct(u8),
    Web(&'static Encoding),
    /// The web's encoding of this name has more characters than Java's, which are read but not written.
    Euc(&'static Encoding),
}

impl From<Charset> for String {
    fn from(charset: Charset) -> Self {
        // The web's name for it would read back as the larger encoding.
        if charset == Charset::Euc(GBK) { "gb2312" } else { charset.name() }.to_owned()
    }
}

impl TryFrom<String> for Charset {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        Self::named(&name)?.ok_or_else(|| Error::internal("UTF-8 needs no converting"))
    }
}

impl Charset {
    pub(super) fn of(properties: &Properties) -> Result<Option<Self>> {
        properties.get("serialization.encoding").map_or(Ok(None), |name| Self::labelled("serialization.encoding", name))
    }

    /// `None` is UTF-8.
    pub fn named(name: &str) -> Result<Option<Self>> {
        Self::labelled("encoding", name)
    }

    fn labelled(setting: &str, name: &str) -> Result<Option<Self>> {
        let label = name.trim().to_ascii_lowercase();
        let label = ALIASES.iter().find(|(alias, _)| *alias == label).map_or(label.as_str(), |(_, label)| label);
        let unsupported = || {
            Error::unsupported(format!("the {setting} {} is not supported", quote_value(name)))
                .hint("name one such as GBK, GB18030, Big5 or ISO-8859-1, or convert the files to UTF-8 with `iconv`")
        };
        let encoding = Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.is_ascii_compatible());
        let encoding = encoding.ok_or_else(unsupported)?;
        let is_stand_in = [WINDOWS_874, WINDOWS_1252, WINDOWS_1254].contains(&encoding)
            && !encoding.name().rsplit('-').next().is_some_and(|number| label.ends_with(number));
        Ok(Some(match label {
            _ if encoding == UTF_8 => return Ok(None),
            "ascii" | "us-ascii" | "ansi_x3.4-1968" => Self::Direct(0x7F),
            _ if is_stand_in && encoding == WINDOWS_1252 => Self::Direct(0xFF),
            _ if is_stand_in => return Err(unsupported().hint(format!("{} is nearly the same", encoding.name()))),
            "gb2312" | "euc-kr" => Self::Euc(encoding),
            _ => Self::Web(encoding),
        }))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Direct(0x7F) => "US-ASCII",
            Self::Direct(_) => "ISO-8859-1",
            Self::Web(encoding) | Self::Euc(encoding) => encoding.name(),
        }
    }

    /// Appends a line as UTF-8.
    pub fn decode(self, line: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        // No byte becomes more than three, and a decoder wants room for one more character.
        out.resize(start + line.len() * 3 + 4, 0);
        let written = match self {
            Self::Direct(last) => (line.iter().all(|&byte| byte <= last))
                .then(|| encoding_rs::mem::convert_latin1_to_utf8(line, &mut out[start..])),
            Self::Web(encoding) | Self::Euc(encoding) => {
                let mut decoder = encoding.new_decoder_without_bom_handling();
                let (result, _, written) = decoder.decode_to_utf8_without_replacement(line, &mut out[start..], true);
                (result == DecoderResult::InputEmpty).then_some(written)
            }
        };
        let written = written.ok_or_else(|| {
            Error::invalid(format!("it is not valid {}", self.name()))
                .hint("set serialization.encoding to the encoding that the file is in")
        })?;
        out.truncate(start + written);
        Ok(())
    }

    /// `input` in UTF-8. What is not valid in this encoding is not valid in the result either.
    pub(super) fn reader(self, input: impl Read) -> impl Read {
        Decoded { charset: self, input: BufReader::new(input), raw: Vec::new(), text: Cursor::default() }
    }

    /// The bytes that read back as `character`. Encoders also have bytes for some that only look alike.
    fn bytes_of(self, character: char) -> Option<Box<[u8]>> {
        let (Self::Web(encoding) | Self::Euc(encoding)) = self else {
            return u8::try_from(character)
                .ok()
                .filter(|byte| byte.is_ascii() || self == Self::Direct(0xFF))
                .map(|byte| [byte].into());
        };
        let text = character.to_string();
        let (bytes, ..) = encoding.encode(&text);
        let is_sound = encoding.decode_without_bom_handling(&bytes).0 == text
            && (matches!(self, Self::Web(_)) || bytes.iter().all(|&byte| byte > 0xA0));
        is_sound.then(|| bytes.into())
    }
}

struct Decoded<R> {
    charset: Charset,
    input: BufReader<R>,
    raw: Vec<u8>,
    text: Cursor<Vec<u8>>,
}

impl<R: Read> Decoded<R> {
    fn refill(&mut self) -> io::Result<()> {
        // No encoding has these bytes inside a character.
        let stands_alone = |byte: &u8| *byte < b'0';
        self.raw.clear();
        while !self.raw.last().is_some_and(stands_alone) && self.raw.len() < MAX_LINE_BYTES {
            let buffered @ [_, ..] = self.input.fill_buf()? else { break };
            let length = buffered.iter().rposition(stands_alone).map_or(buffered.len(), |last| last + 1);
            self.raw.extend_from_slice(&buffered[..length]);
            self.input.consume(length);
        }
        self.text.set_position(0);
        let text = self.text.get_mut();
        text.clear();
        if self.charset.decode(&self.raw, text).is_err() {
            text.clear();
            for piece in self.raw.split_inclusive(stands_alone) {
                let start = text.len();
                if self.charset.decode(piece, text).is_err() {
                    text.truncate(start);
                    text.extend(piece.iter().map(|&byte| if byte.is_ascii() { byte } else { 0xFF }));
                }
            }
        }
        Ok(())
    }
}

impl<R: Read> Read for Decoded<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.text.fill_buf()?.is_empty() {
            self.refill()?;
        }
        self.text.read(out)
    }
}

/// Converts from UTF-8. It remembers each character, as looking one up is a linear search for Chinese.
pub struct Transcoder {
    charset: Charset,
    known: HashMap<char, Option<Box<[u8]>>>,
}

impl Transcoder {
    pub fn new(charset: Charset) -> Self {
        Self { charset, known: HashMap::new() }
    }

    /// Appends `text`, up to the first character that the encoding lacks.
    pub fn encode(&mut self, text: &[u8], out: &mut Vec<u8>) -> Result<(), Flaw> {
        let mut rest =
            simdutf8::basic::from_utf8(text).map_err(|_| Flaw::NotInEncoding(char::REPLACEMENT_CHARACTER))?;
        loop {
            let (ascii, others) = rest.split_at(Encoding::ascii_valid_up_to(rest.as_bytes()));
            out.extend_from_slice(ascii.as_bytes());
            let Some(character) = others.chars().next() else { return Ok(()) };
            let bytes = self.known.entry(character).or_insert_with(|| self.charset.bytes_of(character));
            out.extend_from_slice(bytes.as_deref().ok_or(Flaw::NotInEncoding(character))?);
            rest = &others[character.len_utf8()..];
        }
    }
}
