//! The rows that streamreader makes up, and what streamwriter does with rows.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray};
use fastrand::Rng;
use skep_engine::Batches;
use skep_error::{Context, Error, Result};
use skep_formats::Dialect;
use skep_terminal::output_error;
use skep_types::calendar::MICROS_PER_SECOND;
use skep_types::{Column, HiveType, Printer, arrow_schema};

use super::convert::texts;
use crate::datax::job::files::Kind;
use crate::datax::job::streams::{Made, StreamReader, StreamWriter};

const BATCH_BYTES: u64 = 1 << 20;
const MAX_READERS: usize = 8;

/// Constants are text, as the job has them.
pub(super) fn make_up(reader: &StreamReader, channels: usize) -> (Vec<Column>, Vec<Batches>) {
    let column = |(place, (kind, made)): (usize, &(Kind, Made))| {
        let hive_type = match (kind, made) {
            (Kind::Integer, Made::Between(_)) => HiveType::BigInt,
            (Kind::Time(_), Made::Between(_)) => HiveType::Timestamp,
            (_, Made::Chance(_)) => HiveType::Boolean,
            _ => HiveType::String,
        };
        Column::new(format!("column{place}"), hive_type)
    };
    let columns: Vec<_> = reader.columns.iter().enumerate().map(column).collect();
    let width = reader.columns.iter().map(|column| match column {
        (_, Made::Constant(text)) => text.len() as u64 + 8,
        (Kind::Text | Kind::Bytes, Made::Between(lengths)) => lengths.end().unsigned_abs() + 8,
        _ => 16,
    });
    let batch_rows = (BATCH_BYTES / width.sum::<u64>().max(1)).clamp(1, 8192);
    let readers = (0..channels.min(MAX_READERS)).map(|first| {
        let mut left = reader.rows_per_channel.saturating_mul((first..channels).step_by(MAX_READERS).len() as u64);
        let (schema, recipes, mut random) = (arrow_schema(&columns), reader.columns.clone(), Rng::new());
        Box::new(std::iter::from_fn(move || {
            let rows = Some(left.min(batch_rows)).filter(|&rows| rows > 0)?;
            left -= rows;
            let arrays = recipes.iter().map(|(kind, made)| values(kind, made, rows as usize, &mut random));
            let arrays = arrays.collect::<Result<_>>();
            Some(arrays.and_then(|arrays| RecordBatch::try_new(Arc::clone(&schema), arrays).map_err(Error::internal)))
        })) as Batches
    });
    let readers = readers.collect();
    (columns, readers)
}

fn values(kind: &Kind, made: &Made, rows: usize, random: &mut Rng) -> Result<ArrayRef> {
    let range = match made {
        Made::Constant(text) => return Ok(Arc::new(StringArray::new_repeated(text, rows))),
        Made::Chance(share) => {
            return Ok(Arc::new((0..rows).map(|_| Some(random.f64() < *share)).collect::<BooleanArray>()));
        }
        Made::Between(range) => range,
    };
    let (mut details, picks) = (random.fork(), (0..rows).map(|_| Some(random.i64(range.clone()))));
    Ok(match kind {
        Kind::Integer => Arc::new(picks.collect::<Int64Array>()),
        Kind::Time(_) => {
            let whole_second = |time: i64| (time - time.rem_euclid(MICROS_PER_SECOND)).max(*range.start());
            Arc::new(picks.map(|time| time.map(whole_second)).collect::<TimestampMicrosecondArray>())
        }
        Kind::Number => {
            let (low, high) = (*range.start() as f64, *range.end() as f64);
            texts(picks, |_, out| write!(out, "{}", low + details.f64() * (high - low)).ok())?.array
        }
        _ => {
            let letters = |length, out: &mut Vec<u8>| {
                out.extend((0..length).map(|_| details.alphanumeric() as u8));
                Some(())
            };
            texts(picks, letters)?.array
        }
    })
}

pub(super) fn consume(writer: &StreamWriter, columns: &[Column], mut batches: Batches) -> Result<()> {
    match &writer.file {
        Some(file) => {
            save(file, &writer.delimiter, columns, batches).context(|| format!("cannot write {}", file.display()))
        }
        None if writer.prints => batches.try_for_each(|batch| show(&batch?, &writer.delimiter)),
        None => batches.try_for_each(|batch| batch.map(drop)),
    }
}

fn show(batch: &RecordBatch, delimiter: &str) -> Result<()> {
    let printers = batch.columns().iter().map(|array| Printer::new(array)).collect::<Result<Vec<_>>>()?;
    let mut lines = Vec::new();
    for row in 0..batch.num_rows() {
        for (place, printer) in printers.iter().enumerate() {
            lines.extend_from_slice(if place > 0 { delimiter.as_bytes() } else { b"" });
            if printer.is_null(row) { lines.extend_from_slice(b"null") } else { printer.write(row, &mut lines) }
        }
        lines.push(b'\n');
    }
    io::stdout().write_all(&lines).map_err(output_error)
}

/// The old file stays until the new one is whole.
fn save(file: &Path, delimiter: &str, columns: &[Column], mut batches: Batches) -> Result<()> {
    let dialect = Dialect {
        field_delimiter: delimiter.to_owned(),
        spelling: Default::default(),
        delimiter_hint: "use txtfilewriter with \"fileFormat\": \"csv\"".to_owned(),
        null_hint: "use txtfilewriter with another `nullFormat`".to_owned(),
        ..Dialect::default()
    };
    let folder = file.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let draft = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    let mut writer = dialect.format()?.writer(columns, Box::new(draft.as_file().try_clone()?))?;
    batches.try_for_each(|batch| writer.write(&batch?))?;
    writer.finish()?;
    Ok(draft.persist(file).map_err(io::Error::from)?.sync_all()?)
}
