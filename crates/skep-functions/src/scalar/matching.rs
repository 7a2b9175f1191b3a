//! `LIKE`, regular expressions, and taking strings apart.

use std::sync::Arc;

use arrow::array::{ArrayBuilder, StringBuilder};
use datafusion::logical_expr::{Expr, Like};
use fancy_regex::Regex;
use indexmap::IndexMap;
use skep_error::{Error, Result};
use skep_types::HiveType;
use skep_types::java::regex::{self, gave_up};

use super::regexes::Search;
use super::strings::{put, rewrite};
use crate::Typed;
use crate::call::Call;
use crate::call::Parameter::{Int, Text};
use crate::kernel::nested::{self, Ends};
use crate::operators::{and, or};
use crate::registry::Builder::Scalar;
use crate::registry::Entry;

#[rustfmt::skip]
pub(super) const FUNCTIONS: &[Entry] = &[
    ("like(text, pattern)", "The same as `text LIKE pattern`.", Scalar(like)),
    ("likeany(text, pattern, ...)", "The same as `text LIKE ANY (pattern, ...)`.", Scalar(|call| like_many(call, or))),
    ("likeall(text, pattern, ...)", "The same as `text LIKE ALL (pattern, ...)`.", Scalar(|call| like_many(call, and))),
    ("rlike|regexp(text, regex)", "Whether a regular expression matches anywhere in a string.", Scalar(rlike)),
    ("regexp_replace(text, regex, replacement)", "With every match replaced. `$1` stands for a group.",
        Scalar(regexp_replace)),
    ("regexp_extract(text, regex[, group])", "A group of the first match, by default group 1. Empty if no match.",
        Scalar(regexp_extract)),
    ("split(text, regex)", "An array of the parts between matches.", Scalar(split)),
    ("str_to_map(text[, between_pairs, within_pair])", "A map from text like `a:1,b:2`. The delimiters are regexes.",
        Scalar(str_to_map)),
];

fn like(call: Call) -> Result<Typed> {
    let (text, pattern) = (call.coerce(0, Text)?, call.coerce(1, Text)?);
    // In Hive a backslash quotes only a wildcard, and is otherwise itself. In Arrow it quotes anything.
    let pattern = rewrite(call.with_args(vec![pattern]), |pattern, out| {
        let mut parts = pattern.split('\\');
        put(out, parts.next()?)?;
        parts.try_for_each(|part| put(out, if part.starts_with(['%', '_']) { r"\" } else { r"\\" }).and(put(out, part)))
    })?;
    Ok(Typed::test(Expr::Like(Like::new(false, text.expr.into(), pattern.expr.into(), None, false))))
}

fn like_many(call: Call, join: fn(Vec<Typed>) -> Result<Typed>) -> Result<Typed> {
    // Hive answers NULL if any pattern is a bare NULL, whatever the others say.
    if !call.env.switches.spark_strings && call.args.iter().any(|arg| arg.hive_type == HiveType::Void) {
        return Typed::null_of(&HiveType::Boolean);
    }
    let one = |pattern: &Typed| like(call.with_only(vec![call.arg(0).clone(), pattern.clone()]));
    join(call.args[1..].iter().map(one).collect::<Result<_>>()?)
}

fn rlike(call: Call) -> Result<Typed> {
    let pattern = call.pattern(1, regex::compile)?;
    let is_spark = call.env.switches.spark_strings;
    call.kernel(&[Text], HiveType::Boolean, move |batch| {
        let (texts, mut regexes) = (batch.text(0), pattern.read(batch));
        batch.booleans(|row| {
            let (text, regex) = (texts.at(row)?, regexes.at(row)?);
            Some((is_spark || !regex.as_str().is_empty()) && batch.check(regex.is_match(text).map_err(gave_up))?)
        })
    })
}

fn regexp_replace(call: Call) -> Result<Typed> {
    let pattern = call.pattern(1, Search::new)?;
    call.kernel(&[Text], HiveType::String, move |batch| {
        let (texts, mut searches, replacements) = (batch.text(0), pattern.read(batch), batch.text(2));
        batch.written(|row, out| {
            let (text, search, replacement) = (texts.at(row)?, searches.at(row)?, replacements.at(row)?);
            let (mut copied, has_groups) = (0, replacement.bytes().any(|byte| byte == b'$' || byte == b'\\'));
            for found in search.matches(text) {
                let found = batch.check(found)?;
                batch.make_room(out, replacement.len())?;
                put(out, &text[std::mem::replace(&mut copied, found.end)..found.start])?;
                // Finding the groups is much slower than finding the match.
                if has_groups {
                    let groups = batch.check(search.regex.captures_from_pos(text, found.start).map_err(gave_up))??;
                    let longest = groups.iter().flatten().map(|group| group.range().len()).max().unwrap_or(0);
                    batch.make_room(out, longest.saturating_mul(replacement.matches('$').count()))?;
                    batch.check(regex::expand(replacement, &groups, out))?;
                } else {
                    put(out, replacement)?;
                }
            }
            put(out, &text[copied..])
        })
    })
}

fn regexp_extract(call: Call) -> Result<Typed> {
    fn group_of(regex: &Regex, group: i64) -> Result<usize> {
        usize::try_from(group).ok().filter(|&group| group < regex.captures_len()).ok_or_else(|| {
            Error::invalid(format!("the regular expression of regexp_extract has no group {group}"))
                .hint("group 0 is the whole match, and each pair of parentheses adds one")
        })
    }
    let call = call.or_default(2, Typed::int(1));
    let pattern = call.pattern(1, regex::compile)?;
    if let Some((regex, group)) = pattern.constant().zip(call.arg(2).constant_integer()) {
        group_of(regex, group)?;
    }
    call.kernel(&[Text, Text, Int], HiveType::String, move |batch| {
        let (texts, mut regexes, groups) = (batch.text(0), pattern.read(batch), batch.number::<i32>(2));
        batch.slices(|row| {
            let (text, regex, group) = (texts.at(row)?, regexes.at(row)?, groups.at(row)?);
            match batch.check(regex.captures(text).map_err(gave_up))? {
                Some(found) => Some(found.get(batch.check(group_of(regex, group.into()))?)?.as_str()),
                None => Some(""),
            }
        })
    })
}

fn split(call: Call) -> Result<Typed> {
    let pattern = call.pattern(1, Search::new)?;
    let is_spark = call.env.switches.spark_strings;
    call.kernel(&[Text], HiveType::Array(HiveType::String.into()), move |batch| {
        let (texts, mut searches) = (batch.text(0), pattern.read(batch));
        let (mut ends, mut parts) = (Ends::new(batch.rows), StringBuilder::new());
        for row in 0..batch.rows {
            let given = texts.at(row).zip(searches.at(row));
            if let Some((text, search)) = given {
                let is_by_character = is_spark && search.regex.as_str().is_empty() && !text.is_empty();
                search.split(text, |part| {
                    if !(is_by_character && part.is_empty()) {
                        parts.append_value(part);
                    }
                })?;
            }
            ends.push(parts.len(), given.is_some())?;
        }
        ends.finish(batch.result(), Arc::new(parts.finish()))
    })
}

fn str_to_map(call: Call) -> Result<Typed> {
    let call = call.or_default(1, Typed::string(",")).or_default(2, Typed::string(":"));
    let (between, within) = (call.pattern(1, Search::new)?, call.pattern(2, Search::new)?);
    let is_spark = call.env.switches.spark_strings;
    call.kernel(&[Text], HiveType::Map(HiveType::String.into(), HiveType::String.into()), move |batch| {
        let (texts, mut between, mut within) = (batch.text(0), between.read(batch), within.read(batch));
        let (mut ends, mut keys, mut values) = (Ends::new(batch.rows), StringBuilder::new(), StringBuilder::new());
        let mut pairs = IndexMap::new();
        for row in 0..batch.rows {
            if let (Some(text), Some(between), Some(within)) = (texts.at(row), between.at(row), within.at(row)) {
                between.split(text, |pair| {
                    match batch.check(within.matches(pair).next().transpose()).flatten() {
                        Some(found) => pairs.insert(&pair[..found.start], Some(&pair[found.end..])),
                        None => pairs.insert(pair, None),
                    };
                })?;
            }
            // Java's `split` drops the empty parts at the end.
            if !is_spark && pairs.len() > 1 && pairs.last() == Some((&"", &None)) {
                pairs.pop();
            }
            for (key, value) in pairs.drain(..) {
                keys.append_value(key);
                values.append_option(value);
            }
            ends.push(keys.len(), !is_spark || texts.at(row).is_some())?;
        }
        ends.finish(batch.result(), nested::entries(Arc::new(keys.finish()), Arc::new(values.finish()))?)
    })
}
