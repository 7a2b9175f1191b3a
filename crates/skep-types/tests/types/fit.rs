use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use skep_types::{HiveType, Printer, fit_each};

/// The value in its new type, or `None` if it does not fit.
fn fitted(text: &str, target: &HiveType, round: bool) -> Option<String> {
    let array: ArrayRef = Arc::new(StringArray::from(vec![text]));
    let fitted = fit_each(&array, target, round).unwrap();
    let value = Printer::new(&fitted.array).unwrap().text(0);
    assert_eq!(value.is_none(), fitted.misfits == [0]);
    value
}

#[test]
fn a_value_fits_intact_or_rounded_or_not_at_all() {
    for (text, target, intact, rounded) in [
        ("12.0", HiveType::Int, Some("12"), Some("12")),
        ("-12.5", HiveType::Int, None, Some("-13")),
        ("1.0E3", HiveType::SmallInt, Some("1000"), Some("1000")),
        ("127.5", HiveType::TinyInt, None, None),
        ("1.005", HiveType::Decimal(4, 2), None, Some("1.01")),
        ("99.995", HiveType::Decimal(4, 2), None, None),
        ("2024-03-01 00:00:00", HiveType::Date, Some("2024-03-01"), Some("2024-03-01")),
        ("1969-12-31 08:30:00", HiveType::Date, None, Some("1969-12-31")),
        ("2024-02-30", HiveType::Date, None, None),
        ("2024-03-01 08:30:00.1234567", HiveType::Timestamp, None, Some("2024-03-01 08:30:00.123456")),
        ("2024-03-01 25:00:00.5", HiveType::Timestamp, None, None),
        ("北京市", HiveType::Varchar(3), Some("北京市"), Some("北京市")),
        ("北京市", HiveType::Varchar(2), None, None),
        ("a ", HiveType::Char(4), None, None),
        ("2", HiveType::Boolean, None, None),
        ("1e999", HiveType::Double, None, None),
    ] {
        assert_eq!(fitted(text, &target, false).as_deref(), intact, "{text} as {target}");
        assert_eq!(fitted(text, &target, true).as_deref(), rounded, "{text} rounded to {target}");
    }
}
