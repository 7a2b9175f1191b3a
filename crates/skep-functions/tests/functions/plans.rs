//! The shape of expressions, where DataFusion's optimizer depends on it.

use std::collections::HashSet;

use crate::evaluate::{Literals, Query};

fn plan(text: &str) -> String {
    Query::new(Literals::Constants).resolve(text).unwrap().expr.to_string()
}

#[test]
fn a_column_beside_a_constant_that_fits_is_not_cast() {
    assert_eq!(plan("n = '7'"), "n = Int32(7)");
    assert_eq!(plan("7L < n"), "Int32(7) < n");
    assert_eq!(plan("n >= 2.0 * 3"), "n >= Int32(6)");
    assert_eq!(plan("n in ('1', 2L)"), "n IN ([Int32(1), Int32(2)])");
}

#[test]
fn functions_of_constants_are_constants() {
    assert_eq!(plan("date_format(date_sub(current_date(), 1), 'yyyyMMdd')"), r#"Utf8("20240229")"#);
}

#[tokio::test]
async fn random_values_differ_from_row_to_row() {
    for text in ["rand()", "uuid()", "concat('key', rand())"] {
        let (_, values) = Query::new(Literals::Constants).run(text).await.unwrap();
        assert_eq!(values.iter().collect::<HashSet<_>>().len(), values.len(), "{text}");
    }
}
