//! The parts of one JSON value, each as the text that it is written with.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;
use skep_types::print;

use crate::scalar::strings::put;

pub(super) fn items(json: &str) -> impl Iterator<Item = &str> {
    serde_json::from_str::<Vec<&RawValue>>(json).into_iter().flatten().map(RawValue::get)
}

/// The text of an object's member.
pub(super) fn member<'j>(json: &'j str, key: &str) -> Option<&'j str> {
    let mut found = None;
    each_member(json, |name, value| found = if name == key { Some(value) } else { found })?;
    found
}

/// Shows the name and the text of each member. Like Hive, this ignores whatever follows the object.
pub(super) fn each_member<'j>(json: &'j str, see: impl FnMut(&str, &'j str)) -> Option<()> {
    #[derive(Deserialize)]
    struct Key<'j>(#[serde(borrow)] Cow<'j, str>);

    struct Each<F>(F);

    impl<'j, F: FnMut(&str, &'j str)> Visitor<'j> for Each<F> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<M: MapAccess<'j>>(mut self, mut members: M) -> Result<(), M::Error> {
            while let Some((Key(key), value)) = members.next_entry::<_, &RawValue>()? {
                self.0(&key, value.get());
            }
            Ok(())
        }
    }

    serde_json::Deserializer::from_str(json).deserialize_map(Each(see)).ok()
}

/// Writes a string without its quotes, a fraction as Java prints it, and an array or an object compactly.
pub(super) fn put_value(json: &str, out: &mut Vec<u8>) -> Option<()> {
    match json.as_bytes().first()? {
        b'n' => None,
        b'"' if !json.contains('\\') => put(out, json.get(1..json.len() - 1)?),
        b'"' => put(out, &serde_json::from_str::<String>(json).ok()?),
        b'[' | b'{' => serde_json::to_writer(out, &serde_json::from_str::<Value>(json).ok()?).ok(),
        b'-' | b'0'..=b'9' if json.contains(['.', 'e', 'E']) => json.parse().ok().map(|n: f64| print::floating(n, out)),
        _ => put(out, json),
    }
}

/// Hive lets strings hold raw tabs and line breaks, which JSON must escape.
pub(super) fn strict(json: &str) -> Cow<'_, str> {
    if json.bytes().fold(true, |plain, byte| plain & (byte >= b' ')) {
        return Cow::Borrowed(json);
    }
    let (mut escaped, mut in_string, mut after_backslash) = (String::new(), false, false);
    for character in json.chars() {
        if in_string && character < ' ' {
            escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            escaped.push(character);
        }
        in_string ^= character == '"' && !after_backslash;
        after_backslash = character == '\\' && !after_backslash;
    }
    Cow::Owned(escaped)
}
