//! The names of steps. The history goes by them, so none depends on the day or on a place in the file.

use std::collections::HashMap;

use skep_error::{Error, Result};

use super::document::{Entry, Source, find};
use super::step::{Kind, Step};

/// The name of a step that has none, from its target or its file as they are written.
pub(super) fn usual(kind: Kind, entries: &[Entry]) -> String {
    let text = |key| find(entries, key).and_then(|entry| entry.text().or_else(|| entry.children().first()?.text()));
    let subject = match kind {
        Kind::Import => match (text("into"), text("table")) {
            (Some(into), Some(table)) if !into.contains('.') => Some(format!("{into}.{table}")),
            (into, _) => into.map(str::to_owned),
        },
        Kind::Sql => text("file").map(str::to_owned).or_else(|| {
            word_after(text("query")?, &["table", "into", "view", "database"])
                .or_else(|| word_after(text("query")?, &["from"]))
        }),
        // What follows a program's name, or is assigned before it, may be a password.
        Kind::Shell => {
            let program = || text("command")?.split_whitespace().next().filter(|word| !word.contains('='));
            text("writes").or_else(program).map(str::to_owned)
        }
        Kind::Check => text("table").map(str::to_owned).or_else(|| word_after(text("query")?, &["from"])),
        Kind::Export => text("table").map(str::to_owned),
    };
    subject.map_or_else(|| kind.word().to_owned(), |subject| format!("{} {subject}", kind.word()))
}

fn word_after(sql: &str, markers: &[&str]) -> Option<String> {
    let is_any = |word: &str, keywords: &[&str]| keywords.iter().any(|keyword| word.eq_ignore_ascii_case(keyword));
    let words = skep_hiveql::split(sql)
        .into_iter()
        .flat_map(|piece| piece.text.split(|it: char| it.is_whitespace() || "(),".contains(it)));
    let mut words = words.skip_while(|word| !is_any(word, markers));
    let word = words.find(|word| !is_any(word, markers) && !is_any(word, &["", "if", "not", "exists"]))?;
    Some(word.replace('`', ""))
}

pub(super) fn check(name: &str) -> Result<()> {
    const LONGEST: usize = 200;
    if name.trim().is_empty() || name.contains(char::is_control) || name.chars().count() > LONGEST {
        return Err(Error::invalid(format!("a name must be one line of 1 to {LONGEST} characters")).hint("set `name`"));
    }
    Ok(())
}

/// Refuses two steps of one name, and an `after` that names none.
pub(super) fn settle(steps: &mut [Step], source: &Source) -> Result<()> {
    let (mut lines, mut checks) = (HashMap::new(), HashMap::new());
    for step in steps.iter_mut() {
        // A check changes nothing, so no harm comes of its taking another's place in the history.
        if step.kind == Kind::Check && !step.has_own_name {
            let count: &mut usize = checks.entry(step.name.clone()).or_default();
            *count += 1;
            if *count > 1 {
                step.name += &format!(" ({count})");
            }
        }
        check(&step.name).map_err(|error| source.at(step.line, error))?;
        if let Some(line) = lines.insert(step.name.clone(), step.line) {
            let error = Error::invalid(format!("the step on line {line} is also named `{}`", step.name));
            return Err(source.at(step.line, error.hint("give the newer of the two a `name` of its own")));
        }
    }
    for step in steps.iter() {
        if let Some(name) = step.after.iter().find(|name| !lines.contains_key(*name)) {
            let error = Error::not_found(format!("`after` names `{name}`, but no step has that name"))
                .suggest(name, steps.iter().map(|step| &step.name))
                .hint("a step without a `name` is called after its target or its file, as in `sql sales.hql`");
            return Err(source.at(step.line, error));
        }
    }
    Ok(())
}
