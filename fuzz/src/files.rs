//! Reading the files that declare their own columns: Parquet, ORC and Avro.
//!
//! An input is a byte that chooses how the file is read, and then the file.

use std::io::Cursor;

use skep_formats::local::{self, Fitting, Request};
use skep_formats::{Codec, FileFormat, Properties, RowGroups, Selection, Split, StoredAs};
use skep_types::Column;

use crate::sample::{self, COLUMNS};
use crate::{pick, printed};

/// A few bytes can truthfully stand for billions of rows.
const MAX_BATCHES: usize = 8;
const BATCH_ROWS: usize = 50;

pub fn split(content: &[u8]) -> Split {
    let bytes = content.len() as u64;
    Split { name: "file".to_owned(), content: Box::new(Cursor::new(content.to_vec())), bytes, range: 0..bytes }
}

/// A short and a longer file of each column, and one in each codec.
pub fn valid(stored_as: StoredAs, codecs: &[Codec]) -> Vec<Vec<u8>> {
    let zoned = Properties::from([("skep.time.zone".to_owned(), "America/New_York".to_owned())]);
    let format = |codec| FileFormat::new(stored_as, &zoned).unwrap().with_codec(codec);
    let plain = (0..COLUMNS.len()).flat_map(|column| [3, 60].map(|rows| (Codec::None, vec![column], rows)));
    let packed = codecs.iter().map(|&codec| (codec, vec![0, 1], 60));
    plain.chain(packed).map(|(codec, columns, rows)| input(&sample::file(&format(codec), &columns, rows))).collect()
}

pub fn input(file: &[u8]) -> Vec<u8> {
    [&[0], file].concat()
}

pub fn read(stored_as: StoredAs, input: &[u8]) {
    let [choice, file @ ..] = input else { return };
    let Ok(mut columns) = local::declared_columns(stored_as, split(file)) else {
        return scan(stored_as, split(file), &COLUMNS);
    };
    scan(stored_as, split(file), &columns);
    match choice % 4 {
        0 => import(stored_as, file),
        1 => scan(stored_as, Split { range: file.len() as u64 / 2..u64::MAX, ..split(file) }, &[]),
        // As after ALTER TABLE ... CHANGE.
        _ => {
            columns.iter_mut().for_each(|column| column.hive_type = pick(&COLUMNS, choice / 4).hive_type.clone());
            scan(stored_as, split(file), &columns);
        }
    }
}

fn scan(stored_as: StoredAs, split: Split, columns: &[Column]) {
    let format = FileFormat::new(stored_as, &Properties::new()).unwrap();
    let selection = Selection::new(columns.iter().cloned().enumerate().collect(), BATCH_ROWS);
    let prune = |groups: &dyn RowGroups| {
        for bounds in columns.iter().filter_map(|column| groups.bounds(column)) {
            assert_eq!([bounds.least.len(), bounds.greatest.len()], [groups.row_counts().len(); 2]);
        }
        None
    };
    let batches = format.read(split, columns, &selection, &prune).into_iter().flatten();
    batches.take(MAX_BATCHES).map_while(Result::ok).for_each(|batch| drop(printed(&batch)));
}

fn import(stored_as: StoredAs, file: &[u8]) {
    let opened = local::open_parts(stored_as, false, 1, &|_| Ok(split(file)), &request(&[]));
    if let Some(Ok(rows)) = opened.into_iter().flat_map(|opened| opened.readers).flatten().next() {
        printed(&rows.batch);
    }
}

pub fn request(table: &[Column]) -> Request<'_> {
    Request { table, computed: &[], columns: None, fitting: Fitting::default(), max_threads: 1, check: &|| Ok(()) }
}
