//! Incremental reads.

use skep_databases::Floor;

use super::{Subject, on_every_source};
use crate::import::{ids, time};

/// Runs `test` on a table `t (id, a, b)`. It is given the ids at or above a floor.
fn on_tables(declared: &str, rows: &str, test: impl Fn(&dyn Fn(&[usize], Floor) -> String)) {
    on_every_source(|db| {
        let mut sql = format!("CREATE TABLE t (id int, a {declared}, b {declared}); INSERT INTO t VALUES {rows}");
        if matches!(db, Subject::Postgres(_)) {
            // PostgreSQL has no zero date, which the others read as NULL.
            sql = sql.replace("datetime", "timestamp").replace("'0000-00-00 00:00:00'", "NULL");
        }
        db.run(&sql);
        let source = db.source();
        test(&|columns, floor| ids(&source, columns, floor));
    });
}

#[test]
fn any_column_may_reach_the_floor_or_all_may_be_null() {
    let (old, tied) = ("'2024-03-01 09:59:59'", "'2024-03-01 10:00:00'");
    let rows = format!(
        "(1, {old}, NULL), (2, {tied}, NULL), (3, NULL, {tied}), (4, NULL, NULL), (5, {old}, {old}), (6, {old}, {tied}),
         (7, '0000-00-00 00:00:00', NULL)"
    );
    on_tables("datetime", &rows, |ids| {
        assert_eq!(ids(&[1, 2], time("2024-03-01 10:00:00")), "23467");
        assert_eq!(ids(&[1], time("2024-03-01 10:00:00")), "2347");
        assert_eq!(ids(&[1], Floor::Date(19_784)), "347");
        assert_eq!(ids(&[1], Floor::Date(-800_000)), "1234567");
    });
}

#[test]
fn digits_in_text_compare_as_exact_numbers_and_other_text_is_returned() {
    let rows = "(1, '9', ''), (2, '100000000000000000000', ''), (3, '100000000000000000001', ''), (4, 'abc', ''),
                (5, '', ''), (6, '00100000000000000000002', ''), (7, '0000000000000000000000009', ''), (8, '1 ', '')";
    on_tables("varchar(40)", rows, |ids| {
        assert_eq!(ids(&[1], Floor::Number("100000000000000000001".into())), "34568");
        assert_eq!(ids(&[1], Floor::Number("10".into())), "234568");
        assert_eq!(ids(&[1], Floor::Number("-10".into())), "12345678");
    });
}

#[test]
fn numbers_compare_exactly() {
    on_tables("bigint", "(1, 9007199254740992, 0), (2, 9007199254740993, 0)", |ids| {
        assert_eq!(ids(&[1], Floor::Number("9007199254740993".into())), "2");
    });
    on_tables("decimal(5,2)", "(1, 0.09, 0), (2, 0.3 - 0.2, 0)", |ids| {
        assert_eq!(ids(&[1], Floor::Number("0.10".into())), "2");
    });
}

#[test]
fn text_compares_as_bytes_or_as_times() {
    on_tables("varchar(30)", "(1, 'a', '2024-03-01 9:00:00'), (2, 'Z', '2024-02-01'), (3, 'b''', 'soon')", |ids| {
        assert_eq!(ids(&[1], Floor::Text("a".into())), "13");
        assert_eq!(ids(&[1], Floor::Text("b'".into())), "3");
        assert_eq!(ids(&[2], time("2024-03-01 08:00:00")), "13");
    });
}
