//! A scratch file for rows that have to wait.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom};
use std::path::Path;

use arrow::array::RecordBatch;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use serde::{Deserialize, Serialize};
use skep_error::{Context, Error, Result};
use skep_warehouse::{Location, Staging};

/// The file has no name, so not even a killed process leaves it behind.
pub fn scratch_file(folder: &Path) -> Result<File> {
    tempfile::tempfile_in(folder).context(|| format!("cannot make a scratch file in {}", folder.display()))
}

pub struct Spill(File);

/// Where a batch was put.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Place(u64);

impl Spill {
    pub fn new(folder: &Path) -> Result<Self> {
        scratch_file(folder).map(Self)
    }

    pub fn put(&mut self, batch: &RecordBatch) -> Result<Place> {
        let place = Place(self.0.seek(SeekFrom::End(0))?);
        StreamWriter::try_new(BufWriter::with_capacity(64 << 10, &self.0), batch.schema_ref())
            .and_then(|mut writer| writer.write(batch).and_then(|()| writer.finish()).and_then(|()| writer.flush()))
            .map_err(|error| Error::external(error).context("cannot write a scratch file"))?;
        Ok(place)
    }

    pub fn get(&mut self, place: Place) -> Result<RecordBatch> {
        place.read(&self.0)
    }

    /// Copies it to where other machines can [read](Place::read) it.
    pub(super) fn share(mut self, staging: &Staging) -> Result<Location> {
        self.0.rewind()?;
        staging.put(&mut self.0)
    }
}

impl Place {
    pub(super) fn read(self, mut file: impl Read + Seek) -> Result<RecordBatch> {
        file.seek(SeekFrom::Start(self.0))?;
        StreamReader::try_new(BufReader::new(file), None)
            .and_then(|mut reader| reader.next().transpose())
            .map_err(|error| Error::external(error).context("cannot read a scratch file"))?
            .ok_or_else(|| Error::internal("a scratch file has lost a batch"))
    }
}
