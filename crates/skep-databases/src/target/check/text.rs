//! Columns of text and bytes.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};

use super::{Checked, Values, require, scan};
use crate::target::digits::Doubles;
use crate::target::fields::own_bytes;
use crate::target::misfit::Fault;
use crate::target::{LAST_OF_THREE_BYTES, json};

#[inline]
pub(super) fn limited(
    text: &str,
    characters: usize,
    bytes: usize,
    highest: char,
    keeps_spaces: bool,
) -> Result<(), Fault> {
    require(text.len() <= bytes && (text.len() <= characters || text.chars().count() <= characters), Fault::Length)?;
    require(keeps_spaces || !text.ends_with(' '), Fault::TrailingSpaces)?;
    require(highest == char::MAX || text.is_ascii() || text.chars().all(|c| c <= highest), Fault::Character)
}

pub(super) fn without_nul(array: ArrayRef) -> Checked {
    if let Some(strings) = array.as_string_opt::<i32>()
        && memchr::memchr(0, own_bytes(strings)).is_some()
    {
        scan(strings, |text| require(!text.contains('\0'), Fault::Nul))?;
    }
    Ok(array)
}

pub(super) fn fraction(text: &str, digits: u8, round: bool) -> Result<(), Fault> {
    let after_point = text.rsplit_once('.').map_or("", |(_, rest)| rest).bytes().take_while(u8::is_ascii_digit);
    require(round || after_point.skip(digits.into()).all(|digit| digit == b'0'), Fault::Digits)
}

pub(super) fn bytes(values: &Values<'_>, lengths: &RangeInclusive<usize>) -> Checked {
    let bytes = match values.array.as_binary_opt::<i32>() {
        Some(bytes) => bytes.clone(),
        None => values.printed()?,
    };
    scan(&bytes, |value| {
        require(value.len() <= *lengths.end(), Fault::Length)?;
        require(value.len() >= *lengths.start(), Fault::Padding)
    })?;
    Ok(Arc::new(bytes))
}

/// The position of a value in a column's list. The server would also take another case, or the position itself.
pub(super) fn member(value: &str, members: &[String]) -> Result<usize, Fault> {
    // MySQL's catalog shows `?` for a character that takes four bytes.
    let as_listed = || value.chars().map(|c| if c > LAST_OF_THREE_BYTES { '?' } else { c });
    (members.iter().position(|member| member == value))
        .or_else(|| members.iter().position(|member| member.chars().eq(as_listed())))
        .ok_or(Fault::Member)
}

pub(super) fn subset(value: &str, members: &[String]) -> Result<(), Fault> {
    let mut later = members;
    for part in value.split(',').filter(|_| !value.is_empty()) {
        let position = member(part, later).map_err(|fault| member(part, members).map_or(fault, |_| Fault::SetOrder))?;
        later = &later[position + 1..];
    }
    Ok(())
}

pub(super) fn documents(values: &Values<'_>, rounds: bool) -> Checked {
    let mut doubles = Doubles::default();
    values.strings(|document| json::survives(document, |number| !rounds || doubles.keep(number)))
}
