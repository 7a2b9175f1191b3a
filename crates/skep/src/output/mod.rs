//! Printing a query's rows.

mod lines;
mod table;

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use skep_engine::Rows;
use skep_error::{Context, Result};
use skep_types::Printer;
use tempfile::TempPath;

use self::lines::{Delimited, Json};
use self::table::Pages;
pub(crate) use self::table::draw_table;
use crate::terminal::output_error;

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Format {
    Table,
    Tsv,
    Csv,
    Json,
}

impl Format {
    pub(crate) fn of_file(path: &Path) -> Option<Self> {
        Self::from_str(path.extension()?.to_str()?, true).ok()
    }
}

/// Turns rows into bytes.
trait Layout {
    fn begin(&mut self, _out: &mut Vec<u8>) {}
    fn row(&mut self, values: &[Printer], row: usize, out: &mut Vec<u8>);
    fn end(&mut self, _out: &mut Vec<u8>) {}
}

pub(crate) struct Output {
    sink: Box<dyn Write>,
    /// The file being written, and the one that it is to replace.
    draft: Option<(TempPath, PathBuf)>,
    format: Format,
    header: bool,
}

impl Output {
    pub(crate) fn open(file: Option<&Path>, format: Format, header: bool) -> Result<Self> {
        let mut output = Self { sink: Box::new(io::stdout()), draft: None, format, header };
        if let Some(file) = file {
            output.redirect(file).context(|| format!("cannot write {}", file.display()))?;
        }
        Ok(output)
    }

    fn redirect(&mut self, file: &Path) -> io::Result<()> {
        let existing = file.metadata().ok();
        // A pipe or a device must be written to, not replaced.
        if file.starts_with("/dev") || existing.as_ref().is_some_and(|existing| !existing.is_file()) {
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
    pub(crate) fn write(&mut self, rows: Rows) -> Result<u64> {
        let names: Vec<_> = rows.columns().iter().map(|column| column.name.clone()).collect();
        let header = self.header.then(|| names.clone());
        let mut layout: Box<dyn Layout> = match self.format {
            Format::Table => Box::new(Pages::new(header, rows.columns())),
            Format::Tsv => Box::new(Delimited::tsv(header)),
            Format::Csv => Box::new(Delimited::csv(header)),
            Format::Json => Box::new(Json::new(&names)),
        };
        let (mut bytes, mut count) = (Vec::new(), 0);
        layout.begin(&mut bytes);
        for batch in rows {
            let batch = batch?;
            let values = batch.columns().iter().map(|array| Printer::new(array)).collect::<Result<Vec<_>>>()?;
            (0..batch.num_rows()).for_each(|row| layout.row(&values, row, &mut bytes));
            count += batch.num_rows() as u64;
            self.send(&mut bytes)?;
        }
        layout.end(&mut bytes);
        self.send(&mut bytes).map(|()| count)
    }

    fn send(&mut self, bytes: &mut Vec<u8>) -> Result<()> {
        self.sink.write_all(bytes).and_then(|()| self.sink.flush()).map_err(output_error)?;
        bytes.clear();
        Ok(())
    }

    pub(crate) fn finish(self) -> Result<()> {
        let Some((draft, file)) = self.draft else { return Ok(()) };
        draft.persist(&file).map_err(io::Error::from).context(|| format!("cannot write {}", file.display()))
    }
}
