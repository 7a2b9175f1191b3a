//! What the tests share.

use std::io::{Cursor, Read, Seek};
use std::ops::Range;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::concat_batches;
use proptest::test_runner::{Config, RngSeed};
use skep_error::Result;
use skep_formats::{FileFormat, Selection, Split, StoredAs};
use skep_types::{Column, HiveType, Printer, arrow_schema};

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn format(stored_as: StoredAs, properties: &[(&str, &str)]) -> FileFormat {
    let properties = properties.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    FileFormat::new(stored_as, &properties.collect()).unwrap()
}

/// Named `c0`, `c1` and so on.
pub(crate) fn columns(types: &[HiveType]) -> Vec<Column> {
    types.iter().enumerate().map(|(index, hive_type)| Column::new(format!("c{index}"), hive_type.clone())).collect()
}

pub(crate) fn batch(columns: &[Column], arrays: Vec<ArrayRef>) -> RecordBatch {
    RecordBatch::try_new(arrow_schema(columns), arrays).unwrap()
}

/// In Parquet each batch makes a row group.
pub(crate) fn write(format: &FileFormat, columns: &[Column], batches: &[RecordBatch]) -> Result<Vec<u8>> {
    let mut file = tempfile::tempfile()?;
    let mut writer = format.writer(columns, Box::new(file.try_clone()?))?;
    for batch in batches {
        writer.write(batch)?;
        writer.flush_buffered()?;
    }
    writer.finish()?;
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn split(name: &str, bytes: &[u8], range: Range<u64>) -> Split {
    Split { name: name.to_owned(), content: Box::new(Cursor::new(bytes.to_vec())), bytes: bytes.len() as u64, range }
}

pub(crate) fn whole(name: &str, bytes: &[u8]) -> Split {
    split(name, bytes, 0..bytes.len() as u64)
}

pub(crate) fn select(columns: &[Column]) -> Selection {
    Selection::new(columns.iter().cloned().enumerate().collect(), 7)
}

pub(crate) fn read_as(
    format: &FileFormat,
    split: Split,
    stored: &[Column],
    selection: &Selection,
) -> Result<RecordBatch> {
    let batches = format.read(split, stored, selection, &|_| None)?.collect::<Result<Vec<_>>>()?;
    Ok(concat_batches(&arrow_schema(selection.wanted.iter().map(|(_, column)| column)), &batches).unwrap())
}

pub(crate) fn read(format: &FileFormat, split: Split, columns: &[Column]) -> Result<RecordBatch> {
    read_as(format, split, columns, &select(columns))
}

/// Each row as its values with `|` between them.
pub(crate) fn rows(batch: &RecordBatch) -> Vec<String> {
    let printers: Vec<_> = batch.columns().iter().map(|array| Printer::new(array).unwrap()).collect();
    let row = |row| printers.iter().map(|printer| printer.text(row).unwrap_or("NULL".into())).collect::<Vec<_>>();
    (0..batch.num_rows()).map(|index| row(index).join("|")).collect()
}
