use skep_hiveql::ast::{QueryBody, Set, Statement};
use skep_hiveql::{parse_statement, split};

use crate::shape;

pub(crate) const VALID: &str = include_str!("valid.hql");

#[test]
fn everyday_statements_parse() {
    for piece in split(VALID) {
        if let Err(error) = parse_statement(piece.text) {
            panic!("line {}: {error} at {:?}", piece.first_line, error.span());
        }
    }
}

#[test]
fn spellings_give_the_same_tree() {
    for (written, usual) in [
        ("from t select a where b;", "SELECT a FROM t WHERE b"),
        ("from t insert overwrite table u select a", "INSERT OVERWRITE u SELECT a FROM t"),
        ("with c as (select 1) insert into u select * from c", "INSERT INTO u WITH c AS (SELECT 1) SELECT * FROM c"),
        ("select a b from t x, u", "SELECT ALL a AS b FROM t AS x INNER JOIN u"),
        ("select * from a join b join c on x", "SELECT * FROM (a JOIN b) JOIN c ON x"),
        ("select a from t group by a, b with rollup", "SELECT a FROM t GROUP BY ROLLUP (a, b)"),
        ("select a from t group by (a, b) order by (a, b)", "SELECT a FROM t GROUP BY a, b ORDER BY a, b"),
        ("select a from t cluster by a", "SELECT a FROM t DISTRIBUTE BY a SORT BY a"),
        ("select a from t order by a desc limit 1, 2", "SELECT a FROM t ORDER BY a DESC NULLS LAST LIMIT 2 OFFSET 1"),
        ("insert into t partition (d=01) values (1)", "INSERT INTO TABLE t PARTITION (d='01') VALUES (1)"),
        ("create table t (a int) location '/' comment 'c'", "CREATE TABLE t (a INTEGER) COMMENT 'c' LOCATION '/'"),
        ("alter table t recover partitions", "MSCK REPAIR TABLE t"),
        ("drop table `d.t`", "DROP TABLE d.t"),
    ] {
        let [written_tree, usual_tree] = [written, usual].map(|text| shape(&parse_statement(text).unwrap()));
        assert_eq!(written_tree, usual_tree, "{written}");
    }
}

#[test]
fn ordering_after_a_union_belongs_to_all_of_it() {
    let Statement::Query(query) = parse_statement("select 1 union select 2 union all select 3 limit 1").unwrap() else {
        panic!("not a query")
    };
    let QueryBody::Set { rest, .. } = &query.body else { panic!("not a union") };
    assert_eq!(rest.iter().map(|operand| operand.all).collect::<Vec<_>>(), [false, true]);
    assert!(query.limit.is_some());
}

#[test]
fn the_value_of_set_is_plain_text() {
    for (text, expected_key, expected_value) in [
        ("set a.B = /x/*/y ;", "a.B", "/x/*/y"),
        ("-- why\nSET hivevar:day='2024;03' -- today", "hivevar:day", "'2024;03'"),
        (r"set opts=-Da=b--c\;d", "opts", "-Da=b--c;d"),
        ("set name=it's，ok", "name", "it's，ok"),
        ("set empty=", "empty", ""),
    ] {
        let Statement::Set(Set::Assign { key, value, .. }) = parse_statement(text).unwrap() else { panic!("{text}") };
        assert_eq!((key.as_str(), value.as_str()), (expected_key, expected_value));
    }
    assert_eq!(parse_statement("set -v").unwrap(), Statement::Set(Set::ShowAll));
    assert_eq!(parse_statement("set a.b").unwrap(), Statement::Set(Set::Show { key: "a.b".to_owned() }));
}
