//! Places in statement text.

use serde::{Deserialize, Serialize};

/// A range of bytes in the text that was parsed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    /// The smallest span that covers both.
    #[must_use]
    pub fn to(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

/// The text that a [`Span`] points into, and where that text came from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Excerpt {
    /// A file name, or the flag that carried the text.
    pub origin: Option<String>,
    /// The line of the origin on which `text` starts, from 1.
    pub first_line: usize,
    pub text: String,
}

impl Excerpt {
    /// The whole value of a command-line flag.
    pub fn of_flag(flag: &str, text: &str) -> Self {
        Self { origin: Some(flag.to_owned()), first_line: 1, text: text.to_owned() }
    }
}
