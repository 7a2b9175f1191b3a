//! SHOW CREATE TABLE: a statement that makes the same table again, here or in Hive.

use itertools::Itertools;
use skep_formats::Properties;
use skep_hiveql::{backticked, quote_name, quote_string};
use skep_types::{Column, HiveType};
use skep_warehouse::{Buckets, Note, SortKey, Table, TableKind, View};

use crate::scope::Scope;

pub(super) fn lines(scope: &Scope, table: &Table) -> Vec<String> {
    let external = if table.kind == TableKind::External { "EXTERNAL " } else { "" };
    let temporary = if table.name.is_private() { "TEMPORARY " } else { "" };
    let name = format!("{}.{}", backticked(&table.name.public().database), backticked(&table.name.table));
    let (classes, serde_properties) = skep_warehouse::classes::shown(&table.layout);
    let constraint = |(name, note): &(Option<String>, Note)| match name {
        Some(name) => format!("CONSTRAINT {} {}", backticked(name), note.clause),
        None => note.clause.clone(),
    };
    let (rules, keys): (Vec<_>, Vec<_>) = table.notes.constraints.iter().partition(|(_, note)| note.rule.is_some());
    let with_rules = |column: &Column| {
        let own = rules.iter().filter(|(_, note)| note.columns.iter().any(|name| column.is_named(name)));
        let rules = own.map(|rule| format!(" {}", constraint(rule))).join("");
        format!("{} {}{rules}{}", backticked(&column.name), type_text(&column.hive_type), comment(column))
    };
    let elements = table.layout.columns.iter().map(with_rules).chain(keys.into_iter().map(constraint)).collect_vec();
    let mut lines = list(&format!("CREATE {temporary}{external}TABLE {name}("), elements.into_iter());
    lines.extend(table.comment.iter().map(|comment| format!("COMMENT {}", quote_string(comment))));
    lines.extend(list("PARTITIONED BY (", table.partition_keys.iter().map(column)));
    if let Some(Buckets { count, keys, order, .. }) = &table.layout.buckets {
        let sorted =
            |key: &SortKey| format!("{} {}", backticked(&key.column.name), if key.descending { "DESC" } else { "ASC" });
        lines.extend(list("CLUSTERED BY (", keys.iter().map(|key| backticked(&key.name))));
        lines.extend(list("SORTED BY (", order.iter().map(sorted)));
        lines.push(format!("INTO {count} BUCKETS"));
    }
    lines.extend(table.notes.skew.iter().map(|skew| skew.clause.clone()));
    lines.extend(clause("ROW FORMAT SERDE", classes.serde));
    lines.extend(properties("WITH SERDEPROPERTIES (", &scope.shown(serde_properties)));
    lines.extend(clause("STORED AS INPUTFORMAT", classes.input));
    lines.extend(clause("OUTPUTFORMAT", classes.output));
    lines.extend(clause("LOCATION", &table.location.to_string()));
    lines.extend(properties("TBLPROPERTIES (", &scope.shown(table.properties.clone())));
    lines
}

pub(super) fn database_lines(scope: &Scope, database: &skep_warehouse::Database) -> Vec<String> {
    let mut lines = vec![format!("CREATE DATABASE {}", backticked(&database.name))];
    lines.extend(database.comment.iter().flat_map(|comment| clause("COMMENT", comment)));
    lines.extend(clause("LOCATION", &database.location.to_string()));
    lines.extend(properties("WITH DBPROPERTIES (", &scope.shown(database.properties.clone())));
    lines
}

pub(super) fn view_lines(scope: &Scope, view: &View) -> Vec<String> {
    let name = format!("{}.{}", backticked(&view.name.database), backticked(&view.name.table));
    let (columns, mut rest) = (view.all_columns(), scope.shown(view.properties.clone()));
    let named = |column: &Column| format!("{}{}", backticked(&column.name), comment(column));
    let mut lines = list(&format!("CREATE VIEW {name}("), columns.iter().map(named));
    lines.extend(rest.remove("comment").map(|comment| format!("COMMENT {}", quote_string(&comment))));
    lines.extend(list("PARTITIONED ON (", view.partition_keys.iter().map(|key| backticked(&key.name))));
    lines.extend(properties("TBLPROPERTIES (", &rest));
    lines.extend(format!("AS {}", view.expanded_text).split('\n').map(str::to_owned));
    lines
}

fn comment(column: &Column) -> String {
    column.comment.as_ref().map(|comment| format!(" COMMENT {}", quote_string(comment))).unwrap_or_default()
}

fn clause(keywords: &str, value: &str) -> [String; 2] {
    [keywords.to_owned(), format!("  {}", quote_string(value))]
}

/// One item to a line, or nothing if there are none.
fn list(opening: &str, items: impl ExactSizeIterator<Item = String>) -> Vec<String> {
    let count = items.len();
    let items = items.zip(1..).map(|(item, number)| format!("  {item}{}", if number == count { ')' } else { ',' }));
    (count > 0).then(|| opening.to_owned()).into_iter().chain(items).collect()
}

fn properties(opening: &str, properties: &Properties) -> Vec<String> {
    list(opening, properties.iter().map(|(key, value)| format!("{}={}", quote_string(key), quote_string(value))))
}

fn column(column: &Column) -> String {
    format!("{} {}{}", backticked(&column.name), type_text(&column.hive_type), comment(column))
}

fn type_text(hive_type: &HiveType) -> String {
    match hive_type {
        HiveType::Array(item) => format!("array<{}>", type_text(item)),
        HiveType::Map(key, value) => format!("map<{key},{}>", type_text(value)),
        HiveType::Struct(fields) => {
            let mut fields = fields.iter().map(|(name, field)| format!("{}:{}", quote_name(name), type_text(field)));
            format!("struct<{}>", fields.join(","))
        }
        plain => plain.to_string(),
    }
}
