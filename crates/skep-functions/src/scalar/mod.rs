//! Functions that give one value for each row.

pub(crate) mod calendar;
mod charsets;
mod clock;
pub(crate) mod collections;
mod conditionals;
mod digests;
mod encodings;
pub(crate) mod json;
mod masks;
mod matching;
mod maths;
mod number_format;
mod periods;
mod printf;
mod reflect;
mod regexes;
mod rounding;
pub(crate) mod session;
pub(crate) mod strings;
mod time_pattern;
mod urls;
mod words;
mod xpath;

use crate::registry::Entry;

pub(crate) const LISTS: &[&[Entry]] = &[
    calendar::FUNCTIONS,
    charsets::FUNCTIONS,
    clock::FUNCTIONS,
    collections::FUNCTIONS,
    conditionals::FUNCTIONS,
    digests::FUNCTIONS,
    encodings::FUNCTIONS,
    crate::hashing::FUNCTIONS,
    json::FUNCTIONS,
    json::parts::FUNCTIONS,
    masks::FUNCTIONS,
    matching::FUNCTIONS,
    maths::FUNCTIONS,
    periods::FUNCTIONS,
    reflect::FUNCTIONS,
    rounding::FUNCTIONS,
    session::FUNCTIONS,
    strings::FUNCTIONS,
    urls::FUNCTIONS,
    words::FUNCTIONS,
    xpath::FUNCTIONS,
];
