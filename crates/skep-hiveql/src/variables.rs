//! Replacing `${name}` in a statement.

use std::borrow::Cow;

use skep_error::{Error, Result, Span};

use crate::lexer::{Lexer, TokenKind};

/// Hive's limit on values that name other variables.
const MAX_ROUNDS: usize = 40;
/// The most that variables may add to one statement.
const MAX_GROWTH: usize = 64 << 20;

/// Replaces variables as plain text, inside quotes too, and then those that their values name. `lookup` is given
/// a name as it was written, such as `x`, `hivevar:x`, `hiveconf:x` or `env:X`.
///
/// Hive leaves an unknown variable as it is, so that `dt = '${day}'` quietly matches nothing. Here it is an error,
/// except in a comment. The error's place is in `text`.
pub fn substitute(text: &str, lookup: impl Fn(&str) -> Option<String>) -> Result<Cow<'_, str>> {
    let longest = text.len().saturating_add(MAX_GROWTH);
    let mut current = Cow::Borrowed(text);
    for _ in 0..=MAX_ROUNDS {
        match replace_known(&current, &lookup, longest)? {
            Some(replaced) => current = Cow::Owned(replaced),
            None => return first_outside_comments(&current).map(|name| unknown(name, text)).map_or(Ok(current), Err),
        }
    }
    let name = references(&current).map(|(_, name)| name).find(|name| lookup(name).is_some());
    Err(Error::invalid(format_args!("the variable `{}` never resolves", name.unwrap_or_default()))
        .hint(format_args!("a value may name other variables {MAX_ROUNDS} deep, but not itself")))
}

/// `None` when there is nothing to replace.
fn replace_known(text: &str, lookup: impl Fn(&str) -> Option<String>, longest: usize) -> Result<Option<String>> {
    let (mut replaced, mut copied) = (String::new(), 0);
    for (span, name) in references(text) {
        let Some(value) = lookup(name) else { continue };
        replaced.extend([&text[copied..span.start], &value]);
        copied = span.end;
        if replaced.len() > longest {
            return Err(Error::invalid(format_args!("variables add more than {} MB of text", MAX_GROWTH >> 20))
                .hint(format_args!("check that the value of `{name}` does not name itself")));
        }
    }
    Ok((copied > 0).then(|| replaced + &text[copied..]))
}

/// Each `${name}`. Quotes and backslashes end a name, so `concat('${', x, '}')` holds none.
fn references(text: &str) -> impl Iterator<Item = (Span, &str)> {
    text.match_indices("${").filter_map(|(start, opening)| {
        let rest = &text[start + opening.len()..];
        let length = rest.find(|character: char| character.is_whitespace() || "}$'\"\\".contains(character))?;
        let span = Span::new(start, start + opening.len() + length + 1);
        (length > 0 && rest[length..].starts_with('}')).then(|| (span, &rest[..length]))
    })
}

fn first_outside_comments(text: &str) -> Option<&str> {
    let mut tokens = Lexer::new(text).peekable();
    let mut is_in_comment = |place: usize| {
        while tokens.next_if(|token| token.span.end <= place).is_some() {}
        tokens.peek().is_some_and(|token| token.kind == TokenKind::Comment)
    };
    references(text).find(|(span, _)| !is_in_comment(span.start)).map(|(_, name)| name)
}

fn unknown(written: &str, original: &str) -> Error {
    let error = Error::invalid(format_args!("the variable `{written}` has no value"));
    let name = written.strip_prefix("hivevar:").unwrap_or(written);
    let error = error.hint(match name.split_once(':') {
        Some(("env", name)) => format!("set {name} in the environment, or use a variable of `--var` instead"),
        Some(("hiveconf", name)) => {
            format!("give it one with `SET {name}=VALUE`, or use a variable of `--var` instead")
        }
        _ => format!("give it one with `--var {name}=VALUE` or `SET hivevar:{name}=VALUE`"),
    });
    let error = error.hint("if the text itself is meant, write `$\\{` inside the string");
    match references(original).find(|(_, name)| *name == written) {
        Some((span, _)) => error.at(span),
        None => error,
    }
}
