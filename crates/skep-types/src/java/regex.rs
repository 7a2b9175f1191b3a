//! Java's regular expressions, translated for `fancy-regex`.

use std::str::Chars;

use fancy_regex::{Captures, Regex};
use skep_error::{Error, Result};

use crate::quote_value;

/// Java's classes of these names hold only ASCII characters.
const POSIX_CLASSES: [&str; 13] = [
    "Alnum", "Alpha", "ASCII", "Blank", "Cntrl", "Digit", "Graph", "Lower", "Print", "Punct", "Space", "Upper",
    "XDigit",
];

pub fn compile(pattern: &str) -> Result<Regex> {
    build(pattern, &translate(pattern))
}

/// A regex that matches all of a text or none of it, and whose dot matches any character.
pub fn compile_whole(pattern: &str, ignore_case: bool) -> Result<Regex> {
    // Alone first, or a stray bracket could pair with one of these.
    compile(pattern)?;
    build(pattern, &format!(r"\A(?s{}:{})\z", if ignore_case { "i" } else { "" }, translate(pattern)))
}

fn build(pattern: &str, translated: &str) -> Result<Regex> {
    Regex::new(translated).map_err(|cause| {
        Error::invalid(cause)
            .context(format!("{} is not a regular expression", quote_value(pattern)))
            .hint(r"to match a special character itself, put two backslashes before it, as in '\\('")
    })
}

/// A search that gave up, which only patterns with look-around or back-references can do.
pub fn gave_up(cause: fancy_regex::Error) -> Error {
    Error::invalid(cause).hint("simplify the regular expression")
}

fn translate(pattern: &str) -> String {
    let (mut out, mut rest, mut classes) = (String::new(), pattern.chars(), 0_usize);
    while let Some(character) = rest.next() {
        match character {
            '\\' => translate_escape(&mut rest, &mut out),
            '[' => {
                classes += 1;
                out.push('[');
                if skip(&mut rest, "^") {
                    out.push('^');
                }
                // At the start of a class these are plain characters.
                for plain in ["]", ":"] {
                    if skip(&mut rest, plain) {
                        plain.chars().for_each(|character| push_plain(character, &mut out));
                    }
                }
            }
            ']' if classes > 0 => {
                classes -= 1;
                out.push(']');
            }
            // Doubled, these are set operators that Java does not have.
            '~' if classes > 0 => push_plain('~', &mut out),
            '-' if classes > 0 && out.ends_with('-') => push_plain('-', &mut out),
            other => out.push(other),
        }
    }
    out
}

fn translate_escape(rest: &mut Chars, out: &mut String) {
    let Some(escaped) = rest.next() else { return out.push('\\') };
    match escaped {
        'd' | 'D' => push_class("digit", escaped, out),
        'w' | 'W' => push_class("word", escaped, out),
        's' | 'S' => push_class("space", escaped, out),
        'h' => out.push_str(r"[\t\p{Zs}]"),
        'H' => out.push_str(r"[^\t\p{Zs}]"),
        'Q' => {
            let (quoted, after) = rest.as_str().split_once(r"\E").unwrap_or((rest.as_str(), ""));
            quoted.chars().for_each(|character| push_plain(character, out));
            *rest = after.chars();
        }
        '0' => {
            let digits = rest.as_str().bytes().take(3).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
            let code = rest.by_ref().take(digits).fold(0, |code, digit| code * 8 + digit.to_digit(8).unwrap_or(0));
            out.push_str(&format!(r"\x{{{code:x}}}"));
        }
        'p' | 'P' if let Some(name) = POSIX_CLASSES.iter().find(|name| skip(rest, &format!("{{{name}}}"))) => {
            push_class(&name.to_lowercase(), escaped, out);
        }
        'p' | 'P' if skip(rest, "{Is") => out.extend(['\\', escaped, '{']),
        _ if escaped.is_ascii_alphanumeric() => out.extend(['\\', escaped]),
        _ => push_plain(escaped, out),
    }
}

/// The class, or its opposite for an upper-case escape.
fn push_class(name: &str, escape: char, out: &mut String) {
    out.push_str(&format!("[[:{}{name}:]]", if escape.is_ascii_uppercase() { "^" } else { "" }));
}

fn push_plain(character: char, out: &mut String) {
    out.push_str(&format!(r"\x{{{:x}}}", u32::from(character)));
}

fn skip(rest: &mut Chars, prefix: &str) -> bool {
    rest.as_str().strip_prefix(prefix).map(|after| *rest = after.chars()).is_some()
}

/// Appends `replacement` for one match: `$1` or `${name}` is a group, and a backslash quotes the next character.
pub fn expand(replacement: &str, found: &Captures<str>, out: &mut Vec<u8>) -> Result<()> {
    let mut rest = replacement;
    while let Some(special) = rest.find(['$', '\\']) {
        out.extend_from_slice(&rest.as_bytes()[..special]);
        let after = &rest[special + 1..];
        let text;
        (text, rest) = match rest.as_bytes()[special] {
            b'$' => group(after, found),
            _ => after.chars().next().map(|quoted| after.split_at(quoted.len_utf8())),
        }
        .ok_or_else(|| {
            Error::invalid(format!("the replacement {} names no group of the pattern", quote_value(replacement)))
                .hint(r"write '\\$' for a dollar sign, and '\\\\' for a backslash")
        })?;
        out.extend_from_slice(text.as_bytes());
    }
    out.extend_from_slice(rest.as_bytes());
    Ok(())
}

/// The text of the group that `reference` starts by naming, and the rest of `reference`.
fn group<'a>(reference: &'a str, found: &Captures<'a, str>) -> Option<(&'a str, &'a str)> {
    if let Some((name, rest)) = reference.strip_prefix('{').and_then(|named| named.split_once('}')) {
        return Some((found.name(name).map_or("", |group| group.as_str()), rest));
    }
    // The number is the longest run of digits that still names a group.
    let digits = reference.bytes().take_while(u8::is_ascii_digit).count();
    let numbers = (1..=digits).map_while(|end| Some((reference[..end].parse::<usize>().ok()?, &reference[end..])));
    let (number, rest) = numbers.take_while(|(number, _)| *number < found.len()).last()?;
    Some((found.get(number).map_or("", |group| group.as_str()), rest))
}
