//! Text files: of a table with each SerDe, of Sqoop and DataX, and those that people import.
//!
//! An input is a byte that chooses the reader, one that chooses where the file is divided, and then the file.
#![no_main]

use std::io::Cursor;
use std::ops::Range;
use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use skep_formats::local::{LocalFile, TextOptions};
use skep_formats::{Dialect, Fields, FileFormat, Quoting, Selection, Serde, Split, StoredAs};
use skep_fuzz::files::{request, split};
use skep_fuzz::sample::{self, COLUMNS, PLAIN_COLUMNS};
use skep_fuzz::{pick, printed, start_from, with_file};
use skep_types::Column;

enum Reader {
    /// With the number of its columns.
    Table(FileFormat, usize),
    Records(Dialect),
    /// With the file's suffix.
    Import(&'static str),
}

static READERS: LazyLock<Vec<Reader>> = LazyLock::new(|| {
    let (all, lines) = (COLUMNS.len(), StoredAs::Lines);
    let table = |stored_as, count, properties: &[_]| Reader::Table(format(stored_as, properties), count);
    let times = ("timestamp.formats", "yyyy/M/d H:m:s.SSS z,millis");
    let gbk = Some("GBK".to_owned());
    let (field_delimiter, line_delimiter) = ("||".to_owned(), "<>".to_owned());
    vec![
        table(StoredAs::Text, all, &[]),
        table(StoredAs::Text, all, &[("field.delim", ","), ("escape.delim", "\\"), times]),
        table(StoredAs::Text, 3, &[("serialization.encoding", "GBK"), ("skip.header.line.count", "1")]),
        table(StoredAs::Text, 2, &[("serialization.last.column.takes.rest", "true"), ("skip.footer.line.count", "1")]),
        table(lines(Serde::MultiDelimit), all, &[("field.delim", "|~|")]),
        table(lines(Serde::OpenCsv), PLAIN_COLUMNS, &[]),
        table(lines(Serde::OpenCsv), 3, &[("separatorChar", "，"), ("quoteChar", "“"), ("escapeChar", "¥")]),
        table(lines(Serde::SparkCsv), PLAIN_COLUMNS, &[("skep.text.time.zone", "Asia/Shanghai")]),
        table(lines(Serde::Json), all, &[]),
        table(lines(Serde::OpenxJson), all, &[("ignore.malformed.json", "true"), ("dots.in.keys", "true")]),
        table(lines(Serde::Regex), 3, &[("input.regex", r"([^\x01]*)\x01(-?\d+)\x01(.*)")]),
        Reader::Records(Dialect { escape: Some('\\'), quoting: Quoting::Optional('"'), ..Dialect::default() }),
        Reader::Records(Dialect { quoting: Quoting::Csv('"'), charset: gbk, ..Dialect::default() }),
        Reader::Records(Dialect { field_delimiter, line_delimiter, escape: Some('\\'), ..Dialect::default() }),
        Reader::Import("csv"),
        Reader::Import("json"),
    ]
});

fuzz_target!(init: start_from(valid), |input: &[u8]| {
    let [reader, place, file @ ..] = input else { return };
    match pick(&READERS, *reader) {
        Reader::Table(format, count) => scan(format, &COLUMNS[..*count], file, *place),
        Reader::Records(dialect) => {
            scan(&dialect.format().unwrap(), &COLUMNS[..PLAIN_COLUMNS], file, *place);
            let batches = dialect.read("file", Cursor::new(file.to_vec()), &Fields::all(&COLUMNS[..PLAIN_COLUMNS]));
            batches.into_iter().flatten().map_while(Result::ok).for_each(|checked| drop(printed(&checked.batch)));
        }
        Reader::Import(suffix) => import(suffix, if place % 2 == 0 { &[] } else { &COLUMNS }, file),
    }
});

fn format(stored_as: StoredAs, properties: &[(&str, &str)]) -> FileFormat {
    let properties = properties.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    FileFormat::new(stored_as, &properties.collect()).unwrap()
}

fn valid() -> Vec<Vec<u8>> {
    let csv = Dialect { quoting: Quoting::Csv('"'), header: Some(Vec::new()), null_other: None, ..Dialect::default() };
    let inputs = (0..).zip(&*READERS).map(|(choice, reader)| {
        let (format, count) = match reader {
            // RegexSerDe cannot write.
            Reader::Table(own, count) if own.writer(&[], Box::new(Vec::new())).is_ok() => (own.clone(), *count),
            Reader::Table(_, count) => (format(StoredAs::Text, &[]), *count),
            Reader::Records(dialect) => (dialect.format().unwrap(), PLAIN_COLUMNS),
            Reader::Import("csv") => (csv.format().unwrap(), PLAIN_COLUMNS),
            Reader::Import(_) => (format(StoredAs::Lines(Serde::Json), &[]), COLUMNS.len()),
        };
        [vec![choice, 100], sample::file(&format, &Vec::from_iter(0..count), 2)].concat()
    });
    inputs.collect()
}

/// Two parts of a file must give the rows that the whole gives.
fn scan(format: &FileFormat, columns: &[Column], file: &[u8], place: u8) {
    let selection = Selection::new(columns.iter().cloned().enumerate().collect(), 3);
    let rows = |range: Range<u64>| {
        let batches = format.read(Split { range, ..split(file) }, columns, &selection, &|_| None).ok()?;
        batches.map(|batch| Some(printed(&batch.ok()?))).collect::<Option<Vec<_>>>().map(|rows| rows.concat())
    };
    let end = file.len() as u64;
    let middle = end * u64::from(place) / 256;
    if let Some(whole) = rows(0..end) {
        assert_eq!([rows(0..middle).unwrap(), rows(middle..end).unwrap()].concat(), whole);
    }
}

fn import(suffix: &str, table: &[Column], file: &[u8]) {
    with_file(suffix, file, |path| {
        let opened = LocalFile::new(path, TextOptions::default()).unwrap().open(&request(table));
        let batches = opened.into_iter().flat_map(|opened| opened.readers).flatten();
        batches.map_while(Result::ok).for_each(|rows| drop(printed(&rows.batch)));
    });
}
