//! Names and aliases.

use std::borrow::Cow;

use skep_error::{Error, Result};

use super::Parser;
use crate::ast::{Ident, TableName};
use crate::lexer::{Lexer, TokenKind};

/// Words that are names only in backticks. Hive reserves more, but these are all that the grammar needs.
const RESERVED: [&str; 37] = [
    "ALL",
    "AND",
    "AS",
    "BETWEEN",
    "BY",
    "CASE",
    "CAST",
    "CROSS",
    "DISTINCT",
    "ELSE",
    "END",
    "EXISTS",
    "FALSE",
    "FROM",
    "FULL",
    "GROUP",
    "HAVING",
    "IN",
    "INNER",
    "INTERSECT",
    "IS",
    "JOIN",
    "LATERAL",
    "LEFT",
    "LIKE",
    "NOT",
    "NULL",
    "ON",
    "OR",
    "ORDER",
    "RIGHT",
    "SELECT",
    "THEN",
    "TRUE",
    "UNION",
    "WHEN",
    "WHERE",
];

/// Phrases that go on with the statement where an alias could stand, although their first words are not reserved.
const NOT_ALIASES: [&str; 20] = [
    "LIMIT",
    "SORT BY",
    "CLUSTER BY",
    "DISTRIBUTE BY",
    "WINDOW",
    "EXCEPT",
    "MINUS",
    "INSERT",
    "USING",
    "WITH",
    "TABLESAMPLE",
    "NATURAL",
    "OUTER",
    "SEMI JOIN",
    "ANTI JOIN",
    "QUALIFY",
    "PARTITION",
    "PIVOT (",
    "RLIKE",
    "REGEXP",
];

pub(crate) fn is_reserved(word: &str) -> bool {
    RESERVED.iter().any(|reserved| word.eq_ignore_ascii_case(reserved))
}

/// The name as a statement must write it: in backticks, unless it is a plain word.
pub fn quote_name(name: &str) -> Cow<'_, str> {
    match Lexer::new(name).next() {
        Some(token) if token.kind == TokenKind::Word && token.text == name && !is_reserved(name) => name.into(),
        _ => backticked(name).into(),
    }
}

/// For text that Hive will read too, since it reserves words that skep does not.
pub fn backticked(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

pub(crate) fn unquoted_name(quoted: &str) -> String {
    quoted[1..quoted.len() - 1].replace("``", "`")
}

impl Parser<'_> {
    pub(super) fn at_name(&self) -> bool {
        let token = self.peek();
        token.kind == TokenKind::QuotedName || (token.kind == TokenKind::Word && !is_reserved(token.text))
    }

    pub(super) fn name(&mut self, what: &str) -> Result<Ident> {
        let token = self.peek();
        if token.kind == TokenKind::Word && is_reserved(token.text) {
            return Err(self.expected(what).hint(self.reserved_word_hint()));
        }
        self.any_name(what)
    }

    /// Reads a name where no keyword could be meant, such as after a dot.
    pub(super) fn any_name(&mut self, what: &str) -> Result<Ident> {
        let token = self.peek();
        let name = match token.kind {
            TokenKind::Word => token.text.to_lowercase(),
            TokenKind::QuotedName => unquoted_name(token.text).to_lowercase(),
            _ => return Err(self.expected(what)),
        };
        if name.is_empty() {
            return Err(Error::invalid("a name cannot be empty").at(token.span));
        }
        Ok(Ident { name, span: self.advance().span })
    }

    pub(super) fn reserved_word_hint(&self) -> String {
        let word = self.peek().text;
        match self.position.checked_sub(1).and_then(|last| self.tokens.get(last)) {
            Some(last) if last.is(",") && self.at("FROM") => "remove the comma before FROM".to_owned(),
            _ => format!("{} is a reserved word; as a name it needs backticks: `{word}`", word.to_uppercase()),
        }
    }

    pub(super) fn column_name(&mut self) -> Result<Ident> {
        self.name("a column name")
    }

    pub(super) fn database_name(&mut self) -> Result<Ident> {
        self.name("a database name")
    }

    /// `(a, b)`, or nothing.
    pub(super) fn optional_column_names(&mut self) -> Result<Vec<Ident>> {
        if self.at("(") { self.parenthesized_list(Self::column_name) } else { Ok(Vec::new()) }
    }

    pub(super) fn table_name(&mut self) -> Result<TableName> {
        let first = self.name("a table name")?;
        self.table_name_from(first)
    }

    pub(super) fn table_name_from(&mut self, first: Ident) -> Result<TableName> {
        if self.eat(".") {
            return Ok(TableName { database: Some(first), table: self.any_name("a table name")? });
        }
        // Hive 2 printed `db.table` in one pair of backticks, and scripts have copied it.
        let part = |name: &str| Ident { name: name.to_owned(), span: first.span };
        Ok(match first.name.split_once('.') {
            Some((database, table)) => TableName { database: Some(part(database)), table: part(table) },
            None => TableName { database: None, table: first },
        })
    }

    pub(super) fn alias(&mut self) -> Result<Option<Ident>> {
        if !self.eat("AS") {
            return self.bare_alias();
        }
        let alias = self.name("an alias");
        match self.peek().kind {
            TokenKind::String => alias.map_err(|error| error.hint("quotes make a string; put a name in backticks")),
            _ => alias,
        }
        .map(Some)
    }

    pub(super) fn at_alias(&self) -> bool {
        // After a leading FROM clause, these two start a select list.
        let starts_list = self.peek().is_any(&["MAP", "REDUCE"]) && self.is_program_ahead();
        self.at_name() && !starts_list && !NOT_ALIASES.iter().any(|phrase| self.at(phrase))
    }

    /// Whether `USING 'command'` comes before the next clause.
    fn is_program_ahead(&self) -> bool {
        let rest = self.tokens.get(self.position + 1..).unwrap_or_default();
        let mut pairs = rest
            .windows(2)
            .take_while(|pair| !pair[0].is_any(&["FROM", "SELECT", "MAP", "REDUCE"]) || pair[1].is_any(&["(", "KEYS"]));
        pairs.any(|pair| pair[0].is("USING") && pair[1].kind == TokenKind::String)
    }

    pub(super) fn bare_alias(&mut self) -> Result<Option<Ident>> {
        if !self.at_alias() {
            return Ok(None);
        }
        self.bare_alias = Some(self.position);
        self.any_name("an alias").map(Some)
    }
}
