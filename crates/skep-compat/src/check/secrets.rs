//! Keeping the passwords of scripts out of the report. It quotes no line, but a message may quote a word.

use std::sync::LazyLock;

use regex::Regex;
use skep_jobs::secrets::{self, STARS, is_variable, passwords_in};

use super::pattern;
use super::stand_in::is_known;

static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)pass|pwd|pswd|secret|(^|_)pw$"));

#[derive(Default)]
pub(super) struct Secrets(secrets::Secrets);

impl Secrets {
    /// Remembers `value` if `name`, of a variable or a flag, says that it is a password.
    pub(super) fn note_named(&mut self, name: &str, value: &str) {
        if NAME.is_match(name) && !["file", "path", "dir"].iter().any(|end| name.to_lowercase().ends_with(end)) {
            self.note(value);
        }
    }

    pub(super) fn note_within(&mut self, text: &str) {
        passwords_in(text).for_each(|place| self.note(&text[place]));
    }

    pub(super) fn hide(&self, message: &str) -> String {
        self.0.hide(message)
    }

    /// Unquoted, a password reaches a tool as several words.
    fn note(&mut self, password: &str) {
        let words = password.split_whitespace().filter(|word| !is_variable(word) && is_known(word));
        words.for_each(|word| self.0.add(STARS, word));
    }
}
