//! The tables, subqueries and aliases that can be seen from a place in a statement.

use std::collections::{BTreeMap, BTreeSet};

use super::Names;
use super::keywords::is_keyword;
use crate::ast::TableName;
use crate::lexer::{Token, TokenKind};
use crate::parse_table_name;
use crate::parser::{is_reserved, unquoted_name};

const BEFORE_A_TABLE: [&str; 9] =
    ["FROM", "JOIN", "TABLE", "INTO", "OVERWRITE", "DESCRIBE", "FORMATTED", "PARTITIONS", "TBLPROPERTIES"];
const AFTER_FROM: [&str; 12] = [
    "WHERE",
    "GROUP",
    "HAVING",
    "ORDER",
    "SORT",
    "CLUSTER",
    "DISTRIBUTE",
    "WINDOW",
    "LIMIT",
    "UNION",
    "INSERT",
    "PARTITION",
];

type Columns = BTreeSet<String>;

#[derive(Default)]
pub(super) struct Visible {
    /// By alias, or else by table.
    pub sources: BTreeMap<String, Columns>,
    /// What WITH defines.
    pub queries: BTreeMap<String, Columns>,
    /// The select list's own names.
    pub outputs: Columns,
    pub expects_table: bool,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum Clause {
    Select,
    From,
    LateralView,
    #[default]
    Other,
}

/// The statement, or what a pair of parentheses holds.
#[derive(Default)]
struct Level {
    opened_at: usize,
    is_source: bool,
    clause: Clause,
    sources: BTreeMap<String, Columns>,
    outputs: Columns,
    /// The qualifier of each `*`, if it has one.
    stars: Vec<Option<String>>,
}

impl Level {
    fn columns(&self) -> Columns {
        let is_starred = |name: &String| self.stars.iter().any(|star| star.as_ref().is_none_or(|star| star == name));
        let starred = self.sources.iter().filter(|(name, _)| is_starred(name)).flat_map(|(_, columns)| columns);
        starred.chain(&self.outputs).cloned().collect()
    }

    fn expects_table(&self, before: &[Token]) -> bool {
        match before {
            [first] if first.is_any(&["DESC", "TRUNCATE"]) => true,
            [first, .., last] if first.is_any(&["DROP", "ALTER"]) && last.is_any(&["EXISTS", "VIEW"]) => true,
            [.., last] => last.is_any(&BEFORE_A_TABLE) || (last.is(",") && self.clause == Clause::From),
            [] => false,
        }
    }
}

/// `tokens` are a statement without the name that is being typed, which would stand at `cursor`.
pub(super) fn visible(tokens: &[Token], cursor: usize, names: &dyn Names) -> Visible {
    let (mut seen, mut level, mut outer) = (Visible::default(), Level::default(), Vec::<Level>::new());
    // Parentheses that are still open at the end close there.
    for index in 0.. {
        let (before, rest) = tokens.split_at(index.min(tokens.len()));
        let expects_table = level.expects_table(before);
        seen.expects_table |= index == cursor && expects_table;
        match rest.first() {
            Some(token) if token.is("(") => {
                let inner = Level { opened_at: index + 1, is_source: expects_table, ..Level::default() };
                outer.push(std::mem::replace(&mut level, inner));
            }
            Some(token) if !token.is(")") || outer.is_empty() => {
                if expects_table && index != cursor {
                    level.sources.extend(table(rest, &seen.queries, names));
                }
                note(&mut level, before, rest);
            }
            _ => {
                let columns = level.columns();
                if (level.opened_at..=index).contains(&cursor) {
                    // Inner levels close first, and their names hide the outer ones.
                    level.sources.append(&mut seen.sources);
                    seen.sources = level.sources;
                    seen.outputs.append(&mut level.outputs);
                }
                let Some(parent) = outer.pop() else { break };
                let (is_source, opening) = (level.is_source, &tokens[..level.opened_at - 1]);
                level = parent;
                match opening {
                    [.., name, word] if word.is("AS") && !rest.is_empty() => {
                        seen.queries.extend(name_of(name).map(|name| (name, columns)));
                    }
                    _ if is_source => level.sources.extend(rest.get(1..).and_then(alias).map(|name| (name, columns))),
                    _ if level.clause == Clause::LateralView => level.sources.extend(rest.get(1..).and_then(generated)),
                    _ => {}
                }
            }
        }
    }
    seen
}

/// Follows the clauses, and the names that a select list gives.
fn note(level: &mut Level, before: &[Token], rest: &[Token]) {
    let [token, after @ ..] = rest else { return };
    if token.is("SELECT") {
        level.clause = Clause::Select;
    } else if token.is_any(&["FROM", "JOIN"]) {
        level.clause = Clause::From;
    } else if token.is("LATERAL") {
        level.clause = Clause::LateralView;
    } else if token.is_any(&AFTER_FROM) {
        level.clause = Clause::Other;
    } else if level.clause == Clause::Select && after.first().is_none_or(|next| next.is_any(&[",", "FROM", ")"])) {
        match before {
            [.., qualifier, dot] if token.is("*") && dot.is(".") => level.stars.push(name_of(qualifier)),
            _ if token.is("*") => level.stars.push(None),
            _ => level.outputs.extend(name_of(token)),
        }
    }
}

/// `[database.]table [[AS] alias]`.
fn table(tokens: &[Token], queries: &BTreeMap<String, Columns>, names: &dyn Names) -> Option<(String, Columns)> {
    let length = if tokens.get(1).is_some_and(|dot| dot.is(".")) { 3 } else { 1 };
    let (written, rest) = tokens.split_at_checked(length)?;
    let name = table_name(written)?;
    let query = queries.get(&name.table.name).filter(|_| name.database.is_none());
    let columns = query.cloned().unwrap_or_else(|| names.columns(&name).into_iter().collect());
    Some((alias(rest).unwrap_or(name.table.name), columns))
}

pub(super) fn table_name(tokens: &[Token]) -> Option<TableName> {
    parse_table_name(&tokens.iter().map(|token| token.text).collect::<String>()).ok()
}

fn alias(tokens: &[Token]) -> Option<String> {
    match tokens {
        [word, name, ..] if word.is("AS") => name_of(name),
        [name, ..] if !is_keyword(name.text) => name_of(name),
        _ => None,
    }
}

/// The `alias AS column, ...` of a lateral view.
fn generated(tokens: &[Token]) -> Option<(String, Columns)> {
    let (alias, rest) = tokens.split_first()?;
    let pairs = rest.chunks_exact(2).take_while(|pair| pair[0].is_any(&["AS", ","]));
    Some((name_of(alias)?, pairs.filter_map(|pair| name_of(&pair[1])).collect()))
}

pub(super) fn name_of(token: &Token) -> Option<String> {
    match token.kind {
        TokenKind::Word if !is_reserved(token.text) => Some(token.text.to_lowercase()),
        TokenKind::QuotedName => Some(unquoted_name(token.text).to_lowercase()),
        _ => None,
    }
}
