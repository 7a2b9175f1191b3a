//! The parts of URLs, and their escapes.

use percent_encoding::{percent_decode_str, percent_encode_byte};
use skep_error::Result;
use skep_types::HiveType;

use super::charsets::{Encoder, Encoding};
use super::strings::put;
use crate::Typed;
use crate::call::Call;
use crate::call::Parameter::Text;
use crate::registry::Builder::Scalar;
use crate::registry::Entry;

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Entry] = &[
    ("parse_url(url, part[, key])", "Its HOST, PATH, QUERY, REF, PROTOCOL, FILE, AUTHORITY or USERINFO, or a key.",
        Scalar(parse_url)),
    ("url_encode(text[, charset])", "Text escaped for a URL's query.", Scalar(encode)),
    ("url_decode(text[, charset])", "The text that part of a URL's query stands for.",
        Scalar(|call| decode(call, |_| true))),
];

fn parse_url(call: Call) -> Result<Typed> {
    call.kernel(&[Text], HiveType::String, |batch| {
        let (urls, parts, keys) = (batch.text(0), batch.text(1), (batch.arity() > 2).then(|| batch.text(2)));
        batch.slices(|row| {
            let (url, name) = (urls.at(row)?, parts.at(row)?);
            let text = part(url.trim(), name)?;
            let Some(keys) = &keys else { return Some(text) };
            let key = keys.at(row).filter(|_| name == "QUERY")?;
            text.split('&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
        })
    })
}

/// A URL parser would normalise the parts, and Hive gives them as they were written.
fn part<'u>(url: &'u str, name: &str) -> Option<&'u str> {
    let (protocol, rest) = url.split_at(length_of(url, |byte| byte.is_ascii_alphanumeric() || b"+.-".contains(&byte)));
    let rest = rest.strip_prefix(':').filter(|_| protocol.starts_with(|first: char| first.is_ascii_alphabetic()))?;
    let (authority, rest) = match rest.strip_prefix("//").map(Authority::split) {
        Some((authority, rest)) => (Some(authority), rest),
        None => (None, rest),
    };
    let (file, reference) = rest.split_once('#').map_or((rest, None), |(file, reference)| (file, Some(reference)));
    match name {
        "PROTOCOL" => Some(protocol),
        "AUTHORITY" => Some(authority?.whole),
        "USERINFO" => authority?.user,
        "HOST" => Some(authority?.host),
        "FILE" => Some(file),
        "PATH" => file.split('?').next(),
        "QUERY" => Some(file.split_once('?')?.1),
        "REF" => reference,
        _ => None,
    }
}

/// `user@host:port`.
struct Authority<'u> {
    whole: &'u str,
    user: Option<&'u str>,
    host: &'u str,
}

impl<'u> Authority<'u> {
    /// The one that a text starts with, and the rest.
    fn split(text: &'u str) -> (Self, &'u str) {
        let (user, rest) = text.split_at(length_of(text, |byte| !b"@/?#".contains(&byte)));
        let (user, rest) = rest.strip_prefix('@').map_or((None, text), |rest| (Some(user), rest));
        let bracketed = rest.strip_prefix('[').and_then(|inside| Some(inside.find(']')? + 2));
        let (host, rest) = rest.split_at(bracketed.unwrap_or_else(|| length_of(rest, |byte| !b":/?#".contains(&byte))));
        let rest = rest.strip_prefix(':').map_or(rest, |port| port.trim_start_matches(|it: char| it.is_ascii_digit()));
        (Self { whole: &text[..text.len() - rest.len()], user, host }, rest)
    }
}

/// How many bytes at the start belong. `belongs` must give one answer for all that are not ASCII.
fn length_of(text: &str, belongs: impl Fn(u8) -> bool) -> usize {
    text.bytes().position(|byte| !belongs(byte)).unwrap_or(text.len())
}

fn encode(call: Call) -> Result<Typed> {
    let call = call.or_default(1, Typed::string("UTF-8"));
    let encoding = call.pattern(1, Encoding::named)?;
    call.kernel(&[Text], HiveType::String, move |batch| {
        let (texts, mut encodings) = (batch.text(0), encoding.read(batch));
        let (mut encoder, mut bytes) = (Encoder::default(), Vec::new());
        let is_plain = |character: char| character.is_ascii_alphanumeric() || "-_.* ".contains(character);
        batch.written(|row, out| {
            let (mut rest, encoding) = (texts.at(row)?, *encodings.at(row)?);
            while !rest.is_empty() {
                let (plain, others) = rest.split_at(rest.find(|next| !is_plain(next)).unwrap_or(rest.len()));
                out.extend(plain.bytes().map(|byte| if byte == b' ' { b'+' } else { byte }));
                let escaped;
                (escaped, rest) = others.split_at(others.find(is_plain).unwrap_or(others.len()));
                bytes.clear();
                batch.check(encoder.encode(encoding, escaped, &mut bytes))?;
                bytes.iter().try_for_each(|&byte| put(out, percent_encode_byte(byte)))?;
            }
            Some(())
        })
    })
}

/// Java's decoder, which gives nothing for a `%` without two digits.
pub(super) fn decode_strictly(call: Call) -> Result<Typed> {
    let starts_with_digits =
        |rest: &str| rest.as_bytes().get(..2).is_some_and(|two| two.iter().all(u8::is_ascii_hexdigit));
    decode(call, move |text| text.split('%').skip(1).all(starts_with_digits))
}

fn decode(call: Call, is_valid: impl Fn(&str) -> bool + Send + Sync + 'static) -> Result<Typed> {
    let call = call.or_default(1, Typed::string("UTF-8"));
    let encoding = call.pattern(1, Encoding::named)?;
    call.kernel(&[Text], HiveType::String, move |batch| {
        let (texts, mut encodings, mut bytes) = (batch.text(0), encoding.read(batch), Vec::new());
        batch.written(|row, out| {
            let (text, encoding) = (texts.at(row).filter(|text| is_valid(text))?, *encodings.at(row)?);
            // Only the escapes are in the encoding. Any other character is itself.
            for piece in text.split_inclusive(|character: char| character == '+' || !character.is_ascii()) {
                let ascii = piece.trim_end_matches(|character: char| character == '+' || !character.is_ascii());
                bytes.clear();
                bytes.extend(percent_decode_str(ascii));
                match encoding {
                    Encoding::Utf8 => put(out, &String::from_utf8_lossy(&bytes))?,
                    _ => encoding.decode(&bytes, out).ok()?,
                }
                put(out, if piece.ends_with('+') { " " } else { &piece[ascii.len()..] })?;
            }
            Some(())
        })
    })
}
