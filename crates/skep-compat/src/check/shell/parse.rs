//! Shell text to its syntax tree, within limits that the parser itself lacks.

use brush_parser::ast::{IoFd, Program};
use brush_parser::{ParseError, ParserOptions, Token, parse_tokens, uncached_tokenize_str};

const MAX_NESTING: usize = 200;
const MAX_TEST_TOKENS: usize = 2000;

/// Fails with a line of `text`, and the cause.
pub(super) fn parse(text: &str) -> Result<Program, (usize, String)> {
    let options = ParserOptions::default();
    let too_deep = || (1, format!("the script nests more than {MAX_NESTING} deep"));
    let bracket = |byte| i8::from(b"({[".contains(&byte)) - i8::from(b")}]".contains(&byte));
    if is_too_deep(text.bytes().map(bracket)) {
        return Err(too_deep());
    }
    let keyword = |token: &Token| match token.to_str() {
        "if" | "case" | "do" => 1,
        "fi" | "esac" | "done" => -1,
        _ => 0,
    };
    // A final line break ends a last comment, `\` or here-document as the end of a file does for the shell.
    let text = format!("{text}\n\n");
    let last_line = text.trim_end().lines().count().max(1);
    let fault = |line: usize, cause| (line.min(last_line), format!("cannot read this as a shell script: {cause}"));
    let unclosed = || fault(last_line, "a quote, a bracket or a here-document is never closed");
    let mut tokens = uncached_tokenize_str(&text, &options.tokenizer_options()).map_err(|_| unclosed())?;
    // Each operator of a test is a level.
    let tests = tokens.split(|token| token.to_str() == "[[").skip(1);
    let length = |test: &[Token]| test.iter().take_while(|token| token.to_str() != "]]").count();
    if is_too_deep(tokens.iter().map(keyword)) || tests.map(length).any(|tokens| tokens > MAX_TEST_TOKENS) {
        return Err(too_deep());
    }
    tokens.iter_mut().for_each(detach_large_number);
    parse_tokens(&tokens, &options).map_err(|error| match error {
        ParseError::ParsingNear(position) => fault(position.line, "a word is out of place"),
        ParseError::ParsingAtEndOfInput => fault(last_line, "a block is never closed"),
        ParseError::Tokenizing { .. } => unclosed(),
    })
}

/// In `echo 20240301120000>f` the number is too large for a descriptor. To the shell it is a word; the parser panics.
fn detach_large_number(token: &mut Token) {
    if let Token::Word(word, span) = token
        && word.bytes().all(|byte| byte.is_ascii_digit())
        && word.parse::<IoFd>().is_err()
    {
        span.end = span.start.clone();
    }
}

fn is_too_deep(steps: impl Iterator<Item = i8>) -> bool {
    let mut depth = 0_usize;
    steps.into_iter().any(|step| {
        depth = depth.saturating_add_signed(step.into());
        depth > MAX_NESTING
    })
}
