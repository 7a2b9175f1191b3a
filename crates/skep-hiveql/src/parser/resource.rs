//! ADD, LIST and DELETE of jars, files and archives, whose arguments are plain text.

use skep_error::{Error, Result};

use crate::ast::{ResourceCommand, ResourceKind, ResourceVerb, Statement};
use crate::lexer::{Lexer, Token, TokenKind};
use crate::runs_on;

const VERBS: [(&str, ResourceVerb); 3] =
    [("ADD", ResourceVerb::Add), ("LIST", ResourceVerb::List), ("DELETE", ResourceVerb::Delete)];
pub(super) const KINDS: [(&str, ResourceKind); 6] = [
    ("JAR", ResourceKind::Jar),
    ("JARS", ResourceKind::Jar),
    ("FILE", ResourceKind::File),
    ("FILES", ResourceKind::File),
    ("ARCHIVE", ResourceKind::Archive),
    ("ARCHIVES", ResourceKind::Archive),
];

/// The command that these two words start, if they start one.
pub(crate) fn resource_command(first: Token, second: Token) -> Option<(ResourceVerb, ResourceKind)> {
    let (_, verb) = VERBS.into_iter().find(|(word, _)| first.is(word))?;
    KINDS.into_iter().find(|(word, _)| second.is(word)).map(|(_, kind)| (verb, kind))
}

/// `None` if the statement is of another kind.
pub(super) fn parse(text: &str) -> Option<Result<Statement>> {
    let mut lexer = Lexer::new(text);
    let first = lexer.find(|token| token.kind != TokenKind::Comment)?;
    let second = lexer.next()?;
    let (verb, kind) = resource_command(first, second)?;
    let span = lexer.plain_text();
    let arguments = &text[span.start..span.end];
    let paths: Vec<_> = arguments.split_whitespace().map(|path| path.trim_matches(['\'', '"']).to_owned()).collect();
    Some(if runs_on(arguments) {
        Err(Error::invalid(format!("`{}` runs on into the next statement", first.text)).hint("end it with `;`"))
    } else if verb == ResourceVerb::Add && paths.is_empty() {
        Err(Error::invalid("expected a path").at(second.span))
    } else {
        Ok(Statement::Resource(ResourceCommand { verb, kind, paths }))
    })
}
