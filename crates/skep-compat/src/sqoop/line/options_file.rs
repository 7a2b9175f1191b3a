//! `--options-file`: one word to a line.

use std::fs;

use skep_error::{Context, Error, Result};

const FLAG: &str = "--options-file";

/// Puts each file's words where the file is named.
pub(super) fn expand(words: &[String]) -> Result<Vec<String>> {
    expand_with(words, |name| String::from_utf8(fs::read(name)?).map_err(|_| Error::not_utf8("it")))
}

/// `read` gives the text of a file.
pub(crate) fn expand_with(words: &[String], mut read: impl FnMut(&str) -> Result<String>) -> Result<Vec<String>> {
    let (mut expanded, mut words, mut last_file) = (Vec::new(), words.iter(), None);
    while let Some(word) = words.next() {
        let name = match word.strip_prefix(FLAG) {
            Some("") => words.next().ok_or_else(|| Error::usage(format!("{FLAG} needs a file's name")))?,
            Some(joined) if joined.starts_with('=') => &joined[1..],
            _ => {
                expanded.push(word.clone());
                continue;
            }
        };
        if name.contains('\r') {
            return Err(super::stray::carriage_return("the name of the options file"));
        }
        let found = read(name).and_then(|text| words_in(&text));
        expanded.extend(found.context(|| format!("cannot read the options file {name}"))?);
        last_file = Some(name);
    }
    match last_file {
        Some(name) if expanded.is_empty() => Err(Error::usage(format!("the options file {name} holds no options"))),
        _ => Ok(expanded),
    }
}

/// No message quotes a line, since it may be the password.
pub(crate) fn words_in(text: &str) -> Result<Vec<String>> {
    let (mut words, mut word) = (Vec::new(), String::new());
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    for (number, line) in (1..).zip(lines.map(str::trim)) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if let Some(start) = line.strip_suffix('\\') {
            word.push_str(start);
            continue;
        }
        word.push_str(line);
        if word == FLAG {
            return Err(Error::invalid(format!("line {number}: an options file cannot name another")));
        }
        let bare = unquoted(&word).ok_or_else(|| Error::invalid(format!("line {number}: a quote is not closed")))?;
        words.push(bare.to_owned());
        word.clear();
    }
    if word.is_empty() { Ok(words) } else { Err(Error::invalid("the last line ends in `\\`, and nothing follows it")) }
}

fn unquoted(word: &str) -> Option<&str> {
    let Some(quote) = word.chars().next().filter(|first| matches!(first, '"' | '\'')) else { return Some(word) };
    let inside = &word[1..];
    // Such as `'a' = name`, where the quote belongs to the SQL.
    inside.strip_suffix(quote).or(inside.contains(quote).then_some(word))
}
