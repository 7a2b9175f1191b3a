//! The files in `cases`. A line is `expression => type value`, or `expression => error: part of the message`.
//!
//! `scripts/interop hiveql` asks Hive for the same values, except on lines that start with `[own]`.

use std::convert::identity;

use crate::evaluate::{Literals, Query};

const SCALAR: [&str; 7] = [
    include_str!("cases/digests.txt"),
    include_str!("cases/formats.txt"),
    include_str!("cases/operators.txt"),
    include_str!("cases/casts.txt"),
    include_str!("cases/strings.txt"),
    include_str!("cases/dates.txt"),
    include_str!("cases/values.txt"),
];
/// In these, the value is that of every row, with ` | ` between.
const ROWS: &str = include_str!("cases/rows.txt");

fn cases(file: &str) -> impl Iterator<Item = (&str, &str)> {
    file.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(|line| line.trim_start_matches("[own] ").split_once(" => ").unwrap())
}

/// A description of the case if it fails.
async fn check(text: &str, expected: &str, query: Query, show: fn(Vec<String>) -> String) -> Option<String> {
    let found = match query.run(text).await {
        Ok((hive_type, values)) => format!("{hive_type} {}", show(values)).trim_end().to_owned(),
        Err(error) => format!("error: {error} ({})", error.hints().join("; ")),
    };
    let holds = match expected.strip_prefix("error: ") {
        Some(part) => found.starts_with("error: ") && found.contains(part),
        None => found == expected,
    };
    (!holds).then(|| format!("{text}\n  expected {expected}\n  found    {found}\n"))
}

#[tokio::test]
async fn scalars_give_hives_answers_on_constants_and_on_columns() {
    check_scalars(identity).await;
}

#[tokio::test]
async fn aggregates_windows_and_table_functions_give_hives_answers() {
    check_rows(identity).await;
}

#[tokio::test]
async fn every_function_gives_them_in_another_process_too() {
    check_scalars(Query::sent).await;
    check_rows(Query::sent).await;
}

async fn check_scalars(route: fn(Query) -> Query) {
    let ends = |values: Vec<String>| if values[0] == values[3] { values[0].clone() } else { format!("{values:?}") };
    let mut failures = String::new();
    for (text, expected) in SCALAR.into_iter().flat_map(cases) {
        for literals in [Literals::Constants, Literals::Columns] {
            failures.extend(check(text, expected, route(Query::new(literals)), ends).await);
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

async fn check_rows(route: fn(Query) -> Query) {
    let mut failures = String::new();
    for (text, expected) in cases(ROWS) {
        for query in [Query::new(Literals::Constants), Query::new(Literals::Constants).grouped()] {
            failures.extend(check(text, expected, route(query), |values| values.join(" | ")).await);
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn every_function_has_a_case() {
    let all = (SCALAR.concat() + ROWS).replace('`', "");
    let words = all.split_inclusive('(').filter_map(|before| before.strip_suffix('('));
    let called: Vec<_> =
        words.filter_map(|text| text.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()).collect();
    let untried = skep_functions::functions().map(|function| function.name).filter(|name| !called.contains(name));
    assert_eq!(untried.collect::<Vec<_>>(), [""; 0]);
}
