//! Text files, which hold a row in each line. The SerDes share all but the [`Syntax`] of a line.

mod cells;
mod charset;
mod csv;
mod delimited;
mod json;
mod lines;
mod maps;
mod reader;
mod records;
mod regex;
mod rows;
mod search;
mod serde;
mod spark_csv;
mod spelling;
mod syntax;
mod times;
mod writer;

use ::serde::{Deserialize, Serialize};
use skep_error::{Error, Result};
use skep_types::{Column, HiveType, quote_value};

pub use self::charset::{Charset, Transcoder};
use self::delimited::Delimited;
use self::records::Records;
pub use self::records::{BadLine, Checked, CheckedBatches, Dialect, Field, Fields, Quoting};
pub use self::serde::Serde;
pub use self::spelling::Spelling;
use self::syntax::Syntax;
use crate::{Codec, Flaw, Properties};

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
/// The most header or footer lines. The writer puts that many in every file.
const MAX_SKIPPED_LINES: usize = 100_000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextFormat {
    syntax: Syntax,
    /// `None` is UTF-8.
    charset: Option<Charset>,
    header_lines: usize,
    footer_lines: usize,
    skips_blank_lines: bool,
    /// For writing. A file that is read names its own codec in its suffix.
    pub(crate) codec: Codec,
}

impl TextFormat {
    /// The property which says that a blank line is no row.
    pub const SKIPS_BLANK_LINES: &str = "skep.skip.blank.lines";
    /// The property that names the zone on whose clock a time with an offset is read.
    pub const TIME_ZONE: &str = "skep.text.time.zone";

    /// With no `serde`, this is Hive's default one.
    pub(crate) fn new(serde: Option<Serde>, properties: &Properties) -> Result<Self> {
        refuse_unsupported(properties)?;
        let (syntax, charset) = (Syntax::new(serde, properties)?, Charset::of(properties)?);
        if charset.is_some() && matches!(&syntax, Syntax::Delimited(delimited) if !delimited.is_ascii()) {
            return Err(Error::unsupported("with serialization.encoding, a delimiter of one byte must be ASCII")
                .hint(format!("for any other character, use {}", Serde::MultiDelimit.class())));
        }
        Ok(Self {
            syntax,
            charset,
            header_lines: line_count(properties, "skip.header.line.count")?,
            footer_lines: line_count(properties, "skip.footer.line.count")?,
            skips_blank_lines: properties.get(Self::SKIPS_BLANK_LINES).is_some_and(|value| value == "true"),
            codec: Codec::None,
        })
    }

    pub(crate) fn finds_columns_by_name(&self) -> bool {
        matches!(self.syntax, Syntax::Json(_))
    }

    fn records(&self) -> Option<&Records> {
        if let Syntax::Records(records) = &self.syntax { Some(records) } else { None }
    }

    pub(crate) fn spelling(&self) -> Spelling {
        match &self.syntax {
            Syntax::Delimited(delimited) => delimited.spelling,
            Syntax::Records(records) => records.spelling(),
            _ => Spelling::default(),
        }
    }

    pub(crate) fn set_spelling(&mut self, spelling: Spelling) {
        match &mut self.syntax {
            Syntax::Delimited(delimited) => delimited.spelling = spelling,
            Syntax::Records(records) => records.set_spelling(spelling),
            _ => {}
        }
    }

    pub(crate) fn hint(&self, flaw: Flaw) -> &str {
        self.records().map_or(flaw.hint(), |records| records.hint(flaw))
    }

    /// What separates the fields of a table's lines, if anything does.
    pub fn field_delimiter(&self) -> Option<&[u8]> {
        matches!(self.syntax, Syntax::Delimited(_) | Syntax::Csv(_)).then(|| self.syntax.separator())
    }

    /// Has a delimited table's NULL written as these: in columns of text, and in the others.
    pub fn write_nulls_as(&mut self, tokens: [Option<String>; 2]) {
        if let Syntax::Delimited(delimited) = &mut self.syntax {
            delimited.written_nulls = tokens;
        }
    }

    /// Refuses a column that these files cannot hold.
    pub fn check_column(&self, column: &Column) -> Result<()> {
        let Column { name, hive_type, .. } = column;
        match self.syntax {
            Syntax::SparkCsv(_) => spark_csv::SparkCsv::check_column(column),
            Syntax::Delimited(_) => Delimited::check_depth(column),
            Syntax::Records(_) => Records::check_column(column),
            Syntax::Regex(_) if hive_type.is_nested() || *hive_type == HiveType::Binary => {
                Err(Error::unsupported(format!("RegexSerDe cannot read the {hive_type} of column {name}"))
                    .hint("declare it as a string, and convert it in the query"))
            }
            _ => Ok(()),
        }
    }
}

#[inline]
fn is_line_break(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

fn line_count(properties: &Properties, name: &str) -> Result<usize> {
    let Some(text) = properties.get(name) else { return Ok(0) };
    text.trim().parse().ok().filter(|&count| count <= MAX_SKIPPED_LINES).ok_or_else(|| {
        Error::invalid(format!("{name} must be a number from 0 to {MAX_SKIPPED_LINES}, not {}", quote_value(text)))
    })
}

fn refuse_unsupported(properties: &Properties) -> Result<()> {
    for (name, value) in properties {
        let is_any = |allowed: &[&str]| allowed.iter().any(|allowed| value.eq_ignore_ascii_case(allowed));
        let hint = match name.as_str() {
            "line.delim" | "textinputformat.record.delimiter" if !is_any(&["\n", "10"]) => "lines end with '\\n'",
            "hive.serialization.decode.binary.as.base64" if !is_any(&["true"]) => "binary values are kept as Base64",
            _ => continue,
        };
        return Err(
            Error::unsupported(format!("the property {name}={} is not supported", quote_value(value))).hint(hint)
        );
    }
    Ok(())
}
