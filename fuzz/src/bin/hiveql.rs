//! HiveQL: scripts, variables, statements, lineage, and the editor's help.
#![no_main]

use std::fs;

use libfuzzer_sys::fuzz_target;
use skep_error::{Result, Span};
use skep_fuzz::start_from;
use skep_hiveql::assist::{self, Names};
use skep_hiveql::ast::{ExprKind, Literal, TableName};
use skep_hiveql::{Splitter, Unknown, lineage};

fuzz_target!(init: start_from(valid), |text: &str| {
    for splitter in [Splitter::Hive, Splitter::Beeline] {
        splitter.split(text).iter().for_each(|piece| statement(&splitter.for_parser(piece.text)));
    }
    for unknown in [Unknown::Refused, Unknown::KeptIfHarmless] {
        placed(text, skep_hiveql::substitute(text, unknown, variable));
    }
    placed(text, skep_hiveql::parse_type(text));
    placed(text, skep_hiveql::parse_mapping(text));
    assert_eq!(skep_hiveql::mask_passwords(text).len(), text.len());
    let quoted = skep_hiveql::parse_expression(&skep_hiveql::quote_string(text)).unwrap();
    assert_eq!(quoted.kind, ExprKind::Literal(Literal::String(text.to_owned())));

    assist::classify(text, Splitter::Beeline).into_iter().for_each(|(span, _)| check_span(text, span));
    let cursor = text.floor_char_boundary(text.len() * 2 / 3);
    check_span(text, assist::complete(text, cursor, Splitter::Hive, &NoNames).span);
});

/// The statements of the parser's and the engine's tests.
fn valid() -> Vec<Vec<u8>> {
    let script = include_str!("../../../crates/skep-hiveql/tests/hiveql/valid.hql");
    let mut inputs: Vec<_> = skep_hiveql::split(script).iter().map(|piece| piece.text.into()).collect();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/skep-engine/tests/engine/sql")).unwrap() {
        for record in fs::read_to_string(file.unwrap().path()).unwrap().split("\n\n") {
            let lines = record.lines().skip_while(|line| !line.starts_with("query") && !line.starts_with("statement"));
            inputs.push(lines.skip(1).take_while(|line| *line != "----").collect::<Vec<_>>().join("\n").into());
        }
    }
    let others = [
        "set hivevar:a=${b}; -- note\n!echo ${c};\n# note\nadd jar /a/*.jar; select concat('${a}', '${env:X}')",
        "create temporary view v using jdbc options (url 'jdbc:mysql://u:p@localhost/d?password=x', password 'y')",
        "(a int, b) -> a + b",
    ];
    inputs.extend(others.map(Vec::from));
    inputs
}

fn statement(text: &str) {
    skep_hiveql::comments(text).into_iter().for_each(|span| check_span(text, span));
    if let Some(statement) = placed(text, skep_hiveql::parse_statement(text)) {
        lineage::accesses(&statement).into_iter().for_each(|(table, _)| check_span(text, table.span()));
    }
}

fn variable(name: &str) -> Option<String> {
    let values = [("a", "${b}"), ("b", "华'"), ("c", "${c}")];
    values.into_iter().find(|(known, _)| *known == name).map(|(_, value)| value.to_owned())
}

/// The place of an error must be one that can be shown.
fn placed<T>(text: &str, outcome: Result<T>) -> Option<T> {
    outcome.map_err(|error| error.span().map(|span| check_span(text, span))).ok()
}

fn check_span(text: &str, span: Span) {
    assert!(text.get(span.start..span.end).is_some(), "{span:?}");
}

struct NoNames;

impl Names for NoNames {
    fn databases(&self) -> Vec<String> {
        Vec::new()
    }

    fn tables(&self, _: Option<&str>) -> Vec<String> {
        Vec::new()
    }

    fn columns(&self, _: &TableName) -> Vec<String> {
        Vec::new()
    }

    fn functions(&self) -> Vec<String> {
        Vec::new()
    }
}
