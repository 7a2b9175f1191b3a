//! Which statistics are offered for skipping stripes.

use std::cell::RefCell;

use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{ColumnStatistics, DecimalStatistics, IntegerStatistics, StringStatistics, TimestampStatistics};
use skep_formats::{RowGroups, StoredAs};
use skep_types::{Column, HiveType, Printer};

use super::sketch::Sketch;
use crate::files::{format, select, whole};

/// The least value, the greatest, and the number of NULLs.
fn bounds(kind: Kind, writer_version: u32, hive_type: HiveType) -> Option<String> {
    let (least, greatest) = (Some("1.5".to_owned()), Some("20".to_owned()));
    let statistics = ColumnStatistics {
        number_of_values: Some(3),
        has_null: Some(true),
        int_statistics: Some(IntegerStatistics { minimum: Some(-1), maximum: Some(300), sum: None }),
        string_statistics: Some(StringStatistics { minimum: least.clone(), ..StringStatistics::default() }),
        decimal_statistics: Some(DecimalStatistics { minimum: least, maximum: greatest, sum: None }),
        timestamp_statistics: Some(TimestampStatistics {
            minimum: Some(0),
            maximum_utc: Some(0),
            ..TimestampStatistics::default()
        }),
        ..ColumnStatistics::default()
    };
    let file = Sketch::new(5).column("_col0", kind, &[]).with(|file| {
        file.postscript.writer_version = Some(writer_version);
        (file.footer.types[1].precision, file.footer.types[1].scale) = (Some(5), Some(2));
        file.statistics = vec![ColumnStatistics::default(), statistics];
    });
    let (columns, seen) = ([Column::new("c", hive_type)], RefCell::new(None));
    let skip_all = |stripes: &dyn RowGroups| {
        seen.replace(stripes.bounds(&columns[0]));
        Some(vec![false])
    };
    let batches = format(StoredAs::Orc, &[]).read(whole("f", &file.bytes()), &columns, &select(&columns), &skip_all);
    assert_eq!(batches.unwrap().count(), 0);
    let bounds = seen.into_inner()?;
    let ends = [&bounds.least, &bounds.greatest].map(|end| Printer::new(end).unwrap().text(0).unwrap_or("?".into()));
    Some(format!("{} to {}, {}", ends[0], ends[1], bounds.null_counts.value(0)))
}

#[test]
fn sound_statistics_are_offered_in_the_table_s_type() {
    assert_eq!(bounds(Kind::Int, 1, HiveType::BigInt).unwrap(), "-1 to 300, 2");
    assert_eq!(bounds(Kind::String, 1, HiveType::String).unwrap(), "1.5 to ?, 2");
    assert_eq!(bounds(Kind::Decimal, 7, HiveType::Decimal(5, 2)).unwrap(), "1.50 to 20.00, 2");
    assert_eq!(bounds(Kind::Timestamp, 6, HiveType::Timestamp).unwrap(), "? to 1970-01-02 00:00:00, 2");
}

#[test]
fn those_of_faulty_writers_and_of_values_that_reading_changes_are_not() {
    for (kind, writer_version, hive_type) in [
        (Kind::Int, 0, HiveType::Int),
        (Kind::Decimal, 6, HiveType::Decimal(5, 2)),
        (Kind::Decimal, 9, HiveType::Decimal(5, 0)),
        (Kind::Int, 9, HiveType::TinyInt),
        (Kind::Int, 9, HiveType::String),
        (Kind::Char, 9, HiveType::String),
        (Kind::String, 9, HiveType::Varchar(1)),
        (Kind::Double, 9, HiveType::Double),
    ] {
        assert_eq!(bounds(kind, writer_version, hive_type), None, "{kind:?} {writer_version}");
    }
}
