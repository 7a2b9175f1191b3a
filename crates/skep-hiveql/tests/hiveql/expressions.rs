use proptest::prelude::*;
use skep_hiveql::ast::{ExprKind, Literal};
use skep_hiveql::{parse_expression, parse_table_name, quote_name, quote_string};

use crate::{seeded, shape};

fn literal(text: &str) -> Literal {
    match parse_expression(text).unwrap().kind {
        ExprKind::Literal(literal) => literal,
        other => panic!("{text} is {other:?}"),
    }
}

#[test]
fn spellings_give_the_same_tree() {
    for (written, explicit) in [
        ("a + b * c - d", "(a + (b * c)) - d"),
        ("a * b ^ c", "a * (b ^ c)"),
        ("a div b + 1", "(a DIV b) + 1"),
        ("-a.b[0] * c", "(-((a.b)[0])) * c"),
        ("a || b + c & d | e", "((a || (b + c)) & d) | e"),
        ("a or b and not c = d", "a OR (b AND (NOT (c = d)))"),
        ("a < b = c > d", "(a < b) = (c > d)"),
        ("a between 1 and b + 2 and c", "(a BETWEEN 1 AND (b + 2)) AND c"),
        ("a + b is not null", "(a + b) IS NOT NULL"),
        ("a not like 'x'", "NOT (a LIKE 'x')"),
        ("!a regexp b", "NOT (a RLIKE b)"),
        ("a is distinct from b", "NOT (a <=> b)"),
        ("a IS NOT DISTINCT FROM b", "a <=> b"),
        ("a == b and a != c", "a = b AND a <> c"),
        ("date(t)", "CAST(t AS date)"),
        ("extract(week from t)", "weekofyear(t)"),
        ("current_date", "current_date()"),
        ("t + interval 3 days", "t + INTERVAL (3) DAY"),
        ("`Year` + T.`select`", "year + t.select"),
        ("a /* x /* y */ */ --z\n+ 1", "a + 1"),
        ("sum(x) over (cluster by a)", "sum(x) OVER (PARTITION BY a ORDER BY a ASC NULLS FIRST)"),
        ("sum(x) over (rows 2 preceding)", "sum(x) OVER (ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)"),
        ("last_value(x ignore nulls) over w", "last_value(x) IGNORE NULLS OVER (w)"),
    ] {
        let [written_tree, explicit_tree] = [written, explicit].map(|text| shape(&parse_expression(text).unwrap()));
        assert_eq!(written_tree, explicit_tree, "{written}");
    }
}

#[test]
fn numbers_take_hives_types() {
    let decimal = |unscaled, precision, scale| Literal::Decimal { unscaled, precision, scale };
    for (text, expected) in [
        ("007", Literal::Int(7)),
        ("2147483648", Literal::BigInt(2_147_483_648)),
        ("9223372036854775808", decimal(9_223_372_036_854_775_808, 19, 0)),
        ("1y", Literal::TinyInt(1)),
        ("1S", Literal::SmallInt(1)),
        ("1L", Literal::BigInt(1)),
        ("2.50", decimal(25, 2, 1)),
        ("0.001", decimal(1, 3, 3)),
        (".5", decimal(5, 1, 1)),
        ("100.0", decimal(100, 3, 0)),
        ("0.0", decimal(0, 1, 0)),
        ("1.5BD", decimal(15, 2, 1)),
        ("15e-1BD", decimal(15, 2, 1)),
        ("2.5D", Literal::Double(2.5)),
        ("1e3", Literal::Double(1000.0)),
        ("1000000000000000000000000000000000000000", Literal::Double(1e39)),
        ("date '1970-01-03'", Literal::Date(2)),
        ("timestamp '1970-01-01 00:00:01.5'", Literal::Timestamp(1_500_000)),
    ] {
        assert_eq!(literal(text), expected, "{text}");
    }
}

#[test]
fn strings_have_hives_escapes() {
    for (text, expected) in [
        (r"'it''s'", "its"),
        (r#"'it\'s' "\"""#, "it's\""),
        (r"'\001\0\t\Z\u0002'", "\u{1}\0\t\u{1a}\u{2}"),
        (r"'\d\\d\%\_\;\华'", r"d\d\%\_;华"),
        (r"'\uD83D\uDE00\u00e9'", "😀é"),
        (r"'\200\u12'", "200u12"),
    ] {
        assert_eq!(literal(text), Literal::String(expected.to_owned()), "{text}");
    }
}

#[test]
fn ordinary_words_are_names() {
    let keywords = ["year", "date", "timestamp", "user", "comment", "interval", "rows", "values", "div", "partition"];
    for name in keywords.into_iter().chain(["1st", "2024_total", "订单号", "_c0"]) {
        let kind = parse_expression(name).unwrap().kind;
        assert!(matches!(&kind, ExprKind::Name(ident) if ident.name == name), "{name} is {kind:?}");
    }
    for (text, expected) in [("Ods.2024_t", "ods.2024_t"), ("`a.b`", "a.b"), ("order", "order"), ("`a b`.c", "a b.c")] {
        assert_eq!(parse_table_name(text).unwrap().to_string(), expected);
    }
}

#[test]
fn types_print_as_they_are_read() {
    let type_of = |text: &str| match parse_expression(&format!("cast(x as {text})")).unwrap().kind {
        ExprKind::Cast { to, .. } => to.to_string(),
        other => panic!("{text} is {other:?}"),
    };
    for text in ["decimal(16,2)", "varchar(20)", "map<string,array<struct<id:bigint,end:char(2)>>>"] {
        assert_eq!(type_of(text), text);
    }
    assert_eq!(type_of("NUMERIC"), "decimal(10,0)");
}

#[test]
fn a_span_covers_its_expression() {
    let text = "f((a + 1) * 2, '华')";
    let ExprKind::Call(call) = parse_expression(text).unwrap().kind else { panic!("not a call") };
    let covered: Vec<_> = call.args.iter().map(|arg| &text[arg.span.start..arg.span.end]).collect();
    assert_eq!(covered, ["(a + 1) * 2", "'华'"]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_quoted_string_reads_back(value in r#"(?s)(.|[\\'"${}%_0-7u\x00-\x1f]){0,12}"#) {
        prop_assert_eq!(literal(&quote_string(&value)), Literal::String(value));
    }

    #[test]
    fn a_quoted_name_reads_back(name in "(select|1e3|[a-z0-9_` 华-]){1,4}") {
        let kind = parse_expression(&quote_name(&name)).unwrap().kind;
        prop_assert!(matches!(kind, ExprKind::Name(ident) if ident.name == name));
    }
}
