//! Keeping the values of `${env:NAME}` out of what is shown.

use std::cmp::Reverse;

use skep_error::Error;

/// A shorter value is hidden only where it is a whole word, or every `1` of a date would be.
const SHORT: usize = 6;

/// Each value in lower case, as names are shown, with what stands for it. The longest come first.
#[derive(Default)]
pub(crate) struct Secrets(Vec<(String, String)>);

impl Secrets {
    pub(super) fn add(&mut self, shown_as: &str, value: &str) {
        // A quote cuts a value into tokens, and a message about syntax shows one of them.
        let tokens = value.split(|it: char| !it.is_alphanumeric()).filter(|_| value.contains(['\'', '"', '`', '\\']));
        for text in [value, value.trim()].into_iter().chain(tokens).map(str::to_ascii_lowercase) {
            if !text.trim().is_empty() && !self.0.iter().any(|(known, _)| *known == text) {
                self.0.push((text, shown_as.to_owned()));
            }
        }
        self.0.sort_by_key(|(value, _)| Reverse(value.len()));
    }

    pub(crate) fn hide(&self, text: &str) -> String {
        self.replace(text, |_, shown_as| shown_as.to_owned())
    }

    pub(crate) fn hide_in(&self, error: Error) -> Error {
        error.reword(|text| self.hide(text)).mask(|text| self.replace(text, |value, _| "*".repeat(value.len())))
    }

    fn replace(&self, text: &str, stand_in: impl Fn(&str, &str) -> String) -> String {
        let lower = text.to_ascii_lowercase();
        let (mut hidden, mut copied) = (String::new(), 0);
        let is_word = |character: char| character.is_ascii_alphanumeric();
        for (at, _) in text.char_indices() {
            let is_here = |(value, _): &&(String, String)| {
                lower[at..].strip_prefix(value).is_some_and(|after| {
                    value.len() >= SHORT || !(lower[..at].ends_with(is_word) || after.starts_with(is_word))
                })
            };
            if let Some((value, shown_as)) = self.0.iter().filter(|_| at >= copied).find(is_here) {
                hidden.extend([&text[copied..at], &stand_in(value, shown_as)]);
                copied = at + value.len();
            }
        }
        hidden + &text[copied..]
    }
}
