//! Conditions on partition keys, by which a catalog can leave out partitions before it loads them.

use std::collections::BTreeSet;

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
    /// Tells whether a partition may pass all of the filters, when its values are compared as the types of their keys.
    /// NULL may, and so may whatever is not plainly a string, an integer or a date.
    pub(crate) fn admitting<'a>(filters: &'a [Self], keys: &'a [Column]) -> impl Fn(&[String]) -> bool + use<'a> {
        let filters: Vec<_> = filters.iter().filter_map(|filter| Prepared::new(filter, keys)).collect();
        move |values| filters.iter().all(|filter| values.get(filter.key).is_none_or(|value| filter.admits(value)))
    }
}

/// A filter whose own values have been read, once for all partitions.
struct Prepared<'a> {
    key: usize,
    hive_type: &'a HiveType,
    admitted: Admitted<'a>,
}

enum Admitted<'a> {
    OneOf(BTreeSet<Plain<'a>>),
    AtLeast(Plain<'a>),
    AtMost(Plain<'a>),
}

impl<'a> Prepared<'a> {
    /// `None` if any value may pass.
    fn new(filter: &'a KeyFilter, keys: &'a [Column]) -> Option<Self> {
        let hive_type = &keys.get(filter.key)?.hive_type;
        let plain = |text: &'a String| Plain::read(hive_type, text);
        let admitted = match &filter.test {
            KeyTest::OneOf(listed) => Admitted::OneOf(listed.iter().map(plain).collect::<Option<_>>()?),
            KeyTest::AtLeast(least) => Admitted::AtLeast(plain(least)?),
            KeyTest::AtMost(most) => Admitted::AtMost(plain(most)?),
        };
        Some(Self { key: filter.key, hive_type, admitted })
    }

    fn admits(&self, text: &str) -> bool {
        match (&self.admitted, Plain::read(self.hive_type, text)) {
            _ if text == DEFAULT_PARTITION => true,
            (Admitted::OneOf(listed), Some(value)) => listed.contains(&value),
            (Admitted::OneOf(listed), None) => !listed.is_empty(),
            (Admitted::AtLeast(least), value) => value.is_none_or(|value| value >= *least),
            (Admitted::AtMost(most), value) => value.is_none_or(|value| value <= *most),
        }
    }
}

/// A value whose order is beyond doubt.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Plain<'a> {
    Text(&'a str),
    Integer(i64),
}

impl<'a> Plain<'a> {
    fn read(hive_type: &HiveType, text: &'a str) -> Option<Self> {
        let is_date = || text.bytes().map(|it| if it.is_ascii_digit() { b'0' } else { it }).eq(*b"0000-00-00");
        match hive_type {
            HiveType::String => Some(Self::Text(text)),
            HiveType::Date if is_date() => Some(Self::Text(text)),
            _ if hive_type.is_integer() => text.parse().ok().map(Self::Integer),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(hive_type: HiveType, value: &str, test: KeyTest) -> bool {
        KeyFilter::admitting(&[KeyFilter { key: 0, test }], &[Column::new("k", hive_type)])(&[value.to_owned()])
    }

    #[test]
    fn values_compare_as_their_type_and_doubtful_ones_stay() {
        assert!(admits(HiveType::Int, "03", KeyTest::OneOf(vec!["3".into()])));
        assert!(!admits(HiveType::String, "03", KeyTest::OneOf(vec!["3".into()])));
        assert!(admits(HiveType::Int, "10", KeyTest::AtLeast("9".into())));
        assert!(!admits(HiveType::Date, "2024-10-01", KeyTest::AtMost("2024-09-30".into())));
        assert!(admits(HiveType::Date, "2024-9-1", KeyTest::AtMost("2024-09-30".into())));
        assert!(admits(HiveType::Int, "3", KeyTest::OneOf(vec!["4".into(), "3.0".into()])));
        assert!(admits(HiveType::Int, "3.0", KeyTest::OneOf(vec!["4".into()])));
        assert!(admits(HiveType::String, DEFAULT_PARTITION, KeyTest::OneOf(Vec::new())));
    }
}
