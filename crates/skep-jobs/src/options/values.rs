//! Reading the values of options, from a command line and from a file.

use std::fmt;

use schemars::{Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::cursor::Lookback;

/// Reads `NAME=VALUE`.
pub fn assignment(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() => Ok((name.trim().to_owned(), value.to_owned())),
        _ => Err("expected NAME=VALUE"),
    }
}

/// Reads one name of a list such as `id, name`.
pub fn name(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|name| !name.is_empty()).ok_or("a name is empty")
}

/// One ASCII character, or an escape as scripts write it.
pub(super) fn delimiter(text: &str) -> Result<u8, &'static str> {
    let byte = match (text, text.as_bytes()) {
        (_, [byte]) => Some(*byte),
        ("\\t" | "tab", _) => Some(b'\t'),
        (_, [b'\\', b'x' | b'u', ..]) => u8::from_str_radix(&text[2..], 16).ok(),
        (_, [b'\\', ..]) => u8::from_str_radix(&text[1..], 8).ok(),
        _ => None,
    };
    byte.filter(|byte| byte.is_ascii() && !b"\0\"\r\n".contains(byte))
        .ok_or("write one ASCII character other than a quote or a line break, or \\t, or \\001")
}

/// Text, or a whole number or a boolean as its text. A float is refused, since `1.10` would lose a digit.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected text in quotes, or a whole number")]
enum Scalar {
    Text(String),
    Number(i64),
    Boolean(bool),
}

impl From<Scalar> for String {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::Text(text) => text,
            Scalar::Number(number) => number.to_string(),
            Scalar::Boolean(value) => value.to_string(),
        }
    }
}

pub(super) fn read_delimiter<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u8>, D::Error> {
    delimiter(&String::deserialize(input)?).map(Some).map_err(Error::custom)
}

pub(super) fn read_lookback<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Lookback>, D::Error> {
    String::from(Scalar::deserialize(input)?).parse().map(Some).map_err(Error::custom)
}

pub(super) fn lookback_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": ["string", "integer"] })
}

/// An array of names, or one string that has commas between them.
pub fn read_names<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    struct Names;
    impl<'de> Visitor<'de> for Names {
        type Value = Vec<String>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a name, or an array of names")
        }

        fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
            text.split(',').map(name).collect::<Result<_, _>>().map_err(E::custom)
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
            let mut names = Vec::new();
            while let Some(text) = items.next_element::<String>()? {
                names.push(name(&text).map_err(Error::custom)?);
            }
            Ok(names)
        }
    }
    input.deserialize_any(Names)
}

pub fn names_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": ["string", "array"], "items": { "type": "string" } })
}

/// A table of names and values, in the order in which they come.
pub fn read_pairs<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<(String, String)>, D::Error> {
    struct Pairs;
    impl<'de> Visitor<'de> for Pairs {
        type Value = Vec<(String, String)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a table such as { name = \"value\" }")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let mut pairs = Vec::new();
            while let Some((key, value)) = entries.next_entry::<String, Scalar>()? {
                pairs.push((name(&key).map_err(Error::custom)?, value.into()));
            }
            Ok(pairs)
        }
    }
    input.deserialize_map(Pairs)
}

pub fn pairs_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": "object", "additionalProperties": { "type": ["string", "integer", "boolean"] } })
}
