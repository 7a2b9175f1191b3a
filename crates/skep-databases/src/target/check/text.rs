//! Columns of text and bytes.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::AsArray;

use super::{Checked, Values, require, scan};
use crate::target::digits::Doubles;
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

pub(super) fn documents(values: &Values<'_>) -> Checked {
    let mut doubles = Doubles::default();
    values.strings(|document| json::survives(document, &mut doubles))
}
