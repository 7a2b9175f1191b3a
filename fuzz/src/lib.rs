//! What the targets share. `scripts/fuzz` runs them.
//!
//! A target may refuse any input, but must not panic, hang or run out of memory. Random bytes seldom get past a file's
//! first check, so each target also makes valid inputs to start from.

pub mod files;
pub mod sample;

use std::path::PathBuf;
use std::{env, fs, process};

use arrow::array::RecordBatch;
use skep_types::Printer;

/// Writes a target's valid inputs to the folder in `SKEP_FUZZ_CORPUS`, if that is set.
pub fn start_from(inputs: impl FnOnce() -> Vec<Vec<u8>>) {
    let Some(corpus) = env::var_os("SKEP_FUZZ_CORPUS").map(PathBuf::from) else { return };
    for (number, input) in inputs().into_iter().enumerate() {
        fs::write(corpus.join(format!("valid-{number}")), input).unwrap();
    }
}

/// The choice that a byte of the input stands for.
pub fn pick<T>(choices: &[T], byte: u8) -> &T {
    &choices[usize::from(byte) % choices.len()]
}

/// Checks that a batch is sound Arrow, and prints each of its rows.
pub fn printed(batch: &RecordBatch) -> Vec<Vec<Option<String>>> {
    batch.columns().iter().for_each(|array| array.to_data().validate_full().unwrap());
    let printers: Vec<_> = batch.columns().iter().map(|array| Printer::new(array).unwrap()).collect();
    (0..batch.num_rows()).map(|row| printers.iter().map(|printer| printer.text(row)).collect()).collect()
}

/// For a reader that takes only a path.
pub fn with_file<T>(suffix: &str, content: &[u8], read: impl FnOnce(&std::path::Path) -> T) -> T {
    let path = env::temp_dir().join(format!("skep-fuzz-{}.{suffix}", process::id()));
    fs::write(&path, content).unwrap();
    let outcome = read(&path);
    fs::remove_file(path).unwrap();
    outcome
}
