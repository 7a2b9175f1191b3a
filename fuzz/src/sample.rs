//! A small table with a column of every type.

use std::fs::File;
use std::sync::LazyLock;

use arrow::array::RecordBatch;
use skep_formats::{FileFormat, Properties, Selection, StoredAs};
use skep_hiveql::parse_type;
use skep_types::Column;

use crate::files::split;
use crate::with_file;

/// Each type, and three values as a text table holds them.
const VALUES: [(&str, [&str; 3]); 18] = [
    ("string", ["a \"b\", c", "华", ""]),
    ("bigint", ["1", "-9223372036854775808", "5000000000"]),
    ("decimal(10,2)", ["1.50", "-99999999.99", "0"]),
    ("timestamp", ["2024-03-01 08:30:00", "1500-01-01 00:00:00.123456", "9999-12-31 23:59:59"]),
    ("double", ["1.5", "-1e300", "0.0001"]),
    ("date", ["2024-03-01", "0001-01-01", "9999-12-31"]),
    ("boolean", ["true", "false", "true"]),
    ("int", ["1", "2", "2147483647"]),
    ("tinyint", ["-128", "0", "7"]),
    ("smallint", ["300", "300", "-1"]),
    ("float", ["0.1", "3e38", "-0.0"]),
    ("decimal(38,10)", ["1234567890123456789012345678.5", "-0.0000000001", "7"]),
    ("varchar(5)", ["abcde", "12", "华为"]),
    ("char(5)", ["ab", "true", "华"]),
    ("binary", ["YWJj", "", "AA=="]),
    ("array<int>", ["1\x022\x023", "", "\\N\x024"]),
    ("map<string,timestamp>", ["a\x032024-03-01 08:30:00\x02b\x03\\N", "", "c\x031900-01-01 00:00:00"]),
    ("struct<a:string,b:array<decimal(5,1)>>", ["x\x021.5\x032.5", "\\N\x02", "y\x02\\N"]),
];

/// The columns from here on are those that only some text formats hold.
pub const PLAIN_COLUMNS: usize = 14;

pub static COLUMNS: LazyLock<Vec<Column>> = LazyLock::new(|| {
    let types = VALUES.iter().map(|(name, _)| parse_type(name).unwrap());
    types.enumerate().map(|(index, hive_type)| Column::new(format!("c{index}"), hive_type)).collect()
});

/// Every fourth row is NULL.
pub fn rows(count: usize) -> RecordBatch {
    let line = |row: usize| VALUES.map(|(_, values)| *values.get(row % 4).unwrap_or(&"\\N")).join("\x01") + "\n";
    let text: String = (0..count).map(line).collect();
    let format = FileFormat::new(StoredAs::Text, &Properties::new()).unwrap();
    let selection = Selection::new(COLUMNS.iter().cloned().enumerate().collect(), count);
    format.read(split(text.as_bytes()), &COLUMNS, &selection, &|_| None).unwrap().next().unwrap().unwrap()
}

/// A file of the columns at these positions, with two row groups, stripes or blocks.
pub fn file(format: &FileFormat, positions: &[usize], count: usize) -> Vec<u8> {
    let columns: Vec<_> = positions.iter().map(|&position| COLUMNS[position].clone()).collect();
    let batch = rows(count).project(positions).unwrap();
    with_file("sample", &[], |path| {
        let mut writer = format.writer(&columns, Box::new(File::create(path).unwrap())).unwrap();
        for _ in 0..2 {
            writer.write(&batch).unwrap();
            writer.flush_buffered().unwrap();
        }
        writer.finish().unwrap();
        std::fs::read(path).unwrap()
    })
}
