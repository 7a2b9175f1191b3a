//! The plain record files of Sqoop and DataX. Unlike a table's lines, a record may hold line breaks.

mod encode;
mod framing;
mod split;
mod strict;
mod values;

use serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::{Column, HiveType, quote_value};

pub(super) use self::framing::Framing;
pub use self::strict::{BadLine, Checked, CheckedBatches, Field, Fields};
use super::charset::Charset;
use super::syntax::Syntax;
use super::{Spelling, TextFormat, is_line_break};
use crate::{Codec, FileFormat, Flaw};

/// Everything that decides the bytes of a record file. The default is Sqoop's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dialect {
    pub field_delimiter: String,
    /// With LF, CR or CRLF, a file may end its lines in any of the three.
    pub line_delimiter: String,
    /// Makes the next character literal.
    pub escape: Option<char>,
    pub quoting: Quoting,
    /// NULL in a column of text. With `None`, NULL is written as an empty field, and no text is read as NULL.
    pub null_string: Option<String>,
    /// NULL in any other column, where an empty field is read as NULL too.
    pub null_other: Option<String>,
    /// Written at the top of each file, and skipped when reading. An empty one stands for the names of the columns.
    pub header: Option<Vec<String>>,
    /// `None` is UTF-8.
    pub charset: Option<String>,
    /// For writing, and for reading a file whose name has no codec's suffix.
    pub codec: Codec,
    pub spelling: Spelling,
    /// The way out for a value that holds a delimiter, a line break or the encloser.
    pub delimiter_hint: String,
    /// The way out for a value that equals the NULL token.
    pub null_hint: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Quoting {
    None,
    /// Around the values that hold a delimiter. Inside a value, the mark needs the escape.
    Optional(char),
    /// Around every value. Inside a value, the mark needs the escape.
    Always(char),
    /// Around the values that need it. Inside a value, the mark is doubled.
    Csv(char),
}

impl Default for Dialect {
    fn default() -> Self {
        Self {
            field_delimiter: ",".to_owned(),
            line_delimiter: "\n".to_owned(),
            escape: None,
            quoting: Quoting::None,
            null_string: Some("null".to_owned()),
            null_other: Some("null".to_owned()),
            header: None,
            charset: None,
            codec: Codec::None,
            spelling: Spelling::SQOOP,
            delimiter_hint: "add --escaped-by '\\\\', choose another --fields-terminated-by, or use --as-parquetfile"
                .to_owned(),
            null_hint: "choose another token for NULL, as in --null-string '\\\\N' --null-non-string '\\\\N'"
                .to_owned(),
        }
    }
}

impl Dialect {
    /// Refuses a dialect whose files could not be read back.
    pub fn format(&self) -> Result<FileFormat> {
        self.text_format().map(FileFormat::Text)
    }

    fn text_format(&self) -> Result<TextFormat> {
        Ok(TextFormat {
            skips_blank_lines: false,
            syntax: Syntax::Records(Box::new(Records::new(self)?)),
            charset: self.charset.as_deref().map(Charset::named).transpose()?.flatten(),
            header_lines: self.header.is_some().into(),
            footer_lines: 0,
            codec: self.codec,
        })
    }
}

/// A dialect that is known to be sound.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Records {
    dialect: Dialect,
    escape: Option<u8>,
    quote: Option<u8>,
    doubles_quotes: bool,
}

impl Records {
    fn new(dialect: &Dialect) -> Result<Self> {
        let Dialect { field_delimiter: field, line_delimiter: line, .. } = dialect;
        if field.is_empty() || line.is_empty() {
            return Err(Error::invalid("a field or line delimiter cannot be empty"));
        }
        if field.repeat(2).contains(line) || (ends_at_line_breaks(line) && field.bytes().any(is_line_break)) {
            let (field, line) = (quote_value(field), quote_value(line));
            return Err(Error::invalid(format!("the field delimiter {field} cannot be told from the line end {line}")));
        }
        let mark = |what: &str, mark: Option<char>| match mark {
            None => Ok(None),
            Some(mark) if !mark.is_ascii() => Err(Error::unsupported(format!("the {what} {mark:?} is not ASCII"))),
            Some(mark) if field.contains(mark) || line.contains(mark) || is_line_break(mark as u8) => {
                Err(Error::invalid(format!("the {what} {mark:?} is also a delimiter or a line break")))
            }
            Some(mark) => Ok(Some(mark as u8)),
        };
        let quote = match dialect.quoting {
            Quoting::None => None,
            Quoting::Optional(quote) | Quoting::Always(quote) | Quoting::Csv(quote) => Some(quote),
        };
        let (escape, quote) = (mark("escape character", dialect.escape)?, mark("encloser", quote)?);
        // A mark that escapes itself is how people ask Sqoop for CSV.
        let doubles_quotes = matches!(dialect.quoting, Quoting::Csv(_)) || (quote.is_some() && quote == escape);
        Ok(Self { dialect: dialect.clone(), escape: escape.filter(|_| escape != quote), quote, doubles_quotes })
    }

    pub(super) fn delimiter(&self) -> &[u8] {
        self.dialect.field_delimiter.as_bytes()
    }

    fn ending(&self) -> &[u8] {
        self.dialect.line_delimiter.as_bytes()
    }

    fn ends_at_line_breaks(&self) -> bool {
        ends_at_line_breaks(&self.dialect.line_delimiter)
    }

    fn holds_ending(&self, text: &[u8]) -> bool {
        match self.ends_at_line_breaks() {
            true => text.iter().copied().any(is_line_break),
            false => memchr::memmem::find(text, self.ending()).is_some(),
        }
    }

    fn null(&self, hive_type: &HiveType) -> Option<&[u8]> {
        let token = if hive_type.is_text() { &self.dialect.null_string } else { &self.dialect.null_other };
        token.as_deref().map(str::as_bytes)
    }

    pub(super) fn spelling(&self) -> Spelling {
        self.dialect.spelling
    }

    pub(super) fn set_spelling(&mut self, spelling: Spelling) {
        self.dialect.spelling = spelling;
    }

    /// The name by whose suffix a file is decompressed.
    pub(super) fn packed_name(&self, name: &str) -> String {
        let suffix = if Codec::of_file(name) == Codec::None { self.dialect.codec.suffix() } else { "" };
        format!("{name}{suffix}")
    }

    pub(super) fn hint(&self, flaw: Flaw) -> &str {
        match flaw {
            Flaw::Delimiter(_) | Flaw::LongDelimiter | Flaw::LineBreak | Flaw::Encloser => &self.dialect.delimiter_hint,
            Flaw::LooksNull => &self.dialect.null_hint,
            Flaw::NotInEncoding(_) => "write the files in UTF-8 or GB18030",
            _ => flaw.hint(),
        }
    }

    pub(super) fn check_column(Column { name, hive_type, .. }: &Column) -> Result<()> {
        if hive_type.is_nested() {
            return Err(Error::unsupported(format!("a plain text file cannot hold the {hive_type} of column {name}"))
                .hint("make a string of it"));
        }
        Ok(())
    }
}

fn ends_at_line_breaks(line_delimiter: &str) -> bool {
    matches!(line_delimiter, "\n" | "\r" | "\r\n")
}
