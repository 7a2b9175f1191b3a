//! The parameters that file readers and writers share: the format, and the dialect of text.

use itertools::Itertools;
use skep_error::Result;
use skep_formats::{Codec, Dialect, Quoting, Spelling, StoredAs};
use skep_jobs::transfer::Named;

use super::keys::{Field, Object};

/// What decides the bytes of a file.
pub(crate) struct Layout {
    pub(crate) stored_as: StoredAs,
    pub(crate) codec: Option<Codec>,
    pub(crate) delimiter: Option<String>,
    pub(crate) line_end: String,
    pub(crate) quote: Option<char>,
    pub(crate) null: Option<String>,
    /// `None` is UTF-8.
    pub(crate) encoding: Option<String>,
}

impl Layout {
    pub(crate) fn named(&self) -> Named {
        let (null, delimiter) = (&self.null, self.delimiter.clone().map(String::into_bytes));
        Named { null_string: null.clone(), null_non_string: null.clone(), delimiter, codec: self.codec }
    }

    pub(crate) fn dialect(&self, header: Option<Vec<String>>) -> Dialect {
        Dialect {
            field_delimiter: self.delimiter.as_deref().unwrap_or(",").to_owned(),
            line_delimiter: self.line_end.clone(),
            escape: None,
            quoting: self.quote.map_or(Quoting::None, Quoting::Csv),
            null_string: self.null.clone(),
            null_other: self.null.clone(),
            header,
            charset: self.encoding.clone(),
            codec: self.codec.unwrap_or(Codec::None),
            spelling: Spelling::default(),
            delimiter_hint: "choose another `fieldDelimiter`, or write orc with hdfswriter, or csv with txtfilewriter"
                .to_owned(),
            null_hint: r#"choose another token for NULL, as in "nullFormat": "\\N""#.to_owned(),
        }
    }

    pub(super) fn read(parameters: &Object, stored_as: StoredAs, quote: Option<char>) -> Result<Self> {
        let text = |key| parameters.raw(key).map(Field::text).transpose();
        let is_escape =
            |text: &str| text.strip_prefix('\\').is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
        if text("fieldDelimiter")?.is_some_and(is_escape) {
            let error = parameters.need("fieldDelimiter")?.error("has one backslash too many");
            return Err(error.hint(r#"write a tab as "\t", and Hive's delimiter as "\u0001""#));
        }
        Ok(Self {
            stored_as,
            codec: parameters.read("compress", codec)?,
            delimiter: text("fieldDelimiter")?.filter(|it| !it.is_empty()).map(str::to_owned),
            line_end: "\n".to_owned(),
            quote,
            null: text("nullFormat")?.map(str::to_owned),
            encoding: parameters.read("encoding", Field::name)?.filter(|name| !is_utf8(name)).map(str::to_owned),
        })
    }
}

fn codec(field: Field) -> Result<Codec> {
    match field.name()?.to_lowercase().as_str() {
        name @ ("zip" | "framing-snappy") => Err(field.unsupported(format_args!("the compression {name}"))),
        "hadoop-snappy" => Ok(Codec::Snappy),
        "gz" => Ok(Codec::Gzip),
        name => name.parse().map_err(|error| field.place(error)),
    }
}

/// The format, and whether its fields may be quoted.
pub(super) fn file_type(field: Field) -> Result<(StoredAs, bool)> {
    match field.name()?.to_lowercase().as_str() {
        "par" => Ok((StoredAs::Parquet, false)),
        name @ ("rc" | "seq") => Err(field.unsupported(format_args!("the file type {name}"))),
        _ => field.choice(&[
            ("text", (StoredAs::Text, false)),
            ("csv", (StoredAs::Text, true)),
            ("orc", (StoredAs::Orc, false)),
            ("parquet", (StoredAs::Parquet, false)),
        ]),
    }
}

/// The quote that `csvReaderConfig` asks for.
pub(super) fn qualifier(field: Field) -> Result<Option<char>> {
    let config = field.object(
        &["useTextQualifier", "textQualifier", "escapeMode", "useComments", "delimiter", "recordDelimiter"],
        &["safetySwitch", "skipEmptyRecords", "trimWhitespace", "captureRawRecord", "caseSensitive", "comment"],
    )?;
    for (key, usual) in [("escapeMode", "1"), ("useComments", "false"), ("trimWhitespace", "false")] {
        if let Some(other) = config.get(key).filter(|it| !it.name().is_ok_and(|it| it.eq_ignore_ascii_case(usual))) {
            return Err(other.unsupported(format_args!("`{key}` other than {usual}")));
        }
    }
    if let Some(delimiter) = config.get("delimiter").or(config.get("recordDelimiter")) {
        return Err(delimiter.unsupported(format_args!("`{}` in `csvReaderConfig`", delimiter.key)));
    }
    let character = |field: Field| {
        let text = field.text()?;
        let code = text.parse::<u8>().ok().filter(|_| text.len() > 1).map(char::from);
        code.or(text.chars().exactly_one().ok()).ok_or_else(|| field.error("must be one character"))
    };
    let is_used = config.read("useTextQualifier", Field::flag)?.unwrap_or(true);
    Ok(config.read("textQualifier", character)?.or(Some('"')).filter(|_| is_used))
}

pub(super) fn is_utf8(name: &str) -> bool {
    matches!(name.trim().to_lowercase().as_str(), "utf-8" | "utf8")
}
