//! Saying what is wrong with the text.

use std::fmt::Display;

use skep_error::{Error, Result, Span, closest};

use super::Parser;
use crate::lexer::{Token, TokenKind, is_word};

/// The words that can follow a select item or a table, where a slip is first taken for an alias.
const AFTER_ALIAS: [&str; 16] = [
    "FROM",
    "WHERE",
    "GROUP",
    "HAVING",
    "ORDER",
    "LIMIT",
    "JOIN",
    "LEFT",
    "RIGHT",
    "INNER",
    "FULL",
    "CROSS",
    "UNION",
    "LATERAL",
    "DISTRIBUTE",
    "CLUSTER",
];
const LONGEST_QUOTED: usize = 40;

/// Valid syntax that skep does not run: the phrase it starts with, its name, and what to do instead.
pub(super) type Refusal = (&'static str, &'static str, &'static str);

pub(super) fn unsupported(what: impl Display, span: Span) -> Error {
    Error::unsupported(format_args!("{what} is not supported")).at(span)
}

impl Parser<'_> {
    pub(super) fn refuse(&self, refusals: &[Refusal]) -> Result<()> {
        match refusals.iter().find(|(phrase, ..)| self.at(phrase)) {
            Some((phrase, what, instead)) => {
                let span = self.peek().span.to(self.ahead(phrase.matches(' ').count()).span);
                let error = unsupported(what, span);
                Err(if instead.is_empty() { error } else { error.hint(instead) })
            }
            None => Ok(()),
        }
    }

    pub(super) fn expected(&self, what: impl Display) -> Error {
        let token = self.peek();
        let error = match token.kind {
            TokenKind::Unclosed => return unclosed(token),
            TokenKind::Stray => return stray(token),
            TokenKind::End => Error::invalid(format_args!("expected {what}, but the text ends here")),
            _ => Error::invalid(format_args!("expected {what}, found `{}`", shortened(token.text))),
        };
        match self.probable_slip() {
            Some((written, meant)) => error.hint(format_args!("did you mean {meant} in place of `{written}`?")),
            None => error,
        }
        .at(token.span)
    }

    pub(super) fn expected_one_of(&self, phrases: impl IntoIterator<Item = &'static str>) -> Error {
        let show = |phrase: &str| if phrase.starts_with(is_word) { phrase.to_owned() } else { format!("`{phrase}`") };
        let mut phrases: Vec<_> = phrases.into_iter().map(show).collect();
        let last = phrases.pop().unwrap_or_default();
        self.expected(if phrases.is_empty() { last } else { format!("{} or {last}", phrases.join(", ")) })
    }

    /// For a choice that has just failed: lists everything that was looked for here.
    pub(super) fn expected_any_tried(&self) -> Error {
        self.expected_one_of(self.tried.iter().copied())
    }

    fn probable_slip(&self) -> Option<(&str, &'static str)> {
        let token = self.peek();
        let is_plausible = token.kind == TokenKind::Word && !super::name::is_reserved(token.text);
        let first_words = self.tried.iter().filter_map(|phrase| phrase.split(' ').next());
        let keywords = first_words.filter(|word| word.starts_with(is_word) && !token.is(word));
        let here = || is_plausible.then(|| closest(token.text, keywords)).flatten().map(|meant| (token.text, meant));
        let alias = self.bare_alias.filter(|alias| alias + 1 == self.position).and_then(|alias| self.tokens.get(alias));
        alias.and_then(|alias| Some((alias.text, closest(alias.text, AFTER_ALIAS)?))).or_else(here)
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(LONGEST_QUOTED) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

fn unclosed(token: Token) -> Error {
    let (what, closing) = match token.text.as_bytes().first() {
        Some(b'/') => ("comment", "*/"),
        Some(b'`') => ("quoted name", "`"),
        Some(b'"') => ("string", "\""),
        _ => ("string", "'"),
    };
    Error::invalid(format_args!("this {what} is never closed"))
        .hint(format_args!("end it with {closing}"))
        .at(Span::new(token.span.start, token.span.start + closing.len()))
}

fn stray(token: Token) -> Error {
    let character = token.text.chars().next().unwrap_or_default();
    if let Some(plain) = ascii_form(character) {
        return Error::invalid(format_args!("`{character}` is full-width punctuation, which HiveQL does not read"))
            .hint(format_args!("write `{plain}` instead"))
            .at(token.span);
    }
    let error = Error::invalid(format_args!("unexpected character `{}`", character.escape_debug())).at(token.span);
    match character {
        '#' => error.hint("a comment starts with `--`"),
        '$' => error.hint("a variable is written `${name}`"),
        _ => error,
    }
}

/// What a Chinese input method or a word processor turned into this character.
fn ascii_form(character: char) -> Option<char> {
    match character {
        '！'..='～' => char::from_u32(u32::from(character) - u32::from('！') + u32::from('!')),
        '‘' | '’' => Some('\''),
        '“' | '”' => Some('"'),
        '、' => Some(','),
        '。' => Some('.'),
        '【' => Some('['),
        '】' => Some(']'),
        '《' => Some('<'),
        '》' => Some('>'),
        '·' => Some('`'),
        _ => None,
    }
}
