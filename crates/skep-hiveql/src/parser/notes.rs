//! Constraints and SKEWED BY.

use skep_error::{Error, Result};

use super::errors::unsupported;
use super::{Parser, backticked, quote_string};
use crate::ast::{ColumnDefinition, Constraint, Ident, Note, Rule, Text};
use crate::lexer::TokenKind;

const TABLE_CONSTRAINTS: [&str; 4] = ["PRIMARY KEY", "FOREIGN KEY", "UNIQUE (", "CHECK ("];
const COLUMN_CONSTRAINTS: [&str; 7] =
    ["CONSTRAINT", "PRIMARY KEY", "UNIQUE", "REFERENCES", "NOT NULL", "CHECK", "DEFAULT"];

impl Parser<'_> {
    /// The list of a CREATE TABLE.
    pub(super) fn table_elements(&mut self, constraints: &mut Vec<Constraint>) -> Result<Vec<ColumnDefinition>> {
        let mut columns = Vec::new();
        self.parenthesized_list(|parser| {
            if parser.at("CONSTRAINT") || TABLE_CONSTRAINTS.iter().any(|phrase| parser.at(phrase)) {
                constraints.push(parser.constraint(None)?);
                return Ok(());
            }
            let (name, hive_type) = (parser.column_name()?, parser.hive_type()?);
            while COLUMN_CONSTRAINTS.iter().any(|phrase| parser.at(phrase)) {
                constraints.push(parser.constraint(Some(&name))?);
            }
            columns.push(ColumnDefinition { name, hive_type, comment: parser.after("COMMENT", Self::string)? });
            Ok(())
        })?;
        Ok(columns)
    }

    /// Hive enforces no key. It does enforce CHECK, so that is refused.
    pub(super) fn constraint(&mut self, column: Option<&Ident>) -> Result<Constraint> {
        let name = self.after("CONSTRAINT", |parser| parser.name("a constraint's name"))?;
        self.refuse(&[("CHECK", "a CHECK constraint", "leave it out")])?;
        if let Some(column) = column.filter(|_| self.at("NOT NULL") || self.at("DEFAULT")) {
            let (rule, clause) = self.rule()?;
            return Ok(Constraint { name, note: Note { columns: vec![column.clone()], clause }, rule: Some(rule) });
        }
        let kind = match column {
            Some(_) if self.at("REFERENCES") => "FOREIGN KEY",
            _ => self.one_of(&["PRIMARY KEY", "UNIQUE", "FOREIGN KEY"].map(|kind| (kind, kind)))?,
        };
        let columns = column.map_or_else(|| self.parenthesized_list(Self::column_name), |it| Ok(vec![it.clone()]))?;
        let mut clause = format!("{kind} ({})", listed(&columns));
        if kind == "FOREIGN KEY" {
            self.expect("REFERENCES")?;
            let parent = self.table_name()?;
            let parent: Vec<_> = parent.database.iter().chain([&parent.table]).map(quoted).collect();
            clause +=
                &format!(" REFERENCES {}({})", parent.join("."), listed(&self.parenthesized_list(Self::column_name)?));
        }
        if !self.eat("DISABLE") && !self.eat("NOT ENFORCED") || self.at("VALIDATE") {
            return Err(unsupported(format_args!("an enforced {kind} constraint"), self.peek().span)
                .hint("as in Hive, write DISABLE NOVALIDATE after it"));
        }
        self.eat("NOVALIDATE");
        clause += " DISABLE NOVALIDATE";
        clause += self.eat_one_of(&[("RELY", " RELY"), ("NORELY", " NORELY")]).unwrap_or_default();
        Ok(Constraint { name, note: Note { columns, clause }, rule: None })
    }

    /// NOT NULL or DEFAULT, and its clause.
    fn rule(&mut self) -> Result<(Rule, String)> {
        let default = if self.eat("NOT NULL") { None } else { self.after("DEFAULT", Self::default_value)? };
        let states = [("ENABLE", true), ("ENFORCED", true), ("DISABLE", false), ("NOT ENFORCED", false)];
        let enabled = self.eat_one_of(&states).unwrap_or(true);
        self.eat("NOVALIDATE");
        let state = if enabled { "" } else { " DISABLE" };
        let trust = self.eat_one_of(&[("RELY", " RELY"), ("NORELY", " NORELY")]).unwrap_or_default();
        let clause = default.as_ref().map_or_else(|| "NOT NULL".to_owned(), |it| format!("DEFAULT {}", it.value));
        let rule = default.map_or(Rule::NotNull { enabled }, |value| Rule::Default { value, enabled });
        Ok((rule, format!("{clause}{state}{trust}")))
    }

    fn default_value(&mut self) -> Result<Text> {
        let start = self.peek().span;
        self.expr()?;
        let span = self.since(start);
        Ok(Text { value: self.text[span.start..span.end].to_owned(), span })
    }

    /// What follows SKEWED BY. STORED AS DIRECTORIES is not kept, since the files are not laid out that way.
    pub(super) fn skew(&mut self) -> Result<Note> {
        let columns = self.parenthesized_list(Self::column_name)?;
        self.expect("ON")?;
        let values = self.parenthesized_list(|parser| {
            let (span, is_tuple) = (parser.peek().span, parser.at("("));
            let values =
                if is_tuple { parser.parenthesized_list(Self::skewed_value)? } else { vec![parser.skewed_value()?] };
            if values.len() != columns.len() {
                return Err(Error::invalid("expected one value for each skewed column").at(span));
            }
            Ok(format!("({})", values.join(", ")))
        })?;
        self.eat("STORED AS DIRECTORIES");
        Ok(Note { clause: format!("SKEWED BY ({}) ON ({})", listed(&columns), values.join(", ")), columns })
    }

    fn skewed_value(&mut self) -> Result<String> {
        if self.peek().kind == TokenKind::Number {
            return Ok(self.advance().text.to_owned());
        }
        Ok(quote_string(&self.partition_value()?.value))
    }
}

fn quoted(name: &Ident) -> String {
    backticked(&name.name)
}

fn listed(names: &[Ident]) -> String {
    names.iter().map(quoted).collect::<Vec<_>>().join(", ")
}
