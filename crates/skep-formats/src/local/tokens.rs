//! Taking JSON apart one level at a time, so that every number keeps its digits.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// An object's keys and the text of their values, in order and with any repeats.
pub(super) struct Members<'a>(pub(super) Vec<(Cow<'a, str>, &'a str)>);

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::with_capacity(16)))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(key), value)) = map.next_entry::<_, &RawValue>()? {
            self.0.push((key, value.get()));
        }
        Ok(self)
    }
}

pub(super) fn members(json: &str) -> Option<Vec<(Cow<'_, str>, &str)>> {
    serde_json::from_str(json).ok().map(|Members(members)| members)
}

pub(super) fn items(json: &str) -> Option<impl Iterator<Item = &str>> {
    Some(serde_json::from_str::<Vec<&RawValue>>(json).ok()?.into_iter().map(RawValue::get))
}

pub(super) fn unless_null(json: &str) -> Option<&str> {
    (json != "null").then_some(json)
}

/// What a string holds, or any other value's JSON on one line. `None` for a string with half of a surrogate pair.
pub(super) fn text(json: &str) -> Option<Cow<'_, str>> {
    match json.as_bytes() {
        [b'"', inside @ .., b'"'] if !inside.contains(&b'\\') => json.get(1..json.len() - 1).map(Cow::from),
        [b'"', ..] => serde_json::from_str(json).ok().map(|Text(text)| text),
        [b'[' | b'{', ..] => {
            let (mut in_string, mut is_escaped) = (false, false);
            let compact = json.chars().filter(|&character| {
                in_string ^= character == '"' && !is_escaped;
                is_escaped = character == '\\' && !is_escaped;
                in_string || !character.is_ascii_whitespace()
            });
            Some(compact.collect())
        }
        _ => Some(json.into()),
    }
}

/// The length of the whole outermost objects at the start of `text`.
pub(super) fn cut(text: &[u8]) -> usize {
    let (mut depth, mut end, mut in_string) = (0_usize, 0, false);
    let mut bytes = text.iter().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => drop(bytes.next()),
            b'{' if !in_string => depth += 1,
            b'}' if !in_string => {
                depth = depth.saturating_sub(1);
                end = if depth == 0 { at + 1 } else { end };
            }
            _ => {}
        }
    }
    end
}
