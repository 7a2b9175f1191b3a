//! A script to its statements.

use skep_error::Span;

use crate::lexer::{Lexer, TokenKind};

/// Commands whose arguments are plain text and not SQL.
const PLAIN_COMMANDS: [&str; 6] = ["SET", "RESET", "ADD", "DFS", "SOURCE", "!"];

/// One statement, without its `;` and without the space and comments around it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Piece<'a> {
    pub text: &'a str,
    /// The line of the script on which `text` starts, from 1.
    pub first_line: usize,
}

/// Splits at each `;` that is outside quotes and comments and not written `\;`. Empty statements are left out.
pub fn split(script: &str) -> Vec<Piece<'_>> {
    let (mut first_line, mut counted) = (1, 0);
    let piece = |span: Span| {
        first_line += script[counted..span.start].matches('\n').count();
        counted = span.start;
        Piece { text: &script[span.start..span.end], first_line }
    };
    let (ended, last) = statement_spans(script);
    ended.into_iter().chain(last).map(piece).collect()
}

/// Whether no statement is still waiting for its `;`.
pub fn is_complete(script: &str) -> bool {
    statement_spans(script).1.is_none()
}

/// The statements that end with a `;`, and the one after them if there is one.
fn statement_spans(script: &str) -> (Vec<Span>, Option<Span>) {
    let mut lexer = Lexer::new(script);
    let mut ended = Vec::new();
    let mut open: Option<Span> = None;
    while let Some(token) = lexer.next() {
        if token.is(";") && !script[..token.span.start].ends_with('\\') {
            ended.extend(open.take());
        } else if token.kind != TokenKind::Comment {
            open = Some(match open {
                Some(span) => span.to(token.span),
                None if token.is_any(&PLAIN_COMMANDS) => token.span.to(lexer.plain_text()),
                None => token.span,
            });
        }
    }
    (ended, open)
}
