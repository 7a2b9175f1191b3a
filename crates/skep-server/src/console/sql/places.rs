//! Bytes of UTF-8 to and from units of UTF-16.

use serde_json::{Value, json};
use skep_error::{Error, Span};

/// Where each character beyond ASCII ends, in bytes and in units.
pub(super) struct Places(Vec<(usize, usize)>);

impl Places {
    pub(super) fn new(text: &str) -> Self {
        let (mut bytes, mut units) = (0, 0);
        let ends = text.chars().filter_map(|character| {
            (bytes, units) = (bytes + character.len_utf8(), units + character.len_utf16());
            (!character.is_ascii()).then_some((bytes, units))
        });
        Self(ends.collect())
    }

    pub(super) fn units(&self, byte: usize) -> usize {
        let passed = &self.0[..self.0.partition_point(|(end, _)| *end <= byte)];
        passed.last().map_or(byte, |(bytes, units)| units + (byte - bytes))
    }

    pub(super) fn bytes(&self, unit: usize) -> usize {
        let passed = &self.0[..self.0.partition_point(|(_, end)| *end <= unit)];
        passed.last().map_or(unit, |(bytes, units)| bytes.saturating_add(unit - units))
    }

    pub(super) fn span(&self, span: Span) -> Value {
        json!({ "start": self.units(span.start), "end": self.units(span.end) })
    }
}

pub(super) fn problem(error: &Error, span: Option<Value>) -> Value {
    let messages = error.messages();
    json!({ "message": messages.first(), "causes": messages.get(1..), "hints": error.hints(), "span": span })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_boundary_of_every_short_text_agrees_with_the_encoder() {
        let alphabet = ['a', 'é', '中', '𠮷'];
        for number in 0..1024 {
            let text: String = (0..5).map(|digit| alphabet[(number >> (2 * digit)) & 3]).collect();
            let places = Places::new(&text);
            for byte in (0..=text.len()).filter(|byte| text.is_char_boundary(*byte)) {
                let unit = text[..byte].encode_utf16().count();
                assert_eq!((places.units(byte), places.bytes(unit)), (unit, byte), "{text}");
            }
        }
    }
}
