//! What a JSON document loses when a server stores it taken apart. Spacing and the order of keys are not data.

use std::collections::HashSet;

use serde_json::value::RawValue;

use super::misfit::Fault;

/// `keeps` is asked about each number that is not a 64-bit integer.
pub(super) fn survives(document: &str, mut keeps: impl FnMut(&[u8]) -> bool) -> Result<(), Fault> {
    const NOT_JSON: Fault = Fault::Not("JSON");
    serde_json::from_str::<&RawValue>(document).map_err(|_| NOT_JSON)?;
    // The keys of each object that is open.
    let mut objects: Vec<HashSet<String>> = Vec::new();
    let mut rest = document;
    while let Some(start) = rest.find(|c| matches!(c, '{' | '}' | '"' | '-' | '0'..='9')) {
        let token;
        (token, rest) = split_token(&rest[start..]);
        match token.as_bytes() {
            b"{" => objects.push(HashSet::new()),
            b"}" => drop(objects.pop()),
            [b'"', ..] if rest.trim_start().starts_with(':') => {
                let key = serde_json::from_str(token).map_err(|_| NOT_JSON)?;
                if objects.last_mut().is_some_and(|keys| !keys.insert(key)) {
                    return Err(Fault::Becomes("a document without its repeated key"));
                }
            }
            [b'"', ..] => {}
            number if token.parse::<i64>().is_ok() || token.parse::<u64>().is_ok() || keeps(number) => {}
            _ => return Err(Fault::Becomes("a document with a rounded number")),
        }
    }
    Ok(())
}

/// Splits valid JSON after the brace, string or number that it starts with.
fn split_token(text: &str) -> (&str, &str) {
    let end = match text.as_bytes() {
        [b'{' | b'}', ..] => Some(1),
        [b'"', inside @ ..] => {
            let mut escaped = false;
            let closes = |&byte: &u8| {
                !std::mem::replace(&mut escaped, false) && {
                    escaped = byte == b'\\';
                    byte == b'"'
                }
            };
            inside.iter().position(closes).map(|at| at + 2)
        }
        _ => text.find(|c| !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E')),
    };
    text.split_at(end.unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::digits::Doubles;

    #[test]
    fn finds_repeated_keys_and_long_numbers() {
        for (document, intact) in [
            (r#"{"b": {"a": 1}, "a": [{"a": 0.1}, "a", "\\", "\": 1e999"], "é": true}"#, true),
            ("[18446744073709551615, -9223372036854775808, 1.50, 1e300]", true),
            (r#"{"a": {}, "\u0061" : 2}"#, false),
            ("18446744073709551617", false),
            ("[0.12345678901234567890]", false),
            ("{'a': 1}", false),
        ] {
            assert_eq!(survives(document, |number| Doubles::default().keep(number)).is_ok(), intact, "{document}");
        }
    }
}
