//! Conditions on partition keys, by which a catalog can leave out partitions before it loads them.

use std::cmp::Ordering;

use skep_types::{Column, HiveType};

use crate::DEFAULT_PARTITION;

/// Values are printed as partitions hold them: `3`, `2024-03-01`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyFilter {
    /// The position among the table's partition keys.
    pub key: usize,
    pub test: KeyTest,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum KeyTest {
    OneOf(Vec<String>),
    AtLeast(String),
    AtMost(String),
}

impl KeyFilter {
    /// Whether a partition may pass all of the filters, when its values are compared as the types of their keys.
    /// NULL may, and so may whatever is not plainly a string, an integer or a date.
    pub(crate) fn admit(filters: &[Self], keys: &[Column], values: &[String]) -> bool {
        filters.iter().all(|filter| {
            let (Some(key), Some(value)) = (keys.get(filter.key), values.get(filter.key)) else { return true };
            let is = |bound, wanted: fn(Ordering) -> bool| compare(&key.hive_type, value, bound).is_none_or(wanted);
            match &filter.test {
                _ if value == DEFAULT_PARTITION => true,
                KeyTest::OneOf(listed) => listed.iter().any(|listed| is(listed, Ordering::is_eq)),
                KeyTest::AtLeast(least) => is(least, Ordering::is_ge),
                KeyTest::AtMost(most) => is(most, Ordering::is_le),
            }
        })
    }
}

fn compare(hive_type: &HiveType, left: &str, right: &str) -> Option<Ordering> {
    let is_date = |text: &str| text.bytes().map(|it| if it.is_ascii_digit() { b'0' } else { it }).eq(*b"0000-00-00");
    match hive_type {
        HiveType::String => Some(left.cmp(right)),
        HiveType::Date if is_date(left) && is_date(right) => Some(left.cmp(right)),
        _ if hive_type.is_integer() => Some(left.parse::<i64>().ok()?.cmp(&right.parse().ok()?)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(hive_type: HiveType, value: &str, test: KeyTest) -> bool {
        KeyFilter::admit(&[KeyFilter { key: 0, test }], &[Column::new("k", hive_type)], &[value.to_owned()])
    }

    #[test]
    fn values_compare_as_their_type_and_doubtful_ones_stay() {
        assert!(admits(HiveType::Int, "03", KeyTest::OneOf(vec!["3".into()])));
        assert!(!admits(HiveType::String, "03", KeyTest::OneOf(vec!["3".into()])));
        assert!(admits(HiveType::Int, "10", KeyTest::AtLeast("9".into())));
        assert!(!admits(HiveType::Date, "2024-10-01", KeyTest::AtMost("2024-09-30".into())));
        assert!(admits(HiveType::Date, "2024-9-1", KeyTest::AtMost("2024-09-30".into())));
        assert!(admits(HiveType::String, DEFAULT_PARTITION, KeyTest::OneOf(Vec::new())));
    }
}
