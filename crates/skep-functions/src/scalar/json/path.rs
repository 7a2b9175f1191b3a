//! Paths such as `$.items[0].id`.

use serde_json::value::RawValue;

use super::text::{items, member, put_value};

pub(super) enum Step {
    Member(String),
    Item(usize),
    EveryItem,
}

pub(super) fn read_path(path: &str) -> Option<Vec<Step>> {
    let (mut steps, mut rest) = (Vec::new(), path.strip_prefix('$')?);
    while !rest.is_empty() {
        let word;
        if let Some(bracketed) = rest.strip_prefix('[') {
            (word, rest) = bracketed.split_once(']')?;
            steps.push(if word == "*" { Step::EveryItem } else { Step::Item(word.parse().ok()?) });
        } else {
            let named = rest.strip_prefix('.')?;
            (word, rest) = named.split_at(named.find(['.', '[']).unwrap_or(named.len()));
            steps.push(Step::Member(word.to_owned()));
        }
    }
    Some(steps)
}

/// Writes the value at a path in a document, which may not be JSON at all.
pub(super) fn follow(json: &str, path: &[Step], out: &mut Vec<u8>) -> Option<()> {
    let json = json.trim_ascii();
    match path.first() {
        None => _ = serde_json::from_str::<&RawValue>(json).ok()?,
        Some(Step::Member(_)) if json.starts_with('[') => return None,
        Some(_) => {}
    }
    descend(json, path, out)
}

/// The rest of a path, from a value within a document.
pub(super) fn descend(mut json: &str, path: &[Step], out: &mut Vec<u8>) -> Option<()> {
    for (index, step) in path.iter().enumerate() {
        json = match step {
            Step::Member(key) if !json.starts_with('[') => member(json, key)?,
            Step::Item(index) => items(json).nth(*index)?,
            Step::Member(_) | Step::EveryItem => return follow_many(json, &path[index..], out),
        };
    }
    put_value(json, out)
}

/// The rest of a path from where it fans out over an array.
fn follow_many(array: &str, path: &[Step], out: &mut Vec<u8>) -> Option<()> {
    let (mut found, mut is_list) = (vec![array], true);
    for step in path {
        is_list |= found.iter().any(|json| json.starts_with('['));
        found = match step {
            Step::Member(key) => found.into_iter().flat_map(spread).filter_map(|json| member(json, key)).collect(),
            Step::Item(index) => found.into_iter().filter_map(|json| items(json).nth(*index)).collect(),
            Step::EveryItem => found.into_iter().flat_map(items).collect(),
        };
        // Brackets that pick one item give that item, and no list.
        is_list &= matches!(step, Step::Member(_)) || found.len() > 1;
    }
    match found.as_slice() {
        [] => None,
        [only] if !is_list => put_value(only, out),
        _ => put_value(&format!("[{}]", found.join(",")), out),
    }
}

/// The items of an array, or any other value by itself.
fn spread(json: &str) -> impl Iterator<Item = &str> {
    items(json).chain((!json.starts_with('[')).then_some(json))
}
