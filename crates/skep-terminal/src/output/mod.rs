//! Printing a query's rows, or writing them to a file.

mod files;
mod json;
mod table;

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::mem;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use skep_engine::Rows;
use skep_error::{Context, Error, Result};
use skep_formats::Workbook;
use skep_jobs::layout::Delimited;
pub use skep_jobs::layout::Layout;
pub use skep_jobs::words::draw_table;
use tempfile::TempPath;

use self::json::Json;
use self::table::Pages;
use crate::output_error;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Tsv,
    Csv,
    Json,
    Parquet,
    Xlsx,
}

impl Format {
    /// An ending that promises some other format is refused.
    pub fn of_file(path: &Path) -> Result<Self> {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let refusal = || Error::usage(format!("--output does not write .{ending} files"));
        match ending.as_str() {
            "orc" | "avro" => Err(refusal()
                .hint(format!("write .parquet, or use INSERT OVERWRITE LOCAL DIRECTORY ... STORED AS {ending}"))),
            "jsonl" | "xls" | "gz" | "bz2" | "zst" | "zip" => {
                Err(refusal().hint("write .csv, .tsv, .json, .parquet or .xlsx"))
            }
            other => Ok(Self::from_str(other, false).unwrap_or(Self::Table)),
        }
    }

    fn is_binary(self) -> bool {
        matches!(self, Self::Parquet | Self::Xlsx)
    }
}

pub struct Output {
    sink: Box<dyn Write + Send>,
    /// The file being written, and the one that it is to replace.
    draft: Option<(TempPath, PathBuf)>,
    format: Format,
    header: bool,
    workbook: Option<Workbook>,
    results: usize,
    /// Whether a result was left half written. Only a prompt goes on after that.
    is_broken: bool,
}

impl Output {
    pub fn open(file: Option<&Path>, format: Format, header: bool) -> Result<Self> {
        let sink = Box::new(io::stdout());
        let mut output = Self { sink, draft: None, format, header, workbook: None, results: 0, is_broken: false };
        match file {
            _ if format == Format::Parquet && !header => {
                return Err(Error::usage("--no-header is not for Parquet, which always names its columns"));
            }
            Some(file) => output.redirect(file).context(|| format!("cannot write {}", file.display()))?,
            None if format.is_binary() => return Err(Error::usage("--format parquet and xlsx need --output FILE")),
            None => {}
        }
        Ok(output)
    }

    fn redirect(&mut self, file: &Path) -> io::Result<()> {
        let existing = file.metadata().ok();
        // A pipe or a device must be written to, not replaced.
        if is_descriptor(file) || existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            self.sink = Box::new(File::options().append(true).open(file)?);
            return Ok(());
        }
        let file = file.canonicalize().or_else(|_| std::path::absolute(file))?;
        let permissions = existing.map_or_else(|| Permissions::from_mode(0o666), |existing| existing.permissions());
        let draft = tempfile::Builder::new().permissions(permissions).tempfile_in(file.parent().unwrap_or(&file))?;
        let (sink, draft) = draft.into_parts();
        (self.sink, self.draft) = (Box::new(sink), Some((draft, file)));
        Ok(())
    }

    /// Returns the number of rows.
    pub fn write(&mut self, rows: Rows) -> Result<u64> {
        let names: Vec<_> = rows.columns().iter().map(|column| column.name.clone()).collect();
        let header = self.header.then(|| names.clone());
        self.results += 1;
        let written = match self.format {
            Format::Table => print_rows(&mut self.sink, Pages::new(header, rows.columns()), rows),
            Format::Tsv => print_rows(&mut self.sink, Delimited::tsv(header), rows),
            Format::Csv => print_rows(&mut self.sink, Delimited::csv(header), rows),
            Format::Json => print_rows(&mut self.sink, Json::new(&names), rows),
            Format::Parquet if self.results > 1 => {
                return Err(Error::refused("a Parquet file holds one result, and this is the second")
                    .hint("run each query with its own --output, or write .xlsx, which has a sheet for each"));
            }
            Format::Parquet => files::write_parquet(rows, &names, mem::replace(&mut self.sink, Box::new(io::sink()))),
            Format::Xlsx => files::write_sheet(rows, self.header, self.workbook.get_or_insert_default()),
        };
        self.is_broken |= written.is_err() && self.format.is_binary();
        written
    }

    pub fn finish(self) -> Result<()> {
        if self.is_broken || (self.format.is_binary() && self.results == 0) {
            return Err(Error::invalid("there is no whole result to write"));
        }
        if let Some(workbook) = self.workbook {
            workbook.save(self.sink).context(|| "cannot write the workbook")?;
        }
        let Some((draft, file)) = self.draft else { return Ok(()) };
        draft.persist(&file).map_err(io::Error::from).context(|| format!("cannot write {}", file.display()))
    }
}

/// Such as `/dev/stdout`, which is written to even if it leads to a file. `/dev/shm` holds files like any other folder.
fn is_descriptor(file: &Path) -> bool {
    file.parent().is_some_and(|folder| ["/dev", "/dev/fd", "/proc/self/fd"].map(Path::new).contains(&folder))
}

/// Returns the number of rows.
pub fn print_rows(sink: &mut impl Write, mut layout: impl Layout, rows: Rows) -> Result<u64> {
    let mut send = |bytes: &mut Vec<u8>| {
        sink.write_all(bytes).and_then(|()| sink.flush()).map(|()| bytes.clear()).map_err(output_error)
    };
    let (mut bytes, mut count) = (Vec::new(), 0);
    layout.begin(&mut bytes);
    let columns = rows.columns().to_vec();
    for batch in rows {
        let batch = batch?;
        layout.batch(&batch, &columns, &mut bytes)?;
        count += batch.num_rows() as u64;
        send(&mut bytes)?;
    }
    layout.end(&mut bytes);
    send(&mut bytes).map(|()| count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_in_memory_is_no_descriptor() {
        let paths = ["/dev/stdout", "/dev/fd/3", "/proc/self/fd/1", "/dev/shm/rows.csv", "rows.csv"];
        assert_eq!(paths.map(|path| is_descriptor(Path::new(path))), [true, true, true, false, false]);
    }
}
