//! A word as it was written, to the text that a command is given.

use std::sync::LazyLock;

use brush_parser::ParserOptions;
use brush_parser::word::{self, WordPiece, WordPieceWithSource};
use regex::Regex;

use super::Shell;
use crate::check::stand_in::is_known;
use crate::check::{Place, pattern};

/// The parser panics on a place in the stack of folders that no integer holds.
static HUGE_TILDE: LazyLock<Regex> = LazyLock::new(|| pattern("~[+-]?[0-9]{20}"));

/// The arguments that one word gives.
#[derive(Default)]
struct Fields {
    ended: Vec<String>,
    open: Option<String>,
}

impl Fields {
    fn push(&mut self, text: &str) {
        self.open.get_or_insert_default().push_str(text);
    }

    fn end(&mut self) {
        self.ended.extend(self.open.take());
    }

    fn push_values(&mut self, values: &[String], is_split: bool) {
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                self.end();
            }
            if !is_split {
                self.push(value);
                continue;
            }
            for (index, part) in value.split([' ', '\t', '\n']).enumerate() {
                if index > 0 {
                    self.end();
                }
                if !part.is_empty() {
                    self.push(part);
                }
            }
        }
    }
}

impl Shell<'_, '_> {
    pub(super) fn fields(&mut self, written: &str) -> Vec<String> {
        self.expand(pieces_of(written), true)
    }

    /// Where the shell does not split, as in an assignment.
    pub(super) fn string(&mut self, written: &str) -> String {
        self.expand(pieces_of(written), false).join(" ")
    }

    pub(super) fn here_document(&mut self, written: &str) -> String {
        self.expand(word::parse_heredoc(&written.replace("\\\n", ""), &ParserOptions::default()).ok(), false).join(" ")
    }

    /// Keeps the place of a string that may hold statements.
    pub(super) fn remember(&mut self, written: &str, text: &str, start: Place) {
        if written.contains(char::is_whitespace) {
            self.inspector.strings.push((text.to_owned(), start));
        }
    }

    fn expand(&mut self, pieces: Option<Vec<WordPieceWithSource>>, is_split: bool) -> Vec<String> {
        let Some(pieces) = pieces else { return vec![self.inspector.stand_ins.of("${...}")] };
        let mut fields = Fields::default();
        self.pieces(&pieces, is_split, &mut fields);
        fields.end();
        fields.ended
    }

    fn pieces(&mut self, pieces: &[WordPieceWithSource], is_split: bool, fields: &mut Fields) {
        for piece in pieces {
            let mut values = match &piece.piece {
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => {
                    self.spend(text.len());
                    fields.push(text);
                    continue;
                }
                WordPiece::AnsiCQuotedText(text) => {
                    let text = self.unescape(text);
                    fields.push(&text);
                    continue;
                }
                WordPiece::EscapeSequence(text) => {
                    fields.push(text.strip_prefix('\\').unwrap_or(text));
                    continue;
                }
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    if inner.is_empty() {
                        fields.push("");
                    }
                    self.pieces(inner, false, fields);
                    continue;
                }
                WordPiece::TildeExpansion(_) => vec![self.inspector.stand_ins.of("$HOME")],
                WordPiece::ArithmeticExpression(sum) => {
                    self.arithmetic(&sum.value);
                    vec![self.inspector.stand_ins.of("$((...))")]
                }
                WordPiece::CommandSubstitution(text) => vec![self.substitute(text)],
                WordPiece::BackquotedCommandSubstitution(text) => {
                    vec![self.substitute(&text.replace("\\$", "$").replace("\\\\", "\\"))]
                }
                WordPiece::ParameterExpansion(expression) => self.parameter(expression),
            };
            if let Some(choice) = self.choice {
                values = values.iter().map(|value| self.inspector.stand_ins.choose(value, choice)).collect();
            }
            if !self.spend(values.iter().map(|value| value.len() + 1).sum()) {
                values = vec![self.inspector.stand_ins.of("${...}")];
            }
            fields.push_values(&values, is_split);
        }
    }

    fn substitute(&mut self, commands: &str) -> String {
        let start = self.here.clone();
        let (printed, _) = self.capture(|shell| shell.subshell(|shell| shell.text(commands, start)));
        printed.trim_end_matches('\n').to_owned()
    }

    /// The escapes of `$'...'` and `echo -e` that scripts use. Any other gives an unknown character.
    pub(super) fn unescape(&mut self, text: &str) -> String {
        let (mut plain, mut characters) = (String::new(), text.chars());
        while let Some(character) = characters.next() {
            match (character == '\\').then(|| characters.next()).flatten() {
                None => plain.push(character),
                Some('n') => plain.push('\n'),
                Some('t') => plain.push('\t'),
                Some(escaped @ ('\\' | '\'' | '"')) => plain.push(escaped),
                Some(escaped) => plain.push_str(&self.inspector.stand_ins.of(format!("\\{escaped}"))),
            }
        }
        plain
    }

    /// `change` of a known value. Of an unknown one, nothing is known either.
    pub(super) fn derive(&mut self, value: &str, change: impl FnOnce(&str) -> Option<String>) -> String {
        is_known(value).then(|| change(value)).flatten().unwrap_or_else(|| self.inspector.stand_ins.of("${...}"))
    }
}

fn pieces_of(written: &str) -> Option<Vec<WordPieceWithSource>> {
    if HUGE_TILDE.is_match(written) { None } else { word::parse(written, &ParserOptions::default()).ok() }
}
