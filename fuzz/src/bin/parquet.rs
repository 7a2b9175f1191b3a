//! Parquet files.
#![no_main]

use std::{panic, process};

use libfuzzer_sys::fuzz_target;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{WriterProperties, WriterVersion};
use skep_formats::{Codec, StoredAs};
use skep_fuzz::{files, sample, start_from};

fuzz_target!(
    init: {
        start_from(valid);
        report_own_panics();
    },
    |input: &[u8]| files::read(StoredAs::Parquet, input)
);

/// Ours, and the library's for the pages that only other programs write.
fn valid() -> Vec<Vec<u8>> {
    let mut inputs = files::valid(StoredAs::Parquet, &[Codec::Snappy, Codec::Gzip, Codec::Zstd]);
    let rows = sample::rows(20);
    for (column, has_dictionary) in (0..rows.num_columns()).flat_map(|column| [(column, false), (column, true)]) {
        let batch = rows.project(&[column]).unwrap();
        let properties = WriterProperties::builder().set_writer_version(WriterVersion::PARQUET_2_0);
        let properties = properties.set_dictionary_enabled(has_dictionary).set_offset_index_disabled(true).build();
        let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
        writer.write(&batch).unwrap();
        inputs.push(files::input(&writer.into_inner().unwrap()));
    }
    inputs
}

/// The reader turns the library's panics into errors, and would hide those of our own code with them.
fn report_own_panics() {
    // The reader sets its hook when it is first used, and ours must go over that.
    files::read(StoredAs::Parquet, &[0]);
    let others = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if panic.location().is_some_and(|place| place.file().contains("crates/skep-")) {
            eprintln!("{panic}");
            process::abort();
        }
        others(panic);
    }));
}
