//! Spark's `USING format OPTIONS (...)`, as one of Hive's formats and its serde properties.

use skep_error::{Error, Result};
use skep_formats::{Codec, Properties, Serde, StoredAs, TextFormat};

/// The serde property that marks a table as one of Spark's own, and holds its `partitionOverwriteMode`, if any.
pub const OVERWRITE_MODE: &str = "skep.partition.overwrite.mode";

/// Options that are accepted only with the value that says what skep does.
const FIXED: [(&str, &[&str]); 9] = [
    ("multiline", &["false"]),
    ("mergeschema", &["false"]),
    ("mode", &["permissive"]),
    ("linesep", &["\n", "\r\n"]),
    ("dateformat", &["yyyy-MM-dd"]),
    ("enforceschema", &["true"]),
    ("recursivefilelookup", &["false"]),
    ("ignoreleadingwhitespace", &["false"]),
    ("ignoretrailingwhitespace", &["false"]),
];

/// A provider's format, and the properties that it has with no options.
pub fn format(name: &str) -> Option<(StoredAs, Properties)> {
    let stored_as = match name {
        "parquet" => StoredAs::Parquet,
        "orc" => StoredAs::Orc,
        "avro" => StoredAs::Avro,
        "csv" => StoredAs::Lines(Serde::SparkCsv),
        "json" => StoredAs::Lines(Serde::Json),
        _ => return None,
    };
    let mut properties = Properties::from([(OVERWRITE_MODE.to_owned(), String::new())]);
    if let StoredAs::Lines(_) = stored_as {
        properties.insert(TextFormat::SKIPS_BLANK_LINES.to_owned(), "true".to_owned());
    }
    Some((stored_as, properties))
}

/// The value of an option that is `true` or `false`.
pub fn flag(key: &str, value: &str) -> Result<bool> {
    let error = || Error::invalid(format!("the option {key} is true or false"));
    skep_types::parse::boolean(value.trim().as_bytes()).ok_or_else(error)
}

/// The serde property that stands for an option, whose key is in lower case.
pub fn property(format: &str, key: &str, value: &str) -> Result<Option<(&'static str, String)>> {
    let is_one_of = |values: &[&str]| values.iter().any(|known| value.eq_ignore_ascii_case(known));
    let name = match (format, key) {
        (_, "compression") if is_one_of(&["uncompressed"]) => return Ok(Some((Codec::PROPERTY, "none".to_owned()))),
        ("orc", "compression" | "orc.compress") => "orc.compress",
        (_, "compression" | "codec") | ("parquet", "parquet.compression") => Codec::PROPERTY,
        (_, "partitionoverwritemode") if is_one_of(&["static", "dynamic"]) => OVERWRITE_MODE,
        (_, TextFormat::TIME_ZONE) => TextFormat::TIME_ZONE,
        ("csv", "header") => return Ok(flag(key, value)?.then(|| ("skip.header.line.count", "1".to_owned()))),
        ("csv", "inferschema") => return flag(key, value).map(|_| None),
        ("csv", "sep" | "delimiter") => return Ok(Some(("sep", value.replace("\\t", "\t")))),
        ("csv", "quote") => "quote",
        ("csv", "escape") => "escape",
        ("csv", "nullvalue") => "nullValue",
        ("csv" | "json", "encoding" | "charset") => "serialization.encoding",
        ("csv" | "json", "timestampformat") => return Ok(Some(("timestamp.formats", value.replace(',', "\\,")))),
        _ => {
            return match FIXED.iter().find(|(known, _)| *known == key) {
                Some((_, values)) if is_one_of(values) => Ok(None),
                Some(_) => Err(Error::unsupported(format!("this value of the option {key} is not supported"))),
                None => Err(Error::unsupported(format!("the option {key} of {format} is not supported"))),
            };
        }
    };
    Ok(Some((name, value.to_owned())))
}

/// The properties, and beside them the options that Spark knows by other names.
pub(crate) fn with_options(properties: &Properties) -> Properties {
    let options = properties.iter().filter_map(|(key, value)| match key.as_str() {
        "skip.header.line.count" => Some(("header", (value == "1").to_string())),
        "serialization.encoding" => Some(("encoding", value.clone())),
        "timestamp.formats" => Some(("timestampFormat", value.replace("\\,", ","))),
        OVERWRITE_MODE if !value.is_empty() => Some(("partitionOverwriteMode", value.clone())),
        _ => None,
    });
    options.map(|(key, value)| (key.to_owned(), value)).chain(properties.clone()).collect()
}
