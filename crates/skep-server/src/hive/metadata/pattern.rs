//! JDBC's patterns for names.

use regex::{Regex, RegexBuilder};
use skep_error::{Error, Result};

/// `%` is any text, `_` is any character, and `\` makes the next one plain. Hive hands a pattern on to its metastore,
/// so clients also send that one's `*`, `.*` and `|`.
pub(super) struct Pattern(Regex);

impl Pattern {
    /// One that is missing or empty matches every name.
    pub(super) fn new(text: Option<&str>) -> Result<Self> {
        let text = text.filter(|text| !text.is_empty()).unwrap_or("%");
        let (mut letters, mut regex) = (text.chars().peekable(), String::new());
        let plain = |letter: char| regex::escape(&letter.to_string());
        while let Some(letter) = letters.next() {
            match letter {
                '%' | '*' => regex += ".*",
                '.' if letters.peek() == Some(&'*') => {}
                '_' => regex += ".",
                '|' => regex += "|",
                '\\' => regex += &plain(letters.next().unwrap_or(letter)),
                _ => regex += &plain(letter),
            }
        }
        let built = RegexBuilder::new(&format!("(?s)^(?:{regex})$")).case_insensitive(true).build();
        built.map(Self).map_err(|_| Error::invalid("the pattern for names is too long").hint("shorten it with %"))
    }

    pub(super) fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}
