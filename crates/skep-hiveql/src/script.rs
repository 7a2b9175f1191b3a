//! A script to its statements.

use skep_error::Span;

use crate::lexer::{Lexer, Token, TokenKind};
use crate::parser::resource_command;

/// Commands whose arguments are plain text and not SQL.
const PLAIN_COMMANDS: [&str; 4] = ["SET", "RESET", "DFS", "SOURCE"];
const STATEMENT_STARTS: [&str; 11] =
    ["SET", "INSERT", "CREATE", "DROP", "ALTER", "USE", "LOAD", "TRUNCATE", "SELECT", "WITH", "MSCK"];

/// One statement, without its `;` and without the space and comments around it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Piece<'a> {
    pub text: &'a str,
    /// The line of the script on which `text` starts, from 1.
    pub first_line: usize,
}

/// Whose rules a script is cut by.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Splitter {
    Hive,
    /// A `!` command ends with its line, and a line that starts with `#` is a comment.
    Beeline,
}

/// Splits at each `;` that is outside quotes and comments and not written `\;`. Empty statements are left out.
pub fn split(script: &str) -> Vec<Piece<'_>> {
    Splitter::Hive.split(script)
}

impl Splitter {
    pub fn split(self, script: &str) -> Vec<Piece<'_>> {
        let (mut first_line, mut counted) = (1, 0);
        let piece = |span: Span| {
            first_line += script[counted..span.start].matches('\n').count();
            counted = span.start;
            Piece { text: &script[span.start..span.end], first_line }
        };
        let (ended, last) = self.statement_spans(script);
        ended.into_iter().chain(last).map(piece).collect()
    }

    /// Whether no statement is still waiting for its `;`.
    pub fn is_complete(self, script: &str) -> bool {
        self.statement_spans(script).1.is_none()
    }

    /// A piece as the parser takes it: without the comments that only this splitter knows.
    pub fn for_parser(self, text: &str) -> String {
        let (mut kept, mut copied) = (String::new(), 0);
        for token in self.lexer(text).filter(|token| token.kind == TokenKind::Comment && token.text.starts_with('#')) {
            kept += &text[copied..token.span.start];
            copied = token.span.end;
        }
        kept + &text[copied..]
    }

    pub(crate) fn lexer(self, text: &str) -> Lexer<'_> {
        match self {
            Self::Hive => Lexer::new(text),
            Self::Beeline => Lexer::with_hash_comments(text),
        }
    }

    /// The statements that have ended, and the one after them if there is one.
    fn statement_spans(self, script: &str) -> (Vec<Span>, Option<Span>) {
        let mut lexer = self.lexer(script);
        let mut ended = Vec::new();
        let mut open: Option<Span> = None;
        while let Some(token) = lexer.next() {
            match open {
                _ if token.is(";") && !script[..token.span.start].ends_with('\\') => ended.extend(open.take()),
                _ if token.kind == TokenKind::Comment => {}
                Some(span) => open = Some(span.to(token.span)),
                None if token.is("!") && self == Self::Beeline => ended.push(token.span.to(lexer.rest_of_line())),
                None if token.is("!") => open = Some(token.span.to(lexer.command_line())),
                None if starts_plain_text(token, &lexer) => {
                    open = Some(token.span.to(lexer.plain_text()));
                }
                None => open = Some(token.span),
            }
        }
        (ended, open)
    }
}

fn starts_plain_text(first: Token, rest: &Lexer) -> bool {
    first.is_any(&PLAIN_COMMANDS) || rest.clone().next().is_some_and(|second| resource_command(first, second).is_some())
}

/// Whether a command of plain text has lost its `;`. Hive takes the next statement as part of it, and never runs that.
pub fn runs_on(text: &str) -> bool {
    text.lines().skip(1).any(|line| Lexer::new(line).next().is_some_and(|token| token.is_any(&STATEMENT_STARTS)))
}

/// Where a statement's comments are. A command of plain text has none, since `/*` in it is part of a path.
pub fn comments(statement: &str) -> Vec<Span> {
    let mut lexer = Lexer::new(statement);
    match lexer.next() {
        Some(first) if starts_plain_text(first, &lexer) => Vec::new(),
        first => first.into_iter().chain(lexer).filter(|it| it.kind == TokenKind::Comment).map(|it| it.span).collect(),
    }
}
